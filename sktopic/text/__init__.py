"""From raw texts to counts, and to topics with names."""

from importlib import import_module
from typing import TYPE_CHECKING

from sktopic._compat.module_paths import register_removed_modules
from sktopic.text._vectorizer import PhraseVectorizer
from sktopic.text._vocabulary import Spans

if TYPE_CHECKING:
    from sktopic._guided.model import GuidedTopics
else:

    def __getattr__(name: str) -> object:
        # GuidedTopics is built on this package, so it is imported on first use.
        if name == "GuidedTopics":
            return import_module("sktopic._guided.model").GuidedTopics
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = ["GuidedTopics", "PhraseVectorizer", "Spans"]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


register_removed_modules(__name__)
