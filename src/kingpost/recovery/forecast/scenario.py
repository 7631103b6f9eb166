"""One scenario followed to its end: each curve's restoration times, then its values and paths."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.curves.restoration import SHARES
from kingpost.curves.system import SYSTEM
from kingpost.records.curves import Curve
from kingpost.records.time.calendar import Time
from kingpost.recovery.forecast.forecaster import Forecaster
from kingpost.recovery.forecast.history import Track
from kingpost.recovery.forecast.paths import DRAWS, Copula, grid
from kingpost.recovery.forecast.prior.network import LEVELS
from kingpost.recovery.forecast.restoration import (
    DATED,
    QUANTILES,
    State,
    baseline_of,
    dates_at,
    losses,
    restoration_times,
    state_of,
)
from kingpost.recovery.forecast.system import System
from kingpost.runtime.arrays import Floats, Singles

_PATHS_KEPT = 50
_RECOVERY = ["event", "share", "date", "earliest_80", "latest_80", "probability"]
_CURVES = ["event", "last_time", "state", "baseline", "loss", "loss_lower_80", "loss_upper_80"]


class Restoration(NamedTuple):
    state: State
    times: Floats
    """(shares, draws) See `restoration_times`. It has no rows unless the state is dated."""

    @property
    def quantiles(self) -> Floats:
        """(shares, 3) The likely time, and its 80% range."""
        if not len(self.times):
            return np.empty((0, 3))
        return np.quantile(self.times, QUANTILES, axis=1, method="inverted_cdf").T


class Answer(NamedTuple):
    """These fields of a `Forecast`."""

    forecast: pd.DataFrame
    system: pd.DataFrame
    curves: pd.DataFrame
    recovery: pd.DataFrame
    chances: pd.DataFrame
    paths: dict[str, Singles]

    def under(self, total: "Answer") -> "Answer":
        """These regions, with the answer for their total as the system's."""

        def stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
            return pd.concat([first, second], ignore_index=True) if len(second) else first

        return self._replace(
            system=total.forecast,
            curves=stacked(total.curves, self.curves),
            recovery=stacked(total.recovery, self.recovery),
            chances=stacked(total.chances, self.chances),
            paths=total.paths | self.paths,
        )


class _Sample(NamedTuple):
    track: Track
    future: Curve
    adjusted: Floats
    """(draws, times) Sign-adjusted and seasonally adjusted: seasonal lows are not the event's."""
    draws: Floats
    """The same in the user's units."""


