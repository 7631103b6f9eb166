"""The rows to forecast: so many steps on, or those of a table of future covariates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kingpost.errors import InputError
from kingpost.recovery.forecast.history import History
from kingpost.tables import Curve, Curves, as_future
from kingpost.tables.names import listing

MOST_STEPS = 10_000
_MOST_ROWS = 2_000_000


def check_horizon(horizon: float) -> None:
    if not (1 <= horizon <= MOST_STEPS and horizon == int(horizon)):
        raise InputError(f"--horizon must be a whole number of steps from 1 to {MOST_STEPS:,}.")


def steps_ahead(history: History, horizon: int) -> list[Curve]:
    check_horizon(horizon)
    if horizon * len(history.tracks) > _MOST_ROWS:
        raise InputError(f"That is over {_MOST_ROWS:,} rows to forecast. Shorten --horizon.")
    horizon = int(horizon)
    return [
        replace(
            track.curve,
            time=history.step.after(track.curve.time[-1], horizon),
            performance=np.full(horizon, np.nan),
            covariates=np.full((horizon, track.curve.covariates.shape[1]), np.nan),
        )
        for track in history.tracks.values()
    ]


def read_scenarios(
    tables: Mapping[str, Any], curves: Curves, history: History
) -> tuple[dict[str, list[Curve]], list[str]]:
    """Each table's curves, in the history's order. All must cover the same rows."""
    if not tables:
        raise InputError("There are no scenarios. Give at least one table of future covariates.")
    read = {str(name): _read(table, curves, history) for name, table in tables.items()}
    scenarios = {name: futures for name, (futures, _) in read.items()}
    (first, rows), *others = ((name, _rows(futures)) for name, futures in scenarios.items())
    for name, other in others:
        if other != rows:
            raise InputError(
                f"The scenarios {first!r} and {name!r} differ in their events or times, so they "
                "cannot be compared. Give each the same rows."
            )
    return scenarios, list(dict.fromkeys(note for _, notes in read.values() for note in notes))


def doubts(futures: Sequence[Curve], history: History, names: Sequence[str]) -> Iterator[str]:
    """What the user should know about these future covariates."""
    seen = np.vstack([track.curve.covariates for track in history.tracks.values()])
    ahead = np.vstack([future.covariates for future in futures])
    low, high = pd.DataFrame(seen).min().to_numpy(), pd.DataFrame(seen).max().to_numpy()
    beyond = np.flatnonzero(((ahead < low) | (ahead > high)).any(axis=0)).tolist()
    if len(beyond):
        yield (
            f"Warning: future values of {listing(names[k] for k in beyond)} lie outside anything "
            "seen. The models cannot know what such values do, and the bands do not allow for it."
        )


def _rows(futures: Sequence[Curve]) -> list[tuple[str, list[Any]]]:
    return [(future.event, future.time.tolist()) for future in futures]


def _read(table: Any, curves: Curves, history: History) -> tuple[list[Curve], tuple[str, ...]]:
    names = curves.covariate_names
    needed = [column for column in range(len(names)) if column not in history.copies]
    read = as_future(table, replace(curves, covariate_names=tuple(names[k] for k in needed)))
    given = {}
    for future in (future for future in read.curves if len(future.time)):
        covariates = np.full((len(future.time), len(names)), np.nan)
        covariates[:, needed] = future.covariates
        given[future.event] = replace(future, covariates=covariates)
    if not given:
        raise InputError("--future has no rows. Add the times to forecast, or use --horizon.")
    if unknown := [event for event in given if event not in history.tracks]:
        raise InputError(
            f"--future has {listing(unknown)}, of which there is no value of "
            f"{curves.performance_name!r} to start from. Add its rows so far, or check its name."
        )
    futures = [
        _checked(given[event], curves, history) for event in history.tracks if event in given
    ]
    return futures, read.notes


def _checked(future: Curve, curves: Curves, history: History) -> Curve:
    last = history.tracks[future.event].curve.time[-1]
    if curves.time_name is None:
        future = replace(future, time=history.step.after(last, len(future.time)))
    whose = f" of {future.event!r}" if future.event else ""
    if max(len(future.time), history.step.positions(future.time[-1:], last)[0]) > MOST_STEPS:
        raise InputError(
            f"--future runs over {MOST_STEPS:,} steps past the last observation{whose}. "
            "Check its last time, or shorten it."
        )
    return future
