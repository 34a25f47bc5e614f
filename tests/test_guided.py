import copy
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sktopic
from sktopic import DPPMedLDARegressor, LDATransformer, SLDAClassifier, _base, inspection, metrics
from sktopic._guided.seeds import find_seed_columns
from sktopic._guided.vocabulary import extend_vectorizer
from sktopic.datasets import make_reviews
from sktopic.model_selection import simplest_within_one_se
from sktopic.text import GuidedTopics, PhraseVectorizer

TEXTS, STARS = make_reviews(1100, random_state=0)
OLD, NEW, TEST = ((TEXTS[rows], STARS[rows]) for rows in np.s_[:600, 600:800, 800:])
SEEDS = {"noise": ["Loud", "pumps"], "dirt": ["dirty", "shower"]}
NOVELTY = ["Moths chewed my socks.", "The socks: moths!", "Chewed by moths."]


def guided(estimator=None, **parameters):
    estimator = DPPMedLDARegressor(14, random_state=0) if estimator is None else estimator
    return GuidedTopics(estimator, **{"seed_words": SEEDS} | parameters)


def with_novelty(texts):
    return [f"{text} {NOVELTY[i % 3]}" if i % 20 == 0 else text for i, text in enumerate(texts)]


@pytest.fixture(scope="module", params=[None, CountVectorizer(min_df=3)], ids=["phrases", "words"])
def saved(request):
    return pickle.dumps(guided(vectorizer=request.param).fit(*OLD))


@pytest.fixture
def model(saved):
    return pickle.loads(saved)


def test_categories_name_their_complaints_and_their_praise(model):
    names = np.array(model.topic_names_)
    assert len(set(names)) == 14
    for category in SEEDS:
        own = [seed == category for seed in model.topic_seeds_]
        assert names[own].tolist() == [f"{category} (negative)", f"{category} (positive)"]
    assert model.topic_seeds_.count(None) == 10
    proportions = model.transform(["Noisy alarms", "Filthy carpet"]) - model.topic_prevalence_
    assert names[proportions.argmax(axis=1)].tolist() == ["noise (negative)", "dirt (negative)"]


def test_seeds_alone_fall_on_the_side_that_uses_them():
    model = guided(seed_words=SEEDS | {"views": ["stunning", "earthrise"]}).fit(*OLD)
    moves = model.transform(["Dirty shower", "Stunning earthrise"]) - model.topic_prevalence_
    leading = [model.topic_names_[topic] for topic in moves.argmax(axis=1)]
    assert leading == ["dirt (negative)", "views (positive)"]


def test_without_seeds_it_is_the_pipeline():
    pipeline = make_pipeline(PhraseVectorizer(), DPPMedLDARegressor(14, random_state=0)).fit(*OLD)
    model = guided(seed_words=None).fit(iter(OLD[0]), OLD[1])
    assert_array_equal(model.predict(TEST[0]), pipeline.predict(TEST[0]))
    assert model.topic_names_ == list(inspection.topic_table(pipeline)["name"])
    assert model.score(*TEST) == pipeline.score(*TEST)


@pytest.mark.parametrize("name", sktopic.lda.__all__)
def test_every_estimator_fits_merges_and_updates(name):
    estimator = getattr(sktopic, name)(8, random_state=0)
    y, new_y = (stars > 3 if is_classifier(estimator) else stars for stars in (OLD[1], NEW[1]))
    model = guided(estimator).fit(OLD[0], y).merge([2, 7]).update(with_novelty(NEW[0]), new_y)
    for method in "predict", "predict_proba", "decision_function":
        assert hasattr(model, method) == hasattr(estimator, method)
    assert is_classifier(model) == is_classifier(estimator)
    assert is_regressor(model) == is_regressor(estimator)
    proportions = model.transform(TEST[0])
    assert proportions.shape == (300, 7)
    assert_allclose(model.inverse_transform(proportions).sum(axis=1), 1)
    assert model.uncovered_["words"][0][0] == "moths"
    assert np.isfinite(model.score(NEW[0], new_y))
    if hasattr(model, "predict"):
        scores = getattr(model, "decision_function", model.predict)(TEST[0])
        assert_allclose(scores, np.ravel(proportions @ model.coef_.T + model.intercept_))
        assert model.score(NEW[0], new_y) > 0.6


