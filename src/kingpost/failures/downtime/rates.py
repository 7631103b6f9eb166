"""Whether failure rates differ: over time, across a change, and between units or kinds of unit.

Real failures come in bursts, so each test is a quasi-Poisson one, which measures the excess
variation from the data. Each table's p-values are adjusted together, by Holm's method.
"""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc, betainc, betaincinv, ndtri, stdtr, stdtrit

from kingpost.files.cells import tidy
from kingpost.kernels.jit import fixed, routine
from kingpost.records.fleet import Fleet
from kingpost.records.time.intervals import Intervals
from kingpost.runtime.arrays import BLOCK, Array, Floats, Integers, blocks

ALPHA = 0.05
BETTER, WORSE, UNCLEAR, TOO_FEW = "better", "worse", "no clear change", "too few"
ROSE_EARLY = "rose early"
"""A trend that was one step up near the start, as it is where a list was thinly kept at first."""
_BINS = 20  # of time: each is long beside a burst, and together they show the variation
FEWEST = 6  # Fewer events cannot show a change, even if all lie on one side.
_SIDES: tuple[Literal["left", "right"], ...] = "left", "right"
_MOST_LEVELS = 8  # A number with more values than this is split at its median.


class Exposure(NamedTuple):
    """The fleet's time in service so far, which is linear between these times."""

    times: Floats
    running: Floats
    """The number of units in service from each time to the next."""

    @classmethod
    def of(cls, windows: Intervals) -> "Exposure":
        opened, closed = (pd.Series(edge).value_counts() for edge in (windows.start, windows.end))
        running = opened.sub(closed, fill_value=0).sort_index().cumsum()
        return cls(running.index.to_numpy(), np.asarray(running, np.float64)[:-1])

    @property
    def total(self) -> Floats:
        return np.asarray(np.r_[0, np.cumsum(self.running * np.diff(self.times))])

    def begun_earlier(self, lead: float) -> "Exposure":
        return self._replace(times=np.r_[self.times[0] - lead, self.times[1:]])

    def units_at(self, times: Floats) -> Floats:
        """The units at risk at each time. One that enters or leaves just then is among them."""
        running = np.r_[0, self.running, 0]
        before, after = (running[self.times.searchsorted(times, side)] for side in _SIDES)
        return np.asarray(np.maximum(before, after))

    def share(self, times: Floats | float) -> Floats:
        return np.asarray(np.interp(times, self.times, self.total) / self.total[-1])

    def counts(self, cause: Array, times: Floats, causes: int) -> Floats:
        """(causes, bins) The events at these `times`, in equal parts of the time in service."""
        found = np.zeros((causes, _BINS))
        for rows in blocks(len(times), max(BLOCK, found.size, len(self.times))):
            found += by_period(cause[rows], self.share(times[rows]), causes)
        return found


def by_period(
    cause: Array, share: Floats, causes: int, bins: int = _BINS, amounts: Floats | None = None
) -> Floats:
    """(causes, bins) Counts, or sums of `amounts`, in equal parts of the time in service."""
    period = (share * bins).astype(np.int8).clip(max=bins - 1)
    cells = np.bincount(cause * np.int64(bins) + period, amounts, causes * bins)
    return cells.reshape(-1, bins).astype(np.float64)


