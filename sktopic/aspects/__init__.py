"""Aspect models: the subjects of clauses, and whether each mention complains or praises."""

from sktopic.aspects._analysis import Analysis, Clauses, Mentions
from sktopic.aspects._base import BaseAspectModel as BaseAspectModel
from sktopic.aspects._encoder import load_encoder as load_encoder
from sktopic.aspects._estimators import AspectClassifier, AspectRegressor, AspectTransformer

__all__ = [
    "Analysis",
    "AspectClassifier",
    "AspectRegressor",
    "AspectTransformer",
    "Clauses",
    "Mentions",
]
