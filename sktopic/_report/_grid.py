"""Tables of shaded figures."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sktopic._report._formatter import Formatter
from sktopic.inspection.summary import CorpusSummary, TopicSummary


class Cell(NamedTuple):
    """A cell's text, the `key` that it sorts by, and its shade from 0 to 1."""

    text: str
    key: float
    heat: float = 0.0
    tone: str = ""
    detail: str = ""
    is_bold: bool = False


class Grid(NamedTuple):
    corner: str
    columns: list[str]
    rows: Sequence[tuple[str | TopicSummary, list[Cell]]]


def format_rating_grid(
    summary: CorpusSummary, topics: list[TopicSummary], formatter: Formatter
) -> Grid:
    """Tabulate the effects on each of several ratings, which need not share a scale."""
    assert summary.measured is not None
    effects = summary.effects.effect[:, 0]
    spreads = np.nan_to_num(np.nanstd(summary.measured.values, axis=0))
    spreads[spreads == 0] = 1
    heat = np.where(summary.is_clear, np.abs(effects) / spreads, 0)
    heat /= heat.max() or 1

    def format_cell(variable: int, rating: int) -> Cell:
        effect = effects[variable, rating]
        text = replace(formatter, spread=spreads[rating]).format_change(effect)
        tone = "like" if (effect > 0) == summary.higher_is_better else "cost"
        is_plain = summary.is_clear[variable, rating] or np.isnan(effect)
        return Cell(text if is_plain else f"({text})", effect, heat[variable, rating], tone)

    rows = [(t, [format_cell(t.variable, i) for i in range(len(spreads))]) for t in topics]
    return Grid("Topic", formatter.rating_names, rows)