def trends(counts: Floats) -> tuple[pd.DataFrame, Floats]:
    """Each cause's trend, by Laplace's test on `by_period` counts; and the dispersion left."""
    slope, dispersion, p = _laplace(counts)
    verdicts = _verdicts(slope, p := holm(np.where(counts.sum(1) < FEWEST, np.nan, p)))
    # A list is often kept only in part at first, so a rise must also hold for the rest alone.
    opening = _thin_opening(counts) * (verdicts == WORSE)
    for first in np.unique(opening[opening > 0]):
        thin = np.flatnonzero(opening == first)
        later_slope, _, later_p = _laplace(counts[thin, first:])
        verdicts[thin[(later_slope <= 0) | (later_p > ALPHA)]] = ROSE_EARLY
    early, late = counts[:, : _BINS // 2].sum(1), counts[:, _BINS // 2 :].sum(1)
    table = {
        "trend": verdicts,
        "trend_p": p,
        "first_half": early.astype(int),
        "second_half": late.astype(int),
    }
    return pd.DataFrame(table), dispersion


def _laplace(counts: Floats) -> tuple[Floats, Floats, Floats]:
    """For each row of counts: the slope of a line, the dispersion about it, and a p-value."""
    bins = counts.shape[1]
    x, mean = np.arange(bins) - (bins - 1) / 2, counts.mean(1).clip(1e-12)
    slope = counts @ x / (x @ x)
    residuals = counts - mean[:, None] - np.outer(slope, x)
    dispersion = np.maximum((residuals**2).sum(1) / (bins - 2) / mean, 1)
    p = 2 * stdtr(bins - 2, -np.abs(slope) * np.sqrt(x @ x / (dispersion * mean)))
    return slope, dispersion, p


def _thin_opening(counts: Floats) -> Integers:
    """For each row of counts, the bin at which it steps up to a steady level; or 0.

    Such a step must lie in the first third, and fit better than a line does, by least squares.
    """
    steps = np.arange(_BINS) >= np.arange(1, _BINS // 3 + 1)[:, None]
    shapes = np.vstack([np.arange(_BINS), steps])
    shapes = shapes - shapes.mean(1, keepdims=True)
    return np.asarray((counts @ shapes.T / np.linalg.norm(shapes, axis=1)).argmax(1))


def changes(
    cause: Array, share: Floats, causes: int, at: float, amounts: Floats | None = None
) -> pd.DataFrame:
    """Each cause's rate after the share `at` of the time in service, over that before.

    With `amounts`, such as hours, it is the rate at which those add up. Their sum is compound
    Poisson, so that one long outage is one piece of evidence.
    """
    amounts = np.ones(len(cause)) if amounts is None else amounts
    after, bins = share >= at, _BINS // 2
    sides = [
        by_period(cause[~after], share[~after] / at, causes, bins, amounts[~after]),
        by_period(cause[after], (share[after] - at) / (1 - at), causes, bins, amounts[after]),
    ]
    old, new = (side.sum(1) for side in sides)
    total = (old + new).clip(1e-300)
    excess = sum(side.var(1, ddof=1) * bins for side in sides) / total
    least = np.where(old + new > 0, np.bincount(cause, amounts**2, causes) / total, 1)
    # The binomial test and its limits, on counts that are scaled down to their independent worth.
    worth = np.maximum(excess * (stdtrit(_BINS - 2, 1 - ALPHA / 2) / 1.96) ** 2, least)
    a, b, odds = old / worth, new / worth, (1 - at) / at
    more = np.where(b > 0, betainc(b.clip(1e-9), a + 1, 1 - at), 1)
    fewer = np.where(a > 0, betainc(a.clip(1e-9), b + 1, at), 1)
    too_few = np.bincount(cause, minlength=causes) < FEWEST
    p = holm(np.where(too_few, np.nan, np.minimum(2 * np.minimum(more, fewer), 1)))
    low = np.where(b > 0, betaincinv(b.clip(1e-9), a + 1, ALPHA / 2), 0)
    high = np.where(a > 0, betaincinv(b + 1, a.clip(1e-9), 1 - ALPHA / 2), 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = {
            "ratio": new / old / odds,
            "low": low / (1 - low) / odds,
            "high": high / (1 - high) / odds,
        }
    verdicts = _verdicts(new - old * odds, p)
    return pd.DataFrame(
        {
            "verdict": verdicts,
            "before": old.astype(int),
            "after": new.astype(int),
            **ratios,
            "p_value": p,
        }
    )


def outliers(fleet: Fleet, counts: Array, running: Floats) -> pd.DataFrame:
    """The units, and the kinds of unit, with more outages than their `running` time explains.

    A kind is tested with its units as the independent cases, so that one bad unit does not condemn
    its model.
    """
    total, share = int(counts.sum()), running / (running.sum() or 1)
    failed = np.flatnonzero(counts)  # The others cannot stand out, and only count as tests.
    chances = bdtrc(counts[failed] - 1, total, share[failed])
    units = pd.DataFrame(
        {
            "attribute": "unit",
            "name": fleet.named[failed],
            "units": 1,
            "count": counts[failed],
            "expected": total * share[failed],
            "p_value": holm(np.asarray(chances, np.float64), fleet.size),
        }
    )
    tables = [units] * (fleet.size > 1)
    served = running > 0
    for name, column in fleet.attributes[served[: len(fleet.attributes)]].items():
        if column.dtype.kind in "iuf" and column.nunique() > _MOST_LEVELS:
            middle = column.median()
            column = (
                (column > middle)
                .map({True: f"over {middle:g}", False: f"up to {middle:g}"})
                .mask(column.isna())
            )
        if len(kinds := _kinds(column, counts[served], running[served])) > 1:
            tables.append(kinds.assign(attribute=str(name), p_value=holm(kinds.p_value.to_numpy())))
    # Each table has an equal part of the error rate, or the many units would drown the few kinds.
    found = pd.concat([units[:0], *tables], ignore_index=True)
    found["p_value"] *= len(tables)
    return found[found.p_value <= ALPHA].sort_values("p_value", kind="stable", ignore_index=True)


def outliers_by_exposure(
    fleet: Fleet, counts: Array, observed: Floats, exposure: Floats
) -> pd.DataFrame:
    """The `outliers` for an `exposure` in place of the running time. NaN leaves a unit out.

    A pipe's length acts for as long as the pipe is observed, whereas running hours already are a
    total. Nothing shows which kind an exposure is, so an outlier must be one on both readings.
    """
    total = np.nan_to_num(exposure) * (observed > 0)
    found, again = (outliers(fleet, counts * (total > 0), own) for own in (total, total * observed))
    return found.merge(again[["attribute", "name"]])


def _kinds(levels: pd.Series, counts: Array, running: Floats) -> pd.DataFrame:
    """For each level of an attribute: whether its units fail more often than the others."""
    rows = pd.DataFrame(
        {"level": levels.map(tidy, "ignore").to_numpy(), "count": counts, "time": running}
    ).dropna()
    own = rows.groupby("level")
    table = own.agg(units=("count", "size"), count=("count", "sum"), time=("time", "sum"))
    total, share, spare = (
        table["count"].sum(),
        table.time / table.time.sum(),
        len(rows) - len(table),
    )
    if spare < 2 or len(table) < 2 or not total:
        return pd.DataFrame()
    fitted = rows.time * (table["count"] / table.time)[rows.level].to_numpy()
    dispersion = max(float(((rows["count"] - fitted) ** 2 / fitted.clip(1e-12)).sum()) / spare, 1)
    mine, rest = table["count"] / dispersion, (total - table["count"]) / dispersion
    z = -ndtri(betainc(mine.clip(1e-9), rest + 1, share).clip(1e-300, 1))
    table = table.assign(expected=total * share, p_value=stdtr(spare, -z))
    return table.drop(columns="time").rename_axis("name").reset_index()


def holm(p: Floats, tests: int | None = None) -> Floats:
    """p-values adjusted for their number, or for so many `tests`. NaN stands for no test."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted, remaining = np.full(len(p), np.nan), (tests or len(order)) - np.arange(len(order))
    adjusted[order] = np.maximum.accumulate(p[order] * remaining).clip(max=1)
    return adjusted


def _verdicts(rise: Floats, p: Floats) -> Array:
    return np.select([np.isnan(p), p > ALPHA, rise > 0], [TOO_FEW, UNCLEAR, WORSE], BETTER)


def unit_dispersion(cause: Array, unit: Array, observed: Floats, totals: Array) -> Floats:
    """Each cause's dispersion from unit to unit, by Pearson's χ². Events are sorted by unit.

    `observed` is each unit's time under observation, and `totals` each cause's number of events.
    """
    squares, (latest, so_far) = np.zeros(len(totals)), np.full((2, len(totals)), -1)
    weights = 1 / (observed / observed.sum()).clip(1e-9)
    _add_squares(fixed(cause, np.int32), fixed(unit, np.int32), weights, latest, so_far, squares)
    pearson = squares / totals - totals
    return np.asarray(np.maximum(pearson / max(int(np.count_nonzero(observed)) - 1, 1), 1))


@routine
def _add_squares(
    cause: Array, unit: Array, weights: Floats, latest: Array, so_far: Array, squares: Floats
) -> None:
    """Sum each unit's weight times its count squared, to which its kth event adds 2k - 1."""
    for row in range(cause.size):
        at = cause[row]
        so_far[at] = so_far[at] + 1 if latest[at] == unit[row] else 1
        latest[at] = unit[row]
        squares[at] += (2 * so_far[at] - 1) * weights[unit[row]]
