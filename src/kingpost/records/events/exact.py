"""The exact times behind a log's rows, from which its counts and hours are taken."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from kingpost.kernels.bins import MISSING, MOST_STATES, Binned
from kingpost.records.events.grid import Grid, Spells, Track, choose_step, held_track, shown_records
from kingpost.records.labels import same_state
from kingpost.runtime.arrays import Array, Flags, Floats, Integers

# A wait of three long steps is a gap, if long steps are at most half as long again as short ones.
# Otherwise the log is written on change, and a far longer wait is still a quiet spell.
_GAP, _EVEN, _GAP_ON_CHANGE = 3, 1.5, 30
_FEWEST_ROWS = 20  # Fewer cannot show at what rate they were written.
_ON_CHANGE = 0.75  # of the rows differ from the last
_UNEVEN = 0.25  # of the rows, or of the time, lie at another rate than the usual one


@dataclass(frozen=True, eq=False)
class Exact:
    """A log's grid, and what happened at which exact times."""

    grid: Grid
    tracks: Mapping[str, Track]
    outages: Spells | None
    stops: Mapping[str, Track] = field(default_factory=dict)
    """By cause: its events that the list itself marks as failures, if there are several causes."""

    def spells(self, name: str, states: Collection[str]) -> Spells | None:
        """Those of a signal in any of some states. None unless its state is always known."""
        if (track := self.tracks.get(name)) is None or pd.isna(track.state).any():
            return None
        own = [one for one in set(track.state) if any(same_state(one, state) for state in states)]
        return self.grid.spells(track, np.isin(track.state, own))

    def spread(self, spells: Spells) -> Floats:
        """(rows,) The spells' time in steps, shared evenly among the rows that show each."""
        return self.shared(spells, (spells.end - spells.start) / self.grid.step)

    def shared(self, spells: Spells, amounts: Floats) -> Floats:
        """(rows,) An amount for each spell, shared likewise."""
        counts = spells.stop - spells.first
        each = amounts / counts
        rows = np.repeat(spells.stop - np.cumsum(counts), counts) + np.arange(counts.sum())
        return np.asarray(np.bincount(rows, np.repeat(each, counts), len(self.grid)), np.float64)


def find_gaps(waits: Floats) -> Flags:
    """Which waits from row to row are gaps in the record. A slower rate of logging is none."""
    short, long = np.quantile(waits, [0.2, 0.8])
    usual = np.maximum(long, median_filter(waits, 5, mode="mirror"))
    return np.asarray(waits > (_GAP * usual if long <= _EVEN * short else _GAP_ON_CHANGE * usual))


class Evened(NamedTuple):
    """A log of states whose rows were uneven, on a grid."""

    exact: Exact
    signals: Binned
    rows: Integers
    """The row of the log that each one takes its outcome from."""


def evened(
    signals: Binned, failed: Flags, usable: Flags, unit: Array, time: Floats, dated: bool
) -> Evened | None:
    """A log of states that is written on change, or at a rate that changes; None for any other."""
    waits, within = np.diff(time), np.diff(unit) == 0
    if np.sum(waits[within] > 0) < _FEWEST_ROWS or any(
        len(bins) > MOST_STATES for bins in signals.bins
    ):
        return None
    breaks = ~within | find_gaps(
        np.where(within, waits, usual := np.median(waits[within & (waits > 0)]))
    )
    off_rate = ~breaks & ((waits > _EVEN * usual) | (waits < usual / _EVEN))
    if (
        max(off_rate.sum() / np.sum(~breaks), waits[off_rate].sum() / waits[~breaks].sum())
        < _UNEVEN
    ):
        return None
    label, changed = np.where(usable, failed, -1), np.zeros(len(waits), bool)
    for codes in (label, *signals.codes):
        changed |= codes[1:] != codes[:-1]
    breaks = ~within if changed[within].mean() > _ON_CHANGE else breaks
    stretch, changes = np.r_[0, np.cumsum(breaks)], time[1:][changed & ~breaks]
    begins, lasts = time[np.r_[True, breaks]], time[np.r_[breaks, True]]
    step = choose_step(changes, np.diff(changes), lasts - begins, len(signals.names), dated)
    grid = Grid.over(begins, lasts + step, step, changes, len(signals.names), "the log")
    at, own = grid.rows_from(stretch, time), grid.stretch
    tracks, codes = {}, np.empty((len(signals.names), len(grid)), np.uint8)
    for name, bins, old, new in zip(signals.names, signals.bins, signals.codes, codes, strict=True):
        known = np.where(old == MISSING, -1, old.astype(int))
        new[:] = old[shown_records(known, at, own, True)]
        track = held_track(stretch, time, known)
        states = np.array([*map(str, bins.values), None])
        tracks[name] = track._replace(state=states[track.state])
    outcome = held_track(stretch, time, label)
    exact = Exact(grid, tracks, grid.spells(outcome, outcome.state == 1))
    return Evened(
        exact, Binned(signals.names, signals.bins, codes), shown_records(label, at, own, True)
    )
