"""A hold on the threads that BLAS would start by itself.

The OpenBLAS of NumPy's and SciPy's wheels has one limit for the whole process. A block of
``threadpool_limits``, as in scikit-learn's KMeans, notes that limit on entry and writes it back on
exit, so a block that another thread opens during our hold would make the hold permanent. But
threadpoolctl ignores other threads' changes while a block is open. That shows us such a block, and
we lift the hold after it has closed.

One gap cannot be closed from here: threadpoolctl takes no lock between noting the limit and
claiming it, so a block that opens in the very microseconds in which we lift the hold goes unseen.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache

from threadpoolctl import LibController, ThreadpoolController

_SECONDS_BETWEEN_TRIES = 0.002
# The other thread may be waiting for our result inside its block, so the caller cannot wait long.
_SECONDS_OF_PATIENCE = 0.5


@cache
def _all_libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _libraries(per_thread: bool) -> ThreadpoolController:
    """Return the libraries that have a limit for each thread, or those with one for the process."""
    blas = _all_libraries()
    openmp = blas.select(internal_api="openblas").select(threading_layer="openmp")
    local = [lib["filepath"] for lib in blas.select(internal_api="mkl").info() + openmp.info()]
    shared = [lib["filepath"] for lib in blas.info() if lib["filepath"] not in local]
    return blas.select(filepath=local if per_thread else shared)


def limit_this_thread() -> AbstractContextManager[object]:
    return _libraries(per_thread=True).limit(limits=1)


def _brief_claim() -> AbstractContextManager[object]:
    """A block that sets no limit; leaving it gives up the claim that setting one makes."""
    return _libraries(per_thread=False).select(filepath=[]).limit()


def _set_limit(library: LibController, limit: int) -> bool:
    """Return whether the change took effect."""
    library.set_num_threads(limit)
    return library.num_threads == limit


class _SharedLimit:
    """Overlapping fits share the process's limit, and the last one lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders: list[int] = []
        self._lowered_from: dict[LibController, int] = {}
        self._is_waiting = False

    def __enter__(self) -> None:
        with self._lock, _brief_claim():
            for library in _libraries(per_thread=False).lib_controllers:
                limit = library.num_threads
                if limit and limit > 1 and _set_limit(library, 1):
                    self._lowered_from[library] = limit
            self._holders.append(threading.get_ident())

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._holders.remove(threading.get_ident())
            if self._try_to_lift() or self._is_waiting:
                return
            waiter = threading.Thread(target=self._lift_when_free, daemon=True)
            waiter.start()
            self._is_waiting = True
        waiter.join(_SECONDS_OF_PATIENCE)

    def forget_other_threads(self) -> None:
        """Only the thread that forks lives on in the child."""
        self._lock, self._is_waiting = threading.Lock(), False
        self._holders = [holder for holder in self._holders if holder == threading.get_ident()]

    def _try_to_lift(self) -> bool:
        """Return whether nothing is left to do, at least until the present holders leave."""
        if self._holders or not self._lowered_from:
            return True
        with _brief_claim():
            for library, original in list(self._lowered_from.items()):
                found = library.num_threads
                # Only a change shows whether a block is open. A limit that is not ours stays.
                if _set_limit(library, original if found == 1 else 1):
                    library.set_num_threads(original if found == 1 else found)
                    del self._lowered_from[library]
        return not self._lowered_from

    def _lift_when_free(self) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_TRIES)
            with self._lock:
                if self._try_to_lift():
                    self._is_waiting = False
                    return


_shared_limit = _SharedLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared_limit.forget_other_threads)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS on the calling thread, so that `n_jobs` alone decides the cores used."""
    with _shared_limit, limit_this_thread():
        yield
