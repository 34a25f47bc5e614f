"""Topic models that are variational autoencoders, trained without a deep-learning framework."""

from sktopic.neural._models import (
    BNTMTransformer,
    BRNTMTransformer,
    KNTMTransformer,
    KRNTMTransformer,
    NVDMTransformer,
    ProdLDATransformer,
    WeibullTransformer,
)

__all__ = [
    "BNTMTransformer",
    "BRNTMTransformer",
    "KNTMTransformer",
    "KRNTMTransformer",
    "NVDMTransformer",
    "ProdLDATransformer",
    "WeibullTransformer",
]
