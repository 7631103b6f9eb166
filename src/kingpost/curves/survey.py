"""One curve taken from values to events: its seasonality, its baseline and the dips below that."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kingpost.curves.baseline import Baseline, find_baseline
from kingpost.curves.calm import Context
from kingpost.curves.drift import follow_drift
from kingpost.curves.events import BRIEF, Event, as_steps, find_events, find_shocks, outline
from kingpost.curves.gaps import split_at_gaps
from kingpost.curves.noise import Noise
from kingpost.curves.pooling import pool, rows_to_pool
from kingpost.curves.restoration import lasting_trough
from kingpost.curves.scale import Scale
from kingpost.curves.seasonality import Cycle, Pattern, Seasonality, find_seasonality
from kingpost.curves.timescale import Timescale
from kingpost.records.curves import Curve
from kingpost.records.time.sampling import FEWEST_SPACINGS, find_unplanned_gaps, is_uneven
from kingpost.runtime.arrays import Flags, Floats, runs
from kingpost.runtime.errors import InputError

BASELINES = {
    "zero": "The curve starts in an event and is taken for a count of things out, so its baseline "
    "is 0. If it is not, give --baseline.",
    "steady": "The baseline is the level of the curve's calm rows. If normal is another, give "
    "--baseline.",
    "recent": "Normal wanders, so each event's baseline is the median of the calm rows just before "
    "it. If normal is fixed, give --baseline.",
    "peak": "Each event's baseline is the level reached before it. If normal is fixed, give "
    "--baseline.",
    "settled": "The curve starts after its shock, so the baseline is taken to be where it levels "
    "off. If normal was better than that, give it with --baseline.",
    "highest": "The curve starts after its shock and is still improving, so its best value stands "
    "in for the baseline. Give the true one with --baseline.",
}
"""What to tell the user of each kind of baseline."""

_MOST_EVENTS = 200_000
_HOLIDAY = 4  # Days, at most.


@dataclass(frozen=True, eq=False)
class Survey:
    """One curve with its seasonality, baseline and events."""

    name: str
    total: float | None
    whole: float | None
    """1 for a share and 100 for a percentage."""
    scale: Scale
    clock: Timescale
    dates: pd.Index
    times: Floats
    observed: Floats
    """In the user's units."""
    values: Floats
    """Seasonally adjusted, and better when higher."""
    pooled: int
    """The rows that each of `values` is the mean of: more than one for noisy counts."""
    cycles: tuple[Cycle, ...]
    pattern: Pattern
    """Of the cycles and of a moving baseline together, in the user's units."""
    moving: Pattern
    """Of a moving baseline alone."""
    baseline: Baseline
    events: list[Event]
    unseen: Flags
    """(rows - 1,) The gaps between rows at which an event was cut."""

    @cached_property
    def outlines(self) -> list[Floats]:
        return [outline(self.values, event, self.baseline.noise) for event in self.events]

    @cached_property
    def shocks(self) -> list[list[tuple[int, int]]]:
        return [
            find_shocks(line, event, self.baseline.least_depth[event.trough])
            for event, line in zip(self.events, self.outlines, strict=True)
        ]


