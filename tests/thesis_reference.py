"""DPP-MedLDA regression as the thesis states it, in dense NumPy and SciPy.

It shares no code and no approximation with the package: φ is kept for every token, the SVR is
solved in its dual, and the topics are found by a general optimiser.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import digamma, softmax


def update_assignments(phi, words, y, beta, alpha, mean, covariance, noise, multipliers):
    """Eq. 8 and 27, one token at a time. `phi` has the shape (documents, tokens, topics)."""
    n_tokens, second_moment = words.shape[1], np.outer(mean, mean) + covariance
    for token in range(n_tokens):
        totals = phi.sum(axis=1)
        others = totals - phi[:, token]
        phi[:, token] = softmax(
            digamma(alpha + totals)
            + np.log(beta[:, words[:, token]].T)
            + np.outer(y / noise + multipliers, mean) / n_tokens
            - (2 * others @ second_moment + second_moment.diagonal()) / (2 * n_tokens**2 * noise),
            axis=1,
        )


def compute_moments(phi):
    """Eq. 18 and 19: E[A] and E[AᵀA]."""
    totals, n_tokens = phi.sum(axis=1), phi.shape[1]
    own = np.einsum("dnk,dnl->kl", phi, phi)
    return totals / n_tokens, (totals.T @ totals - own + np.diag(totals.sum(0))) / n_tokens**2


def solve_svr(A, covariance, y, noise, C, epsilon, start):
    """Return μ and μ*, which maximise the dual of eq. 25."""
    kernel = A @ covariance @ A.T
    residuals = y - kernel @ y / noise

    def compute_dual(both):
        u = np.subtract(*both.reshape(2, -1))
        gradient = kernel @ u - residuals
        value = u @ kernel @ u / 2 - residuals @ u + epsilon * both.sum()
        return value, np.r_[gradient, -gradient] + epsilon

    return minimize(compute_dual, start, jac=True, bounds=[(0, C)] * len(start), tol=1e-12).x


def update_topics(beta, counts, strength):
    """Eq. 40 with ρ = ½, on the simplex."""

    def compute_objective(logits):
        topics = softmax(logits.reshape(beta.shape), axis=1)
        roots = np.sqrt(topics)
        similarity = roots @ roots.T
        value = (counts * np.log(topics)).sum() + strength * np.linalg.slogdet(similarity)[1]
        by_logs = counts + strength * roots * np.linalg.solve(similarity, roots)
        return -value, (topics * by_logs.sum(axis=1, keepdims=True) - by_logs).ravel()

    logits = minimize(compute_objective, np.log(beta).ravel(), jac=True, method="L-BFGS-B").x
    return softmax(logits.reshape(beta.shape), axis=1)


def fit_dpp_medlda(X, y, beta, *, alpha, word_prior, C, epsilon, strength, n_iterations=120):
    """Return β, E[η] and δ². The documents have equal lengths, and EM starts at `beta`."""
    (n_topics, n_words), n_documents = beta.shape, len(y)
    words = np.array([np.repeat(np.arange(n_words), counts) for counts in X])
    phi = np.full((*words.shape, n_topics), 1 / n_topics)
    mean, covariance, noise = np.zeros(n_topics), np.eye(n_topics), 1.0
    both, multipliers = np.zeros(2 * n_documents), np.zeros(n_documents)
    for _ in range(n_iterations):
        update_assignments(phi, words, y, beta, alpha, mean, covariance, noise, multipliers)
        counts = np.einsum("dnk,dnv->kv", phi, np.eye(n_words)[words]) + word_prior
        beta = update_topics(beta, counts, strength)
        A, second_moment = compute_moments(phi)
        covariance = np.linalg.inv(np.eye(n_topics) + second_moment / noise)  # Eq. 28.
        both = solve_svr(A, covariance, y, noise, C, epsilon, both)
        solution = np.subtract(*both.reshape(2, -1))
        mean = covariance @ A.T @ (solution + y / noise)
        # Damping has the same fixed points, and keeps the multipliers from alternating.
        multipliers += 0.2 * (solution - multipliers)
        fitted = np.trace(second_moment @ (np.outer(mean, mean) + covariance))
        noise = (y @ y - 2 * y @ A @ mean + fitted) / n_documents  # Eq. 26.
    return beta, mean, noise
