"""Features of a signal's past at each moment, and checks on whether it can be trusted then.

A reading gives its level, its drift since the unit was new and its recent trend, from three
exponential moving averages. An event or a state gives its recency and frequency. No later record is
used.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.failures.risk.service import Moments, Service, Trace
from kingpost.kernels.jit import routine
from kingpost.records.columns.labels import state_key
from kingpost.runtime.arrays import Array, Flags, Floats, Integers, Singles

FEATURES = 6
"""Of each channel."""
_PACED = 10  # records, over which a meter's pace is taken
_FIRST_ROWS = 25  # of a unit, which show its level when new
_MOST_STATES, _FEWEST_IN_A_CELL = 8, 30
_FAR_OUT = 0.25  # of the range that was learnt from
_USUAL, _UNUSUAL = 0.999, 3  # A gap is unusual at this multiple of this quantile of the gaps.


class Memories(NamedTuple):
    """The time constants of three exponential means, and the span of the forecast."""

    fast: float
    middle: float
    slow: float
    span: float

    @classmethod
    def of(cls, service: Service, span: float) -> "Memories":
        """Time constants in proportion to the mean life, which is the time scale of wear."""
        life = min(service.spells.lengths.sum() / len(service.failures.unit), service.longest)
        fast = max(min(life / 50, span / 6), service.tick)
        return cls(fast, max(life / 16, 2 * fast), max(life / 7, 4 * fast), span)


class Regime(NamedTuple):
    """The operating regime: the cell in which one signal's value lies."""

    signal: str
    edges: Floats
    states: tuple[str, ...] = ()
    """In place of `edges`, if the signal is no number."""

    def cells(self, values: pd.Series) -> Integers:
        if self.states:
            return state_codes(values, self.states)
        return np.searchsorted(self.edges, np.asarray(values, float))

    def at(self, trace: Trace, moments: Moments) -> Integers:
        """The cell at some moments, from the signal's `trace`. It is -1 where it is not known."""
        assert trace.values is not None
        return np.append(self.cells(trace.values), -1)[trace.moments.latest(moments)]


