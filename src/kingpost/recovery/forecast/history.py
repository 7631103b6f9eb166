"""The observed curves as the models need them: upright, free of cycles, timed in steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, isfinite, nan

import numpy as np
import pandas as pd

from kingpost.curves.clock import Clock
from kingpost.curves.leakage import restating
from kingpost.curves.scale import Scale
from kingpost.curves.seasonality import remove_cycles
from kingpost.errors import InputError
from kingpost.recovery.forecast.state import Floats, State, follow
from kingpost.tables import Curve, Curves
from kingpost.tables.calendar import Step
from kingpost.tables.names import listing

FEWEST_ROWS = 4
_MOST_COVARIATES = 200
_SMOOTHER = 0.8  # Taking a cycle out must shrink the changes to this share, or it is left in.


@dataclass(frozen=True, eq=False)
class Track:
    """One curve, at the rows where performance is known."""

    curve: Curve
    time: Floats
    """In steps, from a start that all tracks share."""
    value: Floats
    """Without cycles, and better when higher."""
    bounds: tuple[float, float]
    """In the user's units."""
    period: float
    """Of the cycle that was taken out, in steps; 0 if there is none."""
    state: State


@dataclass(frozen=True, eq=False)
class History:
    tracks: dict[str, Track]
    scale: Scale
    whole: float | None
    """1 for a share and 100 for a percentage."""
    step: Step
    clock: Clock
    columns: list[int]
    """The covariates that vary, and are not copies."""
    copies: list[int]
    """The covariates that are the performance in another form, and would give the answer away."""

    def positions(self, track: Track, times: pd.Index) -> Floats:
        return np.asarray(track.time[-1] + self.step.positions(times, track.curve.time[-1]))

    def restore(self, track: Track, time: Floats, values: Floats) -> Floats:
        """Values at future times in the user's units: with the cycle, and within bounds."""
        values = self.scale.sign * values
        if track.period:
            # The same moment in each of the last three turns.
            turns = np.ceil((time - track.time[-1]) / track.period) + np.arange(3)[:, None]
            seen, level = (
                np.interp(time - turns * track.period, track.time, series)
                for series in (track.curve.performance, self.scale.sign * track.value)
            )
            if track.curve.performance.min() >= 0:
                ratio = np.divide(seen, level, out=np.ones_like(seen), where=level > 0)
                values = values * np.median(ratio, axis=0)
            else:
                values = values + np.median(seen - level, axis=0)
        return np.asarray(np.clip(values, *track.bounds) + 0.0)


def prepare(curves: Curves, scale: Scale) -> History:
    known = [_known_rows(c) for c in curves.curves if np.isfinite(c.performance).any()]
    if max((len(curve.time) for curve in known), default=0) < FEWEST_ROWS:
        raise InputError(
            f"A forecast needs a curve with at least {FEWEST_ROWS} values of "
            f"{curves.performance_name!r}. Check --performance and --event, or add rows."
        )
    times = [curve.time for curve in known]
    step = Step.infer(*times)
    clock = Clock.of(step)
    name = curves.performance_name
    whole, bounds = scale.whole(known, name), scale.evident_bounds(known, name)
    if whole and _is_index(known, whole, scale, name):
        whole, bounds = None, (0.0, inf)
    # A service from 0 to 1 may be making for 1. The models may try that, but it bounds nothing.
    may_be_share = scale.sign > 0 and max(curve.performance.max() for curve in known) <= 1
    extent = (0.0, 1.0) if may_be_share and bounds == (0, inf) and not scale.bounds else None
    covariates = pd.DataFrame(np.vstack([curve.covariates for curve in known]))
    columns = np.flatnonzero(covariates.max() > covariates.min()).tolist()
    if len(columns) > _MOST_COVARIATES:
        raise InputError(
            f"There are {len(columns):,} covariates, and a forecast takes at most "
            f"{_MOST_COVARIATES}. Leave some out with --ignore."
        )
    copies = restating(known)
    columns = [column for column in columns if column not in copies]
    start = min(time[0] for time in times)
    tracks = {
        curve.event: _track(curve, step.positions(curve.time, start), scale, bounds, extent, clock)
        for curve in known
    }
    return History(tracks, scale, whole, step, clock, columns, copies)


def note_copies(curves: Curves, copies: Sequence[int]) -> str:
    names = listing(curves.covariate_names[column] for column in copies)
    return f"Set aside, for restating {curves.performance_name!r} in another form: {names}."


def _is_index(curves: Sequence[Curve], whole: float, scale: Scale, name: str) -> bool:
    """An index is 1 or 100 on its first row by construction, and is free to pass it later."""
    # One row makes no plateau, so only the name or --bounds can make these a share.
    firsts = [replace(curve, performance=curve.performance[:1]) for curve in curves]
    starts = all(c.performance[0] == whole and whole not in c.performance[1:] for c in curves)
    return starts and scale.whole(firsts, name) is None


def _known_rows(curve: Curve) -> Curve:
    rows = np.isfinite(curve.performance)
    if rows.all() and not np.isnan(curve.covariates).any():
        return curve
    return replace(
        curve,
        time=curve.time[rows],
        performance=curve.performance[rows],
        covariates=pd.DataFrame(curve.covariates).ffill().to_numpy(float)[rows],
    )


def _track(
    curve: Curve,
    time: Floats,
    scale: Scale,
    bounds: tuple[float, float],
    extent: tuple[float, float] | None,
    clock: Clock,
) -> Track:
    if bounds == (0, inf) and curve.total and curve.performance.max() <= curve.total:
        bounds = (0, curve.total)
    adjusted, period = _without_cycles(curve, time, clock)
    value = scale.sign * adjusted + 0.0
    extent = extent or bounds
    ceiling = max(scale.sign * bound for bound in extent)
    goal = _bound_as_goal(value, ceiling) if scale.normal is None else scale.normal
    width = extent[1] - extent[0]
    state = follow(time, value, goal, width if isfinite(width) else 0.0)
    return Track(curve, time, value, bounds, period, state)


def _without_cycles(curve: Curve, time: Floats, clock: Clock) -> tuple[Floats, float]:
    elapsed, observed = clock.elapsed(curve.time), curve.performance
    adjusted, names = remove_cycles(elapsed, observed, clock.periods)
    if not names or np.abs(np.diff(adjusted)).sum() > _SMOOTHER * np.abs(np.diff(observed)).sum():
        return observed, 0.0
    # The longest cycle, cut to a whole number of the shortest: a year is 52 weeks.
    periods = [clock.periods[name] * np.ptp(time) / np.ptp(elapsed) for name in names]
    return adjusted, float(round(round(max(periods) / min(periods)) * min(periods)))


def _bound_as_goal(value: Floats, ceiling: float) -> float:
    """The ceiling, if the curve has been near it or starts low and climbs. Otherwise NaN."""
    if not isfinite(ceiling):
        return nan
    near = ceiling - value.max() < 0.25 * (ceiling - value.min())
    climbs = value[0] - value.min() < 0.25 * (value[-1] - value.min())
    return ceiling if near or climbs else nan
