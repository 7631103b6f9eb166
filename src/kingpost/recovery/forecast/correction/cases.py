"""Lay a history out as a `Panel`, with past cases to train on or future ones to predict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kingpost.records.columns.flags import rarer_as_one
from kingpost.recovery.forecast.history import Observations, Track
from kingpost.recovery.forecast.models.panel import Cases, Panel
from kingpost.recovery.forecast.prior.features import Standing
from kingpost.recovery.forecast.prior.network import Prior
from kingpost.runtime.arrays import Flags, Floats, Integers

_MOST_ORIGINS = 2500
_LEADS = 8  # From each origin.
_LEAST_SPAN = 12
_PHASES_COMPARED = 40


class Query(NamedTuple):
    """Some leads from a track's last row, and what is planned for its covariates."""

    track: Track
    leads: Floats
    planned_leads: Floats
    planned: Floats
    """(planned leads, covariates) Each row holds since the one before, and the last for ever."""

    @classmethod
    def unplanned(cls, track: Track, leads: Floats) -> "Query":
        return cls(track, leads, leads[:0], track.curve.covariates[:0])

    def holding(self, column: int) -> "Query":
        """With one covariate kept at its last value."""
        planned = self.planned.copy()
        planned[:, column] = self.track.curve.covariates[-1, column]
        return self._replace(planned=planned)


def past_cases(
    history: Observations,
    present: Sequence[Track],
    prior: Prior,
    known_ahead: bool,
    rng: np.random.Generator,
) -> tuple[Panel, Cases]:
    """Training cases from the whole record, sampled most where it resembles `present` now."""
    panel, tracks = _lay_out(history, [], known_ahead)[0], list(history.tracks.values())
    rows = np.flatnonzero(np.diff(panel.curve, append=-1) == 0)
    rows = np.sort(rng.permutation(rows)[: 8 * _MOST_ORIGINS])
    firsts = np.searchsorted(panel.curve, np.arange(len(tracks) + 1))
    parts = np.split(rows, np.searchsorted(rows, firsts[1:-1]))
    standing = Standing.join(
        track.standing(in_track - first)
        for track, in_track, first in zip(tracks, parts, firsts, strict=False)
    )
    units = np.array([_unit(history, track) for track in tracks])
    now = Standing.join(track.now for track in present)
    now_units = np.array([_unit(history, track) for track in present])
    phase, severity = _likeness(standing, units[panel.curve[rows]], now, now_units)
    likeness, chance = phase * severity, np.ones(len(rows))
    if len(rows) > _MOST_ORIGINS:
        chance = (np.sqrt(likeness) * _MOST_ORIGINS / np.sqrt(likeness).sum()).clip(max=1)
    kept = np.flatnonzero(rng.random(len(rows)) < chance).repeat(_LEADS)
    strata = (np.arange(len(kept)) % _LEADS + rng.random(len(kept))) / _LEADS
    line = panel.time + panel.curve * (np.ptp(panel.time) + 2 * panel.span)
    origin = rows[kept]
    target = np.searchsorted(line, line[origin] + panel.span * strata)
    valid = (target < firsts[panel.curve[origin] + 1]) & (target > origin)
    valid &= (np.diff(target, prepend=-1) != 0) | (np.diff(origin, prepend=-1) != 0)
    kept, origin, target = kept[valid], origin[valid], target[valid]
    units = units[panel.curve[origin]]
    panel = replace(panel, comparable=float(np.average(severity, weights=likeness)))
    relevance = (likeness / chance)[kept]
    return panel, _cases(panel, origin, target, units, standing.take(kept), prior, relevance)


def future_cases(
    history: Observations, queries: Sequence[Query], prior: Prior, known_ahead: bool
) -> tuple[Panel, Cases]:
    panel, origin, target = _lay_out(history, queries, known_ahead)
    which = np.repeat(np.arange(len(queries)), [len(query.leads) for query in queries])
    units = np.array([_unit(history, query.track) for query in queries])[which]
    standing = Standing.join(query.track.now for query in queries).take(which)
    return panel, _cases(panel, origin, target, units, standing, prior, np.ones(len(which)))


