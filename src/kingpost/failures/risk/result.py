"""The result of `estimate_risk`, which also scores new rows."""

from dataclasses import dataclass, field, replace
from typing import Unpack

import numpy as np
import pandas as pd

from kingpost.failures.risk.alarm import Alarm
from kingpost.failures.risk.check import Check
from kingpost.failures.risk.intake import Intake
from kingpost.failures.risk.model import HazardModel
from kingpost.failures.risk.scoring import score_units
from kingpost.failures.risk.service import Service
from kingpost.failures.risk.terms import AGE
from kingpost.records.history import Records
from kingpost.records.schema import TableOptions
from kingpost.records.time.calendar import Time
from kingpost.runtime.errors import InputError, worded
from kingpost.runtime.parallel import team
from kingpost.runtime.result import Result, Row, rows_of
from kingpost.runtime.spans import MONTH, SECONDS
from kingpost.runtime.text import counted, duration, in_words, percent, rounded

SIGNALS, BASE_RATE = "signals", "base rate"
_SHOWN, _MOST_SHOWN, _TO_VISIT = 10, 200, 3
_OVER_BUDGET, _OFF = 1.25, 0.5  # times the budget; and the mean error, as a share of the base rate
_PERIOD = 1000  # of times that are bare numbers: what stands for a month
_REFIT = "Kingpost 0.2.0 fitted this, with a model that can be badly wrong. Fit again from the log."


