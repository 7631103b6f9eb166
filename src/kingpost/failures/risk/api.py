"""What is at risk now, and how long it has left."""

from collections.abc import Mapping
from dataclasses import replace
from math import nan
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from kingpost.failures.lives.groups import likely_ages
from kingpost.failures.risk.alarm import AlarmRule
from kingpost.failures.risk.check import try_out
from kingpost.failures.risk.intake import Intake
from kingpost.failures.risk.model import FEWEST_FAILURES, HazardModel
from kingpost.failures.risk.result import BASE_RATE, SIGNALS, Risk, month_in, scored
from kingpost.failures.risk.service import FIRST_EVENT, Service
from kingpost.failures.risk.sources import from_first_events, service_of, service_of_lives
from kingpost.failures.risk.survey import surveyed
from kingpost.failures.risk.terms import AGE, FLEET, SEASON
from kingpost.files.servers import is_remote
from kingpost.records.checksum import checksum, fingerprint
from kingpost.records.columns.inputs import aside_notes
from kingpost.records.history import History, Records, as_history, has_schema, sources_of
from kingpost.records.ledger import Ledger
from kingpost.records.reading import Reading
from kingpost.records.schema import HistoryOptions, Schema, read_options
from kingpost.records.views.life_questions import ask_about_outcomes
from kingpost.records.views.life_spans import LifeColumns
from kingpost.records.views.lives import Lives, read_lives
from kingpost.runtime import source_cache
from kingpost.runtime.analysis import analysis
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import together
from kingpost.runtime.result import Provenance
from kingpost.runtime.spans import SECONDS, YEAR
from kingpost.runtime.storage import is_saved_file, load

_FEW_FAILURES = 30
_ALONE = 0.9  # of the units
_SAMPLE = 4000  # moments, over which the usual chance is averaged


class _Input(NamedTuple):
    """The records, whatever their form."""

    service: Service
    intake: Intake
    span: float
    schema: Schema
    reading: Reading
    notes: tuple[str, ...]
    checksum: str


