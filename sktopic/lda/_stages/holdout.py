"""Joint training adds one fold of the labelled documents late, to calibrate the head on it.

The topics memorise their training labels, so scores on those would overstate the accuracy.
"""

from dataclasses import replace

import numpy as np

from sktopic._threads import Threads
from sktopic.lda._data.corpus import Corpus, add_statistics
from sktopic.lda._data.documents import Documents
from sktopic.lda._model.inference import Inference
from sktopic.lda._stages.head import HeadMoments, create_inference, solve_head, sum_head_moments
from sktopic.lda._stages.training import Problem, TrainedModel, TrainingState, train_model

Array = np.ndarray

# The first run stops at this multiple of `tol`, since the second continues it.
_PILOT_TOL_FACTOR = 5


def train_with_holdout(
    corpus: Corpus, problem: Problem, start: TrainingState, past: HeadMoments
) -> tuple[TrainedModel, Corpus]:
    """Run EM without the fold, score the fold, and continue with it. Also return the scores."""
    training, held_out = corpus.map(_select_fold, False), corpus.map(_select_fold, True)
    if not (training.map_sum(_has_labels) and held_out.map_sum(_has_labels)):
        return train_model(corpus, problem, start), corpus
    hyper = problem.hyperparameters._replace(tol=_PILOT_TOL_FACTOR * problem.hyperparameters.tol)
    pilot = train_model(training, problem._replace(hyperparameters=hyper), start)
    if problem.settings.refit_head:
        arguments = pilot.table, create_inference(problem, pilot.prior)
        added = training.map_sum(sum_head_moments, *arguments, problem.labels, 1)
        coef = solve_head(add_statistics(past, added), problem.text_weight)
        held_out = held_out.map(_score_documents, *arguments, coef)
    model = train_model(held_out if problem.settings.is_streaming else corpus, problem, pilot.state)
    return model, held_out


def _select_fold(part: Documents, threads: Threads, is_held_out: bool) -> Documents | None:
    rows = np.flatnonzero(((part.folds == 0) & (part.y is not None)) == is_held_out)
    return part.select_rows(rows) if len(rows) else None


def _has_labels(part: Documents, threads: Threads) -> bool:
    return part.y is not None


def _score_documents(
    part: Documents, threads: Threads, table: Array, inference: Inference, coef: Array
) -> Documents:
    proportions = inference.infer_proportions(part.counts, table, threads)
    return replace(part, held_out_scores=proportions @ coef.T)
