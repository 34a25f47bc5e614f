"""From a fit to an answer: whether effects and trends are right, and what the calls cost."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

import sktopic
from benchmarks.agreement import score_flags
from benchmarks.protocol import N_THREADS, Row, Run, linear_regressor, seconds
from benchmarks.suites.aspects import MARKED_CORPORA, read_corpus
from sktopic import inspection, metrics
from sktopic.datasets import make_topic_regression
from sktopic.text import PhraseVectorizer


def gensim_coherence(topics, documents, dictionary, measure: str) -> float:
    from gensim.models import CoherenceModel

    if measure == "umass":
        source = {"corpus": documents, "coherence": "u_mass"}
    else:
        # A window as long as the longest document counts documents, as sktopic does.
        window = max(map(len, documents))
        source = {"texts": documents, "coherence": "c_npmi", "window_size": window}
    return CoherenceModel(
        topics=topics, dictionary=dictionary, processes=1, **source
    ).get_coherence()


def coherence(run: Run) -> Iterator[Row]:
    """K=50: coherence beside gensim's, each on its own input format and one thread."""
    from gensim.corpora import Dictionary

    for corpus in run.corpora("newsgroups"):
        data = run.counts(corpus)
        model = sktopic.LDATransformer(50, n_jobs=N_THREADS, random_state=0).fit(data.X_train)
        X = data.X_test[np.diff(data.X_test.indptr) > 0]
        words = np.arange(X.shape[1]).astype(str)
        texts = [words[row].tolist() for row in np.split(X.indices, X.indptr[1:-1])]
        dictionary = Dictionary(texts)
        topics = inspection.top_words(model, rank_by="probability", vocabulary=words)
        # gensim smooths a pair that never meets, where sktopic gives -1: compare without them.
        shared = [k for k, topic in enumerate(topics) if all_pairs_meet(X, topic)]
        topics, matrix = [topics[k] for k in shared], model.components_[shared]
        inputs = {"npmi": texts, "umass": [dictionary.doc2bow(text) for text in texts]}
        for measure, documents in inputs.items():
            ours = partial(metrics.coherence, matrix, X, measure=measure)
            theirs = partial(gensim_coherence, topics, documents, dictionary, measure)
            row = {"corpus": corpus, "measure": measure, "topics": len(shared), "sktopic": ours()}
            row["ms"] = 1000 * seconds(ours, repeats=5)
            if run.slow_peers:
                row["gensim"] = theirs()
                row["speed-up"] = 1000 * seconds(theirs) / row["ms"]
            yield row


def all_pairs_meet(X, words: list[str]) -> bool:
    columns = X[:, [int(word) for word in words]]
    return (columns.T @ columns).nnz == len(words) ** 2


def functions(run: Run) -> Iterator[Row]:
    """Milliseconds for each function on generated counts, with transform for scale."""
    sizes = {"K=10, D=200, V=500": (10, 200, 500), "K=100, D=50k, V=20k": (100, 50_000, 20_000)}
    rows: dict[str, Row] = {}
    for column, (n_topics, n_documents, n_words) in sizes.items():
        shape = {"n_words": n_words, "n_topics": n_topics, "random_state": 0}
        generate = partial(make_topic_regression, n_documents, **shape)
        X, y = generate(chunk=1)
        model = sktopic.MedLDARegressor(n_topics, n_jobs=N_THREADS, random_state=0)
        model.fit(*make_topic_regression(min(n_documents, 5000), **shape))
        words = {"vocabulary": np.arange(n_words).astype(str)}
        calls = [
            partial(model.transform, X),
            generate,
            partial(metrics.perplexity, model, X),
            partial(metrics.coherence, model, X),
            partial(metrics.topic_uniqueness, model),
            partial(metrics.cross_kl_divergence, model),
            partial(inspection.top_words, model, **words),
            partial(inspection.explain, model, X[:1], **words),
            partial(inspection.top_documents, model, X),
            partial(inspection.topic_effects, model, X, y),
            partial(inspection.topic_prevalence, model, X),
            partial(inspection.document_table, model, X),
            partial(inspection.topic_table, model, X, y, **words),
            partial(inspection.topic_stability, [model, model]),
            partial(inspection.pyldavis_data, model, X, **words),
        ]
        for call in calls:
            call()
            name = call.func.__name__
            rows.setdefault(name, {"function": name})[column] = 1000 * seconds(call)
    yield from rows.values()


