"""Whether failures come faster or slower: Nelson's mean cumulative function, and a Crow–AMSAA fit.

In Crow's (1974) model, a unit that has run for a time t since observation began has had λ t^β
failures on average. The rate falls if β < 1 and rises if β > 1.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import stdtrit

from kingpost.failures.downtime import rates
from kingpost.records.ledger import Ledger
from kingpost.runtime.arrays import Floats, blocks

_POINTS = 200  # of the mean cumulative function
_LOG_BETAS = -5, 5  # Far beyond any real fleet, and short of overflow.
_STEP = 1e-3  # of log β, for the likelihood's curvature


@dataclass(frozen=True)
class Growth:
    """A Crow–AMSAA fit to the times of a fleet's failures."""

    beta: float
    beta_low: float
    beta_high: float
    """The 95% limits allow for bursts and for lack of fit."""
    scale: float
    """λ, for one unit, with t in the result's `time_unit`."""
    rate_now: float
    """The fitted failures of a unit in a `time_unit`, at the end of observation."""
    change: float
    """By what share that is above the fitted rate halfway through the record: 2^(β − 1) − 1."""
    change_low: float
    change_high: float
    verdict: str
    """better, worse, rose early, or no clear change."""


def fit_growth(starts: Floats, ledger: Ledger) -> tuple[Growth | None, pd.DataFrame]:
    """The maximum-likelihood fit, unless failures are too few; and the mean cumulative function."""
    exposure, (origin, end) = rates.Exposure.of(ledger.windows), ledger.span
    if ledger.schema.since is None and starts.min() == origin:
        # A list that opens with a failure began some time before: on average, one gap.
        lead = (end - origin) / len(starts)
        exposure, origin = exposure.begun_earlier(lead), origin - lead
    # A failure that was under way at the origin did not begin under observation.
    starts = np.sort(starts)
    starts = starts[starts.searchsorted(origin, "right") :]
    if len(starts) < rates.FEWEST:
        return None, pd.DataFrame()
    knots, running = (exposure.times - origin) / (end - origin), exposure.running
    count, chunks = len(starts), [starts[rows] for rows in blocks(len(starts))]
    logs = sum(np.log((chunk - origin) / (end - origin)).sum() for chunk in chunks)

    def expected(beta: float, times: Floats, units: Floats) -> Floats:
        """The expected failures by each of the `times`, which run from 0 to 1, if λ = 1.

        `units` is how many were in service from each knot to the next.
        """
        totals = np.r_[0, np.cumsum(units * np.diff(knots**beta))]
        return np.asarray(np.interp(times**beta, knots**beta, totals))

    def cost(log_beta: float) -> float:
        """Minus the log-likelihood, with λ at its best."""
        beta = np.exp(log_beta)
        return float(count * (np.log(running @ np.diff(knots**beta)) - log_beta) - beta * logs)

    best = minimize_scalar(cost, bounds=_LOG_BETAS, method="bounded", options={"xatol": 1e-9}).x
    beta = float(np.exp(best))
    at_end = count / (running @ np.diff(knots**beta))

    bins = exposure.counts(np.zeros(count, np.int8), starts, 1)
    edges = np.interp(np.linspace(0, exposure.total[-1], bins.size + 1), exposure.total, knots)
    fitted, spare = at_end * np.diff(expected(beta, edges, running)), bins.size - 2
    dispersion = max(np.sum((bins[0] - fitted) ** 2 / fitted.clip(1e-9)) / spare, 1)
    information = (cost(best + _STEP) + cost(best - _STEP) - 2 * cost(best)) / _STEP**2
    margin = stdtrit(spare, 1 - rates.ALPHA / 2) * np.sqrt(dispersion / max(information, 1e-9))
    low, high = np.exp(np.clip([best - margin, best + margin], *_LOG_BETAS)).tolist()
    # The power law hangs on the first few times, so Laplace's test on the bins must agree.
    laplace = rates.trends(bins)[0].trend.item()
    agreed = high < 1 if laplace == rates.BETTER else low > 1
    span = (end - origin) / ledger.clock.hour
    growth = Growth(
        beta=beta,
        beta_low=low,
        beta_high=high,
        scale=float(at_end * np.exp(-beta * np.log(span))),
        rate_now=float(at_end * beta / span),
        change=2 ** (beta - 1) - 1,
        change_low=2 ** (low - 1) - 1,
        change_high=2 ** (high - 1) - 1,
        verdict=laplace if agreed else rates.UNCLEAR,
    )
    times = np.unique(np.r_[starts[np.linspace(0, count - 1, _POINTS).round().astype(int)], end])
    so_far = np.concatenate([1 / exposure.units_at(chunk) for chunk in chunks])
    so_far.cumsum(out=so_far)
    curve = {
        "time": ledger.clock.times(times),
        "mcf": so_far[starts.searchsorted(times, "right") - 1],
        "fitted": at_end * expected(beta, (times - origin) / (end - origin), running.clip(max=1)),
    }
    return growth, pd.DataFrame(curve)
