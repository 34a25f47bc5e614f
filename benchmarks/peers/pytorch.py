"""Neural topic models in PyTorch: a standard ProdLDA, and twins of sktopic's networks.

The input is prepared before the clock starts, and Adam is the fused one.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import normalize
from torch import Tensor, nn
from torch.distributions import Dirichlet, kl_divergence
from torch.nn import functional

from benchmarks.peers._base import Peer
from benchmarks.protocol import seconds

BATCH_SIZE = 200
HIDDEN_UNITS = 100
LSTM_UNITS = 8


def dense(X: Any) -> Tensor:
    return torch.from_numpy(sparse.csr_array(X, dtype=np.float32).toarray())


def draw_gaussian(outputs: Tensor, prior_variance: float) -> tuple[Tensor, Tensor]:
    """Return a draw and the summed KL divergence."""
    mean, log_variance = outputs.chunk(2, dim=1)
    draw = mean + (log_variance / 2).exp() * torch.randn_like(mean)
    terms = (mean**2 + log_variance.exp()) / prior_variance - log_variance
    return draw, (terms + np.log(prior_variance) - 1).sum() / 2


def draw_weibull(outputs: Tensor, prior: float) -> tuple[Tensor, Tensor]:
    """Return proportions and the summed KL divergence, but for its constant."""
    log_mean, shape = outputs.chunk(2, dim=1)
    power = 1 / (functional.softplus(shape) + 0.1)
    log_scale = log_mean - torch.lgamma(1 + power)
    noise = torch.empty_like(power).exponential_().clamp(min=1e-8)
    divergence = prior * (np.euler_gamma * power - log_scale) - power.log() + log_mean.exp()
    return (log_scale + power * noise.log()).softmax(1), divergence.sum()


class TorchProdLDA(Peer):
    """The usual recipe for ProdLDA (Srivastava and Sutton 2017); ``max_iter`` counts epochs.

    That is two softplus layers, dropout, batch normalisation in the encoder and the decoder, and
    Adam with high momentum.
    """

    learns_shift = True

    def fit(self, X: Any, y: Any = None) -> Self:
        torch.manual_seed(self.random_state)
        counts, n_topics = dense(X), self.n_components
        encoder = nn.Sequential(
            nn.Linear(X.shape[1], HIDDEN_UNITS),
            nn.Softplus(),
            nn.Linear(HIDDEN_UNITS, HIDDEN_UNITS),
            nn.Softplus(),
            nn.Dropout(0.2),
            nn.Linear(HIDDEN_UNITS, 2 * n_topics),
            nn.BatchNorm1d(2 * n_topics),
        )
        topics = nn.Linear(n_topics, X.shape[1], bias=False)
        decoder = nn.Sequential(nn.Dropout(0.2), topics, nn.BatchNorm1d(X.shape[1]))
        for normalisation in encoder[-1], decoder[-1]:
            normalisation.weight.requires_grad_(False)
            normalisation.bias.requires_grad_(self.learns_shift)
        parameters = [*encoder.parameters(), *decoder.parameters()]
        optimizer = torch.optim.Adam(parameters, 2e-3, betas=(0.99, 0.99), fused=True)

        def train() -> None:
            for _ in range(self.max_iter):
                for rows in torch.randperm(len(counts)).tensor_split(-(-len(counts) // BATCH_SIZE)):
                    batch = counts[rows]
                    logits, divergence = draw_gaussian(encoder(batch), 1 - 1 / n_topics)
                    likelihood = (batch * decoder(logits.softmax(1)).log_softmax(1)).sum()
                    optimizer.zero_grad()
                    ((divergence - likelihood) / len(rows)).backward()
                    optimizer.step()

        self.fit_seconds_ = seconds(train)
        self.components_ = topics.weight.detach().T.double().softmax(1).numpy()
        return self


class TorchProdLDAWithoutShift(TorchProdLDA):
    """The common variant whose batch normalisation learns nothing, which favours frequent words."""

    learns_shift = False


class Twin(nn.Module):
    """The default network of one of sktopic's models, without the priors on its topics.

    The first layer reads sparse rows, and the mixture takes logarithms of the present words alone.
    """

    def __init__(self, model: str, n_words: int, n_topics: int, prior: float = 0.3) -> None:
        super().__init__()
        self.model, self.n_topics, self.prior = model, n_topics, prior
        self.is_gaussian = model in ("NVDM", "ProdLDA")
        n_outputs = 2 * n_topics if self.is_gaussian or model == "Weibull" else n_topics
        self.embedding = nn.EmbeddingBag(
            n_words, HIDDEN_UNITS, mode="sum", include_last_offset=True
        )
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.bias = nn.Parameter(torch.zeros(HIDDEN_UNITS))
        self.head = nn.Sequential(
            nn.Softplus(), nn.Linear(HIDDEN_UNITS, n_outputs, bias=False), nn.BatchNorm1d(n_outputs)
        )
        self.decoder = nn.Linear(n_topics, n_words) if self.is_gaussian else None
        if not self.is_gaussian:
            self.topics = nn.Parameter(0.02 * torch.randn(n_topics, n_words))
            self.topics_after = torch.arange(n_topics - 1, 0, -1)
        if "R" in model:
            self.lstm = nn.LSTM(1, LSTM_UNITS, batch_first=True)
            self.readout = nn.Parameter(torch.zeros(LSTM_UNITS))

    def forward(self, counts: sparse.csr_array, inputs: sparse.csr_array) -> Tensor:
        """Return the batch's loss."""
        starts, words = (torch.from_numpy(i).long() for i in (counts.indptr, counts.indices))
        documents = torch.repeat_interleave(starts.diff())
        hidden = self.embedding(words, starts, torch.from_numpy(inputs.data))
        outputs = self.head(hidden + self.bias)
        if self.model == "NVDM":
            latent, divergence = draw_gaussian(outputs, 1.0)
        elif self.model == "ProdLDA":
            logits, divergence = draw_gaussian(outputs, (1 - 1 / self.n_topics) / self.prior)
            latent = logits.softmax(1)
        elif self.model == "Weibull":
            latent, divergence = draw_weibull(outputs, self.prior)
        else:
            latent, divergence = self.break_sticks(functional.softplus(outputs) + 1e-3)
        if self.is_gaussian:
            log_probabilities = self.decoder(latent).log_softmax(1)[documents, words]
        else:
            log_probabilities = (latent @ self.topics.softmax(1))[documents, words].log()
        return (divergence - torch.from_numpy(counts.data) @ log_probabilities) / len(latent)

    def break_sticks(self, shapes: Tensor) -> tuple[Tensor, Tensor]:
        a, b = shapes[:, :-1], shapes.flip(1).cumsum(1).flip(1)[:, 1:]
        if self.model.startswith("B"):
            sticks = torch.distributions.Beta(a, b, validate_args=False).rsample()
            prior = torch.full((self.n_topics,), self.prior)
            divergence = kl_divergence(Dirichlet(shapes, False), Dirichlet(prior, False))
        else:
            sticks = (1 - torch.rand_like(a).clamp(1e-4, 1 - 1e-4) ** (1 / b)) ** (1 / a)
            harmonic = torch.digamma(b + 1) + np.euler_gamma
            rest = (self.prior * self.topics_after - 1) * torch.log1p(-sticks.clamp(max=1 - 1e-6))
            divergence = (self.prior / a - 1) * harmonic + (a * b).log() + 1 / b - rest
        logits = sticks.logit(1e-6)
        if "R" in self.model:
            states, _ = self.lstm((logits + self.topics_after.log()).sigmoid()[..., None])
            logits = logits + states @ self.readout
        left = functional.pad(functional.logsigmoid(-logits).cumsum(1), (1, 0))
        return (
            left + functional.pad(functional.logsigmoid(logits), (0, 1))
        ).exp(), divergence.sum()


def twin_epoch(model: str, X: Any, n_topics: int) -> Callable[[], None]:
    """Return a function that trains a `Twin` for one epoch, on batches that are cut beforehand."""
    torch.manual_seed(0)
    counts = sparse.csr_array(X, dtype=np.float32).sorted_indices()
    inputs = normalize(counts.log1p())
    parts = np.array_split(np.arange(X.shape[0]), -(-X.shape[0] // BATCH_SIZE))
    batches = [(counts[rows], inputs[rows]) for rows in parts]
    twin = Twin(model, X.shape[1], n_topics)
    optimizer = torch.optim.Adam(twin.parameters(), 0.01, betas=(0.9, 0.99), fused=True)

    def train(batches: list = batches) -> None:
        for batch in batches:
            optimizer.zero_grad()
            loss = twin(*batch)
            loss.backward()
            optimizer.step()
        if not loss.isfinite():
            raise FloatingPointError(f"The twin of {model} diverged, so its time means nothing.")

    train(batches[:5])
    return train
