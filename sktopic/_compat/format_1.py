"""Converts an LDA estimator from format 1, which version 0.1 saved, to format 2."""

from typing import Any

import numpy as np

Array = np.ndarray

# The log-odds that a unit of a class's predicted share is worth.
_CLASS_SLOPE = 8.0


def migrate_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    """Return new attributes, with which the estimator predicts as before and can go on learning."""
    saved = saved | {"seed_words": None}
    if "diversity" in saved:
        saved["diversity_measure"] = "determinant"
    if "_state" not in saved:
        return saved
    old, n_topics = saved["_state"], len(saved["doc_topic_prior_"])
    summary, stream = old["summary"], old["stream"]
    # A stream computed these two when they were needed.
    if "components_" not in saved:
        saved["components_"] = _compute_stream_topics(stream, n_topics)
    if "word_weights_" not in saved:
        saved["word_weights_"] = _compute_word_weights(summary)

    n_documents, words = summary["n_documents"], np.flatnonzero(summary["words"][:, 0])
    documents, _, tokens = summary["words"][words, :3].T
    pseudo_count = saved["topic_word_prior_"] / n_documents
    if stream:
        counts = (stream["scale"] * stream["counts"])[words, :n_topics]
        counts *= old["topic_totals"].sum() / (counts.sum() or 1.0)
    else:
        masses = old["topic_totals"] + pseudo_count * len(words)
        counts = np.maximum(saved["components_"][:, words].T * masses - pseudo_count, 0)
    n_batches = 5 * max(summary["n_rows"] / saved["batch_size"], 1)
    state = {
        "words": words,
        "seed": stream["seed"] if stream else 0,
        "word_counts": {
            "n_documents": n_documents,
            "documents": documents,
            "tokens": tokens,
            "frequent": np.empty(0, np.intp),
            "pairs": np.empty((0, 0), np.float32),
        },
        "sizes": {
            "rows": summary["n_rows"],
            "texts": summary["n_rows"],
            "topic_weight": n_documents,
            "labelled_weight": summary["n_labelled"],
            "tokens": old["topic_totals"].sum() * n_documents,
        },
        "topic_sides": np.zeros(n_topics, np.intp),
        "topic_seeds": np.full(n_topics, -1),
        "side_signals": np.zeros((0, 1)),
        "counts": counts.astype(np.float32),
        "n_batches": stream["n_batches"] if stream else n_batches,
        "sums": {"proportions": saved["topic_prevalence_"] * n_documents},
        **{name: {} for name in ("loss_sums", "labels", "loss", "word_model", "head_moments")},
        "calibration": None,
        "is_upgraded": True,
    }
    if old["head"] is not None:
        state |= _migrate_head(saved)
        saved["training_sketch_"] = None
    return saved | {
        "_state": state,
        "n_samples_seen_": int(summary["n_rows"]),
        "topic_seeds_": state["topic_seeds"],
    }


def _migrate_head(saved: dict[str, Any]) -> dict[str, Any]:
    """Return the state of the labels, and moments whose least-squares solution is the old head."""
    old, head = saved["_state"], np.atleast_2d((saved["coef_"].T + saved["intercept_"]).T)
    sums, n_labelled = old["summary"]["labels"], old["summary"]["n_labelled"]
    # Format 1 kept no totals for empty documents.
    nonempty = np.array([[[1]], [[0]]])
    if "classes_" in saved:
        labels = {"totals": np.array([np.full(len(sums), sums.sum()), sums, sums]) * nonempty}
        logs = np.log(_compute_class_shares(sums, saved["classes_"], saved["class_weight"]) + 1e-6)
        head = head if len(head) > 1 else np.r_[0 * head, head]
        head = (head - 3 * np.sinh((logs - logs.max()) / 3)[:, None]) / _CLASS_SLOPE
        head -= head.mean(axis=0)
        calibration = np.c_[[_CLASS_SLOPE, 4 / _CLASS_SLOPE**2], np.tile([[0], [1]], len(head))]
    else:
        offset, square = sums[1:] / sums[0]
        mean, variance = old["origin"] + offset, square - offset**2
        deviation = np.sqrt(variance) if variance > 1e-12 * square else 1.0
        labels = {
            "totals": sums[:, None] * nonempty,
            "origin": np.array([old["origin"]]),
            "bulk": mean + deviation * np.array([[-2], [2]]),
        }
        head = (head - mean) / deviation
        # The head's slope was calibrated on 15% of the documents.
        calibration = np.array([[1], [4 + 0.15 * old["summary"]["n_rows"]]])
    squares = old["head"]["precision"] + 1e-9 * np.eye(head.shape[1])
    squares *= n_labelled / squares.sum()
    return {
        "labels": labels,
        "loss": old["target"],
        "side_signals": np.zeros((len(head), 1)),
        "calibration": calibration,
        "head_moments": {
            "proportions": n_labelled * saved["topic_prevalence_"],
            "squares": squares,
            "products": squares @ head.T,
        },
    }


def _compute_class_shares(totals: Array, classes: Array, class_weight: Any) -> Array:
    if class_weight == "balanced":
        return (totals > 0) / np.count_nonzero(totals)
    masses = totals * [(class_weight or {}).get(label, 1.0) for label in classes.tolist()]
    return masses / (masses.sum() or 1.0)


def _compute_stream_topics(stream: dict[str, Any], n_topics: int) -> Array:
    table = stream["scale"] * stream["counts"].astype(np.float64) + stream["word_prior"]
    if stream["boosts"] is not None:
        table *= stream["boosts"]
    topics = np.ascontiguousarray(table[:, :n_topics].T)
    return np.maximum(topics / topics.sum(axis=1, keepdims=True), 1e-20)


def _compute_word_weights(summary: dict[str, Any]) -> Array:
    """Return the weights of 0.1, from a word's share of documents and its tie to the labels."""
    table, n_labelled = summary["words"], summary["n_labelled"]
    shares = table[:, 0] / summary["n_documents"]
    rarity = (1 - shares**2) ** 12
    if summary["signals"] is not None:
        means, squares = summary["signals"] / n_labelled
        present, sums = table[:, 3:4] / n_labelled, table[:, 4:] / n_labelled
        variances = present * (1 - present) * (squares - means**2)
        variances[variances <= 1e-9 * squares] = np.inf
        r2 = np.maximum(((sums - present * means) ** 2 / variances).max(axis=1) - 4 / n_labelled, 0)
        relevance = np.minimum(r2 / 0.45**2, 1) ** 2
        rarity = np.where(rarity < 0.99, np.maximum(rarity, relevance), rarity)
    kept = float(rarity @ table[:, 2]) / (table[:, 2].sum() or 1.0)
    floor = max((0.5 - kept) / (1 - min(kept, 0.5)), 0.01)
    return np.where(shares > 0, floor + (1 - floor) * rarity, 0.0)
