"""A chart with a row for each variable, and in it a point and an interval for each group."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sktopic.inspection._layout import encode_variables, take_rows
from sktopic.inspection._plot._style import (
    DOWN,
    UNCLEAR,
    UP,
    draw_group_legend,
    get_axes,
    get_group_colors,
    get_text_properties,
    truncate_label,
)
from sktopic.inspection._scale import compute_axis_limits


def index_variables(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return a public table as arrays, with each row's ``variable`` and its ``label``."""
    table = take_rows(table, np.arange(len(table["topic"])))
    variables = encode_variables(table)
    labels = [truncate_label(name) for name in table["name"]]
    # Only aspects have two rows, which the name alone does not tell apart.
    if variables.max() >= len(np.unique(table["topic"])):
        suffixes = np.array(["", " (praise)", " (complaints)"])[table["polarity"]]
        labels = list(map(str.__add__, labels, suffixes))
    return table | {"variable": variables, "label": np.array(labels)}


class Rows:
    """Labelled axes for `variables`, from the top down, and the part of a table that they show."""

    def __init__(
        self, ax: Any, table: Mapping[str, Any], variables: np.ndarray, groups: Sequence[Any]
    ) -> None:
        lines, slots = (
            _find_indices(table["variable"], variables.tolist()),
            find_group_indices(table, groups),
        )
        shown = np.flatnonzero((lines >= 0) & (slots >= 0))
        shown = shown[np.lexsort([slots[shown], lines[shown]])]
        self.table = take_rows(table, shown)
        self._groups, self._slots = groups, slots[shown]
        self._heights = lines[shown] + 0.7 * ((self._slots + 0.5) / len(groups) - 0.5)
        self._firsts = np.unique(lines[shown], return_index=True)[1]

        self.ax = get_axes(ax, 9, 1.2 + (0.19 + 0.08 * len(groups)) * len(variables))
        self.ax.set_ylim(len(variables) - 0.3, -0.7)
        self.ax.set_yticks(np.arange(len(variables) - 1) + 0.5, minor=True)
        self.ax.grid(axis="y", which="major" if len(groups) == 1 else "minor", color="0.9")
        self.ax.set_axisbelow(True)
        self.ax.tick_params(axis="y", which="both", length=0)
        names, topics = self.get_first_values("label"), self.get_first_values("topic")
        labels = [f"{name}  {k}" if k >= 0 else name for k, name in zip(topics, names, strict=True)]
        self.ax.set_yticks(range(len(variables)), labels, **get_text_properties(labels))

    def get_first_values(self, key: str) -> list[Any]:
        """Return a column's value for each variable, or nothing if there is no such column."""
        return [self.table[key][row] for row in self._firsts] if key in self.table else []

    def draw_points(
        self, values: np.ndarray, low: np.ndarray, high: np.ndarray, colour: Any
    ) -> tuple[Any, Any]:
        """Draw and return the points and intervals, in `colour` unless there are groups."""
        size, width = 28, 2.0
        if "group" in self.table:
            colour, size, width = (
                np.array(get_group_colors(len(self._groups)))[self._slots],
                12,
                1.2,
            )
            draw_group_legend(self.ax, self._groups)
        intervals = self.ax.hlines(self._heights, low, high, colour, lw=width)
        return self.ax.scatter(values, self._heights, s=size, c=colour, zorder=3), intervals

    def draw_differences(self, key: str) -> tuple[Any, Any]:
        """Draw a signed column around zero, grey where its interval includes zero."""
        values = self.table[key]
        # Training documents have no intervals.
        low, high = (
            np.where(np.isnan(self.table[k]), values, self.table[k]) for k in ("low", "high")
        )
        limits = compute_axis_limits(values, low, high)
        colors = np.select([low > 0, high < 0], [UP, DOWN], UNCLEAR)
        self.ax.axvline(0, color="0.3", linewidth=0.8)
        low, high = np.where(np.isnan(values), np.nan, [low, high]).clip(*limits)
        artists = self.draw_points(values, low, high, colors)
        self.ax.set_xlim(limits)
        return artists

    def add_notes(self, heading: str, notes: Sequence[str]) -> None:
        """Write a column of notes on the right."""
        side = self.ax.secondary_yaxis("right")
        side.set_yticks(range(len(notes)), notes, color="0.4", **get_text_properties(notes))
        side.tick_params(length=0)
        side.spines["right"].set_visible(False)
        self.ax.annotate(heading, (1, 1), (4, 0), "axes fraction", "offset points", color="0.4")


def _find_indices(values: np.ndarray, among: Sequence[Any]) -> np.ndarray:
    """Return the position of each value, or -1."""
    indices = {value: index for index, value in enumerate(among)}
    return np.array([indices.get(value, -1) for value in values.tolist()])


def find_group_indices(table: Mapping[str, Any], groups: Sequence[Any]) -> np.ndarray:
    return _find_indices(table["group"], groups) if "group" in table else 0 * table["topic"]