def test_two_classes_name_the_sides_and_one_topic_needs_no_side():
    labels = np.where(OLD[1] > 3, "stay", "leave")
    names = guided(SLDAClassifier(6, random_state=0)).fit(OLD[0], labels).topic_names_
    assert {"dirt (leave)", "dirt (stay)"} < set(names)
    assert guided(LDATransformer(3, random_state=0)).fit(OLD[0]).topic_names_[:2] == list(SEEDS)


def test_weights_unlabelled_texts_and_several_ratings_reach_the_estimator():
    y, weights = np.c_[OLD[1], -OLD[1]], np.arange(600) % 3
    model = guided().fit(OLD[0], y, weights, X_unlabeled=iter(with_novelty(NEW[0])))
    assert "moths" in model.vectorizer_.vocabulary_
    assert {"dirt (negative)", "dirt (positive)"} < set(model.topic_names_)
    counts, more = map(model.vectorizer_.transform, [OLD[0], with_novelty(NEW[0])])
    assert_array_equal(model.coef_, clone(model.estimator_).fit(counts, y, weights, more).coef_)
    model.merge([2, 3]).update(TEXTS[:9], y[:9], X_unlabeled=["Ants in the lift"] * 9)
    assert model.uncovered_["words"] == [["ants"]]
    assert_allclose(
        model.predict(TEST[0]), model.transform(TEST[0]) @ model.coef_.T + model.intercept_
    )


@pytest.mark.parametrize(
    ("vectorizer", "seed", "terms"),
    [
        (PhraseVectorizer(), "Lost  LUGGAGE", ["lost luggage"]),
        (PhraseVectorizer(), "wasn’t clean", ["wasn't clean"]),
        (PhraseVectorizer(), "服务态度", ["务态度", "服务态"]),
        (CountVectorizer(), "lost luggage", ["lost", "luggage"]),
        (CountVectorizer(), "out of order", ["order"]),
        (CountVectorizer(), "out", ["out"]),
        (CountVectorizer(ngram_range=(1, 3)), "out of order", ["out of order"]),
        (CountVectorizer(strip_accents="ascii"), "Café", ["cafe"]),
    ],
)
def test_seeds_are_read_as_texts_are(vectorizer, seed, terms):
    vectorizer.fit(["Lost luggage. Out of order. The cafe wasn't clean. 服务态度"])
    (columns,), missing = find_seed_columns({"a": [seed, "zebra"]}, vectorizer)
    assert vectorizer.get_feature_names_out()[columns].tolist() == terms
    assert missing == {"a": ["zebra"]}


def test_a_seed_brings_its_negations_unless_they_are_seeds_themselves():
    vectorizer = PhraseVectorizer().fit(["Not clean. Never clean. Nice clean room."])
    columns, _ = find_seed_columns({"a": ["clean"], "b": ["never clean"]}, vectorizer)
    terms = [vectorizer.get_feature_names_out()[own].tolist() for own in columns]
    assert terms == [["clean", "not clean"], ["never clean"]]


