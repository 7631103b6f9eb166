"""One curve taken from values to events, and back to the user's dates and units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from kingpost.curves.baseline import Baseline, find_baseline
from kingpost.curves.clock import Clock
from kingpost.curves.events import Event, as_steps, find_events, find_shocks, outline
from kingpost.curves.metrics import Metrics, area_above_zero, measure_event
from kingpost.curves.noise import Floats
from kingpost.curves.scale import Scale
from kingpost.curves.seasonality import remove_cycles
from kingpost.curves.stages import Stages, mark_stages
from kingpost.errors import InputError
from kingpost.tables import Curve

_MOST_EVENTS = 200_000
_BRIEF = 2 * 365 * 1440  # Minutes.
_BASELINES = {
    "steady": "The baseline is the level that the curve keeps returning to. --baseline sets it.",
    "peak": "Each event's baseline is the level reached before it. --baseline sets one for all.",
    "settled": "The curve starts after its shock, so the baseline is taken to be where it levels "
    "off. If normal was better than that, give it with --baseline.",
    "highest": "The curve starts after its shock and is still improving, so its best value stands "
    "in for the baseline. Give the true one with --baseline.",
}


@dataclass(frozen=True, eq=False)
class Survey:
    name: str
    total: float | None
    whole: float | None
    """1 for a share and 100 for a percentage."""
    scale: Scale
    clock: Clock
    dates: pd.Index
    times: Floats
    observed: Floats
    """In the user's units."""
    values: Floats
    """Without cycles, and better when higher."""
    cycles: tuple[str, ...]
    baseline: Baseline
    events: list[Event]

    def event_table(self, first: int, window: float | None) -> pd.DataFrame:
        starts, troughs, recoveries, ends, levels, seen = _columns(self.events, Event)
        metrics = pd.DataFrame(
            [
                measure_event(
                    self.times, self.values, event, worst=self._worst, window=window, outline=line
                )
                for event, line in zip(self.events, self._outlines, strict=True)
            ],
            columns=Metrics._fields,
            dtype=float,
        )
        so_far = self.times[ends] - self.times[starts]
        settled = np.array([stages.settled for stages in self.stages], float)
        return pd.DataFrame(
            {
                "number": first + np.arange(len(self.events)),
                "event": self.name,
                "start": self._dates_at(starts),
                "trough": self._dates_at(troughs),
                "recovered": self._dates_at(recoveries),
                "start_seen": np.array(seen, bool),
                "baseline": self.scale.sign * np.array(levels) + 0.0,
                **metrics,
                "duration": metrics.time_to_recover.fillna(pd.Series(so_far)),
                "saidi": metrics.loss * [self._saidi_per_loss(level) for level in levels],
                "shocks": np.array([len(falls) for falls in self.shocks], int),
                "settles": pd.Series(
                    [stages.outcome for stages in self.stages], dtype=object
                ).replace({"above": "better", "below": "worse", "at": "as before"}),
                "settled_level": self.scale.sign * settled + 0.0,
            }
        )

    def shock_table(self, first: int) -> pd.DataFrame:
        rows = [(first + n, *fall) for n, falls in enumerate(self.shocks) for fall in falls]
        numbers, starts, troughs = np.array(rows, int).reshape(-1, 3).T
        return pd.DataFrame(
            {
                "number": numbers,
                "start": self.dates[starts],
                "trough": self.dates[troughs],
                "fall": self.values[starts] - self.values[troughs],
            }
        )

    def stage_table(self, first: int) -> pd.DataFrame:
        rows = []
        for number, stages in enumerate(self.stages, first):
            edges = [row for row in stages[:5] if row is not None]
            rows += [
                (number, name, begin, end)
                for name, begin, end in zip(Stages._fields, edges, edges[1:], strict=False)
                if end > begin
            ]
        table = pd.DataFrame(rows, columns=["number", "stage", "start", "end"])
        return table.assign(start=self._dates_at(table.start), end=self._dates_at(table.end))

    def whole_record(self) -> dict[str, Any]:
        loss = sum(
            area_above_zero(self.times[rows], event.baseline - self.values[rows])
            for event in self.events
            for rows in [slice(event.start, event.end + 1)]
        )
        possible = float(np.trapezoid(self.baseline.level - self._worst, self.times))
        # SAIDI counts every customer who is out, the everyday faults between events too.
        out = np.trapezoid(self.observed, self.times) if self.scale.lower_is_better else loss
        return {
            "event": self.name,
            "events": len(self.events),
            "loss": float(loss),
            "preserved": 1 - loss / possible if possible > 0 else nan,
            "saidi": float(out * self._saidi_per_loss(self.baseline.level[-1])),
            "baseline_from": self.baseline.kind,
            "min_depth": float(np.median(self.baseline.least_depth)),
            "cycles": self.cycles,
        }

    def series(self) -> pd.DataFrame:
        ratio = np.full(len(self.values), nan)
        for event in self.events:
            rise = self.values[event.trough : event.end + 1] - self.values[event.trough]
            ratio[event.trough : event.end + 1] = rise / (
                event.baseline - self.values[event.trough]
            )
        return pd.DataFrame(
            {
                "event": self.name,
                "time": self.dates,
                "value": self.observed,
                "adjusted": self.scale.sign * self.values,
                "baseline": self.scale.sign * self.baseline.level,
                "recovery_ratio": ratio,
            }
        )

    def remarks(self) -> Iterator[str]:
        if self.baseline.kind in _BASELINES:
            yield _BASELINES[self.baseline.kind]
        if self.cycles:
            yield (
                f"Values are averaged over the {' and '.join(self.cycles)} cycle, whose lows are "
                "not events. --keep-cycles leaves it in."
            )
        if not all(event.start_seen for event in self.events):
            yield "An event began before the first row. Its loss and times count from that row."
        if any(map(self._has_gap, self.events)):
            yield "Over a quarter of an event lies in one gap between rows, bridged by a line."
        if not self.events and np.any(self.values < self.baseline.level):
            yield "No dip stands out from the noise. To count smaller ones, give --min-depth."
        if self.total and self.clock.minutes is None:
            yield "SAIDI is in minutes, so it needs dates in --time."

    @property
    def _worst(self) -> float:
        worst = self.scale.limits(self.total)[0]
        return worst if self.values.min() >= worst else nan

    @cached_property
    def _outlines(self) -> list[Floats]:
        return [outline(self.values, event, self.baseline.noise) for event in self.events]

    @cached_property
    def shocks(self) -> list[list[tuple[int, int]]]:
        return [
            find_shocks(line, event, self.baseline.least_depth[event.trough])
            for event, line in zip(self.events, self._outlines, strict=True)
        ]

    @cached_property
    def stages(self) -> list[Stages]:
        return mark_stages(self.values, self.events, self.baseline.noise.jitter)

    def _saidi_per_loss(self, level: float) -> float:
        if not self.total or self.clock.minutes is None:
            return nan
        # An index is no share, but it too is far below the total when everyone is served.
        counts = self.scale.lower_is_better or not 0 < level <= self.total / 2
        return self.clock.minutes / (self.whole or (self.total if counts else level))

    def _has_gap(self, event: Event) -> bool:
        gaps = np.diff(self.times[event.start : event.end + 1])
        return bool(len(gaps) > 1 and gaps.max() > max(gaps.sum() / 4, 5 * self._step))

    @cached_property
    def _step(self) -> float:
        return float(np.median(np.diff(np.unique(self.times))))

    def _dates_at(self, rows: Sequence[int | None]) -> pd.Series:
        known = np.array([row is not None for row in rows], bool)
        dates = pd.Series(self.dates[np.array([row or 0 for row in rows], int)])
        return dates.where(known)


