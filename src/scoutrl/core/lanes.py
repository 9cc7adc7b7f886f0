"""A SIMD vector of float64 for kernels: one lane per task.

Numba vectorises short loops over tasks badly, so kernels say it outright. A vector takes + - * /, comparisons
and & |, with scalars broadcast. Its width is the length of a tuple argument, from `width(n)`, which makes it a
compile-time constant. `load` and `store` touch that many neighbours along the last axis, and check no bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from scoutrl.core.arrays import Floats
from scoutrl.core.jit import tracked

Width = tuple[int, ...]
ONE: Width = (0,)  # a single lane: its comparisons never branch, which makes an argmax three times as fast
_DOUBLE, _INT32 = ir.DoubleType(), ir.IntType(32)


def width(n: int) -> Width:
    return (0,) * n


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that begin on a cache line, so that a vector touches no more lines than it fills."""
    size = math.prod(shape)
    spare = np.zeros(size + 8)
    skip = -spare.ctypes.data % 64 // 8
    return spare[skip : skip + size].reshape(shape)


class _Vector(types.Type):
    def __init__(self, count: int, is_mask: bool = False) -> None:
        self.count = count
        self.llvm = ir.VectorType(ir.IntType(1) if is_mask else _DOUBLE, count)
        super().__init__(name=f"{'Mask' if is_mask else 'Lanes'}{count}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _instruction(typer: Callable[..., Any]) -> Any:
    return tracked(intrinsic(typer), frozenset({__file__}))


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, count: int) -> Any:
    if isinstance(kind, _Vector):
        return value
    empty = ir.Constant(ir.VectorType(_DOUBLE, count), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, types.float64), _INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT32, count), None))


def _lanewise(emit: Callable[..., Any], *kinds: Any, is_mask: bool = False) -> Any:
    """The signature and code of an operation on vectors, or on vectors and scalars."""
    count = next(kind.count for kind in kinds if isinstance(kind, _Vector))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_broadcast(context, builder, value, kind, count) for value, kind in pairs))

    return _Vector(count, is_mask)(*kinds), generate


def _address(context: Any, builder: Any, signature: Any, values: Any, count: int) -> Any:
    array, index = signature.args[:2]
    parts = zip(cgutils.unpack_tuple(builder, values[1]), index, strict=True)
    position = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    item = cgutils.get_item_pointer(
        context, builder, array, context.make_array(array)(context, builder, values[0]), position
    )
    return builder.bitcast(item, ir.VectorType(context.get_data_type(array.dtype), count).as_pointer())


@_instruction
def load(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The vector that starts at `array[index]`, of float64 or signed integers."""
    vector = _Vector(len(lanes))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = builder.load(_address(context, builder, signature, values, vector.count), align=1)
        return loaded if array.dtype == types.float64 else builder.sitofp(loaded, vector.llvm)

    return vector(array, index, lanes), generate


@_instruction
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, vector.count)
        stored = values[2] if array.dtype == types.float64 else builder.fptosi(values[2], address.type.pointee)
        builder.store(stored, address, align=1)

    return types.void(array, index, vector), generate


@_instruction
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to fetch `array[index]` into the cache. Harmless out of bounds."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, values, 1), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])  # read, keep, data

    return types.void(array, index), generate


@_instruction
def splat(typing: Any, scalar: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _broadcast(context, builder, values[0], signature.args[0], len(lanes))

    return _Vector(len(lanes))(scalar, lanes), generate


@_instruction
def where(typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    return _lanewise(lambda builder, *values: builder.select(*values), mask, yes, no)


@_instruction
def maximum(typing: Any, x: Any, y: Any) -> Any:
    return _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), x, y)


@_instruction
def minimum(typing: Any, x: Any, y: Any) -> Any:
    return _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b), x, y)


@_instruction
def sqrt(typing: Any, x: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        kind = ir.FunctionType(value.type, [value.type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{x.count}f64"), [value])

    return _lanewise(emit, x)


@_instruction
def largest(typing: Any, x: Any) -> Any:
    """The greatest lane, as a scalar. No lane may be NaN."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, name = ir.FunctionType(_DOUBLE, [x.llvm]), f"llvm.vector.reduce.fmax.v{x.count}f64"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, name), values, fastmath=("nnan", "nsz")
        )

    return types.float64(x), generate


def _define(functions: list[Any], emit: Callable[..., Any], is_mask: bool = False) -> None:
    instruction = intrinsic(lambda typing, x, y: _lanewise(emit, x, y, is_mask=is_mask))

    def choose(x, y):  # type: ignore[no-untyped-def]  # Numba wants the same signature as the lambda's
        return (lambda x, y: instruction(x, y)) if isinstance(x, _Vector) or isinstance(y, _Vector) else None

    for function in functions:
        overload(function, jit_options={"forceinline": True, "_nrt": False})(choose)


_FUSED = ("contract",)  # allows a multiply and an add in one instruction
_define([operator.add, operator.iadd], lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_define([operator.sub, operator.isub], lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_define([operator.mul, operator.imul], lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define([operator.truediv], lambda builder, a, b: builder.fdiv(a, b))
_define([operator.gt], lambda builder, a, b: builder.fcmp_ordered(">", a, b), is_mask=True)
_define([operator.lt], lambda builder, a, b: builder.fcmp_ordered("<", a, b), is_mask=True)
_define([operator.eq], lambda builder, a, b: builder.fcmp_ordered("==", a, b), is_mask=True)
_define([operator.and_], lambda builder, a, b: builder.and_(a, b), is_mask=True)
_define([operator.or_], lambda builder, a, b: builder.or_(a, b), is_mask=True)
