"""The covariates that need no signal: the clock, the calendar, age, the unit, and past failures.

As for a signal, each has a penalty (its `cost`): the log of the number of shapes tried.
"""

import math
from collections.abc import Iterator
from functools import cache, cached_property, partial

import numpy as np

from kingpost.failures.hazard.features import TOP
from kingpost.failures.hazard.model import Covariate, Factor
from kingpost.failures.hazard.risk_set import RiskSet
from kingpost.failures.hazard.scales import CLOCK, DATE, Scale
from kingpost.kernels.jit import routine
from kingpost.runtime.arrays import Array, Codes, Floats, Integers, Singles, scattered

TIMETABLE, SPELL, UNIT, PAST = "a timetable", "a bad spell", "the unit", "earlier failures"
_WAVE_COST, _PAST_COST = 2.0, 1.0  # Low, since a signal must never win for want of these.
_CELLS = 48  # bins on a time scale
_SUSPECTS = 3  # the worst units, and the commonest moments of a cycle
_MEMORIES = 4.0 ** np.arange(-4, 3)  # decay times, in mean times between failures
_PRIORS = 0.3, 1.0, 4.0  # prior weights of the fleet's rate, in failures
_USUAL, _GRADES = 128, 16  # the code of the usual rate, and the codes for each doubling


