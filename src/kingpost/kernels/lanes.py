"""Explicit float32 vectors for Numba, so that one instruction serves many networks or signals.

A *lanes* value holds one number for each of `LANES` of them. A *tile* holds one for each of
`ROWS` sequences in each lane, which gives the processor independent work while it waits on a
result. Both take + - * / with each other and with plain numbers, the narrower being repeated.
LLVM splits them into whatever registers the machine has, so nothing is left to its loop
vectoriser, which would add aliasing checks and remainder loops to loops this short.

Only `largest` mixes lanes, so a network's arithmetic is the same wherever it sits.
"""

import operator
from functools import partial
from typing import TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import Signature
from numba.extending import lower_builtin, models, register_model, type_callable

from kingpost.kernels.llvm import (
    FLOAT,
    INT,
    Builder,
    Value,
    fold,
    instruction,
    pick,
    repeat,
    vector_at,
)
from kingpost.runtime.arrays import Singles

LANES = 16
ROWS = 4


# What kernels' annotations call these; they exist only in compiled code.
Lanes: TypeAlias = Value
Tile: TypeAlias = Value
Pointer: TypeAlias = Value


class _Vector(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"float32x{width}")


_LANES = _Vector(LANES)
_TILE = _Vector(ROWS * LANES)

register_model(_Vector)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.VectorType(FLOAT, kind.width))
)


def aligned_zeros(count: int, width: int) -> Singles:
    """Room for `count` vectors, starting on a multiple of their size as vector loads assume."""
    raw = np.zeros((count + 1) * width, np.float32)
    skip = -(raw.ctypes.data // raw.itemsize) % width
    return raw[skip : skip + count * width].reshape(count, width)


def _widest(*kinds: types.Type, result: _Vector | None = None) -> Signature | None:
    """The signature in which numbers are float32, and the result as wide as any argument."""
    result = result or (_TILE if _TILE in kinds else _LANES if _LANES in kinds else None)
    if result is None or not all(isinstance(kind, _Vector | types.Number) for kind in kinds):
        return None
    return result(*(kind if isinstance(kind, _Vector) else types.float32 for kind in kinds))


def _alike(builder: Builder, *values: Value) -> list[Value]:
    """The values, repeated to the width of the widest."""
    width = max(getattr(value.type, "count", 1) for value in values)
    return [repeat(builder, value, width) for value in values]


def _arithmetic(name: str, _: object, builder: Builder, __: Signature, values: Value) -> Value:
    return getattr(builder, name)(*_alike(builder, *values), flags=["contract"])


for _name, _own in {"fadd": "add", "fsub": "sub", "fmul": "mul", "fdiv": "truediv"}.items():
    for _operation in getattr(operator, _own), getattr(operator, f"i{_own}"):
        type_callable(_operation)(lambda _: lambda a, b: _widest(a, b))
        for _pair in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
            lower_builtin(_operation, *_pair)(partial(_arithmetic, _name))


@instruction(types.CPointer(_LANES))
def lanes_in(builder: Builder, array: Value) -> Pointer:
    """An array from `aligned_zeros`, indexed by lanes. Nothing checks the index."""
    return vector_at(builder, array, INT(0), LANES)


@instruction(types.CPointer(_TILE))
def tiles_in(builder: Builder, array: Value) -> Pointer:
    """An array from `aligned_zeros`, indexed by tiles. Nothing checks the index."""
    return vector_at(builder, array, INT(0), _TILE.width)


@instruction(lambda pointer, _: pointer(pointer, types.intp))
def skip(builder: Builder, pointer: Pointer, count: Value) -> Pointer:
    """What `pointer[count:]` would be."""
    return builder.gep(pointer, [count])


@instruction(partial(_widest, result=_LANES))
def lanes(builder: Builder, value: Value) -> Lanes:
    return repeat(builder, value, LANES)


@instruction(partial(_widest, result=_TILE))
def tile(builder: Builder, value: Value) -> Tile:
    return repeat(builder, value, _TILE.width)


@instruction(lambda array, _: _TILE(array, types.intp))
def rows_at(builder: Builder, array: Value, index: Value) -> Tile:
    """Row `index` of a contiguous (any, ROWS) array, as a tile that is the same in every lane."""
    row = builder.gep(vector_at(builder, array, INT(0), ROWS), [index])
    return pick(builder, builder.load(row, align=4), (i // LANES for i in range(_TILE.width)))


@instruction(_widest)
def if_less(builder: Builder, a: Value, b: Value, then: Value, otherwise: Value) -> Value:
    """`then if a < b else otherwise`, number by number."""
    a, b, then, otherwise = _alike(builder, a, b, then, otherwise)
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@instruction(_LANES)
def sqrt(builder: Builder, value: Lanes) -> Lanes:
    shape, name = ir.FunctionType(value.type, [value.type]), f"llvm.sqrt.v{LANES}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), [value])


@instruction(types.float32)
def largest(builder: Builder, value: Lanes) -> Value:
    return fold(builder, value, lambda a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@instruction(partial(_widest, result=_LANES))
def add_products(builder: Builder, total: Lanes, a: Value, b: Value) -> Lanes:
    """`total` plus the sum of `a * b` over a tile's sequences, in each lane."""
    factors = [repeat(builder, factor, _TILE.width) for factor in (a, b)]
    for start in range(0, _TILE.width, LANES):
        row = [pick(builder, factor, range(start, start + LANES)) for factor in factors]
        total = builder.fadd(total, builder.fmul(*row, flags=["contract"]), flags=["contract"])
    return total


@instruction(lambda *_: _TILE(_LANES, _LANES, types.int32))
def uniform(builder: Builder, key: Lanes, epoch: Lanes, draw: Value) -> Tile:
    """A tile of numbers in [0, 1): a hash of each lane's key and epoch, `draw` and the row."""

    def mix(bits: Value) -> Value:  # MurmurHash3's finaliser
        for shift, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1):
            bits = builder.mul(
                builder.xor(bits, builder.lshr(bits, bits.type(shift))), bits.type(factor)
            )
        return bits

    key, epoch = (builder.bitcast(value, ir.VectorType(INT, LANES)) for value in (key, epoch))
    stream = repeat(builder, mix(builder.add(mix(key), epoch)), _TILE.width)
    first = repeat(builder, builder.mul(draw, INT(ROWS)), _TILE.width)
    place = builder.add(first, stream.type([i // LANES for i in range(_TILE.width)]))
    bits = builder.lshr(mix(builder.add(stream, place)), stream.type(8))
    whole = builder.sitofp(bits, ir.VectorType(FLOAT, _TILE.width))
    return builder.fmul(whole, whole.type(2.0**-24))
