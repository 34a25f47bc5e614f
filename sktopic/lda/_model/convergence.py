"""The stopping rule."""

import math
from dataclasses import dataclass, field

# Changes are averaged over this many iterations.
_WINDOW = 2
_STALL_ITERATIONS = 40


@dataclass
class History:
    """The objective per token in each iteration, and whether it has converged."""

    tol: float
    objectives: list[float] = field(default_factory=list)
    # The objective without the target's terms.
    word_terms: list[float] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.objectives)

    def record(self, objective: float, word_term: float = 0.0) -> None:
        self.objectives.append(objective)
        self.word_terms.append(word_term)

    @property
    def converged(self) -> bool:
        """Whether the best objective gains less than `tol` an iteration and is not gathering pace.

        A max-margin loss is rough enough to hide the topics' progress, so their own terms must
        have come to rest too. Where the margins cannot be met they never do, and the fit ends
        once the best objective has stalled for much longer.
        """
        if len(self) <= 2 * _WINDOW:
            return False
        early, middle, last = (max(self.objectives[: len(self) - i * _WINDOW]) for i in (2, 1, 0))
        if last - self.objectives[-1] > abs(last):
            return False  # It has diverged.
        if last - max(self.objectives[:-_STALL_ITERATIONS], default=-math.inf) < self.tol:
            return True
        drift = abs(self.word_terms[-1] - self.word_terms[-1 - _WINDOW])
        return max(last - middle, drift) < _WINDOW * self.tol and last - middle <= middle - early
