"""What the plants are made of. Components are numbered from 1."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import lfilter

from kingpost.runtime.arrays import Array, Flags, Floats


@dataclass(frozen=True)
class Streams:
    """A random stream for each part of a plant, so that changing one part leaves the others."""

    seed: tuple[int, ...]

    def __call__(self, purpose: str, number: int = 0) -> np.random.Generator:
        return np.random.default_rng([*self.seed, zlib.crc32(purpose.encode()), number])


@dataclass(frozen=True)
class Care:
    """An intervention: factors on how often components fail, and on how long repairs take."""

    failure_factors: Mapping[int, float] = field(default_factory=dict)
    repair_factors: Mapping[int, float] = field(default_factory=dict)

    def failures(self, number: int) -> float:
        return self.failure_factors.get(number, 1.0)

    def repair_time(self, number: int) -> float:
        return self.repair_factors.get(number, 1.0)


@dataclass(frozen=True, eq=False)
class Run:
    signals: Array
    """(components, rows)"""
    outcome: Array
    """(rows,) True while the system is down; or its output, as floats."""
    critical: Sequence[int]
    truth: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """Lists of components, or lists of such lists, by what they are."""
    modes: Array | None = None
    """(rows,) If failures are of several kinds: each one's number, and 0 while the system runs."""


def up_and_down(
    rows: int, chance: ArrayLike, repair_rows: float, rng: np.random.Generator
) -> Flags:
    """True while failed. Fails with `chance` a row; repairs take `repair_rows` on average."""
    failed = np.zeros(rows, bool)
    threat, luck = rng.random((2, rows))
    starts = np.flatnonzero(threat < chance)
    lengths = np.ones(len(starts))
    if repair_rows > 1:
        lengths += np.floor(np.log1p(-luck[starts]) / np.log1p(-1 / repair_rows))
    repaired = -1
    for start, length in zip(starts.tolist(), lengths.astype(int).tolist(), strict=True):
        if start > repaired:
            repaired = start + length
            failed[start:repaired] = True
    return failed


def wandering(shape: tuple[int, ...], rho: float, rng: np.random.Generator) -> Floats:
    """Stationary AR(1) series of unit variance, along the last axis."""
    shocks = rng.standard_normal(shape)
    shocks[..., 1:] *= np.sqrt(1 - rho**2)
    return np.asarray(lfilter([1], [1, -rho], shocks))


def any_cut_set(failed: Flags, cut_sets: Sequence[Sequence[int]]) -> Flags:
    return np.asarray(np.any([failed[np.subtract(cut, 1)].all(0) for cut in cut_sets], axis=0))