@analysis
def estimate_risk(
    data: Records,
    *,
    within: str | float | None = None,
    now: Records | None = None,
    age: str | None = None,
    entry: str | None = None,
    last_good: str | None = None,
    quantity: str | None = None,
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
    age, entry, last_good, quantity
        The columns of a table of lives, as for `fit_lives`. Its survivors are then scored.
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
        if keywords.get("fleet") is not None:
            raise InputError("A saved result keeps its fleet. Fit again for another.")
        return (
            saved
            if now is None and given["until"] is None
            else saved.score(now, jobs=jobs, **given)
        )
    if within is None:
        raise InputError("Give --within, the span of the risk; or a saved result and --now.")
    rule, named = (
        AlarmRule.of(false_alarms, miss_cost, visit_cost),
        LifeColumns(age, entry, last_good, quantity),
    )
    named.check()
    if age is None:
        found = _of_history(_history(data, keywords), within)
    else:
        sources, schema = sources_of(data, keywords)
        found = _of_lives(read_lives(sources, named, schema), named, schema, within)
    service, intake, span = found.service, found.intake, found.span
    failures = _count_failures(service, span)
    intake.check_end(service)
    year = YEAR / SECONDS[intake.time_unit] if intake.dated else nan
    model, trial = together(
        lambda: HazardModel.fit(service, span, year, seed),
        lambda: try_out(service, span, year, seed),
    )
    if trial and trial.check.gave_way:
        model = model.with_own_rates(service, year)
    sample = service.spread(_SAMPLE, np.random.default_rng(seed))
    usual = float(replace(model, condition=None).curves(service, sample, False).chance(span).mean())
    rough = f"This rests on only {failures} failures, so all of it is rough."
    lasting = (rough,) if failures < _FEW_FAILURES else ()
    forecasts = trial.forecasts if trial else None
    result = Risk(
        provenance=Provenance(
            found.schema.settings() | {"now": now is not None}, seed, found.checksum
        ),
        reading=found.reading,
        notes=(*lasting, *found.notes),
        units=pd.DataFrame(),
        alarm=rule.set(forecasts, usual, span, month_in(intake.time_unit)),
        within=span,
        time_unit=intake.time_unit,
        basis=_basis(model),
        base_rate=usual,
        failures=failures,
        check=trial.check if trial else None,
        calibration=forecasts.calibration()
        if forecasts
        else pd.DataFrame(columns=["predicted", "observed", "rows"]),
        history=pd.DataFrame(),
        model=model,
        intake=intake,
        drift=max(trial.drift if trial else 0.0, model.background.unrest),
        model_notes=lasting,
    )
    if now is not None:
        new = result.score(now, jobs=jobs, **found.schema.options)
        return replace(new, notes=tuple(dict.fromkeys((*new.notes, *result.notes))))
    return scored(result, service)


def check_records(data: Records, within: str, keywords: Mapping[str, Any]) -> History:
    """Read the records, and raise the InputError that `estimate_risk` would. Nothing is fitted."""
    found = _of_history(history := _history(data, keywords), within)
    _count_failures(found.service, found.span)
    found.intake.check_end(found.service)
    return history


def _history(data: Records, keywords: Mapping[str, Any]) -> History:
    # With no label, rows at uneven times are each a failure.
    unlabelled = not (
        has_schema(data)
        or any(map(keywords.get, ("failure", "run_to_failure")))
        or keywords.get("labels") is not None
    )
    return as_history(data, {**keywords, "counts_failures": unlabelled or None})


def _of_history(history: History, within: str | float) -> _Input:
    ledger, clock = history.ledger, history.ledger.clock
    if not (ledger.schema.failure or ledger.reading.column or ledger.reading.is_list):
        raise InputError("Give --failure, the column that marks failures.")
    _check_units(ledger)
    step = ledger.rows.step if ledger.rows else None
    if clock.dated:
        time_unit = (step and step.reporting_unit) or "hour"
        time_unit = "day" if time_unit == "month" else time_unit
    else:
        time_unit = clock.unit or ("time unit" if ledger.reading.time else "row")
    scale = clock.length(time_unit) if clock.dated else 1
    assert scale
    service, notes = surveyed(service_of(ledger, scale), ledger)
    if ledger.reading.is_list and ledger.schema.fleet is None and ledger.fleet.size > 1:
        service = from_first_events(service, ledger, scale)
        notes.append("With no --fleet, each unit is learnt from only after its first event.")
    span = clock.span(within, "--within") / scale
    service = service.without_repeats(span)
    logged = ((name, read().values) for name, read in service.signals.items())
    marks = [fingerprint(name, values) for name, values in logged if values is not None]
    marks += [fingerprint(str(name), column) for name, column in service.attributes.items()]
    return _Input(
        service,
        Intake.of(history, service, scale, time_unit),
        span,
        history.schema,
        ledger.reading,
        (*notes, *ledger.notes),
        checksum([ledger.checksum, *marks]),
    )


def _of_lives(lives: Lives, named: LifeColumns, schema: Schema, within: str | float) -> _Input:
    lives.check_serving()
    inputs = {name: column for name, column in lives.inputs.items() if name not in schema.use}
    ask_about_outcomes(lives.spans, inputs, "name it in --use, with the other inputs")
    service, settings = service_of_lives(lives, likely_ages(lives)), schema.settings()
    keywords = {
        name: settings[name] for name in ("failure", "failed_when", "unit", "on", "time_unit")
    }
    intake = Intake(keywords, named, pd.Index([], dtype=float), 1.0, lives.time_unit, service)
    notes = *aside_notes(lives.set_aside), *lives.notes
    span = lives.span(within, "--within")
    return _Input(service, intake, span, schema, lives.reading, notes, lives.checksum)


def _basis(model: HazardModel) -> str:
    labels = {term.label for term in model.background.full.terms} - {FLEET, SEASON}
    return SIGNALS if model.condition or labels - {AGE} else AGE if labels else BASE_RATE


def _saved_result(data: object) -> Risk | None:
    """The result that `data` names, if that is the path of a saved one."""
    first, *others = (data if isinstance(data, list | tuple) else [data]) or [None]
    if not (isinstance(first, str | PathLike) and Path(first).name) or is_remote(first):
        return None
    path = source_cache.located(first)
    if path.suffix != ".kingpost" and not (path.is_file() and is_saved_file(path)):
        return None
    if others:
        raise InputError(f"{others[0]} stands after a saved result. New rows go in --now.")
    return load(path, Risk)


def _check_units(ledger: Ledger) -> None:
    """Refuse a list whose `--unit` is really a ticket number: each would seem sure to fail."""
    events = np.bincount(ledger.events.unit, minlength=ledger.fleet.size)
    if ledger.reading.is_list and len(events) >= _FEW_FAILURES and np.mean(events == 1) > _ALONE:
        raise InputError(
            "Nearly every unit has exactly one event, so --unit may number the events. Name the "
            "column of the machines; or, if it is that, give --fleet with those that had none."
        )


def _count_failures(service: Service, span: float) -> int:
    if (count := len(service.failures.unit)) < FEWEST_FAILURES:
        raise InputError(
            f"{count} failure(s) are too few to learn from: {FEWEST_FAILURES} are needed. "
            + (
                "With no --fleet, a unit's first does not count, so give that."
                if FIRST_EVENT in service.attributes
                else "`kingpost explain` looks into one. If each row is one life, give --age."
            )
        )
    if span < 0.9 * service.tick:  # A month may be that much shorter than the mean one.
        raise InputError(
            "--within is shorter than the time from one row to the next. If each row is an event,"
            " give --shape events."
        )
    if span > service.longest:
        raise InputError("--within is longer than any unit was followed. Give a shorter span.")
    return count
