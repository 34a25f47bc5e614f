"""Keeps importable the module paths that the pickles of earlier releases name."""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType

# For each removed module: its classes that were saved, and their present modules.
_MOVED_CLASSES: dict[str, dict[str, str]] = {
    "sktopic.text._guided": {},
    "sktopic.text._guided.model": {"GuidedTopics": "sktopic._guided.model"},
}


def register_removed_modules(package: str) -> None:
    """Register lazy aliases for the removed submodules of `package`, from its ``__init__``."""
    for path, classes in _MOVED_CLASSES.items():
        if path.startswith(f"{package}."):
            sys.modules[path] = alias = ModuleType(path)
            vars(alias).update(__path__=[], __getattr__=partial(_import_class, classes))


def _import_class(classes: dict[str, str], name: str) -> type:
    if name not in classes:
        raise AttributeError(name)
    return getattr(import_module(classes[name]), name)
