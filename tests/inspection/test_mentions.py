"""The table of mentions of word-topic models, and the quotes that are read from it."""

import copy
import re
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sktopic import DPPMedLDARegressor, inspection
from sktopic.datasets import make_topic_regression
from sktopic.inspection import document_table, find_mentions, top_documents, topic_prevalence
from sktopic.text import GuidedTopics, PhraseVectorizer

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=40)
DIRT, PRAISE = "The dirty shower and the filthy carpet.", "Friendly robots and a helpful concierge."
FILLER = "We came with a cousin from the north. "


@pytest.fixture(scope="module", params=[CountVectorizer, PhraseVectorizer])
def model(request, reviews):
    model = make_pipeline(request.param(), DPPMedLDARegressor(random_state=0))
    return model.fit(reviews.train, reviews.train_stars)


def find_topic(model, text):
    return int(model.transform([text]).argmax())


def test_a_mention_has_the_clause_and_the_sign_of_its_topic(model):
    complaint = "Sadly for us all, a dirty shower and a filthy carpet, we found out."
    text = f"{FILLER * 3}{PRAISE}\n {FILLER}{complaint}"
    table = find_mentions(model, ["", text], names={find_topic(model, DIRT): "dirt"})
    rows = pl.DataFrame(table).select("document", "start", "end", "topic", "polarity").rows()
    clause = "a dirty shower and a filthy carpet,"
    for span, topic, polarity in (
        (PRAISE, find_topic(model, PRAISE), 1),
        (clause, find_topic(model, DIRT), -1),
    ):
        assert (1, text.index(span), text.index(span) + len(span), topic, polarity) in rows
    assert {text[start:end] for _, start, end, _, _ in rows} == {PRAISE, clause}
    assert rows == sorted(rows)
    assert "dirt" in table["name"]
    assert ((table["score"] > 0.5) & (table["score"] < 1)).all()


def test_the_rule_is_the_documented_one():
    rng = np.random.default_rng(0)
    X = rng.poisson(rng.dirichlet(np.full(4, 0.3), 200) @ rng.gamma(0.1, 8, (4, 150)))
    model = NMF(4, tol=0.01, random_state=0).fit(X)
    topics = model.components_ / model.components_.sum(axis=1, keepdims=True)
    weights = (model.components_ / model.components_.sum(axis=0).clip(1e-30)) ** 3 * topics**0.5
    weights /= weights.max(axis=1, keepdims=True)
    weights[weights < 0.05] = 0
    weights /= (weights * topics).sum(axis=1, keepdims=True) ** 0.25
    expected = np.nonzero((X > 0) @ weights.T > 0.82)
    table = find_mentions(model, X)
    assert_array_equal([table["document"], table["topic"]], expected)
    assert 0 < len(expected[0]) < 800
    assert set(table["start"]) == set(table["end"]) == {-1}
    assert set(table["polarity"]) == {0}


def test_a_footer_removes_no_mention_and_a_short_text_needs_fewer_keywords():
    X, y = make_topic_regression(600, n_words=2000, document_length=400, random_state=0)
    model = DPPMedLDARegressor(10, random_state=0).fit(X, y)
    footer = np.arange(2000) % 10 == 0
    before, after = (find_mentions(model, counts) for counts in (X, X.toarray() + footer))
    pairs = [set(zip(t["document"], t["topic"], strict=True)) for t in (before, after)]
    assert set() < pairs[0] <= pairs[1]
    keyword = np.arange(2000) == model.components_[0].argmax()
    padding = (model.components_[0] < np.median(model.components_[0])) & footer
    assert 0 in find_mentions(model, [keyword])["topic"]
    assert 0 not in find_mentions(model, [keyword | padding])["topic"]


def test_every_table_counts_the_same_mentions(model, reviews):
    mentions = pd.DataFrame(find_mentions(model, reviews.test))
    expected = np.bincount(mentions["topic"], minlength=10) / 300
    report = pd.DataFrame(inspection.build_report(model, reviews.test, reviews.stars).topics)
    for table in (
        topic_prevalence(model, reviews.test),
        inspection.topic_effects(model, reviews.test, reviews.stars),
        inspection.topic_table(model, reviews.test),
        report.sort_values("topic"),
    ):
        assert_allclose(table["prevalence"], expected)
    pairs = set(zip(mentions["document"], mentions["topic"], strict=True))
    best = top_documents(model, reviews.test)
    assert set(zip(best["document"], best["topic"], strict=True)) <= pairs
    reasons = enumerate(document_table(model, reviews.test)["topic"])
    assert {pair for pair in reasons if pair[1] >= 0} <= pairs
    counts = find_mentions(model[-1], model[0].transform(reviews.test), vocabulary=model[0])
    assert set(zip(counts["document"], counts["topic"], strict=True)) == pairs


