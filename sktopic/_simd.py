"""A vector of 16 float32 values, as a Numba type.

Numba's loop vectoriser does poorly on loops as short as a row of K topics, and it has no vector
``exp`` or ``log``. These operations emit portable LLVM vector instructions, which LLVM maps to
whatever registers the processor has. Vectors support ``+ - * /`` with each other and with scalars.
Everything but the ``padded`` functions can be called from compiled code only.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

# Its declared type keeps the typing context as a first argument, which callers do not pass.
intrinsic: Any = extending.intrinsic

LANES = 16
_ALIGNMENT = 4 * LANES

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_FUSABLE = ("contract",)


def padded(length: int) -> int:
    """Round up to a whole number of vectors."""
    return -(-length // LANES) * LANES


def _aligned(allocate: Callable[..., np.ndarray], n_rows: int, n_columns: int) -> np.ndarray:
    size = n_rows * padded(n_columns)
    memory = allocate(size + LANES, np.float32)
    start = -memory.ctypes.data % _ALIGNMENT // 4
    return memory[start : start + size].reshape(n_rows, padded(n_columns))


def padded_zeros(n_rows: int, n_columns: int) -> np.ndarray:
    """Return float32 zeros whose rows are whole vectors, none straddling two cache lines."""
    return _aligned(np.zeros, n_rows, n_columns)


def padded_empty(n_rows: int, n_columns: int) -> np.ndarray:
    """Like `padded_zeros`, for a kernel that writes every lane."""
    return _aligned(np.empty, n_rows, n_columns)


def padded_copy(values: np.ndarray) -> np.ndarray:
    """Copy a matrix, or a vector as one row, into `padded_zeros`."""
    values = np.atleast_2d(values)
    copy = padded_zeros(*values.shape)
    copy[:, : values.shape[1]] = values
    return copy


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="sktopic_vector")


_vector = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(_INTEGERS, lanes))


def _as_vectors(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    vectors = []
    for kind, value in zip(kinds, values, strict=True):
        if kind != _vector:
            scalar = context.cast(builder, value, kind, types.float32)
            value = builder.insert_element(_FLOATS(ir.Undefined), scalar, ir.IntType(32)(0))
            value = _shuffle(builder, value, value, [0] * LANES)
        vectors.append(value)
    return vectors


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Make a code generator that broadcasts scalar arguments and calls `emit` on vectors."""
    return lambda context, builder, signature, values: emit(
        builder, *_as_vectors(context, builder, signature.args, values)
    )


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSABLE)


