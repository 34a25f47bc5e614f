"""The texts that the page embeds: quotes, the rest of their documents, and a sample to search."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sktopic._report._formatter import Formatter, sanitize_label
from sktopic._report._masking import mask_personal_data
from sktopic.inspection.summary import CorpusSummary, Quote, read_column

# More would make the page slow to open.
_MAX_QUOTE_COUNT = 1200
# No more could fit in the file, so no more are prepared. In characters.
_MAX_SAMPLE_SIZE, _MAX_TEXT_LENGTH = 7_000_000, 50_000

Captioner = Callable[[int], str]


class Excerpt(NamedTuple):
    """A quote as the text before its mention, the mention, and the text after.

    `context` is the index of the rest of its document, if there is any.
    """

    pieces: list[str]
    is_cut_before: bool
    is_cut_after: bool
    caption: str
    context: int | None


def make_captioner(
    summary: CorpusSummary, formatter: Formatter, columns: list[tuple[list[str], Any]], ids: Any
) -> Captioner:
    """Return what names a row: its target, its label in each of `columns`, and its id."""
    ids = None if ids is None else read_column(ids, summary.row_count, "ids")
    target = summary.target
    outcome = (
        None if target is None else target.values.reshape(summary.row_count, -1)[:, 0].tolist()
    )
    format_value = cache(formatter.format_value)

    def format_caption(row: int) -> str:
        parts = []
        if outcome is not None and outcome[row] == outcome[row]:
            parts.append(format_value(outcome[row]))
        parts += [labels[codes[row]] for labels, codes in columns if codes[row] >= 0]
        name = f"row {row}" if ids is None else sanitize_label(ids[row], 40)
        return " · ".join([*parts, "#" * name.isdigit() + name])

    return format_caption


def format_quotes(
    summary: CorpusSummary, n: int, format_caption: Captioner
) -> tuple[list[list[Excerpt]], list[tuple[str, str]]]:
    """Return each variable's quotes, and the text before and after those that have more."""
    contexts: list[tuple[str, str]] = []
    mask = cache(mask_personal_data)

    def format_quote(quote: Quote) -> Excerpt:
        text = mask(quote.source)
        before, after = text[: quote.start].lstrip(), text[quote.end :].rstrip()
        if before or after:
            contexts.append((before, after))
        edges = quote.start, quote.mention_start, quote.mention_end, quote.end
        pieces = [re.sub(r"\s+", " ", text[edges[i] : edges[i + 1]]) for i in range(3)]
        context = len(contexts) - 1 if before or after else None
        cuts = quote.is_cut_before, quote.is_cut_after
        return Excerpt(pieces, *cuts, format_caption(quote.row), context)

    quotes = summary.select_quotes(min(n, max(1, _MAX_QUOTE_COUNT // len(summary.topics))))
    return [list(map(format_quote, own)) for own in quotes], contexts


def sample_documents(summary: CorpusSummary, format_caption: Captioner) -> list[tuple[Any, ...]]:
    """Return documents in random order: each text, caption, rating and mentioned variables."""
    if (texts := summary.documents.texts) is None:
        return []
    sample, size, indicators = [], 0, summary.mentions.indicators
    for row in np.random.default_rng(0).permutation(summary.row_count).tolist():
        rating = np.nan if summary.rating is None else float(summary.rating[row])
        text, caption = mask_personal_data(texts[row][:_MAX_TEXT_LENGTH]), format_caption(row)
        variables = indicators[row].nonzero()[0].tolist()
        sample.append((text, caption, rating if rating == rating else None, variables))
        if (size := size + len(text) + len(caption)) > _MAX_SAMPLE_SIZE:
            break
    return sample
