"""Each parameter and fitted attribute of the LDA family: its default, limits and manual."""

import inspect
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sktopic._base import TopicModel
from sktopic._docstrings import fill_docstring
from sktopic._sklearn import Interval, StrOptions
from sktopic.lda._model.m_step import MAX_PRIOR, MIN_PRIOR

Class = TypeVar("Class", bound=type)


@dataclass(eq=False, repr=False)
class Parameters(TopicModel):
    """The fields of this class and its subclasses are their constructors' parameters."""

    n_components: int = 10
    _: KW_ONLY
    word_weighting: str | None = None
    seed_words: Sequence[Sequence[int]] | None = None
    doc_topic_prior: ArrayLike | None = None
    topic_word_prior: float | None = None
    learn_doc_topic_prior: bool = False
    max_iter: int = 500
    tol: float | None = 3e-4
    n_init: int = 1
    mean_change_tol: float = 1e-3
    max_doc_update_iter: int = 100
    learning_method: str = "batch"
    learning_decay: float = 0.5
    learning_offset: float = 4.0
    batch_size: int = 256
    total_samples: float | None = None
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None
    verbose: int = 0


_COUNT = Interval(Integral, 1, None, closed="left")
# Upper limits keep the kernels' float32 arithmetic finite.
_STRENGTH = Interval(Real, 0, 1e9, closed="both")

_CONSTRAINTS: dict[str, list[Any]] = {
    **TopicModel._parameter_constraints,
    "tol": [None, Interval(Real, 0, None, closed="left")],
    "doc_topic_prior": [None, Interval(Real, MIN_PRIOR, MAX_PRIOR, closed="both"), "array-like"],
    "topic_word_prior": [None, _STRENGTH],
    "learn_doc_topic_prior": ["boolean"],
    "word_weighting": [None, StrOptions({"damped"})],
    "supervision": [StrOptions({"auto", "distilled", "joint"})],
    "refit_head": ["boolean"],
    "seed_words": [None, "array-like"],
    "diversity_measure": [StrOptions({"determinant", "cross_kl"})],
    "n_init": [_COUNT],
    "mean_change_tol": [Interval(Real, 0, None, closed="left")],
    "max_doc_update_iter": [_COUNT],
    "learning_method": [StrOptions({"batch", "online"})],
    "learning_decay": [Interval(Real, 0, 1, closed="both")],
    "learning_offset": [Interval(Real, 1, None, closed="left")],
    "batch_size": [_COUNT],
    "total_samples": [None, Interval(Real, 0, 1e15, closed="right")],
    "diversity": [Interval(Real, 0, 1e15, closed="both")],
    "diversity_scale": [StrOptions({"relative", "absolute"})],
    "kernel_power": [Interval(Real, 0, None, closed="neither")],
    "coef_penalty": [_STRENGTH],
    "target_weight": [Interval(Real, 0, 1e9, closed="right")],
    "C": [_STRENGTH],
    "epsilon": [_STRENGTH],
    "margin": [Interval(Real, 0, 1e6, closed="right")],
    "class_weight": [None, dict, StrOptions({"balanced"})],
}

# The first line is the type.
_PARAMETERS = {
    "n_components": """int
        The number of topics, K. For a classifier, None is 10, or two for each class if that is
        more.""",
    "diversity": """float
        The strength of the DPP prior. Λ is this times the tokens per topic, so one value means
        the same for every K and corpus. Above about 1, coherence suffers.""",
    "diversity_scale": """{"relative", "absolute"}
        With "absolute", `diversity` is Λ itself.""",
    "diversity_measure": """{"determinant", "cross_kl"}
        "cross_kl" replaces the determinant by a bounded function of the KL divergences between
        pairs of topics. It ignores `kernel_power`, and is several times slower.""",
    "kernel_power": """float
        The power ρ of the kernel between topics. Higher values look more at the most probable
        words. Any value but 0.5 needs conjugate gradients, which are several times slower.""",
    "C": """float
        The weight of the max-margin loss, and so the limit on each document's multiplier.""",
    "epsilon": """float
        Errors up to this many standard deviations of y cost nothing in the max-margin loss.""",
    "margin": """float
        The lead ℓ that a document's class should have over every other.""",
    "target_weight": """float
        Multiplies the log-likelihood of the labels, each of which competes with all the words of
        its document. The published model has 1.""",
    "coef_penalty": """float
        Keeps the topics' weights η small during training, so that the loss acts on the topics
        themselves. The prior precision of η is 1, as published, plus this times the number
        of documents; classifiers divide that term by `margin` squared, and lower it beyond 20
        classes.""",
    "class_weight": """dict or "balanced"
        Multiplies the loss of each class's documents. "balanced" gives every class the same
        total.""",
    "supervision": """{"auto", "distilled", "joint"}
        "joint" is the published training, in which only the loss carries the labels to the topics.
        "distilled" first fits a ridge regression on tf-idf, whose coefficients divide each word
        among the topics of low and high ratings, or of the classes. It predicts better, and its
        loss has little effect. "auto" is "joint" if `word_weighting` is None, else "distilled".""",
    "refit_head": """bool
        Whether joint training refits `coef_` on proportions inferred without labels. With False it
        is the model's own η, as published. Distillation always refits.""",
    "word_weighting": """{"damped"} or None
        "damped" lowers the counts of repeated words, function words, long documents and repeated
        documents, so that no stop list is needed; see `weight_counts`. In distillation it also
        raises words with large coefficients. None uses the counts as they are, as published.""",
    "seed_words": """list of lists of int
        For each category, the columns of its seed words. It gets one topic, or with ratings or two
        classes one for each of the two, and only those may use its seeds. To give words and names,
        use `sktopic.text.GuidedTopics`.""",
    "doc_topic_prior": """float or array-like of shape (n_components,)
        α, the Dirichlet prior of a document's proportions, from 1e-6 to 1e6. None chooses it
        from K and the documents' length. Variational inference with α acts like Gibbs sampling
        with α - 0.5, and values far below 0.5 can give worse topics.""",
    "topic_word_prior": """float
        The pseudo-count of every word in every topic. None chooses it from the corpus's size.""",
    "learn_doc_topic_prior": """bool
        Whether to learn an asymmetric α, starting from `doc_topic_prior`.""",
    "max_iter": """int
        The most iterations of EM, each of which is a pass over the corpus.""",
    "tol": """float
        Stop when the objective gains less than this per token and iteration. None is 0.0003 in
        joint training, or 0.0001 on raw counts. It is 0.03 in distillation, whose topics start
        nearly finished: further iterations only draw the prediction into fewer of them.""",
    "n_init": """int
        The number of starts of a batch fit; the one with the best objective is kept. The first
        follows the corpus's principal axes, and the others follow random ones.""",
    "mean_change_tol": """float
        `transform` stops on a document when its γ changes by less than this on average.""",
    "max_doc_update_iter": """int
        The most passes of `transform` over a document.""",
    "learning_method": """{"batch", "online"}
        Whether `fit` updates the topics after each pass or after each mini-batch.""",
    "learning_decay": """float
        Mini-batch t gets the weight ``(learning_offset + t) ** -learning_decay``.""",
    "learning_offset": """float
        Lowers the weight of the first mini-batches.""",
    "batch_size": """int
        The documents in a mini-batch. Mini-batches are joined until they hold as many non-zeros
        as there are words, and late in a stream up to 16 times as many.""",
    "total_samples": """float
        The documents in the whole corpus, for `partial_fit`. It sets the data against the priors
        and Λ. None counts the documents seen so far, which is right for a single pass.""",
    "warm_start": """bool
        Whether `fit` continues from the fitted model, in place of `n_init` new starts. Topics
        keep their numbers.""",
    "n_jobs": """int
        The number of threads; None is one and -1 is all. Results do not depend on it.""",
    "random_state": """int, RandomState instance or None
        Seeds the start and the order of mini-batches.""",
    "verbose": """int
        Whether to show a progress bar.""",
}

