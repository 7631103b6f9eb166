"""The four stages around an event, and where the curve settles after it."""

from typing import Literal, NamedTuple

import numpy as np

from kingpost.curves.events import Event
from kingpost.runtime.arrays import Floats

Outcome = Literal["above", "at", "below"]

_SAME_LEVEL = 0.05  # Of the depth.
_FEWEST_FLAT_ROWS = 5


class Stages(NamedTuple):
    """The rows at which the stages begin, and that at which the last ends."""

    prepare: int
    absorb: int
    recover: int
    adapt: int | None
    """None while the curve is still on its way."""
    end: int
    settled: float | None
    outcome: Outcome | None


def mark_stages(values: Floats, events: list[Event], jitter: float) -> list[Stages]:
    """Preparing and adapting last as long as the event itself, or until its neighbours."""
    marked = []
    for number, event in enumerate(events):
        length = event.end - event.start
        before = events[number - 1].end if number else 0
        after = events[number + 1].start if number + 1 < len(events) else len(values) - 1
        depth = event.baseline - values[event.trough]
        same = max(_SAME_LEVEL * depth, 2 * jitter)
        adapt = event.recovered
        if adapt is None:
            adapt = _levels_off(values, event, same)
        end = min(after, event.end + length)
        settled, outcome = None, None
        if adapt is not None:
            settled = float(np.median(values[adapt : end + 1]))
            outcome = _outcome(settled - event.baseline, same)
        prepare = min(max(before, event.start - length), event.start)
        marked.append(Stages(prepare, event.start, event.trough, adapt, end, settled, outcome))
    return marked


def _levels_off(values: Floats, event: Event, same: float) -> int | None:
    """The row from which an unfinished event stays level, if that is its last third or more."""
    rows = (event.end - event.start) // 3
    if rows < _FEWEST_FLAT_ROWS or event.end - rows < event.trough:
        return None
    early, late = map(np.median, np.array_split(values[event.end - rows : event.end + 1], 2))
    if abs(late - early) > same / 4:
        return None
    return event.trough + int(np.argmax(values[event.trough : event.end + 1] >= early - same / 2))


def _outcome(change: float, same: float) -> Outcome:
    return "at" if abs(change) <= same else "above" if change > 0 else "below"
