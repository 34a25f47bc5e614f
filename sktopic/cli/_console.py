"""Results go to standard output; progress, notes and errors to standard error."""

import re
import sys
import time
from typing import TextIO

# Users' words are printed, and must not be able to move the cursor or retitle the window.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_COUNTS = 3


class Console:
    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._last_progress = time.monotonic()

    @property
    def shows_bars(self) -> bool:
        return not self._quiet and sys.stderr.isatty()

    def say(self, text: str = "") -> None:
        _write(text, sys.stdout)

    def warn(self, text: str) -> None:
        _write(text, sys.stderr)

    def step(self, text: str) -> None:
        self._last_progress = time.monotonic()
        if not self._quiet:
            _write(f"{text} ...", sys.stderr)

    def count(self, n_rows: int) -> None:
        """Show how far a step has come, if it is a long one."""
        if time.monotonic() - self._last_progress > _SECONDS_BETWEEN_COUNTS:
            self.step(f"  {n_rows:,} rows")


def _write(text: str, stream: TextIO) -> None:
    # A console that lacks a character must not end the run.
    encoding = stream.encoding or "utf-8"
    text = _CONTROLS.sub(" ", text).encode(encoding, "replace").decode(encoding)
    print(text, file=stream, flush=True)
