"""The command's model: aspects or word topics, and which rows test it."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

import sktopic
from sktopic.cli._console import Console
from sktopic.cli._encoder import select_encoder
from sktopic.cli._errors import InputError
from sktopic.cli._rows import Rows
from sktopic.cli._split import Split, mark_one_copy, split_rows
from sktopic.text.clauses import words_of

Seeds = dict[str, list[str]]

_USUAL_TOPICS, _FEWEST_TOPICS = 20, 4
_TEXTS_PER_TOPIC = 30
_LANGUAGE_SAMPLE_SIZE = 1000


@dataclass(frozen=True)
class Learned:
    """A fitted model, the rows that it learned from and those that can test it."""

    model: Any
    method: str
    split: Split
    higher_is_better: bool
    encoder: str | None = None
    notes: list[str] = field(default_factory=list)


def learn(
    rows: Rows, identities: np.ndarray, seeds: Seeds | None, options: Namespace, console: Console
) -> Learned:
    """Fit the model that the options and the target call for."""
    has_many_classes = rows.has_labels and rows.frame["target"].nunique() > 2
    if options.method == "topics" or has_many_classes:
        if options.method == "aspects" or options.encoder not in (None, "none"):
            console.warn(
                "More than two classes get word topics, which use no --encoder."
                if has_many_classes
                else "--method topics uses no --encoder."
            )
        return _learn_topics(rows, identities, seeds, options, console)
    return _learn_aspects(rows, identities, seeds, options, console)


def select_rows(
    rows: Rows, identities: np.ndarray, mask: np.ndarray
) -> tuple[list[str], np.ndarray | None]:
    """Return texts and targets in an order that does not depend on the file's."""
    frame = rows.frame.assign(identity=identities)[mask]
    frame = frame.sort_values([key for key in ("identity", "target") if key in frame])
    return frame["text"].tolist(), frame["target"].to_numpy() if "target" in frame else None


def _learn_aspects(
    rows: Rows, identities: np.ndarray, seeds: Seeds | None, options: Namespace, console: Console
) -> Learned:
    every_row = np.ones(len(identities), bool)
    texts, target = select_rows(rows, identities, every_row)
    encoder = select_encoder(options.encoder, texts[:_LANGUAGE_SAMPLE_SIZE], console)
    kind: Any = sktopic.AspectClassifier if rows.has_labels else sktopic.AspectRegressor
    model = (sktopic.AspectTransformer if target is None else kind)(
        options.topics, encoder=encoder.model, categories=seeds, n_jobs=-1, random_state=0
    )
    if options.lower_is_better:
        model.set_params(higher_is_better=False)
    console.step(f"Learning aspects from {len(texts):,} texts")
    with _translate_errors(rows):
        model.fit(texts, target)
    # The saved model needs no encoder, so it keeps the name alone.
    model.set_params(encoder=encoder.name)

    if seeds and encoder.name is None:
        _warn_of_unknown_seeds(seeds, set(model.vocabulary_), console)
    notes = [encoder.fallback_note] if encoder.fallback_note else []
    if not (model.higher_is_better_ or options.lower_is_better or rows.has_labels):
        notes.append(
            f"Complaints go with a high {rows.names['target']}, so lower counts as better."
        )
    # The model holds out each text itself, so every distinct text can test it.
    held_out = every_row if target is None else mark_one_copy(identities, rows.frame["target"])
    split = Split(every_row, held_out)
    return Learned(model, "aspects", split, model.higher_is_better_, encoder.name, notes)


def _warn_of_unknown_seeds(seeds: Seeds, vocabulary: set[str], console: Console) -> None:
    entries = [entry for own in seeds.values() for entry in own]
    if unknown := [entry for entry in entries if vocabulary.isdisjoint(words_of(entry)[0])]:
        console.warn(f"These seeds are in fewer than two texts: {', '.join(unknown)}.")


def _learn_topics(
    rows: Rows, identities: np.ndarray, seeds: Seeds | None, options: Namespace, console: Console
) -> Learned:
    from sktopic.text import GuidedTopics

    if empty := [name for name, words in (seeds or {}).items() if not words]:
        raise InputError(f"Word topics need words for each category, but {empty[0]!r} has none.")
    target, every_row = rows.frame.get("target"), np.ones(len(identities), bool)
    split = Split(every_row, every_row) if target is None else split_rows(identities, target)
    kind: Any = sktopic.DPPMedLDAClassifier if rows.has_labels else sktopic.DPPMedLDARegressor
    topic_count = options.topics or _count_topics(
        rows, len(np.unique(identities)), len(seeds or ())
    )
    estimator = (sktopic.DPPLDATransformer if target is None else kind)(
        topic_count, n_jobs=-1, random_state=0, verbose=console.shows_bars
    )
    model = GuidedTopics(estimator, seed_words=seeds)
    console.step(f"Learning {topic_count} topics from {split.training.sum():,} texts")
    # The held-out score says how good the model is, and the command has no max_iter to raise.
    with (
        _translate_errors(rows),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        model.fit(*select_rows(rows, identities, split.training))
    return Learned(model, "topics", split, not options.lower_is_better)


def _count_topics(rows: Rows, distinct_count: int, category_count: int) -> int:
    """Twenty if the texts can fill them, and room for each label and both sides of a category."""
    sizes = rows.frame["target"].value_counts() if rows.has_labels else []
    label_count = sum(size >= _TEXTS_PER_TOPIC for size in sizes)
    usual = min(_USUAL_TOPICS, distinct_count // _TEXTS_PER_TOPIC)
    return max(usual, 2 * label_count, 2 * category_count + _FEWEST_TOPICS)


@contextmanager
def _translate_errors(rows: Rows) -> Iterator[None]:
    """Replace the library's advice, which names its own parameters."""
    try:
        yield
    except ValueError as error:
        if "vocabulary is empty" not in str(error):
            raise InputError(str(error).replace("n_components", "--topics")) from error
        raise InputError(
            f"No word recurs in {rows.names['text']!r}. Is that the column of texts?"
        ) from error
