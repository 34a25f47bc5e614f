"""A bar chart of words for each topic."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from sktopic._adapter import N_WORDS, RANK_BY, TopicModelAdapter, check_names, rank_words
from sktopic._sklearn import validate_params
from sktopic.inspection._plot._style import (
    UP,
    get_axes,
    get_text_properties,
    import_pyplot,
    truncate_label,
)


class TopWordsDisplay:
    """The top words of each topic, with bars for their probabilities.

    Use `from_estimator` to create one.

    Parameters
    ----------
    words : list of list of str
        The words of each panel, best first.
    probabilities : ndarray of shape (n_panels, n_words)
        Their probabilities in the topic.
    titles : list of str
        The title of each panel.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes, which hold all panels.
    bars_ : matplotlib LineCollection
        The bars, each panel's scaled to its longest.
    figure_ : matplotlib Figure
        The figure.

    Examples
    --------
    >>> topics = [[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]]
    >>> TopWordsDisplay.from_estimator(topics, n=1, vocabulary=["cat", "the", "dog"]).words
    [['cat'], ['dog']]
    """

    def __init__(
        self, *, words: list[list[str]], probabilities: np.ndarray, titles: list[str]
    ) -> None:
        self.words = words
        self.probabilities = probabilities
        self.titles = titles

    @classmethod
    @validate_params({"n": N_WORDS, "rank_by": RANK_BY}, prefer_skip_nested_validation=True)
    def from_estimator(
        cls,
        estimator: Any,
        *,
        n: int = 10,
        rank_by: str = "relevance",
        topics: Sequence[int] | None = None,
        names: Any = None,
        vocabulary: Any = None,
        n_columns: int = 5,
        ax: Any = None,
    ) -> Self:
        """Plot the top words of a fitted model.

        Parameters
        ----------
        estimator : estimator, Pipeline or search
            A fitted topic model.
        n, rank_by, vocabulary
            As in `top_words`.
        topics : sequence of int, default=None
            The topics to show, in this order; None shows all.
        names : sequence or mapping, default=None
            Names for the topics, by number.
        n_columns, ax
            As in `plot`.

        Returns
        -------
        TopWordsDisplay
            The plotted display.
        """
        import_pyplot()
        adapter = TopicModelAdapter(estimator, vocabulary)
        named = dict(enumerate(adapter.own_names or [])) | check_names(adapter, names)
        shown = list(range(adapter.n_topics) if topics is None else topics)
        if not shown or any(topic not in range(adapter.n_topics) for topic in shown):
            raise ValueError(f"topics must be numbers from 0 to {adapter.n_topics - 1}.")
        ranked = rank_words(adapter, n, rank_by)
        return cls(
            words=adapter.vocabulary[ranked[shown]].tolist(),
            probabilities=np.take_along_axis(adapter.topics, ranked, axis=1)[shown],
            titles=[f"{k}: {named[k]}" if k in named else f"Topic {k}" for k in shown],
        ).plot(ax, n_columns=n_columns)

    @validate_params({"n_columns": N_WORDS}, prefer_skip_nested_validation=True)
    def plot(self, ax: Any = None, *, n_columns: int = 5) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure of a fitting size.
        n_columns : int, default=5
            The most panels in a row.

        Returns
        -------
        TopWordsDisplay
            This display.
        """
        n_panels, n_words = self.probabilities.shape
        n_columns = min(n_columns, n_panels)
        n_rows = -(-n_panels // n_columns)
        # All panels share one axes, whose units are panels and lines: a grid of axes would take
        # many seconds to lay out for fifty topics.
        lines = n_words + 2
        ax = get_axes(ax, 2.1 * n_columns, 0.2 * lines * n_rows)
        ax.set(xlim=(0, n_columns), ylim=(lines * n_rows - 1, -1))
        ax.set_axis_off()

        rows, columns = np.divmod(np.arange(n_panels), n_columns)
        tops = rows * lines
        lengths = 0.92 * self.probabilities / self.probabilities.max(axis=1, keepdims=True)
        self.bars_ = ax.hlines(
            (tops[:, None] + 1 + np.arange(n_words)).ravel(),
            np.repeat(columns, n_words),
            (columns[:, None] + lengths).ravel(),
            color=UP,
            alpha=0.3,
            linewidth=12,
        )
        style = get_text_properties(
            [*self.titles, *(word for words in self.words for word in words)]
        )
        style |= {"va": "center", "size": 9, "in_layout": False}
        for left, top, title, words, probabilities in zip(
            columns, tops, self.titles, self.words, self.probabilities, strict=True
        ):
            ax.text(left, top, truncate_label(title, 22), weight="bold", **style)
            for line, word in enumerate(words, start=top + 1):
                ax.text(left + 0.02, line, truncate_label(word, 18), **style)
            longest = probabilities.argmax()
            value = f"{probabilities[longest]:.1%}"
            ax.text(left + 0.9, top + 1 + longest, value, ha="right", alpha=0.6, **style)
        self.ax_, self.figure_ = ax, ax.figure
        return self
