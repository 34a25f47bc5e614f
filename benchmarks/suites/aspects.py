"""The aspect models: agreement with people's marks, prediction, stability and speed."""

import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import sktopic
from benchmarks.agreement import read_marks, score_flags
from benchmarks.protocol import N_THREADS, Row, Run, held_out_score
from benchmarks.suites.command import python
from sktopic.aspects import _fit, load_encoder
from sktopic.cli._encoder import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from sktopic.dpp import log_det
from sktopic.inspection import find_mentions, topic_effects
from sktopic.text import PhraseVectorizer
from sktopic.text.clauses import is_english, split_clauses

MARKED_CORPORA = ("airline_tweets", "hotel_aspects", "hotels_en", "phones_vi", "feedback_en")
load_encoder_once = cache(load_encoder)


def read_corpus(run: Run, name: str) -> pd.DataFrame:
    return pd.read_json(run.folder / f"{name}.jsonl.gz", lines=True)


def get_encoder_name(texts: Any) -> str:
    return ENGLISH_ENCODER if is_english(list(texts[:1000])) else MULTILINGUAL_ENCODER


def fit_model(rows: pd.DataFrame, encoder: Any, seed: int, **parameters: Any) -> Any:
    kind = sktopic.AspectTransformer if rows["y"].isna().all() else sktopic.AspectRegressor
    model = kind(encoder=encoder, n_jobs=N_THREADS, random_state=seed, **parameters)
    return model.fit(rows["text"], rows["y"])


def measure_agreement(corpus: pd.DataFrame, encoder: Any, use_names: bool, seed: int) -> Row:
    categories = list(read_marks(corpus)) if use_names else None
    model = fit_model(corpus[corpus["split"] == "train"], encoder, seed, categories=categories)
    mentions = pd.DataFrame(find_mentions(model, corpus["text"])).query("polarity < 0")
    flags = np.zeros((len(corpus), len(model.topic_names_)), bool)
    flags[mentions["document"], mentions["topic"]] = True
    return score_flags(flags, corpus, use_names)


def agreement(run: Run) -> Iterator[Row]:
    """Agreement with people's marks: with an encoder, without, and with their names alone."""
    rows = []
    for name in run.corpora(*MARKED_CORPORA):
        corpus = read_corpus(run, name)
        encoder = load_encoder_once(get_encoder_name(corpus["text"]))
        row = run.mean(measure_agreement, corpus, encoder, False)
        row["no encoder"] = run.mean(measure_agreement, corpus, None, False)["agreement"]
        row["names"] = run.mean(measure_agreement, corpus, encoder, True)["agreement"]
        if "aspects" in corpus:  # Its marks are ratings, which the text need not mention.
            row["precision"] = row["recall"] = None
        rows.append(row)
        yield {"corpus": name} | row
    yield {"corpus": "mean"} | pd.DataFrame(rows, dtype=float).mean().to_dict()


def select_by_dpp(clusters: Any, settings: Any) -> np.ndarray:
    """Choose 40 of the fine clusters by greedy MAP inference; quality is a root of the size."""
    features = clusters.directions.astype(np.float64) * clusters.sizes[:, None] ** 0.25
    kernel, chosen = features @ features.T + 1e-6 * np.eye(len(features)), []
    for _ in range(min(40, len(kernel))):
        options = [[*chosen, index] for index in range(len(kernel)) if index not in chosen]
        chosen = max(options, key=lambda subset: log_det(kernel[np.ix_(subset, subset)])[0])
    return clusters.directions[chosen]


def selection(run: Run) -> Iterator[Row]:
    """Agreement when a DPP selects among the fine clusters, in place of Ward's merges."""
    for name in run.corpora(*MARKED_CORPORA):
        corpus = read_corpus(run, name)
        arguments = corpus, load_encoder_once(get_encoder_name(corpus["text"])), False
        ward = run.mean(measure_agreement, *arguments)["agreement"]
        with mock.patch.object(_fit, "_select_directions", select_by_dpp):
            dpp = run.mean(measure_agreement, *arguments)["agreement"]
        yield {"corpus": name, "Ward": ward, "DPP": dpp}


