"""The parts of a change in the mean target."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from sktopic._adapter import N_WORDS
from sktopic._sklearn import validate_params
from sktopic.inspection._decomposition import decompose_change
from sktopic.inspection._plot._rows import Rows, index_variables
from sktopic.inspection._plot._style import import_pyplot


class ChangeDecompositionDisplay:
    """Each topic's part of a change, with its interval; grey where that includes zero.

    The part that most lowers the mean is on top, and the group mix and the unexplained rest are at
    the bottom. Use `from_estimator` to create one.

    Parameters
    ----------
    decomposition : dict of columns
        The result of `decompose_change`.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes.
    figure_ : matplotlib Figure
        The figure.
    points_, intervals_ : matplotlib Collection
        The contributions and their intervals, from the top row down.
    """

    def __init__(self, decomposition: Mapping[str, Any]) -> None:
        self.decomposition = decomposition

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X_test: Any,
        y_test: Any,
        *,
        max_topics: int = 15,
        ax: Any = None,
        **options: Any,
    ) -> Self:
        """Decompose a change, and plot it.

        Parameters
        ----------
        estimator, X_test, y_test
            As in `decompose_change`.
        max_topics, ax
            As in `plot`.
        **options
            Those of `decompose_change`: `after`, and any of `by`, `confidence` and `names`.

        Returns
        -------
        ChangeDecompositionDisplay
            The plotted display.
        """
        import_pyplot()
        table = decompose_change(estimator, X_test, y_test, **options)
        return cls(table).plot(ax, max_topics=max_topics)

    @validate_params({"max_topics": N_WORDS}, prefer_skip_nested_validation=True)
    def plot(self, ax: Any = None, *, max_topics: int = 15) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure of a fitting size.
        max_topics : int, default=15
            The most topics to show: those with the largest parts.

        Returns
        -------
        ChangeDecompositionDisplay
            This display.
        """
        table = index_variables(self.decomposition)
        parts, is_topic = table["contribution"], table["topic"] >= 0
        table["variable"] = np.arange(len(parts))
        by_size = np.flatnonzero(is_topic)[np.argsort(-np.abs(parts[is_topic]), kind="stable")]
        shown, hidden = by_size[:max_topics], by_size[max_topics:]
        order = np.r_[shown[np.argsort(parts[shown])], np.flatnonzero(~is_topic)]
        rows = Rows(ax, table, order, [None])
        self.points_, self.intervals_ = rows.draw_differences("contribution")
        shifts = zip(table["before"][shown], table["after"][shown], strict=True)
        notes = {row: f"{a:.1%} → {b:.1%}" for row, (a, b) in zip(shown, shifts, strict=True)}
        rows.add_notes("before → after", [notes.get(row, "") for row in order])
        rows.ax.axhspan(len(shown) - 0.5, len(order) - 0.3, color="0.95", zorder=0)
        label = f"Part of the change of {parts.sum():+.3g} in the mean"
        if len(hidden):
            label += f"\n{len(hidden)} smaller parts sum to {parts[hidden].sum():+.2g}"
        rows.ax.set_xlabel(label)
        self.ax_, self.figure_ = rows.ax, rows.ax.figure
        return self
