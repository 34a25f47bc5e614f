"""Counts the documents with a mention in each cell of a group and a period."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from sktopic.inspection._mentions import Mentions

Array = np.ndarray


class CellCounts(NamedTuple):
    """The cells that have documents, by group and then by period.

    `counts` and `other_lengths`, the total length of the documents apart from a variable's own
    mentions, have shape (n_variables, n_cells). The others have shape (n_cells,).
    """

    groups: Array
    periods: Array
    sizes: Array
    counts: Array
    other_lengths: Array

    @property
    def prevalence(self) -> Array:
        return self.counts / self.sizes

    def compute_intervals(self, confidence: float = 0.95) -> tuple[Array, Array]:
        """Return Wilson's interval of each prevalence."""
        prevalence, margin = self.prevalence, stats.norm.ppf((1 + confidence) / 2) ** 2 / self.sizes
        center = (prevalence + margin / 2) / (1 + margin)
        radius = np.sqrt(margin * prevalence * (1 - prevalence) + margin**2 / 4) / (1 + margin)
        return (center - radius).clip(0, prevalence), (center + radius).clip(prevalence, 1)


def count_mentions(mentions: Mentions, groups: Array, periods: Array) -> CellCounts:
    """Count by the documents' codes of groups and periods, leaving out those with a code of -1."""
    rows = np.flatnonzero((groups >= 0) & (periods >= 0))
    if not len(rows):
        raise ValueError("No document has both a group and a time.")
    period_count = periods.max() + 1
    pairs = groups[rows] * period_count + periods[rows]
    cells, codes, sizes = np.unique(pairs, return_inverse=True, return_counts=True)
    members = sparse.csr_array((np.ones(len(rows)), (codes, rows)), (len(cells), len(groups)))
    counted = mentions.variable >= 0
    entries = mentions.length[counted], (mentions.document[counted], mentions.variable[counted])
    own_lengths = (members @ sparse.csr_array(entries, mentions.indicators.shape)).toarray()
    other_lengths = members @ mentions.document_lengths - own_lengths.T
    counts = (members @ mentions.indicators).T
    return CellCounts(cells // period_count, cells % period_count, sizes, counts, other_lengths)
