"""Sets of rows as bits, 64 rows to a word, and the passes over them.

A word is used directly as the mask of a vector instruction. Arrays with an entry a row must be
contiguous and padded to whole words.
"""

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike

from kingpost.kernels.jit import part
from kingpost.kernels.llvm import (
    FLOAT,
    HAS_MASKS,
    INT,
    Builder,
    Value,
    fold,
    instruction,
    repeat,
    vector_at,
)
from kingpost.runtime.arrays import Array, Integers

WORD = 64
_WORTHS = [*(2**bit for bit in range(31)), -(2**31)] * 2  # of each row's bit, in half a word

RowSet = Integers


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


@instruction(lambda _: types.int64(types.int64))
def count_bits(builder: Builder, word: Value) -> Value:
    return builder.ctpop(word)


@instruction(lambda _: types.int64(types.int64))
def lowest_bit(builder: Builder, word: Value) -> Value:
    """The position of the lowest set bit."""
    return builder.cttz(word, cgutils.false_bit)


@instruction(lambda codes, *_: types.int64(codes, types.int64, types.uint8, types.uint8))
def above(builder: Builder, codes: Value, word: Value, turn: Value, cut: Value) -> Value:
    """The rows of one word in which the byte `code + turn` exceeds `cut`."""
    loaded = builder.load(_word_at(builder, codes, word), align=1)
    turned = builder.add(loaded, repeat(builder, turn, WORD))
    mask = builder.icmp_unsigned(">", turned, repeat(builder, cut, WORD))
    return builder.bitcast(mask, ir.IntType(WORD))


@instruction(types.float64)
def sum_over(builder: Builder, values: Value, rows: Value) -> Value:
    """The sum of float32 `values` over a set of rows."""
    totals = cgutils.alloca_once_value(builder, ir.VectorType(FLOAT, WORD)(None))
    with cgutils.for_range(builder, rows.nitems) as loop:
        amounts = builder.load(_word_at(builder, values, loop.index), align=4)
        _add_masked(builder, totals, amounts, rows, loop.index)
    total = fold(builder, _unscaled(builder, builder.load(totals)), builder.fadd)
    return builder.fpext(total, ir.DoubleType())


@instruction(lambda values, rows, _: types.none(values, rows, types.float32))
def add_over(builder: Builder, values: Value, rows: Value, amount: Value) -> None:
    """Add `amount` to float32 `values` over a set of rows."""
    amounts = _unscaled(builder, repeat(builder, amount, WORD))
    with cgutils.for_range(builder, rows.nitems) as loop:
        _add_masked(builder, _word_at(builder, values, loop.index), amounts, rows, loop.index)


@part
def count_shared(rows: RowSet, others: RowSet) -> int:
    count = 0
    for word in range(rows.size):
        count += count_bits(rows[word] & others[word])
    return count


def _add_masked(builder: Builder, address: Value, amounts: Value, rows: Value, word: Value) -> None:
    """Add the amounts in the rows of one word. Without masks, each is times its bit's worth.

    To test a bit, convert it and multiply is one instruction fewer than to make a mask and apply
    it. A worth is a power of two, so the result is the same to the last bit.
    """
    bits, before = builder.gep(rows.data, [word]), builder.load(address, align=4)
    if HAS_MASKS:
        mask = builder.bitcast(builder.load(bits), ir.VectorType(ir.IntType(1), WORD))
        after = builder.select(mask, builder.fadd(before, amounts), before)
    else:
        first = builder.bitcast(bits, INT.as_pointer())
        low, high = (
            repeat(builder, builder.load(builder.gep(first, [INT(k)])), 32) for k in (0, 1)
        )
        spread = builder.shuffle_vector(low, high, ir.VectorType(INT, WORD)(list(range(WORD))))
        worths = builder.sitofp(builder.and_(spread, spread.type(_WORTHS)), before.type)
        product = builder.fmul(worths, amounts, flags=["contract"])
        after = builder.fadd(before, product, flags=["contract"])
    builder.store(after, address, align=4)


def _unscaled(builder: Builder, values: Value) -> Value:
    return values if HAS_MASKS else builder.fmul(values, values.type([1 / own for own in _WORTHS]))


def _word_at(builder: Builder, values: Value, word: Value) -> Value:
    return vector_at(builder, values, builder.mul(word, word.type(WORD)), WORD)
