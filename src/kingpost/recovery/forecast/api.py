"""Forecast curves from their last observations, with bands, restoration times and scenarios."""

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import chain
from math import ceil, isfinite
from typing import Unpack

import numpy as np
import pandas as pd

from kingpost.curves.scale import Scale
from kingpost.curves.survey import BASELINES
from kingpost.curves.system import SYSTEM
from kingpost.curves.timescale import format_time
from kingpost.files.names import listing
from kingpost.files.sources import Source
from kingpost.records.columns.inputs import aside_notes
from kingpost.records.curves import Curve, Curves, as_curves
from kingpost.records.schema import CurveOptions, read_options
from kingpost.records.time.calendar import Time
from kingpost.records.time.clock import Clock
from kingpost.recovery.forecast.efforts import NO_EFFORTS, learn_efforts
from kingpost.recovery.forecast.forecaster import learn, long_table, model_names
from kingpost.recovery.forecast.futures import (
    MOST_ROWS,
    MOST_STEPS,
    given_columns,
    note_extrapolation,
    open_scenarios,
    read_scenarios,
    steps_ahead,
    steps_in,
)
from kingpost.recovery.forecast.history import Observations, Track, note_copies, prepare
from kingpost.recovery.forecast.result import Forecast, present
from kingpost.recovery.forecast.scenario import Answer, Scenario
from kingpost.runtime.analysis import analysis
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import Provenance

_LEAST_STEPS = 12  # With no horizon given.


@analysis
def forecast(
    data: Source,
    *,
    performance: str,
    time: str | None = None,
    event: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    total: float | str | None = None,
    horizon: int | str | None = None,
    future: Source | Mapping[str, Source] | None = None,
    efforts: str | Sequence[str] | None = None,
    baseline: float | str | None = None,
    lower_is_better: bool | None = None,
    bounds: tuple[float, float] | None = None,
    past_peak: bool = False,
    model: str | Sequence[str] = (),
    system: bool = False,
    reach: float | None = None,
    by: str | float | dt.date | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **keywords: Unpack[CurveOptions],
) -> Forecast:
    """Forecast each curve from its last row, and date the restoration of any event under way.

    Parameters
    ----------
    data
        A file, a pandas or Polars frame, or a table from `tables`, with a row for each time.
    performance, time, event
        The columns of the values, of their times, and of the names that tell curves apart.
    ignore
        Numeric columns that are not to be covariates: one name or several.
    total
        Customers served: a number, or a column.
    baseline
        Normal performance: a number, or a column for one that moves. Estimated unless given.
    lower_is_better
        True as for customers out. If None, more is better unless the data put that in doubt.
    bounds
        The least and the most that performance can be.
    horizon
        A number of steps, or a span such as ``"3d"``. With neither this nor `future`, each curve
        is forecast until it is restored. The restoration times are the same in any case.
    future
        A table of the times to forecast and their covariates. A list of files, or a mapping from
        names to such tables, gives scenarios, of which the first is the main one.
    efforts
        The covariates that you control, such as crews. Judged from the record if None.
    past_peak
        The worst is over: no curve falls below its trough so far.
    model
        One candidate or several, in place of the default blend.
    system
        Also add the curves up, as regions of one system.
    reach, by
        Give the probability of reaching this level by this time, or by the forecast's end.
    seed, jobs
        The seed, and the number of threads: one a core if None or -1, and one fewer if -2. The
        result is the same for any `jobs`.
    **keywords
        `where`, `use`, `gaps`; the table `covariates`; `on`, `off`, `until`, `step` and `time_unit`
        for tickets whose size is `performance`; and those of `tables.open_table`, such as `sheet`.

    Returns
    -------
    Forecast

    Examples
    --------
    >>> import kingpost
    >>> import pandas as pd
    >>> times = pd.date_range("2024-03-01", periods=8, freq="h")
    >>> storm = pd.DataFrame({"time": times, "out": [0, 0, 900, 4000, 3500, 2900, 2300, 1900]})
    >>> result = kingpost.forecast(storm, performance="out", time="time", lower_is_better=True)
    >>> result.recovery.share.tolist()
    [0.5, 0.9, 0.95, 0.99, 1.0]
    """
    if horizon is not None and future is not None:
        raise InputError("Give either --horizon or --future, whose rows are then the horizon.")
    names = model_names(model)
    curves = as_curves(
        data,
        performance,
        time,
        event,
        ignore,
        total,
        baseline,
        lower_is_better,
        bounds,
        summed=system,
        **keywords,
    )
    scale = Scale.of(curves, baseline, bounds)
    scale.check_level(curves, "--reach", reach)
    tables = open_scenarios(future, read_options(keywords))
    history = prepare(curves, scale, drivers=given_columns(tables, curves), past_peak=past_peak)
    steps = None if horizon is None else steps_in(horizon, history.step)
    read: dict[str, Curves] = {}
    if future is None:
        plans = {"": steps_ahead(history, dict.fromkeys(history.tracks, 0), ())}
    else:
        plans, read = read_scenarios(tables, curves, history)
    events = [plan.event for plan in next(iter(plans.values()))]
    observed = _observed([history.tracks[name].curve for name in events])
    current = set(events) if system and future is not None else present(observed)
    together = [name for name in events if name in current]
    regions = together if system else []

    if efforts and future is None:
        raise InputError("--effort needs --future, the plan for it.")
    forecaster = learn(
        history,
        events,
        regions=together,
        efforts=NO_EFFORTS if future is None else learn_efforts(curves, history, efforts),
        known_ahead=future is not None,
        names=names,
        seed=seed,
    )
    scenarios = {name: Scenario(forecaster, rows, regions, seed) for name, rows in plans.items()}
    if future is None:
        counts = dict.fromkeys(events, steps) if steps else _until_restored(scenarios[""])
        plans = {"": steps_ahead(history, counts, regions)}
    futures = next(iter(plans.values()))
    deadline = _deadline(reach, by, futures)
    answers = {name: scenarios[name].answer(rows, reach, deadline) for name, rows in plans.items()}
    drivers = forecaster.drivers(futures, curves.covariate_names)

    main = next(iter(answers.values()))
    settings = asdict(scale) | {"horizon": steps, "model": names}
    settings["future"] = {name: table.checksum for name, table in read.items()} or None
    remarks = dict.fromkeys(note for table in read.values() for note in table.notes)
    return Forecast(
        provenance=Provenance(settings, seed, curves.checksum),
        reading=curves.reading,
        notes=(
            *curves.notes,
            *aside_notes(curves.set_aside),
            *remarks,
            *_notes(curves, next(iter(scenarios.values())), plans, main),
        ),
        performance=curves.performance_name,
        time_unit=history.clock.unit,
        lower_is_better=scale.lower_is_better,
        covariates="none"
        if not history.columns
        else "known ahead"
        if tables
        else "known up to now",
        **main._asdict(),
        scenarios=_compare(answers, history),
        scenario_forecasts=pd.concat(
            [answer.forecast.assign(scenario=name) for name, answer in answers.items()],
            ignore_index=True,
        ).iloc[: None if len(answers) > 1 else 0],
        models=forecaster.models(),
        drivers=drivers,
        observed=observed,
    )


