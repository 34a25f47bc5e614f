"""An empty document has the proportions α/Σα, so α decides its prediction."""

import numpy as np
from scipy.optimize import minimize

from sktopic.lda._data.labels import Classes, Labels
from sktopic.lda._stages.calibration import invert_link

Array = np.ndarray


def shift_prior_for_empty_documents(prior: Array, head: Array, labels: Labels) -> Array | None:
    """Return an α that predicts the labels of empty documents, or None if `prior` is adequate."""
    assert labels.totals is not None
    n_documents, (n_empty, sums, _) = labels.totals[0, 0], labels.totals[1]
    # A shift moves every short text too, so it needs more than a few empty documents.
    shrinkage = n_empty / (n_empty + 3 + 0.002 * n_documents)
    if shrinkage.max() < 0.25:
        return None
    if isinstance(labels, Classes):
        weighted = (sums + 0.5) * labels.weights
        target = invert_link(weighted / weighted.sum())
        target, head = target - target.mean(), head - head.mean(axis=0)
    else:
        target = (sums / (n_empty + 1e-300) - labels.mean) / labels.deviation
    shares = prior / prior.sum()
    gaps = shrinkage * (target - head @ shares)
    if np.abs(gaps).max() < 0.05:
        return None
    target = head @ shares + gaps

    def compute_dual(tilt: Array) -> tuple[float, Array]:
        """Its minimum gives the shares nearest in KL divergence that have the target scores."""
        shifted = shares * np.exp(np.clip(tilt @ head, -20, 20))
        value = np.log(shifted.sum()) - tilt @ target + 0.002 * tilt @ tilt
        return value, head @ shifted / shifted.sum() - target + 0.004 * tilt

    tilt = minimize(compute_dual, np.zeros(len(head)), jac=True, method="L-BFGS-B").x
    shifted = shares * np.exp(np.clip(tilt @ head, -3, 3))
    return shifted * prior.sum() / shifted.sum()
