"""What one curve's sample paths say: when it recovers, and how much is still to be lost."""

from dataclasses import dataclass, replace
from math import nan
from typing import Any

import numpy as np

from kingpost.curves.clock import Clock
from kingpost.curves.events import CLOSE_ENOUGH
from kingpost.curves.survey import Survey, survey
from kingpost.recovery.forecast.panel import Rows
from kingpost.recovery.forecast.paths import Paths
from kingpost.recovery.forecast.state import Floats

SHARES = 0.5, 0.9, 1.0
_QUANTILES = 0.5, 0.1, 0.9


@dataclass(frozen=True, eq=False)
class Outlook:
    standing: dict[str, Any]
    """The curve's state, its baseline and its remaining loss."""
    milestones: list[dict[str, Any]]
    """One for each of `SHARES`, if the curve is in an event or is heading into one."""


def outlook(paths: Paths, clock: Clock) -> Outlook:
    past, event, scale = _survey(paths, clock), paths.past.event, paths.scale
    standing = {"event": event, "last_time": past.dates[-1], "state": "normal unknown"}
    standing |= dict.fromkeys(("baseline", "loss", "loss_lower_80", "loss_upper_80"), nan)
    if past.baseline.kind == "highest":
        return Outlook(standing, [])
    ongoing = next((e for e in past.events[-1:] if e.recovered is None), None)
    baseline = ongoing.baseline if ongoing else float(past.baseline.level[-1])
    ahead = baseline - scale.sign * paths.adjusted
    behind = baseline - past.values[ongoing.trough if ongoing else -1 :]
    elapsed = clock.elapsed(past.dates[-1:].append(paths.dates))
    loss = np.trapezoid(np.c_[np.full(len(ahead), behind[-1]), ahead].clip(0), elapsed)
    standing["baseline"] = scale.sign * baseline + 0.0
    standing |= zip(
        ("loss", "loss_lower_80", "loss_upper_80"), np.quantile(loss, _QUANTILES), strict=True
    )
    worsens = np.quantile(ahead, 0.2, axis=0).max() > max(past.baseline.least_depth[-1], 0)
    standing["state"] = "in an event" if ongoing else "event ahead" if worsens else "normal"
    if standing["state"] == "normal":
        return Outlook(standing, [])
    dates = [*past.dates[-len(behind) :], *paths.dates, None]
    milestones = []
    for share, rows in zip(SHARES, regained(behind, ahead, past.baseline.margin[-1]), strict=True):
        likely, early, late = (
            dates[row] for row in np.quantile(rows, _QUANTILES, method="inverted_cdf")
        )
        milestones.append(
            {"event": event, "share": share, "date": likely, "earliest_80": early}
            | {"latest_80": late, "probability": float(np.mean(rows < len(dates) - 1))}
        )
    return Outlook(standing, milestones)


def regained(behind: Floats, ahead: Floats, margin: float) -> list[Rows]:
    """For each of `SHARES`, the row at which each path regains it; one past the end if none.

    `behind` is the shortfall since the trough, and `ahead` (paths, rows) continues it. A path that
    falls further is measured from its own trough. A share counts once it is kept; full recovery
    is the first return to within `margin` of the baseline after that.
    """
    depth = np.maximum(behind.max(), ahead.max(axis=1))
    worst_since = np.maximum.accumulate(behind[::-1])[::-1]
    columns, found = len(behind) + np.arange(ahead.shape[1]), []
    for share in SHARES[:-1]:
        limit = (1 - share) * depth
        in_past = np.searchsorted(-worst_since, -limit)
        found.append(np.maximum(in_past, ((ahead > limit[:, None]) * (columns + 1)).max(axis=1)))
    close = np.clip(margin, *(share * depth for share in CLOSE_ENOUGH))
    back = (ahead <= close[:, None]) & (columns >= found[-1][:, None])
    return [*found, np.where(back, columns, columns[-1] + 1).min(axis=1)]


def chance_of_reaching(paths: Paths, level: float, by: Any, sign: int) -> float:
    """That performance is at `level` or better on some forecast date up to `by`."""
    return float((sign * paths.draws[:, paths.dates <= by] >= sign * level).any(axis=1).mean())


def _survey(paths: Paths, clock: Clock) -> Survey:
    """The baseline and the events, just as `metrics` finds them."""
    past = paths.past
    if len(past.time) == 1:  # It takes two rows to survey; the earlier one is never reported.
        time = clock.tick.at(past.time[0], [-1]).append(past.time)
        past = replace(past, time=time, performance=past.performance.repeat(2))
    return survey(past, paths.scale, clock, whole=paths.whole)
