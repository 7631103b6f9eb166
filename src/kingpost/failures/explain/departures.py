"""The ways in which a signal can depart from normal running, all on one scale.

Each gives every row a *ratio*: how far it has gone, over the most that is usual. For a reading that
is a distance, and for a state a length of time. Rows of normal running get theirs from limits that
were learnt on its other parts, which shows how often a signal departs for no reason.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from kingpost.failures.explain.window import LEAST_NORMAL, Window
from kingpost.kernels.bins import MOST_STATES
from kingpost.runtime.arrays import Array, Floats, Integers

FOLDS = 4
_SPANS = (
    1,
    5,
    25,
    125,
)  # rows of running medians, in which a lasting shift shows and a spike does not
_SPANS_IN_NORMAL = 8  # A longer span has too few independent values to set a limit by.
_USUAL_READING, _USUAL_SPELL = 0.99, 0.95  # quantiles
_FINEST = 0.005  # of its level
_RESTLESS = 0.2  # A noisy reading rests in fewer of its rows, and moves by more of its spread.
_RESETS = 0.02  # of a counter's rises
_ROWS_A_CODE, _HIGHEST_CODE = 20, 1000
_MOST_GROWTH = 10  # of the spread, with a level that has moved since normal running
_MARGIN, _FEW_SPELLS, _MARGIN_ON_FEW = 1.5, 5, 3
_NO_GLITCH = 0.002  # A spell that is so much of all normal running is usual, however rare.
_COMMON = 0.2  # Of the time. If so common a state has few spells, no length of it is unusual.
_UNSEEN = 0.25  # rows: the limit for a state that normal running never had
_MOST_RATIO = 100  # for a spell, or a new state would outweigh any reading
_FEW_NOVEL, _MOST_IF_MANY = 3, 2

Kind = Literal["level", "swing", "state", "blank", "frozen", "code"]


class Departure(NamedTuple):
    """One way in which a signal may be abnormal."""

    kind: Kind
    ratios: Floats
    """(searched rows,)"""
    in_normal: Floats
    """(normal rows,)"""
    partner: str | None = None
    """The signal in whose state this one's was out of place."""
    distances: Floats | None = None
    """(searched rows,) For a reading: how far each single row lies from the usual level."""


def of_reading(log: Floats, normal: Floats, window: Window) -> Iterator[Departure]:
    """A shift of its level, a wider swing, standing still, and a code that it never had."""
    if not len(known := normal[np.isfinite(normal)]):
        return
    yield from _shifts(log, normal, window)
    now, then = (np.diff(own, prepend=np.nan) == 0 for own in (log, normal))
    # Memory or a count of errors stands still for long, and its longest rest says nothing.
    if len(known) >= LEAST_NORMAL and then.sum() < _RESTLESS * len(known):
        yield _while_true("frozen", now, then, window)
    if (
        1 < len(codes := np.unique(known)) <= MOST_STATES
        and np.isin(codes, range(_HIGHEST_CODE)).all()
    ):
        inside = (log > codes[0]) & (log < codes[-1]) & ~np.isin(log, codes)
        if np.diff(codes).max() > 1 and len(known) >= _ROWS_A_CODE * len(codes):
            yield _while_true("code", inside, np.zeros(len(normal), bool), window)


def of_state(log: Floats, normal: Floats, window: Window, partner: str | None = None) -> Departure:
    """A state that lasts longer than it should. It holds through blanks."""
    own, usual = (pd.Series(one).ffill().fillna(-1).to_numpy().astype(int) for one in (log, normal))
    return Departure("state", *_spells(own, usual, window, _UNSEEN), partner)


def of_silence(log: Floats, normal: Floats, window: Window) -> Departure:
    """A blank that lasts longer than it should."""
    return _while_true("blank", np.isnan(log), np.isnan(normal), window)


def as_rates(log: Floats, normal: Floats) -> tuple[Floats, Floats] | None:
    """If a reading is a running total, its rises from row to row."""
    now, then = (np.diff(own, prepend=np.nan) for own in (log, normal))
    rises, falls = (np.sum(own) for own in (then > 0, then < 0))
    if rises < max(LEAST_NORMAL, _RESTLESS * len(then)) or falls > _RESETS * rises:
        return None
    return np.where(now < 0, np.nan, now), np.where(then < 0, np.nan, then)


