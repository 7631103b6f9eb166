"""Read the user's curves into recovery segments, and the state that a plan starts from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kingpost.curves.leakage import restating
from kingpost.curves.scale import Scale
from kingpost.curves.survey import Survey, survey
from kingpost.curves.timescale import Timescale
from kingpost.files.names import find, listing, match
from kingpost.records.curves import Curve, Curves
from kingpost.records.time.calendar import Step, Time
from kingpost.records.time.clock import Clock
from kingpost.recovery.effort.segments import Segment, Segments, find_segments, stack_segments
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError

_LAGS = 4
_MOST_SEGMENTS = 300  # Beyond this the law's form limits accuracy, not the number of events.
MOST_CONDITIONS = 40


@dataclass(frozen=True)
class Present:
    """The last row of an event that is under way."""

    name: str
    date: Time
    baseline: float
    shortfall: float
    segment: int | None
    age: float


@dataclass(frozen=True, eq=False)
class Records:
    clock: Timescale
    surveys: list[Survey]
    found: list[Segment]
    covariates: list[Floats]
    efforts: int
    notes: list[str]

    @property
    def events(self) -> int:
        return len({segment.event for segment in self.found})

    def segments(self) -> Segments:
        return stack_segments(self.found, self.surveys, self.covariates, self.efforts, _LAGS)

    def present(self, name: str) -> Present:
        names = [one.name for one in self.surveys]
        index = 0 if names == [""] else names.index(find(name, names, "--for", "event"))
        curve = self.surveys[index]
        if not curve.events or curve.events[-1].recovered is not None:
            raise InputError(
                f"--for: {name!r} is at its baseline in its last row, so there is nothing to "
                "repair. Leave --for out to plan for a future event, or check --baseline."
            )
        last, baseline = len(curve.values) - 1, curve.events[-1].baseline
        under_way = (
            (i, curve.times[last] - curve.times[segment.rows[0]])
            for i, segment in enumerate(self.found)
            if segment.curve == index and segment.rows[0] >= curve.shocks[-1][-1][1]
        )
        segment, age = next(under_way, (None, 0.0))
        return Present(
            name, curve.dates[last], baseline, baseline - curve.values[last], segment, age
        )

    def time_until(self, by: Time, present: Present | None) -> tuple[float, Time]:
        """`by` as a time from the start of the plan, and as it should be shown."""
        try:
            elapsed = by = float(by)
        except (TypeError, ValueError):
            if present is None or not isinstance(present.date, pd.Timestamp):
                raise InputError(
                    f"--by takes a number of {self.clock.unit}s, or a date if --for names an "
                    "event under way whose times are dates."
                ) from None
            by = Clock(True, present.date.tz).time(by, "--by")
            elapsed = float(self.clock.elapsed(pd.DatetimeIndex([present.date, by]))[1])
        if not 0 < elapsed < np.inf:
            raise InputError("--by must lie after the start of the plan, the event's last row.")
        return elapsed, by


def refuse_set_aside(curves: Curves, efforts: Iterable[str]) -> None:
    """Say why a column that was named as an effort is no covariate."""
    for name in efforts:
        if aside := match(name, curves.set_aside):
            raise InputError(f"--effort: {aside!r} cannot be used: {curves.set_aside[aside]}.")


def read_records(curves: Curves, efforts: list[str], scale: Scale, keep: str | None) -> Records:
    """`keep` names a curve that must not be left out of a sample."""
    usable = [curve for curve in curves.curves if np.isfinite(curve.performance).sum() >= 2]
    if not usable:
        raise InputError("No curve has two values of performance. Check --performance and --event.")
    others = [name for name in curves.covariate_names if name not in efforts]
    # These would take the credit for any repair.
    restated = [name for i in restating(usable) if (name := curves.covariate_names[i]) in others]
    names = [*efforts, *(name for name in others if name not in restated)]
    if len(names) - len(efforts) > MOST_CONDITIONS:
        raise InputError(f"There are over {MOST_CONDITIONS} other covariates. --ignore some.")
    clock = Timescale.of(Step.infer(*(curve.time for curve in usable)))
    surveys, notes = _surveys(usable, scale, clock, scale.whole(usable))
    found = find_segments(surveys)
    if len(found) > _MOST_SEGMENTS:
        stride = -(-len(found) // _MOST_SEGMENTS)
        wanted = find(keep, [s.name for s in surveys], "--for", "event") if keep else None
        last_event = found[-1].event
        found = [
            segment
            for segment in found
            if (last_event - segment.event) % stride == 0 or surveys[segment.curve].name == wanted
        ]
        notes.append(f"One event in {stride} was used, which is plenty.")
    columns = [curves.covariate_names.index(name) for name in names]
    covariates = []
    for curve in usable:
        table = pd.DataFrame(curve.covariates[:, columns])
        # An effort stays as it was until the record says otherwise.
        table.iloc[:, : len(efforts)] = table.iloc[:, : len(efforts)].ffill()
        covariates.append(table.to_numpy(float)[np.isfinite(curve.performance)])
    if restated:
        notes.append(f"Left out, as restating performance: {listing(restated)}.")
    return Records(clock, surveys, found, covariates, len(efforts), notes)


def _surveys(
    curves: list[Curve], scale: Scale, clock: Timescale, whole: float | None
) -> tuple[list[Survey], list[str]]:
    surveys = [survey(curve, scale, clock, whole=whole) for curve in curves]
    seen = [any(event.start_seen and event.trough > 1 for event in s.events) for s in surveys]
    low = [s.values[0] < s.values.min() + np.ptp(s.values) / 2 for s in surveys]
    if scale.baseline is not None or len(curves) == 1 or np.mean(low) < 0.5 or all(seen):
        return surveys, []
    # Curves that start after their shocks show no baseline, so the best of them supplies one.
    ceiling = scale.ceiling(curves[0].total, whole)
    best = _best_end(surveys) if ceiling is None else ceiling
    scale = replace(scale, baseline=scale.sign * float(best) + 0.0)
    note = (
        f"The curves start after their shocks, so {scale.baseline:.4g} was taken as the baseline "
        "of all. --baseline sets it."
    )
    return [survey(curve, scale, clock) for curve in curves], [note]


def _best_end(surveys: list[Survey]) -> float:
    """Return the level at which the best curves end. The highest alone would be high by luck."""
    ends = np.array([np.median(s.values[-3:]) for s in surveys])
    noise = np.median([s.baseline.noise.jitter for s in surveys])
    return float(np.median(ends[ends >= ends.max() - 3 * noise]))
