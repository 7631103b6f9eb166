"""Gaps in a curve that are too long to draw a line across."""

from itertools import pairwise

import numpy as np

from kingpost.curves.baseline import Baseline
from kingpost.curves.events import Event, find_events
from kingpost.runtime.arrays import Flags, Floats

_MOST_BRIDGED = 1 / 3  # of the time for which the event was seen


def split_at_gaps(
    times: Floats, values: Floats, baseline: Baseline, events: list[Event], gaps: Flags
) -> tuple[list[Event], Flags]:
    """The events, cut at each gap that is long beside what was seen of them; and those gaps.

    `gaps` has an entry for each pair of neighbouring rows. Before such a gap an event has no known
    recovery, and after it no known start. A shorter gap is still bridged.
    """
    spacings, unseen = np.diff(times), np.zeros(len(gaps), bool)
    for event in events:
        rows = slice(event.start, event.end)
        seen = spacings[rows] @ ~gaps[rows]
        unseen[rows] |= gaps[rows] & (spacings[rows] > _MOST_BRIDGED * seen)
    if not unseen.any():
        return events, unseen
    found = []
    for first, stop in pairwise([0, *np.flatnonzero(unseen) + 1, len(times)]):
        rows = slice(int(first), int(stop))
        part = baseline.take(rows)
        if stop - first > 1:
            found += [
                _moved(one, rows.start) for one in find_events(times[rows], values[rows], part)
            ]
    return found, unseen


def _moved(event: Event, rows: int) -> Event:
    """An event of a part of the curve, in the rows of the whole."""
    recovered = None if event.recovered is None else event.recovered + rows
    return event._replace(
        start=event.start + rows,
        trough=event.trough + rows,
        recovered=recovered,
        end=event.end + rows,
    )
