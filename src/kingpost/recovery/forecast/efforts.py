"""What a plan of effort does to a forecast, by the law that `allocate` fits.

Worse storms draw more crews, so a plain regression would have crews do harm. Efforts are therefore
left out of the other models, which forecast the course under the usual effort. A plan then speeds
up or slows down time along that course, if the record shows that effort helps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kingpost.curves.correlation import correlation
from kingpost.files.names import find, listing
from kingpost.records.curves import Curves
from kingpost.recovery.effort.fit import Fit, fit_repair
from kingpost.recovery.effort.law import MOST_EFFORTS, advance
from kingpost.recovery.effort.records import MOST_CONDITIONS, read_records, refuse_set_aside
from kingpost.recovery.effort.verdicts import Finding, judge, never_changed, too_little
from kingpost.recovery.forecast.correction.cases import Query
from kingpost.recovery.forecast.history import Observations
from kingpost.recovery.forecast.prior.storms import crew_hours
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError

_FOLLOWS = 0.2  # A correlation with the shortfall, or with its rise, that is no accident.
_INSTANT = 1e-3  # In the law's unit of time.


@dataclass(frozen=True, eq=False)
class Efforts:
    findings: dict[int, Finding]
    """By covariate."""
    fit: Fit | None = None
    """None unless one of them helps."""
    fitted: Sequence[int] = ()
    """The covariates that the law has as its efforts."""

    @property
    def helpful(self) -> list[int]:
        return [column for column, finding in self.findings.items() if finding.verdict == "helps"]

    def notes(self, names: Sequence[str]) -> Iterator[str]:
        """What was taken for effort, and whether the record shows its effect."""
        if self.helpful:
            yield (
                "Taken for effort that speeds repair, by the law of `kingpost allocate`: "
                f"{listing(names[column] for column in self.helpful)}."
            )
        for column, (verdict, reason) in self.findings.items():
            if verdict != "helps":
                yield (
                    f"The record cannot show an effect of {names[column]!r}, so its plan changes "
                    f"nothing: {reason or 'more of it made no recovery clearly faster'}. If it is "
                    "not an effort, name those that are with --effort, or give --no-effort."
                )

    def paced(self, query: Query, leads: Floats, usual: Floats) -> Query:
        """Warp the leads: a plan twice as fast is after 5 hours where the usual one is after 10.

        `usual` is the median forecast at `leads`.
        """
        track, leads = query.track, np.r_[0, leads]
        if not (self.fit and (event := track.ongoing) and len(query.planned)):
            return query
        shortfall = event.baseline - np.r_[track.value[-1], usual]
        depth = max(track.event_sizes[1][-1], shortfall.max())
        hour = np.nan_to_num(track.now.outage.hour) + leads * track.setting.hours * track.in_storm
        situation = _situation(shortfall[:-1], depth, (hour[1:] + hour[:-1]) / 2, track.in_storm)
        ratio = self._speed(self._planned(query, leads[1:])) / self._speed(self._usual @ situation)
        # Effort does not speed up the damage, and time is scaled on the crews' day–night clock.
        ratio[np.diff(shortfall) > 0] = 1
        clock = crew_hours(hour) if track.in_storm else leads
        due = np.interp(clock[0] + np.r_[0, np.cumsum(ratio * np.diff(clock))], clock, leads)
        return query._replace(
            leads=np.interp(query.leads, leads, due),
            planned_leads=np.interp(query.planned_leads, leads, due),
        )

    def _planned(self, query: Query, leads: Floats) -> Floats:
        """The law's response to the plan, over the steps that end at `leads`."""
        assert self.fit
        law, track = self.fit.law, query.track
        times = np.r_[track.time - track.time[-1], query.planned_leads]
        amounts = pd.DataFrame(np.vstack([track.curve.covariates, query.planned])).ffill()
        at_work = [
            amounts[column].to_numpy()[times.searchsorted(leads - lag).clip(max=len(times) - 1)]
            for column, lag in zip(self.fitted, law.lags, strict=True)
        ]
        return self._response(np.array(at_work))

    def _response(self, amounts: Floats) -> Floats:
        """An effort that is not known to help counts as at its median, as does a missing amount."""
        assert self.fit
        law = self.fit.law
        counts = np.isin(self.fitted, self.helpful)
        amounts = np.where(
            counts[:, None] & np.isfinite(amounts), amounts, law.quantiles[2, :, None]
        )
        return np.asarray(law.response(law.unpack(self.fit.estimate), amounts)[0])

    @cached_property
    def _usual(self) -> Floats:
        """The coefficients of a regression of the recorded response to effort on `_situation`."""
        assert self.fit
        segments = self.fit.law.segments
        active, shortfall = segments.active, segments.depth * segments.shortfall
        depth = np.broadcast_to(shortfall[0], active.shape)[active]
        situation = _situation(shortfall[:-1][active], depth, segments.hour[active], segments.timed)
        response = self._response(self.fit.law.effort[:, active])
        return np.asarray(np.linalg.lstsq(situation.T, response)[0])

    def _speed(self, response: Floats) -> Floats:
        """The speed of repair halfway through a typical recovery, including unaided repair."""
        assert self.fit
        law = self.fit.law
        p = law.unpack(self.fit.estimate)
        setting = p.setting @ law.mean_settings.mean(axis=1) + p.ageing * np.log1p(1 / 2)
        return np.asarray(
            1 - 2 * advance(p, np.array(1 / 2), p.pace + setting + response, _INSTANT)[0][0]
        )


