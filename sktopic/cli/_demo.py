"""``sktopic demo``: the report on a generated file, with something planted for it to find."""

from argparse import Namespace

import numpy as np
import pandas as pd

from sktopic.cli import _report
from sktopic.cli._arguments import make_parser
from sktopic.cli._console import Console
from sktopic.cli._outputs import check_outputs, open_csv, staging, write_csv
from sktopic.datasets import make_reviews

_FILE = "moon-hotel-reviews.csv"
_N_REVIEWS = 4000
_OPTIONS = "--text review --target stars --by wing --time date --encoder none"


def run(options: Namespace, console: Console) -> None:
    check_outputs(options.output, [_FILE, *_report.OUTPUTS], [])
    with staging(options.output) as folder, open_csv(folder / _FILE) as stream:
        write_csv(_reviews(), stream)
    file = options.output / _FILE
    console.say(
        f"Generated {_N_REVIEWS:,} reviews of an imaginary hotel on the Moon. Its east wing is "
        "noisy, and since July things break down more often. The first run compiles for about "
        "half a minute. Now running:\n\n"
        f"  sktopic report {file} {_OPTIONS}\n"
    )
    report_options = make_parser().parse_args(["report", _FILE, *_OPTIONS.split()])
    report_options.file, report_options.output = file, options.output
    _report.run(report_options, console)


def _reviews() -> pd.DataFrame:
    texts, stars, truth = make_reviews(_N_REVIEWS, random_state=0, return_truth=True)
    raises = dict(zip(truth.names, truth.proportions.T > 0, strict=True))
    rng = np.random.default_rng(0)

    def often_if(theme: str) -> np.ndarray:
        return raises[theme] & (rng.random(_N_REVIEWS) < 0.4)

    wings = np.where(often_if("noise"), "east", rng.choice(["east", "north", "west"], _N_REVIEWS))
    july = 182
    days = rng.integers(np.where(often_if("breakdowns"), july, 0), 366)
    dates = np.datetime64("2024-01-01") + days
    return pd.DataFrame({"date": dates, "wing": wings, "stars": stars, "review": texts})
