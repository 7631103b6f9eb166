"""Instructions that Numba cannot express, written as LLVM vectors of any width.

LLVM splits a vector into whatever registers the processor has.
"""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, TypeAlias

from llvmlite import ir
from numba import config, types
from numba.core.codegen import get_host_cpu_features
from numba.core.typing.templates import Signature
from numba.extending import intrinsic

Builder: TypeAlias = ir.IRBuilder
Value: TypeAlias = Any
"""A number or a vector in compiled code; for an array, its `data` and its `nitems`."""

BYTE, INT, FLOAT = ir.IntType(8), ir.IntType(32), ir.FloatType()

_ASKED_FOR = vars(config)["CPU_FEATURES"]
HAS_MASKS = "+avx512f" in (get_host_cpu_features() if _ASKED_FOR is None else _ASKED_FOR)
"""Whether the bits of a word can mask a vector instruction as they are."""


def instruction(
    signature_of: Callable[..., Signature | None],
) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    """Make `emit(builder, *arguments)` a function that kernels call with those arguments.

    `signature_of` takes the arguments' Numba types, and gives those to convert them to.
    """

    def decorate(emit: Callable[..., Value]) -> Callable[..., Value]:
        def build(context: Any, builder: Builder, signature: Signature, values: Value) -> Value:
            arguments = [
                context.make_array(kind)(context, builder, value)
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *arguments) or context.get_dummy_value()

        return intrinsic(wraps(emit)(lambda _, *kinds: (signature_of(*kinds), build)))

    return decorate


def vector_at(builder: Builder, array: Value, index: Value, width: int) -> Value:
    """The address of `width` elements of a contiguous array, from element `index` on."""
    vector = ir.VectorType(array.data.type.pointee, width)
    return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())


def pick(builder: Builder, vector: Value, places: Iterable[int]) -> Value:
    """The vector's elements at these places."""
    places = list(places)
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT, len(places))(places))


def repeat(builder: Builder, value: Value, width: int) -> Value:
    """A number or a shorter vector, repeated to `width`."""
    if not isinstance(value.type, ir.VectorType):
        value = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, INT(0))
    return pick(builder, value, (i % value.type.count for i in range(width)))


def fold(builder: Builder, vector: Value, combine: Callable[[Value, Value], Value]) -> Value:
    """One number, from combining the vector's halves again and again."""
    while half := vector.type.count // 2:
        vector = combine(*(pick(builder, vector, range(at, at + half)) for at in (0, half)))
    return builder.extract_element(vector, INT(0))
