"""The parameters of one call of `fit` or `partial_fit`, as the stages read them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sktopic.lda._model.dpp_prior import DPPPrior
from sktopic.lda._model.loss import Loss


class Mode(NamedTuple):
    """The defaults that differ between the ways of training. All were chosen on training splits."""

    # The tokens that α adds to each document, and a word's pseudo-counts in all topics together.
    prior_mass: float
    word_prior_mass: float
    tol: float
    # The corpus's word distribution's share in the initial topics, which leaves EM free to move.
    background_share: float
    # The initial topics remain as a prior worth this many words of every document.
    anchor_words: float = 0.0
    # The exponent of the word weights. Without a teacher, frequent words must carry the label.
    weight_power: float = 1.0


UNSUPERVISED = Mode(0.0, 2.0, tol=3e-4, background_share=0.7)
JOINT = Mode(10.0, 1.0, tol=1e-4, background_share=0.85)
JOINT_WEIGHTED = Mode(30.0, 2.0, tol=3e-4, background_share=0.85, weight_power=0.25)
DISTILLED = Mode(30.0, 2.0, tol=0.03, background_share=0.0, anchor_words=100.0)


@dataclass(frozen=True, kw_only=True)
class FitSettings:
    """Fields without a comment are the estimators' parameters of the same name."""

    n_topics: int
    n_columns: int
    is_weighted: bool
    mode: Mode
    # Whether the call is `partial_fit`, and whether it runs online EM for any reason.
    is_streaming: bool
    is_online: bool
    # Takes each signal's part in each topic's group, and the total weight of the labels.
    create_loss: Callable[[np.ndarray, float], Loss | None]
    # Takes the tokens per topic.
    create_dpp_prior: Callable[[float], DPPPrior]
    refit_head: bool
    doc_topic_prior: np.ndarray | None
    total_samples: float | None

    seed_words: Sequence[Sequence[int]] | None
    topic_word_prior: float | None
    learn_doc_topic_prior: bool
    max_iter: int
    tol: float | None
    n_init: int
    mean_change_tol: float
    max_doc_update_iter: int
    learning_decay: float
    learning_offset: float
    batch_size: int
    verbose: int
