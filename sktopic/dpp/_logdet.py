"""The log-determinant that measures diversity, and its gradient."""

import numpy as np
from scipy.linalg import lapack

from sktopic.dpp._checks import check_symmetric

# Added to the diagonal of a similarity matrix, which is singular when two items coincide or
# there are more items than dimensions. It exceeds the rounding error of a float32 Gram matrix.
RIDGE = 1e-5


def log_det(kernel: np.ndarray, ridge: float = 0.0) -> tuple[float, np.ndarray]:
    """Return ``ln det(kernel + ridge I)`` and its gradient, from one Cholesky factorisation.

    Parameters
    ----------
    kernel : ndarray of shape (n_items, n_items)
        A symmetric matrix, positive definite once `ridge` is added.
    ridge : float, default=0.0
        Added to the diagonal.

    Returns
    -------
    value : float
        The log-determinant.
    gradient : ndarray of shape (n_items, n_items)
        Its derivative by each entry of `kernel`, which is the inverse matrix.

    Examples
    --------
    >>> value, gradient = log_det([[1.0, 0.6], [0.6, 1.0]])
    >>> round(value, 3), gradient.round(2).tolist()
    (-0.446, [[1.56, -0.94], [-0.94, 1.56]])
    """
    return unchecked_log_det(check_symmetric(kernel, "kernel"), ridge)


def unchecked_log_det(kernel: np.ndarray, ridge: float) -> tuple[float, np.ndarray]:
    """`log_det` of a matrix that is symmetric by construction."""
    shifted = np.array(kernel.T, dtype=np.float64, order="F")
    np.fill_diagonal(shifted, shifted.diagonal() + ridge)
    factor, failure = lapack.dpotrf(shifted, lower=True, overwrite_a=True)
    if failure:
        raise np.linalg.LinAlgError("The kernel is not positive definite.")
    value = 2 * float(np.log(factor.diagonal()).sum())
    inverse_factor, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
    return value, inverse_factor.T @ inverse_factor


def gram_log_det(gram: np.ndarray, ridge: float = RIDGE) -> tuple[float, np.ndarray]:
    """Return the log-determinant of the cosine similarities of vectors, and its gradient.

    Parameters
    ----------
    gram : ndarray of shape (n_items, n_items)
        The inner products ``F @ F.T`` of non-zero vectors of any length.
    ridge : float, default=1e-5
        Added to the diagonal of the cosine similarities.

    Returns
    -------
    value : float
        The log-determinant.
    gradient : ndarray of shape (n_items, n_items)
        Its derivative by `gram`, so that the derivative by F is ``2 * gradient @ F``.

    Examples
    --------
    >>> vectors = np.array([[1.0, 0.0], [3.0, 4.0]])
    >>> round(gram_log_det(vectors @ vectors.T)[0], 3)
    -0.446
    """
    gram = np.asarray(gram, dtype=np.float64)
    inverse_lengths = gram.diagonal() ** -0.5
    scale = np.outer(inverse_lengths, inverse_lengths)
    value, inverse = unchecked_log_det(gram * scale, ridge)
    # Lengthening a vector changes no cosine: remove that part of the gradient.
    np.fill_diagonal(inverse, (1 + ridge) * inverse.diagonal() - 1)
    return value, inverse * scale


def topic_log_det(
    topics: np.ndarray, kernel_power: float = 0.5, ridge: float = RIDGE
) -> tuple[float, np.ndarray]:
    """Return the DPP prior's log-determinant for a set of topics, and its gradient.

    Parameters
    ----------
    topics : ndarray of shape (n_topics, n_words)
        Non-negative rows; their scale does not matter.
    kernel_power : float, default=0.5
        The power ρ of the probability product kernel.
    ridge : float, default=1e-5
        Added to the diagonal of the normalised kernel.

    Returns
    -------
    value : float
        The log-determinant of the normalised kernel between the topics.
    gradient : ndarray of shape (n_topics, n_words)
        Its derivative by the *logarithm* of each entry of `topics`. Rows sum to zero, so this is
        also the derivative by the logits of a softmax.

    Examples
    --------
    >>> round(topic_log_det(np.array([[0.9, 0.1], [0.1, 0.9]]))[0], 3)
    -0.446
    """
    # Scaled first, so that a high power cannot underflow a whole row.
    features = (topics / topics.max(axis=1, keepdims=True)) ** kernel_power
    value, by_gram = gram_log_det(features @ features.T, ridge)
    gradient = (2 * kernel_power * by_gram).astype(features.dtype) @ features
    gradient *= features
    return value, gradient
