"""k-means and Gaussian mixtures whose components repel each other."""

from sktopic.cluster._kmeans import DPPKMeans
from sktopic.cluster._mixture import DPPGaussianMixture

__all__ = ["DPPGaussianMixture", "DPPKMeans"]
