"""Random numbers for the kernels, with normals that vectorise.

Normals come from inverting the distribution function, in float32 and without branches. The
polynomials for that are fitted on import to the standard library's functions.
"""

import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np
from numba import types
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray

from kingpost.kernels.jit import part
from kingpost.kernels.llvm import INT, Builder, Value, instruction

Stream = NDArray[np.uint64]
"""(1,) the state of a SplitMix64 generator."""

f32 = np.float32
u64 = np.uint64

TAIL_LIMIT = 9.0
"""`normal_tail` holds up to here, where it is 1e-19. Products with it then stay in range."""


def _fit(function: Callable[[float], float], low: float, high: float) -> tuple[f32, ...]:
    """The coefficients of a near-minimax polynomial of degree seven."""
    fitted = Chebyshev.interpolate(np.vectorize(function), 7, [low, high])
    return tuple(map(f32, fitted.convert(kind=Polynomial).coef))


def _scaled_tail(v: float) -> float:
    x = 1 / v - 3
    return math.erfc(x / math.sqrt(2)) / 2 * math.exp(x * x / 2)


def _quantile_gap(v: float) -> float:
    t = 1 / v - 1
    return t + NormalDist().inv_cdf(math.exp(-t * t / 2))


_EXP2 = _fit(lambda x: 2**x, -1, 0)
_LOG2 = _fit(lambda x: math.log2(1.5 + x), -0.5, 0.5)
_SCALED_TAIL = _fit(_scaled_tail, 1 / (TAIL_LIMIT + 3), 1 / 3)
_QUANTILE_GAP = _fit(_quantile_gap, 1 / 13, 1 / 2.177)


def new_stream(seed: np.random.SeedSequence) -> Stream:
    return np.asarray(seed.generate_state(1, np.uint64), np.uint64)


@part
def next_word(stream: Stream) -> u64:
    stream[0] += u64(0x9E3779B97F4A7C15)
    word = stream[0]
    word = (word ^ (word >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> u64(27))) * u64(0x94D049BB133111EB)
    return u64(word ^ (word >> u64(31)))


@part
def uniform(stream: Stream) -> float:
    return (float(next_word(stream) >> u64(12)) + 0.5) * 2.0**-52


@part
def below(stream: Stream, limit: int) -> int:
    return int(uniform(stream) * limit)


@part
def normal(stream: Stream) -> float:
    u = uniform(stream)
    return float(normal_quantile(f32(-u if u < 0.5 else 1 - u)))


@part
def chi_square(stream: Stream, degrees: float) -> float:
    """By Marsaglia and Tsang's method, which needs at least two degrees of freedom."""
    d = degrees / 2 - 1 / 3
    while True:
        x = normal(stream)
        v = (1 + x / math.sqrt(9 * d)) ** 3
        if v > 0 and math.log(uniform(stream)) < x * x / 2 + d * (1 - v + math.log(v)):
            return 2 * d * v


@instruction(lambda *_: types.int32(types.uint64, types.uint32))
def hash_row(builder: Builder, key: Value, row: Value) -> Value:
    """31 random bits that depend on key and row alone, so that rows need not wait for others.

    Numba would widen each step to 64 bits, and so halve the rows in a vector.
    """

    def shuffled(bits: Value, shift: int) -> Value:
        return builder.xor(bits, builder.lshr(bits, INT(shift)))

    low, high = builder.trunc(key, INT), builder.trunc(builder.lshr(key, key.type(32)), INT)
    bits = builder.add(builder.mul(row, INT(0x9E3779B1)), low)
    bits = builder.mul(shuffled(bits, 16), INT(0x21F0AAAD))
    bits = builder.mul(builder.xor(shuffled(bits, 15), high), INT(0x735A2D97))
    return builder.lshr(shuffled(builder.mul(shuffled(bits, 15), INT(0x846CA68B)), 16), INT(1))


@part
def normal_tail(x: f32) -> f32:
    """P(Z > x) for 0 <= x <= TAIL_LIMIT."""
    power = x * x * f32(-0.5 / math.log(2))
    whole = np.int32(power)
    scale = np.int32((whole + 127) << 23).view(np.float32)
    density = scale * _polynomial(_EXP2, power - f32(whole))
    return f32(density * _polynomial(_SCALED_TAIL, f32(1) / (x + f32(3))))


@part
def normal_quantile(tail: f32) -> f32:
    """The point with a `tail` of at most a half above it or, if that is negative, below it."""
    bits = f32(abs(tail)).view(np.int32)
    mantissa = np.int32((bits & 0x7FFFFF) | 0x3F800000).view(np.float32)
    log2 = f32(np.int32((bits >> 23) - 127)) + _polynomial(_LOG2, mantissa - f32(1.5))
    t = np.sqrt(log2 * f32(-2 * math.log(2)))
    distance = t - _polynomial(_QUANTILE_GAP, f32(1) / (t + f32(1)))
    return f32(-distance if tail < 0 else distance)


@part
def _polynomial(c: tuple[f32, ...], x: f32) -> f32:
    """Of degree seven, by Estrin's scheme: Horner's would make every step wait for the last."""
    square = x * x
    low = (c[0] + c[1] * x) + (c[2] + c[3] * x) * square
    high = (c[4] + c[5] * x) + (c[6] + c[7] * x) * square
    return low + high * (square * square)
