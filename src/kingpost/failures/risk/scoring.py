"""The table of units: each running unit's chance and remaining life, at its last time."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from kingpost.failures.lives.decisions import draw_sums
from kingpost.failures.risk.check import past_rates
from kingpost.failures.risk.intake import Intake
from kingpost.failures.risk.model import Curves, HazardModel
from kingpost.failures.risk.service import Moments, Service
from kingpost.files.names import listing
from kingpost.runtime.arrays import Floats

_MOST_EXPLAINED, _HISTORY = 100, 1000
_OWN_MODES = 3  # the prior weight of the fleet's shares of the modes, in failures
_RANGE, _FACTORS, _DRAWS = (0.025, 0.975), 100, 100


class Scores(NamedTuple):
    """The parts of a result that new rows change."""

    units: pd.DataFrame
    history: pd.DataFrame
    expected_failures: float
    expected_failures_low: int
    expected_failures_high: int


def score_units(
    model: HazardModel,
    service: Service,
    intake: Intake,
    usual: float,
    threshold: float,
    drift: float,
) -> tuple[Scores, list[str]]:
    """Score the running units. `usual` is the base rate; `drift`, the log rate's variance."""
    moments, notes = _running(service, intake, model.span)
    curves, doubts = _guarded(model, service, moments)
    probability, count = curves.chance(model.span), service.count[moments.unit]
    lower, middle, upper = map(curves.time_by, (0.1, 0.5, 0.9))
    # Where the model sees no difference, the unit that has failed most is still the best guess.
    keys = -past_rates(service, moments), np.nan_to_num(middle, nan=np.inf), -probability
    order = np.lexsort([key.astype(np.float32) for key in keys])
    raised = order[probability[order] > usual * 1.01][:_MOST_EXPLAINED]
    drivers = (
        dict(zip(raised, model.drivers(service, moments.at(raised)), strict=True))
        if len(raised)
        else {}
    )
    names = service.names[moments.unit]
    units = pd.DataFrame(
        {
            "unit": pd.Series(names, dtype=object),
            "time": intake.times(moments.time),
            "probability": probability,
            "alarm": probability >= threshold,
            "remaining": middle,
            "remaining_lower_80": np.fmin(lower, curves.edges[-1]),
            "remaining_upper_80": upper,
            "mode": pd.Series(_likeliest_modes(model, service, moments), dtype=object),
            "signals": pd.Series([drivers.get(at, ()) for at in range(len(names))], dtype=object),
            "doubt": pd.Series(doubts, dtype=object),
        }
        | ({"quantity": count.astype(int)} if (count > 1).any() else {})
    )
    notes += [
        f"The signals cannot clear {listing(some)}: {doubt}. Each gets at least the fleet's usual"
        " chance."
        for doubt, some in units.groupby("doubt").unit
    ]
    past = _past_of(service, moments.at(order[:1]), model.span)
    history = {
        "time": intake.times(past.time),
        "probability": _guarded(model, service, past)[0].chance(model.span),
    }
    total = _total(
        probability,
        count,
        drift + model.background.error(service, moments, model.span, probability * count)
        if probability.any()
        else 0,
    )
    return Scores(units.iloc[order].reset_index(drop=True), pd.DataFrame(history), *total), notes


def _running(service: Service, intake: Intake, span: float) -> tuple[Moments, list[str]]:
    """The units to score at their last times, and notes on the others."""
    moments = Moments(np.arange(len(service.names)), service.last_seen)
    moments = moments.at(np.isfinite(moments.time))
    down, gone = service.is_down(moments), np.zeros(len(moments.unit), bool)
    if service.calendar and len(gone):
        gone = moments.time < moments.time.max() - span * (not intake.is_list)
        # With undated times, a new unit may count its own, so an early one does not mean it left.
        gone &= intake.dated | (moments.unit < len(intake.record.names))
    left = {
        "having left service" if intake.is_list else "having no row in the last span": gone,
        "being down at the end": down & ~gone & service.calendar,
    }
    notes = [
        f"Not scored, {why}: {listing(service.names[moments.unit[rows]])}."
        for why, rows in left.items()
        if rows.any()
    ]
    return moments.at(~down & ~gone), notes


def _guarded(
    model: HazardModel, service: Service, moments: Moments
) -> tuple[Curves, list[str | None]]:
    """The curves, and any doubts. A doubtful signal may raise the risk, but not lower it."""
    curves, doubts = model.curves(service, moments), model.doubts(service, moments)
    blind = np.flatnonzero(pd.notna(doubts))
    floor = model.background.hazards(service, moments.at(blind), model.edges)
    floor = np.maximum(floor, model.rate * np.diff(model.edges))
    curves.totals[blind] = np.maximum(curves.totals[blind], Curves.of(model.edges, floor).totals)
    return curves, doubts.tolist()


def _likeliest_modes(model: HazardModel, service: Service, moments: Moments) -> list[str | None]:
    """Each unit's likeliest mode: from the signals, or else from its and the fleet's failures."""
    modes, condition = service.common_modes, model.condition
    if not len(modes) or not len(moments.unit):
        return [None] * len(moments.unit)
    if condition and condition.modes:
        odds = condition(condition.inputs(service, moments))[:, -len(condition.modes) :]
        return [condition.modes[k] for k in odds.argmax(1)]
    counts = np.zeros((len(service.names), len(modes) + 1))
    np.add.at(counts, (service.outages.unit, modes.get_indexer(service.modes)), 1)
    shares = counts[:, :-1].sum(0) / max(counts.sum(), 1)
    return list(modes[np.argmax(counts[moments.unit, :-1] + _OWN_MODES * shares, 1)])


def _past_of(service: Service, last: Moments, span: float) -> Moments:
    """The latest moments at which one unit ran, up to its `last`: its log's rows, if any."""
    if not len(last.unit):
        return last
    (unit,), (time,) = last
    if service.rows is not None:
        times = service.rows.time[(service.rows.unit == unit) & (service.rows.time <= time)]
    else:
        first = service.windows.start[service.windows.unit == unit].min(initial=time)
        times = np.unique(np.linspace(max(first, time - _HISTORY * span / 4), time, _HISTORY))
    past = Moments(np.full(len(times), unit), times).at(slice(-_HISTORY, None))
    return past.at(~service.is_down(past))


def _total(probability: Floats, count: Floats, variance: float) -> tuple[float, int, int]:
    """The expected number of failing units and its 95% range, given the log hazard's variance."""
    if not probability.any():
        return 0.0, 0, 0
    hazards, rng = -np.log1p(-probability.clip(max=1 - 1e-12)), np.random.default_rng(0)
    factors = np.exp(np.sqrt(variance) * ndtri((np.arange(_FACTORS) + 0.5) / _FACTORS))
    chances = (-np.expm1(-factor * hazards) for factor in factors)
    mean, square = np.transpose([(count @ chance, count @ chance**2) for chance in chances])
    low, high = np.quantile(draw_sums(mean, square, _DRAWS, rng), _RANGE, method="inverted_cdf")
    return float(count @ probability), int(low), int(high)