class Background:
    """The covariates of a risk set that are built from time scales and earlier failures."""

    def __init__(self, risk_set: RiskSet, scales: list[Scale]) -> None:
        self.scales, self._risk_set, self._timeline = scales, risk_set, risk_set.timeline
        self._is_fleet = bool(self._timeline.unit[0] != self._timeline.unit[-1])

    def covariates(self) -> Iterator[Covariate]:
        """The background covariates that do not depend on the fitted model."""
        for scale in self.scales:
            cells, count = scale.cells(_CELLS)
            if scale.name == CLOCK:
                yield _covariate(CLOCK, cells, _WAVE_COST + scale.doubt, _waves(count))
                yield _covariate(
                    CLOCK, cells, 2 * math.log(count) + scale.doubt, _arcs(count, True)
                )
                yield from self._timetables(scale)
            else:
                yield _covariate(scale.name, cells, math.log(count), _slopes())
            if scale.name == DATE:
                yield _covariate(SPELL, cells, 2 * math.log(count / 4), _arcs(count, False))
        if self.scales:
            yield from (self._since_failure(), *self.past(np.ones(len(self._risk_set.cases))))
            yield from self._worst_units() if self._is_fleet else ()

    def past(self, counts: Floats) -> list[Covariate]:
        """Covariates for the recent failure rate, with each case weighted by `counts`.

        As in a Hawkes process, earlier failures predict later ones. That allows for a drifting
        rate, relapses, differences between units, and outages that units share.
        """
        risk_set, timeline = self._risk_set, self._timeline
        if not self.scales or not counts.any():
            return []
        failures = np.zeros(len(risk_set.time))
        failures[risk_set.cases] = counts
        spacing, by_unit = risk_set.time.sum() / counts.sum(), np.arange(len(failures))
        rows = timeline.moment, risk_set.time / spacing, failures

        def rate(order: Integers, pool: Array, memory: float, prior: float = 0) -> Covariate:
            codes = np.zeros(len(failures), np.uint8)
            prior = prior or min(max(memory, 1) / spacing, 1) / 2
            _past_rate(order, pool, *rows, memory, prior, codes)
            if memory < 1:
                return _covariate(PAST, codes, math.log(_CELLS))
            return _covariate(PAST, codes, _PAST_COST, _powers())

        memories = sorted({*(spacing * _MEMORIES).clip(1)})
        found = [rate(by_unit, timeline.unit, memory) for memory in memories]
        if self._is_fleet:
            found += [rate(by_unit, timeline.unit, math.inf, prior) for prior in _PRIORS]
            # The shortest memory holds only the other units' rows of the same moment.
            found += [
                rate(self._by_time, 0 * timeline.unit, memory) for memory in (0.1, *memories[::2])
            ]
        return found

    def profile(self, factor: Factor, scale: Scale, cost: float) -> Factor:
        """A factor's expected value given only a time scale, as a background factor."""
        time = self._risk_set.time
        profile = scale.profile(factor.values[factor.covariate.read(np.arange(len(time)))], time)
        codes = np.rint(255 * np.sqrt(profile / (profile.max() or 1)))
        return Factor(
            _covariate(scale.name, codes, cost + scale.doubt, _by_code([np.arange(256) ** 2])), 0
        )

    @cached_property
    def _by_time(self) -> Integers:
        """The rows in time order, with those of one moment shuffled by the golden ratio.

        Units that never fail are numbered last, so their own order would give that away.
        """
        timeline = self._timeline
        return np.lexsort((scattered(timeline.unit), timeline.moment))

    def _timetables(self, scale: Scale) -> Iterator[Covariate]:
        """Closeness to a cycle's commonest failure times, where its bins are too coarse."""
        moments, count = scale.cells(round(scale.period))
        starts = np.bincount(moments[self._risk_set.cases])
        for moment in np.argsort(-starts, kind="stable")[:_SUSPECTS]:
            if count > 4 * _CELLS and starts[moment] > 2:
                distance = abs((moments - moment + count // 2) % count - count // 2)
                nearness = (min(count // _CELLS, TOP) - distance).clip(0)
                yield _covariate(TIMETABLE, nearness, math.log(count))

    def _since_failure(self) -> Covariate:
        """The time since the unit's last failure began, or else since its first row."""
        position, unit, cases = self._timeline.position, self._timeline.unit, self._risk_set.cases
        latest = np.searchsorted(unit, unit)
        after = cases[cases + 1 < len(unit)] + 1
        latest[after] = np.maximum(latest[after], after - 1)
        since = np.log1p(position - position[np.maximum.accumulate(latest)])
        return _covariate(
            PAST, since / (since.max() or 1) * (_CELLS - 1), math.log(_CELLS), _slopes()
        )

    def _worst_units(self) -> Iterator[Covariate]:
        risk_set, unit = self._risk_set, self._timeline.unit
        due = np.bincount(unit, risk_set.time) / risk_set.spacing
        seen = np.bincount(unit[risk_set.cases], minlength=len(due))
        for worst in np.argsort((due - seen) / np.sqrt(due + 1), kind="stable")[:_SUSPECTS]:
            yield _covariate(UNIT, unit == worst, math.log(np.sum(due > 0)))


def _covariate(name: str, codes: Array, cost: float, curves: Singles | None = None) -> Covariate:
    read = partial(np.take, codes.astype(np.uint8, copy=False))
    return Covariate(name, read, cost) if curves is None else Covariate(name, read, cost, curves)


def _by_code(curves: list[Array]) -> Singles:
    return np.pad(np.array(curves, np.float32), ((0, 0), (0, 256 - len(curves[0]))))


@cache
def _arcs(cells: int, circular: bool) -> Singles:
    """Indicators of runs of adjacent bins, of many widths, on a line or a circle."""
    place, curves = np.arange(cells), []
    for width in sorted({*np.geomspace(1, cells - 1, 14).round().astype(int).tolist()}):
        for start in range(0 if circular else 1 - width, cells, max(width // 8, 1)):
            offset = (place - start) % cells if circular else place - start
            curves.append((offset >= 0) & (offset < width))
    return _by_code(curves)


@cache
def _waves(cells: int) -> Singles:
    """A sine wave and the sharper bumps of von Mises's distribution, at each phase."""
    turns = np.cos(2 * np.pi * np.subtract.outer(np.arange(cells), np.arange(cells)) / cells)
    return _by_code([*(1 + turns), *np.exp(1.5 * turns), *np.exp(3 * turns)])


@cache
def _slopes() -> Singles:
    """Smooth rises and falls, and steps up or down."""
    share = (np.arange(_CELLS) + 0.5) / _CELLS
    smooth = [share**power for power in (0.5, 1, 2, 4, 8)]
    rises = [*smooth, *(share > edge for edge in share[1:-1:2])]
    return _by_code([*rises, *(rise[::-1] for rise in rises)])


@cache
def _powers() -> Singles:
    """Curves that raise the past failure rate to the powers 0.5, 1 and 1.5."""
    return _by_code([2 ** (power * (np.arange(256) - _USUAL) / _GRADES) for power in (0.5, 1, 1.5)])


@routine
def _past_rate(
    order: Integers,
    pool: Array,
    position: Floats,
    due: Floats,
    failures: Floats,
    memory: float,
    prior: float,
    codes: Codes,
) -> None:
    """Bühlmann's credibility estimate of each pool's rate, with earlier rows decaying in weight."""
    last, gap, fading, seen, expected = order[0], 0.0, 1.0, 0.0, 0.0
    grade, low, code = 2 ** (1 / _GRADES), 1.0, _USUAL  # A code holds from `low` to `low * grade`.
    for row in order:
        if position[row] - position[last] != gap:
            gap = position[row] - position[last]
            fading = math.exp(-abs(gap) / memory)
        kept = fading if pool[row] == pool[last] else 0.0
        seen, expected, last = seen * kept * (seen > 1e-9), expected * kept, row
        if not low * (expected + prior) <= seen + prior < low * grade * (expected + prior):
            grades = math.floor(_GRADES * math.log2((seen + prior) / (expected + prior)))
            low, code = grade**grades, min(max(_USUAL + grades, 0), 255)
        codes[row] = code
        seen, expected = seen + failures[row], expected + due[row]
