import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal

from sktopic import _simd as simd


def lanewise(operation, values):
    @njit
    def run(values, out):
        for i in range(0, len(values), simd.LANES):
            simd.store(out, i, operation(simd.load(values, i)))

    out = np.empty_like(values)
    run(values, out)
    return out


@pytest.mark.parametrize(
    ("operation", "reference", "values"),
    [
        (simd.exp, np.exp, np.linspace(-87, 88, 4096)),
        (simd.log, np.log, np.geomspace(1e-37, 1e38, 4096)),
        (simd.log, np.log, np.linspace(0.5, 2, 4096)),
        (simd.sqrt, np.sqrt, np.geomspace(1e-30, 1e30, 64)),
    ],
)
def test_functions_are_accurate_to_single_precision(operation, reference, values):
    values = values.astype(np.float32)
    assert_allclose(lanewise(operation, values), reference(values.astype(float)), rtol=4e-7)


def test_arithmetic_and_reductions():
    @njit
    def run(values, out):
        x, y = simd.load(values, 0), simd.load(values, 16)
        x += 1
        simd.store(out, 0, simd.where_positive(y, 2 * x - y / 4, simd.maximum(x, 0.5)))
        simd.store(out, 16, simd.fold(x, y))
        return simd.total(y), simd.largest(y)

    values = np.random.default_rng(0).integers(-9, 9, 32).astype(np.float32)
    out = np.empty_like(values)
    x, y = values[:16] + 1, values[16:]
    assert run(values, out) == (y.sum(), y.max())
    assert_array_equal(out[:16], np.where(y > 0, 2 * x - y / 4, np.maximum(x, 0.5)))
    assert_array_equal(out[16:], np.r_[x, y].reshape(16, 2).sum(axis=1))


def test_padded_rows_are_aligned():
    table = simd.padded_zeros(3, 17)
    assert table.shape == (3, 32)
    assert table.ctypes.data % 64 == 0
