"""The alarm's threshold, and its performance on the held-out part of the record."""

from dataclasses import dataclass
from math import inf, nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.failures.risk.check import Forecasts
from kingpost.runtime.arrays import Flags
from kingpost.runtime.errors import InputError

_TIMES_USUAL = 2  # The default alarm is for a risk so many times the usual one.
_THRESHOLDS = np.r_[np.geomspace(1e-4, 0.1, 31), np.linspace(0.12, 1, 45)]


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
    """The share of the time past the threshold that a failure followed within the span."""
    standing: float
    """The share of all the time that was past it."""
    budget: float | None
    """The most `false_alarms` that were asked for."""


class AlarmRule(NamedTuple):
    """What the user asked of the alarm."""

    budget: float | None
    cost_ratio: float | None
    """What a visit costs, as a share of a miss."""

    @classmethod
    def of(
        cls, false_alarms: float | None, miss_cost: float | None, visit_cost: float | None
    ) -> "AlarmRule":
        if (miss_cost is None) != (visit_cost is None) or None not in (false_alarms, miss_cost):
            raise InputError("Give either --false-alarms, or --miss-cost with --visit-cost.")
        given = {
            "--false-alarms": false_alarms,
            "--miss-cost": miss_cost,
            "--visit-cost": visit_cost,
        }
        for flag, amount in given.items():
            if amount is not None and not 0 < amount < inf:
                raise InputError(f"{flag} must be a number above zero, not {amount}.")
        return cls(false_alarms, visit_cost / miss_cost if miss_cost and visit_cost else None)

    def set(self, forecasts: Forecasts | None, usual: float, span: float, month: float) -> Alarm:
        """Choose the threshold, and score it on `forecasts`. `usual` is the base rate."""
        threshold = min(_TIMES_USUAL * usual, (1 + usual) / 2)
        threshold = min(self.cost_ratio, 1.0) if self.cost_ratio else threshold
        if forecasts is None:
            if self.budget:
                raise InputError("The record is too short to set the alarm by --false-alarms.")
            return Alarm(threshold, nan, nan, nan, nan, nan, None)
        everyone = np.ones(len(forecasts.probability), bool)

        def judged(threshold: float, on: Flags, among: Flags = everyone) -> Alarm:
            return _judge(forecasts, threshold, on, among, span, month, self.budget)

        def within_budget(budget: float, among: Flags) -> float:
            # From the top down, since at a low threshold all alarms merge into a few long ones.
            for higher, lower in zip(_THRESHOLDS[::-1], _THRESHOLDS[-2::-1], strict=False):
                if judged(lower, forecasts.probability >= lower, among).false_alarms > budget:
                    return max(float(higher), usual)
            return usual

        if self.budget is None:
            return judged(threshold, forecasts.probability >= threshold)
        # Two-fold cross-validation: each half is scored at the threshold set on the other.
        odd = forecasts.follow_up.spell % 2 == 1
        crossed = np.where(odd, *(within_budget(self.budget, half) for half in (~odd, odd)))
        return judged(within_budget(self.budget, everyone), forecasts.probability >= crossed)


def _judge(
    forecasts: Forecasts,
    threshold: float,
    on: Flags,
    among: Flags,
    span: float,
    month: float,
    budget: float | None,
) -> Alarm:
    """Score an alarm that is `on` at some moments, over the moments in the mask `among`."""
    (length, failed, spell), soon, count = forecasts.follow_up, forecasts.happened, forecasts.weight
    among = among & (failed | (length >= span))
    rows, watched = np.flatnonzero(on & among), max(count @ among, 1)
    time = forecasts.moments.time[rows]
    opens = (np.diff(spell[rows], prepend=-1) != 0) | (np.diff(time, prepend=0) > span)
    opens |= np.diff((time - time[opens][np.cumsum(opens) - 1]) // span, prepend=0) > 0
    true = np.bincount(np.cumsum(opens) - 1, soon[rows]) > 0
    failures, first = len(np.unique(spell[soon & among])), rows[opens]
    return Alarm(
        threshold,
        len(np.unique(spell[rows[soon[rows]]])) / failures if failures else nan,
        float(count[first] @ ~true * month / watched / min(forecasts.step, span)),
        float(pd.Series(length[first[true]]).groupby(spell[first[true]]).max().median()),
        float(soon[rows].sum() / count[rows].sum()) if len(rows) else nan,
        float(count[rows].sum() / watched),
        budget,
    )
