"""Forecast curves from their last observations, with bands, recovery dates and scenarios."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import chain
from math import isfinite
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kingpost.curves.clock import format_time
from kingpost.curves.scale import Scale
from kingpost.errors import InputError
from kingpost.parallel import team
from kingpost.recovery.forecast.forecaster import BANDS, Forecaster, Prediction, learn, model_names
from kingpost.recovery.forecast.futures import doubts, read_scenarios, steps_ahead
from kingpost.recovery.forecast.history import History, note_copies, prepare
from kingpost.recovery.forecast.outlook import chance_of_reaching, outlook
from kingpost.recovery.forecast.paths import Paths, add_up, are_shares, sample
from kingpost.recovery.forecast.result import Forecast, present
from kingpost.result import Provenance
from kingpost.tables import Curve, Curves, as_curves
from kingpost.tables.names import listing

_PATHS_KEPT = 50
_THIN_EVIDENCE = 2
_MILESTONE = ["event", "share", "date", "earliest_80", "latest_80", "probability"]


class _Question(NamedTuple):
    regions: set[str]
    """The curves to add up, if any."""
    reach: float | None
    by: Any


class _Answer(NamedTuple):
    forecast: pd.DataFrame
    system: pd.DataFrame
    curves: pd.DataFrame
    recovery: pd.DataFrame
    chances: pd.DataFrame
    paths: dict[str, np.ndarray]


def forecast(
    data: Any,
    *,
    performance: str,
    time: str | None = None,
    event: str | Sequence[str] = (),
    ignore: Sequence[str] = (),
    total: float | str | None = None,
    horizon: int | None = None,
    future: Any = None,
    baseline: float | None = None,
    lower_is_better: bool = False,
    bounds: tuple[float, float] | None = None,
    model: str | Sequence[str] = (),
    system: bool = False,
    reach: float | None = None,
    by: Any = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Forecast:
    """Forecast `horizon` steps of every curve, or the rows of `future` with their covariates.

    `future` is a table, or a mapping from names to tables for scenarios, of which the first is
    the main one. `model` names candidates in place of the default blend. `system` also adds the
    curves up. `reach` asks for the probability of that level, by the time `by` if given.
    """
    if (horizon is None) == (future is None):
        raise InputError(
            "Give either --horizon, the number of steps to forecast, or --future, a table of the "
            "times to forecast and their covariates."
        )
    names, scale = model_names(model), Scale(baseline, lower_is_better, bounds)
    columns: dict[str, Any] = {"performance": performance, "time": time, "event": event}
    columns |= {"ignore": ignore, "total": total}
    curves = as_curves(data, **columns)
    scale.check(curves)
    scale.check_direction(curves)
    scale.check_level(curves, "--reach", reach)
    history = prepare(curves, scale)
    if horizon is None:
        tables = future if isinstance(future, Mapping) else {"future": future}
        scenarios, remarks = read_scenarios(tables, curves, history)
    else:
        scenarios, remarks = {"": steps_ahead(history, horizon)}, []
    futures = next(iter(scenarios.values()))
    observed = _observed([history.tracks[future.event].curve for future in futures])
    regions = {future.event for future in futures if system}
    if horizon is not None:
        regions &= present(observed, _observed(futures))
    question = _Question(regions, reach, _deadline(reach, by, futures))
    with team(jobs):
        forecaster = learn(history, futures, known_ahead=horizon is None, names=names, seed=seed)
    answers = {
        name: _answer(forecaster, forecaster.predict(rows), question, seed)
        for name, rows in scenarios.items()
    }
    main = next(iter(answers.values()))
    settings = columns | asdict(scale) | {"horizon": horizon, "model": names, "system": system}
    notes = _notes(curves, forecaster, scenarios, main, regions)
    return Forecast(
        provenance=Provenance(settings | {"reach": reach, "by": by}, seed, curves.checksum),
        notes=(*curves.notes, *remarks, *notes),
        performance=curves.performance_name,
        time_unit=history.clock.unit,
        lower_is_better=lower_is_better,
        covariates=_covariates_are(forecaster),
        **main._asdict(),
        scenarios=_compare(answers, history),
        scenario_forecasts=pd.concat(
            [answer.forecast.assign(scenario=name) for name, answer in answers.items()],
            ignore_index=True,
        ).iloc[: None if len(answers) > 1 else 0],
        models=forecaster.evidence(),
        drivers=forecaster.drivers(curves.covariate_names),
        observed=observed,
    )


def _deadline(reach: float | None, by: Any, futures: Sequence[Curve]) -> Any:
    if reach is None:
        if by is not None:
            raise InputError("--by needs --reach, the level to be reached by then.")
        return None
    if not isfinite(reach):
        raise InputError("--reach must be a finite number.")
    first, last = min(f.time[0] for f in futures), max(f.time[-1] for f in futures)
    if by is None:
        return last
    try:
        by = pd.Timestamp(str(by)) if isinstance(last, pd.Timestamp) else float(by)
        if isinstance(by, pd.Timestamp) and by.tz is None:
            by = by.tz_localize(last.tz)
        if first <= by <= last:
            return by
    except (TypeError, ValueError):
        pass
    raise InputError(f"--by must be a time from {format_time(first)} to {format_time(last)}.")


def _answer(
    forecaster: Forecaster, predictions: list[Prediction], question: _Question, seed: int
) -> _Answer:
    history, table = forecaster.history, forecaster.table(predictions)
    regions = [p for p in predictions if p.track.curve.event in question.regions]
    whole = [add_up(forecaster, regions, seed)] if regions else []
    standings, milestones, chances, kept = [], [], [], {}
    for paths in chain(whole, sample(forecaster, predictions, seed)):
        event, found = paths.past.event, outlook(paths, history.clock)
        standings.append(found.standing)
        milestones += found.milestones
        kept[event] = paths.draws[:_PATHS_KEPT].astype(np.float32)
        if question.reach is not None:
            by = min(question.by, paths.dates[-1])
            chance = chance_of_reaching(paths, question.reach, by, history.scale.sign)
            chances.append((event, question.reach, by, chance))
    return _Answer(
        forecast=table,
        system=_system_table(whole[0]) if whole else table.iloc[:0],
        curves=pd.DataFrame(standings),
        recovery=pd.DataFrame(milestones, columns=_MILESTONE),
        chances=pd.DataFrame(chances, columns=["event", "level", "by", "probability"]),
        paths=kept,
    )


def _system_table(paths: Paths) -> pd.DataFrame:
    table = pd.DataFrame({"event": paths.past.event, "time": paths.dates, "value": paths.value})
    for band, level in BANDS.items():
        # Bounds skew the regions, so the sum of their medians may lie outside the sum's band.
        widen = np.minimum if level < 0.5 else np.maximum
        table[band] = widen(np.quantile(paths.draws, level, axis=0), paths.value)
    return table


def _compare(answers: Mapping[str, _Answer], history: History) -> pd.DataFrame:
    """Each scenario's date of 90% recovery and remaining loss, beside the first one's."""
    rows = []
    first: dict[str, tuple[Any, float]] = {}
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
    return pd.DataFrame(
        {
            "event": [curve.event for curve in curves for _ in range(len(curve.time))],
            "time": curves[0].time.append([curve.time for curve in curves[1:]]),
            "value": np.concatenate([curve.performance for curve in curves]),
        }
    )


def _covariates_are(forecaster: Forecaster) -> str:
    if not forecaster.history.columns:
        return "none"
    return "known ahead" if forecaster.panel.known_ahead else "known up to now"


def _notes(
    curves: Curves,
    forecaster: Forecaster,
    scenarios: Mapping[str, list[Curve]],
    main: _Answer,
    regions: set[str],
) -> Iterator[str]:
    history, trials = forecaster.history, forecaster.trials
    if history.copies:
        yield note_copies(curves, history.copies)
    if history.columns:
        yield (
            "The covariates are taken as known ahead; the bands do not allow for errors in them."
            if forecaster.panel.known_ahead
            else "The covariates are taken as known only up to now. --future gives their future."
        )
        yield "Drivers and scenarios show what went together in the data, which may not be cause."
    if forecaster.panel.known_ahead:
        yield from doubts(list(chain(*scenarios.values())), history, curves.covariate_names)
    tested = forecaster.panel.steps(trials.pairs).max()
    if tested < forecaster.panel.horizon - 0.5:
        yield (
            f"Warning: the data allowed tests only {history.step.span(tested)} ahead. "
            "Beyond that, the forecast and its bands are extrapolated."
        )
    elif trials.evidence < _THIN_EVIDENCE:
        yield "There was little to test the models on, so the bands are rough. Past events help."
    if history.scale.bounds is None and history.whole:
        yield f"The values look like shares of {history.whole:g}. If not, give --bounds."
    if any(track.period for track in history.tracks.values()):
        yield "The forecast carries on a regular cycle. Recovery dates and losses leave it out."
    if unknown := main.curves.event[main.curves.state == "normal unknown"].tolist():
        whose = f" for {listing(unknown)}" if any(unknown) else ""
        yield f"The data starts after the shock{whose}, so recovery dates need --baseline."
    if empty := [curve.event for curve in curves.curves if curve.event not in history.tracks]:
        yield f"Left out, with no value of {curves.performance_name!r}: {listing(empty)}."
    if regions:
        yield (
            "The system is the curves' mean, weighted by --total if that is given."
            if are_shares(history)
            else "The system is the curves' sum. If they are shares, give --bounds to average them."
        )
        if earlier := [
            future.event for future in chain(*scenarios.values()) if future.event not in regions
        ]:
            yield f"Left out of the system, having ended earlier: {listing(earlier)}."
