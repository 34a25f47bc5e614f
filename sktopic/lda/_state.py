"""What a fitted model keeps in order to go on learning."""

from typing import Any, NamedTuple

import numpy as np

from sktopic.lda._stages.hyperparameters import TokenCounts
from sktopic.lda._stages.topic_groups import TopicLayout
from sktopic.lda._stages.training import TrainingState
from sktopic.lda._stages.vocabulary import CorpusSize, Vocabulary, reindex_rows

Array = np.ndarray


class FitState(NamedTuple):
    """The stages' results, which are part of the saved format. The default is an unfitted model.

    A fit never writes to these arrays and dicts, which belong to the model as it was.
    """

    vocabulary: Vocabulary = Vocabulary()
    size: CorpusSize = CorpusSize()
    tokens: TokenCounts = TokenCounts()
    layout: TopicLayout | None = None
    training: TrainingState = TrainingState()
    labels: dict[str, Array] = {}
    ridge: dict[str, Array] = {}
    calibration: Array | None = None
    head_moments: dict[str, Array] = {}

    def to_dict(self) -> dict[str, Any]:
        """Return arrays and plain values only."""
        return {
            name: value._asdict() if hasattr(value, "_asdict") else value
            for name, value in self._asdict().items()
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "FitState":
        types = Vocabulary, CorpusSize, TokenCounts, TopicLayout, TrainingState
        nested = {name: kind(**saved[name]) for name, kind in zip(cls._fields, types, strict=False)}
        return cls(**saved | nested)

    def reindex_words(self, words: Array) -> "FitState":
        """Return the state with tables that have a row for each of `words`."""
        old, counts = self.vocabulary.words, self.training.counts
        counts = None if counts is None else reindex_rows(counts, old, words)
        ridge = {n: t if n == "zz" else reindex_rows(t, old, words) for n, t in self.ridge.items()}
        return self._replace(training=self.training._replace(counts=counts), ridge=ridge)

    def clear_documents(self) -> "FitState":
        """Return the state of a warm start, which keeps the parameters and no statistics."""
        words, (counts, prior, seed, loss, *_) = self.vocabulary.words, self.training
        vocabulary = Vocabulary(words, fixed_weights=np.zeros(len(words)))
        return FitState(
            vocabulary, layout=self.layout, training=TrainingState(counts, prior, seed, loss)
        )
