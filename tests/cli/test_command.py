"""The command from its arguments to its files."""

import json
import re
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sktopic import __version__
from sktopic.cli import _report, main
from sktopic.cli._files import Source, _delimited
from sktopic.cli._seeds import read_seeds
from sktopic.cli._split import identify, split_rows
from sktopic.datasets import make_reviews
from sktopic.inspection import top_words

TEXTS, STARS = make_reviews(600, random_state=0)
REVIEWS = pd.DataFrame({"text": TEXTS, "stars": STARS})


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(frame, options="--target stars"):
    frame.to_csv("data.csv", index=False)
    assert main(f"report data.csv --text text --output out --encoder none {options}".split()) == 0
    return json.loads(Path("out/summary.json").read_text())


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert main(["demo", "--output", str(folder)]) == 0
    return folder


def test_help_and_version_import_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "sktopic"]
    for arguments, expected in [(["predict", "--help"], "pickle"), (["--version"], __version__)]:
        result = subprocess.run(command + arguments, capture_output=True, text=True, check=True)
        assert expected in result.stdout
        assert not any(name in result.stderr for name in ("numba", "numpy", "pandas"))


def test_the_demo_finds_what_was_planted(demo):
    summary = json.loads((demo / "summary.json").read_text())
    assert (summary["n_rows"], summary["n_skipped"], summary["n_repeats"]) == (4000, 0, 0)
    assert summary["score"] > 0.8
    assert abs(summary["baseline"]) < 0.01
    findings = " ".join(summary["findings"])
    assert "east" in findings
    topics = pd.read_csv(demo / "topics.csv")
    truth = make_reviews(10, return_truth=True)[2]
    themes = {
        word: name for name, own in zip(truth.names, truth.words, strict=True) for word in own
    }
    # A theme may be split over several topics, which then share its cost.
    found = [themes.get(re.findall(r"\w+", words)[0]) for words in topics["words"]]
    worst = topics.groupby(found).agg({"total": "sum", "high": "min"}).nsmallest(2, "total")
    assert sorted(worst.index) == ["breakdowns", "dirt"]
    assert (worst["high"] < 0).all()


def test_the_demo_has_no_cost_for_its_neutral_theme(demo):
    journey = pd.read_csv(demo / "topics.csv").query("words.str.contains('shuttle')")
    assert len(journey) == 2
    assert not (journey["clear"] & (journey["effect"] < 0) & (journey["polarity"] < 0)).any()


@pytest.mark.parametrize("method", ["aspects", "topics"])
def test_the_files_and_the_saved_model_agree(method):
    assert report(REVIEWS, f"--target stars --method {method} --topics 12")["method"] == method
    documents, topics = (pd.read_csv(f"out/{name}.csv") for name in ("documents", "topics"))
    model = joblib.load("out/model.joblib")
    assert documents["id"].tolist() == list(range(2, 602))
    assert_allclose(documents["prediction"], model.predict(documents["text"]), rtol=1e-6)
    names = topics.groupby("topic")["name"].first()
    assert documents["name"].tolist() == names[documents["topic"]].tolist()
    # A report's word topics come from three quarters of the rows, and the saved ones from all.
    saved = top_words(model, n=10)
    for topic in topics[topics["prevalence"] > 0.1].itertuples():
        assert sum(word in topic.words for word in saved[topic.topic]) >= 5


@pytest.mark.parametrize(("method", "held_out_count"), [("aspects", 300), ("topics", 75)])
def test_copies_cannot_raise_the_score(method, held_out_count):
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in rng.choice(list("bcdfghklmnprtvz"), (1500, 5))]
    texts = [" ".join(rng.choice(words, 15)) for _ in range(300)]
    frame = pd.DataFrame({"text": texts, "stars": rng.integers(1, 6, 300)})
    copies = [frame.assign(text=frame["text"].map(f)) for f in (str, str.upper, "{}!".format)]
    summary = report(pd.concat([frame, *copies]), f"--target stars --method {method}")
    assert (summary["n_rows"], summary["n_repeats"]) == (1200, 900)
    assert summary["n_held_out"] == held_out_count
    assert -0.3 < summary["score"] < 0.1


@pytest.mark.parametrize("method", ["aspects", "topics"])
def test_the_order_of_the_rows_changes_nothing(method):
    frame, tables = pd.concat([REVIEWS, REVIEWS[:50].assign(stars=3.0)]), []
    for rows in frame, frame.sample(frac=1, random_state=0):
        report(rows, f"--target stars --method {method}")
        tables.append(pd.read_csv("out/topics.csv"))
    pd.testing.assert_frame_equal(*tables, atol=1e-5)


