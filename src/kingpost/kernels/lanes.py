"""Explicit float32 vectors for Numba, so that one instruction serves many networks or signals.

A *lanes* value holds one number for each of `LANES` of them. A *tile* holds one for each of
`ROWS` sequences in each lane, which gives the processor independent work while it waits on a
result. Both take + - * / with each other and with plain numbers, the narrower being repeated.
LLVM splits them into whatever registers the machine has, so nothing is left to its loop
vectoriser, which would add aliasing checks and remainder loops to loops this short.

Only `largest` mixes lanes, so a network's arithmetic is the same wherever it sits.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from kingpost.runtime.arrays import Singles

LANES = 16
ROWS = 4


# What kernels' annotations call these; they exist only in compiled code.
Lanes = Any
Tile = Any
Pointer = Any

_BYTES = 4
_INT = ir.IntType(32)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"float32x{width}")


_LANES = _Vector(LANES)
_TILE = _Vector(ROWS * LANES)

register_model(_Vector)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, ir.VectorType(ir.FloatType(), kind.width)
    )
)


def aligned_zeros(count: int, width: int) -> Singles:
    """Room for `count` vectors, starting on a multiple of their size as vector loads assume."""
    raw = np.zeros((count + 1) * width, np.float32)
    skip = -(raw.ctypes.data // _BYTES) % width
    return raw[skip : skip + count * width].reshape(count, width)


def _instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typer))


def _pick(builder: Any, vector: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(places))(places))


def _repeat(builder: Any, value: Any, width: int) -> Any:
    if not isinstance(value.type, ir.VectorType):
        value = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, _INT(0))
    count = value.type.count
    return value if count == width else _pick(builder, value, [i % count for i in range(width)])


def _widest(*kinds: Any) -> Any:
    if all(isinstance(kind, _Vector | types.Number) for kind in kinds):
        return _TILE if _TILE in kinds else _LANES if _LANES in kinds else None
    return None


def _widened(context: Any, builder: Any, signature: Any, values: Any, width: int = 0) -> list[Any]:
    """The arguments as vectors of `width`, by default that of the result."""
    return [
        _repeat(
            builder,
            value
            if isinstance(kind, _Vector)
            else context.cast(builder, value, kind, types.float32),
            width or signature.return_type.width,
        )
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _define_arithmetic(operation: Any, name: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _widened(context, builder, signature, values)
        return getattr(builder, name)(*operands, flags=["contract"])

    type_callable(operation)(lambda _: lambda a, b: _widest(a, b))
    for pair in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
        lower_builtin(operation, *pair)(emit)


for _name, _operations in {
    "fadd": (operator.add, operator.iadd),
    "fsub": (operator.sub, operator.isub),
    "fmul": (operator.mul, operator.imul),
    "fdiv": (operator.truediv, operator.itruediv),
}.items():
    for _operation in _operations:
        _define_arithmetic(_operation, _name)


def _pointer_to(kind: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = context.make_array(array)(context, builder, values[0]).data
        return builder.bitcast(start, context.get_value_type(signature.return_type))

    return types.CPointer(kind)(array), emit


@_instruction
def lanes_in(_: Any, array: Any) -> Any:
    """An array from `aligned_zeros`, indexed by lanes. Nothing checks the index."""
    return _pointer_to(_LANES, array)


@_instruction
def tiles_in(_: Any, array: Any) -> Any:
    """An array from `aligned_zeros`, indexed by tiles. Nothing checks the index."""
    return _pointer_to(_TILE, array)


@_instruction
def skip(_: Any, pointer: Any, count: Any) -> Any:
    """What `pointer[count:]` would be."""
    return pointer(pointer, types.intp), lambda _, builder, __, v: builder.gep(v[0], [v[1]])


@_instruction
def lanes(_: Any, value: Any) -> Any:
    return _LANES(value), lambda *call: _widened(*call)[0]


@_instruction
def tile(_: Any, value: Any) -> Any:
    return _TILE(value), lambda *call: _widened(*call)[0]


@_instruction
def rows_at(_: Any, array: Any, index: Any) -> Any:
    """Row `index` of a contiguous (any, ROWS) array, as a tile that is the same in every lane."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        start = context.make_array(array)(context, builder, values[0]).data
        rows = builder.bitcast(start, ir.VectorType(ir.FloatType(), ROWS).as_pointer())
        row = builder.load(builder.gep(rows, [values[1]]), align=_BYTES)
        return _pick(builder, row, [i // LANES for i in range(_TILE.width)])

    return _TILE(array, types.intp), emit


@_instruction
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then if a < b else otherwise`, number by number."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, then, otherwise = _widened(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _widest(a, b, then, otherwise)(a, b, then, otherwise), emit


@_instruction
def sqrt(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        shape = ir.FunctionType(values[0].type, [values[0].type])
        name = f"llvm.sqrt.v{value.width}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)

    return value(value), emit


@_instruction
def largest(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        best = values[0]
        while half := best.type.count // 2:
            low, high = (_pick(builder, best, list(range(at, at + half))) for at in (0, half))
            best = builder.select(builder.fcmp_ordered(">", low, high), low, high)
        return builder.extract_element(best, _INT(0))

    return types.float32(value), emit


@_instruction
def add_products(_: Any, total: Any, a: Any, b: Any) -> Any:
    """`total` plus the sum of `a * b` over a tile's sequences, in each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = values[0]
        factors = _widened(context, builder, signature, values, _TILE.width)[1:]
        for start in range(0, _TILE.width, LANES):
            row = [_pick(builder, f, list(range(start, start + LANES))) for f in factors]
            total = builder.fadd(total, builder.fmul(*row, flags=["contract"]), flags=["contract"])
        return total

    return _LANES(_LANES, a, b), emit


@_instruction
def uniform(_: Any, key: Any, epoch: Any, draw: Any) -> Any:
    """A tile of numbers in [0, 1): a hash of each lane's key and epoch, `draw` and the row."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def mix(bits: Any) -> Any:  # MurmurHash3's finaliser
            for shift, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1):
                bits = builder.xor(bits, builder.lshr(bits, bits.type(shift)))
                bits = builder.mul(bits, bits.type(factor))
            return bits

        key, epoch = (builder.bitcast(v, ir.VectorType(_INT, LANES)) for v in values[:2])
        stream = _repeat(builder, mix(builder.add(mix(key), epoch)), _TILE.width)
        first = builder.mul(builder.trunc(values[2], _INT), _INT(ROWS))
        rows = stream.type([i // LANES for i in range(_TILE.width)])
        place = builder.add(_repeat(builder, first, _TILE.width), rows)
        bits = builder.lshr(mix(builder.add(stream, place)), stream.type(8))
        whole = builder.sitofp(bits, context.get_value_type(_TILE))
        return builder.fmul(whole, whole.type(2.0**-24))

    return _TILE(_LANES, _LANES, types.intp), emit
