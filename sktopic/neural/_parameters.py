"""Each parameter and fitted attribute of the neural models: its allowed values and its manual."""

from numbers import Integral, Real
from typing import Any, TypeVar

from sktopic._base import TopicModel
from sktopic._docstrings import fill_docstring
from sktopic._sklearn import Interval, StrOptions

Class = TypeVar("Class", bound=type)

_COUNT = Interval(Integral, 1, None, closed="left")

CONSTRAINTS: dict[str, list[Any]] = {
    **TopicModel._parameter_constraints,
    "decoder": [StrOptions({"mixture", "product", "embedding"})],
    "word_weighting": [None, StrOptions({"damped"})],
    "coherence": [Interval(Real, 0, 1e6, closed="both")],
    "word_vectors": [None, "array-like"],
    "doc_topic_prior": [None, Interval(Real, 1e-3, 1e3, closed="both")],
    "mixing": ["boolean"],
    "diversity": [Interval(Real, 0, 1e6, closed="both")],
    "hidden_layer_sizes": [_COUNT, "array-like"],
    "batch_size": [_COUNT],
    "learning_rate_init": [Interval(Real, 0, None, closed="neither")],
    "early_stopping": ["boolean"],
    "validation_fraction": [Interval(Real, 0, 1, closed="neither")],
}

# The first line is the type.
_PARAMETERS = {
    "n_components": """int
        The number of topics, K.""",
    "decoder": """{"mixture", "product", "embedding"}
        "mixture" averages the topics' word probabilities, as LDA does. "product" averages their
        logits, which is slower.
        "embedding" is ETM: a mixture whose logits are products of word and topic vectors.""",
    "word_weighting": """"damped" or None
        "damped" plays down repeated words, ubiquitous words and long documents, so that no stop
        list is needed; see `weight_counts`. The published models have None.""",
    "doc_topic_prior": """float
        α, the symmetric Dirichlet prior of a document's proportions, from 1e-3 to 1e3. None is
        0.3, and for the stick-breaking models at most 15 / K.""",
    "mixing": """bool
        Whether the broken stick λ passes through θ = softmax(Wᵀλ), with a learned matrix W.""",
    "diversity": """float
        The strength of the DPP prior that keeps topics from sharing their leading words. Its
        weight Λ is this times the tokens per topic. The published models have 0.""",
    "coherence": """float
        The strength of NTM-R's term, which draws words that belong together into each topic's
        lead. It is scaled like `diversity`. The other published models have 0.""",
    "word_vectors": """array-like of shape (n_words, n_dimensions)
        A vector for each column of X, or zeros where there is none. The "embedding" decoder holds
        them fixed, and `coherence` judges words by their cosines. With None, both learn from X.""",
    "hidden_layer_sizes": """int or sequence of int
        The units in each hidden layer of the encoder; () gives a linear encoder.""",
    "batch_size": """int
        The most documents in a mini-batch.""",
    "learning_rate_init": """float
        The encoder's learning rate at the start of a stream; `fit` starts nearer its goal and
        takes half. The topics' logits move 10 to 16 times as fast.""",
    "max_iter": """int
        The most epochs. A few hundred documents need about 500, and ten thousand about 15.""",
    "tol": """float
        Training cools down when the bound per word gains less than this in a round, which is the
        fewest epochs that make 80 steps: the learning rate falls to zero over about 250 steps, and
        the fit ends. With 0, all `max_iter` epochs run at the first rate.""",
    "early_stopping": """bool
        Whether to watch the bound of held-out documents instead of the training documents', and
        to keep the weights of the epoch in which it was best. `partial_fit` ignores it.""",
    "validation_fraction": """float
        The share of the documents that `early_stopping` holds out.""",
    "warm_start": """bool
        Whether `fit` continues from the fitted weights.""",
    "n_jobs": """int
        The number of threads; None is one and -1 is all. Results do not depend on it.""",
    "random_state": """int, RandomState instance or None
        Seeds the start, the order of the documents and the latent draws.""",
    "verbose": """int
        Whether to show a progress bar.""",
}

_ATTRIBUTES = """
components_ : ndarray of shape (n_components, n_words)
    The topics: the word distribution of a document that has one topic alone. Rows sum to 1.
word_weights_ : ndarray of shape (n_words,) or None
    Each word's factor under `word_weighting`.
weights_ : dict of str to ndarray
    The network's matrices.
architecture_ : dict
    The parameters that shape the network, as they were at the fit, with the α in use.
topic_prevalence_ : ndarray of shape (n_components,)
    The mean proportions of the training documents, or of 2,048 evenly spaced ones. NVDM has none.
objective_history_ : ndarray of shape (n_iter_,)
    The training documents' evidence lower bound per weighted word in each epoch.
validation_scores_ : ndarray of shape (n_iter_,) or None
    The same for the held-out documents' words; None without `early_stopping`.
n_iter_ : int
    The epochs of the last fit; 1 after `partial_fit`.
n_steps_ : int
    The gradient steps that the weights have had in all.
n_samples_seen_ : int
    The non-empty documents of the last `fit` and of every `partial_fit` since.
converged_ : bool
    Whether the fit met `tol`.
n_features_in_ : int
    The number of words.
feature_names_in_ : ndarray of shape (n_words,)
    The words, if X had column names."""


def documented(estimator: Class) -> Class:
    fill_docstring(estimator, _PARAMETERS, [_ATTRIBUTES])
    return estimator
