import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from kingpost.failures.critical.design.referents import find_referents
from kingpost.failures.critical.design.seasonality import Season
from kingpost.simulate.parts import up_and_down
from tests.failures.logs import design_of, timeline_of


@given(st.integers(0, 2**32), st.floats(0, 0.3))
def test_referents_share_unit_and_hour_and_could_have_been_onsets(seed, lost):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "time": np.tile(pd.date_range("2024-03-01", periods=1500, freq="h"), 2),
            "line": np.repeat(["A", "B"], 1500),
            "x": rng.normal(size=3000),
            "failure": up_and_down(3000, 0.05, 2, rng),
        }
    )
    design = design_of(frame[rng.random(3000) >= lost], time="time", unit="line")
    log, rows = design.log, design.sample.referents
    assert log.outcome[rows[:, 0]].all()
    assert not log.outcome[rows - 1].any()
    assert (log.grid.unit[rows] == log.grid.unit[rows[:, :1]]).all()
    assert (log.times.hour.to_numpy()[rows] == log.times.hour.to_numpy()[rows[:, :1]]).all()
    assert np.mean(rows != rows[:, :1]) > 0.6


def test_a_lone_case_is_shifted_evenly_round_its_twelfth_of_the_log():
    timeline, season = timeline_of([0] * 7680), Season(1.0, np.zeros(7680, np.int8), False)
    [rows], _ = find_referents(timeline, np.array([700]), timeline.usable, season, 64, 4)
    assert rows.tolist() == [640 + (60 + 10 * shift) % 640 for shift in range(64)]


def test_units_side_by_side_shift_together_though_one_began_later():
    days = pd.DataFrame({"t": np.arange(720), "x": np.random.default_rng(0).random(720)}).assign(
        failure=lambda f: f.t == 400
    )
    design = design_of(
        pd.concat([days.assign(u="A"), days[100:].assign(u="B")]), time="t", unit="u"
    )
    first, second = design.timeline.position[design.sample.referents]
    assert first.tolist() == second.tolist()
    assert len(set(first)) > 30


def test_a_cycle_that_leaves_no_referents_is_given_up():
    timeline, season = timeline_of([0] * 600), Season(500.0, np.zeros(600, np.int8), True)
    [rows], period = find_referents(timeline, np.array([300]), timeline.usable, season, 16, 4)
    assert (period, len(set(rows))) == (1, 16)
