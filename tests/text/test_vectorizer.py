"""PhraseVectorizer as an estimator: its options, inputs, streams and saved state."""

import copy
import pickle
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from sktopic import DPPMedLDARegressor, LDATransformer
from sktopic.inspection import top_words
from sktopic.text import PhraseVectorizer, _input, _tally


def zipf_texts(n_texts, seed=0, n_words=3000, length=30):
    random = np.random.default_rng(seed)
    weights = 1 / np.arange(1, n_words + 1)
    words = np.array([f"w{i}" + "é" * (i % 7 == 3) + "long" * (i % 5) for i in range(n_words)])
    drawn = random.choice(words, (n_texts, length), p=weights / weights.sum()).tolist()
    return [" ".join(row[: random.integers(length + 1)]) for row in drawn]


TEXTS = zipf_texts(1500)


@pytest.fixture(scope="module")
def fitted():
    return PhraseVectorizer().fit(TEXTS)


def assert_same(first, second):
    assert first.shape == second.shape
    assert (first != second).nnz == 0


@pytest.mark.parametrize(
    "options",
    [
        {"min_df": 1},
        {"min_df": 5, "max_df": 100},
        {"min_df": 0.01, "max_df": 0.3},
        {"min_df": 2, "stop_words": ["w0", "w5"]},
    ],
)
def test_counts_equal_count_vectorizer(options):
    vectorizer = PhraseVectorizer(**options)
    counts, names = vectorizer.fit_transform(TEXTS), vectorizer.get_feature_names_out()
    words = CountVectorizer(**options).fit(TEXTS)
    assert [name for name in names if " " not in name] == words.get_feature_names_out().tolist()
    assert names.tolist() == sorted(names)
    assert vectorizer.vocabulary_ == {name: column for column, name in enumerate(names)}

    peer = CountVectorizer(ngram_range=(1, 2), vocabulary=names)
    assert_same(counts, peer.transform(TEXTS))
    assert_same(vectorizer.transform(new := zipf_texts(200, seed=1)), peer.transform(new))
    assert (type(counts), counts.dtype) == (type(words.transform(["w1"])), np.int64)
    counts.check_format()
    assert sparse.csr_array((counts.data, counts.indices, counts.indptr)).has_canonical_format
    limited = CountVectorizer(ngram_range=(1, 2), **options).fit(TEXTS)
    assert set(names) <= set(limited.vocabulary_)


@pytest.mark.parametrize(("negation", "gap"), [("not", " "), ("zog", " "), ("不", "")])
def test_negations_are_features_and_accidental_pairs_are_not(negation, gap):
    praise = ["干净", "友好", "安静"] if not gap else ["clean", "kind", "quiet"]
    random = np.random.default_rng(0)
    texts = [
        f"{text}. {(negation + gap) * random.integers(2)}{random.choice(praise)}. Front desk"
        for text in TEXTS
    ]
    vocabulary = PhraseVectorizer().fit(texts).vocabulary_
    assert {"front desk", *(negation + gap + word for word in praise)} <= set(vocabulary)
    # The two commonest words stand side by side in hundreds of texts, by chance alone.
    assert sum("w0 w1long" in text for text in texts) > 100
    assert not {"w0 w1long", "clean front"} & set(vocabulary)


def test_negating_a_praise_turns_the_prediction_even_if_the_pair_is_new():
    random = np.random.default_rng(0)
    words = random.choice(["clean", "kind", "quiet", "cosy", "bright"], (600, 2))
    negated = (random.random((600, 2)) < 0.3) & (words != "cosy")
    clauses = np.where(negated, "not ", "").astype(object) + words
    texts = [f"It was {one} and they were {other}" for one, other in clauses]
    stars = 5 - 2 * negated.sum(axis=1)
    model = make_pipeline(PhraseVectorizer(), DPPMedLDARegressor(4, random_state=0))
    praise, *complaints = model.fit(texts, stars).predict(
        [f"It was {no}cosy and they were {no}kind" for no in ("", "not ", "not very ")]
    )
    assert praise - max(complaints) > 2 * stars.std()


def test_max_features_keeps_the_most_frequent(fitted):
    totals = np.asarray(fitted.transform(TEXTS).sum(axis=0)).ravel()
    names = fitted.get_feature_names_out()
    vectorizer = PhraseVectorizer(max_features=500)
    counts = vectorizer.fit_transform(TEXTS)
    kept = np.sort(np.argsort(-totals, kind="stable")[:500])
    assert vectorizer.get_feature_names_out().tolist() == names[kept].tolist()
    assert_same(counts, fitted.transform(TEXTS)[:, kept])


