"""How many documents raise each topic, by group and over time."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from sktopic._adapter import N_WORDS
from sktopic._sklearn import validate_params
from sktopic.inspection._layout import take_rows
from sktopic.inspection._plot._rows import Rows, find_group_indices, index_variables
from sktopic.inspection._plot._style import (
    UP,
    draw_group_legend,
    get_axes,
    get_group_colors,
    get_text_properties,
    import_pyplot,
    select_groups,
    truncate_label,
)
from sktopic.inspection._prevalence import topic_prevalence

_COLUMNS = 3


class TopicPrevalenceDisplay:
    """The fraction of documents that raise each topic, with intervals.

    Over time each topic has a panel, in which dots mark the periods of a change that stands out.
    Otherwise it has a row. Groups have a colour each. Use `from_estimator` to create one.

    Parameters
    ----------
    prevalence : dict of columns
        The result of `topic_prevalence`.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes, which hold all panels.
    figure_ : matplotlib Figure
        The figure.
    panels_ : list of matplotlib Axes
        Over time, the panel of each topic shown.
    topics_ : ndarray
        The topics shown, in order; an aspect may be shown for its complaints and for its praise.

    Examples
    --------
    >>> from sklearn.decomposition import NMF
    >>> counts, years = [[9, 0], [0, 9], [9, 0], [9, 0]], [2023, 2023, 2024, 2024]
    >>> display = TopicPrevalenceDisplay.from_estimator(NMF(2).fit(counts), counts, time=years)
    >>> len(display.panels_)
    2
    """

    def __init__(self, prevalence: Mapping[str, Any]) -> None:
        self.prevalence = prevalence

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        by: Any = None,
        time: Any = None,
        period: str | None = None,
        confidence: float = 0.95,
        names: Any = None,
        vocabulary: Any = None,
        topics: Sequence[int] | None = None,
        groups: Any = None,
        max_topics: int = 12,
        ax: Any = None,
    ) -> Self:
        """Count the documents that raise each topic, and plot them.

        Parameters
        ----------
        estimator : estimator, Pipeline or search
            A fitted topic model.
        X, by, time, period, confidence, names, vocabulary
            As in `topic_prevalence`.
        topics, groups, max_topics, ax
            As in `plot`.

        Returns
        -------
        TopicPrevalenceDisplay
            The plotted display.
        """
        import_pyplot()
        options = {"confidence": confidence, "names": names, "vocabulary": vocabulary}
        table = topic_prevalence(estimator, X, by=by, time=time, period=period, **options)
        return cls(table).plot(ax, topics=topics, groups=groups, max_topics=max_topics)

    @validate_params({"max_topics": N_WORDS}, prefer_skip_nested_validation=True)
    def plot(
        self,
        ax: Any = None,
        *,
        topics: Sequence[int] | None = None,
        groups: Any = None,
        max_topics: int = 12,
    ) -> Self:
        """Draw the display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure of a fitting size.
        topics : sequence of int, default=None
            The topics to show, in this order. None shows first those with a change that stands
            out, and then the most prevalent.
        groups : sequence, default=None
            The groups to show; None is the six largest.
        max_topics : int, default=12
            The most topics to show if `topics` is None.

        Returns
        -------
        TopicPrevalenceDisplay
            This display.
        """
        table = index_variables(self.prevalence)
        table.setdefault("change", np.full(len(table["topic"]), ""))
        codes = table["variable"]
        known = table["topic"][np.unique(codes, return_index=True)[1]]
        if topics is None:
            counts = np.bincount(codes, table["prevalence"] * table["n_documents"])
            is_steady = np.bincount(codes, table["change"] != "") == 0
            self._variables = np.lexsort([-counts, is_steady])[:max_topics]
        elif len(topics) and np.isin(topics, known).all():
            self._variables = np.hstack([np.flatnonzero(known == k) for k in dict.fromkeys(topics)])
        else:
            raise ValueError(f"topics must be numbers from {known[0]} to {known[-1]}.")
        self.topics_ = known[self._variables]
        draw = self._draw_panels if "period" in table else self._draw_rows
        self.panels_: list[Any] = []
        self.ax_ = draw(ax, table, select_groups(table, groups))
        self.figure_ = self.ax_.figure
        return self

    def _draw_rows(self, ax: Any, table: dict[str, Any], groups: list[Any]) -> Any:
        rows = Rows(ax, table, self._variables, groups)
        shown = rows.table
        rows.draw_points(shown["prevalence"], shown["low"], shown["high"], UP)
        differing = np.isin(self._variables, shown["variable"][shown["change"] != ""])
        rows.add_notes("", ["groups differ" * int(differs) for differs in differing])
        rows.ax.set(xlabel="Documents that raise the topic", xlim=(0, None))
        rows.ax.xaxis.set_major_formatter(_format_percent)
        return rows.ax

    def _draw_panels(self, ax: Any, table: dict[str, Any], groups: list[Any]) -> Any:
        n_columns = min(_COLUMNS, len(self.topics_))
        n_rows = -(-len(self.topics_) // n_columns)
        ax = get_axes(ax, 0.6 + 3.4 * n_columns, 0.5 + 1.9 * n_rows)
        ax.set_axis_off()
        periods, indices = np.unique(table["period"], return_inverse=True)
        times = _to_time_coordinates(periods)
        ticks = np.unique(np.searchsorted(times, np.linspace(times[0], times[-1], 3)))
        slots = find_group_indices(table, groups)
        palette = get_group_colors(len(groups)) if "group" in table else [UP]
        for number, variable in enumerate(self._variables):
            row, column = divmod(number, n_columns)
            corner = (column + 0.12) / n_columns, 1 - (row + 0.84) / n_rows
            panel = ax.inset_axes((*corner, 0.8 / n_columns, 0.66 / n_rows))
            of_topic = table["variable"] == variable
            for slot, colour in enumerate(palette):
                rows = np.flatnonzero(of_topic & (slots == slot))
                _draw_series(panel, times[indices[rows]], take_rows(table, rows), colour)
            shown = of_topic & (slots >= 0)
            # A period of two documents must not flatten all the others.
            sizes = table["n_documents"][shown]
            top = table["high"][shown][sizes >= np.median(sizes) / 4].max()
            panel.set_ylim(0, 1.05 * top)
            changes = ", ".join(sorted(set(table["change"][shown]) - {""}))
            name, label = (table[key][of_topic.argmax()] for key in ("name", "label"))
            label = label.replace(truncate_label(name), truncate_label(name, 36 - len(changes)))
            title = f"{self.topics_[number]}: {label}"
            title += f" ({changes})" * bool(changes)
            panel.set_title(title, loc="left", size=9, **get_text_properties([title]))
            panel.set_xticks(times[ticks], periods[ticks])
            panel.tick_params(labelsize=8)
            panel.locator_params(axis="y", nbins=4)
            panel.yaxis.set_major_formatter(_format_percent)
            panel.spines[["top", "right"]].set_visible(False)
            self.panels_.append(panel)
        placement = {"transform": ax.transAxes, "rotation": 90, "ha": "right", "va": "center"}
        ax.text(0, 0.5, "Documents that raise the topic", **placement)
        if "group" in table:
            draw_group_legend(ax, groups)
        return ax


def _draw_series(panel: Any, times: np.ndarray, series: dict[str, Any], colour: Any) -> None:
    prevalence, changed = series["prevalence"], series["change"] != ""
    panel.plot(times, prevalence, color=colour, lw=1.5, marker="." if len(times) == 1 else None)
    panel.fill_between(times, series["low"], series["high"], color=colour, alpha=0.15, lw=0)
    panel.scatter(times[changed], prevalence[changed], s=12, color=colour)


def _to_time_coordinates(periods: np.ndarray) -> np.ndarray:
    """Return where each period lies, so that one without documents still takes up room."""
    if periods.dtype.kind in "fiu":
        return periods
    if "Q" in periods[0]:
        return np.array([4 * int(period[:-3]) + int(period[-1]) for period in periods])
    return periods.astype(str).astype("datetime64").astype(np.int64)


def _format_percent(value: float, _: Any) -> str:
    return f"{100 * value:.3g}%"