def survey(
    curve: Curve,
    scale: Scale,
    clock: Timescale,
    *,
    whole: float | None = None,
    min_depth: float | None = None,
    held: bool = False,
    keep_cycles: bool = False,
    cut_at_gaps: bool = False,
    pool_counts: bool = False,
) -> Survey:
    """Find a curve's seasonality, baseline and events. Rows with no value are left out."""
    known = np.isfinite(curve.performance)
    dates, observed = curve.time[known], curve.performance[known]
    times = clock.elapsed(dates)
    given, moving = scale.normal, Pattern.none(len(times))
    if curve.baseline is not None:
        mean = float(curve.baseline[known].mean())
        given, moving = scale.sign * mean, scale.pattern(curve.baseline[known], mean)
    harm = bool(scale.lower_is_better and observed.min() >= 0)
    context = Context(clock.hours_a_row(dates), harm, scale.ceiling(curve.total, whole))
    plain, periods = moving.remove(times, observed), {} if keep_cycles else clock.periods
    local = clock.local(dates, dates[0])
    adjusted, pattern, cycles = find_seasonality(times, plain, periods, local, harm=harm)
    if cycles and harm and _mostly_storm(times, find_baseline(-plain, context), cycles[0].period):
        adjusted, pattern, cycles = plain, Pattern.none(len(times)), ()
    if cycles and scale.normal is not None and not scale.lower_is_better:
        usual = float(np.median(find_baseline(adjusted, context).level))
        adjusted, pattern, cycles = Seasonality(adjusted, pattern, cycles).about(
            usual, scale.normal
        )
    values, pattern = scale.sign * adjusted + 0.0, moving.then(pattern)
    pooled = 1
    if pool_counts and min_depth is None and not (held or keep_cycles or scale.lower_is_better):
        pooled = rows_to_pool(values[pattern.is_open], 7 if round(context.hours, 0) == 24 else 1)
    if pooled > 1:
        values, baseline = pool(values, pooled, context, given)
    else:
        # Closed rows were filled in from their neighbours, and would make the noise seem less.
        baseline = find_baseline(values[pattern.is_open], context, given)
        baseline = baseline.take((pattern.is_open.cumsum() - 1).clip(0))
    if min_depth is None and held and given is not None:
        # What is mostly right at its baseline, as a sum of tickets may be, has no noise.
        min_depth = 0.0 if np.diff(times) @ (values[:-1] == given) > np.ptp(times) / 2 else None
    if min_depth is not None:
        baseline = baseline._replace(least_depth=np.full(len(values), min_depth))
    spacings = np.diff(times)
    gaps = np.zeros(len(spacings), bool)
    # A held value lasts however long it is until the next change, unless it was polled.
    if cut_at_gaps and len(times) > FEWEST_SPACINGS and not (held and is_uneven(spacings)):
        gaps = find_unplanned_gaps(spacings)
    if held:
        gaps = np.c_[np.r_[gaps, False], np.zeros(len(times), bool)].ravel()[:-1]
        times, values = as_steps(times, values)
        dates = dates.repeat(2)[1:].append(clock.tick.at(dates[0], times[-1:]))
        observed = observed.repeat(2)
        pattern, moving = (Pattern(*np.repeat(one, 2, axis=1)) for one in (pattern, moving))
        # A value that holds is read exactly, however ragged its steps.
        baseline = baseline.take(np.arange(len(times)) // 2)._replace(noise=Noise(0.0, False))
    events, unseen = _events_between_gaps(times, values, baseline, gaps)
    # What precedes a storm in an hourly count of things out is its first faults, and no normal.
    if baseline.kind in ("steady", "recent") and not (held or (harm and context.hours < 24)):
        step = float(np.median(spacings))
        cycle = max((one.period for one in cycles if one.name != "yearly"), default=0) / step
        year = clock.periods.get("yearly", np.inf) / step
        if drift := follow_drift(values, baseline, events, max(cycle, pooled), year):
            least = (drift[0] if min_depth is None else baseline).least_depth
            baseline, is_held = drift[0]._replace(least_depth=least), drift[1]
            # Elsewhere the median only lags behind the curve: the end of a boom is no shock.
            due = np.where(is_held, baseline.level, np.minimum(baseline.level, values))
            events, unseen = _events_between_gaps(times, values, baseline._replace(level=due), gaps)
    if clock.unit == "day" and not (held or harm):
        events = [_without_holidays(times, values, event) for event in events]
    return Survey(
        name=curve.event,
        total=curve.total,
        whole=whole,
        scale=scale,
        clock=clock,
        dates=dates,
        times=times,
        observed=observed,
        values=values,
        pooled=pooled,
        cycles=cycles,
        pattern=pattern,
        moving=moving,
        baseline=baseline,
        events=events,
        unseen=unseen,
    )


def _events_between_gaps(
    times: Floats, values: Floats, baseline: Baseline, gaps: Flags
) -> tuple[list[Event], Flags]:
    events = find_events(times, values, baseline)
    if gaps.any():
        events, gaps = split_at_gaps(times, values, baseline, events, gaps)
    if len(events) > _MOST_EVENTS:
        raise InputError(f"There are over {_MOST_EVENTS:,} events. Raise --min-depth.")
    return events, gaps


def _mostly_storm(times: Floats, baseline: Baseline, period: float) -> bool:
    """Whether long shocks fill so much of the record that any cycle is that of their repairs."""
    firsts, stops = runs(baseline.shocked)
    lengths = times[stops - 1] - times[firsts]
    return bool(lengths[lengths > period].sum() > np.ptp(times) / 3)


def _without_holidays(times: Floats, values: Floats, event: Event) -> Event:
    """A holiday in a long event may be its lowest day, but is not its trough."""
    rows = slice(event.start, event.end + 1)
    days = min(_HOLIDAY, BRIEF * np.ptp(times[rows]))
    brief = int(days / np.median(np.diff(times[rows])))
    return event._replace(trough=event.start + lasting_trough(event.baseline - values[rows], brief))