COMPLAINTS = {
    "hotel": {
        "lift": [
            "The elevator was broken and we had to climb the stairs.",
            "The lift was out of order, so we climbed the stairs with our bags.",
            "Broken elevator again, endless stairs to climb.",
            "We got stuck in the broken elevator.",
        ],
        "building site": [
            "Construction noise from the drilling next door woke us early.",
            "There was drilling and construction work with scaffolding outside our window.",
            "The scaffolding and the constant drilling made it a construction site.",
        ],
        "sauna": [
            "The sauna was closed for maintenance and the jacuzzi was lukewarm.",
            "Sauna closed, jacuzzi lukewarm, no towels at the sauna.",
            "We could not use the sauna or the jacuzzi because of maintenance.",
            "The jacuzzi was lukewarm and the sauna was locked.",
        ],
    },
    "airline_tweets": {
        "coffee": [
            "The lounge coffee machine was leaking and the espresso was cold.",
            "Cold espresso from a leaking coffee machine in the lounge.",
            "lounge coffee was cold and stale",
        ],
        "pets": [
            "My pet was refused at the kennel desk.",
            "They lost the kennel with my dog inside.",
            "The pet fee for my dog and kennel was doubled.",
            "Nobody would take my dog's kennel.",
        ],
        "sockets": [
            "The charging socket at my seat was dead so my laptop battery ran out.",
            "No power socket, no charging, laptop battery dead.",
            "My laptop died because the socket was not charging.",
        ],
    },
}
COSTS = {"hotel": 1.0, "airline_tweets": 0.5}
RATING_COUNTS = {"stop_words": None, "max_features": None}


def rating_model(seed: int, vectorizer=None):
    topics = sktopic.DPPMedLDARegressor(20, n_jobs=N_THREADS, random_state=seed)
    return make_pipeline(vectorizer or CountVectorizer(min_df=5), topics)


def plant(
    run: Run, corpus: str, complaint: str, seed: int, rates=(0.1, 0.1), gap=0.0, times=1
) -> Bunch:
    """Add a complaint at a rate for each of two groups, fit on one half and return the other."""
    data, rng = run.texts(corpus), np.random.default_rng(seed)
    texts, y = np.r_[data.X_train, data.X_test], np.r_[data.y_train, data.y_test]
    group = rng.integers(2, size=len(y))
    has = rng.random(len(y)) < np.take(rates, group)
    texts[has] += " " + rng.choice(np.array(COMPLAINTS[corpus][complaint], object), has.sum())
    y = y - times * COSTS[corpus] * has - gap * group
    train, test = np.array_split(rng.permutation(len(y)), 2)
    pipeline = rating_model(seed).fit(texts[train], y[train])
    X = pipeline[0].transform(texts[test])
    topic = np.corrcoef(has[test], pipeline[1].transform(X).T)[0, 1:].argmax()
    return Bunch(model=pipeline[1], X=X, y=y[test], has=has[test], group=group[test], topic=topic)


def keyword_agreement(run: Run) -> Iterator[Row]:
    """K=20: agreement of the word topics' mentions, praise apart, with people's marks."""

    def measure(corpus: pd.DataFrame, seed: int) -> Row:
        train = corpus[corpus["split"] == "train"]
        model = rating_model(seed, PhraseVectorizer())
        if train["y"].isna().all():
            topics = sktopic.DPPLDATransformer(20, word_weighting="damped", random_state=seed)
            model = make_pipeline(PhraseVectorizer(), topics)
        model.fit(train["text"], train["y"])
        mentions = pd.DataFrame(inspection.find_mentions(model, corpus["text"]))
        mentions, flags = mentions.query("polarity <= 0"), np.zeros((len(corpus), 20), bool)
        flags[mentions["document"], mentions["topic"]] = True
        return score_flags(flags, corpus)

    for name in run.corpora(*MARKED_CORPORA):
        yield {"corpus": name} | run.mean(measure, read_corpus(run, name))


