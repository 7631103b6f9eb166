"""The alarm rule, and how it did on rows that its model had not learnt from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kingpost.failures.risk.fitting import FOLDS, HeldOut
from kingpost.failures.risk.runs import Runs, Waits
from kingpost.runtime.arrays import Flags, Floats

_TIMES_USUAL = 2  # The default alarm is for a risk so many times the usual one.
_THRESHOLDS = np.r_[np.geomspace(1e-4, 0.1, 31), np.linspace(0.12, 1, 45)]
_CHANCES = 0, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 1


@dataclass(frozen=True)
class Alarm:
    """An alarm is raised when the probability reaches its threshold, and stands for one span."""

    threshold: float
    caught: float
    """The share of failures with an alarm in the span before them."""
    false_alarms: float
    """For each unit and month; or, where times are numbers, for each unit and 1,000 of those."""
    lead: float
    """The median time from an alarm's start to its failure."""
    precision: float
    """The share of rows past the threshold that a failure followed within the span."""
    standing: float
    """The share of all rows that were past it."""
    budget: float | None
    """The most `false_alarms` that were asked for."""


def set_alarm(
    held_out: HeldOut,
    runs: Runs,
    waits: Waits,
    within: float,
    month: float,
    budget: float | None,
    cost_ratio: float | None,
) -> Alarm:
    """For a `budget` of false alarms; or for a visit's `cost_ratio` to a miss; or by default."""
    own, time, probability = waits.at(held_out.rows), runs.time[held_out.rows], held_out.probability
    soon, known = own.within(within), own.known(within)
    steps = np.diff(time)[np.diff(own.ending) == 0]
    row = float(np.median(steps)) if len(steps) else within

    def judge(threshold: float, on: Flags, among: Flags) -> Alarm:
        rows = np.flatnonzero(on & among & known)
        opens = (np.diff(own.ending[rows], prepend=-1) != 0) | (
            np.diff(time[rows], prepend=0) > within
        )
        began = time[rows][opens][np.cumsum(opens) - 1]
        opens |= np.diff((time[rows] - began) // within, prepend=0) > 0
        true = np.bincount(np.cumsum(opens) - 1, soon[rows]) > 0
        failures = len(np.unique(own.ending[soon & among]))
        caught = len(np.unique(own.ending[rows[soon[rows]]])) / failures if failures else np.nan
        leads = pd.Series(own.length[rows[opens][true]]).groupby(own.ending[rows[opens][true]])
        lead = leads.max().median()
        false = np.sum(~true) * month / max(np.sum(among & known) * row, row)
        return Alarm(
            threshold,
            caught,
            float(false),
            float(lead),
            float(soon[rows].mean()) if len(rows) else np.nan,
            len(rows) / max(int(np.sum(among & known)), 1),
            budget,
        )

    def threshold(among: Flags) -> float:
        if budget is not None:
            # From the top down, since at a low threshold all alarms merge into a few long ones.
            over = (
                judge(one, probability >= one, among).false_alarms > budget
                for one in _THRESHOLDS[::-1]
            )
            first = next((k for k, is_over in enumerate(over) if is_over), len(_THRESHOLDS))
            return max(float(_THRESHOLDS[-max(first, 1)]), usual(among))
        return (
            min(cost_ratio, 1.0)
            if cost_ratio
            else min(_TIMES_USUAL * usual(among), (1 + usual(among)) / 2)
        )

    def usual(among: Flags) -> float:
        return float(held_out.weights[among] @ soon[among] / (held_out.weights[among].sum() or 1))

    everyone = np.ones(len(time), bool)
    by_fold = np.array([threshold(held_out.fold != k) for k in range(FOLDS)])
    return judge(threshold(everyone), probability >= by_fold[held_out.fold], everyone)


def calibration_table(held_out: HeldOut, happened: Flags) -> pd.DataFrame:
    """For rows of like probability: the mean of that, and the share in which a failure did come."""
    weights: Floats = held_out.weights
    sums = pd.DataFrame(
        {
            "rows": weights > 0,
            "all": weights,
            "predicted": weights * held_out.probability,
            "observed": weights * happened,
        }
    )
    sums = sums.groupby(np.searchsorted(_CHANCES, held_out.probability)).sum().query("rows > 0")
    return (
        sums[["predicted", "observed"]]
        .div(sums["all"], axis=0)
        .assign(rows=sums.rows)
        .reset_index(drop=True)
    )
