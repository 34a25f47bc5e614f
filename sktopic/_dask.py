"""Building and placing Dask's tasks. Dask is imported only when it is used."""

import pickle
import sys
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dask.delayed import Delayed

_FAN_IN = 4


def is_dask(X: object) -> bool:
    return hasattr(X, "__dask_graph__")


def split_partitions(collection: Any) -> list["Delayed"]:
    """Return a task for each partition of a Dask array, Series or bag.

    The graph is not optimised. Dask would give each column of a frame its own copy of a shuffle,
    and the order of the rows differs between copies.
    """
    partitions = collection.to_delayed(optimize_graph=False)
    return partitions if isinstance(partitions, list) else partitions.ravel().tolist()


def find_unordered_shuffles(collection: Any) -> set[str]:
    """Return the names of the pending shuffles whose row order changes in each computation."""
    graph = split_partitions(collection)[0].__dask_graph__()
    names = {str(key[0] if isinstance(key, tuple) else key) for key in graph}
    has_disk_shuffle = any(name.startswith("zpartd") for name in names)
    return {
        name
        for name in names
        if name.startswith("shuffle-barrier") or (has_disk_shuffle and "diskshuffle" in name)
    }


class Box:
    """Hides a value from Dask, which would otherwise search and rebuild its containers."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        """Dask decides by this what to move between workers, and what to spill."""
        arrays: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(self.value, protocol=5, buffer_callback=arrays.append)
        return len(rest) + sum(array.raw().nbytes for array in arrays)


def task(name: str, function: Callable[..., object], *arguments: object) -> "Delayed":
    """Delay a call. Dask learns how long tasks take, and shows them, by `name`."""
    import dask

    key = f"{name.strip('_')}-{uuid.uuid4().hex}"
    return dask.delayed(function)(*arguments, dask_key_name=key)


def shared(value: object) -> "Delayed":
    """Make one node of the graph, which travels to each worker once.

    A large value goes in pieces. Dask would advise scattering it, but scattered data cannot be
    rebuilt if a worker dies.
    """
    import dask

    limit = dask.config.get("distributed.admin.large-graph-warning-threshold", "10 MB")
    box, size = Box(value), int(0.7 * dask.utils.parse_bytes(limit))
    if scheduler() is not None or box.__sizeof__() <= size:
        return dask.delayed(box, name=f"parameters-{uuid.uuid4().hex}", traverse=False)
    whole = pickle.dumps(box, protocol=5)
    pieces = [
        task("piece", bytes, whole[i : i + size]).persist() for i in range(0, len(whole), size)
    ]
    return task("parameters", _joined, *pieces)


def reduced(function: Callable[..., object], results: list["Delayed"]) -> "Delayed":
    """Combine results a few at a time, so that no worker has to hold them all."""
    while len(results) > 1:
        groups = (results[i : i + _FAN_IN] for i in range(0, len(results), _FAN_IN))
        results = [task("add", function, *group) for group in groups]
    return results[0]


def _joined(*pieces: bytes) -> Box:
    return pickle.loads(b"".join(pieces))


def scheduler() -> str | None:
    """Return None on a cluster, and else a local scheduler that keeps the documents' state.

    A pool of processes would drop that state after every task. The kernels release the GIL, so
    threads are as fast.
    """
    import dask

    get = dask.base.get_scheduler()
    if type(getattr(get, "__self__", None)).__name__ == "Client":
        return None
    return "synchronous" if get is dask.local.get_sync else "threads"


def assign_blocks_to_workers(blocks: list["Delayed"]) -> list[str] | None:
    """Leave blocks where they are, but for those beyond a worker's even share.

    Otherwise Dask evens out each iteration anew, and a block that moves back loses its state.
    """
    distributed = sys.modules.get("distributed")
    futures = [distributed.futures_of(block) for block in blocks] if distributed else []
    if not futures or not all(futures):
        return None
    client = futures[0][0].client
    holders = client.who_has([own[0] for own in futures])
    threads = client.nthreads()
    if not threads:
        return None
    capacity = {worker: len(blocks) * n / sum(threads.values()) for worker, n in threads.items()}
    assignments = []
    for own in futures:
        near = [worker for worker in holders[own[0].key] if capacity.get(worker, 0) >= 1]
        assignments.append(max(near or capacity, key=capacity.__getitem__))
        capacity[assignments[-1]] -= 1
    return assignments