def survey(
    curve: Curve,
    scale: Scale,
    clock: Clock,
    *,
    whole: float | None = None,
    min_depth: float | None = None,
    held: bool = False,
    keep_cycles: bool = False,
) -> Survey:
    known = np.isfinite(curve.performance)
    dates, observed = curve.time[known], curve.performance[known]
    times = clock.elapsed(dates)
    values, cycles = remove_cycles(
        times, scale.sign * observed, {} if keep_cycles else clock.periods
    )
    ceiling = scale.ceiling(curve.total, whole)
    brief = clock.minutes is not None and times[-1] * clock.minutes < _BRIEF
    baseline = find_baseline(times, values, scale.normal, ceiling=ceiling, brief=brief)
    if min_depth is not None:
        baseline = baseline._replace(least_depth=np.full(len(values), min_depth))
    if held:
        times, values = as_steps(times, values)
        dates = dates.repeat(2)[1:].append(clock.tick.at(dates[0], times[-1:]))
        observed = observed.repeat(2)
        level, least, margin = (np.repeat(rows, 2) for rows in baseline[:3])
        baseline = baseline._replace(level=level, least_depth=least, margin=margin)
    events = find_events(times, values, baseline)
    if len(events) > _MOST_EVENTS:
        raise InputError(f"There are over {_MOST_EVENTS:,} events. Raise --min-depth.")
    return Survey(
        curve.event,
        curve.total,
        whole,
        scale,
        clock,
        dates,
        times,
        observed,
        values,
        cycles,
        baseline,
        events,
    )


def _columns(rows: Sequence[tuple[Any, ...]], kind: Any) -> list[list[Any]]:
    return [[row[column] for row in rows] for column in range(len(kind._fields))]
