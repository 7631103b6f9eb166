"""The model's check of itself: fit on the earlier part of the record, and forecast the later."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.failures.risk.model import FEWEST_FAILURES, HazardModel
from kingpost.failures.risk.service import FIRST_EVENT, FollowUp, Moments, Service
from kingpost.runtime.arrays import Flags, Floats, Integers, ranges

HELD_OUT, RISKIEST = 0.3, 0.1  # shares of the record, and of the units
_MOST_MOMENTS, _IN_A_SPAN, _FEWEST_TIMES = 150_000, 4, 6
_CLEARLY = 2.0  # standard errors
_CHANCES = 0, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 1


@dataclass(frozen=True)
class Check:
    """How a model of part of the record did on the rest, summed over spans that do not overlap."""

    by: str
    """"date"; or "unit" if each unit counts its own time, so that whole units are held out."""
    spans: int
    expected: float
    """The units that it expected to fail."""
    actual: int
    riskiest: int
    """The units in the riskiest tenth of each span."""
    hits: float
    """Those of them that failed. Ties share their places."""
    past_rate_hits: float
    """The same for the tenth with the highest rate of failures so far."""
    gave_way: bool
    """Whether a gamma–Poisson model of each unit's own rate did clearly better, and is used."""


class Forecasts(NamedTuple):
    """Chances at moments that their model had not learnt from, sorted by unit and time."""

    moments: Moments
    step: float
    """The time from one of a unit's moments to its next."""
    follow_up: FollowUp
    happened: Flags
    probability: Floats
    expected: Floats
    """The failures to expect, allowing for censoring: the probability, less the chance that was
    still left if the unit was lost to sight within the span."""
    weight: Floats
    """The like items that each stands for."""

    def calibration(self) -> pd.DataFrame:
        """For forecasts of like probability: the mean of that, and the share that did fail."""
        sums = {"predicted": self.expected, "observed": self.happened, "rows": 1}
        table = pd.DataFrame(sums).mul(self.weight, axis=0)
        table = table.groupby(np.searchsorted(_CHANCES, self.probability)).sum()
        shares = table[["predicted", "observed"]].div(table.rows, axis=0)
        return shares.assign(rows=table.rows.astype(int)).reset_index(drop=True)


class Trial(NamedTuple):
    """The results of the held-out check."""

    check: Check
    forecasts: Forecasts
    drift: float
    """The variance of the log of the fleet's hazard about the model's, from span to span."""


def try_out(service: Service, span: float, year: float, seed: int) -> Trial | None:
    """Fit on the earlier records, or on some units, and score the forecasts of the rest.

    None if there are too few failures to fit, or no whole span to forecast.
    """
    (first, last), rng = service.extent, np.random.default_rng(seed)
    if service.calendar:
        cut = min(last - HELD_OUT * (last - first), last - span)
        early = service.until(np.full(len(service.names), cut))
    else:  # A row that stands for many items is split between the two parts.
        chosen = rng.permutation(len(service.names)) < HELD_OUT * len(service.names)
        held = np.where(
            service.count > 1, rng.binomial(service.count.astype(int), HELD_OUT), chosen
        )
        early = replace(service, count=service.count - held)
        cut, early = first, early.until(np.where(early.count > 0, np.inf, -np.inf))
        service = replace(service, count=held.astype(float))
    if not len(early.windows) or len(early.failures.unit) < FEWEST_FAILURES:
        return None
    moments, origin, step = _origins(service, cut, last - span, span)
    if not len(origin):
        return None
    model = HazardModel.fit(early, span, year, seed)
    plain = model.with_own_rates(early, year)
    ours, theirs = (_forecast(one, service, moments, step) for one in (model, plain))
    gave_way = _is_clearly_worse(ours, theirs)
    forecasts = theirs if gave_way else ours

    apart = origin % max(round(span / step + 0.49), 1) == 0
    table = pd.DataFrame(
        {
            "actual": forecasts.happened,
            "expected": forecasts.expected * forecasts.weight,
            "count": forecasts.weight,
            "ours": forecasts.probability,
            "theirs": past_rates(service, moments),
        }
    )[apart].assign(origin=origin[apart], span=origin[apart])
    if not service.calendar:  # Units at one origin share an age, so they are ranked across origins.
        table["origin"] = 0
    places = (RISKIEST * table.groupby("origin")["count"].sum()).round().clip(1)
    check = Check(
        "date" if service.calendar else "unit",
        table.span.nunique(),
        float(table.expected.sum()),
        int(table.actual.sum()),
        int(places.sum()),
        _hits(table, "ours", places),
        _hits(table, "theirs", places),
        gave_way,
    )
    return Trial(check, forecasts, _drift(table, len(early.failures.unit)))


