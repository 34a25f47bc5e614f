"""Temporary tables that reuse their memory."""

import threading

import numpy as np

from sktopic._simd import padded_empty


class Scratch(threading.local):
    """Memory for one table in each thread.

    Dask's workers hand freed memory back to the system at once, so a new table for every block
    would cost a third more time in page faults.
    """

    _memory = np.empty(0, np.float32)

    def table(self, n_rows: int, n_columns: int) -> np.ndarray:
        """Return aligned float32 values, which this thread's next call overwrites."""
        size = n_rows * n_columns
        if size > len(self._memory):
            self._memory = padded_empty(1, size + size // 16)[0]
        return self._memory[:size].reshape(n_rows, n_columns)
