"""The observed curves as model inputs: seasonally adjusted, timed in steps, higher is better."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan

import numpy as np
import pandas as pd

from kingpost.curves.events import Event
from kingpost.curves.leakage import restating
from kingpost.curves.scale import Scale
from kingpost.curves.seasonality import Pattern, carry_on
from kingpost.curves.survey import Survey, survey
from kingpost.curves.timescale import Timescale, hour_of_day
from kingpost.files.names import listing
from kingpost.records.curves import Curve, Curves
from kingpost.records.time.calendar import Step, Time
from kingpost.recovery.forecast.prior.features import ROWS_AN_AGE, Setting, Standing, standing_at
from kingpost.recovery.forecast.prior.storms import Outage, outage_at
from kingpost.runtime.arrays import Floats, Integers
from kingpost.runtime.errors import InputError

FEWEST_ROWS = 4
_LEAD_IN = 150  # Rows. The prior was trained on no longer one.
_MOST_COVARIATES = 200


@dataclass(frozen=True, eq=False)
class Track:
    """One curve, at the rows where performance is known."""

    curve: Curve
    survey: Survey
    time: Floats
    """In steps, from a start that all tracks share."""
    bounds: tuple[float, float]
    """In the user's units."""
    setting: Setting
    baselines: pd.Series | None
    """A moving baseline by time, at any later rows without a performance too."""

    @property
    def value(self) -> Floats:
        """Seasonally adjusted, and better when higher."""
        return self.survey.values[-len(self.time) :]

    @property
    def ongoing(self) -> Event | None:
        return next((event for event in self.survey.events[-1:] if event.recovered is None), None)

    @property
    def event_sizes(self) -> tuple[Floats, Floats]:
        """Each event's length so far in steps, and its depth."""
        events, values = self.survey.events, self.survey.values
        lengths = [np.ptp(self.time[event.start : event.end + 1]) for event in events]
        return np.array(lengths), np.array([e.baseline - values[e.trough] for e in events])

    @property
    def in_storm(self) -> bool:
        """Whether it is now in an event of a count or a share, logged more often than daily."""
        return bool(np.isfinite(self.now.outage.peak[0]))

    @cached_property
    def now(self) -> Standing:
        last = len(self.time) - 1
        length = last - self.ongoing.start if self.ongoing else 0
        # A finely logged event is subsampled, so that the logging rate does not matter.
        every = max(length // ROWS_AN_AGE, 1)
        # Levels from long before the event say little of where the curve will return to.
        seen = length + max(length, every * _LEAD_IN) if self.ongoing else 4 * _LEAD_IN
        rows = np.arange(last, max(last - seen, 0) - 1, -every)[::-1]
        now = standing_at(
            self.time[rows], self.value[rows], np.array([len(rows) - 1]), self.setting
        )
        if len(self.time) < FEWEST_ROWS and not now.reach:
            now = now._replace(reach=now.depth)  # A few equal rows do not show that it never moves.
        return now._replace(outage=self._outage(np.array([last]), self.setting.past_peak))

    def standing(self, origins: Integers) -> Standing:
        """The curve's state at earlier origins. The user's `past_peak` does not apply to those."""
        standing = standing_at(
            self.time, self.value, origins, self.setting._replace(past_peak=False)
        )
        return standing._replace(outage=self._outage(origins, past_peak=False))

    def _outage(self, origins: Integers, past_peak: bool) -> Outage:
        """The storm network's inputs at `origins`. The baseline and events come from all rows."""
        survey, setting, dates = self.survey, self.setting, self.curve.time
        counted = np.isfinite(setting.best) and survey.baseline.kind != "highest"
        if not (counted and setting.hours < 24 and isinstance(dates, pd.DatetimeIndex)):
            return Outage.none(len(origins))
        starts, normal = np.full(len(survey.values), -1), survey.baseline.level[-len(dates) :]
        for event in survey.events:
            starts[event.start : event.recovered] = event.start
        return outage_at(
            self.time * setting.hours,
            normal - self.value,
            origins,
            starts[origins],
            hour_of_day(dates[origins]),
            routine=max(setting.best - normal[-1], 0),
            zoned=str(dates.tz) not in ("None", "UTC"),
            past_peak=past_peak,
        )

    def within_limits(self, values: Floats) -> Floats:
        """Clip sign-adjusted values to the bounds and, if past the peak, to the trough so far."""
        worst = self.setting.worst
        if self.setting.past_peak:
            worst = max(worst, self.value[self.ongoing.start if self.ongoing else 0 :].min())
        last = self.value[-1]
        return np.asarray(values.clip(min(worst, last), max(self.setting.best, last)))

    def pattern(self, future: Curve) -> Pattern:
        """The seasonal cycles and any moving baseline, carried on to the future's times."""
        survey, baseline = self.survey, self.curve.baseline
        cycles = carry_on(survey.cycles, survey.clock.local(future.time, survey.dates[0]))
        if baseline is None or self.baselines is None:
            return cycles
        ahead = future.baseline
        if ahead is None:
            ahead = _carried_on(self.baselines, future.time, survey.clock)
        return survey.scale.pattern(ahead, float(baseline.mean())).then(cycles)

    def as_normal(self, level: float) -> float:
        """A sign-adjusted baseline in the user's units; if it moves, at its last non-zero value."""
        return _last_open(self.survey.moving.restore(self.survey.scale.sign * level)) + 0.0

    def restore(self, pattern: Pattern, values: Floats) -> Floats:
        """Convert sign-adjusted, seasonally adjusted values back to the user's units."""
        return np.asarray(pattern.restore(self.survey.scale.sign * values).clip(*self.bounds) + 0.0)


@dataclass(frozen=True, eq=False)
class Observations:
    tracks: dict[str, Track]
    scale: Scale
    whole: float | None
    """1 for a share and 100 for a percentage."""
    bounds: tuple[float, float]
    step: Step
    clock: Timescale
    columns: list[int]
    """The covariates that vary, and are not copies."""
    copies: list[int]
    """The covariates that are the performance in another form, and would give the answer away."""

    @cached_property
    def largest(self) -> float:
        return max(float(np.abs(track.value).max()) for track in self.tracks.values())

    def leads(self, track: Track, times: pd.Index) -> Floats:
        """The steps from the track's last row to each time."""
        return self.step.positions(times, track.curve.time[-1])


def prepare(
    curves: Curves, scale: Scale, *, drivers: Collection[int] = (), past_peak: bool = False
) -> Observations:
    """Build the tracks. `drivers`, the covariates with a given future, are never set aside."""
    usable = [curve for curve in curves.curves if np.isfinite(curve.performance).any()]
    known = list(map(_known_rows, usable))
    if max((len(curve.time) for curve in known), default=0) < FEWEST_ROWS:
        raise InputError(
            f"A forecast needs a curve with at least {FEWEST_ROWS} values of "
            f"{curves.performance_name!r}. Check --performance and --event, or add rows."
        )
    step = Step.infer(*(curve.time for curve in known))
    clock = Timescale.of(step)
    whole, bounds = _limits(known, scale)
    covariates = np.vstack([curve.covariates for curve in known])
    columns = np.flatnonzero(np.fmax.reduce(covariates) > np.fmin.reduce(covariates)).tolist()
    if len(columns) > _MOST_COVARIATES:
        raise InputError(
            f"There are {len(columns):,} covariates, and a forecast takes at most "
            f"{_MOST_COVARIATES}. Leave some out with --ignore."
        )
    copies = [k for k in restating(known) if k not in drivers] if columns else []
    start = min(curve.time[0] for curve in known)
    setting = Setting(step.hours, past_peak=past_peak)
    tracks = {
        curve.event: as_track(curve, start, step, scale, whole, bounds, setting) for curve in usable
    }
    columns = [column for column in columns if column not in copies]
    return Observations(tracks, scale, whole, bounds, step, clock, columns, copies)


def as_track(
    curve: Curve,
    start: Time,
    step: Step,
    scale: Scale,
    whole: float | None,
    bounds: tuple[float, float],
    setting: Setting,
) -> Track:
    baselines = None if curve.baseline is None else pd.Series(curve.baseline, curve.time)
    curve, clock = _known_rows(curve), Timescale.of(step)
    time = step.positions(curve.time, start)
    if (
        curve.total
        and scale.bounds is None
        and not whole
        and curve.performance.max() <= curve.total
    ):
        bounds = bounds[0], curve.total
    surveyed = curve
    if len(time) == 1:  # It takes two rows to survey; the earlier one is never reported.
        earlier = clock.tick.at(curve.time[0], [-1])
        surveyed = replace(curve.rows(np.zeros(2, int)), time=earlier.append(curve.time))
    found = survey(surveyed, scale, clock, whole=whole)
    worst, best = sorted(scale.sign * bound + 0.0 for bound in bounds)
    baseline = found.baseline.level[-1] if found.baseline.kind in ("given", "zero") else nan
    setting = setting._replace(baseline=baseline, worst=worst, best=best)
    return Track(curve, found, time, bounds, setting, baselines)


def note_copies(curves: Curves, copies: Sequence[int]) -> str:
    names = listing(curves.covariate_names[column] for column in copies)
    return f"Set aside, for restating {curves.performance_name!r} in another form: {names}."


def _limits(curves: Sequence[Curve], scale: Scale) -> tuple[float | None, tuple[float, float]]:
    """The full scale (1 or 100) if the curves are shares, else None; and their bounds."""
    whole, (low, high) = scale.whole(curves), scale.evident_bounds(curves)
    if scale.bounds is not None:
        return whole, (low, high)
    all_values = [curve.performance for curve in curves]
    # Resting at exactly the top before a fall shows a capacity, in any units.
    top = max(values.max() for values in all_values)
    rests = any((values[: values.argmin()] == top).sum() >= 3 for values in all_values)
    fixed = not scale.lower_is_better and scale.baseline in (None, top)
    return whole, (low, top if rests and fixed and low == 0 else high)


def _carried_on(baselines: pd.Series, dates: pd.Index, clock: Timescale) -> Floats:
    """A seasonal naive forecast, over whichever period best foretells the baseline's past."""
    times, baseline = baselines.index, baselines.to_numpy()
    past, ahead = clock.local(times, times[0]), clock.local(dates, times[0])
    moves = np.diff(baseline)
    least = np.abs(moves).sum() / max(len(moves), 1) / 2
    carried = np.full(len(ahead), _last_open(baseline))
    for period in clock.periods.values():
        earlier = np.interp(past - period, past, baseline, left=nan)
        misses = np.abs(moves - np.diff(earlier))
        if np.isfinite(misses).sum() >= 2 and (miss := np.nanmean(misses)) < least:
            turns = np.ceil((ahead - past[-1]) / period)
            growth = turns * (baseline[-1] - earlier[-1])
            least, carried = miss, np.interp(ahead - turns * period, past, baseline) + growth
    return np.where(ahead <= past[-1], np.interp(ahead, past, baseline), carried)


def _last_open(baseline: Floats) -> float:
    return float(np.append(0, baseline[baseline != 0])[-1])


def _known_rows(curve: Curve) -> Curve:
    rows = np.isfinite(curve.performance)
    if np.isnan(curve.covariates).any():
        curve = replace(curve, covariates=pd.DataFrame(curve.covariates).ffill().to_numpy(float))
    return curve if rows.all() else curve.rows(rows)