def _drift(table: pd.DataFrame, learnt: int) -> float:
    """The variance from span to span of the log of a factor on all hazards, at most 1.

    It is the forecasts' squared error, less binomial noise and less the sampling error of a fit to
    `learnt` failures.
    """
    chance, count = table.ours.clip(upper=1 - 1e-9), table["count"]
    # Where chances are high, a higher hazard adds few failures, so a small miss means a large one.
    parts = {"noise": chance * (1 - chance), "slope": (chance - 1) * np.log1p(-chance)}
    spans = table[["actual", "expected"]].join(pd.DataFrame(parts).mul(count, axis=0))
    spans = spans.groupby(table.span).sum() + 0.5
    misses = np.log(spans.actual / spans.expected) * spans.expected
    excess = np.sum((misses**2 - spans.noise) / spans.slope) / (spans.slope.sum() or 1)
    # Capped, since if nearly all units were sure to fail, any miss would imply a huge factor.
    return float(np.clip(excess - 1 / learnt, 0, 1))


def past_rates(service: Service, moments: Moments) -> Floats:
    """Each unit's failures so far, over its time in the record."""
    windows, last = service.windows, service.last_outage(moments)
    count = np.where(last < 0, 0, last + 1 - np.searchsorted(service.outages.unit, moments.unit))
    first = np.append(windows.start, 0)[np.searchsorted(windows.unit, moments.unit)]
    if FIRST_EVENT in service.attributes:
        first[:] = service.extent[0]
    return np.asarray(count / (moments.time - first).clip(1e-300))


def _origins(
    service: Service, first: float, last: float, span: float
) -> tuple[Moments, Integers, float]:
    """The forecast origins of each unit, the index of each one's time, and their spacing."""
    spells = service.spells[service.count[service.spells.unit] > 0]
    room = (np.minimum(spells.end, last) - np.maximum(spells.start, first)).clip(0).sum()
    step = max(span / _IN_A_SPAN, min(room / _MOST_MOMENTS, (last - first) / _FEWEST_TIMES))
    step = float(np.ceil(step / service.tick) * service.tick) if service.tick else step
    lows = np.ceil((spells.start - first) / step).clip(0)
    stops = np.minimum(np.ceil((spells.end - first) / step), (last - first) // step + 1)
    spell, origin = ranges(lows.astype(int), np.maximum(stops, lows).astype(int))
    moments = Moments(spells.unit[spell], first + origin * step)
    if service.rows is not None:
        moments = Moments(moments.unit, service.rows.time[service.rows.latest(moments)])
    inside = (spells.start[spell] <= moments.time) & (moments.time < spells.end[spell])
    return moments.at(inside), origin[inside], step


def _forecast(model: HazardModel, service: Service, moments: Moments, step: float) -> Forecasts:
    curves, waits = model.curves(service, moments, whole=False), service.follow_up(moments)
    probability, happened = curves.chance(model.span), waits.failed & (waits.length <= model.span)
    followed = np.where(waits.failed, model.span, waits.length.clip(max=model.span))
    unseen = -np.expm1(curves.hazard(followed) - curves.hazard(model.span))
    count = service.count[moments.unit]
    return Forecasts(moments, step, waits, happened, probability, probability - unseen, count)


def _is_clearly_worse(ours: Forecasts, theirs: Forecasts) -> bool:
    """A paired test of log scores, clustered by spell, with both scaled to the observed total."""
    whole = ours.follow_up.failed | (ours.expected == ours.probability)
    happened, count = ours.happened[whole], ours.weight[whole]
    if not happened.any():
        return False

    def loss(probability: Floats) -> Floats:
        scaled = (probability * happened.sum() / (count @ probability)).clip(1e-9, 0.999)
        return np.asarray(-count * np.log(np.where(happened, scaled, 1 - scaled)))

    excess = loss(ours.probability[whole]) - loss(theirs.probability[whole])
    by_spell = np.bincount(ours.follow_up.spell[whole], excess)
    return bool(by_spell.sum() > _CLEARLY * np.linalg.norm(by_spell) + 1e-6)


def _hits(table: pd.DataFrame, score: str, places: pd.Series) -> float:
    """The failures among each origin's top `places` by `score`. Ties share their places."""
    ties = table.groupby([table.origin, -table[score]])[["actual", "count"]].sum()
    before = ties["count"].groupby(level=0).cumsum() - ties["count"]
    left = places.reindex(ties.index.get_level_values(0)).to_numpy() - before
    return float((left / ties["count"]).clip(0, 1) @ ties.actual)
