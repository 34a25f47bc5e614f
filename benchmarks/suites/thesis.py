"""The experiments of Liu (2014) and of Zou and Adams (2012), with the published models.

The corpora and the seeds are fixed, whatever the command line says, because the parts also
draw the figures of doc/reproduction.md.
"""

import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import sem
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from sklearn.svm import LinearSVC

from benchmarks.protocol import (
    Row,
    Run,
    Split,
    held_out_score,
    topic_quality,
)
from sktopic import DPPLDATransformer, DPPMedLDARegressor
from sktopic.inspection import top_words
from sktopic.metrics import cross_kl_divergence, topic_uniqueness

IMAGES = Path(__file__).parents[2] / "doc" / "images"
SEEDS, FEATURE_SEEDS = range(3), range(6)
PUBLISHED = {"word_weighting": None, "diversity_scale": "absolute"}
DIGITS = {"R²": 4, "R² by η": 4, "accuracy": 4, "gain": 4, "CDiv": 2, "uniqueness": 2, "CPU, ms": 0}


def medlda(n_topics: int, strength: float, seed: int) -> DPPMedLDARegressor:
    return DPPMedLDARegressor(
        n_topics,
        supervision="joint",
        diversity=strength,
        coef_penalty=0,
        random_state=seed,
        **PUBLISHED,
    )


def lda(n_topics: int, strength: float, seed: int) -> DPPLDATransformer:
    return DPPLDATransformer(n_topics, diversity=strength, random_state=seed, **PUBLISHED)


def measure_fit_seconds(model: DPPMedLDARegressor, data: Split) -> float:
    """Fit the model on one thread and return the processor time."""
    start = time.process_time()
    model.fit(data.X_train, data.y_train)
    return time.process_time() - start


def rated(run: Run) -> dict[str, Split]:
    return {"hotel_paper": run.svmlight("hotel_paper"), "movie": run.counts("movie")}


def unfiltered(run: Run, corpus: str) -> tuple[Split, np.ndarray]:
    """Return the counts of every word in five documents or more, and those words."""
    texts, vectorizer = run.texts(corpus), CountVectorizer(min_df=5)
    X_train, X_test = vectorizer.fit_transform(texts.X_train), vectorizer.transform(texts.X_test)
    return Split(X_train, X_test, texts.y_train, texts.y_test), vectorizer.get_feature_names_out()


def most_probable(model, vocabulary) -> list[list[str]]:
    return top_words(model, rank_by="probability", vocabulary=vocabulary)


def count_stop_words(topics: list[list[str]]) -> Row:
    counts = np.array([sum(word in ENGLISH_STOP_WORDS for word in topic) for topic in topics])
    return {
        "topics with 6+ stop words": (counts >= 6).sum(),
        "with at most 2": (counts <= 2).sum(),
        "other top words": len(set().union(*topics) - ENGLISH_STOP_WORDS),
    }


def over_seeds(trials: list[Row]) -> Row:
    """Return the mean and the standard deviation of each figure."""
    columns = {name: [trial[name] for trial in trials] for name in trials[0]}
    return {name: (np.mean(values), np.std(values, ddof=1)) for name, values in columns.items()}


def gain(scores: list[np.ndarray], plain_scores: list[np.ndarray]) -> tuple[float, float]:
    """Return the mean gain over seeds and test documents, and its standard error from both.

    Seeds can nearly agree, so their deviation alone would make any gain look certain.
    """
    gains = np.subtract(scores, plain_scores, dtype=float)
    return gains.mean(), np.hypot(sem(gains.mean(axis=0)), sem(gains.mean(axis=1)))


def label(strength: float) -> str:
    return f"1e{np.log10(strength):.0f}" if strength > 1 else f"{strength:g}"


def printed(row: Row) -> Row:
    """Write each pair as "mean ± spread"."""

    def cell(name: str, value) -> str:
        digits = DIGITS.get(name, 1)
        return " ± ".join(f"{x:.{digits}f}" for x in value) if isinstance(value, tuple) else value

    return {name: cell(name, value) for name, value in row.items()}


