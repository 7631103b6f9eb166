"""The result of `estimate_risk`, which also scores new rows."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from kingpost.failures.risk.alarm import Alarm
from kingpost.failures.risk.intake import Intake
from kingpost.failures.risk.model import SurvivalModel
from kingpost.failures.risk.runs import Runs
from kingpost.files.names import listing
from kingpost.files.table import TableLike
from kingpost.records.calendar import Time
from kingpost.runtime.parallel import team
from kingpost.runtime.result import Result, Row, format_cell, rows_of
from kingpost.runtime.text import duration, in_words, percent, rounded

SIGNALS, AGE, BASE_RATE = "signals", "age", "base rate"
_MOST_EXPLAINED, _HISTORY_ROWS, _SHOWN = 100, 1000, 10
_OVER_BUDGET, _OFF = 1.25, 0.5  # times the budget; and the mean error, as a share of the base rate


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Risk(Result):
    """Each running unit's chance of failing soon and its remaining life, from `estimate_risk`."""

    units: pd.DataFrame
    """The riskiest first."""
    alarm: Alarm
    within: float
    """The span, in `time_unit`, as all lengths of time are."""
    time_unit: str
    basis: str
    """What the probabilities rest on: "signals", or only "age" or the "base rate"."""
    base_rate: float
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
        self, now: TableLike, *, until: Time | None = None, jobs: int | None = None
    ) -> "Risk":
        """Score other units, or later rows, without fitting again.

        Parameters
        ----------
        now
            Rows laid out like the log's, with no need of a label. Each unit is scored at its last.
        until
            For a list of events: the time to score at, if that is after the last event.
        jobs
            The number of threads: one a core if None or -1.
        """
        with team(jobs):
            runs, names, times, notes = self.intake.read(now, until, self.basis != BASE_RATE)
            return scored(replace(self, notes=(*self.model_notes, *notes)), runs, names, times)

    def summary(self) -> str:
        span, units = duration(self.within, self.time_unit), self.units
        usual = f"The usual chance of failing within {span} is {percent(self.base_rate)}."
        if self.basis == BASE_RATE:
            return f"Nothing logged foretells failures, so all units get the base rate. {usual}"
        said = "No unit is running at its last row, so none is scored."
        if len(units):
            first = next(rows_of(units))
            left = f", and it has about {duration(first.remaining, self.time_unit)} left"
            why = f" That is raised by {in_words(first.signals)}." if first.signals else ""
            said = (
                f"The chance that {first.unit or 'the unit'} fails within {span} is "
                f"{percent(first.probability)}{left if first.remaining >= 0 else ''}.{why}"
            )
        if len(units) > 1:
            said = f"Units past the alarm: {units.alarm.sum():,} of {len(units):,}. {said}"
        if self.basis == AGE:
            said = f"The signals foretell nothing, so risk rests on age alone. {said}"
        return f"{said} {usual} {self._record()}"

    def _record(self) -> str:
        """How the alarm and the probabilities did on held-out rows."""
        alarm, check = self.alarm, self.calibration
        period = "month" if self.intake.dated else duration(self.intake.month, self.time_unit)
        lead = f", typically {duration(alarm.lead, self.time_unit)} ahead" if alarm.caught else ""
        said = (
            f"Tried on rows that it had not seen, an alarm at {percent(alarm.threshold)} caught "
            f"{alarm.caught:.0%} of failures{lead}. It was on {percent(alarm.standing)} of the "
            f"time, with {rounded(alarm.false_alarms)} false alarms for each unit and {period}"
        )
        over = alarm.budget and alarm.false_alarms > _OVER_BUDGET * alarm.budget
        said += ": more than you asked for, so this log cannot promise that." if over else "."
        if (
            check.rows @ (check.predicted - check.observed).abs()
            > _OFF * check.rows @ check.observed
        ):
            said += " The chances were far off there: take them as a ranking at most."
        return said

    def to_frame(self) -> pd.DataFrame:
        return self.units.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        shown = self.units[:_SHOWN]
        table = pd.DataFrame(
            {
                "Unit": shown.unit,
                "Chance": shown.probability.map("{:.1%}".format),
                f"Life left ({self.time_unit}s)": [_life(row) for row in rows_of(shown)],
                "Likeliest mode": shown["mode"],
                "Raised by": shown.signals,
            }
        )
        check = self.calibration.rename(columns=str.capitalize).round(3)
        return {
            "Riskiest units": table.dropna(axis=1, how="all"),
            "Calibration on held-out rows": check,
        }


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


def _life(row: Row) -> str:
    lower, middle, upper = (
        format_cell(float(f"{own:.3g}"))
        for own in (row.remaining_lower_80, row.remaining, row.remaining_upper_80)
    )
    if np.isnan(row.remaining):
        return f"over {lower}"
    return (
        f"{middle} (over {lower})"
        if np.isnan(row.remaining_upper_80)
        else f"{middle} ({lower} to {upper})"
    )
