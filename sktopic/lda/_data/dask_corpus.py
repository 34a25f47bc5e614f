"""A corpus whose parts stay on Dask's workers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from sktopic._blas import single_threaded_blas
from sktopic._dask import Box, reduced, scheduler, shared, task
from sktopic._simd import LANES, padded_copy
from sktopic._threads import Threads
from sktopic.lda._data.corpus import LocalCorpus, Result, add_statistics

if TYPE_CHECKING:
    from dask.delayed import Delayed


def _realign_tables(value: Any) -> Any:
    """Copy the tables in a call. They arrive straddling cache lines, which slows the kernels."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_realign_tables, value))
    is_table = isinstance(value, np.ndarray) and value.dtype == np.float32 and value.ndim == 2
    return padded_copy(value) if is_table and value.shape[1] % LANES == 0 else value


def _map_block(block: Box, call: Box) -> Box:
    with single_threaded_blas():
        return Box(LocalCorpus(block.value, Threads()).map(*_realign_tables(call.value)).parts)


def _sum_block(block: Box, call: Box) -> Box:
    with single_threaded_blas():
        return Box(LocalCorpus(block.value, Threads()).map_sum(*_realign_tables(call.value)))


def _add_results(*results: Box) -> Box:
    return Box(reduce(add_statistics, (result.value for result in results)))


@dataclass
class DaskCorpus:
    """Each block is a delayed list of parts, kept on a worker and rebuilt if that is lost.

    A task uses one thread, since Dask already runs one for each core.
    """

    blocks: list["Delayed"]
    # The worker that each block prefers, if any.
    workers: list[str] | None = None

    def map(self, function: Callable[..., object], *arguments: object) -> Self:
        import dask

        tasks = self._create_tasks(_map_block, function, *arguments)
        return replace(self, blocks=list(dask.persist(*tasks, scheduler=scheduler())))

    def map_sum(self, function: Callable[..., Result | None], *arguments: object) -> Result:
        results = self._create_tasks(_sum_block, function, *arguments)
        return reduced(_add_results, results).compute(scheduler=scheduler()).value

    def _create_tasks(self, operation: Callable[..., Box], *call: Any) -> list["Delayed"]:
        import dask

        parameters, tasks = shared(call), []
        for i, block in enumerate(self.blocks):
            annotations = (
                {"workers": [self.workers[i]], "allow_other_workers": True} if self.workers else {}
            )
            with dask.annotate(**annotations):
                tasks.append(task(call[0].__name__, operation, block, parameters))
        return tasks