@dataclass(frozen=True, eq=False)
class Sensor:
    """A numeric signal, with what was usual for it."""

    name: str
    range: tuple[float, float]
    silence: float
    """The longest ordinary time without a value."""
    stillness: float
    """The longest ordinary time without a change."""
    by_regime: Floats | None
    """(2, cells + 1) Its mean and standard deviation in each regime, and last in all."""
    when_new: Floats
    """(units,) Each one's mean over its first rows."""

    @classmethod
    def learn(cls, name: str, trace: Trace, cells: Integers | None, units: int) -> "Sensor":
        values, by_regime = np.asarray(trace.values, float), None
        if cells is not None:
            groups = pd.Series(values).groupby(cells).agg(["mean", "std", "size"])
            table = groups[groups["size"] >= _FEWEST_IN_A_CELL].reindex(range(cells.max() + 1))
            table = table.interpolate(limit_direction="both")
            by_regime = np.c_[table[["mean", "std"]].T, [values.mean(), values.std()]]
            by_regime[1] = by_regime[1].clip(1e-6 * values.std())
        changes = trace.moments.at(_changes(trace))
        limits = float(values.min()), float(values.max())
        reading = cls(
            name, limits, _longest(trace.moments), _longest(changes), by_regime, np.empty(0)
        )
        unit = trace.moments.unit
        early = np.arange(len(unit)) - np.searchsorted(unit, unit) < _FIRST_ROWS
        levels = pd.Series(reading.judged(trace, cells)[early]).groupby(unit[early]).mean()
        return replace(reading, when_new=np.asarray(levels.reindex(range(units)), float))

    def judged(self, trace: Trace, cells: Integers | None) -> Floats:
        """Its values, as standard scores within their regimes if it depends on those."""
        values = np.asarray(trace.values, float)
        if self.by_regime is None or cells is None:
            return values
        mean, deviation = self.by_regime[:, cells.clip(max=self.by_regime.shape[1] - 2)]
        return np.asarray((values - mean) / deviation)

    def features(
        self,
        service: Service,
        trace: Trace,
        cells: Integers | None,
        moments: Moments,
        memories: Memories,
    ) -> Singles:
        """(6, moments) NaN before the unit's first value."""
        (unit, time), row = trace.moments, trace.moments.latest(moments)
        if not len(unit):
            return np.full((FEATURES, len(row)), np.nan, np.float32)
        values, means = self.judged(trace, cells), np.empty((4, len(unit)))
        _smooth(unit.astype(np.int64), time, values, np.array(memories[:3]), means)
        now, (fast, middle, slow, new) = np.where(row < 0, np.nan, values[row]), means[:, row]
        # A value holds until the next, and draws the means to itself meanwhile.
        held = (moments.time - time[row] - service.tick).clip(0)
        fast, middle, slow = (
            now + (mean - now) * np.exp(-held / memory)
            for mean, memory in zip((fast, middle, slow), memories, strict=False)
        )
        # If a unit's rows start late in its life, they do not show its level when new.
        late = time[np.searchsorted(unit, unit[row])] > service.born[moments.unit] + memories.slow
        kept = np.append(self.when_new, np.nan)[np.minimum(moments.unit, len(self.when_new))]
        kept = np.where(np.isnan(kept), np.nanmedian(self.when_new), kept)
        new = np.where(late, kept, new.clip(np.nanmin(self.when_new), np.nanmax(self.when_new)))
        return np.array(
            [now, fast, fast - new, middle - new, fast - slow, middle - slow], np.float32
        )

    def doubts(self, trace: Trace, moments: Moments, needed: float) -> Iterator[tuple[Flags, str]]:
        """Masks of untrustworthy moments, with reasons. `needed` is the least history."""
        silent = ~(_time_since(trace.moments, moments) <= self.silence)
        yield silent, f"{self.name} has had no value for unusually long"
        if silent.all():
            return
        still = _time_since(trace.moments.at(_changes(trace)), moments) > self.stillness
        yield still, f"{self.name} has not moved for unusually long"
        (low, high), (unit, time) = self.range, trace.moments
        value = np.asarray(trace.values, float)[trace.moments.latest(moments)]
        far = abs(value - (low + high) / 2) > (0.5 + _FAR_OUT) * (high - low)
        far |= (low > 0) & (value < low / 2)  # Near zero, a fall cannot be large beside the range.
        yield far, f"{self.name} is far outside the {low:.4g} to {high:.4g} that was learnt from"
        first = time[np.searchsorted(unit, moments.unit).clip(max=len(unit) - 1)]
        yield moments.time - first < needed, "the history is too short to show a trend"


@dataclass(frozen=True, eq=False)
class Occurrence:
    """A listed event, or one state of a signal."""

    name: str
    state: str | None = None
    states: tuple[str, ...] = ()
    """All that the signal was seen in."""
    silence: float = math.inf

    def features(
        self,
        service: Service,
        trace: Trace,
        _: Integers | None,
        moments: Moments,
        memories: Memories,
    ) -> Singles:
        """(6, moments) Whether it holds, four measures of how recent it is, and its faded count."""
        times, now = trace.moments, np.zeros(len(moments.unit), bool)
        if trace.values is not None and self.state is not None:
            holds = state_codes(trace.values, (self.state,)) == 0
            times, now = times.at(holds), np.append(holds, False)[trace.moments.latest(moments)]
        counts, row = np.zeros(len(times.unit) + 1), times.latest(moments)
        _count(times.unit.astype(np.int64), times.time, memories.slow, counts)
        since = np.where(now, 0, np.nan_to_num(_time_since(times, moments), nan=np.inf))
        recent = [np.exp(-since / memories.span / share) for share in (0.25, 1, 4)]
        often = np.log1p(counts[row] * np.exp(-since / memories.slow))
        return np.array([now, since < memories.span, *recent, often], np.float32)

    def doubts(self, trace: Trace, moments: Moments, _: float) -> Iterator[tuple[Flags, str]]:
        if trace.values is not None:
            known = trace.moments.at(state_codes(trace.values, self.states) >= 0)
            silent = ~(_time_since(known, moments) <= self.silence)
            yield silent, f"{self.name} has had no known value for unusually long"