NO_EFFORTS = Efforts({})


def _situation(shortfall: Floats, depth: Floats | float, hour: Floats, timed: bool) -> Floats:
    """(features, steps) What draws effort: the size of the shock, what is left, and daylight."""
    phase = np.nan_to_num(hour) * np.pi / 12
    left = np.sqrt((shortfall / depth).clip(0, 1))
    features = 1, np.log(depth), left, timed * np.cos(phase), timed * np.sin(phase)
    return np.array(np.broadcast_arrays(*features))


def learn_efforts(
    curves: Curves, history: Observations, named: str | Sequence[str] | None
) -> Efforts:
    """Find and test the efforts: those `named`, or else those that track or repair the harm."""
    if named is None:
        return _judged(curves, history, *_candidates(history))
    names, given = curves.covariate_names, [named] if isinstance(named, str) else named
    refuse_set_aside(curves, given)
    columns = sorted(
        {names.index(find(one, names, "--effort", "column of numbers")) for one in given}
    )
    if len(columns) > MOST_EFFORTS:
        raise InputError(f"Name at most {MOST_EFFORTS} columns with --effort.")
    return _judged(curves, history, columns, columns)


def _judged(curves: Curves, history: Observations, tried: list[int], sure: list[int]) -> Efforts:
    """Fit the repair law to the columns `tried`. Keep those that are `sure` efforts, or help."""

    def untold(columns: list[int], reason: str) -> dict[int, Finding]:
        return {column: Finding("cannot tell", reason) for column in columns if column in sure}

    if not tried:
        return NO_EFFORTS
    names = [curves.covariate_names[column] for column in tried]
    if len(curves.covariate_names) - len(tried) > MOST_CONDITIONS:
        return Efforts(untold(tried, f"there are over {MOST_CONDITIONS} other covariates"))
    records = read_records(curves, names, history.scale, None)
    if fixed := [tried[effort] for effort in never_changed(records)]:
        rest = _judged(
            curves, history, *([k for k in one if k not in fixed] for one in (tried, sure))
        )
        return replace(
            rest, findings=rest.findings | untold(fixed, "it never changed in a recovery")
        )
    if too_little(records, names):
        if tried != sure:
            return _judged(curves, history, sure, sure)
        return Efforts(untold(tried, f"there are too few recoveries, with {records.events}"))
    fit = fit_repair(records.segments())
    findings = dict(zip(tried, judge(fit, [0] * len(tried)), strict=True))
    helps = [column for column, finding in findings.items() if finding.verdict == "helps"]
    kept = {column: findings[column] for column in tried if column in (*sure, *helps)}
    return Efforts(kept, fit if helps else None, tried)


def _candidates(history: Observations) -> tuple[list[int], list[int]]:
    """The covariates that may be efforts, and those of them that follow the harm.

    Repairs take hours or days. Over months, what follows the harm is another measure of it.
    """
    tracks = history.tracks.values()
    if not (history.columns and history.step.hours <= 24 and any(t.survey.events for t in tracks)):
        return [], []
    harm = [(t.survey.baseline.level[-len(t.time) :] - t.value).clip(0) for t in tracks]
    fresh = np.concatenate([np.diff(series, prepend=series[0]).clip(0) for series in harm])
    roots = np.sqrt([np.concatenate(harm), fresh])
    amounts, follows = np.vstack([track.curve.covariates for track in tracks]).T, {}
    for column in history.columns:
        known = np.isfinite(amount := amounts[column])
        level, rise = (correlation(amount[known], one[known]) for one in roots)
        # Wind goes with the rise of the harm, and crews with the harm itself.
        if amount[known].min() >= 0 and level > -_FOLLOWS and rise < max(level, _FOLLOWS):
            follows[column] = level
    columns = sorted(sorted(follows, key=follows.__getitem__)[-MOST_EFFORTS:])
    return columns, [column for column in columns if follows[column] > _FOLLOWS]