@pytest.mark.parametrize("method", ["aspects", "topics"])
def test_a_frequent_complaint_in_three_wordings_is_the_top_cost(method):
    wordings = np.resize(["Late delivery", "Delivery was late", "Very late delivery"], 300)
    frame = pd.concat([REVIEWS, pd.DataFrame({"text": wordings, "stars": 1.0})])
    assert "delivery" in report(frame, f"--target stars --method {method}")["findings"][0]


@pytest.mark.parametrize("option", ["--lower-is-better", ""])
def test_a_mirrored_target_has_the_same_costs(option):
    expected = report(REVIEWS)["findings"][0].split("”")[0]
    summary = report(REVIEWS.assign(stars=6 - STARS), f"--target stars {option}")
    assert summary["findings"][0].split("”")[0] == expected
    assert any("lower counts as better" in note for note in summary["notes"]) == (not option)


def test_the_page_says_when_it_describes_a_sample(monkeypatch):
    monkeypatch.setattr(_report, "_MOST_IN_REPORT", 400)
    assert report(REVIEWS)["n_rows"] == len(pd.read_csv("out/documents.csv")) == 600
    assert "400 sampled texts" in Path("out/report.html").read_text("utf-8")


def test_an_export_pasted_in_again_is_no_finding_about_a_group(capsys):
    frame = REVIEWS.assign(shop=np.resize(["north", "south"], 600))
    summary = report(pd.concat([frame, *[frame[:40:2]] * 20]), "--target stars --by shop")
    assert summary["n_repeats"] == 400
    assert "600 texts" in capsys.readouterr().out
    assert "600 texts" in Path("out/report.html").read_text("utf-8")
    assert not any("north" in finding or "south" in finding for finding in summary["findings"])


@pytest.mark.parametrize("seed", range(5))
def test_the_split_parts_copies_and_teaches_every_label(seed):
    rng = np.random.default_rng(seed)
    texts = pd.Series(rng.integers(60, size=200)).astype(str)
    labels = pd.Series(rng.zipf(2, 200)).astype(str)
    training, held_out = split_rows(identify(texts), labels)
    assert held_out.any()
    assert texts[held_out].is_unique
    assert set(texts[~training]) == set(texts[held_out])
    assert not set(texts[training]) & set(texts[held_out])
    assert set(labels[training]) == set(labels)


def test_labels_have_their_baseline(capsys):
    moods = np.select([STARS > 3, STARS < 3], ["=good", "bad\x1b[2J"], "fair").astype(object)
    moods[7] = "rare"
    summary = report(REVIEWS.assign(mood=moods), "--target mood")
    assert summary["baseline"] == pytest.approx(pd.Series(moods).value_counts().max() / 600, 0.05)
    assert summary["score"] > summary["baseline"] + 0.2
    assert "\x1b" not in capsys.readouterr().out
    assert "'=good" in set(pd.read_csv("out/documents.csv")["prediction"])


def test_themes_need_no_target():
    summary = report(REVIEWS.assign(ticket=range(600)), "--topics 10 --id ticket")
    assert summary["score"] is None
    assert pd.read_csv("out/topics.csv")["topic"].nunique() == 10
    assert pd.read_csv("out/documents.csv")["id"].tolist() == list(range(600))


def test_a_small_file_gets_a_report_and_a_tiny_one_a_reason(capsys):
    assert report(REVIEWS[:12])["n_rows"] == 12
    REVIEWS[:5].to_csv("tiny.csv")
    assert main(["report", "tiny.csv", "--text", "text", "--encoder", "none"]) == 1
    assert "at least 8" in capsys.readouterr().err


@pytest.mark.parametrize(
    "content",
    [
        "# Ours\nnoise: loud, pumps\n\ndirt = ['dirty shower']\n",
        '{"noise": ["loud"], "dirt": "dirty shower", "noise": ["pumps"]}',
    ],
)
def test_the_forms_of_a_file_of_seeds(content):
    Path("seeds").write_text(content, "utf-8-sig")
    assert read_seeds(Source(Path("seeds"))) == {
        "noise": ["loud", "pumps"],
        "dirt": ["dirty shower"],
    }


@pytest.mark.parametrize("target", ["--target stars", "--target mood", ""])
@pytest.mark.parametrize("method", ["aspects", "topics"])
def test_seeds_name_topics_in_every_output(method, target, capsys):
    Path("seeds.txt").write_text("Racket: loud, pumps, zzz\nMess: dirty shower, filthy\n")
    frame = REVIEWS.assign(mood=np.where(STARS > 3, "good", "bad"))
    report(frame, f"{target} --seeds seeds.txt --topics 10 --method {method}")
    assert "zzz" in capsys.readouterr().err
    assert "Racket" in Path("out/report.html").read_text("utf-8")
    model, topics = joblib.load("out/model.joblib"), pd.read_csv("out/topics.csv")
    assert topics.groupby("topic")["name"].first().tolist() == model.topic_names_
    if method == "topics":
        assert set(model.topic_seeds_) == {"Racket", "Mess", None}
    # These are words of the same themes, which only the texts can have taught.
    Path("new.csv").write_text("text\nNoisy sirens and deafening alarms\nSticky greasy floor\n")
    assert main(["predict", "out", "new.csv", "--text", "text"]) == 0
    assert [name.split()[0] for name in pd.read_csv("predictions.csv")["name"]] == [
        "Racket",
        "Mess",
    ]


