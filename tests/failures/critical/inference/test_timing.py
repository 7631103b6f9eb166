import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.failures.critical.inference.timing import Timing
from tests.failures.logs import ROWS, design_of, is_on, pulses, two_causes, verdicts_of


@given(st.integers(0, 2**32))
def test_timing_matches_a_walk_from_each_onset(seed):
    log = two_causes(seed, 3000)
    state, down = (
        (log.fan | log.pump.shift(-2, fill_value=0)).to_numpy(bool),
        log.failure.to_numpy(bool),
    )
    design = design_of(log.assign(fan=state, line=log.index // 300), unit="line")
    turns = [row for row in range(3000) if row % 300 and state[row] and not state[row - 1]]
    onsets = design.episodes.onsets

    timing = Timing.of(design, is_on(2))

    lags = [[turn - onset for turn in turns if turn // 300 == onset // 300] for onset in onsets]
    assert timing.since.tolist() == [
        min((-n for n in own if n <= 0), default=np.inf) for own in lags
    ]
    assert timing.until.tolist() == [min((n for n in own if n > 0), default=np.inf) for own in lags]
    reached = [
        any(
            state[turn : onset + 1].all()
            for onset in onsets[(onsets >= turn) & (onsets // 300 == turn // 300)]
        )
        for turn in turns
    ]
    assert timing.harmless == sum(
        not (own or down[t] or down[t - 1]) for t, own in zip(turns, reached, strict=True)
    )


def after(log, rows, length=5):
    """Abnormal from so many rows after each onset."""
    return pulses((log.failure.diff() == 1).shift(rows, fill_value=False), length)


def drop(rng, size, during):
    return rng.normal(size=ROWS) - size * during


def unlogged_cause(log, rng):
    down = log.failure | log.belt
    return log.assign(failure=down, x=drop(rng, 20, pulses(down, 3))).drop(columns="belt")


EFFECTS = {
    "a row later": lambda log, rng: log.assign(x=after(log, 1)),
    "in the same row, and at other times too": lambda log, rng: log.assign(
        x=log.fan | after(log, 0)
    ),
    "in only some outages": lambda log, rng: log.assign(
        x=log.fan | pulses(after(log, 0, 1) & (rng.random(ROWS) < 0.6), 5)
    ),
    "slowly": lambda log, rng: log.assign(
        x=drop(rng, 10, log.failure.shift(fill_value=0).ewm(alpha=0.3).mean())
    ),
    "through much noise": lambda log, rng: log.assign(x=drop(rng, 4, log.failure)),
    "ahead of a late label": lambda log, rng: log.assign(
        x=drop(rng, 20, log.failure), failure=log.failure.shift(2, fill_value=0)
    ),
    "of a cause that was not logged, too": unlogged_cause,
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("effect", EFFECTS)
def test_an_effect_is_a_victim_and_hides_no_cause(effect, seed):
    log = EFFECTS[effect](two_causes(seed), np.random.default_rng(seed + 9))
    found = verdicts_of(log.drop(columns="fan"))
    assert (found["pump"], found["valve"], found["x"]) == ("critical", "critical", "victim")


def test_a_part_of_two_cut_sets_is_no_effect_though_it_turns_with_both():
    log = pd.DataFrame(np.random.default_rng(0).random((ROWS, 3)) < 0.08, columns=list("abc"))
    assert set(verdicts_of(log.assign(failure=log.a & (log.b | log.c))).values()) == {"critical"}


def test_with_no_cause_logged_an_instant_effect_cannot_be_told_from_a_sole_cause():
    log = two_causes()
    assert verdicts_of(log[["fan", "failure"]].assign(x=after(log, 0)))["x"] == "critical"


def test_a_sole_cause_that_comes_a_row_earlier_is_named():
    log = two_causes().drop(columns="valve")
    assert verdicts_of(log.assign(failure=log.pump.shift(fill_value=0)))["pump"] == "critical"
