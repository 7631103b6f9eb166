"""The arithmetic of intervals, against sets of whole hours."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kingpost.records.time.intervals import Intervals, search

ROWS = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 30), st.integers(1, 9)), max_size=8)


def made(rows):
    unit, start, length = np.array(rows, float).reshape(-1, 3).T
    return Intervals.sorted(Intervals(unit.astype(int), start, start + length))


def hours(intervals):
    rows = zip(intervals.unit, intervals.start, intervals.end, strict=True)
    return {(unit, hour) for unit, start, end in rows for hour in range(int(start), int(end))}


@given(ROWS, ROWS)
def test_merging_cutting_and_overlap(ours, theirs):
    windows, events = made(ours).merged(), made(theirs)
    assert (hours(windows), windows.lengths.sum()) == (hours(made(ours)), len(hours(windows)))
    assert hours(windows.within(events.merged())) == hours(windows) & hours(events)
    assert hours(windows.without(events)) == hours(windows) - hours(events)
    shared = [len(hours(events[k : k + 1]) & hours(windows)) for k in range(len(events))]
    assert windows.overlap(events).tolist() == shared
    assert windows.meets(events).tolist() == [count > 0 for count in shared]


@given(ROWS, ROWS, st.booleans())
def test_search_counts_the_earlier_pairs(ours, theirs, inclusive):
    among, wanted = made(ours), made(theirs)
    pairs = list(zip(among.unit, among.start, strict=True))
    counts = [
        sum(pair <= one if inclusive else pair < one for pair in pairs)
        for one in zip(wanted.unit, wanted.start, strict=True)
    ]
    found = search(among.unit, among.start, wanted.unit, wanted.start, inclusive=inclusive)
    assert found.tolist() == counts


@given(ROWS, st.integers(0, 3))
def test_a_sweep_by_kind_sees_only_the_earlier_intervals_of_that_kind(rows, pause):
    events = made(rows)
    kinds = events.lengths.astype(int) % 2
    series = events.unit * 2 + kinds
    reach = [events.end[:k][series[:k] == series[k]].max(initial=-np.inf) for k in range(len(rows))]
    opens, found = events.sweep(kinds, pause)
    assert found.tolist() == reach
    assert opens.tolist() == (events.start > np.add(reach, pause)).tolist()