def prediction(run: Run) -> Iterator[Row]:
    """Test R² beside PhraseVectorizer with DPPMedLDARegressor(20)."""

    def measure(data: Any, seed: int) -> Row:
        options = {"n_jobs": N_THREADS, "random_state": seed}
        encoder = load_encoder_once(get_encoder_name(data.X_train))
        models = {
            "aspects": sktopic.AspectRegressor(encoder=encoder, **options),
            "no encoder": sktopic.AspectRegressor(**options),
            "topics": make_pipeline(PhraseVectorizer(), sktopic.DPPMedLDARegressor(20, **options)),
        }
        return {name: held_out_score(model, data) for name, model in models.items()}

    for name in run.corpora(*MARKED_CORPORA[:4], "amazon", "movie"):
        yield {"corpus": name} | run.mean(measure, run.texts(name))


def stability(run: Run) -> Iterator[Row]:
    """How many of the five top costs stay in another order of the rows, and without 1% of them."""

    def find_top_costs(rows: pd.DataFrame, seed: int) -> list[str]:
        model = fit_model(rows, load_encoder_once(get_encoder_name(rows["text"])), seed)
        effects = pd.DataFrame(topic_effects(model, rows["text"], rows["y"]))
        return effects.query("polarity < 0").nsmallest(5, "total")["name"].tolist()

    def measure(corpus: pd.DataFrame, seed: int) -> Row:
        names = find_top_costs(corpus, seed)
        shuffled = find_top_costs(corpus.sample(frac=1, random_state=seed), seed)
        reduced = find_top_costs(corpus.sample(frac=0.99, random_state=seed), seed)
        terms = set(", ".join(reduced).split(", "))
        return {
            "shuffled": len(set(names) & set(shuffled)),
            "99%, same name": len(set(names) & set(reduced)),
            "99%, same first term": sum(name.split(", ")[0] in terms for name in names),
        }

    for name in run.corpora(*MARKED_CORPORA[:4]):
        yield {"corpus": name} | run.mean(measure, read_corpus(run, name))


def measure_processor_time(function: Callable[..., Any], *arguments: Any) -> float:
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def speed(run: Run) -> Iterator[Row]:
    """Processor time from texts to mentions, beside BERTopic with MiniLM on the same clauses."""

    def run_aspects(corpus: pd.DataFrame) -> None:
        model = fit_model(corpus[corpus["split"] == "train"], ENGLISH_ENCODER, 0)
        find_mentions(model, corpus["text"])

    def run_bertopic(corpus: pd.DataFrame) -> None:
        from benchmarks.peers import bertopic

        texts, is_train = corpus["text"].tolist(), (corpus["split"] == "train").to_numpy()
        document, start, end, _ = split_clauses(texts)
        clauses = np.array([texts[d][a:b] for d, a, b in zip(document, start, end, strict=True)])
        embeddings, rows = bertopic.load_encoder().encode(clauses.tolist()), is_train[document]
        bertopic.NearestTopics().fit(clauses[rows].tolist(), embeddings[rows]).transform(embeddings)

    contenders = {"aspects, s": run_aspects} | (
        {"BERTopic, s": run_bertopic} if run.slow_peers else {}
    )
    for index, name in enumerate(run.corpora("hotels_en", "airline_tweets")):
        corpus, row = read_corpus(run, name), {}
        for column, function in contenders.items():
            if not index:  # Both compile on first use; UMAP only from 4,096 clauses on.
                function(corpus[:1000])
            row[column] = measure_processor_time(function, corpus)
        ratio = row["BERTopic, s"] / row["aspects, s"] if run.slow_peers else None
        yield {"corpus": name} | row | {"ratio": ratio}


_GROWTH_SCRIPT = """
import sys
import numpy as np, pandas as pd
from sktopic import AspectRegressor
from sktopic.inspection import find_mentions

corpus = pd.read_json(sys.argv[1], lines=True)
first, second = np.random.default_rng(0).integers(len(corpus), size=(2, int(sys.argv[2])))
source, y = corpus["text"].tolist(), corpus["y"].to_numpy()
texts = [f"{source[a]} {source[b]}" for a, b in zip(first, second)]
model = AspectRegressor(encoder=sys.argv[3], n_jobs=2).fit(texts, (y[first] + y[second]) / 2)
find_mentions(model, texts)
"""


def growth(run: Run) -> Iterator[Row]:
    """A new process that fits and finds all mentions, in texts made of two of a corpus's each."""
    for name in run.corpora("airline_tweets"):
        for row_count in 10_000, 100_000, 300_000, 1_000_000:
            path = run.folder / f"{name}.jsonl.gz"
            wall, processor, peak = python("-c", _GROWTH_SCRIPT, path, row_count, ENGLISH_ENCODER)
            yield {"rows": f"{row_count:,}", "s": wall, "processor, s": processor, "GB": peak}


PARTS = [agreement, selection, prediction, stability, speed, growth]
