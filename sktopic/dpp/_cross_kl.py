"""A measure of diversity from KL divergences, to stand in for the log-determinant."""

import numpy as np

Array = np.ndarray


def bounded_cross_kl(topics: Array) -> tuple[float, Array]:
    """Return Σ ln(1 - exp(-J/4)) over pairs of topics, and its gradient by their logits.

    J is a pair's symmetric KL divergence. Their plain sum has no maximum, since it pays without
    limit for driving one probability to zero. This form is below 0, and equals ln det S for two
    topics that are close.
    """
    logs = np.log(topics)
    cross = topics @ logs.T
    divergences = np.add.outer(cross.diagonal(), cross.diagonal()) - cross - cross.T
    np.fill_diagonal(divergences, np.inf)
    similarities = np.exp(-np.maximum(divergences, 0) / 4)
    gaps = 1 + 1e-5 - similarities
    slopes = similarities / gaps / 4
    laplacian = np.diag(slopes.sum(axis=1)) - slopes
    gradient = topics * (laplacian @ logs) + laplacian @ topics
    value = np.log(gaps / (1 + 1e-5)).sum() / 2
    return float(value), gradient - topics * gradient.sum(axis=1, keepdims=True)
