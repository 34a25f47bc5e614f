"""Migrates the attributes of a saved LDA estimator, one format at a time."""

from typing import Any

from sktopic._compat.format_1 import migrate_format_1
from sktopic._compat.format_2 import migrate_format_2

_MIGRATIONS = (migrate_format_1, migrate_format_2)


def migrate_lda(saved: dict[str, Any], version: int, is_supervised: bool) -> dict[str, Any]:
    """Return the attributes that format `version` saved, in the present format."""
    for migrate in _MIGRATIONS[version - 1 :]:
        saved = migrate(saved)
    return {"supervision": "auto", "refit_head": True} | saved if is_supervised else saved
