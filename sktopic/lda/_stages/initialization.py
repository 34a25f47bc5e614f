"""The initial topics: the principal axes of each group's documents, rotated to be sparse.

Every document is then shared among the axes that it lies along, and gives them all of its words.
That finds nearly the same subjects from every seed and in any order of the documents. On short
texts it finds better ones than EM, which tends to put each rare word in one topic by chance.
"""

import numpy as np
from numpy.linalg import norm
from scipy.cluster.hierarchy import linkage

from sktopic._sparse import product, row_sums
from sktopic._threads import Threads
from sktopic.lda._data.corpus import Corpus
from sktopic.lda._data.documents import Documents

Array = np.ndarray

POWER_STEPS = 5
# A subject that people put in several ways has an axis for each. So topics that EM will hardly
# change get spare axes, and those with at least this cosine are merged.
_AXES_PER_TOPIC, _MERGE_COSINE = 2, 0.3
# Rounds of spherical k-means after that, which turn axes of single words into subjects.
_REFINEMENT_STEPS = 2
_ROTATION_STEPS = 20
_ROTATION_WORDS = 1000
# Sharing whole documents blurs the topics, so each word's preference is raised to this power.
_SHARPNESS = 1.5
_NOISE = 0.05
# A seeded topic gets this part of an even share of every document, so that it is never all seeds.
_SEEDED_SHARE = 0.5


def initialize_counts(
    corpus: Corpus,
    topic_groups: Array,
    seeds: Array,
    scales: Array,
    unit: float,
    background_share: float,
    n_steps: int,
    random: np.random.Generator,
) -> Array:
    """Return counts of shape (n_words, n_topics) that sum to 1.

    `seeds` has the same shape, and holds each seeded topic's strength at its seed words. The words
    count by `scales`, and an average text weighs `unit`. The corpus's word distribution has the
    `background_share` of each topic. With ``n_steps=0`` the axes are random.
    """
    axes, is_seeded = np.zeros(seeds.shape, np.float32), seeds.any(axis=0)
    if is_seeded.any():
        axes = _expand_seeds(corpus, seeds, topic_groups, scales)
    # A group's only topic takes all of its documents.
    is_alone = np.bincount(topic_groups)[topic_groups] == 1
    axes[:, is_alone & ~is_seeded] = 1
    is_free = ~is_seeded & ~is_alone
    if is_free.any():
        known, known_groups = _normalize_columns(axes[:, is_seeded]), topic_groups[is_seeded]
        find_axes = _find_principal_axes if background_share else _find_subject_axes
        groups = topic_groups[is_free]
        found = find_axes(corpus, groups, known, known_groups, scales, n_steps, random)
        # The seeds' strengths are relative to the median unseeded axis.
        axes[:, is_free] = found / (np.median(norm(found, axis=0)) + 1e-30) if known.size else found

    sums = corpus.map_sum(_distribute_documents, axes * scales[:, None], topic_groups)
    counts = sums["counts"].astype(np.float64)
    same_group = np.equal.outer(topic_groups, topic_groups).astype(np.float64)
    counts[:, is_seeded] += counts @ (_SEEDED_SHARE * same_group / same_group.sum(0))[:, is_seeded]
    # Smooth rare words: each topic gets one more token, in proportion to its size.
    sizes = counts.sum(axis=0) + 1e-3 * counts.sum() / len(topic_groups) + 1e-30
    counts += sizes * same_group.sum(axis=0) / max(sums["tokens"] / unit, 1.0)
    sharp = (counts / sizes) ** _SHARPNESS * sizes
    if background_share:
        background = counts.sum(axis=1, keepdims=True) * (background_share / counts.sum())
        sharp = ((1 - background_share) * sharp / sharp.sum(axis=0) + background) * sizes
    # Noise separates topics that the documents are too few to tell apart.
    ranks = np.arange(len(topic_groups)) - np.searchsorted(topic_groups, topic_groups)
    sharp *= 1 + _NOISE * random.random((len(scales), ranks.max() + 1), np.float32)[:, ranks]
    counts = sharp * (counts @ same_group) / (sharp @ same_group)
    return counts / (counts.sum(axis=0) @ same_group / same_group.sum(axis=0)) / len(topic_groups)


