"""Rows whose time is far from all the others, as a mistyped year or a placeholder is."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.files.limits import FEW
from kingpost.files.table import Table
from kingpost.records.schema import Schema
from kingpost.records.time.clock import Clock
from kingpost.records.time.outliers import isolation
from kingpost.records.time.sampling import FEWEST_SPACINGS
from kingpost.runtime.arrays import Array, Flags, Floats, group_order
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import format_cell


class Tolerance(NamedTuple):
    """How long a gap may set a few first or last rows apart, in spans of the others, unasked."""

    before: float = np.inf
    after: float = np.inf
    remedy: str = ""
    """How the user can confirm such rows."""
    years_only: bool = False
    """Whether to ask only if a wrong year could explain the gap, as reports may simply thin out."""

    @classmethod
    def within(cls, schema: Schema, before: float, after: float) -> "Tolerance":
        """These limits, on each side where the user has not given the edge of observation."""
        before = before if schema.since is None else np.inf
        after = after if schema.until is None else np.inf
        return cls(before, after, "say when observation began and ended with --from and --until")


def find_strays(
    table: Table, column: str, times: Floats, series: Array, clock: Clock, tolerance: Tolerance
) -> tuple[Flags, list[str]]:
    """The rows to leave out since their times must be wrong, and a note on them.

    A time is wrong if it is far from the rest of its series, while the file is in time order and
    has the row among the others. For any other far time, InputError asks the user, unless the gap
    is within the `tolerance`.
    """
    known = np.count_nonzero(~np.isnan(times))
    # Sorting is far quicker than finding the order, which is needed only if there are strays.
    if not (series.any() or isolation(np.sort(times)[:known], series[:known]).any()):
        return np.zeros(len(times), bool), []
    order = np.argsort(times, kind="stable")[:known]
    order = order[group_order(series[order])] if series.any() else order
    far = np.zeros(len(times))
    far[order] = isolation(times[order], series[order])
    if not far.any():
        return np.zeros(len(times), bool), []
    wrong = _out_of_order(times, series, far != 0)
    # Many early rows are no slip of the hand, but an earlier spell of recording.
    before = max(tolerance.before, float(np.sum((far < 0) & ~wrong) >= FEWEST_SPACINGS))
    doubtful = ~wrong & ((-far > before) | (far > tolerance.after))
    if tolerance.years_only:
        bulk_times = pd.Series(np.where(far == 0, times, np.nan)).groupby(series)
        reach = np.fmax(times - bulk_times.transform("min"), bulk_times.transform("max") - times)
        doubtful &= np.asarray(reach >= 365 * (clock.length("day") or np.inf))
    if doubtful.any():
        row = doubtful.argmax()
        alike = times[(series == series[row]) & ~wrong & ~np.isnan(times)]
        bulk = times[(series == series[row]) & (far == 0) & ~np.isnan(times)]
        spans = [bulk.min(), bulk.max(), alike.min(), alike.max(), times[row]]
        first, last, earliest, latest, time = map(format_cell, clock.times(spans))
        flag, edge = ("--from", alike.min()) if far[row] < 0 else ("--until", alike.max())
        side = times[doubtful & (far * far[row] > 0)]
        test, nearest = (">", side.max()) if far[row] < 0 else ("<", side.min())
        typed, limit = (
            format_cell(one).replace(",", "").replace(" ", "T")
            for one in clock.times([edge, nearest])
        )
        condition = f"='{column}{test}{limit}'" * ("'" not in column)
        raise InputError(
            f"The time {time} in {table.places(doubtful)} lies far from the others, which run from"
            f" {first} to {last}. With it the record runs from {earliest} to {latest}, which is"
            f" {np.ptp(alike) / np.ptp(bulk):.3g} times as long. If it is wrong, correct it or"
            f" leave it out with --where{condition}. If it is right, {tolerance.remedy}"
            + (f", as in {flag}={typed}." if flag in tolerance.remedy else ".")
        )
    if not wrong.any():
        return wrong, []
    return wrong, [f"Left out, with a time far from those around it: {table.places(wrong)}."]


def _out_of_order(times: Floats, series: Array, far: Flags) -> Flags:
    """Which `far` rows lie between ordinary rows of their series, in a file that is sorted."""
    rows = np.argsort(series, kind="stable")
    ordinary = ~far[rows] & ~np.isnan(times[rows])
    steps, within = np.diff(times[rows][ordinary]), np.diff(series[rows][ordinary]) == 0
    steps = steps * np.sign(np.sign(steps[within]).sum())
    wrong = np.zeros(len(times), bool)
    if np.mean(steps[within] < 0) <= FEW:
        between = np.r_[False, within & (steps >= 0), False]
        wrong[rows] = far[rows] & between[np.cumsum(ordinary)]
    return wrong