def _cases(
    panel: Panel,
    origin: Integers,
    target: Integers,
    unit: Floats,
    standing: Standing,
    prior: Prior,
    relevance: Floats,
) -> Cases:
    lead, change = (rows[target] - rows[origin] for rows in (panel.time, panel.value))
    return Cases(
        origin, target, lead, unit, standing, prior.quantiles(standing, lead), change, relevance
    )


def _lay_out(
    history: Observations, queries: Sequence[Query], known_ahead: bool
) -> tuple[Panel, Integers, Integers]:
    """The panel, and the origin and target row of each lead. `queries` are in the tracks' order."""
    asked = {query.track.curve.event: query for query in queries}
    times, values, covariates, origins, targets, rows = [], [], [], [], [], 0
    for event, track in history.tracks.items():
        time, value = track.time, track.value / _unit(history, track)
        given = track.curve.covariates
        if query := asked.get(event):
            leads = np.union1d(query.leads, query.planned_leads)
            origins.append(np.full(len(query.leads), rows + len(time) - 1))
            targets.append(rows + len(time) + leads.searchsorted(query.leads))
            plan = np.vstack([given[-1:], query.planned])
            holding = (query.planned_leads.searchsorted(leads) + 1).clip(max=len(plan) - 1)
            time, value = np.r_[time, time[-1] + leads], np.r_[value, np.nan * leads]
            given = np.vstack([given, plan[holding]])
        times.append(time)
        values.append(value)
        covariates.append(given[:, history.columns])
        rows += len(time)
    value = np.concatenate(values)
    panel = Panel(
        curve=np.repeat(np.arange(len(times)), [len(time) for time in times]),
        time=np.concatenate(times),
        value=value,
        covariates=_standardised(np.vstack(covariates), np.isfinite(value)),
        known_ahead=known_ahead,
        span=_span(history),
    )
    none = np.empty(0, np.intp)
    return panel, np.concatenate([none, *origins]), np.concatenate([none, *targets])


def _unit(history: Observations, track: Track) -> float:
    """A curve's scale: its range or level. Counts of things out with no total share one scale."""
    if history.scale.lower_is_better and not track.curve.total:
        return history.largest or 1.0
    if np.isfinite(width := track.setting.best - track.setting.worst):
        return width
    return float(np.abs(track.value).max()) or 1.0


def _span(history: Observations) -> float:
    """The longest lead to learn: 60% of a curve's length, or three event lengths if less."""
    tracks = history.tracks.values()
    length = np.quantile([np.ptp(track.time) for track in tracks], 0.75)
    lasts, depths = np.hstack([track.event_sizes for track in tracks])
    usual = lasts @ depths.clip(0) / (depths.clip(0).sum() or 1)
    return float(max(min(0.6 * length, max(3 * usual, _LEAST_SPAN)), 2))


def _standardised(covariates: Floats, seen: Flags) -> Floats:
    if not covariates.shape[1]:
        return covariates
    covariates = rarer_as_one(covariates, seen)
    centred = covariates - np.nanmedian(covariates[seen], axis=0)
    spread = 2.5 * np.nanmean(np.abs(centred[seen]), axis=0)
    return np.asarray(2 * np.arcsinh(np.nan_to_num(centred / spread)))


def _likeness(
    past: Standing, past_units: Floats, now: Standing, units: Floats
) -> tuple[Floats, Floats]:
    """Each past origin's similarity to the present, from 0 to 1: in phase, and in depth."""
    # Curves that have settled are forecast too, but count for less than those still in trouble.
    cumulative = np.cumsum(now.size / units)
    compared = cumulative.searchsorted(
        (np.arange(_PHASES_COMPARED) + 0.5) / _PHASES_COMPARED * cumulative[-1]
    )
    then, present = (np.log1p([one.age, one.since_trough]) for one in (past, now.take(compared)))
    distance = np.sum((then[:, :, None] - present[:, None]) ** 2, axis=0)
    alike = 1 / (1 + 2 * distance) ** 2
    severity = (2 * (past.depth / past_units)[:, None] / (now.depth / units)[compared]).clip(max=1)
    return alike.mean(axis=1), np.sum(alike * severity, axis=1) / alike.sum(axis=1)