def _compute_excess(
    corpus: Corpus, axes: Array, groups: Array, scales: Array
) -> tuple[Array, Array]:
    """Return the words that each axis's documents use more than their group, and their share."""
    counts = corpus.map_sum(_distribute_documents, axes * scales[:, None], groups)["counts"] + 1e-30
    overall = counts @ np.equal.outer(groups, groups).astype(np.float32)
    excess = _normalize_columns(np.sqrt(counts)) - _normalize_columns(np.sqrt(overall))
    return np.maximum(excess, 0), counts.sum(axis=0) / overall.sum(axis=0)


def _expand_seeds(corpus: Corpus, seeds: Array, groups: Array, scales: Array) -> Array:
    """Return axes of the seeds, and of the words by which the documents that hold them differ."""
    # Free topics get the documents without seeds.
    axes = np.where(seeds.any(axis=0), _normalize_columns(seeds), 1e-6)
    excess, _ = _compute_excess(corpus, axes, groups, scales)
    excess[seeds.any(axis=1)] = 0
    return ((axes + _normalize_columns(excess)) * seeds.max(axis=0)).astype(np.float32)


def _find_subject_axes(
    corpus: Corpus,
    groups: Array,
    known: Array,
    known_groups: Array,
    scales: Array,
    n_steps: int,
    random: np.random.Generator,
) -> Array:
    """Return axes that are good enough for final topics, from spare principal axes."""
    spare = np.repeat(groups, _AXES_PER_TOPIC)
    # The refinement makes up for one power step.
    axes = _find_principal_axes(corpus, spare, known, known_groups, scales, n_steps - 1, random)
    counts = corpus.map_sum(_distribute_documents, axes * scales[:, None], spare)["counts"]
    masks = (spare == group for group in np.unique(groups))
    axes = np.hstack([_select_axes(axes[:, mask], counts[:, mask]) for mask in masks])
    # Beside seeded topics, which draw most documents, the refinement would repeat their subjects.
    for _ in range(0 if known.size else _REFINEMENT_STEPS):
        excess, shares = _compute_excess(corpus, axes, groups, scales)
        axes = _normalize_columns(excess) / (shares + np.float32(1e-9))
    return axes


def _normalize_columns(columns: Array) -> Array:
    return columns / (norm(columns, axis=0) + 1e-30)


def _find_principal_axes(
    corpus: Corpus,
    groups: Array,
    known: Array,
    known_groups: Array,
    scales: Array,
    n_steps: int,
    random: np.random.Generator,
) -> Array:
    """Return a non-negative axis for each of the ascending `groups`, orthogonal to `known`."""
    names, sizes = np.unique(groups, return_counts=True)
    # Every group starts from the same vectors, so that the names of classes play no part.
    noise = random.random((len(scales), sizes.max()), np.float32) - np.float32(0.5)
    blocks, column = [noise[:, :size] for size in sizes], scales.astype(np.float32)[:, None]
    taken = [_orthogonalize_columns(known[:, known_groups == name]) for name in names]
    for _ in range(n_steps):
        widths = [block.shape[1] for block in blocks]
        arguments = np.hstack(blocks) * column, np.repeat(names, widths), scales
        products = corpus.map_sum(_multiply_covariance, *arguments) * column
        blocks = np.hsplit(products, np.cumsum(widths)[:-1])
        blocks = [
            _orthogonalize_columns(block - own @ (own.T @ block) if own.size else block)
            for block, own in zip(blocks, taken, strict=True)
        ]
    axes = []
    for block, size in zip(blocks, sizes, strict=True):
        # A corpus of low rank has too few axes.
        spare = noise[:, block.shape[1] : size] / np.float32(np.sqrt(len(noise)))
        axes += [_rotate_varimax(block), spare]
    rotated = np.hstack(axes)
    return np.maximum(rotated * np.copysign(1, (rotated * rotated * rotated).sum(axis=0)), 0)


