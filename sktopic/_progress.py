"""The progress bar that ``verbose`` shows."""

import sys
import time
from typing import Self

_WIDTH = 24
_SECONDS_BETWEEN_DRAWS = 0.1


class Progress:
    """A context that draws one line on standard error, or nothing unless `verbose`."""

    def __init__(self, label: str, n_steps: int, verbose: int) -> None:
        self._label, self._n_steps, self._verbose = label, n_steps, verbose
        self._line = ""
        self._started = time.monotonic()
        self._drawn = -float("inf")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._line:
            print(self._line, file=sys.stderr, flush=True)

    def update(self, step: int, objective: float) -> None:
        """Report that `step` of at most `n_steps` steps are done."""
        if not self._verbose:
            return
        now = time.monotonic()
        bar = "#" * (_WIDTH * step // max(self._n_steps, 1))
        self._line = (
            f"\r{self._label} [{bar:<{_WIDTH}}] {step}/{self._n_steps}"
            f" objective {objective:<12.6g} {now - self._started:.1f} s"
        )
        if now - self._drawn >= _SECONDS_BETWEEN_DRAWS:
            print(self._line, end="", file=sys.stderr, flush=True)
            self._drawn = now
