"""Finite determinantal point processes, their kernels, and the log-determinant."""

from sktopic.dpp._finite import FiniteDPP
from sktopic.dpp._kernels import discrete_kernel, gaussian_kernel, gaussian_log_det
from sktopic.dpp._logdet import gram_log_det, log_det, topic_log_det

__all__ = [
    "FiniteDPP",
    "discrete_kernel",
    "gaussian_kernel",
    "gaussian_log_det",
    "gram_log_det",
    "log_det",
    "topic_log_det",
]
