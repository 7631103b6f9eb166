"""Operating regimes: a load, a speed or a mode that moves many readings far more than wear does.

Wear is slow, and a change of regime is sudden. So the regime is the signal whose value best
explains how the others jump from one record to the next.
"""

import numpy as np
import pandas as pd

from kingpost.failures.risk.service import Moments, Service
from kingpost.failures.risk.signals import Regime, is_reading, states_of
from kingpost.runtime.arrays import Floats, Integers
from kingpost.runtime.parallel import run_here

_PAIRS, _FEWEST_PAIRS = 4000, 200
_CELLS, _CANDIDATES = 32, 40
_EXPLAINED = 0.5  # of a reading's jumps, for it to be judged within its regime


def find_regime(
    service: Service, lag: float, rng: np.random.Generator
) -> tuple[Regime, set[str]] | None:
    """The regime and the readings that depend on it, from changes over `lag`; or None."""
    first = service.spread(_PAIRS, rng)
    pairs = Moments(np.tile(first.unit, 2), np.r_[first.time, first.time + lag])

    def sample(name: str) -> tuple[Regime, Integers, Floats | None] | None:
        trace = service.trace(name)
        if trace.values is None or not len(trace.values):
            return None
        if not is_reading(trace.values):
            regime = Regime(name, np.empty(0), states_of(trace.values)[:_CELLS])
            return regime, regime.at(trace, pairs), None
        row = trace.moments.latest(pairs)
        values = np.append(np.asarray(trace.values, float), np.nan)[row]
        if np.isnan(values).all():
            return None
        regime = Regime(name, np.linspace(np.nanmin(values), np.nanmax(values), _CELLS + 1)[1:-1])
        return regime, np.where(row < 0, -1, regime.cells(pd.Series(values))), values

    found = [one for one in run_here(sample, list(service.signals), label=None) if one]
    readings = {regime.signal: values for regime, _, values in found if values is not None}
    if len(found) < 2 or not readings or len(first.unit) < _FEWEST_PAIRS:
        return None
    table = pd.DataFrame(readings)
    jumps = _jumps(table)
    sizes = _standardised(abs(jumps))
    together = [
        np.sum((_standardised(abs(_jumps(pd.DataFrame(cells)))).T @ sizes) ** 2)
        for _, cells, _ in found
    ]
    best, most = None, 0.0
    for k in np.argsort(together, kind="stable")[::-1][:_CANDIDATES]:
        regime, cells, _ = found[k]
        left = np.sum(_jumps(table - table.groupby(cells).transform("mean")) ** 2, 0)
        shares = pd.Series((left + 1e-300) / (np.sum(jumps**2, 0) + 1e-300), table.columns)
        shares = shares[(shares < 1 - _EXPLAINED) & (shares.index != regime.signal)]
        if (gain := -np.log(shares.clip(1e-6)).sum()) > most:
            best, most = (regime, set(shares.index)), gain
    return best


def _jumps(table: pd.DataFrame) -> Floats:
    before, after = np.split(table.to_numpy(float), 2)
    return np.asarray(np.nan_to_num(after - before))


def _standardised(columns: Floats) -> Floats:
    centred = columns - columns.mean(0)
    return np.asarray(centred / np.linalg.norm(centred, axis=0).clip(1e-300))
