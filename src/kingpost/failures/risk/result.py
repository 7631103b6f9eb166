"""The result of `estimate_risk`, which also scores new rows."""

from dataclasses import dataclass, field, replace
from typing import Unpack

import numpy as np
import pandas as pd

from kingpost.failures.risk.alarm import Alarm
from kingpost.failures.risk.intake import Intake
from kingpost.failures.risk.model import SurvivalModel
from kingpost.failures.risk.runs import Runs
from kingpost.files.names import listing
from kingpost.records.history import Records
from kingpost.records.schema import TableOptions
from kingpost.records.time.calendar import Time
from kingpost.runtime.errors import worded
from kingpost.runtime.parallel import team
from kingpost.runtime.result import Result, Row, rows_of
from kingpost.runtime.text import duration, in_words, percent, rounded

SIGNALS, AGE, BASE_RATE = "signals", "age", "base rate"
_MOST_EXPLAINED, _HISTORY_ROWS, _SHOWN = 100, 1000, 10
_TO_VISIT = 3
_OVER_BUDGET, _OFF = 1.25, 0.5  # times the budget; and the mean error, as a share of the base rate


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Risk(Result):
    """Each running unit's chance of failing soon and its remaining life, from `estimate_risk`."""

    units: pd.DataFrame
    """The riskiest first."""
    alarm: Alarm
    """Its threshold, and how it did on held-out rows."""
    within: float
    """The span, in `time_unit`, as all lengths of time are."""
    time_unit: str
    """Of all lengths of time."""
    basis: str
    """What the probabilities rest on: "signals", or only "age" or the "base rate"."""
    base_rate: float
    """The chance of failing within the span, over all rows."""
    failures: int
    """Those that it has learnt from."""
    calibration: pd.DataFrame
    """On held-out rows: probabilities beside the shares that did fail."""
    history: pd.DataFrame = field(repr=False)
    """The riskiest unit's probability over its latest rows."""
    model: SurvivalModel = field(repr=False)
    intake: Intake = field(repr=False)
    model_notes: tuple[str, ...] = field(repr=False)

    def score(
        self,
        now: Records,
        *,
        until: Time | None = None,
        jobs: int | None = None,
        **keywords: Unpack[TableOptions],
    ) -> "Risk":
        """Score other units, or later rows, without fitting again.

        Parameters
        ----------
        now
            A `History`, a file or a frame that is laid out like the log, with no need of a label.
            Each unit is scored at its last row.
        until
            For a list of events: the time to score at, if that is after the last event.
        jobs
            The number of threads: one a core if None or -1.
        **keywords
            `where`, and how to read the file, as for `tables.open_table`.
        """
        with team(jobs):
            given = {**keywords, "until": until}
            runs, names, times, notes = self.intake.read(now, given, self.basis != BASE_RATE)
            notes = [*self.model_notes, *map(worded, notes)]
            return scored(replace(self, notes=tuple(notes)), runs, names, times)

    def summary(self) -> str:
        span, units = self._length(self.within), self.units
        usual = f"The usual chance of failing within {span} is {percent(self.base_rate)}."
        if self.basis == BASE_RATE:
            return f"Nothing logged foretells failures, so no unit stands out. {usual}"
        said = "No unit is running at its last row, so none is scored."
        if len(units):
            first = next(rows_of(units))
            left = f", and about {self._length(first.remaining)} left" * (first.remaining >= 0)
            why = f" That is raised by {in_words(first.signals)}." if first.signals else ""
            subject = f"The riskiest, {first.unit}, has" if len(units) > 1 else "The unit has"
            chance = percent(first.probability)
            said = f"{subject} a chance of {chance} of failing within {span}{left}.{why}"
        if len(units) > 1:
            many = int(units.alarm.sum())
            count = f"{many:,}" if many else "None"
            said = f"{count} of {len(units):,} units need{'s' * (many <= 1)} attention. {said}"
        if self.basis == AGE:
            said += " The signals foretell nothing, so that rests on age alone."
        return f"{said} {usual} {self._record()}"

    def next_step(self) -> str:
        if self.basis == BASE_RATE:
            return "Keep to routine maintenance. To foresee failures, log other signals."
        again = "Score again as new rows come: --save keeps the model, and --now takes the rows."
        if self.units.empty:
            return "Give the units that are running as --now."
        if not len(alarmed := self.units.unit[self.units.alarm]):
            return f"No visit is needed now. {again}"
        order = in_words(alarmed[:_TO_VISIT]) + " first" if len(self.units) > 1 else "the unit"
        return f"Inspect {order}. {again}"

    def _length(self, amount: float) -> str:
        return duration(amount, self._unit(self.time_unit)) if amount >= 0 else "–"

    def _record(self) -> str:
        """How the alarm and the probabilities did on held-out rows."""
        alarm, check = self.alarm, self.calibration
        lead = f", typically {self._length(alarm.lead)} ahead" if alarm.caught else ""
        said = (
            f"That rests on {self.failures:,} failures. On rows held out, this alarm caught "
            f"{percent(alarm.caught)} of failures{lead}."
        )
        if alarm.standing:
            said += (
                f" While it was on, a failure followed within {self._length(self.within)} "
                f"{alarm.precision:.0%} of the time."
            )
        if alarm.budget and alarm.false_alarms > _OVER_BUDGET * alarm.budget:
            said += (
                " Its false alarms were more than you asked for, so this log cannot promise that."
            )
        if (
            check.rows @ (check.predicted - check.observed).abs()
            > _OFF * check.rows @ check.observed
        ):
            said += " The chances were far off there: take them as a ranking at most."
        return said

    def to_frame(self) -> pd.DataFrame:
        return self.units.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        shown = self.units[: max(_SHOWN, self.units.alarm.sum())]
        table = pd.DataFrame(
            {
                "Unit": shown.unit,
                "Chance": shown.probability.map(percent),
                "Life left (80% range)": [self._life(row) for row in rows_of(shown)],
                "Likeliest mode": shown["mode"],
                "Raised by": shown.signals,
            }
        )
        alarm = self.alarm
        period = "month" if self.intake.dated else self._length(self.intake.month)
        check = self.calibration.astype(float).rename(columns=str.capitalize).round(3)
        return {
            "Riskiest units": table.dropna(axis=1, how="all"),
            "The alarm, on held-out rows": pd.DataFrame(
                {
                    "Rings at a chance of": [percent(alarm.threshold)],
                    "Share of time on": percent(alarm.standing),
                    f"False alarms for each unit and {period}": rounded(alarm.false_alarms),
                }
            )[: int(self.basis != BASE_RATE)],
            "Calibration on held-out rows": check,
        }

    def _life(self, row: Row) -> str:
        lower, middle, upper = map(
            self._length, (row.remaining_lower_80, row.remaining, row.remaining_upper_80)
        )
        if np.isnan(row.remaining):
            return f"over {lower}"
        if np.isnan(row.remaining_upper_80):
            return f"{middle} (over {lower})"
        number, _, unit = lower.partition(" ")
        return f"{middle} ({number if upper.endswith(unit) else lower} to {upper})"


