"""From a fitted model to an answer: tables, explanations, plots and a report."""

from importlib import import_module
from typing import TYPE_CHECKING

from sktopic.inspection._changes import topic_changes
from sktopic.inspection._decomposition import decompose_change
from sktopic.inspection._document_table import document_table
from sktopic.inspection._effects import topic_effects
from sktopic.inspection._explain import explain
from sktopic.inspection._explanation import Explanation
from sktopic.inspection._mentions import find_mentions
from sktopic.inspection._plot._convergence import ConvergenceDisplay
from sktopic.inspection._plot._decomposition import ChangeDecompositionDisplay
from sktopic.inspection._plot._diversity import DiversityDisplay
from sktopic.inspection._plot._effects import TopicEffectsDisplay
from sktopic.inspection._plot._prevalence import TopicPrevalenceDisplay
from sktopic.inspection._plot._similarity import TopicSimilarityDisplay
from sktopic.inspection._plot._top_words import TopWordsDisplay
from sktopic.inspection._prevalence import topic_prevalence
from sktopic.inspection._pyldavis import pyldavis_data
from sktopic.inspection._stability import topic_stability
from sktopic.inspection._tables import top_documents, topic_table
from sktopic.inspection._words import top_words

if TYPE_CHECKING:
    from sktopic._report import Report, build_report, write_report

__all__ = [
    "ChangeDecompositionDisplay",
    "ConvergenceDisplay",
    "DiversityDisplay",
    "Explanation",
    "Report",
    "TopWordsDisplay",
    "TopicEffectsDisplay",
    "TopicPrevalenceDisplay",
    "TopicSimilarityDisplay",
    "build_report",
    "decompose_change",
    "document_table",
    "explain",
    "find_mentions",
    "pyldavis_data",
    "top_documents",
    "top_words",
    "topic_changes",
    "topic_effects",
    "topic_prevalence",
    "topic_stability",
    "topic_table",
    "write_report",
]

if not TYPE_CHECKING:  # A type checker would accept any name of a module with __getattr__.

    def __getattr__(name: str) -> object:
        # The report imports this package, so its three names are imported on first use.
        if name in __all__:
            return globals().setdefault(name, getattr(import_module("sktopic._report"), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
