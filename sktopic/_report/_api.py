"""The report's public functions, which gather its parts."""

import html
import os
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from sktopic._adapter import TopicModelAdapter
from sktopic._report._evaluation import format_evaluation
from sktopic._report._excerpts import format_quotes, make_captioner, sample_documents
from sktopic._report._findings import Finding, iter_main_findings
from sktopic._report._formatter import Formatter, format_exact, format_period_labels, sanitize_label
from sktopic._report._grid import format_rating_grid
from sktopic._report._groups import format_groups
from sktopic._report._page import render_page
from sktopic._report._rankings import describe_topic, rank_topics, tabulate_topics
from sktopic._report._trends import describe_rating_shift, format_trends
from sktopic._sklearn import Interval, StrOptions, validate_params
from sktopic.inspection.summary import (
    PERIODS,
    CorpusSummary,
    import_extra,
    read_mentions,
    summarize_groups,
)


@dataclass(frozen=True)
class Report:
    """A finished report, from `build_report`. It prints as sentences; a notebook shows the page.

    Attributes
    ----------
    findings : list of str
        The sentences that open the page. They quote no document.
    trust : list of str
        Those on how far to trust it.
    topics : dict of columns
        The page's figures, in its order, with a row for each topic, or for each aspect's complaints
        and one for its praise: ``topic``, ``name``, ``words``, ``polarity``, ``prevalence`` and
        ``n_raising``. With effects there are also ``effect``, ``low``, ``high``, ``total``,
        ``mood``, whether the effect is ``clear`` of chance, and for labels its ``class``.
    html : str
        The page.
    """

    findings: list[str]
    trust: list[str]
    topics: dict[str, Any] = field(repr=False)
    html: str = field(repr=False)

    def __str__(self) -> str:
        return "\n".join([*self.findings, *self.trust])

    def _repr_html_(self) -> str:
        # Without this base, a link within the page would load the notebook into the frame.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        attributes = 'sandbox="allow-scripts" style="width:100%;height:45rem;border:1px solid #ccc"'
        return f'<iframe {attributes} srcdoc="{html.escape(page)}"></iframe>'

    def write(self, path: str | os.PathLike[str]) -> Path:
        """Save the page and return `path`. A file there is replaced, but stays if writing fails."""
        content, destination = self.html.encode(), Path(path)
        if destination.exists() and not destination.is_file():
            destination.write_bytes(content)  # A pipe or a device cannot be replaced.
            return destination
        destination = destination.resolve()
        temporary = destination.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            temporary.write_bytes(content)
            if destination.exists():
                shutil.copymode(destination, temporary)
            temporary.replace(destination)
        finally:
            temporary.unlink(missing_ok=True)
        return Path(path)


@validate_params({"path": [str, os.PathLike]}, prefer_skip_nested_validation=False)
def write_report(
    pipeline: Any, texts: Any, y: Any = None, *, path: str | os.PathLike[str], **options: Any
) -> Path:
    """Write one HTML file that says what each complaint costs, for whom, and whether it grows.

    The file works offline, and with up to 200 topics is at most 3 MB. **It holds the texts of the
    documents,** with e-mail addresses, phone numbers and long identifiers masked, unless
    ``excerpts=False``. It needs the ``report`` extra.

    Parameters
    ----------
    pipeline : estimator, Pipeline or search
        A fitted topic model.
    texts : texts or matrix of shape (n_documents, n_words)
        Documents in the form that the model takes, as for `build_report`.
    y : array-like of shape (n_documents,) or (n_documents, n_ratings), default=None
        Their ratings or labels.
    path : str or path-like
        The file to write; one that exists is replaced.
    **options
        Any of `build_report`'s, such as `by`, `time`, `target_name` and `document_name`.

    Returns
    -------
    Path
        The file written.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.decomposition import NMF
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from sktopic.datasets import make_reviews
    >>> texts, stars = make_reviews(300, random_state=0)
    >>> model = make_pipeline(CountVectorizer(), NMF(4, tol=0.01)).fit(texts[:200])
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     write_report(model, texts[200:], stars[200:], path=f"{directory}/report.html").name
    'report.html'
    """
    if not Path(path).parent.is_dir():
        raise FileNotFoundError(
            f"There is no directory {Path(path).parent} to write the report into."
        )
    return build_report(pipeline, texts, y, **options).write(path)