def _choose(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _call(builder: Any, name: str, argument: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, [argument])


def _floats(value: float) -> Any:
    return ir.Constant(_FLOATS, [value] * LANES)


def _integers(value: int) -> Any:
    return ir.Constant(_INTEGERS, [value] * LANES)


_add, _multiply = _arithmetic("fadd"), _arithmetic("fmul")


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    result = _floats(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = _add(builder, _multiply(builder, result, x), _floats(coefficient))
    return result


def _emit_exp(builder: Any, x: Any) -> Any:
    """exp(x) = 2ⁿ exp(r) with |r| ≤ ln(2)/2; x is clipped so that the result is normal."""
    x = _choose("<")(builder, _floats(88.0), _choose(">")(builder, _floats(-87.0), x))
    n = _call(builder, "rint", _multiply(builder, x, _floats(1 / math.log(2))))
    # ln 2 in two parts, the first short enough for an exact product.
    for part in (0.693359375, math.log(2) - 0.693359375):
        x = _add(builder, _multiply(builder, n, _floats(-part)), x)
    series = _polynomial(builder, x, [1 / math.factorial(i) for i in range(8)])
    exponent = builder.shl(builder.add(builder.fptosi(n, _INTEGERS), _integers(127)), _integers(23))
    return _multiply(builder, series, builder.bitcast(exponent, _FLOATS))


def _emit_log(builder: Any, x: Any) -> Any:
    """ln(x) = n ln 2 + 2 artanh((m - 1)/(m + 1)) with √½ ≤ m < √2, for normal x > 0."""
    bits = builder.bitcast(x, _INTEGERS)
    root_half = int(np.float32(math.sqrt(0.5)).view(np.int32))
    n = builder.ashr(builder.sub(bits, _integers(root_half)), _integers(23))
    m = builder.bitcast(builder.sub(bits, builder.shl(n, _integers(23))), _FLOATS)
    s = builder.fdiv(builder.fsub(m, _floats(1.0)), builder.fadd(m, _floats(1.0)))
    series = _polynomial(builder, _multiply(builder, s, s), [2 / i for i in (1, 3, 5, 7, 9)])
    octaves = _multiply(builder, builder.sitofp(n, _FLOATS), _floats(math.log(2)))
    return _add(builder, _multiply(builder, s, series), octaves)


def _type_operator(first: Any, second: Any) -> Any:
    numeric = all(isinstance(kind, _VectorType | types.Number) for kind in (first, second))
    return _vector if numeric and _vector in (first, second) else None


def _define_operator(name: str, instruction: str) -> None:
    for function in (getattr(operator, name), getattr(operator, f"i{name}")):
        type_callable(function)(lambda context: _type_operator)
        for kinds in [(_VectorType,) * 2, (_VectorType, types.Number), (types.Number, _VectorType)]:
            lower_builtin(function, *kinds)(_lanewise(_arithmetic(instruction)))


_define_operator("add", "fadd")
_define_operator("sub", "fsub")
_define_operator("mul", "fmul")
_define_operator("truediv", "fdiv")


def _unary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing, x: (_vector(x), _lanewise(emit)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing, x, y: (_vector(x, y), _lanewise(emit)))


broadcast = _unary(lambda builder, x: x)
exp = _unary(_emit_exp)
log = _unary(_emit_log)
sqrt = _unary(lambda builder, x: _call(builder, "sqrt", x))
absolute = _unary(lambda builder, x: _call(builder, "fabs", x))
maximum = _binary(_choose(">"))
minimum = _binary(_choose("<"))


@intrinsic
def where_positive(typing: Any, test: Any, x: Any, y: Any) -> Any:
    """Take `x` in the lanes where `test` is above zero and `y` in the others."""

    def emit(builder: Any, test: Any, x: Any, y: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", test, _floats(0.0)), x, y)

    return _vector(test, x, y), _lanewise(emit)


def _reduction(combine: Callable[..., Any]) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        for step in (8, 4, 2, 1):
            x = combine(builder, x, _shuffle(builder, x, x, [i ^ step for i in range(LANES)]))
        return builder.extract_element(x, ir.IntType(32)(0))

    return intrinsic(lambda typing, x: (types.float32(x), _lanewise(emit)))


total = _reduction(_add)
largest = _reduction(_choose(">"))


@intrinsic
def fold(typing: Any, x: Any, y: Any) -> Any:
    """Add neighbouring lanes: the eight sums of `x`, then the eight of `y`.

    A tree of 15 folds totals 16 vectors at once, far faster than 16 calls of `total`.
    """

    def emit(builder: Any, x: Any, y: Any) -> Any:
        even, odd = (_shuffle(builder, x, y, list(range(i, 2 * LANES, 2))) for i in (0, 1))
        return builder.fadd(even, odd)

    return _vector(x, y), _lanewise(emit)


@intrinsic
def lane(typing: Any, x: Any, index: Any) -> Any:
    """Return one of the 16 values."""
    return types.float32(x, types.intp), lambda _, builder, __, values: builder.extract_element(
        *values
    )


def _is_float32_buffer(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(start, [values[1]]), _FLOATS.as_pointer())


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """Read 16 values from a flat `offset` in a C-contiguous float32 array, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4, typ=_FLOATS)

    return (_vector(array, types.intp), generate) if _is_float32_buffer(array) else None


@intrinsic
def store(typing: Any, array: Any, offset: Any, x: Any) -> Any:
    """Write 16 values at a flat `offset` in a C-contiguous float32 array, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return (types.none(array, types.intp, _vector), generate) if _is_float32_buffer(array) else None


@intrinsic
def load_first(typing: Any, array: Any, offset: Any, length: Any) -> Any:
    """Like `load`, but touch only the first `length` values; the other lanes are zero."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        limit = builder.insert_element(_INTEGERS(ir.Undefined), values[2], ir.IntType(32)(0))
        limit = _shuffle(builder, limit, limit, [0] * LANES)
        mask = builder.icmp_signed("<", ir.Constant(_INTEGERS, list(range(LANES))), limit)
        arguments = [address, ir.IntType(32)(4), mask, _floats(0.0)]
        kind = ir.FunctionType(_FLOATS, [argument.type for argument in arguments])
        name = f"llvm.masked.load.v{LANES}f32.p0"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return (
        (_vector(array, types.intp, types.int32), generate) if _is_float32_buffer(array) else None
    )
