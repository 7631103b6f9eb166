"""The terms of the regression of the failure rate: all covariates except the signals.

Until the unit next fails, each term's future follows from its past. That is what lets a rate that
is fitted in exact time be carried forward into a survival curve.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.failures.risk.service import Moments, Service
from kingpost.kernels.jit import routine
from kingpost.records.columns.labels import state_key
from kingpost.runtime.arrays import Array, Floats, Integers

AGE, EARLIER, FLEET, SEASON = "age", "earlier failures", "the fleet's recent rate", "the season"
_MOST_LEVELS, _MOST_POOLS = 30, 3
_YOUNGEST = 1e-4  # of the record's length: what is added to an age, so that it has a logarithm
_PRIORS = 0.3, 1.0, 3.0, 10.0  # prior weights of the fleet's rate, in failures
_POOL_PRIOR = 10.0
_MEMORIES = math.inf, 1 / 3, 1 / 10, 1 / 30  # of the record's length
_RELAPSES = 4.0 ** np.arange(-4, 2)  # of the span


class Term(NamedTuple):
    """One or more columns of the regression of the log of the rate."""

    kind: str
    """The method of `View` that gives them."""
    label: str
    """What a user would call it."""
    settings: tuple[float | str, ...] = ()
    spread: float = 2.0
    """The standard deviation of the normal prior on each coefficient."""


def attribute_terms(service: Service) -> Iterator[Term]:
    """A category's levels as random effects; and a number as it is, by its log, or past a knee."""
    for name, column in service.attributes.items():
        name, known = str(name), column.dropna()
        if column.nunique(dropna=False) < 2:
            continue
        if column.dtype.kind != "f" or known.nunique() <= _MOST_LEVELS // 3:
            levels = as_levels(column).value_counts().index[:_MOST_LEVELS]
            yield from (Term("levels", name, tuple(levels), spread) for spread in (0.3, 1.0))
        if column.dtype.kind == "f" and known.nunique() > 2:
            low, middle, high = known.quantile([0.001, 0.5, 0.999])
            spread = 1 / (known.clip(low, high).std() or 1)
            yield Term("number", name, (middle, low, high), spread)
            yield Term("number", name, (middle, middle, high), spread)
            if low >= 0 and known.max() > 0:
                yield Term("size", name, (middle, known[known > 0].min()), 1.0)
            if column.hasnans:
                yield Term("levels", name, ("",), 1.0)


def own_rate_terms(service: Service) -> Iterator[Term]:
    """Terms for a unit's observed ÷ expected failures. Without decay, that is a gamma frailty."""
    if not service.repaired.any():
        return
    for memory in np.multiply(_MEMORIES, service.longest).tolist():
        yield from (Term("own_rate", EARLIER, (memory, prior), 1.0) for prior in _PRIORS)


def time_terms(service: Service, span: float, year: float) -> Iterator[Term]:
    """Terms for wear, running in, relapses, meters and fleet-wide rates. `year` may be NaN."""
    failures, length = service.failures, service.longest
    least = max(service.tick / 2, _YOUNGEST * length)
    ages = failures.time - service.born[failures.unit]
    # If all units began together, age is only the date, and a late knee would not extrapolate.
    knees = np.quantile(ages, [0.25, 0.5, 0.75]) if not _is_cohort(service) else np.empty(0)
    yield from (Term("age", AGE, (least, knee)) for knee in (0, *map(float, knees)))
    if service.repaired.any():
        lives = service.spells.lengths[service.ending >= 0]
        knees = np.quantile(lives, [0.25, 0.5, 0.75])
        yield from (Term("life", AGE, (least, knee)) for knee in (0, *map(float, knees)))
        yield from (Term("relapse", EARLIER, (float(span * share),)) for share in _RELAPSES)
        yield from own_rate_terms(service)
    for name in service.meters:
        view = View(service, failures, failures.time, failures.time, np.ones(0))
        reading, pace = (float(np.nanmedian(some)) for some in view.meter_at(name))
        if reading > 0 and pace > 0:
            yield from (Term(kind, name, (reading, pace)) for kind in ("meter", "use"))
    if service.calendar:
        kinds = [
            str(name) for name, column in service.attributes.items() if column.dtype.kind != "f"
        ]
        for pool in ("", *kinds[:_MOST_POOLS]) if len(service.names) > 1 else ():
            for memory in np.multiply(_MEMORIES[1:], length).tolist():
                yield Term("shared_rate", pool or FLEET, (memory, pool), 1.0)
        if span <= year < length / 1.5:
            yield Term("season", SEASON, (year,), 0.5)


