"""The extreme of a stretch of bytes, a whole vector at a time.

Most stretches are short, and in a plain loop would be left to its slow remainder.
"""

from numba import types
from numba.core import cgutils

from kingpost.kernels.jit import part
from kingpost.kernels.llvm import BYTE, Builder, Value, fold, instruction, repeat, vector_at
from kingpost.runtime.arrays import Codes

_WIDTH = 64


@part
def extreme(codes: Codes, start: int, stop: int, flip: int, turn: int) -> int:
    """Of one or more codes, that for which the byte `(code ^ flip) + turn` is highest."""
    top = 0
    if stop >= _WIDTH:
        top = _highest(codes, start, stop, flip, turn)
    else:
        for row in range(start, stop):
            top = max(top, ((codes[row] ^ flip) + turn) & 255)
    return ((top - turn) ^ flip) & 255


@instruction(
    lambda codes, *_: types.uint8(codes, types.int64, types.int64, types.uint8, types.uint8)
)
def _highest(
    builder: Builder, codes: Value, start: Value, stop: Value, flip: Value, turn: Value
) -> Value:
    """The last vector ends at `stop`, and its bytes before `start` are masked."""
    flips, turns = repeat(builder, flip, _WIDTH), repeat(builder, turn, _WIDTH)

    def load(row: Value) -> Value:
        loaded = builder.load(vector_at(builder, codes, row, _WIDTH), align=1)
        return builder.add(builder.xor(loaded, flips), turns)

    def larger(a: Value, b: Value) -> Value:
        return builder.select(builder.icmp_unsigned(">", a, b), a, b)

    last = builder.sub(stop, stop.type(_WIDTH))
    spare = repeat(builder, builder.trunc(builder.sub(larger(start, last), last), BYTE), _WIDTH)
    inside = builder.icmp_unsigned(">=", flips.type(list(range(_WIDTH))), spare)
    top = cgutils.alloca_once_value(builder, builder.select(inside, load(last), flips.type(None)))
    with cgutils.for_range_slice(builder, start, last, stop.type(_WIDTH)) as (row, _):
        builder.store(larger(builder.load(top), load(row)), top)
    return fold(builder, builder.load(top), larger)