def test_a_missing_seed_is_named_and_joins_its_category_when_it_occurs():
    with pytest.warns(UserWarning, match=r"\{'dirt': \['moths'\]\}"):
        model = guided(seed_words={"dirt": ["dirty", "moths"]}).fit(*OLD)
    assert model.update(with_novelty(NEW[0]), NEW[1]).missing_seeds_ == {}
    moved = model.transform(["moths"]) - model.transform([""])
    assert model.topic_seeds_[moved.argmax()] == "dirt"


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"seed_words": {"pets": ["zebra"]}}, "no seed word of these categories: {'pets'"),
        ({"seed_words": {"pets": []}}, "no seed word"),
        ({"seed_words": {"dirt": "dirty"}}, "must be a list of words"),
        ({"seed_words": {"dirt": [3]}}, "must be a list of words"),
        ({"seed_words": [["dirty"]]}, "'seed_words' parameter"),
        ({"estimator": DPPMedLDARegressor(3)}, "2 categories of seed words need 4 topics"),
        ({"estimator": DPPMedLDARegressor(seed_words=[[0]])}, "not to its estimator"),
        ({"estimator": Ridge()}, "'estimator' parameter"),
    ],
)
def test_bad_parameters_are_refused(parameters, message):
    model = guided(**parameters)
    with pytest.raises(ValueError, match=message):
        model.fit(*OLD)
    with pytest.raises(NotFittedError):
        model.predict(TEST[0])


def test_names_reach_every_table_plot_and_report(model, tmp_path):
    model.merge([2, 3], name="bills").rename({"dirt (negative)": "grime"}).update(*NEW)
    names, (texts, stars) = model.topic_names_, TEST
    assert names[:3] == ["noise (negative)", "grime", "bills"]
    assert model.get_feature_names_out().tolist() == names
    for table in (
        inspection.topic_table(model, texts),
        inspection.topic_effects(model, texts, stars),
        inspection.topic_prevalence(model, texts),
        inspection.document_table(model, texts),
        inspection.top_documents(model, texts),
        inspection.topic_stability(model, texts, stars, n_refits=1),
        model.drift_,
    ):
        rows = pd.DataFrame(table).query("topic >= 0")
        assert rows["name"].tolist() == [names[topic] for topic in rows["topic"]]
    assert "grime" in str(inspection.explain(model, "Dirty shower"))
    inspection.write_report(model, texts, stars, path=tmp_path / "report.html")
    assert "grime" in (tmp_path / "report.html").read_text("utf-8")
    assert len(inspection.pyldavis_data(model, texts)["topic_term_dists"]) == 13

    plt = pytest.importorskip("matplotlib.pyplot")
    for display, data in [
        (inspection.TopWordsDisplay, ()),
        (inspection.TopicSimilarityDisplay, ()),
        (inspection.TopicEffectsDisplay, TEST),
        (inspection.TopicPrevalenceDisplay, [texts]),
    ]:
        figure = display.from_estimator(model, *data).figure_
        assert any("grime" in text.get_text() for text in figure.findobj(plt.Text))
        plt.close(figure)


def test_metrics_see_the_merged_model(model):
    model.merge([2, 3])
    inner, counts = model.estimator_, model.vectorizer_.transform(TEST[0])
    assert metrics.perplexity(model, TEST[0]) == metrics.perplexity(inner, counts)
    assert metrics.coherence(model, TEST[0]) == metrics.coherence(model.components_, counts)
    assert metrics.cross_kl_divergence(model) == metrics.cross_kl_divergence(inner)


def test_searches_and_pipelines():
    grid = {"estimator__n_components": [8, 12]}
    search = GridSearchCV(guided(), grid, cv=2, refit=simplest_within_one_se).fit(*OLD)
    assert "dirt (negative)" in inspection.topic_effects(search, *TEST)["name"]

    frame = pd.DataFrame({"text": OLD[0], "nights": np.arange(600) % 5}, index=range(5, 605))
    alone = make_pipeline(guided(LDATransformer(6, random_state=0)), Ridge())
    alone.set_output(transform="pandas").fit(frame.text, OLD[1])
    assert alone[-1].feature_names_in_.tolist() == alone[0].topic_names_
    assert "dirt" in str(inspection.explain(alone, "Dirty shower"))
    if sklearn.__version__.startswith("1.6."):
        frame = frame.reset_index(drop=True)  # Its set_output drops the index of a Series.
    columns = ColumnTransformer([("topics", guided(), "text")], remainder="passthrough")
    stacked = make_pipeline(columns, Ridge()).set_output(transform="pandas").fit(frame, OLD[1])
    assert "topics__dirt (negative)" in stacked[-1].feature_names_in_
    assert "dirt (negative)" in str(inspection.explain(stacked, frame[:1]))