def scored(result: Risk, runs: Runs, names: list[str], times: pd.Index) -> Risk:
    """The result, with each running unit scored at its last row."""
    model, rows, notes = result.model, runs.lasts[runs.running[runs.lasts]], result.notes
    # A unit whose dates stop long before the others' has left the fleet, or fallen silent.
    silent = (runs.time[rows] < runs.time.max() - result.within) & result.intake.dated
    if silent.any():
        gone = listing(names[own] for own in runs.unit[rows[silent]])
        rows, notes = (
            rows[~silent],
            (f"Not scored, having no row in the last span: {gone}.", *notes),
        )
    if result.intake.dated and len(down := runs.unit[runs.lasts[~runs.running[runs.lasts]]]):
        notes = f"Not scored, being down at the end: {listing(names[own] for own in down)}.", *notes
    codes = model.features.encode(runs, rows)
    probability = model.probability(codes)
    lower, middle, upper = model.remaining(codes, probability)
    order = np.lexsort((np.nan_to_num(middle, nan=np.inf), lower, -probability.round(3)))
    raised = order[probability[order] > result.base_rate * 1.01][:_MOST_EXPLAINED]
    signals = [*result.intake.signals, "age"]
    drivers = dict(zip(raised, model.drivers(np.ascontiguousarray(codes[:, raised])), strict=True))
    units = pd.DataFrame(
        {
            "unit": pd.Series([names[own] for own in runs.unit[rows]], dtype=object),
            "time": times[rows],
            "probability": probability,
            "alarm": probability >= result.alarm.threshold,
            "remaining": middle,
            "remaining_lower_80": lower,
            "remaining_upper_80": upper,
            "mode": pd.Series(model.likeliest_mode(codes), dtype=object),
            "signals": pd.Series(
                [tuple(signals[k] for k in drivers.get(at, ())) for at in range(len(rows))],
                dtype=object,
            ),
        }
    )
    past = np.concatenate(
        [np.arange(runs.firsts[own], own + 1)[-_HISTORY_ROWS:] for own in rows[order[:1]]] or [rows]
    )
    history = {
        "time": times[past],
        "probability": model.probability(model.features.encode(runs, past)),
    }
    return replace(
        result,
        units=units.iloc[order].reset_index(drop=True),
        history=pd.DataFrame(history),
        notes=notes,
    )
