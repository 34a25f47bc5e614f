"""Sentences, clauses and elided articles."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sktopic.text import PhraseVectorizer
from sktopic.text._clauses import MAX_CLAUSE_LENGTH, split_clauses
from sktopic.text._vocabulary import Vocabulary


def get_clauses(text):
    spans = split_clauses([text])
    return [text[start:end] for start, end in zip(spans.start, spans.end, strict=True)]


@pytest.mark.parametrize(
    "clauses",
    [
        ["The crew was kind,", "but the meal was cold.", "Never again!"],
        ["The crew was kind", "although the meal was cold"],
        ["Great stay", "The room at The Grand was big"],
        ["Sadly, the lift was broken."],
        ["The room was small, dark, damp."],
        ["It cost 1,200.50 at 10:30.", "“Too much” we said."],
        ["I said no.", "They left."],
        ["Good seats...", "bad food"],
        ["Nice view 😍", "Dirty floor tiles"],
        ["Pin rất trâu", "nhưng màn hình tối"],
    ],
)
def test_clause_boundaries(clauses):
    assert get_clauses(" ".join(clauses)) == clauses


def test_dash_is_a_boundary_and_hyphen_is_not():
    clauses = ["The bed was soft", "the late night check-in was very slow"]
    assert get_clauses(" - ".join(clauses)) == clauses


def test_unspaced_script():
    clauses = ["房间很干净，", "服务态度好", "但是早餐太差。", "不会再来"]
    assert [clause[:4] for clause in get_clauses("".join(clauses))] == [c[:4] for c in clauses]


@pytest.mark.parametrize(
    "sentence",
    [
        "We told Prof. Example on arrival.",
        "It was left for approx. three days.",
        "We slept in cabin No. 5 upstairs.",
        "Se lo dijimos a la Sra. Ejemplo ayer.",
        "Das Zimmer im 3. Stock war ca. zehn Meter lang.",
        "Bring your own things e.g. towels and soap.",
        "A line that a mail\nprogram wrapped.",
    ],
)
def test_abbreviation_does_not_end_sentence(sentence):
    assert get_clauses(f"First one. {sentence} Last one.") == ["First one.", sentence, "Last one."]


def test_text_without_punctuation_is_cut_evenly():
    lengths = [len(clause.split()) for clause in get_clauses("word " * 1000)]
    assert sum(lengths) == 1000
    assert MAX_CLAUSE_LENGTH - 1 <= min(lengths) <= max(lengths) <= MAX_CLAUSE_LENGTH


def test_numbering_continues_across_blocks():
    spans = split_clauses(["One two three, four five six. Seven.", "", "..."] * 30_000)
    assert np.array_equal(spans.document, np.arange(30_000).repeat(3) * 3)
    assert np.array_equal(np.diff(spans.sentence), np.tile([0, 1, 1], 30_000)[:-1])


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.text("ab B1.,!-'\n房间。😍<>&@", max_size=60), max_size=4))
def test_clauses_are_ordered_and_independent_of_other_texts(texts):
    spans = split_clauses(texts)
    for index, text in enumerate(texts):
        start, end = spans.start[spans.document == index], spans.end[spans.document == index]
        assert (start < end).all()
        assert (np.diff(np.r_[0, np.c_[start, end].ravel(), len(text)]) >= 0).all()
        assert np.array_equal(start, split_clauses([text]).start)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("L'attente", ["attente"]),
        ("d’été", ["été"]),
        ("dell'albergo", ["albergo"]),
        ("qu'aujourd'hui", ["aujourd'hui"]),
        ("o'clock, c'mon, all's, I'll, l_a", ["o'clock", "c'mon", "all's", "i'll", "l_a"]),
    ],
)
def test_elided_article_is_dropped(text, expected):
    assert PhraseVectorizer().build_analyzer()(text) == expected


def test_saved_vocabulary_with_elided_words_still_counts_them():
    vocabulary = Vocabulary("attente\nl'attente\n", np.array([0, 1 << 32]))
    assert vocabulary.count((["L'attente"], np.array([9]))).indices.tolist() == [1]