def test_a_merge_sums_proportions_and_changes_predictions_least(model):
    before, names = model.transform(TEST[0]), model.topic_names_
    predictions = model.predict(TEST[0])
    after = model.merge([5, "dirt (negative)"]).transform(TEST[0])
    assert model.topic_names_ == names[:5] + names[6:]
    assert model.topic_seeds_[1] == "dirt"
    before[:, 1] += before[:, 5]
    assert np.abs(after - np.delete(before, 5, axis=1)).mean() < 0.1 / 13
    assert_allclose(model.predict(TEST[0]), after @ model.coef_ + model.intercept_)
    least = after @ np.linalg.lstsq(after, predictions, rcond=None)[0] - predictions
    error = model.predict(TEST[0]) - predictions
    assert np.sqrt(np.mean(error**2)) < least.std() + 0.02 * predictions.std()


def test_merges_add_up_in_any_order_and_down_to_one_topic(model):
    other = copy.copy(model).merge([2, 4, 6])
    assert_allclose(model.merge([4, 6]).merge([2, 4]).predict(TEST[0]), other.predict(TEST[0]))
    assert model.merge(range(12)).predict(TEST[0]) == pytest.approx(OLD[1].mean(), abs=0.1)


def test_an_update_keeps_the_topics_and_learns_new_words(model):
    names, columns, score = model.topic_names_, model.vectorizer_.vocabulary_, model.score(*TEST)
    quiet = copy.copy(model).update(*NEW)
    assert quiet.uncovered_["words"] == []
    # Nobody praises dirt or noise, so those topics have no words to keep.
    drifted = pd.DataFrame(quiet.drift_).query("drifted")["name"]
    assert set(drifted) <= {"dirt (positive)", "noise (positive)"}
    assert quiet.score(*TEST) > score - 0.01

    model.update(with_novelty(NEW[0]), NEW[1] - 3 * (np.arange(200) % 20 == 0))
    assert model.topic_names_ == names
    assert columns.items() < model.vectorizer_.vocabulary_.items()
    assert model.predict(["Moths"]) < model.predict([""]) - 0.2
    (found,) = pd.DataFrame(model.uncovered_).itertuples()
    assert set(found.words) == {"moths", "socks", "chewed"}
    assert (found.n_documents, found.prevalence, found.examples) == (10, 0.05, [0, 60, 120])
    assert not hasattr(model.fit(*OLD), "uncovered_")


def test_a_surge_of_a_known_complaint_is_covered(model):
    assert model.update(["Dirty shower, filthy carpet"] * 50, np.ones(50)).uncovered_["words"] == []


def test_drift_counts_from_the_naming(model):
    then = inspection.top_words(model)
    pests = np.array(["moths", "ants", "fleas", "lice", "mice", "rats", "wasps", "flies"])
    picks = np.random.default_rng(0).choice(pests, (3000, 5))
    model.update([", ".join(words) for words in picks], np.ones(3000))
    drift = pd.DataFrame(model.drift_)
    # Nobody praises dirt or noise, so those topics have no words to keep.
    row = drift[~drift["name"].str.endswith("(positive)")].sort_values("kept").iloc[0]
    old, now = set(then[row.topic]), set(inspection.top_words(model)[row.topic])
    assert row.drifted
    assert set(pests) <= set(row.gained) <= now - old
    assert set(row.lost) <= old - now
    assert row.kept == pytest.approx(1 - len(row.lost) / 10)
    assert model.rename({row.topic: "pests"}).drift_["kept"][row.topic] == 1


