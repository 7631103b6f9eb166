"""Each way in which a cause may act, planted among signals that wander and follow the day."""

import numpy as np
import pandas as pd
import pytest

from kingpost import find_critical
from kingpost.simulate.parts import wandering
from tests.failures.logs import ROWS, pulses


def signals(seed=0):
    rng, day = np.random.default_rng(seed), np.sin(np.arange(ROWS) * np.pi / 12)
    log = pd.DataFrame(
        wandering((8, ROWS), 0.9, rng).T + day[:, None] / 2, columns=list("abcdefgh")
    )
    log["a"] += (8 * rng.normal(size=ROWS) * (rng.random(ROWS) < 0.02)) / 3
    return log.assign(time=pd.date_range("2024", periods=ROWS, freq="h"))


def with_failures(log, rate, seed=0):
    rate = np.asarray(rate, float)
    chance = 100 * (0.85 * rate / rate.sum() + 0.15 / ROWS)
    return log.assign(failure=np.random.default_rng([seed, 1]).random(ROWS) < chance)


WAYS = {
    "a threshold": (lambda x: x.b > 1.85, "b", "above 1.8"),
    "a band": (lambda x: abs(x.b) > 2.25, "b", "below -2.2"),
    "a delay": (lambda x: x.b.shift(17) > 1.9, "b", "17 hours earlier"),
    "a window": (lambda x: pulses((x.b > 2.6) & (x.b.shift() <= 2.6), 15), "b", "within the last"),
    "a jump": (lambda x: x.a.diff() > 2, "a", "rises by 2"),
    "degrees": (lambda x: np.exp(1.2 * x.b), "b", "above"),
    "a pair": (lambda x: (x.b > 1) & (x.c < -0.8), "bc", "below -0.8"),
    "disagreement": (lambda x: abs(x.b - x.c) > 3, "bc", "disagrees with"),
}


@pytest.mark.parametrize("way", WAYS)
def test_each_way_of_acting_is_found_and_put_in_words(way):
    rate, causes, words = WAYS[way]
    result = find_critical(with_failures(signals(), rate(signals())), failure="failure")
    assert set(result.named) == set(causes)
    assert words in " ".join(result.components.risk_when.dropna())


def test_two_sensors_of_one_quantity_matter_only_when_they_disagree():
    log = signals()
    log["c"] = log.b + 0.15 * signals(1).d
    result = find_critical(with_failures(log, abs(log.b - log.c) > 0.33), failure="failure")
    assert set(result.named) == {"b", "c"}


def test_the_seed_changes_no_verdict():
    log = with_failures(signals(), np.exp(0.5 * (signals().b + signals().c)))
    found = [find_critical(log, failure="failure", seed=seed).components for seed in range(3)]
    for other in found[1:]:
        pd.testing.assert_frame_equal(
            *(own[["name", "verdict", "p_value"]] for own in (found[0], other))
        )


def test_a_twin_stands_in_for_the_likeliest_and_is_no_bystander():
    log = signals()
    log = with_failures(log.assign(twin=log.b + 0.03 * signals(1).d), np.exp(1.2 * log.b))
    result = find_critical(log, failure="failure")
    table, (named,) = result.components.set_index("name"), result.named
    (other,) = {"b", "twin"} - {named}
    assert (table.verdict[other], table.stand_ins[named]) == ("stand-in", (other,))
    assert f"tell {named} from {other}" in result.summary()
