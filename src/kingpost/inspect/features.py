"""What the network sees of each column's values: alone, beside the others, and along the time."""

from collections.abc import Sequence
from itertools import takewhile
from operator import eq
from typing import Any

import numpy as np

from kingpost.inspect.columns import KINDS, Column, repeats
from kingpost.runtime.arrays import Array, Floats, Singles

ALONG_TIME = 24
"""How many of the last features need the time, and are 0 until that is chosen."""
_ROWS = 2000  # More look no different, since the invented tables have no more.
_COMPARED = 40  # columns


@np.errstate(all="ignore")  # What overflows is clipped.
def describe(columns: Sequence[Column], time: Column | None) -> Singles:
    """(columns, features), each scaled to about −1 to 1."""
    rows = [_counts(one) + _spread(one) + _order(one) + _spelling(one.texts) for one in columns]
    along = np.zeros((len(columns), ALONG_TIME)) if time is None else _along(columns, time)
    return np.asarray(np.nan_to_num(np.c_[rows, _beside(columns), along]).clip(-3, 3), np.float32)


def _log(value: Any) -> float:
    return float(np.sign(value) * np.log1p(abs(value)) / 5)


def _share(flags: Array) -> float:
    return np.count_nonzero(flags) / max(len(flags), 1)


def _correlation(one: Floats, other: Floats) -> float:
    both = np.isfinite(one + other)
    one, other = one[both], other[both]
    if not len(one):
        return 0.0
    one, other = one - one.mean(), other - other.mean()
    return float(one @ other / (np.sqrt((one @ one) * (other @ other)) or 1))