@pytest.mark.parametrize("kind", [PhraseVectorizer, CountVectorizer])
def test_a_word_joins_once_it_is_common_enough_in_all_updates(kind):
    first = kind(min_df=2, max_df=0.7, max_features=1).fit(["the, bag", "the, bag", "the", "the"])
    second = extend_vectorizer(first, ["the, fee, tax", "the", "the"], 4)
    third = extend_vectorizer(second, ["the, fee, tax", "the, fee", "the"], 7)
    assert [list(v.vocabulary_) for v in (first, second, third)] == [
        ["bag"],
        ["bag"],
        ["bag", "fee"],
    ]
    assert third.get_params() == first.get_params()
    assert third.transform(["fee fee bag"]).toarray().tolist() == [[1, 2]]


@pytest.mark.parametrize("vectorizer", [TfidfVectorizer(), CountVectorizer(vocabulary=["dirty"])])
def test_some_vocabularies_cannot_grow(vectorizer):
    model = guided(seed_words=None, vectorizer=vectorizer).fit(*OLD)
    assert "moths" not in model.update(with_novelty(NEW[0]), NEW[1]).vectorizer_.vocabulary_


@pytest.mark.parametrize("texts", [[""], [None, "Dirty"], ["zebra"]])
def test_tiny_updates_change_little(model, texts):
    before = model.predict(TEST[0])
    after = model.update(texts, [2] * len(texts)).predict(TEST[0])
    assert np.abs(after - before).mean() < 0.05


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("update", (with_novelty(NEW[0]), NEW[1][1:]), "inconsistent|200"),
        ("update", (with_novelty(NEW[0]), NEW[1] * np.nan), "NaN"),
        ("update", (NEW[0],), "requires y"),
        ("update", ([], []), "no texts"),
        ("update", ("one text", [1]), "single string"),
        ("update", (pd.DataFrame({"text": ["a"]}), [1]), "one column"),
        ("fit", (["zebra"], [1]), "."),
        ("merge", ([1],), "at least two"),
        ("merge", ([1, 1],), "twice"),
        ("merge", ([1, 14],), "no topic 14"),
        ("merge", ([-1, 2],), "no topic -1"),
        ("merge", ([2, 3], "dirt (negative)"), "Two topics would be called"),
        ("rename", ({2: "fine", "dirt": "x"},), "no topic 'dirt'"),
        ("rename", ({2: "same", 3: "same"},), "Two topics would be called"),
        ("rename", ({2: " "},), "not blank"),
    ],
)
def test_a_failure_leaves_the_model_as_it_was(model, method, arguments, message):
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        getattr(model, method)(*arguments)
    assert pickle.dumps(model) == before


