"""Converts an LDA estimator from format 2, which version 0.2 saved, to format 3."""

from typing import Any

import numpy as np

_TAIL_SIZE = 128


def migrate_format_2(saved: dict[str, Any]) -> dict[str, Any]:
    """Return new attributes, leaving `saved` and its dicts unchanged: estimators may share them."""
    if "_state" not in saved:
        return saved
    old, word_weights = saved["_state"], saved["word_weights_"]
    sizes, words, is_supervised = old["sizes"], old["words"], "coef_" in saved
    # Models from format 1 and those without word weights have no teacher in their topics.
    is_distilled = is_supervised and word_weights is not None and not old["is_upgraded"]
    # The topics of format 1 are valid under their own word weights only, and a head under its α.
    keeps_weights = old["is_upgraded"] and word_weights is not None
    keeps_prior = old["is_upgraded"] or is_supervised or saved["learn_doc_topic_prior"]
    ridge = {name: table for name, table in old["word_model"].items() if name != "ridge"}
    calibration = old["calibration"]
    if calibration is not None and "classes_" not in saved:
        # Each rating gains a centre of 0, as certain as its slope.
        calibration = np.c_[calibration, calibration * [[0], [1]]]
    state = {
        "vocabulary": {
            "words": words,
            "word_counts": old["word_counts"],
            "count_scale": 1.0,
            "fixed_weights": word_weights[words] if keeps_weights else np.zeros(len(words)),
        },
        "size": {
            "n_rows": sizes["rows"],
            "n_texts": sizes["texts"],
            "weight": sizes["topic_weight"],
            "labelled_weight": sizes["labelled_weight"],
        },
        "tokens": {
            "n_tokens": sizes["tokens"],
            "group_weights": old["side_weights"] if is_distilled else np.r_[sizes["topic_weight"]],
            "recent_group_weights": old["recent_sides"] if is_distilled else np.ones(1),
        },
        "layout": {
            "topic_groups": old["topic_sides"],
            "topic_seeds": old["topic_seeds"],
            "group_signals": old["side_signals"],
        },
        "training": {
            **{name: old[name] for name in ("counts", "seed", "loss", "n_batches", "loss_sums")},
            "prior": saved["doc_topic_prior_"] if keeps_prior else None,
            "sums": {
                name.replace("log_mass", "weight"): sums for name, sums in old["sums"].items()
            },
        },
        "labels": _migrate_labels(old["labels"], sizes["texts"]),
        "ridge": ridge if is_distilled else {},
        "calibration": calibration,
        "head_moments": {
            name: sums[None] if name == "squares" else sums
            for name, sums in old["head_moments"].items()
        },
    }
    saved = saved | {"_state": state, "count_scale_": 1.0}
    if is_supervised:
        saved["training_sketch_width_"] = saved["n_features_in_"]
        saved["supervision"] = "joint" if old["is_upgraded"] else "auto"
    return saved


def _migrate_labels(labels: dict[str, np.ndarray], n_texts: float) -> dict[str, np.ndarray]:
    """Replace the range of each rating by a histogram with half of the texts at each end."""
    if "bulk" not in labels:
        return labels
    ratings = np.repeat(labels["bulk"].T, _TAIL_SIZE, axis=1)
    counts = np.zeros_like(ratings)
    counts[:, [0, -1]] = np.ceil(n_texts / 2)
    histograms = np.stack([ratings, counts], axis=1)
    return {"totals": labels["totals"], "origin": labels["origin"], "histograms": histograms}
