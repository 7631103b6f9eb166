"""One curve, made complete enough to fit models of its change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kingpost.curves.leakage import moves_with, restates
from kingpost.files.names import find, listing
from kingpost.records.columns.flags import rarer_as_one
from kingpost.records.columns.inputs import aside_notes
from kingpost.records.curves import Curves
from kingpost.records.time.calendar import Step
from kingpost.records.time.sampling import skips_rows
from kingpost.recovery.compare.merit import unit_columns
from kingpost.recovery.compare.protocol import TRAIN_SHARES, Protocol
from kingpost.runtime.arrays import Flags, Floats
from kingpost.runtime.errors import InputError

FEWEST_ROWS = 12  # leaves two rows each to validate and test on
MOST_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Series:
    time: pd.Index
    performance: Floats
    elapsed: Floats
    """(rows,) Steps since the row before: 1, except across a gap."""
    covariates: Floats
    """(rows, covariates) with nothing missing."""
    names: tuple[str, ...]
    set_aside: dict[str, str]
    notes: tuple[str, ...]

    @property
    def rate(self) -> Floats:
        """(rows,) The change in performance a step, 0 in the first row."""
        return np.diff(self.performance, prepend=self.performance[0]) / self.elapsed


def as_series(curves: Curves, published: bool, keep: Sequence[str]) -> Series:
    """Clean one curve for fitting. Unless `published`, no held-out value affects that."""
    _check_single(curves)
    [curve], name = curves.curves, curves.performance_name
    known = np.isfinite(curve.performance)
    time, performance = curve.time[known], curve.performance[known]
    _check_rows(time, name)
    seen = Protocol(published, len(time)).seen(min(TRAIN_SHARES))
    if not np.ptp(performance[seen]):
        raise InputError(
            f"{name!r} does not change in its first {seen.stop:,} rows, from which the models "
            "learn. Give a curve that starts nearer the shock."
        )

    names = np.array(curves.covariate_names, object)
    given = np.where(np.isfinite(curve.covariates), curve.covariates, np.nan)
    clock = Step.infer(curve.time).positions(curve.time)
    early = slice(0, np.flatnonzero(known)[seen][-1] + 1)
    kept = np.isin(names, [find(column, names, "--keep", "covariate") for column in keep])
    faults = _faults(given[early], curve.performance[early], clock[early], kept, name, published)
    set_aside, usable = dict(curves.set_aside), np.ones(len(names), bool)
    for reason, columns in faults:
        set_aside |= dict.fromkeys(names[columns & usable], reason)
        usable &= ~columns
    if not usable.any():
        raise InputError(
            " ".join(["compare needs a covariate, and none is left.", *aside_notes(set_aside)])
            + " Add a column of shocks or effort, or use `kingpost backtest`, which needs none."
        )

    notes = [*curves.notes, *aside_notes(set_aside)]
    if len(patched := names[usable & np.isnan(given[known]).any(axis=0)]):
        notes.append(f"Blanks in {listing(patched)} were filled with the last known value.")
    elapsed = np.r_[1, np.diff(clock[known])]
    if not np.allclose(elapsed[elapsed > 0], 1, atol=0.1):
        treatment = "each counts as one step" if published else "changes are modelled per step"
        notes.append(f"The rows are unevenly spaced; {treatment}.")
    elapsed = np.ones(len(time)) if published else np.where(elapsed > 0, elapsed, 1)
    filled = _fill(given[:, usable])[known]
    filled = filled if published else rarer_as_one(filled, seen)
    return Series(time, performance, elapsed, filled, tuple(names[usable]), set_aside, tuple(notes))


def _faults(
    x: Floats, y: Floats, clock: Floats, kept: Flags, name: str, published: bool
) -> Iterator[tuple[str, Flags]]:
    """Each reason not to use a column, and the columns to which it applies."""
    known = np.isfinite(y)
    yield "empty in most of the rows to learn from", np.isnan(x[known]).mean(axis=0) > 0.5
    yield "constant in the rows to learn from", np.ptp(unit_columns(_fill(x)[known]), axis=0) == 0
    after_gap = skips_rows(np.diff(clock, prepend=clock[0]))
    copies = np.array(restates(x, y, after_gap), bool)
    yield f"a restatement of {name!r} (--keep overrides this)", copies & ~kept
    if not published:
        twins = np.array(moves_with(x, y), bool)
        yield f"apparently another measure of {name!r} (--keep overrides this)", twins & ~kept


def _fill(x: Floats) -> Floats:
    """Blanks take the last value before them, or at the start the first after."""
    return np.asarray(pd.DataFrame(x).ffill().bfill().fillna(0), float)


def _check_single(curves: Curves) -> None:
    if len(curves.curves) > 1:
        raise InputError(
            f"compare takes one curve, and --event gives {len(curves.curves):,}. "
            "Keep the rows of one, or use `kingpost backtest`, which takes many."
        )
    # Dates that could not serve as the time often belong to several curves, laid end to end.
    dates = [name for name, reason in curves.set_aside.items() if reason == "dates or times"]
    if dates and curves.time_name is None:
        raise InputError(
            f"It is not clear that the rows are one curve in order of {listing(dates, 'or')}. "
            "Name the time with --time, or --ignore the dates to take the rows as they stand."
        )


def _check_rows(time: pd.Index, name: str) -> None:
    if len(time) < FEWEST_ROWS:
        raise InputError(
            f"compare needs {FEWEST_ROWS} rows with a value of {name!r}, to train, validate and "
            f"test on, and there are {len(time)}. Give a longer curve."
        )
    if len(time) > MOST_ROWS:
        raise InputError(
            f"compare takes up to {MOST_ROWS:,} rows, and there are {len(time):,}. "
            "Keep the rows of one event, or average them over a longer step."
        )
    if time.nunique() <= 0.75 * len(time):
        raise InputError(
            f"Many times occur more than once, first {time[time.duplicated()][0]}, so these look "
            "like several curves. Keep the rows of one, or use `kingpost backtest` with --event."
        )
