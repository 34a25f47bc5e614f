"""The training stage: set up the model from initial counts, and run batch or online EM on it."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sktopic._simd import padded_copy
from sktopic._sparse import row_sums
from sktopic._threads import Threads
from sktopic.lda._data.corpus import Corpus, LocalCorpus
from sktopic.lda._data.documents import Documents
from sktopic.lda._data.labels import Labels
from sktopic.lda._model.convergence import History
from sktopic.lda._model.em import EM, Schedule
from sktopic.lda._model.m_step import Topics, sum_columns
from sktopic.lda._settings import FitSettings
from sktopic.lda._stages.distillation import Teacher
from sktopic.lda._stages.hyperparameters import MIN_WORD_PRIOR, Hyperparameters, TokenCounts
from sktopic.lda._stages.initialization import POWER_STEPS, initialize_counts
from sktopic.lda._stages.seeds import constrain_seed_counts, reset_seed_probabilities
from sktopic.lda._stages.topic_groups import TopicLayout

Array = np.ndarray

# After a batch fit, online steps are as small as after this many passes.
_PASSES_IN_BATCH_FIT = 5


class Problem(NamedTuple):
    """All that the earlier stages have decided about a fit."""

    settings: FitSettings
    hyperparameters: Hyperparameters
    labels: Labels | None
    layout: TopicLayout
    # Each seeded topic's strength at its seed words.
    seeds: Array
    teacher: Teacher | None
    text_weight: float
    threads: Threads


class TrainingState(NamedTuple):
    """What EM continues from. Fields without a comment are those of `EM`."""

    # The expected counts of a document of weight 1, and α if it is no longer the default.
    counts: Array | None = None
    prior: Array | None = None
    # The seed of the mini-batches' order, and the fitted fields of the `Loss`.
    seed: int = 0
    loss: dict[str, Any] = {}
    n_batches: float = 0.0
    sums: dict[str, Array] = {}
    loss_sums: dict[str, Array] = {}


class TrainedModel(NamedTuple):
    """`table` is β with a row for each word; `retention` is that of `EM`."""

    table: Array
    prior: Array
    history: History
    retention: float
    state: TrainingState


def find_new_topics(problem: Problem, tokens: TokenCounts, past: TokenCounts) -> Array:
    """Mark the topics of the groups that a stream had too few documents to initialise before."""
    old, new = past.group_weights, tokens.group_weights
    required = problem.settings.batch_size * problem.text_weight / len(new) / 2
    is_new = (old < required) & (new > 5 * old) & old.any()
    return is_new.take(problem.layout.topic_groups, mode="clip")


def create_starts(
    corpus: Corpus,
    problem: Problem,
    scales: Array,
    is_new: Array,
    past: TrainingState,
    random: np.random.Generator,
) -> list[TrainingState]:
    """Return `n_init` states: `past`, with initial counts for the topics that `is_new` marks."""
    settings, hyper = problem.settings, problem.hyperparameters
    if not is_new.any():
        return [past]
    if is_new.all():
        past = TrainingState(seed=int(random.integers(2**31)))
    arguments = (
        corpus if settings.is_weighted else corpus.map(_weight_by_length),
        problem.layout.topic_groups,
        problem.seeds,
        scales,
        problem.text_weight,
        settings.mode.background_share,
    )
    starts = []
    for index in range(1 if settings.is_online else settings.n_init):
        counts = initialize_counts(*arguments, 0 if index else POWER_STEPS, random)
        counts *= hyper.n_tokens / hyper.size.weight
        starts.append(counts if past.counts is None else np.where(is_new, counts, past.counts))
    return [past._replace(counts=counts) for counts in starts]


def train_model(corpus: Corpus, problem: Problem, start: TrainingState) -> TrainedModel:
    """Run EM on a corpus of weighted `Documents`."""
    settings, hyper, em = problem.settings, problem.hyperparameters, _create_em(problem, start)
    history, size = History(hyper.tol), hyper.size
    if settings.is_online:
        assert isinstance(corpus, LocalCorpus)
        n_passes, verbose = (
            (1, 0) if settings.is_streaming else (settings.max_iter, settings.verbose)
        )
        em.run_online(corpus, _create_schedule(problem, start), history, n_passes, verbose)
    else:
        if teacher := problem.teacher:
            tokens = teacher.token_shares * np.float32(hyper.anchor_weight * hyper.n_tokens)
            em.pseudo_counts = teacher.split_counts(em.counts + 1e-20, tokens)
        em.run_batch(corpus, history, settings.max_iter, settings.verbose)
        em.n_batches = _PASSES_IN_BATCH_FIT * max(size.n_rows / settings.batch_size, 1)

    table = em.topics.table
    if problem.seeds.any():
        counts = _constrain_counts(problem, em.counts)
        weights = reset_seed_probabilities(table, counts, problem.seeds)
        table = Topics.from_weights(weights, 0.0, problem.threads).table
    state = TrainingState(
        counts=em.counts[:, : settings.n_topics] / np.float32(size.weight),
        prior=em.prior if settings.learn_doc_topic_prior else start.prior,
        seed=start.seed,
        loss=em.loss.get_state() if em.loss else {},
        n_batches=em.n_batches,
        sums=em.sums,
        loss_sums=em.loss_sums,
    )
    return TrainedModel(table, em.prior, history, em.retention, state)


def _create_em(problem: Problem, start: TrainingState) -> EM:
    settings, hyper, labels, layout, seeds, teacher, _, threads = problem
    assert start.counts is not None
    counts, n_topics = padded_copy(start.counts * hyper.size.weight), settings.n_topics
    # In distillation the word prior enters before the words are divided among the groups.
    word_prior = MIN_WORD_PRIOR if teacher else hyper.word_prior
    weights = _constrain_counts(problem, counts)[:, :n_topics] + word_prior
    pattern, prior = layout.group_signals[:, layout.topic_groups], settings.doc_topic_prior
    if start.prior is not None and (prior is None or settings.learn_doc_topic_prior):
        prior = start.prior
    if prior is None:
        # In joint training, the topics that start with the labels would lose them to the others.
        is_label_topic = np.any(pattern, axis=0) & (layout.topic_seeds < 0)
        sizes = sum_columns(weights, n_topics) if teacher else np.where(is_label_topic, 3.0, 1.0)
        prior = hyper.compute_doc_topic_prior(settings.mode.prior_mass, sizes)
    loss = settings.create_loss(pattern, hyper.size.labelled_weight)
    return EM(
        topics=hyper.dpp_prior.apply_to(Topics.from_weights(weights, word_prior, threads)),
        prior=prior,
        loss=loss and replace(loss, **start.loss),
        labels=labels,
        counts=counts,
        n_documents=hyper.size.weight,
        n_tokens=hyper.n_tokens,
        threads=threads,
        learn_prior=settings.learn_doc_topic_prior,
        constrain=partial(_constrain_counts, problem) if teacher or seeds.any() else None,
        n_batches=start.n_batches,
        sums=start.sums,
        loss_sums=start.loss_sums,
    )


def _constrain_counts(problem: Problem, counts: Array) -> Array:
    """Give each seed word to its own topics, and in distillation each word to its groups."""
    counts, hyper = (
        constrain_seed_counts(counts, problem.seeds, bool(problem.teacher)),
        problem.hyperparameters,
    )
    if problem.teacher is None:
        return counts
    tokens = problem.teacher.topic_shares * np.float32(hyper.n_tokens)
    return problem.teacher.split_counts(counts + np.float32(hyper.word_prior), tokens)


def _create_schedule(problem: Problem, start: TrainingState) -> Schedule:
    settings, hyper = problem.settings, problem.hyperparameters
    batch_size = min(settings.batch_size, np.inf if settings.is_streaming else hyper.size.n_rows)
    # The M-step is on all words, so a mini-batch holds at least as many non-zeros. Later, when
    # steps are small, it holds more.
    n_rows = np.clip(
        start.n_batches * batch_size / 4, hyper.min_batch_rows, 16 * hyper.min_batch_rows
    )
    return Schedule(
        offset=settings.learning_offset,
        decay=settings.learning_decay,
        batch_weight=batch_size * hyper.size.weight / hyper.size.n_rows,
        n_rows=int(max(batch_size, n_rows)),
        topic_step_factor=1 / (1 + hyper.anchor_weight),
        seed=start.seed,
    )


def _weight_by_length(part: Documents, threads: Threads) -> Documents:
    """Without word weights long documents count for more in EM, and so in its initialisation."""
    weights = part.weights * np.sqrt(row_sums(part.counts.indptr, part.counts.data))
    return replace(part, weights=weights).cache_transpose(part.by_word)
