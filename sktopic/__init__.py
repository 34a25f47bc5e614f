"""Topic models that follow the scikit-learn API."""

from importlib import import_module
from typing import TYPE_CHECKING

from sktopic._version import __version__

if TYPE_CHECKING:
    from sktopic.aspects import AspectClassifier, AspectRegressor, AspectTransformer
    from sktopic.cluster import DPPGaussianMixture, DPPKMeans
    from sktopic.lda import (
        DPPLDATransformer,
        DPPMedLDAClassifier,
        DPPMedLDARegressor,
        LDATransformer,
        MedLDAClassifier,
        MedLDARegressor,
        SLDAClassifier,
        SLDARegressor,
    )
    from sktopic.neural import (
        BNTMTransformer,
        BRNTMTransformer,
        KNTMTransformer,
        KRNTMTransformer,
        NVDMTransformer,
        ProdLDATransformer,
        WeibullTransformer,
    )

__all__ = [
    "AspectClassifier",
    "AspectRegressor",
    "AspectTransformer",
    "BNTMTransformer",
    "BRNTMTransformer",
    "DPPGaussianMixture",
    "DPPKMeans",
    "DPPLDATransformer",
    "DPPMedLDAClassifier",
    "DPPMedLDARegressor",
    "KNTMTransformer",
    "KRNTMTransformer",
    "LDATransformer",
    "MedLDAClassifier",
    "MedLDARegressor",
    "NVDMTransformer",
    "ProdLDATransformer",
    "SLDAClassifier",
    "SLDARegressor",
    "WeibullTransformer",
    "__version__",
]

# Searched in this order. Nothing is imported before it is used, so that the command starts at once.
_FAMILIES = ("lda", "aspects", "neural", "cluster")
_SUBPACKAGES = (*_FAMILIES, "datasets", "dpp", "inspection", "metrics", "model_selection", "text")

if not TYPE_CHECKING:  # A type checker would accept any name of a module with __getattr__.

    def __getattr__(name: str) -> object:
        if name in _SUBPACKAGES:
            return import_module(f"{__name__}.{name}")
        if name in __all__:
            for family in map(__getattr__, _FAMILIES):
                if name in family.__all__:
                    return globals().setdefault(name, getattr(family, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