def test_the_saved_model_has_learned_from_all_rows():
    report(REVIEWS)
    assert joblib.load("out/model.joblib").n_samples_seen_ == 600
    report(REVIEWS, "--target stars --method topics")
    assert joblib.load("out/model.joblib").estimator_.n_samples_seen_ == 600


def test_a_failure_leaves_the_last_report_as_it_was(monkeypatch, capsys):
    Path("out").mkdir()
    Path("out/report.html").write_text("old")
    REVIEWS.to_csv("data.csv")
    for failure, code in [(OSError(28, "No space left on device"), 1), (KeyboardInterrupt(), 130)]:

        def fail(*arguments, failure=failure):
            raise failure

        monkeypatch.setattr(_report, "_write_documents", fail)
        assert (
            main(["report", "data.csv", "--text", "text", "--output", "out", "--encoder", "none"])
            == code
        )
        assert {file.name: file.read_text() for file in Path("out").iterdir()} == {
            "report.html": "old"
        }
    assert "No space left" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("report documents.csv --text text --output .", "is an input"),
        ("predict model documents.csv --text text --output ./documents.csv", "is an input"),
        ("report documents.csv --text text --output documents.csv/out", "not a folder"),
        ("report documents.csv --text review", "'text', 'stars'"),
        ("report documents.csv --text text --period month", "--period needs --time"),
        ("report documents.csv --text text --time stars --period day", "plain numbers"),
        ("report missing.csv --text text", "no file missing.csv"),
        ("predict documents.csv documents.csv --text text", "not a topic model"),
        ("report documents.csv --text text --seeds documents.csv", "Line 1 of documents.csv"),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(arguments, message, capsys):
    REVIEWS.to_csv("documents.csv", index=False)
    before = Path("documents.csv").read_bytes()
    assert main(arguments.split()) == 1
    assert message in capsys.readouterr().err
    assert [file.read_bytes() for file in Path().iterdir()] == [before]


def test_predict_keeps_every_row_in_order(demo, monkeypatch, capsys):
    monkeypatch.setattr(_delimited, "BATCH_ROWS", 2)
    texts = [TEXTS[0], "=dirty shower", "", "", "", TEXTS[0], "zzz"]
    names = ["007", "b", "c", "d", "", "f", "g"]
    pd.DataFrame({"name": names, "Text": texts}).to_csv("new.csv", index=False)
    arguments = ["predict", str(demo / "model.joblib"), "new.csv", "--text", "text"]
    assert main(arguments) == 0
    assert "3 where there is no text (lines 4, 5, 6)" in capsys.readouterr().err
    found = pd.read_csv("predictions.csv", dtype=str, keep_default_na=False)
    assert found["name (input)"].tolist() == names
    assert found["Text"][1] == "'=dirty shower"
    assert found["prediction"][2:5].tolist() == [""] * 3
    expected = joblib.load(demo / "model.joblib").predict(texts[:2] + texts[5:])
    assert_allclose(found["prediction"][[0, 1, 5, 6]].astype(float), expected, rtol=1e-6)
    assert found["topic"][6] == "-1"
    assert main([*arguments, "--output", "-"]) == 0
    assert capsys.readouterr().out == Path("predictions.csv").read_bytes().decode("utf-8-sig")


@pytest.mark.parametrize("content", ['text\nloud\n""\n""\n\n\n', "text,shop\nloud,a\n,\n,"])
def test_predict_keeps_empty_rows_at_the_end_but_not_empty_lines(demo, content):
    Path("new.csv").write_text(content)
    assert main(["predict", str(demo / "model.joblib"), "new.csv", "--text", "text"]) == 0
    assert pd.read_csv("predictions.csv")["prediction"].notna().tolist() == [True, False, False]


def test_a_link_is_not_replaced(demo, capsys):
    REVIEWS.to_csv("new.csv")
    Path("mine").write_text("old")
    Path("predictions.csv").symlink_to("mine")
    assert main(["predict", str(demo / "model.joblib"), "new.csv", "--text", "text"]) == 1
    assert "is a link" in capsys.readouterr().err
    assert Path("predictions.csv").is_symlink()
    assert Path("mine").read_text() == "old"
