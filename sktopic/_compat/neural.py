"""Migrates the attributes of a saved neural estimator. Formats 2 and 3 are the same for these."""

from typing import Any

import numpy as np

_FIRST_LAYER = "encoder_0"
_NEW_ATTRIBUTES = (
    "word_weights_",
    "_word_counts",
    "_token_totals",
    "_word_vectors",
    "_embedding_centre",
)


def migrate_neural(saved: dict[str, Any], version: int) -> dict[str, Any]:
    """Return the attributes that format `version` saved, in the present format."""
    if version > 1:
        return saved
    saved = saved | {"word_weighting": None, "coherence": 0.0, "word_vectors": None}
    if "weights_" in saved:
        saved["architecture_"] = saved["architecture_"] | {"word_weighting": None}
        saved |= dict.fromkeys(_NEW_ATTRIBUTES) | {"_scales_fractions": False}
        if adam := saved["_adam"]:
            # Format 1 had Adam's moments for the first layer too, which now has one for each word.
            squares = adam["moments"][_FIRST_LAYER][1].mean(axis=1, keepdims=True)
            moments = {**adam["moments"], _FIRST_LAYER: np.stack([np.sign(squares), squares])}
            saved["_adam"] = adam | {"moments": moments}
    return saved
