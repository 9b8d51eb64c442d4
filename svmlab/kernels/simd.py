"""Short vectors for Numba: `Lanes` is a value that LLVM keeps in SIMD registers.

Loops written with it are vectorised by construction, on any CPU that LLVM knows. Arithmetic
operators work lane by lane and accept scalars.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, overload, register_model
from numpy.polynomial import Chebyshev, Polynomial

from svmlab.arrays import Floats, Ints
from svmlab.kernels.compiling import compiled, inner, intrinsic

# Four values of this size, and their operands, fit in the registers.
BYTES = 256 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 64
LANES = BYTES // 8  # of float64
TAG_LIMIT = 1 << 13


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = BYTES * 8 // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


def _vector_type(dtype: Any) -> Any:
    element = ir.DoubleType() if dtype.bitwidth == 64 else ir.FloatType()
    return ir.VectorType(element, Lanes(dtype).count)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, _vector_type(lanes.dtype))


def _spread(builder: Any, scalar: Any, count: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, count), ir.Undefined)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), count)(None))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    return _spread(builder, context.cast(builder, value, kind, lanes.dtype), lanes.count)


def _bits(builder: Any, x: Any) -> Any:
    count = x.type.count
    return builder.bitcast(x, ir.VectorType(ir.IntType(BYTES * 8 // count), count))


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    offset = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The lanes at a flat offset of a contiguous array. Bounds are not checked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _vector_type(array.dtype)
        return builder.load(_address(context, builder, signature, args, vector), align=4)

    return Lanes(array.dtype)(array, offset), emit


def _writer(adding: bool) -> Any:
    def typer(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value = args[2]
            if lanes.dtype != array.dtype:
                value = builder.fpext(value, ir.VectorType(ir.DoubleType(), lanes.count))
            place = _address(context, builder, signature, args, value.type)
            if adding:
                value = builder.fadd(builder.load(place, align=4), value)
            builder.store(value, place, align=4)

        return types.void(array, offset, lanes), emit

    return intrinsic(typer)


store, add_to = _writer(False), _writer(True)  # float32 lanes widen into a float64 array


@intrinsic
def splat(typing: Any, like: Any, value: Any) -> Any:
    """A scalar in every lane, in the precision of an array or of other lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_lanes(context, builder, args[1], value, signature.return_type)

    return Lanes(like.dtype)(like, value), emit


def _binary(operation: Callable[..., Any]) -> Any:
    def typer(typing: Any, a: Any, b: Any) -> Any:
        lanes = a if isinstance(a, Lanes) else b

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            x = _as_lanes(context, builder, args[0], a, lanes)
            return operation(builder, x, _as_lanes(context, builder, args[1], b, lanes))

        return lanes(a, b), emit

    return intrinsic(typer)


def _unary(operation: Callable[..., Any], scalar: bool = False) -> Any:
    def typer(typing: Any, x: Any) -> Any:
        result = x.dtype if scalar else x
        return result(x), lambda context, builder, signature, args: operation(builder, args[0])

    return intrinsic(typer)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def _overload_operator(symbol: Any, name: str) -> None:
    function = _binary(_arithmetic(name))

    @overload(symbol, jit_options={"forceinline": True})
    def _(a: Any, b: Any) -> Any:
        def apply(a: Any, b: Any) -> Any:
            return function(a, b)

        return apply if isinstance(a, Lanes) or isinstance(b, Lanes) else None


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")
_overload_operator(operator.truediv, "fdiv")


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _fold(operation: Callable[..., Any]) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        while (half := x.type.count // 2) > 0:
            places = ir.VectorType(ir.IntType(32), half)
            low = builder.shuffle_vector(x, x, places(list(range(half))))
            high = builder.shuffle_vector(x, x, places(list(range(half, 2 * half))))
            x = operation(builder, low, high)
        return builder.extract_element(x, ir.IntType(32)(0))

    return _unary(emit, scalar=True)


def _sqrt(builder: Any, x: Any) -> Any:
    name = f"llvm.sqrt.v{x.type.count}{x.type.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(x.type, [x.type]), name
    )
    return builder.call(function, [x])


