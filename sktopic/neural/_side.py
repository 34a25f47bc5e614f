"""Document embeddings as a second view of the documents, beside their words.

As a mere input to the encoder they change little, since only the words would judge the topics.
So each topic also has a vector, and a document's embedding is Gaussian about their mixture.
"""

import numpy as np

from sktopic.neural._weights import Weights

_INITIAL_SPREAD = 0.1
# The precision of an embedding, which has unit length, for each token of an average document.
_PRECISION = 10.0
# The encoder is not shown this share of the embeddings, so that it learns to do without.
_HIDDEN_SHARE = 0.1


def initial_side_weights(
    n_dimensions: int, n_units: int, n_topics: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    return {
        "embedding_encoder": _INITIAL_SPREAD * rng.standard_normal((n_dimensions, n_units)),
        "embedding_decoder": np.zeros((n_topics, n_dimensions)),
    }


def hide_some(embeddings: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return embeddings * (rng.random((len(embeddings), 1)) >= _HIDDEN_SHARE)


def explain_embeddings(
    weights: Weights, embeddings: np.ndarray, latent: np.ndarray, mean_length: float
) -> tuple[float, np.ndarray]:
    """Train the topics' vectors; return minus the log-likelihood, and its slope by `latent`."""
    vectors, precision = weights["embedding_decoder"], _PRECISION * mean_length
    errors = (embeddings - latent.T @ vectors) * embeddings.any(axis=1, keepdims=True)
    by_latent = precision * (vectors @ errors.T)
    weights.ascend("embedding_decoder", precision * (latent @ errors))
    return precision / 2 * float(np.vdot(errors, errors)), by_latent