def _shifts(log: Floats, normal: Floats, window: Window) -> Iterator[Departure]:
    """Running medians of the distance from the usual level: with its sign, and without."""
    known, before = np.isfinite(normal), log[window.before]
    centre = np.median(normal[known])
    lately = np.nanmedian(before) if np.isfinite(before).any() else centre
    # Levels move between normal running and an incident. Anything between the two is no departure.
    own = _beyond(log[window.searched], centre, lately)
    lag = min((window.stop - window.start + len(before)) // 2 + 1, len(normal) // FOLDS)
    smooth = median_filter(np.nan_to_num(normal, nan=centre), max(min(len(before), lag), 1))
    usual = _beyond(normal, centre, np.r_[np.full(lag, centre), smooth[: len(normal) - lag]])
    finest = _resolution(normal[known]) or abs(own).max() / _MOST_RATIO or 1
    positive = centre > 0 and normal[known].min() >= 0
    growth = np.clip(lately / centre, 1, _MOST_GROWTH) if positive else 1
    spans = [n for n in _SPANS if n == 1 or n <= min(len(normal) / _SPANS_IN_NORMAL, len(own))]
    views: dict[Kind, np.ufunc] = {"level": np.positive, "swing": np.abs}
    for kind, size in views.items():
        ratios, in_normal, least = np.zeros(len(own)), np.zeros(len(usual)), np.zeros(FOLDS + 1)
        for span in spans if kind == "level" else spans[1:]:
            now, then = (
                abs(median_filter(size(one), span, mode="reflect")) for one in (own, usual)
            )
            limits = _limits(then, known)
            # A longer span is no steadier than independent rows would make it.
            least = least if least.any() else limits * np.sqrt(span)
            limits = np.maximum(limits, np.maximum(least / np.sqrt(span), finest))
            ratios = np.maximum(ratios, now / limits[-1] / growth)
            in_normal = np.maximum(in_normal, then / limits[_folds(len(then))])
        yield Departure(kind, ratios, in_normal, distances=abs(own))


def _resolution(normal: Floats) -> float:
    """The least change that can mean anything. Zero for a reading that was always zero.

    One that rests or creeps shows little of its spread, so its level must give the scale.
    """
    steps = np.diff(np.unique(normal))
    creeps = len(normal) < 2 or np.median(abs(np.diff(normal))) <= _RESTLESS * normal.std()
    return float(max(steps.min() if len(steps) else 0, _FINEST * abs(np.median(normal)) * creeps))


def _beyond(values: Floats, one: float | Floats, other: float | Floats) -> Floats:
    """How far values lie outside the range between two levels. A blank lies inside."""
    inside = values.clip(np.minimum(one, other), np.maximum(one, other))
    return np.asarray(np.nan_to_num(values - inside))


def _limits(sizes: Array, known: Array) -> Floats:
    """(FOLDS + 1,) The most that is usual without each fold, and then with all."""
    stride = max(len(sizes) // 10_000, 1)
    fold, sizes, known = _folds(len(sizes))[::stride], sizes[::stride], known[::stride]
    parts = (sizes[known & (fold != left_out)] for left_out in range(FOLDS + 1))
    return np.array([np.quantile(own, _USUAL_READING) if len(own) else np.inf for own in parts])


def _folds(rows: int) -> Integers:
    return np.arange(rows) * FOLDS // max(rows, 1)


def _while_true(kind: Kind, log: Array, normal: Array, window: Window) -> Departure:
    return Departure(kind, *_spells(log.astype(int) - 1, normal.astype(int) - 1, window, 1.0))


def _spells(log: Integers, normal: Integers, window: Window, least: float) -> tuple[Floats, Floats]:
    """The ratios in the searched rows, and in normal running.

    A negative code is no state. No limit is below `least` rows.
    """
    folds = _folds(len(normal))
    now, then = _Runs.of(log[: window.stop]), _Runs.of(normal, folds)
    count = max(now.state.max(initial=0), then.state.max(initial=0)) + 1
    fold = folds[then.start]
    limits = np.array(
        [_longest(then, fold != left_out, count, least) for left_out in range(FOLDS + 1)]
    )
    own = limits[-1, now.state]
    # A new state that the log was in from its first row is how things now stand, and no event.
    first = np.flatnonzero(now.state >= 0)[:1]
    if (
        first.size
        and own[first] == least
        and (least == _UNSEEN or not now.start[first])
        and now.start[first] < window.start
    ):
        own[now.state == now.state[first]] = np.inf
    # Among many states, or where new ones keep coming, as of products or programs, one says little.
    novel = np.sum((limits[:-1] == _UNSEEN) & (limits[-1] > _UNSEEN))
    most = (
        _MOST_IF_MANY
        if novel >= _FEW_NOVEL or len(np.unique(then.state)) > MOST_STATES
        else _MOST_RATIO
    )
    in_normal = then.ratios(limits[fold, then.state], most)
    return now.ratios(own, most)[window.searched], in_normal


class _Runs(NamedTuple):
    start: Integers
    length: Integers
    state: Integers

    @classmethod
    def of(cls, codes: Integers, parts: Integers | None = None) -> "_Runs":
        """The unbroken runs of codes, which also break between `parts`."""
        breaks = np.diff(codes, prepend=-2) != 0
        start = np.flatnonzero(
            breaks if parts is None else breaks | (np.diff(parts, prepend=0) > 0)
        )
        return cls(start, np.diff(start, append=len(codes)), codes[start])

    def ratios(self, limits: Floats, most: float) -> Floats:
        """(rows,) Each spell's length over its limit, from the row in which it passes that."""
        ratios = np.repeat(np.minimum(self.length / limits, most), self.length)
        return np.asarray(
            ratios * (np.arange(len(ratios)) + 1 > np.repeat(self.start + limits, self.length))
        )


def _longest(runs: _Runs, among: Array, count: int, least: float) -> Floats:
    """(count + 1,) The longest usual spell of each state. The last, for no state, is infinite."""
    limits, total = np.append(np.full(count, least), np.inf), runs.length[among].sum()
    state, length = (own[among & (runs.state >= 0)] for own in (runs.state, runs.length))
    spells, time = np.bincount(state, minlength=count), np.bincount(state, length, count)
    seen, ordered = np.flatnonzero(spells), length[np.lexsort((length, state))]
    usual = ordered[
        (np.cumsum(spells) - spells + np.ceil(_USUAL_SPELL * (spells - 1)).astype(int))[seen]
    ]
    longest = ordered[np.cumsum(spells)[seen] - 1]
    usual = np.where(longest > _NO_GLITCH * total, longest, usual)
    on_few = np.where(time[seen] > _COMMON * total, np.inf, _MARGIN_ON_FEW)
    limits[seen] = usual * np.where(spells[seen] < _FEW_SPELLS, on_few, _MARGIN)
    return limits