def test_an_interrupted_update_leaves_the_model_as_it_was(model, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    before = pickle.dumps(model.update(*TEST))
    monkeypatch.setattr("sktopic._guided.changes.build_uncovered_table", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.update(with_novelty(NEW[0]), NEW[1])
    assert pickle.dumps(model) == before


def test_a_saved_model_goes_on_as_the_original_does(model, monkeypatch):
    model.merge([2, 3], name="bills").update(with_novelty(NEW[0]), NEW[1])
    pickled, data = pickle.dumps(model), skops.io.dumps(model)
    copies = pickle.loads(pickled), skops.io.loads(data, skops.io.get_untrusted_types(data=data))
    model.update(*TEST)
    for loaded in copies:
        assert loaded.update(*TEST).topic_names_ == model.topic_names_
        assert_array_equal(loaded.predict(OLD[0]), model.predict(OLD[0]))
    state = model.__getstate__()
    monkeypatch.setattr(_base, "FORMAT_VERSION", 1)
    with pytest.raises(ValueError, match="GuidedTopics was saved in format"):
        guided().__setstate__(state)


def test_the_import_leaves_metrics_until_they_are_needed():
    code = "import sys, sktopic.text; assert 'sktopic.metrics' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("kind", [PhraseVectorizer, CountVectorizer])
@pytest.mark.parametrize(
    ("seed", "terms"),
    [
        ("Delay*", ["delay", "delayed", "delays"]),
        ("*layed", ["delayed", "relayed"]),
        ("d*s", ["delays"]),
        ("zebra*", []),
        ("*", []),
    ],
)
def test_an_asterisk_matches_the_rest_of_a_word(kind, seed, terms):
    vectorizer = kind().fit(["Delay. Delayed. Delays. Relayed. Late."])
    (columns,), missing = find_seed_columns({"a": [seed, "late"]}, vectorizer)
    assert set(vectorizer.get_feature_names_out()[columns]) == {*terms, "late"}
    assert missing == ({} if terms else {"a": [seed]})


def test_a_wildcard_matches_in_phrases_and_in_later_updates():
    vectorizer = PhraseVectorizer().fit(["Lost bags. Lost baggage. Lost keys. Bags."])
    (columns,), _ = find_seed_columns({"a": ["lost bag*"]}, vectorizer)
    assert vectorizer.get_feature_names_out()[columns].tolist() == ["lost baggage", "lost bags"]
    with pytest.warns(UserWarning, match=r"moth\*"):
        model = guided(seed_words={"dirt": ["dirty", "moth*"]}).fit(*OLD)
    assert model.update(with_novelty(NEW[0]), NEW[1]).missing_seeds_ == {}


@pytest.mark.parametrize("estimator", [DPPMedLDARegressor, sktopic.DPPLDATransformer])
@pytest.mark.parametrize("n_seeded", [8, 40])
def test_the_topic_of_a_rare_seed_stays_about_that_seed(estimator, n_seeded):
    rows, texts = STARS.argsort()[: 4 * n_seeded : 4], np.array(TEXTS, object)
    texts[rows] += " Still waiting for my voucher."
    model = guided(estimator(14, random_state=0), seed_words={"vouchers": ["voucher"]})
    proportions = model.fit_transform(texts, STARS)[:, 0]
    assert any("voucher" in term for term in inspection.top_words(model)[0])
    assert np.isin(np.argsort(-proportions)[:n_seeded], rows).mean() > 0.85
    assert proportions.mean() < 0.06


def test_a_named_topic_without_its_seeds_draws_a_warning(monkeypatch):
    top_words = [["loud pumps"], ["breakfast"], *[["shower", "pumps"]] * 12]
    monkeypatch.setattr(inspection, "top_words", lambda model: top_words)
    with pytest.warns(UserWarning, match=r"\['dirt \(negative\)'\] have none of their seeds"):
        guided().fit(*OLD)


@pytest.mark.parametrize("vectorizer", [None, CountVectorizer(), CountVectorizer(min_df=5)])
def test_an_update_saves_no_word_of_a_single_text(vectorizer):
    model = guided(vectorizer=vectorizer).fit(*OLD)
    texts = [f"{text} Ask for ottoline quillfeather." for text in NEW[0][:1]] + NEW[0][1:]
    saved = pickle.dumps(model.update(with_novelty(texts), NEW[1], X_unlabeled=["Call zebedee"]))
    assert b"moths" in saved
    assert not any(word in saved for word in (b"ottoline", b"quillfeather", b"zebedee"))


def test_training_texts_are_recognised_after_their_rare_words_become_columns():
    first = [f"{text} code{index}" for index, text in enumerate(OLD[0])]
    second = [
        f"{text} " + " ".join(f"code{3 * index + i}" for i in range(3))
        for index, text in enumerate(NEW[0])
    ]
    model = guided().fit(first, OLD[1]).update(second * 3, np.tile(NEW[1], 3)).merge([2, 3])
    assert "code7" in model.vectorizer_.vocabulary_
    for texts, stars, is_training in (first, OLD[1], True), (second, NEW[1], True), (*TEST, False):
        with warnings.catch_warnings(action="ignore"):
            effects = inspection.topic_effects(model, texts, stars)
        assert np.isnan(effects["low"]).all() == is_training


def test_the_class_is_importable_first_from_any_of_its_paths():
    for module in "sktopic.text", "sktopic._guided.model", "sktopic.text._guided.model":
        subprocess.run([sys.executable, "-c", f"from {module} import GuidedTopics"], check=True)
