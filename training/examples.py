"""Curves cut at many origins, and batches of what followed those origins."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf, nan
from typing import NamedTuple

import numpy as np

from kingpost.recovery.forecast.prior.features import FARTHEST, Setting, Standing, standing_at
from kingpost.runtime.arrays import Floats, Integers, Singles

_ASKED = 0.7  # Of its final depth: from here on, an event is sure to be asked about.


class Recovery(NamedTuple):
    """A whole curve, better when higher, with its times in steps."""

    time: Floats
    value: Floats
    hours: float
    normal: float
    worst: float
    best: float
    onset: int
    """The last row before the shock."""
    end: int
    """The last row from which someone might ask for a forecast; 0 if there is no shock."""


class Cuts(NamedTuple):
    time: Floats
    value: Floats
    origins: Integers
    setting: Setting


def last_asked(harm: Floats, onset: int) -> int:
    """A little after the harm has all but gone."""
    peak = onset + int(harm[onset:].argmax())
    gone = peak + int(np.argmax(np.append(harm[peak:], 0) <= 0.03 * harm[peak]))
    return int(onset + 1.3 * (gone - onset)) + 2


def cut(curve: Recovery, rng: np.random.Generator) -> Cuts:
    """One of the records that a user might hold of this curve, and origins in it."""
    hours = curve.hours if rng.random() < 0.85 else nan
    bounds = (curve.worst, curve.best) if rng.random() < 0.95 else (-inf, inf)
    if not curve.end:
        origins = (2 * 120 ** rng.random(8) ** 1.5).astype(int)
        return Cuts(curve.time, curve.value, origins, Setting(hours, nan, *bounds))
    event = curve.value[curve.onset : curve.end + 1]
    trough, harm = int(event.argmin()), np.maximum.accumulate(event[0] - event)
    # A record may have a long lead-in, a short one, or none. An economy's always has one.
    # People begin to keep one after the shock mostly when the event drags on.
    late = rng.random() < min(0.04 + len(event) / 300, 0.5) and curve.hours < 700
    lead_ins = [
        curve.onset,
        int(rng.integers(curve.onset + 1)),
        min(int(rng.integers(4)), curve.onset),
    ]
    skipped = (
        rng.integers(int(1.5 * trough) + 2) if late else -rng.choice(lead_ins, p=[0.55, 0.25, 0.2])
    )
    past_peak = rng.random() < 0.15
    # An origin's chance must not depend on how long the event went on, or brief ones would
    # count for more.
    ages = (2 * 150 ** rng.random(16) - 1).astype(int) + max(skipped, 0)
    ages = ages[(ages < len(event)) & (ages >= trough * past_peak)]
    # Small events far outnumber large ones, so a given harm is seldom the start of a far greater.
    ages = ages[_ASKED * rng.random(len(ages)) ** (1 / 3) * harm[-1] < harm[ages]]
    counts_down = late and curve.best == 0
    given = rng.random() < (0.9 if counts_down else 0.35 if late else 0.15)
    baseline = (0.0 if counts_down else curve.normal) if given else nan
    rows = slice(curve.onset + skipped, None)
    setting = Setting(hours, baseline, *bounds, past_peak)
    return Cuts(curve.time[rows], curve.value[rows], ages - skipped, setting)


@dataclass(frozen=True, eq=False)
class Examples:
    """Curves end to end, and the standing at each of their origins."""

    time: Floats
    value: Floats
    origin: Integers
    last: Integers
    """The last row of each origin's curve."""
    standing: Standing

    @classmethod
    def of(cls, records: Iterable[Cuts]) -> "Examples":
        kept = [cuts for cuts in records if len(cuts.origins)]
        ends = np.cumsum([len(cuts.time) for cuts in kept])
        counts = [len(cuts.origins) for cuts in kept]
        origin = np.concatenate([cuts.origins - len(cuts.time) for cuts in kept])
        return cls(
            np.concatenate([cuts.time for cuts in kept]),
            np.concatenate([cuts.value for cuts in kept]),
            origin + np.repeat(ends, counts),
            np.repeat(ends - 1, counts),
            Standing.join(standing_at(*cuts) for cuts in kept),
        )

    def batch(self, size: int, rng: np.random.Generator) -> tuple[Singles, Singles]:
        """Inputs and targets. Leads are even in their logarithm, and mostly within a few ages."""
        chosen = rng.integers(len(self.origin), size=2 * size)
        age, stride = self.standing.age[chosen], self.standing.stride[chosen]
        farthest = np.where(rng.random(len(age)) < 0.7, 12 + 4 * age, FARTHEST * stride)
        rows = (2 * (farthest / 2 + 1) ** rng.random(len(age)) - 1).astype(int)
        target = self.origin[chosen] + rows
        usable = (target <= self.last[chosen]) & (self.standing.reach[chosen] > 0)
        kept = np.flatnonzero(usable)[:size]
        chosen, target = chosen[kept], target[kept]
        standing = self.standing.take(chosen)
        lead = self.time[target] - self.time[self.origin[chosen]]
        return standing.inputs(lead), standing.encode(self.value[target]).astype(np.float32)
