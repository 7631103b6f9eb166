"""What is at risk now, and how long it has left."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from pathlib import Path

import numpy as np
import pandas as pd

from kingpost.failures.risk.alarm import calibration_table, set_alarm
from kingpost.failures.risk.fitting import fit_model
from kingpost.failures.risk.intake import Intake
from kingpost.failures.risk.result import AGE, BASE_RATE, SIGNALS, Risk, scored
from kingpost.failures.risk.runs import Waits
from kingpost.failures.timeline import Timeline
from kingpost.files.table import Table, TableLike, as_table
from kingpost.records.events.grid import States, read_step
from kingpost.records.inputs import aside_notes
from kingpost.records.log import Log, as_log
from kingpost.runtime.analysis import analysis
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import Provenance

_LONGEST_MONTH = 31  # days. With monthly rows, a span takes in whole months.
_FEWEST_FAILURES, _FEW_FAILURES = 5, 30
_ALONE = 0.9  # of the units


@analysis
def estimate_risk(
    data: TableLike,
    *,
    failure: str,
    within: str | float,
    time: str | None = None,
    unit: str | None = None,
    now: TableLike | None = None,
    failed_when: str | float | None = None,
    ignore: str | Sequence[str] = (),
    planned: str | Path | TableLike | None = None,
    false_alarms: float | None = None,
    miss_cost: float | None = None,
    visit_cost: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Risk:
    """Give each running unit's chance of failing within a span, and its remaining life.

    Parameters
    ----------
    data
        A pandas or Polars frame, or a table from `tables`, with a row for each unit and time.
    failure, failed_when
        The column that says when a unit is down, and what a failure is in it unless its values say.
    within
        The span: such as ``"36h"`` or ``"3d"``, or a number where times are numbers.
    time, unit
        The columns of the times, and of the units' names.
    now
        The units to score, laid out like `data`. Without it, those of `data` that are running.
    ignore
        Columns that are not signals: one name or several, in which ``*`` is any text.
    planned
        Outages to leave out: a yes-or-no column, or a table or `Path` of starts and ends.
    false_alarms
        Set the alarm for at most so many false ones for each unit and month.
    miss_cost, visit_cost
        Or set it by what a failure without warning costs, and what answering an alarm does.
    seed, jobs
        The seed, and the number of threads: one a core if None or -1, and one fewer if -2. The
        result is the same for any `jobs`.

    Returns
    -------
    Risk
        Its `score` takes new rows without fitting again, also after `save` and `load`.

    Examples
    --------
    >>> import kingpost
    >>> log = kingpost.simulate_plant("modes", components=30, rows=6000).data
    >>> options = {"failure": "failure", "failed_when": "mode*", "time": "time"}
    >>> kingpost.estimate_risk(log, within="24h", **options).basis
    'signals'
    """
    cost_ratio, table = _cost_ratio(false_alarms, miss_cost, visit_cost), as_table(data)
    log = as_log(table, failure, None, failed_when, time, unit, ignore, planned)
    _check_units(table, log)
    timeline, state = Timeline.of(log), None if failed_when is None else str(failed_when)
    intake, runs = Intake.of(log, timeline.time_unit, table, unit, state)
    span = read_step(within, intake.dated, "--within") / intake.scale
    if timeline.step and timeline.step.kind == "month":
        span = _LONGEST_MONTH * max(round(span / intake.month), 1)
    waits = Waits.of(runs, log.outcome, span)
    failures = _count_failures(waits, span)
    model, held_out = fit_model(runs, waits, log.signals.bins, span, log.modes, seed)
    happened = waits.at(held_out.rows).within(span)
    rough = f"This rests on only {failures} failures, so all of it is rough."
    lasting = (rough,) if failures < _FEW_FAILURES else ()
    features = model.soon.features
    result = Risk(
        provenance=Provenance({"planned": log.planned, "now": now is not None}, seed, log.checksum),
        reading=log.reading,
        notes=(*lasting, *aside_notes(log.set_aside), *log.notes),
        units=pd.DataFrame(),
        alarm=set_alarm(held_out, runs, waits, span, intake.month, false_alarms, cost_ratio),
        within=span,
        time_unit=intake.time_unit,
        basis=SIGNALS if features > 1 else AGE if features else BASE_RATE,
        base_rate=float(np.average(happened, weights=held_out.weights)),
        failures=failures,
        calibration=calibration_table(held_out, happened),
        history=pd.DataFrame(),
        model=model,
        intake=intake,
        model_notes=lasting,
    )
    if now is not None:
        new = result.score(now, jobs=jobs)
        return replace(new, notes=tuple(dict.fromkeys((*new.notes, *result.notes))))
    return scored(result, runs, list(log.unit_names), log.times)


def _cost_ratio(
    false_alarms: float | None, miss_cost: float | None, visit_cost: float | None
) -> float | None:
    """What a visit costs, as a share of a miss."""
    if (miss_cost is None) != (visit_cost is None) or None not in (false_alarms, miss_cost):
        raise InputError("Give either --false-alarms, or --miss-cost with --visit-cost.")
    given = {"--false-alarms": false_alarms, "--miss-cost": miss_cost, "--visit-cost": visit_cost}
    for flag, amount in given.items():
        if amount is not None and not 0 < amount < inf:
            raise InputError(f"{flag} must be a number above zero, not {amount}.")
    return visit_cost / miss_cost if miss_cost and visit_cost else None


def _check_units(table: Table, log: Log) -> None:
    """Refuse a list whose units are really its tickets. Each would seem bound to fail once."""
    if not (isinstance(table, States) and table.origin) or len(log.unit_names) < _FEW_FAILURES:
        return
    causes = [own.stretch for name, own in table.tracks.items() if name != log.outcome_name]
    events = np.bincount(np.concatenate([[], *causes]).astype(int), minlength=len(log.unit_names))
    if np.mean(events == 1) > _ALONE:
        raise InputError(
            "Nearly every unit has exactly one event, so --unit may number the events. Name the "
            "column of the machines; or, if it is that, give --fleet with those that had none."
        )


def _count_failures(waits: Waits, span: float) -> int:
    count = len(np.unique(waits.ending[waits.failed]))
    if count < _FEWEST_FAILURES:
        raise InputError(
            f"{count} failure(s) are too few to learn from: {_FEWEST_FAILURES} are needed. "
            "`kingpost explain` looks into one."
        )
    if not waits.within(span).any():
        raise InputError("--within is shorter than the time from one row to the next.")
    if not (waits.length > span).any():
        raise InputError("--within is longer than any unit was seen to last. Give a shorter span.")
    return count