def planted_costs(run: Run) -> Iterator[Row]:
    """K=20: a complaint planted in a tenth of the texts; then in 5% and 15% of two groups."""

    def measure(corpus: str, complaint: str, seed: int) -> Row:
        even = plant(run, corpus, complaint, seed)
        table = inspection.topic_effects(even.model, even.X, even.y)
        row = {"prevalence": table["prevalence"][even.topic]}
        row["effect / cost"] = table["effect"][even.topic] / -COSTS[corpus]
        dear = plant(run, corpus, complaint, seed, times=2)
        table = inspection.topic_effects(dear.model, dear.X, dear.y)
        row["twice the cost: prevalence"] = table["prevalence"][dear.topic]
        row["effect / twice the cost"] = table["effect"][dear.topic] / (-2 * COSTS[corpus])
        case = plant(run, corpus, complaint, seed, (0.05, 0.15), COSTS[corpus])
        for key, controls in {"groups, no controls": None, "with controls": case.group}.items():
            table = inspection.topic_effects(case.model, case.X, case.y, controls=controls)
            row[key] = table["effect"][case.topic] / -COSTS[corpus]
        table = inspection.topic_prevalence(case.model, case.X, by=case.group)
        row["5% group"], row["15% group"] = table["prevalence"][table["topic"] == case.topic]
        return row

    for corpus in run.corpora(*COMPLAINTS):
        for complaint in COMPLAINTS.get(corpus, []):
            yield {"corpus": corpus, "complaint": complaint} | run.mean(measure, corpus, complaint)


def planted_rises(run: Run) -> Iterator[Row]:
    """K=20: 100 ways of dating the texts in 12 months, with and without a complaint rising."""

    def measure(corpus: str, complaint: str, seed: int) -> Row:
        case, rng = plant(run, corpus, complaint, seed), np.random.default_rng(seed)
        shapes = {
            "step, 7% to 16%": np.repeat([7, 16], [8, 4]),
            "slope, 4% to 16%": np.linspace(4, 16, 12),
            "false alarms": np.full(12, 10),
        }
        row = {}
        for key, rates in shapes.items():
            found = []
            for _ in range(100):
                draws = [rng.choice(12, len(case.y), p=p / p.sum()) for p in (rates, 100 - rates)]
                table = inspection.topic_prevalence(
                    case.model, case.X, time=np.where(case.has, *draws)
                )
                changes = table["change"]
                rises = changes[table["topic"] == case.topic] == "rise"
                found.append((changes != "" if key == "false alarms" else rises).any())
            row[key] = np.mean(found)
        return row

    for corpus in run.corpora(*COMPLAINTS):
        for complaint in COMPLAINTS.get(corpus, []):
            yield {"corpus": corpus, "complaint": complaint} | run.mean(measure, corpus, complaint)


def coverage(run: Run) -> Iterator[Row]:
    """How often the 95% intervals of the effects hold the effect on 400,000 new documents."""
    shape = {"n_topics": 10, "document_length": 50, "noise": 0.3, "random_state": 0}
    model = sktopic.DPPMedLDARegressor(10, n_jobs=N_THREADS, random_state=0)
    model.fit(*make_topic_regression(**shape))
    X, y = make_topic_regression(400_000, chunk=1, **shape)
    rng, y = np.random.default_rng(0), (y - y.mean()) / y.std()
    noisy = y + rng.normal(size=len(y))
    targets = {
        "rating": y,
        "skewed": np.exp(noisy / noisy.std()),
        "label": y > 0,
        "1% label": noisy > np.quantile(noisy, 0.99),
        "1% label, unrelated": rng.random(len(y)) < 0.01,
    }
    for kind, target in targets.items():
        truth, row = inspection.topic_effects(model, X, target)["effect"], {"target": kind}
        for size, repeats in (100, 300), (300, 200), (1000, 100), (10_000, 60):
            samples = rng.integers(len(y), size=(repeats, size))
            tables = [inspection.topic_effects(model, X[rows], target[rows]) for rows in samples]
            low, high = (np.array([table[end] for table in tables]) for end in ("low", "high"))
            row[f"{size:,}"] = ((low <= truth) & (truth <= high))[np.isfinite(low)].mean()
        yield row


