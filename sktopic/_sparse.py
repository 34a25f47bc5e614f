"""Checked sparse counts: views of them, sums along their rows, and products on threads."""

import numpy as np
from scipy import sparse

from sktopic._jit import kernel
from sktopic._simd import LANES, broadcast, load, padded_copy, padded_empty, store
from sktopic._threads import Threads

Array = np.ndarray

# A task for a thread, in non-zeros, and what a row costs besides.
ENTRIES_PER_TASK = 2**16
_ROW_COST = 16


def csr_from(data: Array, indices: Array, pointers: Array, n_columns: int) -> sparse.csr_array:
    """Wrap arrays as they are; SciPy's constructor would copy views of larger arrays."""
    matrix = sparse.csr_array((len(pointers) - 1, n_columns), dtype=data.dtype)
    matrix.data, matrix.indices, matrix.indptr = data, indices, pointers
    return matrix


def only_words(counts: sparse.csr_array, words: Array) -> sparse.csr_array:
    """Renumber the columns of `counts`, all of whose entries lie in the ascending `words`."""
    columns = np.empty(counts.shape[1], np.int32)
    columns[words] = np.arange(len(words))
    return csr_from(counts.data, columns.take(counts.indices), counts.indptr, len(words))


def occurring(counts: sparse.csr_array) -> Array:
    """Return whether each word occurs."""
    occurs = np.zeros(counts.shape[1], bool)
    occurs[counts.indices] = True
    return occurs


def row_view(counts: sparse.csr_array, rows: slice) -> sparse.csr_array:
    """Return consecutive rows without copying their entries."""
    start, stop, _ = rows.indices(counts.shape[0])
    if stop - start == counts.shape[0]:
        return counts
    pointers = counts.indptr[start : stop + 1]
    entries = slice(pointers[0], pointers[-1])
    return csr_from(
        counts.data[entries], counts.indices[entries], pointers - pointers[0], counts.shape[1]
    )


def task_slices(pointers: Array, entries: float = ENTRIES_PER_TASK) -> list[slice]:
    """Cut the rows of a compressed matrix into an even number of tasks of about equal cost.

    The cuts never depend on the number of threads, so neither do sums over the slices.
    """
    work = pointers + _ROW_COST * np.arange(len(pointers))
    if work[-1] <= entries:
        return [slice(0, len(work) - 1)]
    n_slices = 2 * int(np.ceil(work[-1] / entries / 2))
    inner = np.searchsorted(work, np.arange(1, n_slices) * (work[-1] / n_slices))
    edges = sorted({0, *inner.tolist(), len(work) - 1})
    return list(map(slice, edges[:-1], edges[1:]))


def product(matrix: sparse.csr_array, table: Array, threads: Threads) -> Array:
    """Return ``matrix @ table`` in float32, several times faster than SciPy does."""
    n_columns = table.shape[1]
    if n_columns % LANES or table.dtype != np.float32 or not table.flags.c_contiguous:
        table = padded_copy(table)
    out = padded_empty(matrix.shape[0], n_columns)

    def multiply(rows: slice) -> None:
        pointers = matrix.indptr[rows.start : rows.stop + 1]
        _multiply(pointers, matrix.indices, matrix.data, table, out[rows])

    # An entry costs a fraction of what it does in the E-step.
    threads.map(multiply, task_slices(matrix.indptr, 4 * ENTRIES_PER_TASK))
    return out[:, :n_columns]


def scale_entries(matrix: sparse.csr_array, by_row: Array, by_column: Array) -> sparse.csr_array:
    data = _scaled(matrix.indptr, matrix.indices, matrix.data, by_row, by_column)
    return csr_from(data, matrix.indices, matrix.indptr, matrix.shape[1])


@kernel
def _multiply(pointers: Array, indices: Array, values: Array, table: Array, out: Array) -> None:
    width = table.shape[1]
    for row in range(len(out)):
        start, stop = np.intp(pointers[row]), np.intp(pointers[row + 1])
        for k in range(0, width, LANES):
            # Two sums, so that neither waits for the other's last addition.
            even = odd = broadcast(0.0)
            for entry in range(start, stop - 1, 2):
                first, second = np.uintp(entry), np.uintp(entry + 1)
                even += values[first] * load(table, indices[first] * width + k)
                odd += values[second] * load(table, indices[second] * width + k)
            if (stop - start) % 2:
                even += values[stop - 1] * load(table, indices[stop - 1] * width + k)
            store(out, row * width + k, even + odd)


@kernel
def _scaled(pointers: Array, indices: Array, values: Array, rows: Array, columns: Array) -> Array:
    out = np.empty_like(values)
    for row in range(len(rows)):
        for entry in range(np.uintp(pointers[row]), np.uintp(pointers[row + 1])):
            out[entry] = values[entry] * rows[row] * columns[np.uintp(indices[entry])]
    return out


@kernel
def row_squares(pointers: Array, indices: Array, values: Array, factors: Array) -> Array:
    sums = np.empty(len(pointers) - 1)
    for row in range(len(sums)):
        running = 0.0
        for entry in range(np.uintp(pointers[row]), np.uintp(pointers[row + 1])):
            running += (values[entry] * factors[np.uintp(indices[entry])]) ** 2
        sums[row] = running
    return sums


@kernel
def row_sums(pointers: Array, values: Array) -> Array:
    sums = np.empty(len(pointers) - 1)
    for row in range(len(sums)):
        running = 0.0
        for entry in range(np.uintp(pointers[row]), np.uintp(pointers[row + 1])):
            running += values[entry]
        sums[row] = running
    return sums
