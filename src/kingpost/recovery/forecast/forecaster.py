"""Learn from a history, then predict. `forecast` and every fold of `backtest` run this code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kingpost.curves.system import SYSTEM
from kingpost.files.names import find
from kingpost.records.curves import Curve
from kingpost.recovery.forecast.correction.blend import Blend, learn_blend
from kingpost.recovery.forecast.correction.cases import Query
from kingpost.recovery.forecast.efforts import NO_EFFORTS, Efforts
from kingpost.recovery.forecast.history import FEWEST_ROWS, Observations, Track
from kingpost.recovery.forecast.models import DEFAULT, MODELS
from kingpost.recovery.forecast.paths import grid
from kingpost.recovery.forecast.pooling import Pool
from kingpost.recovery.forecast.prior.features import Standing
from kingpost.recovery.forecast.prior.network import BANDS, LEVELS, MEDIAN, Prior, shipped
from kingpost.recovery.forecast.system import System
from kingpost.runtime.arrays import Floats

_FEWEST_PRECEDENTS = 3
_COMPARABLE = 0.5  # Of the present event's depth and age: a lesser one is no precedent for it.
_LONG_RECORD = 24  # Rows, in which a curve that is in no event may show a trend.


@dataclass(frozen=True, eq=False)
class Forecaster:
    history: Observations
    prior: Prior
    blend: Blend | None
    """None where the history holds nothing to correct the prior with."""
    efforts: Efforts
    system: System | None = None
    """The regions added up, where they are in one storm."""
    total: "Forecaster | None" = None
    """The forecaster of that system, as one curve."""
    pool: Pool | None = None

    def query(self, future: Curve) -> Query:
        """The query for a future's times, with its covariates if those are known ahead."""
        track = self.history.tracks[future.event]
        leads = self.history.leads(track, future.time)
        planned = slice(None if self._known_ahead or self.efforts.fit else 0)
        return Query(track, leads, leads[planned], future.covariates[planned])

    def quantiles(self, queries: Sequence[Query]) -> list[Floats]:
        """(levels, leads) for each query: sign-adjusted (higher is better), and without seasons."""
        if self.efforts.fit:
            whole = [query._replace(leads=grid([query.track])) for query in queries]
            queries = [
                self.efforts.paced(query, one.leads, usual[MEDIAN])
                for query, one, usual in zip(queries, whole, self._as_usual(whole), strict=True)
            ]
        return self._as_usual(queries)

    @property
    def _known_ahead(self) -> bool:
        return bool(self.blend and self.blend.known_ahead)

    def _for_blend(self, queries: Sequence[Query]) -> Sequence[Query]:
        """Without their plans, if those were kept only for the efforts."""
        if self._known_ahead:
            return queries
        return [Query.unplanned(query.track, query.leads) for query in queries]

    def _as_usual(self, queries: Sequence[Query]) -> list[Floats]:
        """The quantiles under the usual effort."""
        queries = self._for_blend(queries)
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
        found = []
        for (track, leads, _, _), change in zip(queries, parts, strict=True):
            values = track.value[-1] + change
            found.append(
                track.within_limits(self.pool.adjust(track, leads, values) if self.pool else values)
            )
        return found

    def table(self, futures: Sequence[Curve], quantiles: Sequence[Floats]) -> pd.DataFrame:
        """Values and bands in the user's units."""
        rows = np.abs(LEVELS[:, None] - [0.5, *BANDS.values()]).argmin(axis=0)
        values = []
        for future, levels in zip(futures, quantiles, strict=True):
            track = self.history.tracks[future.event]
            values.append(
                track.restore(track.pattern(future), levels[:: self.history.scale.sign][rows])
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
        queries, effects = [self.query(future) for future in futures], {}
        if self.blend and self.history.columns:
            asked = self._for_blend(queries)
            effects = dict(zip(self.history.columns, self.blend.effects(asked), strict=True))
        for column in self.efforts.findings:
            planned, held = (
                np.hstack(self.quantiles(one))[MEDIAN]
                for one in (queries, [query.holding(column) for query in queries])
            )
            effects[column] = planned - held
        rows = [
            (names[column], np.abs(effect).mean(), self.history.scale.sign * effect.mean() + 0.0)
            for column, effect in effects.items()
        ]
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
    regions: Sequence[str] = (),
    efforts: Efforts = NO_EFFORTS,
    known_ahead: bool,
    names: Sequence[str],
    seed: int,
) -> Forecaster:
    """Fit a forecaster for the curves `events`, of which `regions` run at the same time.

    The fit does not depend on the horizon.
    """
    history = replace(history, columns=[k for k in history.columns if k not in efforts.findings])
    known_ahead = known_ahead and bool(history.columns)
    prior, blend, present = shipped(), None, [history.tracks[event] for event in events]
    if (candidates := _candidates(history, present, names)) != ["prior"]:
        blend = learn_blend(
            history, present, prior, known_ahead=known_ahead, names=candidates, seed=seed
        )
    forecaster = Forecaster(history, prior, blend, efforts)
    struck = any(history.tracks[event].in_storm for event in regions)
    # A plan or a moving baseline is each region's own, and the total's forecast would ignore it.
    planned = known_ahead or efforts.fit or isinstance(history.scale.baseline, str)
    if planned or len(regions) < 2 or not struck:
        return forecaster
    system = System.of(history, regions)
    if not (system.complete and system.track.in_storm and len(system.track.time) >= FEWEST_ROWS):
        return forecaster
    total = learn(system.history, [SYSTEM], known_ahead=False, names=names, seed=seed)
    return replace(forecaster, system=system, total=total, pool=_pool(forecaster, total, system))


def _candidates(history: Observations, present: Sequence[Track], names: Sequence[str]) -> list[str]:
    """The candidate models: those the user named, or else those that the history can test."""
    if names != DEFAULT:
        return list(names)
    tracks = list(history.tracks.values())
    deepest = max(present, key=lambda track: (track.in_storm, track.now.depth[0]))
    # The regions of one storm are no examples for each other: all are at the same stage.
    alone = len(tracks) == 1 or deepest.in_storm
    if alone and not history.columns and not _has_precedents(deepest, tracks):
        return ["prior"]
    return [name for name in names if len(tracks) > 1 or not MODELS[name].needs_curves]


def _has_precedents(present: Track, tracks: Sequence[Track]) -> bool:
    """Whether there are enough comparable earlier events or, outside an event, enough rows."""
    if (event := present.ongoing) is None:
        return len(present.time) >= _LONG_RECORD
    count, depth = 0, present.event_sizes[1][-1]
    for track in tracks:
        lengths, depths = track.event_sizes
        earlier = (
            track.time[[one.trough for one in track.survey.events]] < present.time[event.start]
        )
        count += np.sum(
            earlier & (lengths > _COMPARABLE * present.now.age) & (depths > _COMPARABLE * depth)
        )
    return count >= _FEWEST_PRECEDENTS


def _pool(forecaster: Forecaster, total: Forecaster, system: System) -> Pool:
    regions = [forecaster.history.tracks[event] for event in system.weights]
    times = system.track.time[-1] + grid([system.track])

    def medians(by: Forecaster, tracks: Sequence[Track]) -> list[Floats]:
        queries = [Query.unplanned(track, times - track.time[-1]) for track in tracks]
        return [quantiles[MEDIAN] for quantiles in by.quantiles(queries)]

    found = np.array([*medians(total, [system.track]), *medians(forecaster, regions)])
    return Pool.of(system.track, regions, np.array(list(system.weights.values())), times, found)
