"""What one curve's sample paths say: when it is restored, and how much is still to be lost."""

from typing import Literal

import numpy as np
import pandas as pd

from kingpost.curves.events import CLOSE_ENOUGH
from kingpost.curves.restoration import SHARES, first_reached, restoring, without_noise
from kingpost.records.time.calendar import Step, Time
from kingpost.recovery.forecast.history import Track
from kingpost.recovery.forecast.prior.network import MEDIAN
from kingpost.runtime.arrays import Floats

State = Literal["normal", "in an event", "event ahead", "normal unknown"]
DATED = "in an event", "event ahead"
QUANTILES = 0.5, 0.1, 0.9


def baseline_of(track: Track) -> float:
    """The baseline, sign-adjusted and seasonally adjusted. NaN if the curve does not show it."""
    if track.survey.baseline.kind == "highest":
        return np.nan
    return track.ongoing.baseline if track.ongoing else float(track.survey.baseline.level[-1])


def state_of(track: Track, planned: Floats) -> State:
    """The curve's state. `planned` has (levels, leads) quantiles under the given covariates."""
    if np.isnan(baseline := baseline_of(track)):
        return "normal unknown"
    if track.ongoing:
        return "in an event"
    likely = baseline - planned[MEDIAN + 1].min(initial=baseline)
    return "event ahead" if likely > max(track.survey.baseline.least_depth[-1], 0) else "normal"


def restoration_times(track: Track, leads: Floats, paths: Floats) -> Floats:
    """(shares, draws) In steps from the last row: negative if past, and infinite if never.

    A path that falls further than the curve has is measured from its own trough.
    """
    survey, baseline, event = track.survey, baseline_of(track), track.ongoing
    rows = slice(event.start if event else -1, None)
    shortfall, time = baseline - track.value[rows], track.time[rows] - track.time[-1]
    outline = baseline - survey.outlines[-1][-len(shortfall) :] if event else shortfall
    past, trough = restoring(shortfall, np.r_[outline, shortfall[len(outline) :]])
    so_far, times = past[trough], np.r_[0, leads]
    before = np.tile(shortfall[[-min(2, len(shortfall)), -1]], (len(paths), 1))
    ahead = without_noise(np.c_[before, baseline - paths])[:, 1:]
    # The event lasts at least until the likeliest path's trough, and then until it is all but over.
    turn = int(np.median(ahead[:: len(ahead) // 100 + 1], axis=0).argmax())
    close = np.clip(
        survey.baseline.margin[-1],
        *np.multiply.outer(CLOSE_ENOUGH, np.maximum(ahead[:, turn], so_far)),
    )
    over = first_reached(times, ahead, close, turn)
    during = np.where(times <= over[:, None], ahead, -np.inf)
    deeper = during.max(axis=1) > so_far
    depth = np.where(deeper, during.max(axis=1), so_far)
    since = np.where(deeper, during.argmax(axis=1), 0)
    # As in `find_events`, it ends on its baseline if it soon gets there, or else once it is close.
    back = first_reached(times, ahead, 0.0, np.maximum(since, turn))
    found = [np.where(back <= 2 * over - time[0] + 2, back, over)]
    for share in SHARES[-2::-1]:
        reached = first_reached(times, ahead, (1 - share) * depth, since)
        [already] = first_reached(time, past, (1 - share) * so_far, trough)
        # A second wave undoes a share that was restored, and it is then due again.
        if event and np.isfinite(already) and shortfall[-2:].min() <= (1 - share) * so_far:
            reached = np.where(deeper, reached, already)
        found.append(np.minimum(reached, found[-1]))
    return np.array(found[::-1])


def dates_at(track: Track, step: Step, leads: Floats) -> list[Time]:
    """The first row, past or to come, at or after each lead. None for an infinite one."""
    leads, last = leads - 1e-6, track.curve.time[-1]
    dates: pd.Index = track.curve.time[
        (track.time - track.time[-1]).searchsorted(leads.clip(max=0))
    ]
    later = step.at(last, np.ceil(np.where(np.isinf(leads), 0, leads.clip(0))))
    return [
        None if np.isinf(lead) else ahead if lead > 0 else past
        for lead, past, ahead in zip(leads, dates, later, strict=True)
    ]


def losses(track: Track, dates: pd.Index, factor: Floats, paths: Floats) -> Floats:
    """(draws,) Each path's loss up to the last of `dates`, weighted by the seasonal `factor`."""
    baseline = baseline_of(track)
    now = (baseline - track.value[-1]) * track.survey.pattern.factor[-1]
    shortfall = np.c_[np.full(len(paths), now), (baseline - paths) * factor].clip(0)
    return np.asarray(
        np.trapezoid(shortfall, track.survey.clock.elapsed(track.curve.time[-1:].append(dates)))
    )
