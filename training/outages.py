"""Invented storms as a storm room logs them, and batches of what followed each update."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from kingpost.recovery.forecast.prior.storms import Outage, outage_at
from kingpost.runtime.arrays import Floats, Integers
from training.descent import Batch
from training.storms import Storm


class Logged(NamedTuple):
    hours: Floats
    shortfall: Floats
    origins: Integers
    outage: Outage


def logged(storm: Storm, rng: Generator) -> Logged:
    """One of the records that a user might hold of this storm, and origins in it."""
    every = rng.choice([1, 2, 6, 12, 24], p=[0.2, 0.55, 0.15, 0.06, 0.04])
    every = min(every, int(12 / (storm.hours[1] - storm.hours[0]) + 1e-6))
    late = rng.random() < 0.12
    first = storm.onset + rng.integers(-2, 30) if late else rng.integers(every)
    hours, out = storm.hours[first::every], storm.out[first::every]
    routine = 0.0 if late or rng.random() < 0.1 else float(np.median(storm.routine))
    shortfall, rows = out - routine, np.arange(len(out))
    # As an event is dated: from the last two rows that were all but back at normal.
    close = max(rng.uniform(0, 2) * routine, 0.01) * np.minimum(np.maximum.accumulate(out) * 5, 1)
    calm = np.maximum(shortfall, np.roll(shortfall, 1)) <= close
    starts = np.maximum.accumulate(rows * calm)
    # An origin's chance must not depend on how long the storm went on.
    origins = (storm.onset - first + 1200 ** rng.random(24)).astype(int) // every
    origins = origins[(origins > 0) & (origins < len(out) - 1)]
    origins = origins[~calm[origins]]
    peaks = np.array([shortfall[starts[row] : row + 1].max() for row in origins])
    origins = origins[rng.random(len(origins)) ** (1 / 3) < peaks]
    if past_peak := rng.random() < 0.1:
        origins = origins[origins >= out.argmax()]
    zoned = rng.random() < 0.5
    # Times with no zone are often UTC, which runs ahead of the Americas.
    elsewhere = not zoned and rng.random() < 0.3
    hour = hours[origins] + elsewhere * rng.choice([-10, -1, 4, 5, 5, 6, 7, 8])
    outage = outage_at(
        hours,
        shortfall,
        origins,
        starts[origins],
        hour,
        routine=routine,
        zoned=zoned,
        past_peak=past_peak,
    )
    return Logged(hours, shortfall, origins, outage)


@dataclass(frozen=True, eq=False)
class Outages:
    """Records end to end, and the outage at each of their origins."""

    hours: Floats
    shortfall: Floats
    origin: Integers
    last: Integers
    """The last row of each origin's record."""
    outage: Outage

    @classmethod
    def of(cls, records: Iterable[Logged]) -> "Outages":
        hours, shortfall, origins, outages = zip(*records, strict=True)
        rows, counts = np.array([len(one) for one in hours]), [len(one) for one in origins]
        return cls(
            np.concatenate(hours),
            np.concatenate(shortfall),
            np.concatenate(origins) + np.repeat(np.cumsum(rows) - rows, counts),
            np.repeat(np.cumsum(rows) - 1, counts),
            Outage.join(outages),
        )

    def batch(self, size: int, rng: Generator) -> Batch:
        """Half the leads are even in their logarithm, and half lie within a few ages."""
        chosen = rng.integers(len(self.origin), size=2 * size)
        origin, age, draw = self.origin[chosen], self.outage.age[chosen], rng.random(len(chosen))
        step = self.hours[origin + 1] - self.hours[origin]
        near = rng.random(len(chosen)) < 0.5
        rows = np.where(near, draw * (2.5 * age / step + 30), 1000**draw - 1)
        target = origin + 1 + rows.astype(int)
        kept = np.flatnonzero(target <= self.last[chosen])[:size]
        outage, origin, target = self.outage.take(chosen[kept]), origin[kept], target[kept]
        inputs = outage.inputs(self.hours[target] - self.hours[origin])
        return inputs, outage.encode(self.shortfall[target]).astype(np.float32)
