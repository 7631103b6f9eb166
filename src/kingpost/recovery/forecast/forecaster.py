"""Learn from a history, then predict. `forecast` and every fold of `backtest` run this code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kingpost.files.names import find
from kingpost.records.curves import Curve
from kingpost.recovery.forecast.correction.blend import Blend, learn_blend
from kingpost.recovery.forecast.correction.cases import Query
from kingpost.recovery.forecast.history import Observations, Track
from kingpost.recovery.forecast.models import DEFAULT, MODELS
from kingpost.recovery.forecast.prior.features import Standing
from kingpost.recovery.forecast.prior.network import LEVELS, Prior, shipped
from kingpost.runtime.arrays import Floats

BANDS = {"lower_80": 0.1, "upper_80": 0.9, "lower_95": 0.025, "upper_95": 0.975}

_FEWEST_PRECEDENTS = 3
_COMPARABLE = 0.5  # Of the present event's depth and age: a lesser one is no precedent for it.
_LONG_RECORD = 24  # Rows, in which a curve that is in no event may show a trend.


@dataclass(frozen=True, eq=False)
class Forecaster:
    history: Observations
    prior: Prior
    blend: Blend | None
    """None where the history holds nothing to correct the prior with."""

    def query(self, future: Curve) -> Query:
        """At the future's times, under its covariates if those are known ahead."""
        track = self.history.tracks[future.event]
        own = self.history.leads(track, future.time)
        planned = slice(None if self.blend and self.blend.known_ahead else 0)
        return Query(track, own, own[planned], future.covariates[planned])

    def quantiles(self, queries: Sequence[Query]) -> list[Floats]:
        """(levels, leads) for each query: upright, and seasonally adjusted."""
        counts = [len(query.leads) for query in queries]
        if not sum(counts):
            return [np.empty((len(LEVELS), 0)) for _ in queries]
        if self.blend:
            changes = self.blend.quantiles(queries)
        else:
            standing = Standing.join(query.track.now for query in queries)
            changes = self.prior.quantiles(
                standing.take(np.repeat(np.arange(len(queries)), counts)),
                np.concatenate([query.leads for query in queries]),
            )
        parts = np.split(changes, np.cumsum(counts[:-1]), axis=1)
        return [
            query.track.within_limits(query.track.value[-1] + change)
            for query, change in zip(queries, parts, strict=True)
        ]

    def table(self, futures: Sequence[Curve], quantiles: Sequence[Floats]) -> pd.DataFrame:
        """Values and bands in the user's units."""
        rows = np.abs(LEVELS[:, None] - [0.5, *BANDS.values()]).argmin(axis=0)
        values = []
        for future, own in zip(futures, quantiles, strict=True):
            track = self.history.tracks[future.event]
            values.append(
                track.restore(track.pattern(future), own[:: self.history.scale.sign][rows])
            )
        return long_table(futures, dict(zip(["value", *BANDS], np.hstack(values), strict=True)))

    def models(self) -> pd.DataFrame:
        """Each model's weight, and its out-of-fold error as a ratio to the last value's."""
        rows = [("prior", 1.0, np.nan)]
        if blend := self.blend:
            rows = list(zip(blend.models, blend.weights, blend.error_ratios, strict=True))
        return pd.DataFrame(
            [(*row, MODELS[row[0]].description) for row in sorted(rows, key=lambda row: -row[1])],
            columns=["model", "weight", "error_ratio", "description"],
        )

    def drivers(self, futures: Sequence[Curve], names: Sequence[str]) -> pd.DataFrame:
        """How far each covariate moves the forecast, in the user's units."""
        rows = []
        if self.blend and self.history.columns:
            effects = self.blend.effects([self.query(future) for future in futures])
            for column, effect in zip(self.history.columns, effects, strict=True):
                net = self.history.scale.sign * effect.mean() + 0.0
                rows.append((names[column], np.abs(effect).mean(), net))
        rows.sort(key=lambda row: -row[1])
        return pd.DataFrame(rows, columns=["covariate", "size", "net_effect"])


def long_table(curves: Sequence[Curve], columns: Mapping[str, Floats]) -> pd.DataFrame:
    """The curves' events and times end to end, beside `columns` in the same order."""
    events = [curve.event for curve in curves for _ in range(len(curve.time))]
    times = curves[0].time.append([curve.time for curve in curves[1:]])
    return pd.DataFrame({"event": events, "time": times, **columns})


def model_names(model: str | Sequence[str]) -> tuple[str, ...]:
    given = [model] if isinstance(model, str) else model
    return tuple(dict.fromkeys(find(name, MODELS, "--model", "model") for name in given)) or DEFAULT


def learn(
    history: Observations,
    events: Sequence[str],
    *,
    known_ahead: bool,
    names: Sequence[str],
    seed: int,
) -> Forecaster:
    """`events` are the curves to be forecast. How far ahead makes no difference."""
    prior = shipped()
    if names == DEFAULT and len(history.tracks) == 1:
        names = [name for name in names if not MODELS[name].needs_curves]
        if not history.columns and not _has_precedents(*history.tracks.values()):
            names = ["prior"]
    if list(names) == ["prior"]:
        return Forecaster(history, prior, None)
    known_ahead = known_ahead and bool(history.columns)
    present = [history.tracks[event] for event in events]
    blend = learn_blend(history, present, prior, known_ahead=known_ahead, names=names, seed=seed)
    return Forecaster(history, prior, blend)


def _has_precedents(track: Track) -> bool:
    """Whether a lone curve has been where it is now: in such events, or in none."""
    if track.ongoing is None:
        return len(track.time) >= _LONG_RECORD
    lengths, depths = track.event_sizes
    alike = (lengths > _COMPARABLE * track.now.age) & (depths > _COMPARABLE * depths[-1])
    return bool(alike[:-1].sum() >= _FEWEST_PRECEDENTS)