@validate_params(
    {
        "title": [str, None],
        "target_name": [str, None],
        "document_name": [str],
        "higher_is_better": ["boolean", None],
        "period": [StrOptions(set(PERIODS)), None],
        "n_training": [Interval(Integral, 1, None, closed="left"), None],
        "excerpts": ["boolean"],
        "notes": [list, tuple],
        "n_documents": [Interval(Integral, 0, None, closed="left")],
    },
    prefer_skip_nested_validation=True,
)
def build_report(
    pipeline: Any,
    texts: Any,
    y: Any = None,
    *,
    by: Any = None,
    time: Any = None,
    period: str | None = None,
    controls: Any = None,
    held_out: Any = None,
    ids: Any = None,
    title: str | None = None,
    target_name: str | None = None,
    document_name: str = "documents",
    higher_is_better: bool | None = None,
    n_training: int | None = None,
    names: Any = None,
    excerpts: bool = True,
    n_documents: int = 8,
    vocabulary: Any = None,
    notes: Sequence[str] = (),
) -> Report:
    """Make the page that `write_report` writes, along with its sentences and its figures.

    Parameters
    ----------
    pipeline : estimator, Pipeline or search
        A fitted topic model.
    texts : texts or matrix of shape (n_documents, n_words)
        Documents that a word-topic model was **not** fitted on, but see `held_out`. An aspect
        model takes its training texts too. Only texts can be quoted.
    y : array-like of shape (n_documents,) or (n_documents, n_ratings), default=None
        Their ratings or labels; of several ratings, the first leads. Without them the effects
        are on the model's own predictions, or if it makes none the report shows themes.
    by : array-like of shape (n_documents,), default=None
        Each document's group. The 50 largest are compared, and trends are tested within groups.
    time : array-like of shape (n_documents,), default=None
        Each document's date, as for `topic_prevalence`.
    period : {"day", "week", "month", "quarter", "year"}, default=None
        The step of the trends; by default one that suits the span of `time`.
    controls : table or array-like, default=None
        Numbers and categories to hold equal, as for `topic_effects`.
    held_out : array-like of bool of shape (n_documents,), default=None
        Which documents the model has not seen, if not all. Effects and errors are measured on
        these; prevalences, trends, quotes and the search use all.
    ids : array-like of shape (n_documents,), default=None
        What identifies each document beside its quotes; by default its row, from 0.
    title : str, default=None
        The heading of the page.
    target_name : str, default=None
        What to call the target, such as "stars"; by default the ``name`` of `y`.
    document_name : str, default="documents"
        What to call the documents, in the plural, such as "reviews".
    higher_is_better : bool, default=None
        False for a target such as churn, whose costs are the topics that raise it. None is the
        ``higher_is_better_`` of an aspect model, and otherwise True.
    n_training : int, default=None
        How many documents the model learned from, if it does not record that itself.
    names : sequence or mapping, default=None
        Names for the topics, by number.
    excerpts : bool, default=True
        If False, the file holds no document's text, and the search finds only topics. Their own
        top words appear either way.
    n_documents : int, default=8
        The quotes for each topic, within 1,200 in all. Three are unfolded at first.
    vocabulary : array-like of shape (n_words,), default=None
        The word of each column, if `pipeline` does not know them.
    notes : sequence of str, default=()
        Further sentences for the page and for ``Report.trust``.

    Returns
    -------
    Report

    Examples
    --------
    >>> from sklearn.decomposition import NMF
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from sktopic.datasets import make_reviews
    >>> texts, stars = make_reviews(600, random_state=0)
    >>> model = make_pipeline(CountVectorizer(), NMF(10, tol=0.01)).fit(texts[:300])
    >>> report = build_report(model, texts[300:], stars[300:], target_name="stars")
    >>> "costs the most" in report.findings[0]
    True
    """
    import_extra("jinja2", "report")
    # Refuses a model without words before any work is done.
    TopicModelAdapter(pipeline, vocabulary).vocabulary  # noqa: B018
    summary = CorpusSummary(
        read_mentions(pipeline, texts, names, vocabulary),
        y,
        held_out=held_out,
        controls=controls,
        by=by,
        time=time,
        period=period,
        higher_is_better=higher_is_better,
    )
    target_name = target_name or _get_column_name(y)
    formatter = Formatter.from_summary(summary, document_name, target_name, _get_column_name(by))
    rankings = rank_topics(summary, formatter)
    topics = [topic for ranking in rankings for topic in ranking.topics]
    findings = list(iter_main_findings(summary, rankings, formatter))

    groups = trends = ratings = None
    caption_columns, period_labels = [], []
    if summary.groups is not None:
        labels = formatter.format_group_labels(summary.groups)
        groups = format_groups(summarize_groups(summary, summary.groups), labels, topics, formatter)
        caption_columns.append((labels, summary.groups.codes.tolist()))
    if summary.periods is not None:
        period_labels = format_period_labels(summary.periods)
        findings += describe_rating_shift(summary, summary.periods, period_labels, formatter)
        trends = format_trends(summary, summary.periods, period_labels, topics, formatter)
        caption_columns.append((period_labels, summary.periods.codes.tolist()))
    if summary.has_effects and formatter.rating_names:
        ratings = format_rating_grid(summary, topics, formatter)
    findings += [section.finding for section in (groups, trends) if section is not None]
    sentences = [sentence for finding in findings for sentence in finding.iter_sentences()]

    n_training = n_training or getattr(summary.adapter.estimator, "n_samples_seen_", None)
    evaluation = format_evaluation(summary, formatter, n_training, notes)
    if evaluation.headlines:
        heading, tone = ("Take care", "cost") if evaluation.is_warning else ("Trust", "muted")
        findings.append(Finding(heading, [[line] for line in evaluation.headlines], tone))

    format_caption = make_captioner(summary, formatter, caption_columns, ids)
    quote_count = n_documents if excerpts else 0
    quotes, contexts = format_quotes(summary, quote_count, format_caption)
    sample = sample_documents(summary, format_caption) if quote_count else []
    average = None if summary.rating is None else float(np.nanmean(summary.rating))
    view = {
        "title": sanitize_label(title or _format_title(formatter), 200),
        "scope": _format_scope(summary, formatter, period_labels),
        "findings": findings,
        "rankings": rankings,
        "ratings": ratings,
        "groups": groups,
        "trends": trends,
        "evaluation": evaluation,
        "topics": topics,
        "quotes": quotes,
        "has_quotes": bool(sample),
        "average": "" if average is None else formatter.format_mean(average),
        "row_count": summary.row_count,
        "formatter": formatter,
        "describe_topic": partial(describe_topic, formatter=formatter),
    }
    trust = [*evaluation.headlines, *evaluation.details]
    page = render_page(view, contexts, sample)
    return Report(sentences, trust, tabulate_topics(summary, topics), page)


def _get_column_name(column: Any) -> str | None:
    name = getattr(column, "name", None)
    # "y" is a programmer's word, and would tell the reader nothing.
    return name.replace("_", " ").strip() or None if isinstance(name, str) and name != "y" else None


def _format_title(formatter: Formatter) -> str:
    if not formatter.has_effects:
        return f"What the {formatter.documents} are about"
    return f"What drives {formatter.definite_target} in these {formatter.documents}"


def _format_scope(summary: CorpusSummary, formatter: Formatter, period_labels: list[str]) -> str:
    parts = [f"{summary.row_count:,} {formatter.documents}"]
    if period_labels:
        parts.append(" to ".join(dict.fromkeys([period_labels[0], period_labels[-1]])))
    if summary.rating is not None:
        ends = np.nanmin(summary.rating), np.nanmax(summary.rating)
        low, high = (format_exact(e) if e % 1 == 0 else formatter.format_mean(e) for e in ends)
        parts.append(f"{formatter.target} from {low} to {high}")
    return " · ".join([*parts, f"{summary.adapter.n_topics:,} topics"])