def _select_axes(axes: Array, counts: Array) -> Array:
    """Merge the axes whose documents' word `counts` deviate alike, and keep the most distinct."""
    counts, n_topics = counts + np.float32(1e-30), axes.shape[1] // _AXES_PER_TOPIC
    sizes, overall = counts.sum(axis=0), counts.sum(axis=1, keepdims=True)
    deviations = np.sqrt(counts / sizes) - np.sqrt(overall / overall.sum())
    products = (deviations.T @ deviations).astype(np.float64)
    lengths = np.sqrt(products.diagonal()) + 1e-30
    distances = np.maximum(1 - products / np.outer(lengths, lengths), 0)
    tree = linkage(distances[np.triu_indices(len(sizes), 1)], "average")[: len(sizes) - n_topics]
    # SciPy's cut_tree would take a tenth of a small fit.
    clusters = dict(enumerate(np.eye(len(sizes), dtype=np.float32)))
    for new, (first, second, distance, _) in enumerate(tree.tolist(), len(sizes)):
        if distance < 1 - _MERGE_COSINE:
            clusters[new] = clusters.pop(int(first)) + clusters.pop(int(second))
    members = np.array(sorted(clusters.values(), key=np.argmax)).T
    members = members[:, np.sort(np.argsort(-(lengths**2 * sizes) @ members)[:n_topics])]
    # An axis that drew few words is lengthened, or the first would take most of every document.
    return axes @ members / (sizes @ members / overall.sum() + 1e-9)


def _multiply_covariance(
    part: Documents, threads: Threads, axes: Array, groups: Array, scales: Array
) -> Array:
    """Return Xᵀ diag(w) X `axes`, where w is a document's weight over its squared length."""
    weights = part.group_weights * part.compute_inverse_norms(scales)[:, None] ** 2
    positions = product(part.counts, axes, threads) * weights.astype(np.float32).take(
        groups, axis=1, mode="clip"
    )
    return product(part.by_word, positions, threads)


def _distribute_documents(
    part: Documents, threads: Threads, axes: Array, groups: Array
) -> dict[str, Array]:
    positions = product(part.counts, axes, threads) + np.float32(1e-20)
    shares = positions / (positions @ np.equal.outer(groups, groups).astype(np.float32))
    lengths = row_sums(part.counts.indptr, part.counts.data)
    shares *= (part.group_weights / np.sqrt(np.maximum(lengths, 1e-12))[:, None]).take(
        groups, axis=1, mode="clip"
    )
    counts = product(part.by_word, shares, threads)
    return {"counts": counts, "tokens": lengths @ part.topic_weights}


def _orthogonalize_columns(vectors: Array) -> Array:
    """Return a basis of the columns' span, the directions in which they are longest first."""
    if not vectors.any():
        return vectors[:, :0]
    vectors = vectors / max(vectors.max(), -vectors.min())
    values, rotation = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    real = np.flatnonzero(values > 1e-6 * values[-1])[::-1]
    return vectors @ (rotation[:, real] / np.sqrt(values[real])).astype(np.float32)


def _rotate_varimax(axes: Array) -> Array:
    heaviest = axes[np.argsort(np.einsum("vk,vk->v", axes, axes), kind="stable")[-_ROTATION_WORDS:]]
    rotation = np.eye(axes.shape[1], dtype=np.float32)
    mean = np.full(len(heaviest), 1 / len(heaviest), np.float32)
    for _ in range(_ROTATION_STEPS if axes.shape[1] > 1 else 0):
        rotated = heaviest @ rotation
        squares = rotated * rotated
        squares -= mean @ squares
        squares *= rotated
        left, _, right = np.linalg.svd(heaviest.T @ squares)
        rotation = left @ right
    return axes @ rotation
