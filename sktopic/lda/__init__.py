"""The LDA family: one E-step and one EM, combined with a target and a prior for the topics."""

from sktopic.lda._classifiers import DPPMedLDAClassifier, MedLDAClassifier, SLDAClassifier
from sktopic.lda._regressors import DPPMedLDARegressor, MedLDARegressor, SLDARegressor
from sktopic.lda._transformers import DPPLDATransformer, LDATransformer

__all__ = [
    "DPPLDATransformer",
    "DPPMedLDAClassifier",
    "DPPMedLDARegressor",
    "LDATransformer",
    "MedLDAClassifier",
    "MedLDARegressor",
    "SLDAClassifier",
    "SLDARegressor",
]
