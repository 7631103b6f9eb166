"""New rows, joined to the record that a model was learnt from."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from kingpost.failures.risk.service import FIRST_EVENT, Moments, Service, Trace
from kingpost.files.cells import word
from kingpost.records.time.intervals import Intervals
from kingpost.runtime.arrays import Floats, Integers


def find_units(old: Service, new: Service, numbered: bool) -> Integers:
    """Each new unit's place in the old record, by its name; or -1.

    In a log with `numbered` times, a name may be used again for a new item. So a unit is the same
    only if it was still running, and its times have not gone back.
    """
    names = pd.Index(old.names.map(word))
    if not names.is_unique:
        return np.full(len(new.names), -1)
    place: Integers = names.get_indexer(pd.Index(new.names.map(word)))
    if not numbered:
        return place
    running = ~old.is_down(Moments(np.arange(len(names)), old.last_seen))
    return np.where(running[place] & (new.last_seen >= old.last_seen[place]), place, -1)


def join(
    old: Service, new: Service, place: Integers, *, is_list: bool, numbered: bool, labelled: bool
) -> Service:
    """Append new rows to a record. Old units keep their indices, and new ones follow.

    Only the units that the new rows cover get a finite `last_seen`, and so are scored. The new time
    counts as failure-free only if the rows are `labelled`, and so would show a failure.
    """
    fresh = place < 0
    place = np.where(fresh, len(old.names) + np.cumsum(fresh) - 1, place)
    attributes = pd.concat([old.attributes.drop(place[~fresh]), new.attributes.set_axis(place)])
    born = new.born[fresh]
    if FIRST_EVENT in attributes:
        firsts = pd.Series(born - old.extent[0], place[fresh])
        attributes[FIRST_EVENT] = attributes[FIRST_EVENT].fillna(firsts)
    elif is_list:  # A unit with no event so far was in service all the same.
        born = np.minimum(born, old.extent[0])
    elif numbered and np.ptp(old.born) == 0:
        born = np.minimum(born, old.born[0])
    born = np.r_[old.born, born]
    if is_list:
        last_seen, windows = _listed_until(old, born, place, float(new.last_seen.max()))
    else:
        last_seen = np.full(len(born), -np.inf)
        last_seen[place], windows = (
            new.last_seen,
            replace(new.windows, unit=place[new.windows.unit]),
        )
    outages, modes = _outages(old, replace(new.outages, unit=place[new.outages.unit]), new.modes)
    return replace(
        old,
        names=old.names.append(new.names[fresh]),
        born=born,
        last_seen=last_seen,
        count=np.ones(len(born)),
        attributes=attributes.sort_index(),
        windows=Intervals.union(old.windows, windows) if labelled else old.windows,
        outages=outages,
        modes=modes,
        rows=None if new.rows is None else _renumbered(Trace(new.rows, None), place).moments,
        signals={name: partial(_read, new, name, place) for name in new.signals},
    )


def carried_on(old: Service, until: float) -> Service:
    """Extend a list's record to the time `until`, with no further events."""
    last_seen, windows = _listed_until(old, old.born, np.empty(0, int), until)
    outages, modes = _outages(old, old.outages[:0], old.modes[:0])
    windows = Intervals.union(old.windows, windows)
    return replace(old, last_seen=last_seen, windows=windows, outages=outages, modes=modes)


def _listed_until(
    old: Service, born: Floats, listed: Integers, until: float
) -> tuple[Floats, Intervals]:
    """When each unit is last seen, and the new windows. A list covers units with no event too."""
    serving = np.union1d(listed, np.flatnonzero(old.last_seen >= old.extent[1]))
    last_seen = np.full(len(born), -np.inf)
    last_seen[serving] = until
    since = np.where(serving < len(old.names), old.extent[1], born[serving])
    windows = Intervals(serving, since, last_seen[serving])
    return last_seen, windows[windows.lengths > 0]


def _outages(old: Service, new: Intervals, modes: pd.Index) -> tuple[Intervals, pd.Index]:
    """Merge old and new outages, with their modes. An open one ends unless the new rows go on."""
    ends = np.minimum(old.outages.end, old.last_seen[old.outages.unit] + old.tick)
    closed = replace(old.outages, end=ends)
    order = np.lexsort((np.r_[closed.start, new.start], np.r_[closed.unit, new.unit]))
    both = Intervals.sorted(closed, new)
    return both.merged(), old.modes.append(modes)[order][both.sweep()[0]]


def _read(new: Service, name: str, place: Integers) -> Trace:
    return _renumbered(new.signals[name](), place)


def _renumbered(trace: Trace, place: Integers) -> Trace:
    (unit, time), values = trace
    rows = np.argsort(place[unit], kind="stable")
    return Trace(
        Moments(place[unit][rows], time[rows]), None if values is None else values.take(rows)
    )
