"""Sets of rows as bits, 64 rows to a word, and the passes over them.

A word is used directly as the mask of a vector instruction. Numba cannot express that, so these
passes are written for LLVM, which lowers them to whatever vectors the processor has. Arrays with
an entry a row must be contiguous and padded to whole words.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike

from kingpost.kernels.jit import intrinsic, part
from kingpost.runtime.arrays import Array, Integers

WORD = 64

RowSet = Integers

_FLOATS = ir.VectorType(ir.FloatType(), WORD)
_BYTES = ir.VectorType(ir.IntType(8), WORD)
_MASK = ir.VectorType(ir.IntType(1), WORD)


def padded(values: Array, dtype: DTypeLike) -> Array:
    """A copy with the last axis padded to whole words, starting on a cache line."""
    *outer, n_rows = values.shape
    shape = (*outer, -(-n_rows // WORD) * WORD)
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    copy = memory[start : start + size].view(dtype).reshape(shape)
    copy[..., :n_rows] = values
    return copy


def all_rows(n_rows: int) -> RowSet:
    return np.packbits(padded(np.ones(n_rows, bool), bool), bitorder="little").view(np.int64)


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(
        args[0], cgutils.false_bit
    )


@intrinsic
def above(_: Any, codes: Any, word: Any, turn: Any, cut: Any) -> Any:
    """The rows of one word in which the byte `code + turn` exceeds `cut`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(codes)(context, builder, args[0]).data
        loaded = builder.load(_vector_at(builder, data, args[1], _BYTES), align=1)
        turned = builder.add(loaded, _repeat(builder, args[2], _BYTES))
        mask = builder.icmp_unsigned(">", turned, _repeat(builder, args[3], _BYTES))
        return builder.bitcast(mask, ir.IntType(WORD))

    return types.int64(codes, types.int64, types.uint8, types.uint8), build


@intrinsic
def sum_over(_: Any, values: Any, rows: Any) -> Any:
    """The sum of float32 `values` over a set of rows."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = cgutils.alloca_once_value(builder, ir.Constant(_FLOATS, None))
        for address, mask in _each_word(context, builder, signature, args):
            before = builder.load(lanes)
            after = builder.fadd(before, builder.load(address, align=4))
            builder.store(builder.select(mask, after, before), lanes)
        total = builder.load(lanes)
        while (half := total.type.count // 2) > 0:
            picks = ir.VectorType(ir.IntType(32), half)
            low, high = (ir.Constant(picks, list(range(at, at + half))) for at in (0, half))
            total = builder.fadd(*(builder.shuffle_vector(total, total, p) for p in (low, high)))
        return builder.fpext(builder.extract_element(total, cgutils.int32_t(0)), ir.DoubleType())

    return types.float64(values, rows), build


@intrinsic
def add_over(_: Any, values: Any, rows: Any, amount: Any) -> Any:
    """Add `amount` to float32 `values` over a set of rows."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        amounts = _repeat(builder, args[2], _FLOATS)
        for address, mask in _each_word(context, builder, signature, args):
            before = builder.load(address, align=4)
            after = builder.fadd(before, amounts)
            builder.store(builder.select(mask, after, before), address, align=4)
        return context.get_dummy_value()

    return types.none(values, rows, types.float32), build


@part
def count_shared(rows: RowSet, others: RowSet) -> int:
    count = 0
    for word in range(rows.size):
        count += count_bits(rows[word] & others[word])
    return count


def _each_word(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Emit a loop over (values, rows). Yields once: the word's floats' address, and its mask."""
    values, rows = (
        context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 1)
    )
    with cgutils.for_range(builder, rows.nitems) as loop:
        word = builder.load(builder.gep(rows.data, [loop.index]))
        yield _vector_at(builder, values.data, loop.index, _FLOATS), builder.bitcast(word, _MASK)


def _vector_at(builder: Any, data: Any, word: Any, vector: Any) -> Any:
    first = builder.gep(data, [builder.mul(word, word.type(WORD))])
    return builder.bitcast(first, vector.as_pointer())


def _repeat(builder: Any, value: Any, vector: Any) -> Any:
    single = builder.insert_element(ir.Constant(vector, None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(
        single, single, ir.Constant(ir.VectorType(cgutils.int32_t, WORD), None)
    )