@dataclass(frozen=True, eq=False)
class Scenario:
    forecaster: Forecaster
    plans: Sequence[Curve]
    """For each curve to forecast, the rows for which its covariates are given, if any."""
    regions: Sequence[str]
    """The curves to add up, if any."""
    seed: int

    @cached_property
    def restorations(self) -> dict[str, Restoration]:
        """For the system, if there is one, and then each curve. The horizon plays no part."""
        forecaster, found = self.forecaster, {}
        queries = [forecaster.query(plan) for plan in self.plans]
        planned = forecaster.quantiles(queries)
        if self.regions:
            found = (
                self._total.restorations.copy()
                if self._total
                else {SYSTEM: self._summed_restoration()}
            )
        for query, quantiles in zip(queries, planned, strict=True):
            found[query.track.curve.event] = Restoration(
                state_of(query.track, quantiles), np.empty((0, DRAWS))
            )
        dated = [
            query._replace(leads=grid([query.track]))
            for query in queries
            if found[query.track.curve.event].state in DATED
        ]
        for query, quantiles in zip(dated, forecaster.quantiles(dated), strict=True):
            event = query.track.curve.event
            times = restoration_times(
                query.track, query.leads, self._paths(event, query.leads, quantiles, lasting=True)
            )
            found[event] = found[event]._replace(times=times)
        return found

    def answer(self, futures: Sequence[Curve], reach: float | None, by: Time) -> Answer:
        """For the times of `futures`, with the chance of being at `reach` or better by `by`."""
        forecaster, history = self.forecaster, self.forecaster.history
        quantiles = forecaster.quantiles([forecaster.query(future) for future in futures])
        table = forecaster.table(futures, quantiles)
        system, curves, recovery, chances, kept = table.iloc[:0], [], [], [], {}
        for track, future, adjusted, draws in self._samples(futures, quantiles):
            event, sign = future.event, history.scale.sign
            restoration = self.restorations[event]
            if event == SYSTEM and self.regions:
                system = self.system.table(table, future.time, draws)
            loss = losses(track, future.time, track.pattern(future).factor, adjusted)
            standing = track.curve.time[-1], restoration.state, track.as_normal(baseline_of(track))
            curves.append((event, *standing, *np.quantile(loss, QUANTILES)))
            dates = dates_at(track, history.step, restoration.quantiles.ravel())
            within = np.mean(
                restoration.times <= history.leads(track, future.time[-1:]) + 1e-6, axis=1
            )
            recovery += [
                (event, SHARES[k], *dates[3 * k : 3 * k + 3], p) for k, p in enumerate(within)
            ]
            kept[event] = draws[:_PATHS_KEPT].astype(np.float32)
            if reach is not None:
                until = min(by, future.time[-1])
                reached = sign * draws[:, future.time <= until] >= sign * reach
                chances.append((event, reach, until, float(reached.any(axis=1).mean())))
        answer = Answer(
            forecast=table,
            system=system,
            curves=pd.DataFrame(curves, columns=_CURVES),
            recovery=pd.DataFrame(recovery, columns=_RECOVERY),
            chances=pd.DataFrame(chances, columns=["event", "level", "by", "probability"]),
            paths=kept,
        )
        if not self._total:
            return answer
        return answer.under(self._total.answer([self.system.future(futures)], reach, by))

    def _samples(self, futures: Sequence[Curve], quantiles: Sequence[Floats]) -> Iterator[_Sample]:
        """The system's, and then one curve's at a time, to bound memory."""
        history = self.forecaster.history
        by_event = {f.event: (f, levels) for f, levels in zip(futures, quantiles, strict=True)}

        def sample(event: str) -> _Sample:
            (future, levels), track = by_event[event], history.tracks[event]
            adjusted = self._paths(event, history.leads(track, future.time), levels)
            return _Sample(track, future, adjusted, track.restore(track.pattern(future), adjusted))

        if self.regions and not self._total:
            future = self.system.future(futures)
            totals = np.zeros((2, DRAWS, len(future.time)))
            for event, weight in self.system.weights.items():
                region = sample(event)
                columns = region.future.time.get_indexer(future.time)
                totals += weight * np.array([region.adjusted[:, columns], region.draws[:, columns]])
            yield _Sample(self.system.track, future, *totals)
        yield from map(sample, by_event)

    def _summed_restoration(self) -> Restoration:
        forecaster, system, weights = self.forecaster, self.system.track, self.system.weights
        plans = {plan.event: plan for plan in self.plans}
        tracks = [forecaster.history.tracks[event] for event in self.regions]
        leads, latest = grid(tracks), max(track.time[-1] for track in tracks)
        queries = [
            forecaster.query(plans[event])._replace(leads=leads + latest - track.time[-1])
            for event, track in zip(self.regions, tracks, strict=True)
        ]
        paths, summed = np.zeros((DRAWS, len(leads))), np.zeros((len(LEVELS), len(leads)))
        for event, query, quantiles in zip(
            weights, queries, forecaster.quantiles(queries), strict=True
        ):
            paths += weights[event] * self._paths(event, query.leads, quantiles, lasting=True)
            summed += weights[event] * quantiles
        foretold = leads <= min(query.planned_leads.max(initial=0) for query in queries)
        state = state_of(system, summed[:, foretold])
        return Restoration(
            state,
            restoration_times(system, leads, paths) if state in DATED else np.empty((0, DRAWS)),
        )

    def _paths(self, event: str, leads: Floats, quantiles: Floats, lasting: bool = False) -> Floats:
        return self._copula.paths(self._numbers[event], leads, quantiles, lasting)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {plan.event: number for number, plan in enumerate(self.plans)}

    @cached_property
    def _copula(self) -> Copula:
        blend, history = self.forecaster.blend, self.forecaster.history
        tracks = [history.tracks[event] for event in self._numbers]
        in_storm = any(track.in_storm for track in tracks)
        return Copula(blend.together if blend else 0.5, grid(tracks)[-1], self.seed, in_storm)

    @cached_property
    def _total(self) -> "Scenario | None":
        """A storm's total is forecast as one curve. Any other system is the sum of its regions."""
        if not (self.regions and (total := self.forecaster.total)):
            return None
        return Scenario(
            total, [total.history.tracks[SYSTEM].curve.rows(np.empty(0, int))], (), self.seed
        )

    @cached_property
    def system(self) -> System:
        return self.forecaster.system or System.of(self.forecaster.history, self.regions)
