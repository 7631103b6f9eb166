"""Replay the past: forecast from earlier origins with what was known then, and score it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal, NamedTuple, Unpack

import numpy as np
import pandas as pd

from kingpost.curves.scale import Scale
from kingpost.curves.timescale import Timescale
from kingpost.files.names import listing
from kingpost.files.sources import Source
from kingpost.records.columns.inputs import aside_notes
from kingpost.records.curves import Curve, Curves, as_curves
from kingpost.records.schema import CurveOptions
from kingpost.records.time.calendar import Step
from kingpost.recovery.backtest.folds import (
    Fold,
    curve_origins,
    even_origins,
    event_origins,
    events_apart,
    find_past_events,
)
from kingpost.recovery.backtest.result import Backtest, score, score_times
from kingpost.recovery.backtest.times import beside_truth, steps_left
from kingpost.recovery.forecast.efforts import NO_EFFORTS, learn_efforts
from kingpost.recovery.forecast.forecaster import learn, model_names
from kingpost.recovery.forecast.futures import steps_in
from kingpost.recovery.forecast.history import FEWEST_ROWS, note_copies, prepare
from kingpost.runtime.analysis import analysis
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_tasks
from kingpost.runtime.result import Provenance

_SCHEMES = "rolling", "sequential", "events"
_MOST_FOLDS = 1000
_PAST_A_PEAK = "Each forecast was made after a peak. Those made before one will be further off."
_NO_EVENT = "The record has no recovery to replay, so these figures say nothing of one."


class _Forecasts(NamedTuple):
    """Those of one fold."""

    values: pd.DataFrame
    times: pd.DataFrame
    copies: list[int]
    """The covariates that it set aside."""


@dataclass(frozen=True)
class _Replay:
    curves: Curves
    scale: Scale
    step: Step
    scheme: str
    horizon: int
    known_ahead: bool
    efforts: str | Sequence[str] | None
    names: tuple[str, ...]
    seed: int


@analysis
def backtest(
    data: Source,
    *,
    performance: str,
    time: str | None = None,
    event: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    total: float | str | None = None,
    horizon: int | str,
    baseline: float | str | None = None,
    lower_is_better: bool | None = None,
    bounds: tuple[float, float] | None = None,
    model: str | Sequence[str] = (),
    known_ahead: bool = False,
    efforts: str | Sequence[str] | None = None,
    scheme: Literal["rolling", "sequential", "events"] | None = None,
    folds: int | None = None,
    seen: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **keywords: Unpack[CurveOptions],
) -> Backtest:
    """Replay past events, and score `forecast` beside the last value and an exponential.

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
        Score forecasts of so many steps, or of a span such as ``"3d"``.
    model
        One candidate or several, in place of the default blend.
    known_ahead
        Give the forecasts the covariates that followed.
    efforts
        The covariates that you control, such as crews. Judged from the record if None.
    scheme
        ``"rolling"`` cuts every curve at each origin. ``"sequential"`` forecasts each event from
        what came before it, and is the default if three or more are apart in time. With
        ``"events"``, the events that do not overlap the one forecast stay whole, later ones too.
    folds
        How many events to replay, the costliest, or dates to try if there is none: 8 unless given.
    seen
        Replay no events, but forecast from evenly spaced dates after so many rows or, unless the
        scheme is rolling, from this row of each curve.
    seed, jobs
        The seed, and the number of threads: one a core if None or -1, and one fewer if -2. The
        result is the same for any `jobs`.
    **keywords
        `where`, `use`, `gaps`; the table `covariates`; `on`, `off`, `until`, `step` and `time_unit`
        for tickets whose size is `performance`; and those of `tables.open_table`, such as `sheet`.

    Returns
    -------
    Backtest

    Examples
    --------
    >>> import kingpost
    >>> storms = kingpost.simulate_recoveries(events=3).data
    >>> columns = {"performance": "performance", "time": "date", "event": "event"}
    >>> kingpost.backtest(storms, **columns, horizon="5d").scheme
    'sequential'
    """
    if scheme not in (None, *_SCHEMES):
        raise InputError(f"--scheme is {listing(_SCHEMES, 'or')}, not {scheme!r}.")
    if folds is not None and not 1 <= folds <= _MOST_FOLDS:
        raise InputError(f"--folds must be from 1 to {_MOST_FOLDS:,}.")
    if seen is not None and seen < 1:
        raise InputError("--seen must be at least 1.")
    if efforts and not known_ahead:
        raise InputError("--effort needs --known-ahead, as only a plan of effort has an effect.")
    names = model_names(model)
    curves = as_curves(
        data, performance, time, event, ignore, total, baseline, lower_is_better, bounds, **keywords
    )
    scale = Scale.of(curves, baseline, bounds)
    step = Step.infer(*(curve.time for curve in curves.curves))
    steps = steps_in(horizon, step)
    scheme = scheme or ("sequential" if events_apart(curves, step) >= 3 else "rolling")
    rolling = scheme == "rolling"
    if not rolling and len(curves.curves) < 2:
        raise InputError("That --scheme needs several curves. Give --event, or use 'rolling'.")
    outcomes = find_past_events(prepare(curves, scale))
    replayed = [] if seen else event_origins(outcomes, rolling, folds)
    chosen = replayed or (
        even_origins(curves, step, steps, seen, folds)
        if rolling
        else curve_origins(curves, seen, folds)
    )
    replay = _Replay(curves, scale, step, scheme, steps, known_ahead, efforts, names, seed)
    done = [one for one in run_tasks(_replay, replay, chosen, label="Backtesting") if one]
    if not done:
        raise InputError(
            f"There is too little to backtest: a curve needs {FEWEST_ROWS} values before an origin "
            "and one within --horizon after it. Add rows, or lower --seen."
        )
    values = pd.concat(
        [one.values.assign(fold=n) for n, one in enumerate(done, 1)], ignore_index=True
    )
    clock = Timescale.of(step)
    length = clock.elapsed(step.at(chosen[0].origin, [0, 1]))[1]
    times = beside_truth(pd.concat([one.times for one in done]), outcomes, length)
    copies = sorted({column for one in done for column in one.copies})
    settings = asdict(scale) | {"horizon": steps, "model": names, "scheme": scheme}
    return Backtest(
        provenance=Provenance(settings, seed, curves.checksum),
        reading=curves.reading,
        notes=(
            *curves.notes,
            *aside_notes(curves.set_aside),
            *_notes(curves, copies, scheme, known_ahead, len(done)),
            *([_PAST_A_PEAK] if replayed else [] if seen else [_NO_EVENT]),
        ),
        performance=curves.performance_name,
        step=step.unit,
        scheme=scheme,
        **score(values),
        time_unit=clock.unit,
        updates=times,
        restoration=score_times(times),
    )


def _replay(replay: _Replay, fold: Fold) -> _Forecasts | None:
    """Run one fold. Everything, even the bounds and the step, is learnt from its past alone."""
    past, futures, outcomes = [], [], []
    for curve in replay.curves.curves:
        if replay.scheme == "events" and _is_apart(curve, fold.event):
            past.append(curve)
            continue
        before = curve.time <= fold.origin
        known = np.flatnonzero(before & np.isfinite(curve.performance))
        if not len(known):
            continue
        past.append(curve.rows(before))
        steps = replay.step.positions(curve.time, curve.time[known[-1]])
        ahead = ~before & (steps < replay.horizon + 0.5)
        if ahead.any() and (fold.event is None or fold.event.event == curve.event):
            future = replace(curve.rows(ahead), performance=np.full(ahead.sum(), np.nan))
            futures.append(future if replay.known_ahead else replace(future, baseline=None))
            outcome = {"step": steps[ahead].round().clip(1).astype(int)}
            outcome |= {"actual": curve.performance[ahead], "last": curve.performance[known[-1]]}
            outcomes.append(pd.DataFrame(outcome))
    if not futures or max(np.isfinite(curve.performance).sum() for curve in past) < FEWEST_ROWS:
        return None
    curves = replace(replay.curves, curves=tuple(past))
    history, events = prepare(curves, replay.scale), [future.event for future in futures]
    forecaster = learn(
        history,
        events,
        regions=events,
        efforts=learn_efforts(curves, history, replay.efforts)
        if replay.known_ahead
        else NO_EFFORTS,
        known_ahead=replay.known_ahead,
        names=replay.names,
        seed=replay.seed,
    )
    quantiles = forecaster.quantiles([forecaster.query(future) for future in futures])
    table = forecaster.table(futures, quantiles).assign(origin=fold.origin)
    table = table.join(pd.concat(outcomes, ignore_index=True)).dropna(subset="actual")
    if table.empty:
        return None
    return _Forecasts(table, steps_left(forecaster, futures, replay.seed), history.copies)


def _is_apart(curve: Curve, other: Curve | None) -> bool:
    return other is not None and (curve.time[-1] < other.time[0] or curve.time[0] > other.time[-1])


def _notes(
    curves: Curves, copies: list[int], scheme: str, known_ahead: bool, folds: int
) -> Iterator[str]:
    if copies:
        yield note_copies(curves, copies)
    if len(curves.covariate_names) > len(copies):
        yield (
            "The forecasts were given the covariates that followed, which flatters them if those "
            "would have been guesses."
            if known_ahead
            else "If the other columns are planned in advance, give --known-ahead."
        )
    if scheme == "events":
        yield "Later events served as examples too. --scheme sequential uses only what came before."
    if folds < 5:
        yield "With so few dates, these figures could be well off."
