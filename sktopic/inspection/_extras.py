"""Importing the optional dependencies."""

from importlib import import_module
from types import ModuleType


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module of an extra, or say what to install."""
    package = module.partition(".")[0]
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {package}, from sktopic's '{extra}' extra. Run `pip install {package}`."
        ) from error
