"""All curves end to end in flat arrays, and the pairs of rows that models learn from.

Every model answers one question: how much does performance change from an origin row to a later
target row? Asking it directly for each distance keeps errors from piling up step by step.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kingpost.recovery.forecast.history import History
from kingpost.recovery.forecast.state import Floats, State, running_mean
from kingpost.tables import Curve

Rows = NDArray[np.intp]


class Pairs(NamedTuple):
    origin: Rows
    target: Rows

    def where(self, chosen: NDArray[np.bool_]) -> "Pairs":
        return Pairs(self.origin[chosen], self.target[chosen])


class Inputs(NamedTuple):
    """What may be known of each pair. The covariates' fields are (pairs, covariates)."""

    steps: Floats
    state: State
    level: Floats
    trend: Floats
    change: Floats
    """From origin to target. This and the next two have no columns unless known ahead."""
    mean_change: Floats
    """From the origin to the mean over the rows between."""
    extremes: Floats
    """Time spent at high values, which a storm's damage follows more than it does the mean."""


@dataclass(frozen=True, eq=False)
class Panel:
    """One entry a row. A curve's future rows follow its observed ones."""

    curve: Rows
    time: Floats
    value: Floats
    """NaN in the future."""
    state: State
    weight: Floats
    """Undoes the division by a unit that was still small, so that each curve counts alike."""
    covariates: Floats
    """(rows, covariates) Standardised on the observed rows, with far values drawn in."""
    known_ahead: bool
    horizon: float
    asked: Pairs
    """Each future row, from its curve's last observation."""

    def steps(self, pairs: Pairs) -> Floats:
        return self.time[pairs.target] - self.time[pairs.origin]

    def change(self, pairs: Pairs) -> Floats:
        """What the models predict: the change as a share of the origin's unit."""
        return (self.value[pairs.target] - self.value[pairs.origin]) / self.state.unit[pairs.origin]

    def inputs(self, pairs: Pairs) -> Inputs:
        origin, target = pairs
        steps, level = self.steps(pairs), self.covariates[origin]
        ahead = [level[:, :0]] * 3
        if self.known_ahead:
            area, extremes = (total[target] - total[origin] for total in self._totals)
            change = self.covariates[target] - level
            ahead = [change, area / steps[:, None] - level, np.log1p(extremes.clip(0))]
        state = State(*(field[origin] for field in self.state))
        return Inputs(steps, state, level, self._trends[origin], *ahead)

    def departures(self, pairs: Pairs) -> Floats:
        """(pairs, covariates) How far each strays from its value at the origin, as an RMS."""
        if not self.known_ahead:
            return np.empty((len(pairs.origin), 0))
        steps, level = self.steps(pairs)[:, None], self.covariates[pairs.origin]
        mean, square = (
            (total[pairs.target] - total[pairs.origin]) / steps
            for total in (self._totals[0], self.accumulate(self.covariates**2))
        )
        return np.asarray(np.sqrt((square - 2 * level * mean + level**2).clip(0)))

    def accumulate(self, rates: Floats) -> Floats:
        """Running integrals of (rows, columns). Only differences within a curve mean anything."""
        elapsed = np.diff(self.time, prepend=0) * (np.diff(self.curve, prepend=-1) == 0)
        return np.asarray(np.cumsum(rates * elapsed[:, None], axis=0))

    def without(self, column: int) -> "Panel":
        """With a covariate held at its last value if known ahead, otherwise at its usual one."""
        covariates = self.covariates.copy()
        if self.known_ahead:
            covariates[self.asked.target, column] = covariates[self.asked.origin, column]
        else:
            covariates[:, column] = 0
        return replace(self, covariates=covariates)

    @cached_property
    def observed(self) -> Rows:
        return np.flatnonzero(np.isfinite(self.value))

    @cached_property
    def line(self) -> Floats:
        """Time with the curves laid end to end, far apart, so that one search serves them all."""
        gap = np.ptp(self.time) + 1000 * self.horizon
        return np.asarray(self.time + self.curve * gap)

    @cached_property
    def _totals(self) -> tuple[Floats, Floats]:
        return self.accumulate(self.covariates), self.accumulate(self.covariates.clip(0) ** 3)

    @cached_property
    def _trends(self) -> Floats:
        trends = self.covariates.copy()
        for column in trends.T:
            column -= running_mean(self.line, column.copy(), 5.0)
        return trends


def lay_out(history: History, futures: Sequence[Curve], known_ahead: bool) -> Panel:
    """`futures` hold the times to forecast, in the order of the history's curves."""
    by_event = {future.event: future for future in futures}
    times, covariates, last_rows, rows = [], [], [], 0
    for event, track in history.tracks.items():
        time, given = track.time, track.curve.covariates
        if future := by_event.get(event):
            time = np.r_[time, history.positions(track, future.time)]
            given = np.vstack(
                [given, future.covariates if known_ahead else np.nan * future.covariates]
            )
        times.append(time)
        covariates.append(given[:, history.columns])
        last_rows.append(rows + np.arange(len(time)).clip(max=len(track.time) - 1))
        rows += len(time)
    curve = np.repeat(np.arange(len(times)), [len(time) for time in times])
    time, last = np.concatenate(times), np.concatenate(last_rows)
    seen = last == np.arange(rows)
    source = np.cumsum(seen) - 1
    tracks = history.tracks.values()
    asked = Pairs(last[~seen], np.flatnonzero(~seen))
    return Panel(
        curve=curve,
        time=time,
        value=np.where(seen, np.concatenate([track.value for track in tracks])[source], np.nan),
        state=State(*np.hstack([track.state for track in tracks])[:, source]),
        weight=np.concatenate([t.state.unit / t.state.unit[-1] for t in tracks])[source],
        covariates=_standardised(np.vstack(covariates), curve, seen),
        known_ahead=known_ahead,
        horizon=max(1.0, float(np.max(time[asked.target] - time[asked.origin]))),
        asked=asked,
    )


def _standardised(covariates: Floats, curve: Rows, seen: NDArray[np.bool_]) -> Floats:
    if not covariates.shape[1]:
        return covariates
    filled = pd.DataFrame(covariates).groupby(curve).ffill().to_numpy(float)
    centred = filled - np.nanmedian(filled[seen], axis=0)
    spread = 2.5 * np.nanmean(np.abs(centred[seen]), axis=0)
    return np.asarray(2 * np.arcsinh(np.nan_to_num(centred / spread)))


def training_pairs(panel: Panel, budget: int, rng: np.random.Generator) -> Pairs:
    """About `budget` pairs, spread evenly over the horizon. Every row is used, even beyond it."""
    rows = panel.observed
    line = panel.line[rows]
    within = np.searchsorted(line, line + panel.horizon + 0.5) - np.arange(len(rows)) - 1
    within = np.maximum(within, np.diff(panel.curve[rows], append=-1) == 0)
    taken = within if within.sum() <= budget else within.clip(max=max(1, budget // len(rows)))
    origin = np.repeat(np.arange(len(rows)), taken)
    stratum = np.arange(len(origin)) - np.repeat(np.cumsum(taken) - taken, taken)
    share = (stratum + rng.random(len(origin))) / taken[origin]
    return Pairs(rows[origin], rows[origin + 1 + (share * within[origin]).astype(np.intp)])
