"""One curve's events as the tables of a `Resilience`, in the user's dates and units."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from kingpost.curves.events import Event
from kingpost.curves.metrics import Metrics, measure_event
from kingpost.curves.survey import BASELINES, Survey
from kingpost.curves.timescale import format_time
from kingpost.recovery.metrics.stages import Stages, mark_stages
from kingpost.runtime.arrays import Floats
from kingpost.runtime.text import counted

_AMOUNTS = ["depth", "rapidity", "fall_rate", "recovery_rate"]


@dataclass(frozen=True, eq=False)
class Tables:
    survey: Survey
    window: float | None
    """Zobel's T*."""
    held: bool
    before_launch: int
    """The rows that were left out of the survey, as the service had yet to begin."""
    tickets: pd.DataFrame | None = None
    """Those that add up to the curve, if it was made from tickets."""

    @cached_property
    def metrics(self) -> pd.DataFrame:
        survey = self.survey
        given: dict[str, Any] = {"worst": self._worst, "window": self.window}
        rows = [
            measure_event(
                survey.times,
                survey.values,
                event,
                outline=line,
                factor=survey.pattern.factor,
                **given,
            )
            for event, line in zip(survey.events, survey.outlines, strict=True)
        ]
        table = pd.DataFrame(rows, columns=Metrics._fields, dtype=float)
        table["loss"] += np.array([self._loss_beyond_the_rows(event) for event in survey.events])
        table[_AMOUNTS] *= survey.moving.factor[[event.trough for event in survey.events], None]
        return table

    def event_table(self, first: int) -> pd.DataFrame:
        survey, metrics = self.survey, self.metrics
        starts, troughs, recoveries, ends, levels, seen = _columns(survey.events, Event)
        factor, offset = survey.pattern
        so_far = survey.times[ends] - survey.times[starts]
        settled = np.array([stages.settled for stages in self.stages], float)
        return pd.DataFrame(
            {
                "number": first + np.arange(len(survey.events)),
                "event": survey.name,
                "start": self._dates_at(starts),
                "trough": self._dates_at(troughs),
                "recovered": self._dates_at(recoveries),
                "start_seen": np.array(seen, bool),
                "baseline": self._as_given(np.array(levels), troughs),
                "observed": survey.observed[troughs],
                "usual": survey.scale.sign * np.array(levels) * factor[troughs] + offset[troughs],
                **metrics,
                "duration": metrics.time_to_recover.fillna(pd.Series(so_far)),
                "saidi": self._sustained_loss * [self._saidi_per_loss(level) for level in levels],
                "shocks": np.array([len(falls) for falls in survey.shocks], int),
                "settles": pd.Series(
                    [stages.outcome for stages in self.stages], dtype=object
                ).replace({"above": "better", "below": "worse", "at": "as before"}),
                "settled_level": self._as_given(settled, ends),
            }
        )

    def shock_table(self, first: int) -> pd.DataFrame:
        survey = self.survey
        rows = [(first + n, *fall) for n, falls in enumerate(survey.shocks) for fall in falls]
        numbers, starts, troughs = np.array(rows, int).reshape(-1, 3).T
        return pd.DataFrame(
            {
                "number": numbers,
                "start": survey.dates[starts],
                "trough": survey.dates[troughs],
                "fall": survey.values[starts] - survey.values[troughs],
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
        survey = self.survey
        loss = self.metrics.loss.sum()
        seen = np.r_[0, np.cumsum(np.diff(survey.times) * ~survey.unseen)]
        possible = float(np.trapezoid(survey.baseline.level - self._worst, seen))
        # SAIDI counts every customer who is out, the everyday faults between events too.
        out = np.trapezoid(survey.observed, seen) if survey.scale.lower_is_better else loss
        if self.tickets is not None and survey.clock.minutes:
            out = self.tickets.minutes[self.tickets.sustained].sum() / survey.clock.minutes
        return {
            "event": survey.name,
            "events": len(survey.events),
            "loss": float(loss),
            "preserved": 1 - loss / possible if possible > 0 else nan,
            "saidi": float(out * self._saidi_per_loss(survey.baseline.level[-1])),
            "baseline_from": survey.baseline.kind,
            "min_depth": float(np.median(survey.baseline.least_depth)),
            "cycles": tuple(cycle.name for cycle in survey.cycles),
            "rows_pooled": survey.pooled,
            "rows_before_launch": self.before_launch,
        }

    def series(self) -> pd.DataFrame:
        survey = self.survey
        ratio = np.full(len(survey.values), nan)
        for event in survey.events:
            rise = survey.values[event.trough : event.end + 1] - survey.values[event.trough]
            ratio[event.trough : event.end + 1] = rise / (
                event.baseline - survey.values[event.trough]
            )
        return pd.DataFrame(
            {
                "event": survey.name,
                "time": survey.dates,
                "value": survey.observed,
                "adjusted": self._as_given(survey.values),
                "baseline": self._as_given(survey.baseline.level),
                "recovery_ratio": ratio,
            }
        )

    def remarks(self) -> Iterator[str]:
        survey = self.survey
        if survey.baseline.kind in BASELINES:
            yield BASELINES[survey.baseline.kind]
        if names := [cycle.name for cycle in survey.cycles]:
            yield (
                f"Depths and baselines are averaged over the {' and '.join(names)} cycle, whose "
                "lows are not events. --keep-cycles leaves it in."
            )
        if survey.pooled > 1:
            yield (
                "Single rows are too noisy to show an event, so depths and dates are those of a "
                "moving mean. To measure single rows, give --min-depth."
            )
        if self.before_launch:
            yield f"The service is taken to begin at {format_time(survey.dates[0])}."
        if any(not (event.start_seen or event.start) for event in survey.events):
            yield (
                "An event began before the first row. Its loss and times count from that row. If "
                "the service was only starting up, leave that time out with --from."
            )
        if len(gaps := np.flatnonzero(survey.unseen)):
            first, last = map(format_time, survey.dates[gaps[0] : gaps[0] + 2])
            yield (
                f"Events run into {counted(len(gaps), 'gap')} in the record, the first from {first}"
                f" to {last}. No loss is counted there, so those events may have lost more. To"
                " draw a line across, give --gaps=bridged."
            )
        if not survey.events and np.any(survey.values < survey.baseline.level):
            yield "No dip stands out from the noise. To count smaller ones, give --min-depth."
        if survey.total and survey.clock.minutes is None:
            yield "SAIDI is in minutes, so it needs dates in --time."

    @property
    def _sustained_loss(self) -> pd.Series:
        """Each event's loss, less that of momentary interruptions, which SAIDI leaves out."""
        survey = self.survey
        if self.tickets is None or not survey.clock.minutes:
            return self.metrics.loss
        brief = self.tickets[~self.tickets.sustained].sort_values("start")
        so_far = np.r_[0, brief.minutes.cumsum()] / survey.clock.minutes
        starts, _, _, ends, _, _ = _columns(survey.events, Event)
        first, last = (brief.start.searchsorted(self._dates_at(rows)) for rows in (starts, ends))
        return pd.Series(self.metrics.loss - (so_far[last] - so_far[first])).clip(lower=0)

    @property
    def _worst(self) -> float:
        survey = self.survey
        worst = survey.scale.limits(survey.total)[0]
        return worst if survey.values.min() >= worst else nan

    @cached_property
    def stages(self) -> list[Stages]:
        survey = self.survey
        return mark_stages(survey.values, survey.events, survey.baseline.noise.jitter)

    def _as_given(self, levels: Floats, rows: list[int] | slice = slice(None)) -> Floats:
        """In the user's units, and moving with the baseline if that moves."""
        factor, offset = self.survey.moving
        return self.survey.scale.sign * levels * factor[rows] + offset[rows]

    def _loss_beyond_the_rows(self, event: Event) -> float:
        """A monthly figure stands for its whole month, half of which lines between rows miss."""
        survey = self.survey
        if survey.clock.unit != "month" or self.held:
            return 0.0
        cut = [event.start] * (not event.start_seen) + [-1] * (event.end == len(survey.times) - 1)
        shortfall = (event.baseline - survey.values[cut]) * survey.pattern.factor[cut]
        return float(shortfall.clip(0).sum() * self._step / 2)

    def _saidi_per_loss(self, level: float) -> float:
        survey = self.survey
        if not survey.total or survey.clock.minutes is None:
            return nan
        # An index is no share, but it too is far below the total when everyone is served.
        counts = survey.scale.lower_is_better or not 0 < level <= survey.total / 2
        return survey.clock.minutes / (survey.whole or (survey.total if counts else level))

    @cached_property
    def _step(self) -> float:
        return float(np.median(np.diff(np.unique(self.survey.times))))

    def _dates_at(self, rows: Iterable[int | None]) -> pd.Series:
        known = np.array([row is not None for row in rows], bool)
        dates = pd.Series(self.survey.dates[np.array([row or 0 for row in rows], int)])
        return dates.where(known)


def _columns(rows: Sequence[tuple[Any, ...]], kind: Any) -> list[list[Any]]:
    return [[row[column] for row in rows] for column in range(len(kind._fields))]
