"""What is at risk now, and how long it has left."""

from dataclasses import replace
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from kingpost.failures.risk.alarm import calibration_table, set_alarm
from kingpost.failures.risk.fitting import fit_model
from kingpost.failures.risk.intake import Intake
from kingpost.failures.risk.result import AGE, BASE_RATE, SIGNALS, Risk, scored
from kingpost.failures.risk.runs import Waits
from kingpost.records.columns.inputs import aside_notes
from kingpost.records.history import Records, as_history
from kingpost.records.schema import HistoryOptions, read_options
from kingpost.records.time.clock import Clock
from kingpost.records.views.layout import Layout
from kingpost.records.views.log import Log, bin_layout
from kingpost.runtime.analysis import analysis
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import Provenance
from kingpost.runtime.storage import is_saved_file, load

_LONGEST_MONTH = 31  # days. With monthly rows, a span takes in whole months.
_FEWEST_FAILURES, _FEW_FAILURES = 5, 30
_ALONE = 0.9  # of the units


@analysis
def estimate_risk(
    data: Records,
    *,
    within: str | float | None = None,
    now: Records | None = None,
    false_alarms: float | None = None,
    miss_cost: float | None = None,
    visit_cost: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **keywords: Unpack[HistoryOptions],
) -> Risk:
    """Give each running unit's chance of failing within a span, and its remaining life.

    Parameters
    ----------
    data
        A `History`, or the files or frames of a log or a list of events. The path of a saved result
        scores `now` without fitting again.
    within
        The span: such as ``"36h"`` or ``"3d"``, or a number where times are numbers.
    now
        The units to score, laid out like `data`. Without it, those of `data` that are running.
    false_alarms
        Set the alarm for at most so many false ones for each unit and month.
    miss_cost, visit_cost
        Or set it by what a failure without warning costs, and what answering an alarm does.
    seed, jobs
        The seed, and the number of threads: one a core if None or -1, and one fewer if -2. The
        result is the same for any `jobs`.
    **keywords
        What the columns mean, as for `read_history`: `failure`, `time`, `unit`, `tag` and the rest.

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
    if saved := _saved_result(data):
        if within or false_alarms or miss_cost or visit_cost:
            raise InputError("A saved result keeps its span and its alarm. Fit again for others.")
        given: dict[str, Any] = {name: keywords.get(name) for name in ("until", "where")}
        given |= read_options(keywords)
        return saved if now is None else saved.score(now, jobs=jobs, **given)
    if within is None:
        raise InputError("Give --within, the span of the risk; or a saved result and --now.")
    cost_ratio, history = (
        _cost_ratio(false_alarms, miss_cost, visit_cost),
        as_history(data, keywords),
    )
    log = bin_layout(layout := Layout.of(history.ledger))
    _check_units(log)
    intake, runs = Intake.of(log, layout)
    span = Clock(intake.dated).span(within, "--within") / intake.scale
    if log.grid.step and log.grid.step.kind == "month":
        span = _LONGEST_MONTH * max(round(span / intake.month), 1)
    waits = Waits.of(runs, log.outcome, span)
    failures = _count_failures(waits, span)
    model, held_out = fit_model(runs, waits, log.signals.bins, span, log.modes, seed)
    happened = waits.at(held_out.rows).within(span)
    rough = f"This rests on only {failures} failures, so all of it is rough."
    lasting = (rough,) if failures < _FEW_FAILURES else ()
    features = model.soon.features
    result = Risk(
        provenance=Provenance(log.settings | {"now": now is not None}, seed, log.checksum),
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
        new = result.score(now, jobs=jobs, **history.schema.options)
        return replace(new, notes=tuple(dict.fromkeys((*new.notes, *result.notes))))
    return scored(result, runs, list(log.unit_names), log.times)


def _saved_result(data: object) -> Risk | None:
    """The result that `data` names, if that is the path of a saved one."""
    first, *others = (data if isinstance(data, list | tuple) else [data]) or [None]
    if not (isinstance(first, str | PathLike) and (path := Path(first)).is_file()):
        return None
    if path.suffix != ".kingpost" and not is_saved_file(path):
        return None
    if others:
        raise InputError(f"{others[0]} stands after a saved result. New rows go in --now.")
    return load(first, Risk)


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


def _check_units(log: Log) -> None:
    """Refuse a list whose units are really its tickets. Each would seem bound to fail once."""
    if not log.listed or len(log.unit_names) < _FEW_FAILURES:
        return
    units = np.concatenate([events.unit for events in log.listed.values()])
    events = np.bincount(units, minlength=len(log.unit_names))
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