def _commonest(values: Floats) -> float:
    """The share of the values that are within a tenth of their median."""
    middle = np.sort(values)[len(values) // 2] if len(values) else 0
    return _share(np.abs(values - middle) <= abs(middle) / 10)


def _counts(column: Column) -> list[Any]:
    rows, counts = len(column.values), np.bincount(column.codes)
    shares, blank = counts / rows, 1 - len(column.known) / rows
    distinct, changes = len(counts) - (blank > 0), _share(column.codes[1:] != column.codes[:-1])
    return [
        *(column.kind == kind for kind in KINDS),
        *(len(column.parts) > 1, len(column.parts) > 2, blank, blank > 0, _log(min(rows, _ROWS))),
        *(distinct <= 1, distinct == 2, distinct == rows, _log(min(distinct, _ROWS))),
        *(distinct / rows, np.log(len(counts)) / np.log(rows + 1), shares.max()),
        *(_share(counts == 1), -shares @ np.log(shares) / np.log(len(counts) + 0.1)),
        *(counts.min() == counts.max(), changes, changes / (1 - shares @ shares + 1e-9)),
    ]


def _spread(column: Column) -> list[float]:
    blank = column.kind == "text" or not len(column.known)
    values = np.zeros(1) if blank else np.sort(column.known)
    low, middle, high = values[[0, len(values) // 2, -1]]
    deviation, gaps, is_number = values.std(), np.diff(values), not (blank or column.is_dated)
    gaps = gaps[gaps > 0]
    return [
        *(_share(values % 1 == 0), _share(values == 0), _share(values == 1), low < 0),
        *(_log(middle) * is_number, _log(high) * is_number, _log(high - low)),
        *(is_number and high <= 1, is_number and high == 100, _share(values == high)),
        is_number * deviation / (abs(middle) + deviation + 1e-9),
        (values.mean() - middle) / (deviation + 1e-9),
        (middle - low) / (high - low + 1e-9),
        is_number * (values[len(values) // 20] / middle if middle > 0 else 0),
        _commonest(gaps),
        np.log(gaps[len(gaps) // 2]) / 5 if len(gaps) and column.is_dated else 0,
        column.is_dated * _share(np.round(values * 24, 3) % 1 == 0),
        *(column.may_be(part) for part in ("year", "month", "day")),
        is_number and len(gaps) == high - low,
    ]


def _order(column: Column) -> list[float]:
    values = np.zeros(2) if column.kind == "text" or len(column.known) < 2 else column.known
    steps = np.diff(values)
    rises, falls = _share(steps > 0), _share(steps < 0)
    return [
        *(rises, falls, min(rises, falls) == 0, _share(steps == 1), _commonest(steps[steps != 0])),
        _correlation(values[1:], values[:-1]),
    ]


def _shared_prefix(texts: Sequence[str]) -> int:
    """The length of what all of them begin with, which the first and the last in order show."""
    return sum(takewhile(bool, map(eq, min(texts, default=""), max(texts, default=""))))


def _spelling(texts: Sequence[str]) -> list[float]:
    lengths, joined = [len(text.encode()) for text in texts] or [0], "".join(texts) or " "
    tests = str.isdigit, str.isupper, str.isspace, str.isalpha
    return [
        *(_log(np.mean(lengths)), _log(np.std(lengths)), max(lengths) == min(lengths)),
        *(sum(map(test, joined)) / len(joined) for test in tests),
        _shared_prefix(texts) / (min(lengths) + 1),
    ]


def _beside(columns: Sequence[Column]) -> Floats:
    """Each column's place, which others it determines, and how it ranks among those of its kind."""
    plain = [one for one in columns if len(one.parts) == 1]
    places = {one.parts[0]: place for place, one in enumerate(plain)}
    varied = [one for one in plain if 0 < one.codes.max() < len(one.codes) / 2][:_COMPARED]
    codes = np.array([one.codes for one in varied]).reshape(-1, len(columns[0].codes))
    dated = [one for one in columns if one.is_dated and one.codes.max()][:_COMPARED]
    # determines[a, b]: rows that agree in a also agree in b.
    firsts = (np.unique(one, return_index=True)[1][one] for one in codes)
    determines = np.array([(codes[:, first] == codes).all(1) for first in firsts], bool)
    peers = {kind: [one for one in plain if one.kind == kind] for kind in KINDS}
    distinct = {kind: np.array([one.codes.max() for one in peers[kind]]) for kind in KINDS}
    sizes = np.array([np.abs(one.known).mean() if len(one.known) else 0 for one in plain])
    sizes *= [one.kind == "number" for one in plain]
    rows = []
    for one in columns:
        place, alike = places[one.parts[-1]], peers[one.kind]
        rank, links = alike.index(one) if one in alike else 0, [0, 0, 0, 0]
        if one in varied:
            at = varied.index(one)
            down, up = determines[at], determines[:, at]
            links = [
                (down & ~up).sum(),
                (up & ~down).sum(),
                (down & up).sum() - 1,
                (down & up)[:at].sum(),
            ]
        gaps = [other.values - one.values for other in dated if one.is_dated and other is not one]
        rows.append(
            [
                *(place / len(plain), place == 0, place == 1, place == len(plain) - 1),
                *(
                    _log(min(len(plain), _COMPARED)),
                    len(alike) / len(plain),
                    rank == 0,
                    _log(min(rank, _COMPARED)),
                ),
                *(_share(distinct[one.kind] > one.codes.max()), _share(sizes > sizes[place])),
                *np.minimum(links, 3) / 3,
                sum(_share(gap > 0) > 10 * _share(gap < 0) for gap in gaps) / 2,
                sum(_share(gap < 0) > 10 * _share(gap > 0) for gap in gaps) / 2,
            ]
        )
    return np.array(rows, float)


def _along(columns: Sequence[Column], time: Column) -> Floats:
    """How each column bears on the `time`: as an end, as a key of series, or as a reading."""
    line, rows = time.values, len(time.values)
    shared, by_time = repeats(time.codes, 0 * time.codes), np.argsort(line, kind="stable")
    left = {one: repeats(time.codes, one.codes) if shared else 0.0 for one in columns}
    series = min(columns, key=lambda one: left[one] + 3 * one.codes.max() / rows).codes
    series = series * (shared > 0.1)
    order = by_time[np.argsort(series[by_time], kind="stable")]
    within, steps = np.diff(series[order]) == 0, np.diff(line[order])
    usual = np.median(steps[steps > 0]) if (steps > 0).any() else 1
    lengths = [one.values - line for one in columns if one.is_dated and time.is_dated]
    lengths = [one for one in lengths if _share(one > 0) > 2 * _share(one < 0)][:3]
    found = []
    for one in columns:
        values = np.zeros(rows) if one.kind == "text" else one.values
        gap = values - line if one.is_dated and time.is_dated else np.zeros(1)
        later = np.log(gap[gap > 0]) if (gap > 0).any() else np.zeros(1)
        changes = (np.diff(one.codes[order]) != 0)[within]
        grouped = by_time[np.argsort(one.codes[by_time], kind="stable")]
        same = np.diff(one.codes[grouped]) == 0
        waits = np.diff(line[grouped])[same]
        ordered = values[order]
        moves = np.sort(np.nan_to_num(np.diff(ordered)[within])) if within.any() else np.zeros(1)
        found.append(
            [
                *(
                    1,
                    one is time,
                    bool({*one.parts} & {*time.parts}),
                    shared,
                    _commonest(steps[within]),
                ),
                *(
                    _log(usual * 24) * time.is_dated,
                    left[one],
                    left[one] == 0,
                    left[one] / (shared or 1),
                ),
                *(_share(gap > 0), _share(gap < 0), later.mean() / 5, later.std() / 3),
                max((_correlation(values, length) for length in lengths), default=0),
                _share(waits < lengths[0][grouped][:-1][same]) if lengths else 0,
                *(_commonest(waits[waits > 0]), _share(same), _share(changes)),
                _log(np.nanmin(steps[within][changes], initial=1e3 * usual) / usual)
                * changes.any(),
                _correlation(ordered[1:][within], ordered[:-1][within]),
                _correlation(ordered, line[order]),
                (moves[-1] + moves[0]) / (moves[-1] - moves[0] + 1e-9),
                _log((moves[-1] - moves[0]) / (np.abs(moves).mean() + 1e-9)),
                one.codes.max() == series.max(),
            ]
        )
    return np.array(found, float)
