"""``sktopic report``."""

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from sktopic import __version__
from sktopic.cli._console import Console
from sktopic.cli._errors import MAX_BYTES, InputError
from sktopic.cli._files import Source
from sktopic.cli._learner import Learned, learn, select_rows
from sktopic.cli._outputs import check_outputs, open_csv, staging, write_csv
from sktopic.cli._predict import with_predictions
from sktopic.cli._rows import Request, Rows, read_rows
from sktopic.cli._seeds import read_seeds
from sktopic.cli._split import Split, identify, is_original, separate_stock_answers
from sktopic.inspection import Report, build_report

OUTPUTS = {
    "report.html": "the report; open it in a browser",
    "topics.csv": "a row for each topic",
    "documents.csv": "a row for each text",
    "model.joblib": "for sktopic predict",
    "summary.json": "counts and scores",
}
_ROLES = ("text", "target", "by", "time", "id")
_NEEDS = {"labels": "target", "lower_is_better": "target", "period": "time", "dates": "time"}
_KINDS_OF_TEXT = ("review", "tweet", "comment", "answer", "response", "message", "ticket")
_FEWEST_TEXTS = 8
# So many texts give each prevalence within 0.2 points. More would only cost memory.
_MOST_IN_REPORT = 250_000
_DOCUMENTS_AT_ONCE = 20_000


def run(options: Namespace, console: Console) -> None:
    check_outputs(options.output, OUTPUTS, [options.file, options.seeds])
    seeds = read_seeds(Source(options.seeds, options.encoding)) if options.seeds else None
    rows = _read(options, console)
    identities = identify(rows.frame["text"])
    n_distinct = len(pd.unique(identities))
    _say_what_was_read(rows, n_distinct, console)
    _check_enough(rows, n_distinct)

    identities = separate_stock_answers(identities, rows.frame)
    learned = learn(rows, identities, seeds, options, console)
    model, split = learned.model, learned.split
    console.step(f"Measuring them on {split.held_out.sum():,} texts")
    report = _build_report(learned, rows, identities, options)
    summary = {
        "n_rows": len(rows.frame),
        "n_skipped": rows.skipped.count,
        "n_repeats": len(rows.frame) - n_distinct,
        "method": learned.method,
        "encoder": learned.encoder,
        "n_topics": len(model.topic_names_),
        **_scores(model, rows, identities, split),
        "notes": learned.notes,
        "findings": report.findings,
        "skipped": [asdict(cause) for cause in rows.skipped.causes],
        "incomplete": [asdict(cause) for cause in rows.incomplete.causes],
        "columns": rows.names,
        "sktopic": __version__,
    }
    if not split.training.all():
        console.step("Learning from those too, for the saved model")
        model.update(*select_rows(rows, identities, ~split.training))

    console.step("Writing the files")
    with staging(options.output) as folder:
        _write(folder, report, model, summary)
        _write_documents(folder / "documents.csv", model, rows, console)
    _say_results(report, summary, options.output, console)


def _read(options: Namespace, console: Console) -> Rows:
    for option, needed in _NEEDS.items():
        if getattr(options, option) and getattr(options, needed) is None:
            raise InputError(f"--{option.replace('_', '-')} needs --{needed} COLUMN.")
    console.step(f"Reading {options.file}")
    source = Source(options.file, options.encoding, options.sheet, MAX_BYTES)
    columns = {role: name for role in _ROLES if (name := getattr(options, role)) is not None}
    rows = read_rows(source, Request(columns, options.labels, options.dates), console.count)
    if options.period and rows.frame["time"].dtype.kind == "f":
        raise InputError(f"--period needs dates, but {rows.names['time']!r} holds plain numbers.")
    return rows


def _say_what_was_read(rows: Rows, n_distinct: int, console: Console) -> None:
    """Say how each column was understood, so that a wrong reading shows at once."""
    frame, names = rows.frame, rows.names
    console.say(f"Read {len(frame):,} usable rows.")
    if len(frame) and "target" in frame:
        target = frame["target"]
        kind = f"{target.nunique()} labels" if rows.has_labels else "numbers from {:g} to {:g}"
        console.say(f"  {names['target']}: {kind.format(target.min(), target.max())}")
    if len(frame) and "by" in frame:
        console.say(f"  {names['by']}: {frame['by'].nunique():,} groups")
    if len(frame) and "time" in frame:
        form = "{:g} to {:g}" if frame["time"].dtype.kind == "f" else "{:%Y-%m-%d} to {:%Y-%m-%d}"
        console.say(f"  {names['time']}: {form.format(frame['time'].min(), frame['time'].max())}")
    if n_repeats := len(frame) - n_distinct:
        promise = "; no text is both learned from and tested on" if "target" in frame else ""
        console.say(f"  repeats of an earlier text: {n_repeats:,}{promise}")
    for heading, ledger in [("Skipped rows:", rows.skipped), ("Kept rows:", rows.incomplete)]:
        if ledger.count:
            console.say("\n  ".join([heading, *ledger.describe()]))


