"""Threads for compiled kernels."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar

from joblib import cpu_count

from sktopic._blas import limit_this_thread

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_threads(n_jobs: int | None) -> int:
    """Return 1 for None, all cores for -1, all but one for -2, and so on."""
    # joblib's effective_n_jobs counts its backend's workers: a whole cluster's under Dask, and one
    # in a daemon process, which may start threads though not processes.
    if n_jobs is None:
        return 1
    return n_jobs if n_jobs > 0 else max(cpu_count() + 1 + n_jobs, 1)


class Threads:
    """A context in which `map` runs on `n_jobs` threads, the caller's among them.

    Results come in the order of the items, so a sum over them is the same for every `n_jobs`.
    """

    def __init__(self, n_jobs: int | None = None) -> None:
        self.size = count_threads(n_jobs)
        # What tasks may keep for as long as the threads last.
        self.kept: dict[str, Any] = {}
        self._pool = None
        if self.size > 1:
            self._pool = ThreadPoolExecutor(self.size - 1, initializer=limit_this_thread)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._pool is not None:
            self._pool.shutdown()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if self._pool is None or len(items) < 2:
            return [function(item) for item in items]
        results: list[Any] = [None] * len(items)
        waiting = list(reversed(range(len(items))))

        def work() -> None:
            try:
                while True:
                    try:
                        index = waiting.pop()
                    except IndexError:
                        return
                    results[index] = function(items[index])
            finally:
                # After an error or Ctrl-C the other threads stop at their current item.
                waiting.clear()

        helpers = [self._pool.submit(work) for _ in range(min(self.size, len(items)) - 1)]
        work()
        for helper in helpers:
            # On a busy machine it may not have begun, and nothing is left for it.
            if not helper.cancel():
                helper.result()
        return results
