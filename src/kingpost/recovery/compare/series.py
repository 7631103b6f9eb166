"""One curve, made complete enough to fit models of its change."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kingpost.errors import InputError
from kingpost.recovery.compare.protocol import TRAIN_SHARES, Floats, Protocol
from kingpost.recovery.compare.restated import echoes, restates
from kingpost.recovery.merit import unit_columns
from kingpost.tables import Curves, Step
from kingpost.tables.names import find, listing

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
    """Unless `published`, what is filled in or set aside depends on no held-out value."""
    if len(curves.curves) > 1:
        raise InputError(
            f"compare takes one curve, and --event gives {len(curves.curves):,}. "
            "Keep the rows of one, or use `kingpost backtest`, which takes many."
        )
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
    filled = pd.DataFrame(given).ffill().bfill().to_numpy(float)[known]
    missing = np.isnan(given[known])
    kept = np.isin(names, [find(column, names, "--keep", "covariate") for column in keep])
    x, y = np.nan_to_num(filled[seen]), performance[seen]
    reasons = {
        "empty in most of the rows to learn from": missing[seen].mean(axis=0) > 0.5,
        "constant in the rows to learn from": ~unit_columns(x).any(axis=0),
        f"a restatement of {name!r} (--keep overrides this)": restates(x, y) & ~kept,
    }
    if not published:
        reasons[f"apparently another measure of {name!r} (--keep overrides this)"] = (
            echoes(x, y) & ~kept
        )
    set_aside, usable = dict(curves.set_aside), np.ones(len(names), bool)
    for reason, columns in reasons.items():
        set_aside |= dict.fromkeys(names[columns & usable], reason)
        usable &= ~columns
    if not usable.any():
        raise InputError(
            " ".join(["compare needs a covariate, and none is left.", *explain(set_aside)])
            + " Add a column of shocks or effort, or use `kingpost backtest`, which needs none."
        )

    notes = [*curves.notes, *explain(set_aside)]
    if not known.all():
        notes.append(f"Rows with no {name!r} were left out: {(~known).sum():,}.")
    if len(patched := names[usable & missing.any(axis=0)]):
        notes.append(f"Blanks in {listing(patched)} took the last value before them, if any.")
    elapsed = np.r_[1, np.diff(Step.infer(time).positions(time))]
    if not np.allclose(elapsed[elapsed > 0], 1, atol=0.1):
        treatment = "each counts as one step" if published else "changes are modelled per step"
        notes.append(f"The rows are unevenly spaced; {treatment}.")
    elapsed = np.ones(len(time)) if published else np.where(elapsed > 0, elapsed, 1)
    return Series(
        time, performance, elapsed, filled[:, usable], tuple(names[usable]), set_aside, tuple(notes)
    )


def explain(set_aside: dict[str, str]) -> list[str]:
    return [
        f"Set aside {listing(name for name in set_aside if set_aside[name] == reason)}: {reason}."
        for reason in dict.fromkeys(set_aside.values())
    ]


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
