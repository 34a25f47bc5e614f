"""What the displays share: colours, axes, and text that is safe in any script."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from sktopic.inspection._extras import import_extra

UP, DOWN, UNCLEAR = "#3f86c9", "#e0793a", "#9aa3b0"
_MAX_GROUP_COUNT = 6
# Matplotlib's own font has no Chinese, Japanese or Korean, and it looks for no other unasked.
_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "Malgun Gothic",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
)


def import_pyplot() -> Any:
    return import_extra("matplotlib.pyplot", "plot")


def get_axes(ax: Any, width: float = 6.4, height: float = 4.2) -> Any:
    """Return the user's axes, or those of a new figure of this size in inches."""
    if ax is None:
        _, ax = import_pyplot().subplots(figsize=(width, height), layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def get_text_properties(texts: Iterable[str]) -> dict[str, Any]:
    """Return text properties under which the user's words are not formulas and have glyphs."""
    properties: dict[str, Any] = {"parse_math": False, "usetex": False}
    if not all(text.isascii() for text in texts):
        fonts = import_extra("matplotlib.font_manager", "plot").fontManager.get_font_names()
        fallbacks = [font for font in _CJK_FONTS if font in fonts]
        properties["fontfamily"] = [*import_pyplot().rcParams["font.family"], *fallbacks]
    return properties


def truncate_label(text: str, length: int = 42) -> str:
    """Return the user's text cut to length, and safe to put beside numbers and other words."""
    text = " ".join(text.split())
    text = text if len(text) <= length else text[: length - 1] + "…"
    if any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text):
        # Right-to-left text would pull a neighbouring number to its other side. Marks stop that
        # as isolates would, and Matplotlib's font has glyphs for them.
        return f"\u200e{text}\u200e"
    return text


def get_group_colors(n: int) -> list[Any]:
    """Return a colour for each of `n` groups."""
    palette = import_pyplot().get_cmap("tab10" if n <= 10 else "turbo")
    return list(palette(range(n) if n <= 10 else [i / (n - 1) for i in range(n)]))


def select_groups(table: Mapping[str, np.ndarray], groups: Any) -> list[Any]:
    """Return the groups to draw: those given, or else the largest few; [None] if there are none."""
    if "group" not in table:
        if groups is not None:
            raise ValueError("groups chooses among groups, but the table was made without by=.")
        return [None]
    labels, codes = np.unique(table["group"], return_inverse=True)
    if groups is None:
        sizes = np.bincount(codes, table["n_documents"])
        return labels[np.sort(np.argsort(-sizes, kind="stable")[:_MAX_GROUP_COUNT])].tolist()
    if isinstance(groups, str) or not len(groups) or not set(groups) <= set(labels.tolist()):
        raise ValueError(f"groups must be a list of some of {labels.tolist()[:20]}.")
    return list(groups)


def draw_group_legend(ax: Any, groups: Sequence[Any]) -> None:
    """Name the groups' colours above the axes."""
    lines = import_extra("matplotlib.lines", "plot")
    handles = [lines.Line2D([], [], color=colour, lw=3) for colour in get_group_colors(len(groups))]
    labels = [truncate_label(str(group), 20) for group in groups]
    placement = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 3}
    # The labels are set afterwards, since a legend drops those that start with "_".
    legend = ax.legend(handles, ["-"] * len(labels), frameon=False, fontsize=9, **placement)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **get_text_properties(labels))