def _exp2(builder: Any, x: Any) -> Any:
    """2ˣ for x ≤ 0, to a few ulp: a polynomial in the fraction, then the exponent added as bits.

    Tiny results stop at a floor whose square is still normal; subnormal numbers are slow.
    """
    digits, degree, floor = (52, 10, -400.0) if x.type.count == LANES else (23, 5, -60.0)
    fitted = Chebyshev.interpolate(lambda r: np.expm1(r * np.log(2)) / r, 15, [-0.5, 0.5])
    terms = [1.0, *fitted.truncate(degree).convert(kind=Polynomial).coef]
    x = _larger(builder, x, x.type(floor))
    rounder = x.type(1.5 * 2.0**digits)
    whole = builder.fadd(x, rounder)
    fraction = builder.fsub(x, builder.fsub(whole, rounder))
    value = x.type(float(terms[-1]))
    for term in terms[-2::-1]:
        product = _arithmetic("fmul")(builder, value, fraction)
        value = _arithmetic("fadd")(builder, product, x.type(float(term)))
    exponent = _bits(builder, whole)
    exponent = builder.shl(exponent, exponent.type(digits))
    return builder.bitcast(builder.add(_bits(builder, value), exponent), x.type)


def _rough_reciprocal(builder: Any, x: Any) -> Any:
    """1/x to within 13%, for positive float64, by negating the exponent."""
    bits = _bits(builder, x)
    return builder.bitcast(builder.sub(bits.type(0x7FE0 << 48), bits), x.type)


maximum, minimum = _binary(_larger), _binary(_smaller)
largest, smallest, total = _fold(_larger), _fold(_smaller), _fold(_arithmetic("fadd"))
sqrt, exp2, rough_reciprocal = _unary(_sqrt), _unary(_exp2), _unary(_rough_reciprocal)


@intrinsic
def tag(typing: Any, x: Any, start: Any) -> Any:
    """Finite float64 lanes with their positions in their last bits: a maximum is an argmax."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = _bits(builder, args[0])
        places = builder.add(_spread(builder, args[1], LANES), bits.type(list(range(LANES))))
        tagged = builder.or_(builder.and_(bits, bits.type(-TAG_LIMIT)), places)
        return builder.bitcast(tagged, args[0].type)

    return x(x, types.int64), emit


@intrinsic
def untag(typing: Any, x: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = ir.IntType(64)
        return builder.and_(builder.bitcast(args[0], whole), whole(TAG_LIMIT - 1))

    return types.int64(types.float64), emit


@inner
def padded(count: int) -> int:
    """The next whole number of float64 lanes."""
    return (count + LANES - 1) // LANES * LANES


@inner
def aligned(count: int, dtype: Any) -> Floats:
    """An empty vector that starts on a cache line; a load across two lines costs double."""
    memory = np.empty(count + 16, dtype)
    start = (64 - np.int64(memory.ctypes.data) % 64) // memory.itemsize
    return memory[start : start + count]


@inner
def zeros(count: int) -> Floats:
    vector = aligned(count, np.float64)
    for i in range(count):
        vector[i] = 0.0
    return vector


@compiled
def subtract_rows(
    F: Floats, K: Floats, rows: Ints, coef: Floats, count: int, first: int, stop: int
) -> None:
    """F −= Σ coef[k]·K[rows[k]] over k < count, in the vectors that hold columns first to stop."""
    width = K.shape[1]
    for start in range(0, count, 16):
        for p in range(first // LANES * LANES, stop, LANES):
            f = load(F, p)
            for k in range(start, min(start + 16, count)):
                f = f - load(K, rows[np.uint64(k)] * width + p) * coef[np.uint64(k)]
            store(F, p, f)
