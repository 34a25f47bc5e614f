"""The papers' equations in plain NumPy, and the means to run single steps of ours beside them."""

import numpy as np
from scipy.special import digamma, gammaln, softmax

from sktopic._simd import padded_copy
from sktopic._threads import Threads
from sktopic._validation import check_counts
from sktopic.lda._data.documents import Documents
from sktopic.lda._model.e_step import Block, EStepInput, run_e_step


def infer_gamma(counts, topics, prior, n_passes=2000):
    """Label-free variational inference for one dense document, from an even start."""
    gamma = prior + counts.sum() / len(prior)
    for _ in range(n_passes):
        phi = topics * np.exp(digamma(gamma))[:, None]
        gamma, before = prior + phi / phi.sum(axis=0) @ counts, gamma
        if np.abs(gamma - before).max() < 1e-9:
            break
    return gamma


def evidence_bound(counts, topics, prior, gamma, phi):
    """The five expectations of the LDA bound, for one document; `phi` is topics by words."""
    log_theta = digamma(gamma) - digamma(gamma.sum())
    return (
        gammaln(prior.sum())
        - gammaln(prior).sum()
        + (prior - 1) @ log_theta
        + (phi * (log_theta[:, None] + np.log(topics) - np.log(phi))).sum(axis=0) @ counts
        - (gammaln(gamma.sum()) - gammaln(gamma).sum() + (gamma - 1) @ log_theta)
    )


def infer_tokens(counts, y, topics, prior, mean, second_moment, noise, multiplier=0.0):
    """The exact sLDA and MedLDA update, one token at a time; returns φ with a row for each."""
    words = np.repeat(np.arange(len(counts)), counts)
    n = len(words)
    phi = np.full((n, len(prior)), 1 / len(prior))
    total = phi.sum(axis=0)
    for _ in range(500):
        before = total.copy()
        for token, word in enumerate(words):
            others = total - phi[token]
            phi[token] = softmax(
                digamma(prior + total)
                + np.log(topics[:, word])
                + (y / noise + multiplier) * mean / n
                - (2 * second_moment @ others + second_moment.diagonal()) / (2 * n**2 * noise)
            )
            total = others + phi[token]
        if np.abs(total - before).max() < 1e-5:
            break
    return phi


def second_moment_of_means(phi):
    """E[z̄ z̄ᵀ] for one document, exactly."""
    total = phi.sum(axis=0)
    return (np.outer(total, total) - phi.T @ phi + np.diag(total)) / len(phi) ** 2


class AsGiven:
    """Labels that reach the loss unchanged."""

    def encode_for_loss(self, y):
        return y

    def get_loss_weights(self, y):
        return np.ones(len(y))


class Steps:
    """Runs our E-step again and again on one corpus, with fixed topics."""

    def __init__(self, X, topics, prior, y=None, weights=None):
        weights = np.ones(X.shape[0]) if weights is None else weights
        self.block = Block(Documents(check_counts(X), weights, y), Threads())
        self.table, self.prior, self.n_steps = padded_copy(topics.T), prior, 0

    def run(self, loss=None, n_steps=1, learn_prior=False):
        for _ in range(n_steps):
            inputs = EStepInput(self.table, self.prior, loss, AsGiven(), learn_prior, self.n_steps)
            statistics = run_e_step(self.block, Threads(), inputs)
            self.n_steps += 1
        return statistics

    @property
    def topic_counts(self):
        return np.vstack([task.topic_counts for task in self.block.tasks])[:, : len(self.prior)]

    @property
    def multipliers(self):
        return np.vstack([task.targets.multipliers for task in self.block.tasks])
