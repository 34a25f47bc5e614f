"""A heat map of how much the topics overlap."""

from typing import Any, Self

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from sktopic._adapter import TopicModelAdapter, resolve_names
from sktopic.inspection._plot._style import (
    get_axes,
    get_text_properties,
    import_pyplot,
    truncate_label,
)

_MOST_LABELS = 60


class TopicSimilarityDisplay:
    """The overlap of each pair of topics, with similar topics side by side.

    The overlap is the Bhattacharyya coefficient, from 0 for topics with no word in common to 1
    for equal ones. It is the kernel that the DPP prior pushes down. Use `from_estimator` to
    create a display.

    Parameters
    ----------
    similarity : ndarray of shape (n_topics, n_topics)
        The overlaps, in the model's order.
    names : list of str
        The name of each topic.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.
    im_ : matplotlib AxesImage
        The heat map.
    order_ : ndarray of shape (n_topics,)
        The topics from top to bottom.

    Examples
    --------
    >>> display = TopicSimilarityDisplay.from_estimator([[0.5, 0.5, 0], [0, 0.5, 0.5]])
    >>> display.similarity.round(2).tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """

    def __init__(self, *, similarity: np.ndarray, names: list[str]) -> None:
        self.similarity = similarity
        self.names = names

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, names: Any = None, vocabulary: Any = None, ax: Any = None
    ) -> Self:
        """Plot the overlaps of a fitted model's topics.

        Parameters
        ----------
        estimator : estimator, Pipeline or search
            A fitted topic model.
        names, vocabulary
            As in `topic_table`.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure of a fitting size.

        Returns
        -------
        TopicSimilarityDisplay
            The plotted display.
        """
        import_pyplot()
        adapter = TopicModelAdapter(estimator, vocabulary)
        roots = np.sqrt(adapter.topics)
        return cls(similarity=roots @ roots.T, names=resolve_names(adapter, names)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure of a fitting size.

        Returns
        -------
        TopicSimilarityDisplay
            This display.
        """
        n_topics = len(self.similarity)
        order = np.arange(n_topics)
        if n_topics > 2:
            distances = (1 - self.similarity[np.triu_indices(n_topics, 1)]).clip(0)
            order = leaves_list(linkage(distances, "average", optimal_ordering=True))
        side = 3 + 0.15 * min(n_topics, _MOST_LABELS)
        ax = get_axes(ax, side + 3.2, side)
        # The diagonal is 1 by definition, and would take the contrast from everything else.
        cells = np.where(np.eye(n_topics), np.nan, self.similarity)[np.ix_(order, order)]
        colours = import_pyplot().get_cmap("Blues").with_extremes(bad="0.8")
        self.im_ = ax.imshow(cells, cmap=colours, interpolation="nearest")
        scale = ax.inset_axes((1.03, 0.2, 0.03, 0.6))
        ax.figure.colorbar(self.im_, cax=scale, label="Overlap (Bhattacharyya coefficient)")

        ticks = np.arange(0, n_topics, -(-n_topics // _MOST_LABELS))
        labels = [f"{truncate_label(self.names[topic])}  {topic}" for topic in order[ticks]]
        ax.set_yticks(ticks, labels, size=9, **get_text_properties(labels))
        ax.set_xticks(ticks, order[ticks], size=9, rotation=90 if n_topics > 20 else 0)
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        self.ax_, self.figure_, self.order_ = ax, ax.figure, order
        return self
