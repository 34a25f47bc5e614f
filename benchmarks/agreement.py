"""How well flags of complaints agree with the complaints that people marked.

Agreement is the correlation between a flag and a mark among documents of equal rating, so a
detector of bad mood scores 0.
"""

import numpy as np
import pandas as pd

MAX_TOPICS_PER_ASPECT = 3
# An aspect with fewer marked complaints is not scored.
MIN_COMPLAINT_COUNT = 40


def read_marks(corpus: pd.DataFrame) -> pd.DataFrame:
    """Return whether each document (row) is marked as complaining of each aspect (column)."""
    if "complaints" in corpus:
        marks = corpus["complaints"].str.join("|").str.get_dummies().astype(bool)
    elif "aspects" in corpus:
        marks = pd.DataFrame(corpus["aspects"].tolist()).drop(columns="value") <= 2
    else:
        marks = pd.get_dummies(corpus["reason"])
    return marks.loc[:, marks.sum() >= MIN_COMPLAINT_COUNT].sort_index(axis=1)


def correlate(flag: np.ndarray, mark: np.ndarray, rating_codes: np.ndarray) -> float:
    """Return the correlation of two indicators, each less its mean within the rating."""
    sizes = np.bincount(rating_codes).clip(1)
    a, b = (v - (np.bincount(rating_codes, v) / sizes)[rating_codes] for v in (flag, mark))
    return float(a @ b / np.sqrt((a @ a) * (b @ b) + 1e-12))


def assign_topics(
    flags: np.ndarray, marks: np.ndarray, rating_codes: np.ndarray
) -> list[list[int]]:
    """Give each topic to the aspect that it fits best, which keeps those that improve its union."""
    fits = np.array([[correlate(f, m, rating_codes) for m in marks.T] for f in flags.T])
    assigned = []
    for aspect, mark in enumerate(marks.T):
        topics, best = [], 0.0
        for topic in np.argsort(-fits[:, aspect], kind="stable"):
            if fits[topic].argmax() == aspect and len(topics) < MAX_TOPICS_PER_ASPECT:
                fit = correlate(flags[:, [*topics, topic]].any(axis=1), mark, rating_codes)
                if fit > best:
                    topics, best = [*topics, topic], fit
        assigned.append(topics)
    return assigned


def score_flags(flags: np.ndarray, corpus: pd.DataFrame, are_categories: bool = False) -> dict:
    """Return the test split's means over the aspects. Topics are assigned on the training split."""
    marks, train = read_marks(corpus).to_numpy(), (corpus["split"] == "train").to_numpy()
    codes = corpus["y"].fillna(0).factorize()[0]
    assigned = [[aspect] for aspect in range(marks.shape[1])]
    if not are_categories:
        assigned = assign_topics(flags[train], marks[train], codes[train])
    scores = []
    for topics, mark in zip(assigned, marks[~train].T, strict=True):
        flag = flags[~train][:, topics].any(axis=1)
        hit_count = np.count_nonzero(flag & mark)
        agreement = correlate(flag, mark, codes[~train])
        scores.append([agreement, hit_count / max(flag.sum(), 1), hit_count / max(mark.sum(), 1)])
    return dict(zip(["agreement", "precision", "recall"], np.mean(scores, axis=0), strict=True))