_ATTRIBUTES = """
components_ : ndarray of shape (n_components, n_words)
    The topics. Rows sum to 1.
doc_topic_prior_ : ndarray of shape (n_components,)
    The α that `transform` uses.
topic_word_prior_ : float
    The pseudo-count in use.
topic_prevalence_ : ndarray of shape (n_components,)
    The mean proportions of the training documents.
word_weights_ : ndarray of shape (n_words,) or None
    Each word's factor under `word_weighting`; 0 for those that training never saw.
count_scale_ : float
    The factor on X: 1, unless the mean non-zero of the training data was below 1, as in normalised
    rows. It then raises that mean to 1.
topic_seeds_ : ndarray of shape (n_components,)
    Each topic's category in `seed_words`, or -1.
objective_history_ : ndarray of shape (n_iter_,)
    The maximised objective, per token, in each iteration.
n_iter_ : int
    The passes over the corpus; 1 after `partial_fit`.
converged_ : bool
    Whether the fit met `tol`.
n_samples_seen_ : int
    The documents that the model has learned from.
n_features_in_ : int
    The number of words.
feature_names_in_ : ndarray of shape (n_words,)
    The words, if X had column names.
"""

# For the estimators that have the parameter or method.
_FURTHER_ATTRIBUTES = {
    "diversity": """
diversity_ : float
    The Λ in use.
""",
    "predict": """
coef_ : ndarray
    The weight of each topic in the prediction, in the shape of scikit-learn's linear models.
    Each set of weights sums to zero. Unless `refit_head` is False, they are fitted after the
    topics, to proportions inferred without labels, and calibrated on held-out documents.
intercept_ : float or ndarray
    The prediction for an even mix of the topics.
training_sketch_ : ndarray of shape (4096,) or None
    Hashes of a sample of the training documents, by which inspection recognises them.
training_sketch_width_ : int
    The number of leading columns that those hashes cover.
""",
    "class_weight": """
classes_ : ndarray of shape (n_classes,)
    The labels, sorted.
""",
}


def check_doc_topic_prior(doc_topic_prior: object, n_topics: int) -> np.ndarray | None:
    if doc_topic_prior is None:
        return None
    prior = np.array(doc_topic_prior, dtype=np.float64)
    if prior.shape not in [(), (n_topics,)]:
        raise ValueError(
            f"doc_topic_prior must be one number or n_components={n_topics} of them, but its "
            f"shape is {prior.shape}."
        )
    if not ((prior >= MIN_PRIOR) & (prior <= MAX_PRIOR)).all():
        raise ValueError(f"doc_topic_prior must lie between {MIN_PRIOR:g} and {MAX_PRIOR:g}.")
    return np.full(n_topics, prior)


def document_parameters(estimator: Class) -> Class:
    """Give an estimator its parameters' constraints, and their manual at ``{sections}``."""
    constraints = {name: _CONSTRAINTS[name] for name in inspect.signature(estimator).parameters}
    if hasattr(estimator, "class_weight"):
        constraints["n_components"] = [None, _COUNT]
    estimator._parameter_constraints = constraints  # type: ignore[attr-defined]
    own = [text for name, text in _FURTHER_ATTRIBUTES.items() if hasattr(estimator, name)]
    fill_docstring(estimator, _PARAMETERS, [*own, _ATTRIBUTES])
    return estimator