def signs(run: Run) -> Iterator[Row]:
    """K=20: effects whose intervals exclude zero, and those of them that `explain` contradicts."""

    def measure(corpus: str, seed: int) -> Row:
        data = run.texts(corpus)
        model = rating_model(seed).fit(data.X_train, data.y_train)
        table = inspection.topic_table(model, data.X_test, data.y_test)
        clear = (table["low"] > 0) | (table["high"] < 0)
        opposed = table["effect"] * inspection.topic_table(model)["weight"] < 0
        return {
            "clear": clear.sum(),
            "opposed": (clear & opposed).sum(),
            "mood": table["mood"].sum(),
        }

    for corpus in run.corpora("airline_tweets", "hotel_aspects", "hotel", "amazon", "movie"):
        yield {"corpus": corpus} | run.mean(measure, corpus)


def several_ratings(run: Run) -> Iterator[Row]:
    """K=20: R² of one model of five ratings, a third of them hidden, and of a ridge for each."""
    frame = pd.read_json(run.folder / "hotel_aspects.jsonl.gz", lines=True)
    ratings, train = pd.DataFrame(frame["aspects"].tolist()), frame["split"] == "train"
    data, truth = run.counts("hotel_aspects", **RATING_COUNTS), ratings[~train]

    def measure(is_shared: bool, seed: int) -> Row:
        y = ratings[train].mask(np.random.default_rng(seed).random(ratings[train].shape) < 1 / 3)
        if is_shared:
            predicted = rating_model(seed)[-1].fit(data.X_train, y).predict(data.X_test)
            return dict(zip(y, r2_score(truth, predicted, multioutput="raw_values"), strict=True))
        row = {}
        for name, rating in y.items():
            ridge = linear_regressor().fit(data.X_train[rating.notna().to_numpy()], rating.dropna())
            row[name] = ridge.score(data.X_test, truth[name])
        return row

    yield {"model": "DPPMedLDARegressor"} | run.mean(measure, True)
    yield {"model": "a ridge for each"} | run.mean(measure, False)


def many_texts(run: Run) -> Iterator[Row]:
    """K=20: each call on 100,000 texts, as a multiple of the pipeline's transform."""
    for corpus in run.corpora("airline_tweets"):
        data, rng = run.texts(corpus), np.random.default_rng(0)
        rows = rng.integers(len(data.y_test), size=100_000)
        texts, y = data.X_test[rows].tolist(), data.y_test[rows]
        by, price = rng.choice(list("abcdef"), len(y)), rng.normal(size=len(y))
        time = np.datetime64("2024-01-01") + rng.integers(730, size=len(y))
        for vectorizer in CountVectorizer(min_df=5), PhraseVectorizer(n_jobs=N_THREADS):
            model = rating_model(0, vectorizer).fit(data.X_train, data.y_train)
            inspection.document_table(model, texts[:100])
            unit = seconds(model.transform, texts, repeats=3)
            calls = {
                "effects": partial(inspection.topic_effects, y_test=y, controls=price, by=by),
                "prevalence": partial(inspection.topic_prevalence, by=by, time=time),
                "topic_table": partial(inspection.topic_table, y=y),
                "document_table": inspection.document_table,
            }
            row = {"corpus": corpus, "vectorizer": type(vectorizer).__name__, "transform, s": unit}
            for key, call in calls.items():
                row[key] = seconds(call, model, texts, repeats=3) / unit
            yield row


def one_line_texts(run: Run) -> Iterator[Row]:
    """K=20, trained on whole reviews: predictions from only their last ten words."""
    for corpus in run.corpora("hotel", "movie"):
        data = run.texts(corpus)
        lines = [" ".join(text.split()[-10:]) for text in data.X_test]
        topics = sktopic.DPPMedLDARegressor(20, n_jobs=N_THREADS, random_state=0)
        for name, model in {"DPPMedLDARegressor": topics, "ridge": linear_regressor()}.items():
            pipeline = make_pipeline(CountVectorizer(), model).fit(data.X_train, data.y_train)
            predicted = pipeline.predict(lines)
            yield {
                "corpus": corpus,
                "model": name,
                "R², whole": pipeline.score(data.X_test, data.y_test),
                "R², one line": pipeline.score(lines, data.y_test),
                "correlation": np.corrcoef(predicted, data.y_test)[0, 1],
                "bias / deviation": (predicted - data.y_test).mean() / data.y_test.std(),
            }


PARTS = [
    keyword_agreement,
    planted_costs,
    planted_rises,
    coverage,
    signs,
    several_ratings,
    many_texts,
    coherence,
    functions,
    one_line_texts,
]
