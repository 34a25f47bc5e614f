"""A fit: the same stages in memory, on Dask and for each call of a stream."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sktopic._threads import Threads
from sktopic.lda._data.corpus import Corpus, add_statistics
from sktopic.lda._data.documents import Documents
from sktopic.lda._data.labels import Labels, Ratings
from sktopic.lda._settings import DISTILLED, FitSettings
from sktopic.lda._stages.calibration import calibrate_scores
from sktopic.lda._stages.distillation import build_teacher
from sktopic.lda._stages.head import Head, fit_head, restandardize_moments
from sktopic.lda._stages.holdout import train_with_holdout
from sktopic.lda._stages.hyperparameters import (
    Hyperparameters,
    count_tokens,
    resolve_hyperparameters,
)
from sktopic.lda._stages.replay import is_group_missing, sample_replay_corpus
from sktopic.lda._stages.ridge import fit_ridge
from sktopic.lda._stages.seeds import compute_seed_strengths, mask_seed_words
from sktopic.lda._stages.topic_groups import assign_topics
from sktopic.lda._stages.training import (
    Problem,
    TrainedModel,
    create_starts,
    find_new_topics,
    train_model,
)
from sktopic.lda._stages.vocabulary import compute_word_factors, count_corpus
from sktopic.lda._state import FitState


class FitResult(NamedTuple):
    """The tables have a row for each of ``state.vocabulary.words``."""

    model: TrainedModel
    hyperparameters: Hyperparameters
    word_weights: np.ndarray | None
    labels: Labels | None
    head: Head | None
    state: FitState


def fit_model(
    corpus: Corpus,
    labels: Labels | None,
    settings: FitSettings,
    past: FitState,
    random: np.random.Generator,
    threads: Threads,
) -> FitResult:
    """Learn from a corpus of `Documents`, after those that left the state `past`."""
    is_weighted, n_topics = settings.is_weighted, settings.n_topics
    is_distilled = settings.mode is DISTILLED
    corpus, vocabulary, added = count_corpus(
        corpus, past.vocabulary, past.size, is_weighted, bool(labels)
    )
    past, size = past.reindex_words(vocabulary.words), add_statistics(past.size, added)
    categories = mask_seed_words(settings.seed_words, vocabulary.words, settings.n_columns)
    is_seed, unit = np.any(categories, axis=1), size.text_weight
    factors = compute_word_factors(
        vocabulary, unit, is_seed, settings.mode.weight_power if is_weighted else None
    )

    past_labels = labels and replace(labels, **past.labels)
    labels = past_labels and past_labels.update(corpus)
    moments = restandardize_moments(past.head_moments, past_labels, labels)
    layout = past.layout or assign_topics(
        corpus, labels, factors.idf, categories, n_topics, is_distilled
    )
    if isinstance(labels, Ratings):
        labels = replace(labels, signs=layout.rating_signs)
    seeds = compute_seed_strengths(categories, layout, isinstance(labels, Ratings))
    teacher = None
    if labels and is_distilled:
        # A stream that comes round again brings copies, and no more evidence.
        n_passes = max(size.n_rows / (settings.total_samples or np.inf), 1)
        ridge = fit_ridge(
            corpus, labels, factors.idf, unit * n_passes, size.labelled_weight, past.ridge
        )
        teacher, factors = build_teacher(ridge, labels, layout, factors, vocabulary, is_seed)
        corpus = corpus.map(teacher.score_documents, labels)

    weighted = corpus.map(Documents.apply_word_weights, factors.weights)
    tokens = count_tokens(weighted, added, settings.batch_size, past.tokens)
    hyperparameters = resolve_hyperparameters(settings, vocabulary, size, tokens.n_tokens)
    problem = Problem(settings, hyperparameters, labels, layout, seeds, teacher, unit, threads)
    is_new = find_new_topics(problem, tokens, past.tokens) | (past.training.counts is None)
    starts = create_starts(corpus, problem, factors.scales, is_new, past.training, random)
    del corpus
    if labels and not teacher:
        fits = (train_with_holdout(weighted, problem, start, moments) for start in starts)
    else:
        fits = ((train_model(weighted, problem, start), weighted) for start in starts)
    model, scored = max(fits, key=lambda fit: fit[0].history.objectives[-1])
    state = FitState(vocabulary, size, tokens, layout, model.state)
    if labels is None:
        return FitResult(model, hyperparameters, factors.weights, None, None, state)

    calibration = None
    if settings.refit_head:
        calibration = calibrate_scores(scored, labels, size, added, past.calibration)
    if teacher and settings.is_streaming and is_group_missing(tokens, labels, layout):
        weighted, moments = sample_replay_corpus(problem, vocabulary, size, factors.weights), {}
    head = fit_head(weighted, problem, model, calibration, added.n_texts, moments)
    state = state._replace(
        labels=labels.get_state(),
        ridge=teacher.ridge.state if teacher else {},
        calibration=calibration,
        head_moments=head.moments,
    )
    return FitResult(model, hyperparameters, factors.weights, labels, head, state)