def is_shared(term: Term, service: Service) -> bool:
    """Whether a term moves with the date, so that shared outages inflate its evidence."""
    return term.kind in ("shared_rate", "season") or (
        term.kind in ("age", "life") and _is_cohort(service)
    )


def _is_cohort(service: Service) -> bool:
    """Whether most units entered service on one date."""
    born = service.born[np.isfinite(service.last_seen)]
    return service.calendar and bool(np.ptp(np.quantile(born, [0.25, 0.75])) <= service.tick)


@dataclass(frozen=True, eq=False)
class View:
    """The terms at some moments, given only what was known at earlier times."""

    service: Service
    moments: Moments
    known: Floats
    """The time up to which the unit's own record is known. It has not failed since."""
    others_known: Floats
    """The same for the other units."""
    usual: Floats
    """(units,) The rate that each one's attributes alone would give it."""

    def columns(self, term: Term) -> Array:
        """(moments, columns)"""
        values = _KINDS[term.kind](self, term.label, *term.settings)
        return np.asarray(values, np.float32).reshape(len(self.known), -1)

    def levels(self, name: str, *levels: str) -> Array:
        codes = pd.Index(levels).get_indexer(pd.Index(as_levels(self.service.attributes[name])))
        return np.equal.outer(codes[self.moments.unit], np.arange(len(levels)))

    def number(self, name: str, middle: float, low: float, high: float) -> Array:
        return np.asarray(self._numbers(name, middle).clip(low, high) - middle)

    def size(self, name: str, middle: float, least: float) -> Array:
        return _log(self._numbers(name, middle).clip(least))

    def age(self, _: str, least: float, knee: float) -> Array:
        """With no knee, a coefficient k − 1 makes a Weibull law of shape k."""
        return _log(self.ages.clip(knee) + least)

    def life(self, _: str, least: float, knee: float) -> Array:
        """The same for a unit that each repair makes new."""
        return _log(np.fmin(self.since, self.ages).clip(knee) + least)

    def relapse(self, _: str, memory: float) -> Array:
        return np.exp(-np.nan_to_num(self.since, nan=np.inf) / memory)

    def own_rate(self, _: str, memory: float, prior: float) -> Array:
        """The log of Bühlmann's credibility ratio, with failures that decay exponentially."""
        seen, due = self._units.faded(memory)
        unseen = self.moments.time - self.known
        fading, added = np.exp(-unseen / memory), _integral(unseen, memory)
        return np.log(
            (prior + seen * fading) / (prior + due * fading + self.usual[self.moments.unit] * added)
        )

    def shared_rate(self, _: str, memory: float, attribute: str) -> Array:
        """The same ratio for the fleet, or for the units that share a level of an attribute."""
        if attribute not in self._pools:
            column = self.service.attributes[attribute] if attribute else 0 * self.usual
            pool = pd.factorize(column, use_na_sentinel=False)[0]
            self._pools[attribute] = _Pools(self, pool, self.others_known)
        seen, due = self._pools[attribute].faded(memory)
        return np.log((_POOL_PRIOR + seen) / (_POOL_PRIOR + due))

    def season(self, _: str, year: float) -> Array:
        angle = 2 * np.pi * self.moments.time / year
        return np.column_stack([np.sin(angle), np.cos(angle)])

    def meter(self, name: str, usual_reading: float, usual_pace: float) -> Array:
        """The log of its reading, carried forward at the unit's own pace."""
        reading, pace = self.meter_at(name)
        reading = reading + np.nan_to_num(pace, nan=usual_pace) * (self.moments.time - self.known)
        return _log(np.nan_to_num(reading / usual_reading, nan=1).clip(0) + 0.01)

    def use(self, name: str, _: float, usual_pace: float) -> Array:
        return np.log(np.nan_to_num(self.meter_at(name)[1] / usual_pace, nan=1) + 0.01)

    def meter_at(self, name: str) -> tuple[Floats, Floats]:
        """A meter's last reading and its mean pace so far. NaN where they are not known."""
        (unit, time), values = trace = self.service.trace(name)
        row = trace.moments.latest(Moments(self.moments.unit, self.known))
        readings, first = np.asarray(values, float), np.searchsorted(unit, unit)
        gained = np.diff(readings, prepend=readings[:1]).clip(0).cumsum()
        with np.errstate(invalid="ignore"):
            paces = (gained - gained[first]) / (time - time[first])
        return np.append(readings, np.nan)[row], np.append(paces, np.nan)[row]

    @cached_property
    def ages(self) -> Floats:
        return np.asarray(self.moments.time - self.service.born[self.moments.unit]).clip(0)

    @cached_property
    def since(self) -> Floats:
        """The time since the unit came back from its last failure. NaN if it has had none."""
        back = self.service.back_at(Moments(self.moments.unit, self.known))
        return np.asarray(self.moments.time - back).clip(0)

    @cached_property
    def _units(self) -> "_Pools":
        return _Pools(self, np.arange(len(self.usual)), self.known)

    @cached_property
    def _pools(self) -> dict[str, "_Pools"]:
        return {}

    def _numbers(self, name: str, middle: float) -> Floats:
        column = pd.to_numeric(self.service.attributes[name].astype(object), errors="coerce")
        return np.asarray(column.fillna(middle).to_numpy(float)[self.moments.unit])


