import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from kingpost.failures.timeline import Timeline
from kingpost.records.views.log import as_log
from tests.failures.logs import timeline_of


@given(st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans()), min_size=2, max_size=40))
def test_runs_match_a_walk_through_the_rows(cells):
    flags, usable, new_unit = np.transpose(cells)
    unit, expected = np.cumsum(new_unit), []
    for row in np.flatnonzero(flags & usable):
        if expected and expected[-1][1] == row and unit[row] == unit[row - 1]:
            expected[-1][1] += 1
        else:
            expected.append([row, row + 1])
    assert np.transpose(timeline_of(unit, usable).runs(flags)).tolist() == expected


def test_a_row_lasts_until_the_next_unless_a_gap_follows():
    hours = np.r_[0:30, 31:60, 500:530]
    log = pd.DataFrame({"t": hours, "x": hours % 3, "failure": hours % 7 == 0})
    timeline = Timeline.of(as_log(log, failure="failure", time="t"))
    assert timeline.durations[[0, 29, 58]].tolist() == [1, 2, 1]
    assert np.flatnonzero(~timeline.follows).tolist() == [0, 59]


def test_a_shift_stays_within_the_unit():
    shifted = timeline_of([0, 0, 0, 1, 1]).shifted(np.array([[1], [3]]), np.array([-2, 1, 9]))
    assert shifted.tolist() == [[0, 2, 2], [3, 4, 4]]
