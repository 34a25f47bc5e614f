"""The range and precision in which numbers are shown."""

import numpy as np


def count_decimals(magnitude: float) -> int:
    """Return the decimal places that give numbers of this size three figures."""
    return int(np.clip(2 - np.floor(np.log10(magnitude or 1)), 0, 12))


def compute_axis_limits(
    effect: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[float, float]:
    """Return an axis that includes zero and that no very wide interval can stretch."""
    widths = (high - low)[np.isfinite(high - low + effect)]
    if not widths.size:
        return -1.0, 1.0
    kept = (high - low <= 4 * np.median(widths)) | (low > 0) | (high < 0)
    kept &= np.isfinite(high - low + effect)
    left, right = low[kept].min(initial=0), high[kept].max(initial=0)
    margin = 0.03 * (right - left) or 1
    return float(left - margin), float(right + margin)