def test_a_merged_topic_has_the_union_of_its_parts_mentions(reviews):
    model = GuidedTopics(DPPMedLDARegressor(random_state=0)).fit(reviews.train, reviews.train_stars)
    before = pd.DataFrame(find_mentions(model, reviews.test))
    for group in [*combinations(range(4), 2), (1, 5, 9)]:
        after = pd.DataFrame(find_mentions(copy.copy(model).merge(group), reviews.test))
        expected = set(before["document"][before["topic"].isin(group)])
        assert after["document"][after["topic"] == group[0]].tolist() == sorted(expected)


@pytest.mark.parametrize("middle", ["to Prof. Example", "for approx. three days", "in cabin No. 5"])
def test_a_quote_is_the_whole_sentence(model, middle):
    sentence = f"The dirty shower and the filthy carpet were shown {middle}, as we had asked."
    assert document_table(model, [f"{FILLER * 4}{sentence} {FILLER * 4}"])["quote"] == [sentence]


def test_a_long_sentence_is_cut_between_words_and_says_so(model):
    text = "my cousin " * 50 + "dirty shower filthy carpet " + "my cousin " * 50
    (quote,) = document_table(model, [text])["quote"]
    assert re.fullmatch(r"… [a-z ]*dirty shower[a-z ]* …", quote)
    assert len(quote) <= 244


@SEEDED
@given(
    st.lists(st.sampled_from([DIRT, "filthy", " ", "\n", ".", "İ", "好", "\ud800", "<", "x" * 300]))
)
def test_spans_and_quotes_are_unchanged_parts_of_their_text(model, parts):
    text = "".join(parts)
    table = find_mentions(model, [text])
    assert ((table["start"] >= 0) & (table["start"] < table["end"])).all()
    assert (table["end"] <= len(text)).all()
    (quote,) = document_table(model, [text])["quote"]
    assert quote.removeprefix("… ").removesuffix(" …") in " ".join(text.split())
    assert len(quote) <= 244


def test_spans_lie_in_the_text_as_it_was_before_cleaning(model):
    strip_tags = FunctionTransformer(lambda X: [re.sub("<.*?>", "", text) for text in X])
    text = f"<i>{FILLER}</i> The <b>dirty</b> shower and the filthy carpet. {FILLER}"
    table = find_mentions(make_pipeline(strip_tags, model), [text])
    assert text[table["start"][0] : table["end"][0]].endswith("</b> shower and the filthy carpet.")


def test_quotes_are_distinct_and_agree_with_their_topics_sign(model, reviews):
    texts = [*reviews.test, *[DIRT] * 200, DIRT.upper() + "!", f"{PRAISE} {DIRT}"]
    table = top_documents(model, texts)
    lines = [quote.lower().strip(".!") for quote in table["quote"]]
    assert len(set(lines)) == len(lines) == 30
    signs = np.sign(inspection.topic_table(model)["weight"])[table["topic"]]
    predictions = model.predict(texts)
    assert (signs * (predictions[table["document"]] - predictions.mean()) >= 0).all()


def test_counts_have_distinct_top_documents_but_no_quotes(reviews):
    counts = CountVectorizer().fit_transform(["", *reviews.test[:50], *reviews.test[:50]])
    table = top_documents(NMF(3, tol=0.1, random_state=0).fit(counts), counts, 4)
    assert list(table) == ["topic", "document", "share"]
    assert table["topic"].tolist() == [0] * 4 + [1] * 4 + [2] * 4
    assert ((table["document"] >= 1) & (table["document"] <= 50)).all()


def test_no_documents_and_a_bare_matrix_are_refused(model):
    with pytest.raises(ValueError, match=r"no documents|0 sample"):
        find_mentions(model, [])
    with pytest.raises(TypeError, match="topic matrix is not enough"):
        find_mentions(np.eye(2), np.eye(2))
