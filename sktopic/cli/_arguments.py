"""The command's arguments and help."""

import argparse
from pathlib import Path

from sktopic import __version__
from sktopic.cli._errors import MAX_BYTES, MAX_PIECE_BYTES, MAX_ROWS

_MAX_TOPICS = 500
_FILE = "a CSV, TSV, Excel, JSON, JSON Lines or Parquet file, compressed or not"
_EXIT_CODES = "Exit codes: 0 done, 1 a file cannot be used or written, 2 wrong arguments."


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sktopic",
        description="Find what people write about, what each complaint costs, for whom, and "
        "whether it is growing. To see how, start with: sktopic demo",
        epilog=_EXIT_CODES,
    )
    parser.add_argument("--version", action="version", version=f"sktopic {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    demo = commands.add_parser(
        "demo",
        help="make a report from generated reviews",
        description="Write reviews of an imaginary hotel to a CSV file, and make its report.",
    )
    _add_folder(demo, "sktopic-demo")
    report = commands.add_parser(
        "report",
        help="make a report from your file",
        description="Find the subjects in a file of texts, and write report.html, topics.csv, "
        "documents.csv, model.joblib and summary.json.",
        epilog=f"Limits: {MAX_ROWS:,} rows and {MAX_BYTES / 1e9:g} GB unpacked; "
        f"{MAX_PIECE_BYTES / 1e9:g} GB for a workbook or one JSON document. {_EXIT_CODES}",
    )
    _add_report_arguments(report)
    predict = commands.add_parser(
        "predict",
        help="apply a report's model to new texts",
        description="Copy every row of a file, in order, and add the prediction, the topic that "
        "moved it most and a quote. The model file is a pickle, and opening one can run any "
        "code: use only a model from a source that you trust.",
        epilog=_EXIT_CODES,
    )
    _add_predict_arguments(predict)
    for command in (demo, report, predict):
        command.add_argument("--quiet", action="store_true", help="show no progress")
    return parser


def _add_report_arguments(parser: argparse.ArgumentParser) -> None:
    _add_file(parser)
    add = parser.add_argument
    add("--target", metavar="COLUMN", help="ratings or labels; without it, themes are found")
    add("--by", metavar="COLUMN", help="groups to compare, such as branches or products")
    add("--time", metavar="COLUMN", help="dates, to show what is growing")
    add("--id", metavar="COLUMN", help="what names each text (default: its line in the file)")
    add(
        "--seeds",
        type=Path,
        metavar="FILE",
        help="your own categories, each on a line like 'baggage: bag, lost luggage', or as JSON",
    )
    _add_folder(parser, "sktopic-report")
    add(
        "--method",
        choices=["aspects", "topics"],
        help="aspects of clauses (the default), or word topics, which more than two classes get",
    )
    add(
        "--encoder",
        metavar="NAME|DIRECTORY|none",
        help="the aspects' model2vec model (default: one for the file's language, downloaded once)",
    )
    add("--topics", type=_n_topics, metavar="N", help="default: up to 40 aspects, or 20 topics")
    add("--labels", action="store_true", help="the target's numbers are classes, not ratings")
    add(
        "--lower-is-better",
        action="store_true",
        help="for a target such as churn or days of delay: what raises it is the cost",
    )
    add(
        "--period",
        choices=["day", "week", "month", "quarter", "year"],
        help="the step of the trends (default: chosen from the dates)",
    )
    add(
        "--dates",
        choices=["day-first", "month-first", "year-first"],
        help="how to read 03/04/24, if the other dates do not show it",
    )
    _add_reading(parser)


def _add_predict_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a report's model.joblib")
    _add_file(parser)
    parser.add_argument(
        "--output",
        type=Path,
        default="predictions.csv",
        metavar="FILE",
        help="a CSV file, or - for standard output (default: %(default)s)",
    )
    _add_reading(parser)


def _add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help=_FILE)
    parser.add_argument(
        "--text",
        required=True,
        metavar="COLUMN",
        help="the texts; in a file without a header, name columns by their numbers from 1",
    )


def _add_folder(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--output", type=Path, default=default, metavar="FOLDER", help="default: %(default)s"
    )


def _add_reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sheet", metavar="NAME", help="if several sheets have the columns")
    parser.add_argument(
        "--encoding",
        type=_encoding,
        metavar="NAME",
        help="such as cp1252, if the file is not UTF-8 and has no byte-order mark",
    )


def _n_topics(value: str) -> int:
    if not (value.isdecimal() and 2 <= int(value) <= _MAX_TOPICS):
        raise argparse.ArgumentTypeError(f"must be a whole number from 2 to {_MAX_TOPICS}")
    return int(value)


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name!r} is not an encoding of text") from None
    return name