def test_stop_words_are_read_as_texts_are():
    text = "The room wasn’t clean, check in late, 酒店很好"
    vectorizer = PhraseVectorizer(stop_words=["THE", "wasn't", "Check-in", "酒店很"]).fit([text])
    expected = ["room", "check", "in", "in late", "late", "酒店", "店很", "店很好", "很好"]
    assert vectorizer.build_analyzer()(text) == expected
    assert set(vectorizer.vocabulary_) == set(expected)
    english = PhraseVectorizer(stop_words="english").fit(["the front desk of hotels"])
    assert set(english.vocabulary_) == {"desk", "hotels"}


def test_every_kind_of_column_with_missing_values():
    texts = ["good room", None, "", "bad 👎"] * 3000
    vectorizer = PhraseVectorizer().fit([text or "" for text in texts])
    expected = vectorizer.transform([text or "" for text in texts])
    series = pd.Series(texts, index=np.arange(len(texts))[::-1] / 2)
    columns = [tuple(texts), iter(texts), np.array(texts), np.array([text or "" for text in texts])]
    columns += [series, series.astype("string"), series.astype("category"), pl.Series(texts)]
    columns += [[np.nan if text is None else np.str_(text) for text in texts]]
    for column in columns:
        assert_same(vectorizer.transform(column), expected)
    pa = pytest.importorskip("pyarrow")
    array = pa.array(texts)
    for column in [array, array.dictionary_encode(), pa.chunked_array([texts[:5], texts[5:]])]:
        assert_same(vectorizer.transform(column), expected)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("one text", "single string"),
        (b"one text", "single bytes"),
        (["a", b"b"], "Text 1 is of type bytes.*Decode"),
        (["a"] * 99 + [5], "Text 99 is of type int"),
        (np.array([1.5]), "type float"),
        ([["a", "b"]], "type list"),
        (7, "iterable of texts"),
        (None, "iterable of texts"),
        (pd.DataFrame({"text": ["a"]}), "one column"),
        (sparse.eye_array(2), "one column"),
        ({"text": ["a"]}, "iterable of texts"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(fitted, X, message):
    before = pickle.dumps(fitted)
    for method in [fitted.fit, fitted.fit_transform, fitted.partial_fit, fitted.transform]:
        with pytest.raises(ValueError, match=message):
            method(X)
    assert pickle.dumps(fitted) == before


def test_too_long_a_text_is_refused(fitted, monkeypatch):
    monkeypatch.setattr(_input, "MAX_TEXT_LENGTH", 10)
    with pytest.raises(ValueError, match="Text 1 has 11 characters"):
        fitted.transform(["a" * 10, "a" * 11])


def test_nothing_to_count(fitted):
    for texts in [[], ["", None, "?!"]]:
        with pytest.raises(ValueError, match="no words"):
            PhraseVectorizer().fit(texts)
        counts, spans = fitted.transform_with_spans(texts)
        assert counts.shape == (len(texts), len(fitted.vocabulary_))
        assert spans.indptr.tolist() == [0] * (len(texts) + 1)
        assert PhraseVectorizer().partial_fit(texts).transform(["a"]).shape == (1, 0)
    with pytest.raises(ValueError, match="Lower min_df"):
        PhraseVectorizer(min_df=2).fit(["a", "b"])
    with pytest.raises(NotFittedError):
        PhraseVectorizer().transform(["a"])
    assert not hasattr(PhraseVectorizer(), "vocabulary_")


@pytest.mark.parametrize("n_jobs", [None, 3])
def test_batches_blocks_and_threads_change_nothing(fitted, n_jobs, monkeypatch):
    counts, spans = fitted.transform_with_spans(TEXTS)
    for name, size in {"BATCH_SIZE": 20_000, "_LARGEST_BLOCK": 999, "_SMALLEST_BLOCK": 99}.items():
        monkeypatch.setattr(_input, name, size)
    vectorizer = PhraseVectorizer(n_jobs=n_jobs)
    assert_same(vectorizer.fit_transform(iter(TEXTS)), counts)
    assert vectorizer.vocabulary_ == fitted.vocabulary_
    for found, expected in zip(vectorizer.transform_with_spans(TEXTS)[1], spans, strict=True):
        np.testing.assert_array_equal(found, expected)


def test_calls_from_many_threads(fitted):
    parts = [[*TEXTS[i::8], chr(0x4E00 + i) * 2] for i in range(8)]
    with ThreadPoolExecutor(4) as pool:
        for part, counts in zip(parts, pool.map(fitted.transform, parts), strict=True):
            assert_same(counts, fitted.transform(part))


def test_partial_fit_appends_and_adds_up_evidence():
    vectorizer, seen = PhraseVectorizer(min_df=4), None
    for start, stop in pairwise([0, 1, 300, 300, 900, 1500]):
        vectorizer = pickle.loads(pickle.dumps(vectorizer)).partial_fit(TEXTS[start:stop])
        counts = vectorizer.transform(TEXTS)
        if seen is not None:
            assert_same(counts[:, : seen.shape[1]], seen)
        seen = counts
    names, whole = vectorizer.get_feature_names_out(), PhraseVectorizer(min_df=4).fit(TEXTS)
    assert set(names) >= set(whole.vocabulary_)
    assert all(" " in name for name in set(names) - set(whole.vocabulary_))
    assert_same(seen, CountVectorizer(ngram_range=(1, 2), vocabulary=names).transform(TEXTS))


def test_a_fitted_vocabulary_grows_in_a_copy():
    original = PhraseVectorizer(max_features=5).fit(["lost bag"])
    grown = copy.copy(original).partial_fit(["a bag fee", "bag fee"])
    assert list(grown.vocabulary_) == ["bag", "lost", "lost bag", "bag fee", "fee"]
    assert grown.transform(["lost bag fee"]).toarray().tolist() == [[1] * 5]
    assert list(original.vocabulary_) == ["bag", "lost", "lost bag"]
    assert list(grown.fit(["new"]).partial_fit([]).vocabulary_) == ["new"]


def test_a_long_stream_forgets_only_rare_pairs(monkeypatch):
    monkeypatch.setattr(_input, "BATCH_SIZE", 20_000)
    monkeypatch.setattr(_tally, "MAX_PAIRS", 2000)
    texts = [f"{text}. front desk" for text in TEXTS]
    vectorizer = PhraseVectorizer(min_df=3).partial_fit(iter(texts))
    words = Counter(word for text in texts for word in set(text.replace(".", "").split()))
    assert len(vectorizer._seen.terms.keys) <= len(words) + 2000
    assert "front desk" in vectorizer.vocabulary_
    assert set(vectorizer.vocabulary_) & set(words) == {word for word in words if words[word] >= 3}


def test_peak_memory_is_under_twice_the_result(fitted, monkeypatch):
    monkeypatch.setattr(_input, "BATCH_SIZE", 2**17)
    monkeypatch.setattr(_input, "_LARGEST_BLOCK", 2**14)
    texts = zipf_texts(500, n_words=300) * 60
    tracemalloc.start()
    counts = PhraseVectorizer().fit_transform(texts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * (counts.data.nbytes + counts.indices.nbytes)


def test_saved_state_is_plain_and_holds_no_rare_word(tmp_path):
    vectorizer = PhraseVectorizer().fit([*TEXTS, "confidential"])
    saved = pickle.dumps(vectorizer)
    assert b"confidential" not in saved
    assert saved.count(b"sktopic.") == 1
    joblib.dump(vectorizer, tmp_path / "saved")
    for opened in [pickle.loads(saved), joblib.load(tmp_path / "saved", mmap_mode="r")]:
        assert opened.vocabulary_ == vectorizer.vocabulary_
        assert_same(opened.transform(TEXTS), vectorizer.transform(TEXTS))
    assert pickle.loads(pickle.dumps(vectorizer.build_analyzer()))("A b") == ["a", "a b", "b"]


@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_valid_tag_types",
        "check_mixin_order",
        "check_param_validation",
    ],
)
def test_scikit_learn_checks_that_need_no_numbers(check):
    getattr(estimator_checks, check)("PhraseVectorizer", PhraseVectorizer())


def test_in_pipelines(fitted):
    pipeline = make_pipeline(clone(fitted), LDATransformer(2, tol=1, random_state=0))
    assert pipeline.set_output(transform="pandas").fit_transform(TEXTS).shape == (len(TEXTS), 2)
    assert set(top_words(pipeline)[0]) <= set(fitted.vocabulary_)
    columns = make_column_transformer((clone(fitted), "text"))
    assert_same(columns.fit_transform(pd.DataFrame({"text": TEXTS})), fitted.transform(TEXTS))
    assert columns.get_feature_names_out()[0] == "phrasevectorizer__w0"