def month_in(time_unit: str) -> float:
    """The time for which false alarms are counted."""
    return MONTH / SECONDS[time_unit] if time_unit in SECONDS else _PERIOD


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Risk(Result):
    """Each running unit's chance of failing soon and its remaining life, from `estimate_risk`."""

    units: pd.DataFrame
    """The riskiest first."""
    alarm: Alarm
    """Its threshold, and how it did in the check."""
    within: float
    """The span, in `time_unit`, as all lengths of time are."""
    time_unit: str
    """Of all lengths of time."""
    basis: str
    """What the probabilities rest on: "signals" or other records, only "age", or the "base rate".
    """
    base_rate: float
    """The chance of failing within the span, over the whole record."""
    failures: int
    """Those that it has learnt from."""
    calibration: pd.DataFrame
    """In the check: probabilities beside the shares that did fail."""
    history: pd.DataFrame = field(repr=False)
    """The riskiest unit's probability over its latest rows."""
    expected_failures: float | None = None
    """The number of the scored units that will fail within the span, each counted once."""
    expected_failures_low: int | None = None
    """With `expected_failures_high`, its 95% range."""
    expected_failures_high: int | None = None
    """It allows for chance, for the fit's error, and for how far the check was off."""
    check: Check | None = None
    """How a model of the earlier records did on the later. None if they are too few for that."""
    model: HazardModel | None = field(default=None, repr=False)
    intake: Intake | None = field(default=None, repr=False)
    drift: float = field(default=0.0, repr=False)
    model_notes: tuple[str, ...] = field(repr=False)

    def score(
        self,
        now: Records | None = None,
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
            Each unit is scored at its last row. Leave it out if a list has had no event since.
        until
            For a list of events: the time to score at, if that is after the last event.
        jobs
            The number of threads: one a core if None or -1.
        **keywords
            `where`, and how to read the file, as for `tables.open_table`.
        """
        if self.model is None or self.intake is None:
            raise InputError(_REFIT)
        with team(jobs):
            service, notes = self.intake.read(now, {**keywords, "until": until}, self.model)
            service = service.without_repeats(self.within)
            self.intake.check_end(service)
            result = scored(replace(self, notes=(*self.model_notes, *notes)), service)
        return replace(result, notes=tuple(map(worded, result.notes)))

    def summary(self) -> str:
        span = self._length(self.within)
        usual = f"The usual chance of failing within {span} is {percent(self.base_rate)}."
        said = [
            self._total(),
            self._riskiest(),
            self._doubts(),
            usual,
            self._checked(),
            self._alarmed(),
        ]
        return " ".join(filter(None, [_REFIT * (self.model is None), *said]))

    def next_step(self) -> str:
        if self.model is None:
            return "Fit again before you act on it."
        again = "Score again as new rows come: --save keeps the model, and --now takes the rows."
        if self.units.empty:
            return "Give the units that are running as --now."
        if self.basis == BASE_RATE:
            return "Keep to routine maintenance. To foresee failures, log other signals."
        if len(blind := self.units.unit[self.units.doubt.notna()]):
            again = f"Check the signals of {in_words(blind[:_TO_VISIT])}. {again}"
        if not len(alarmed := self.units.unit[self.units.alarm]):
            return again if len(blind) else f"No visit is needed now. {again}"
        order = in_words(alarmed[:_TO_VISIT]) + " first" if len(self.units) > 1 else "the unit"
        return f"Inspect {order}. {again}"

    def _length(self, amount: float) -> str:
        # So many hours of running are not so many days.
        largest = self.time_unit if self.intake and self.intake.lives else "year"
        return duration(amount, self._unit(self.time_unit), largest) if amount >= 0 else "–"

    def _count(self, rows: "pd.Series | slice" = slice(None)) -> int:
        units = self.units[rows]
        return int(units.quantity.sum()) if "quantity" in units else len(units)

    def _total(self) -> str:
        if self.expected_failures is None or self._count() < 2:
            return ""
        return (
            f"Expect {_about(self.expected_failures)} of the {self._count():,} running units to "
            f"fail within {self._length(self.within)} (95% range: {self.expected_failures_low:,} "
            f"to {self.expected_failures_high:,})."
        )

    def _riskiest(self) -> str:
        if self.units.empty:
            return "No unit is running at its last row, so none is scored."
        first, span = next(rows_of(self.units)), self._length(self.within)
        if self.basis == BASE_RATE:
            return (
                "Nothing logged foretells failures, so no unit stands out. The chance is now "
                f"{percent(first.probability)}{' for each' * (len(self.units) > 1)}."
            )
        left = f", and about {self._length(first.remaining)} left" * (first.remaining >= 0)
        why = f" That is raised by {in_words(first.signals)}." if first.signals else ""
        subject = f"The riskiest, {first.unit}, has" if len(self.units) > 1 else "The unit has"
        chance = percent(first.probability)
        said = f"{subject} a chance of {chance} of failing within {span}{left}.{why}"
        if len(self.units) > 1:
            many = self._count(self.units.alarm)
            some = f"{many:,}" if many else "None"
            said = f"{some} of {self._count():,} units need{'s' * (many <= 1)} attention. {said}"
        return said + " That rests on age alone." * (self.basis == AGE)

    def _doubts(self) -> str:
        if "doubt" not in self.units or not len(blind := self.units.dropna(subset="doubt")):
            return ""
        return (
            f"The signals of {counted(len(blind), 'unit')} cannot be relied on, so the risk there "
            f"may be far higher: on {blind.unit.iloc[0]}, {blind.doubt.iloc[0]}."
        )

    def _checked(self) -> str:
        said, check, table = (
            f"That rests on {self.failures:,} failures.",
            self.check,
            self.calibration,
        )
        if check is None:
            return said + " The record is too short to check it on a later part." * bool(self.model)
        fitted = "on the earlier records" if check.by == "date" else "without some of the units"
        said += (
            f" Fitted {fitted}, it expected {_about(check.expected)} failures in "
            f"{counted(check.spans, 'span')} that it had not seen, and {check.actual:,} came."
        )
        if self.basis != BASE_RATE and len(self.units) > 1:
            rival = "by chance" if self.intake and self.intake.lives else "by each unit's past rate"
            said += (
                f" Its riskiest tenth held {_about(check.hits)} of them, against "
                f"{_about(check.past_rate_hits)} {rival}."
            )
        if check.gave_way:
            said += " A fuller model did worse there, so only the units' own rates are used."
        # Chance alone puts each bin's count off by about its square root.
        expected, observed = table.rows * table.predicted, table.rows * table.observed
        if (abs(expected - observed) - 4 * np.sqrt(expected)).clip(0).sum() > _OFF * observed.sum():
            said += " The chances were far off there: take them as a ranking at most."
        return said

    def _alarmed(self) -> str:
        """How the alarm did in the check."""
        alarm = self.alarm
        if self.basis == BASE_RATE or np.isnan(alarm.caught):
            return ""
        lead = f", typically {self._length(alarm.lead)} ahead" if alarm.caught else ""
        said = f"The alarm caught {percent(alarm.caught)} of failures{lead}."
        if alarm.standing:
            said += (
                f" While it was on, a failure followed within {self._length(self.within)} "
                f"{alarm.precision:.0%} of the time."
            )
        if alarm.budget and alarm.false_alarms > _OVER_BUDGET * alarm.budget:
            said += (
                " Its false alarms were more than you asked for, so this log cannot promise that."
            )
        return said

    def to_frame(self) -> pd.DataFrame:
        return self.units.copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        shown = self.units[: np.clip(self.units.alarm.sum(), _SHOWN, _MOST_SHOWN)]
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
        period = "month" if self.time_unit in SECONDS else self._length(_PERIOD)
        check = self.calibration.astype(float).rename(columns=str.capitalize).round(3)
        return {
            "Riskiest units": table.dropna(axis=1, how="all"),
            "The alarm, on held-out rows": pd.DataFrame(
                {
                    "Rings at a chance of": [percent(alarm.threshold)],
                    "Share of time on": percent(alarm.standing),
                    f"False alarms for each unit and {period}": rounded(alarm.false_alarms),
                }
            )[: int(self.basis != BASE_RATE and alarm.standing >= 0)],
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


def scored(result: Risk, service: Service) -> Risk:
    """The result, with each running unit scored at its last time."""
    assert result.model is not None
    assert result.intake is not None
    usual, threshold = result.base_rate, result.alarm.threshold
    scores, notes = score_units(
        result.model, service, result.intake, usual, threshold, result.drift
    )
    return replace(result, **scores._asdict(), notes=(*notes, *result.notes))


def _about(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 10 else rounded(amount)
