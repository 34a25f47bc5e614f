"""Which encoder the command loads, and what it says about it."""

import json
from pathlib import Path

import huggingface_hub
import joblib
import pandas as pd
import pytest

from sktopic.cli import _encoder, main
from sktopic.datasets import make_reviews
from sktopic.text.clauses import is_english

ENGLISH = "We waited for an hour at the desk, and nobody came to help us with the bags."
FOREIGN = [
    "Wij hebben een uur gewacht bij de balie, en er was niemand die ons met de koffers hielp.",
    "Vi väntade en timme vid disken och ingen kom för att hjälpa oss med väskorna.",
    "Kami menunggu satu jam di resepsionis dan tidak ada yang membantu kami dengan koper itu.",
    "我们在前台等了一个小时，没有人来帮我们拿行李。",
]


@pytest.fixture(autouse=True)
def write_reviews(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts, stars = make_reviews(300, random_state=0)
    pd.DataFrame({"text": texts, "stars": stars}).to_csv("data.csv")


@pytest.fixture
def requested_names(monkeypatch):
    """Make every download fail, and record the names."""
    names = []

    def refuse_download(name):
        names.append(name)
        raise OSError("no network")

    monkeypatch.setattr(_encoder, "load_encoder", refuse_download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    return names


def run_report(*options):
    return main(["report", "data.csv", "--text", "text", "--target", "stars", *options])


@pytest.mark.parametrize("foreign", FOREIGN)
def test_language_detection(foreign):
    assert not is_english([foreign] * 100)
    assert not is_english([foreign] * 30 + [ENGLISH] * 70)
    assert is_english([foreign] * 2 + [ENGLISH] * 98)


def test_failed_download_falls_back_and_says_so_everywhere(requested_names, capsys):
    assert run_report("--quiet") == 0
    assert requested_names == [_encoder.ENGLISH_ENCODER]
    output, errors = capsys.readouterr()
    assert f"Downloading the language model {_encoder.ENGLISH_ENCODER} (30 MB)" in errors
    summary = json.loads(Path("sktopic-report/summary.json").read_text())
    assert summary["encoder"] is None
    for text in output, summary["notes"][0], Path("sktopic-report/report.html").read_text("utf-8"):
        assert "could not be downloaded" in text


def test_requested_encoder_is_never_replaced(requested_names, capsys):
    assert run_report("--encoder", "owner/model") == 1
    assert "--encoder owner/model could not be loaded" in capsys.readouterr().err


def test_demo_and_word_topics_download_nothing(requested_names):
    assert main(["demo"]) == run_report("--method", "topics") == 0
    assert not requested_names


@pytest.mark.pretrained
def test_default_encoder_is_saved_by_name():
    assert run_report() == 0
    assert joblib.load("sktopic-report/model.joblib").encoder == _encoder.ENGLISH_ENCODER
    assert Path("sktopic-report/model.joblib").stat().st_size < 1e6
