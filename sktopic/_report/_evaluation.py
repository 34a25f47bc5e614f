"""The section on how far to rely on the model: its errors on held-out documents, and caveats."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sktopic._adapter import get_predictor, predict
from sktopic._report._formatter import (
    Axis,
    Formatter,
    format_name,
    format_number,
    format_percent,
    join_items,
)
from sktopic._report._grid import Cell, Grid
from sktopic.inspection.summary import (
    CorpusSummary,
    LabelEvaluation,
    RatingEvaluation,
    evaluate_labels,
    evaluate_ratings,
)

_MAX_CLASS_COUNT = 30
_MISTAKE_COUNT = 8


class ErrorPlot(NamedTuple):
    """A row is a rating, its predictions as text, and their quantiles in per cent of the axis."""

    rows: list[tuple[str, str, list[float]]]
    axis: Axis


class Confusion(NamedTuple):
    """A mistake is an actual class, the predicted one, their count, and the size of the first."""

    mistakes: list[tuple[str, str, int, int]]
    note: str
    grid: Grid


class EvaluationSection(NamedTuple):
    """The `headlines` are among the opening findings, and the `details` follow them."""

    headlines: list[str]
    is_warning: bool = False
    details: Sequence[str] = ()
    errors: ErrorPlot | None = None
    confusion: Confusion | None = None


def format_evaluation(
    summary: CorpusSummary, formatter: Formatter, training_count: int | None, notes: Sequence[str]
) -> EvaluationSection:
    section = _format_errors(summary, formatter)
    first = section.headlines[:1]
    if training_count:
        first.append(f"The model learned from {training_count:,} {formatter.documents}.")
    if unsupported := list(getattr(summary.adapter.estimator, "unsupported_categories_", [])):
        names = join_items([f"“{format_name(name)}”" for name in unsupported])
        noun = "categories" if unsupported[1:] else "category"
        text = f"The {formatter.documents} do not support the {noun} {names}, so no mention counts."
        notes = [text, *notes]
    return section._replace(
        headlines=[*filter(None, [" ".join(first)]), *section.headlines[1:], *notes],
        details=[*section.details, *_iter_caveats(summary, formatter)],
    )


def _format_errors(summary: CorpusSummary, formatter: Formatter) -> EvaluationSection:
    if get_predictor(summary.adapter) is None:
        return EvaluationSection([])
    if summary.target is None:
        warning = (
            f"These {formatter.documents} came without {formatter.definite_target}, so the figures "
            "rest on what the model predicts for them, and could not be checked."
        )
        return EvaluationSection([warning], is_warning=True)
    if summary.is_training:
        warning = (
            f"The model learned from many of these same {formatter.documents}, so the "
            "effects are likely to be exaggerated, and neither their range nor the model's error "
            f"can be given. That takes {formatter.documents} that it has not seen."
        )
        return EvaluationSection([warning], is_warning=True)
    rows = summary.test_rows
    actual, predicted = summary.target.values[rows], predict(summary.documents)[rows]
    if summary.classes is not None:
        return _format_label_errors(evaluate_labels(actual, predicted), formatter)
    actual, predicted = actual.reshape(len(rows), -1), predicted.reshape(len(rows), -1)
    if actual.shape != predicted.shape:
        return EvaluationSection(["The model predicts other ratings, so it could not be checked."])
    sections = []
    for index, name in enumerate(formatter.rating_names or [formatter.target]):
        if (known := ~np.isnan(actual[:, index])).any():
            evaluation = evaluate_ratings(actual[known, index], predicted[known, index])
            own = replace(formatter, target=name, spread=evaluation.deviation or formatter.spread)
            sections.append(_format_rating_errors(evaluation, own if index else formatter))
    first, *others = sections or [EvaluationSection([])]
    return first._replace(details=[other.headlines[0] for other in others])


def _format_rating_errors(evaluation: RatingEvaluation, formatter: Formatter) -> EvaluationSection:
    headline = (
        f"On {evaluation.row_count:,} {formatter.documents} that it had not seen, the model was "
        f"off by {formatter.format_amount(evaluation.error)} on average; always guessing the "
        f"{evaluation.baseline_name} would be off by "
        f"{formatter.format_change(evaluation.baseline_error, signed=False)}."
    )
    if not evaluation.is_better:
        headline += " It is not clearly better than guessing, so do not rely on its predictions."
    axis, rows = Axis.from_values(np.r_[evaluation.levels[:, 2:].ravel(), evaluation.limits]), []
    for lowest, highest, *quantiles in evaluation.levels.tolist():
        ends = (format_number(end, (highest - lowest) / 10) for end in (lowest, highest))
        label = formatter.format_value(lowest) if lowest == highest else " to ".join(ends)
        text = " to ".join(map(formatter.format_mean, quantiles[::2]))
        rows.append((label, text, list(map(axis.to_percent, quantiles))))
    return EvaluationSection([headline], not evaluation.is_better, errors=ErrorPlot(rows, axis))


def _format_label_errors(evaluation: LabelEvaluation, formatter: Formatter) -> EvaluationSection:
    sizes, confusion, name = evaluation.class_sizes, evaluation.confusion, formatter.format_value
    headlines = [
        f"On {evaluation.row_count:,} {formatter.documents} that it had not seen, the model was "
        f"right {format_percent(evaluation.accuracy)} of the time; always guessing "
        f"“{name(sizes.most_common(1)[0][0])}”, the commonest, would be right "
        f"{format_percent(evaluation.baseline_accuracy)} of the time."
        + " By that measure it is not clearly better than guessing."
        * (not evaluation.is_better)
    ]
    mistakes = [
        (name(actual), name(predicted), count, sizes[actual])
        for (actual, predicted), count in confusion.most_common()
        if actual != predicted
    ][:_MISTAKE_COUNT]
    classes = sorted({label for pair in confusion for label in pair})
    if mistakes and len(classes) > 2:
        headlines.append(f"Most often it took “{mistakes[0][0]}” for “{mistakes[0][1]}”.")

    def format_cell(actual: object, predicted: object) -> Cell:
        count = confusion[actual, predicted]
        heat = (count / (sizes[actual] or 1)) ** 0.5
        return Cell(f"{count:,}" if count else "", count, heat, "cost" * (actual != predicted))

    shown = sorted(sorted(classes, key=lambda label: -sizes[label])[:_MAX_CLASS_COUNT])
    note = f"Each row counts the {formatter.documents} of one actual class by what was predicted."
    if len(shown) < len(classes):
        note += f" These are the {len(shown)} commonest of {len(classes):,} classes."
    rows = [(name(actual), [format_cell(actual, other) for other in shown]) for actual in shown]
    grid = Grid("Actual\xa0↓ Predicted\xa0→", list(map(name, shown)), rows)
    is_warning = not evaluation.is_better
    return EvaluationSection(headlines, is_warning, confusion=Confusion(mistakes, note, grid))


def _iter_caveats(summary: CorpusSummary, formatter: Formatter) -> Iterator[str]:
    documents, test_count = formatter.documents, len(summary.test_rows)
    if summary.measured is not None and not summary.has_effects:
        yield f"There are too few {documents} to measure what each topic does."
    if summary.has_effects and test_count < summary.row_count:
        yield (
            f"How often a topic is raised is counted in all {summary.row_count:,} {documents}; its "
            f"effect is measured on the {test_count:,} that were kept from the model."
        )
    if summary.has_intervals and formatter.has_aspects:
        yield (
            f"Any of these {documents} that the model learned from was scored by a part of the "
            "model that had not seen it."
        )
    if summary.has_effects:
        alike = "other topics" if summary.controls is None else "other topics and in the controls"
        yield (
            f"An effect compares {documents} that are alike in their {alike}. It shows what "
            "goes together, and does not prove that fixing one thing would gain that much."
        )
    if share := 1 - summary.mentions.indicators.any(axis=1).mean():
        yield (
            f"Only clear mentions are counted, and {format_percent(share)} of the {documents} "
            "raise no topic."
        )
    yield "A program found these topics, so read some of what people wrote before you act."
