"""The extreme of a stretch of bytes, a whole vector at a time.

Most stretches are short, and in a plain loop would be left to its slow remainder.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kingpost.kernels.jit import intrinsic, part
from kingpost.runtime.arrays import Codes

_WIDTH = 64
_BYTES = ir.VectorType(ir.IntType(8), _WIDTH)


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


@intrinsic
def _highest(_: Any, codes: Any, start: Any, stop: Any, flip: Any, turn: Any) -> Any:
    """The last vector ends at `stop`, and its bytes before `start` are masked."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data = context.make_array(codes)(context, builder, args[0]).data
        start, stop, flip, turn = args[1:]

        def repeated(number: Any) -> Any:
            byte = builder.trunc(number, _BYTES.element)
            single = builder.insert_element(_BYTES(None), byte, cgutils.int32_t(0))
            return builder.shuffle_vector(
                single, single, ir.VectorType(cgutils.int32_t, _WIDTH)(None)
            )

        def load(row: Any) -> Any:
            address = builder.bitcast(builder.gep(data, [row]), _BYTES.as_pointer())
            flipped = builder.xor(builder.load(address, align=1), repeated(flip))
            return builder.add(flipped, repeated(turn))

        def larger(a: Any, b: Any) -> Any:
            return builder.select(builder.icmp_unsigned(">", a, b), a, b)

        last = builder.sub(stop, stop.type(_WIDTH))
        spare = builder.sub(larger(start, last), last)
        inside = builder.icmp_unsigned(">=", _BYTES(list(range(_WIDTH))), repeated(spare))
        top = cgutils.alloca_once_value(builder, builder.select(inside, load(last), _BYTES(None)))
        with cgutils.for_range_slice(builder, start, last, stop.type(_WIDTH)) as (row, _):
            builder.store(larger(builder.load(top), load(row)), top)
        reduce = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(_BYTES.element, [_BYTES]),
            f"llvm.vector.reduce.umax.v{_WIDTH}i8",
        )
        return builder.zext(builder.call(reduce, [builder.load(top)]), stop.type)

    return (types.int64(codes, *[types.int64] * 4), build) if codes.layout == "C" else None
