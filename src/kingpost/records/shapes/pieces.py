"""Stops that a logger cut into pieces, at each change of shift or at midnight."""

import numpy as np
import pandas as pd

from kingpost.records.part import intervals_of, moved
from kingpost.records.time.clock import SECOND, Clock
from kingpost.runtime.arrays import Array
from kingpost.runtime.spans import DAY, HOUR, MINUTE


def link(events: pd.DataFrame, clock: Clock, notes: list[str]) -> None:
    """Add a column `stop` to the events: the position of the first piece of each one's stop.

    A row continues another of the same unit and cause if it starts just as that one ends. An
    inclusive end, such as 23:59, is moved on to it. The events must be sorted by unit and start.
    Appends to `notes`.
    """
    times = intervals_of(events)
    slack = MINUTE * SECOND * clock.dated
    cause = events.cause.cat.codes.to_numpy(np.int32)
    near = ~times.sweep(cause, pause=slack)[0]
    near[times.previous(cause)[near]] = True
    near &= times.end > times.start
    pieces = events[near].assign(row=np.flatnonzero(near))
    pieces["cut"] = _exclusive(pieces.end.to_numpy(), clock)
    keys = ["unit", "cause", "failed", "time", "turn"]

    def edges(column: str) -> pd.DataFrame:
        timed = pieces.rename(columns={column: "time"})
        return timed.assign(turn=timed.groupby(keys[:-1], observed=True).cumcount())[[*keys, "row"]]

    ends = pd.concat([edges("end"), edges("cut")]).drop_duplicates()
    links = ends.merge(edges("start"), on=keys).drop_duplicates("row_x").drop_duplicates("row_y")
    first = np.arange(len(events), dtype=np.int32)
    first[links.row_y] = links.row_x
    while (first != first[first]).any():
        first = first[first]
    events["stop"] = first
    if len(links):
        events.loc[links.row_x, "end"] = links.time.to_numpy()
        notes.append(
            f"{len(links):,} row(s) only continue a stop of the same cause, and count with it."
        )


def rejoined(pieces: pd.DataFrame) -> pd.DataFrame:
    """One row for each `stop` of the linked pieces, with their costs summed. Uses them up."""
    if (is_first := pieces.stop == np.arange(len(pieces), dtype=np.int32)).all():
        return pieces
    parted = np.zeros(len(pieces), bool)
    parted[pieces.stop[~is_first]] = True
    stops = pieces[parted | ~is_first].groupby("stop")
    whole, firsts = moved(pieces, np.flatnonzero(is_first)), np.flatnonzero(parted[is_first])
    for name, joined in {"end": stops.end.max(), "cost": stops.cost.sum(min_count=1)}.items():
        whole.iloc[firsts, list(whole).index(name)] = joined.to_numpy()
    return whole


def _exclusive(ends: Array, clock: Clock) -> Array:
    """Round inclusive end times up: 23:59 to midnight, and 13:59:59 to 14:00."""
    if not clock.dated:
        return ends
    finite = np.where(np.isfinite(ends), ends, 0)
    local = Clock(True).line(clock.local(finite), "")
    to_midnight, to_hour = (-local % (size * SECOND) for size in (DAY, HOUR))
    return np.asarray(
        ends
        + np.select([to_midnight <= MINUTE * SECOND, to_hour <= SECOND], [to_midnight, to_hour])
    )