def draw(curves: dict[str, list[Row]], columns: list[str], file_name: str) -> None:
    """Draw a row of panels for each corpus, against Λ; the dashed line is the value at Λ = 0."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3.2 * len(columns), 2.6 * len(curves)), layout="constrained")
    panels = figure.subplots(len(curves), len(columns), squeeze=False)
    for axes, (corpus, rows) in zip(panels, curves.items(), strict=True):
        ticks = [row["Λ"].replace("1e", "$10^{") + "}$" * ("e" in row["Λ"]) for row in rows]
        for ax, column in zip(axes, columns, strict=True):
            means, deviations = np.array([row[column] for row in rows]).T
            ax.axhline(means[0], color="gray", linestyle="--", linewidth=1)
            ax.errorbar(ticks, means, deviations, marker="o", markersize=4, capsize=3)
            ax.set(title=f"{corpus}: {column}", xlabel="Λ")
            ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(IMAGES / file_name, dpi=130)


def regression(run: Run) -> Iterator[Row]:
    """K=5: R², CDiv and fit time of DPP-MedLDA against Λ (Liu's figures 4 to 6)."""
    strengths = [0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7]
    curves = {}
    for corpus, data in rated(run).items():
        medlda(5, 1, 0).fit(data.X_train, data.y_train)  # Compiles the kernels.
        trials, scores = {s: [] for s in strengths}, {s: [] for s in strengths}
        # With the seeds outermost, a slow spell of the machine falls on every Λ alike.
        for seed in SEEDS:
            for strength in strengths:
                model = medlda(5, strength, seed)
                elapsed = measure_fit_seconds(model, data)
                errors = model.predict(data.X_test) - data.y_test
                scores[strength].append(1 - errors**2 / data.y_test.var())
                trials[strength].append(
                    {
                        "R²": scores[strength][-1].mean(),
                        "R² by η": held_out_score(clone(model).set_params(refit_head=False), data),
                        "CDiv": cross_kl_divergence(model),
                        "uniqueness": topic_uniqueness(model),
                        "CPU, ms": 1000 * elapsed,
                    }
                )
        curves[corpus] = [
            {"Λ": label(s), **over_seeds(trials[s]), "gain": gain(scores[s], scores[0])}
            for s in strengths
        ]
        yield from ({"corpus": corpus, **printed(row)} for row in curves[corpus])
    draw(curves, ["R²", "CDiv", "CPU, ms"], "reproduction-regression.png")


def long_fits(run: Run) -> Iterator[Row]:
    """K=5: R² after 300 iterations (one seed), in case the stopping rule makes the gain."""
    for corpus, data in rated(run).items():
        row = {"corpus": corpus}
        for strength in (0, 1e3, 1e4, 1e5):
            model = medlda(5, strength, 0).set_params(tol=0, max_iter=300)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                row[f"Λ = {label(strength)}"] = held_out_score(model, data)
        yield row


def stop_words(run: Run) -> Iterator[Row]:
    """K=10, amazon with its stop words: where they go, and at what cost (Liu's table 2)."""
    data, vocabulary = unfiltered(run, "amazon")

    def trial(model: DPPMedLDARegressor) -> Row:
        topics = most_probable(model.fit(data.X_train, data.y_train), vocabulary)
        return {**count_stop_words(topics), "R²": model.score(data.X_test, data.y_test)}

    for strength in (0, 1e4, 1e5, 1e6, 1e10):
        trials = [trial(medlda(10, strength, seed)) for seed in SEEDS]
        yield {"Λ": label(strength), **printed(over_seeds(trials))}
    trials = [trial(DPPMedLDARegressor(random_state=seed)) for seed in SEEDS]
    yield {"Λ": "sktopic's defaults", **printed(over_seeds(trials))}


def words(run: Run) -> Iterator[Row]:
    """The top words without and with the prior, from the first seed (Liu's tables 1 and 2)."""
    hotel_words = (run.folder / "hotel_paper.vocabulary.txt").read_text("utf-8").splitlines()
    experiments = {
        "hotel_paper": (run.svmlight("hotel_paper"), hotel_words, 5, 1e5),
        "amazon": (*unfiltered(run, "amazon"), 10, 1e10),
    }
    for corpus, (data, vocabulary, n_topics, strength) in experiments.items():
        models = [medlda(n_topics, s, 0).fit(data.X_train, data.y_train) for s in (0, strength)]
        for pair in zip(*(most_probable(model, vocabulary) for model in models), strict=True):
            yield {"corpus": corpus, "Λ = 0": " ".join(pair[0]), "strong Λ": " ".join(pair[1])}


def features(run: Run) -> Iterator[Row]:
    """K=25, newsgroups with its stop words: an SVM on DPP-LDA's proportions (Zou and Adams)."""
    data, vocabulary = unfiltered(run, "newsgroups")
    rows, scores = [], {}
    for strength in (0, 1, 1e2, 1e4, 1e5, 1e6):
        trials, scores[strength] = [], []
        for seed in FEATURE_SEEDS:
            model = lda(25, strength, seed)
            svm = LinearSVC(random_state=0).fit(model.fit_transform(data.X_train), data.y_train)
            right = svm.predict(model.transform(data.X_test)) == data.y_test
            scores[strength].append(right)
            topics = most_probable(model, vocabulary)
            trials.append({"accuracy": right.mean(), **count_stop_words(topics)})
        change = gain(scores[strength], scores[0])
        rows.append({"Λ": label(strength), **over_seeds(trials), "gain": change})
    draw({"newsgroups": rows}, ["accuracy", "other top words"], "reproduction-features.png")
    yield from map(printed, rows)


def measures(run: Run) -> Iterator[Row]:
    """K=10: the bounded CDiv as the regulariser, beside the determinant (one seed)."""
    for corpus, data in rated(run).items():
        for strength in (0, 1e3, 1e4, 1e5):
            for measure in ("determinant", "cross_kl")[: 1 + (strength > 0)]:
                model = medlda(10, strength, 0).set_params(diversity_measure=measure)
                elapsed = measure_fit_seconds(model, data)
                row = {"corpus": corpus, "Λ": label(strength), "measure": measure}
                row |= {
                    "R²": model.score(data.X_test, data.y_test),
                    "CDiv": cross_kl_divergence(model),
                }
                yield row | topic_quality(model, data.X_test) | {"CPU, s": elapsed}


def joint(run: Run) -> Iterator[Row]:
    """Joint training at its defaults, beside distillation."""

    def measure(data: Split, n_topics: int, weighting: str | None, seed: int) -> Row:
        model = DPPMedLDARegressor(
            n_topics, supervision="joint", word_weighting=weighting, random_state=seed
        )
        return {
            "joint": held_out_score(model, data),
            "joint, by η": held_out_score(model.set_params(refit_head=False), data),
            "distilled": held_out_score(DPPMedLDARegressor(n_topics, random_state=seed), data),
        }

    cases = [("hotel_paper", n_topics, None) for n_topics in (5, 10, 20)]
    for corpus, n_topics, weighting in [
        *cases,
        ("movie", 20, "damped"),
        ("hotel_aspects", 20, "damped"),
    ]:
        data = run.svmlight(corpus) if corpus == "hotel_paper" else run.counts(corpus)
        row = {"corpus": corpus, "K": n_topics, "word_weighting": str(weighting)}
        yield row | run.mean(measure, data, n_topics, weighting)


def ablation(run: Run) -> Iterator[Row]:
    """Joint training on raw counts: R², NPMI and uniqueness by margin, diversity and K."""

    def measure(data: Split, n_topics: int, changes: Row, seed: int) -> Row:
        model = DPPMedLDARegressor(n_topics, word_weighting=None, random_state=seed, **changes)
        return {"R²": held_out_score(model, data), **topic_quality(model, data.X_test)}

    variants = [{"C": 0, "diversity": 0}, {"C": 0, "diversity": 0.02}]
    variants += [{"C": 22, "diversity": diversity} for diversity in (0, 0.02, 0.3, 3)]
    for corpus, data in rated(run).items():
        for changes in variants:
            row = {"corpus": corpus, **{name: f"{value:g}" for name, value in changes.items()}}
            for n_topics in (5, 10, 20):
                figures = run.mean(measure, data, n_topics, changes)
                row[f"K={n_topics}"] = "{:.3f} / {:.3f} / {:.2f}".format(*figures.values())
            yield row


PARTS = [joint, ablation, regression, long_fits, stop_words, words, features, measures]