def _until_restored(scenario: Scenario) -> dict[str, int]:
    """The steps to each curve's last likely date, or to the late end of its 90% date's range."""
    steps, most = {}, min(MOST_STEPS, MOST_ROWS // len(scenario.plans))
    for event, restoration in scenario.restorations.items():
        quantiles = restoration.quantiles
        times = np.append(quantiles[:, 0], quantiles[1:2, 2])
        steps[event] = min(ceil(times[np.isfinite(times)].max(initial=_LEAST_STEPS) - 1e-6), most)
    if scenario.regions:
        together = max(steps.pop(SYSTEM), *(steps[event] for event in scenario.regions))
        steps |= dict.fromkeys(scenario.regions, together)
    return steps


def _deadline(reach: float | None, by: Time, futures: Sequence[Curve]) -> Time:
    if reach is None:
        if by is not None:
            raise InputError("--by needs --reach, the level to be reached by then.")
        return None
    if not isfinite(reach):
        raise InputError("--reach must be a finite number.")
    first, last = min(f.time[0] for f in futures), max(f.time[-1] for f in futures)
    if by is None:
        return last
    if first <= (by := Clock.of(futures[0].time).time(by, "--by")) <= last:
        return by
    raise InputError(f"--by must be a time from {format_time(first)} to {format_time(last)}.")


def _compare(answers: Mapping[str, Answer], history: Observations) -> pd.DataFrame:
    """Each scenario's date of 90% recovery and remaining loss, beside the first one's."""
    rows = []
    first: dict[str, tuple[Time, float]] = {}
    for name, answer in answers.items() if len(answers) > 1 else ():
        dates = answer.recovery[answer.recovery.share == 0.9].set_index("event").date
        for event, state, loss in answer.curves[["event", "state", "loss"]].to_numpy():
            date = dates.get(event)
            first_date, first_loss = first.setdefault(event, (date, loss))
            later = np.nan
            if pd.notna(date) and pd.notna(first_date):
                later = history.clock.elapsed(pd.Index([first_date, date]))[1]
            rows.append((name, event, state, date, later, loss, loss - first_loss))
    columns = ["scenario", "event", "state", "date_90", "later_by", "loss", "extra_loss"]
    return pd.DataFrame(rows, columns=columns).sort_values(
        "event", kind="stable", ignore_index=True
    )


def _observed(curves: Sequence[Curve]) -> pd.DataFrame:
    return long_table(curves, {"value": np.concatenate([curve.performance for curve in curves])})


def _ended_by_one_row(track: Track) -> bool:
    """Whether it came back from over half its depth in the last row alone."""
    events, values = track.survey.events, track.value
    if not events or events[-1].recovered != len(values) - 1:
        return False
    return bool(2 * values[-2] < events[-1].baseline + values[events[-1].trough])


def _notes(
    curves: Curves,
    scenario: Scenario,
    plans: Mapping[str, list[Curve]],
    main: Answer,
) -> Iterator[str]:
    forecaster, regions = scenario.forecaster, scenario.regions
    history, blend, futures = forecaster.history, forecaster.blend, list(chain(*plans.values()))
    tracks = [history.tracks[event] for event in main.curves.event if event != SYSTEM]
    if history.copies:
        yield note_copies(curves, history.copies)
    falling = [t for t in tracks if t.ongoing and not (t.now.since_trough or t.setting.past_peak)]
    if falling:
        whose = f" for {listing(t.curve.event for t in falling)}" if len(tracks) > 1 else ""
        yield (
            f"The last value is the worst so far{whose}. It may get much worse, and then take "
            "longer than these ranges allow. Forecast again once it has turned."
        )
    if sudden := [track.curve.event for track in tracks if _ended_by_one_row(track)]:
        whose = f" for {listing(sudden)}" if len(tracks) > 1 else ""
        yield (
            f"Warning: only the last row{whose} shows the event to be over. If that is a dropped "
            "reading, leave it out."
        )
    if blend is None:
        remedy = " Add your own past events to correct it." if len(history.tracks) == 1 else ""
        yield f"This goes by how recoveries tend to go, and cannot see a second blow.{remedy}"
    elif history.columns:
        yield (
            "The ranges take the covariates' future as certain. If it is not, try several."
            if blend.known_ahead
            else "If you know what the other columns will be, as with planned crews, give --future."
        )
        if len(plans) > 1:
            others = listing(curves.covariate_names[column] for column in history.columns)
            yield f"For {others}, scenarios show what went together, which need not be cause."
    yield from forecaster.efforts.notes(curves.covariate_names)
    if (blend and blend.known_ahead) or forecaster.efforts.fit:
        yield from note_extrapolation(futures, history, curves.covariate_names)
    if blend and max(forecaster.query(future).leads[-1] for future in futures) > blend.tested + 0.5:
        yield (
            f"Your data allowed tests only {history.step.span(blend.tested)} ahead. Beyond that, "
            "take the forecast as a guess."
        )
    if history.scale.bounds is None and history.whole:
        yield f"The values look like shares of {history.whole:g}. If not, give --bounds."
    elif history.scale.bounds is None and isfinite(top := history.bounds[1]):
        yield f"The values rest at {top:g}, which is taken for a capacity. If not, give --bounds."
    if any(t.in_storm and str(getattr(t.curve.time, "tz", None)) == "UTC" for t in tracks):
        yield "Crews work by day, but these times are in UTC. Give the local --time-zone."
    if any(track.survey.cycles for track in tracks):
        yield "The forecast carries on a regular cycle, whose lows are no part of an event."
    if any(
        track.baselines is not None
        and future.baseline is None
        and future.time[-1] > track.baselines.index[-1]
        for future in futures
        for track in [history.tracks[future.event]]
    ):
        yield f"{curves.baseline_name!r} is carried on from its past. --future can give its future."
    kinds = {track.survey.baseline.kind for track in tracks if track.ongoing}
    yield from (BASELINES[kind] for kind in ("zero", "settled") if kind in kinds)
    if unknown := main.curves.event[main.curves.state == "normal unknown"].tolist():
        whose = f" for {listing(unknown)}" if any(unknown) else ""
        yield (
            f"The data starts after the shock{whose}, so restoration times need --baseline or, "
            "for a percentage, --bounds 0 100."
        )
    if empty := [curve.event for curve in curves.curves if curve.event not in history.tracks]:
        yield f"Left out, with no value of {curves.performance_name!r}: {listing(empty)}."
    if regions:
        yield scenario.system.note
        if not scenario.system.complete:
            yield (
                "A hard-hit region has no rows at the system's peak or now, so the system is the "
                "sum of each region's forecast from its own last row."
            )
        if earlier := [event for event in main.curves.event if event not in (SYSTEM, *regions)]:
            yield f"Left out of the system, having ended earlier: {listing(earlier)}."