_KINDS: dict[str, Callable[..., Array]] = {
    method.__name__: method
    for method in (
        *(View.levels, View.number, View.size, View.age, View.life, View.relapse),
        *(View.own_rate, View.shared_rate, View.season, View.meter, View.use),
    )
}


class _Pools:
    """The failures that pools of units had, and were expected to have, up to some times."""

    def __init__(self, view: View, pool: Integers, known: Floats) -> None:
        spells, failed = view.service.spells, view.service.ordinary
        rate = (view.usual * view.service.count)[spells.unit]
        changes = Moments(np.tile(pool[spells.unit], 2), np.r_[spells.start, spells.end])
        order = np.lexsort(changes[::-1])
        self._changes = changes.at(order)
        self._failures, self._rates = np.r_[0 * rate, failed][order], np.r_[rate, -rate][order]
        self._last = self._changes.latest(Moments(pool[view.moments.unit], known))
        self._passed = np.where(self._last < 0, 0, known - self._changes.time[self._last])

    def faded(self, memory: float) -> tuple[Floats, Floats]:
        state = np.zeros((3, len(self._rates) + 1))
        _fade(*self._changes, self._failures, self._rates, min(memory, 1e300), state)
        (seen, due, rate), fading = state[:, self._last], np.exp(-self._passed / memory)
        return seen * fading, due * fading + rate * _integral(self._passed, memory)


def _log(values: Array) -> Floats:
    return np.asarray(np.log(values))


def _integral(time: Floats, memory: float) -> Floats:
    """The integral of exp(-t / memory) from 0 to `time`."""
    return time if math.isinf(memory) else -memory * np.expm1(-time / memory)


def as_levels(column: pd.Series) -> pd.Series:
    """Each value in one spelling, so that 1, 1.0 and "1" are one level. A blank is empty."""
    codes, values = pd.factorize(column)
    return pd.Series(np.array([*(state_key(str(value)) for value in values), ""], object)[codes])


@routine
def _fade(
    pool: Integers, time: Floats, failures: Floats, rates: Floats, memory: float, state: Floats
) -> None:
    """After each change: the faded failures, the faded number expected, and the pool's rate."""
    seen = due = rate = 0.0
    for i in range(pool.size):
        if i and pool[i] == pool[i - 1]:
            lost = -math.expm1((time[i - 1] - time[i]) / memory)
            seen, due = seen * (1 - lost), due * (1 - lost) + rate * (memory * lost)
        else:
            seen = due = rate = 0.0
        seen, rate = seen + failures[i], max(rate + rates[i], 0.0)
        state[0, i], state[1, i], state[2, i] = seen, due, rate