def _check_enough(rows: Rows, n_distinct: int) -> None:
    if n_distinct < _FEWEST_TEXTS:
        raise InputError(
            f"The usable rows have {n_distinct} different texts in {rows.names['text']!r}, and a "
            f"report needs at least {_FEWEST_TEXTS}."
        )
    if "target" in rows.frame and rows.frame["target"].nunique() < 2:
        raise InputError(
            f"Every row has the same {rows.names['target']!r}, so there is nothing to explain. "
            "Leave out --target to find themes."
        )


def _build_report(
    learned: Learned, rows: Rows, identities: np.ndarray, options: Namespace
) -> Report:
    split = learned.split
    # Repeated rows would pass for evidence that a group or a month stands out.
    counted = is_original(rows.frame, identities, split.held_out)
    n_training = int(split.training[counted].sum())
    document_name = _document_name(rows.names["text"])
    if counted.sum() > _MOST_IN_REPORT:
        chosen = np.flatnonzero(counted)[np.argsort(identities[counted], kind="stable")]
        counted[chosen[_MOST_IN_REPORT:]] = False
        document_name = f"sampled {document_name}"
    frame = rows.frame[counted]
    columns = {role: frame[role].rename(name) for role, name in rows.names.items()}
    return build_report(
        learned.model,
        frame["text"].tolist(),
        columns.get("target"),
        by=columns.get("by"),
        time=columns.get("time"),
        period=options.period,
        held_out=split.held_out[counted],
        n_training=n_training if learned.method == "topics" else None,
        higher_is_better=learned.higher_is_better,
        notes=learned.notes,
        ids=columns.get("id", rows.unit + " " + frame.index.astype(str)),
        document_name=document_name,
    )


def _document_name(column: str) -> str:
    """Call the texts what their column does: "reviews" for review_body."""
    return next((f"{kind}s" for kind in _KINDS_OF_TEXT if kind in column.casefold()), "texts")


def _scores(model: Any, rows: Rows, identities: np.ndarray, split: Split) -> dict[str, object]:
    """Score the model, and a guess that does not read the texts, on the held-out rows."""
    if "target" not in rows.frame:
        return dict.fromkeys(["metric", "score", "baseline", "n_held_out"])
    guess = DummyClassifier() if rows.has_labels else DummyRegressor()
    guess.fit(*select_rows(rows, identities, split.training))
    test = select_rows(rows, identities, split.held_out)
    return {
        "metric": "accuracy" if rows.has_labels else "R2",
        "score": float(model.score(*test)),
        "baseline": float(guess.score(*test)),
        "n_held_out": int(split.held_out.sum()),
    }


def _write(folder: Path, report: Report, model: Any, summary: dict[str, Any]) -> None:
    report.write(folder / "report.html")
    topics = pd.DataFrame(report.topics)
    with open_csv(folder / "topics.csv") as stream:
        write_csv(topics.assign(words=topics["words"].map(", ".join)), stream)
    joblib.dump(model, folder / "model.joblib")
    (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n", "utf-8")


def _write_documents(path: Path, model: Any, rows: Rows, console: Console) -> None:
    with open_csv(path) as stream:
        for start in range(0, len(rows.frame), _DOCUMENTS_AT_ONCE):
            part = rows.frame.iloc[start : start + _DOCUMENTS_AT_ONCE]
            own = part[[role for role in _ROLES[:-1] if role in part]].rename(columns=rows.names)
            ids = part.get("id", part.index)
            write_csv(with_predictions(own, model, part["text"], ids), stream, header=not start)
            console.count(start + len(part))


def _say_results(report: Report, summary: dict[str, Any], folder: Path, console: Console) -> None:
    console.say("\n".join(["", *report.findings, "", *report.trust]))
    if summary["metric"]:
        metric, guess = (
            ("R²", "average") if summary["metric"] == "R2" else ("accuracy", "commonest")
        )
        console.say(
            f"Held-out {metric}: {summary['score']:z.2f}. "
            f"Baseline, always guessing the {guess}: {summary['baseline']:z.2f}."
        )
    console.say("\nWrote:")
    width = max(len(str(folder / name)) for name in OUTPUTS)
    for name, purpose in OUTPUTS.items():
        console.say(f"  {folder / name!s:{width}}  {purpose}")