@dataclass(frozen=True, eq=False)
class Meter:
    """A signal that counts age or use, with the slowest and the fastest that it was seen to run."""

    sensor: Sensor
    paces: tuple[float, float]

    @classmethod
    def learn(cls, name: str, trace: Trace) -> "Meter":
        paces = _paces(trace)
        low, high = np.quantile(paces[paces >= 0], [1 - _USUAL, _USUAL])
        return cls(Sensor.learn(name, trace, None, 0), (float(low), float(high)))

    def doubts(self, service: Service, moments: Moments) -> Iterator[tuple[Flags, str]]:
        trace, (low, high) = service.trace(self.sensor.name), self.paces
        yield from self.sensor.doubts(trace, moments, 0)
        row = trace.moments.latest(moments)
        pace = np.append(_paces(trace), np.nan)[row]
        earlier = Moments(
            moments.unit, np.append(trace.moments.time, 0)[(row - _PACED - 1).clip(0)]
        )
        renewed = service.last_outage(moments) != service.last_outage(earlier)
        odd = (pace < low / _UNUSUAL) | (pace > high * _UNUSUAL)
        yield odd & ~renewed, f"{self.sensor.name} has gone back, or runs at an unusual pace"


Channel = Sensor | Occurrence


def learn_channels(name: str, trace: Trace, cells: Integers | None, units: int) -> list[Channel]:
    """A signal's channels: one for a reading or an event, or one for each unusual state."""
    if trace.values is None:
        return [Occurrence(name)]
    if is_reading(trace.values):
        return [Sensor.learn(name, trace, cells, units)]
    states, silence = states_of(trace.values), _longest(trace.moments)
    return [Occurrence(name, state, states, silence) for state in states[1:_MOST_STATES]]


def is_reading(values: pd.Series) -> bool:
    """Whether they are numbers, of more than two values."""
    if values.dtype.kind not in "iuf" or not len(values):
        return False
    numbers = values.to_numpy()
    return bool(np.any((numbers > numbers.min()) & (numbers < numbers.max())))


def states_of(values: pd.Series) -> tuple[str, ...]:
    """The commonest first."""
    counts = values.value_counts()
    return tuple(dict.fromkeys(map(_spelt, counts.index[counts > 0])))


def state_codes(values: pd.Series, states: tuple[str, ...]) -> Integers:
    """Each value's place among some states, by any of their spellings; or -1."""
    codes, found = pd.factorize(values)
    return pd.Index(states).get_indexer(pd.Index(list(map(_spelt, found)), dtype=object))[codes]


def _spelt(state: object) -> str:
    return str(state_key(str(state)))


def _paces(trace: Trace) -> Floats:
    """At each record: how fast the value has risen over the unit's last few. NaN at its first."""
    (unit, time), values = trace.moments, np.asarray(trace.values, float)
    before = np.maximum(np.arange(len(unit)) - _PACED, np.searchsorted(unit, unit))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray((values - values[before]) / (time - time[before]))


def _changes(trace: Trace) -> Flags:
    values = np.asarray(trace.values, float)
    return np.asarray(
        (np.diff(values, prepend=np.nan) != 0) | (np.diff(trace.moments.unit, prepend=-1) != 0)
    )


def _longest(moments: Moments) -> float:
    """The longest ordinary gap between a unit's records: three times the 99.9% quantile."""
    waits = np.diff(moments.time)[np.diff(moments.unit) == 0]
    return float(_UNUSUAL * np.quantile(waits, _USUAL)) if len(waits) else math.inf


def _time_since(earlier: Moments, moments: Moments) -> Floats:
    return np.asarray(moments.time - np.append(earlier.time, np.nan)[earlier.latest(moments)])


@routine
def _smooth(unit: Array, time: Floats, values: Floats, memories: Floats, means: Floats) -> None:
    """Fill in three exponential means at each record, and the mean of the unit's first ones."""
    for k in range(4):
        count, mean, wait, share = 0, 0.0, 0.0, 0.0
        for i in range(unit.size):
            count = count + 1 if i and unit[i] == unit[i - 1] else 1
            if k < 3 and count > 1 and time[i] - time[i - 1] != wait:
                wait = time[i] - time[i - 1]
                share = -math.expm1(-wait / memories[k])
            if k < 3 or count <= _FIRST_ROWS:
                # Until the weights settle, use the plain mean, which avoids a bias to the start.
                mean += max(share, 1 / count) * (values[i] - mean)
            means[k, i] = mean


@routine
def _count(unit: Array, time: Floats, memory: float, counts: Floats) -> None:
    for i in range(unit.size):
        follows = i > 0 and unit[i] == unit[i - 1]
        counts[i] = 1 + (
            counts[i - 1] * math.exp((time[i - 1] - time[i]) / memory) if follows else 0
        )
