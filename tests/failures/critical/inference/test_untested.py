"""What differs only between units, periods or times of day."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.false_alarms import timetables
from kingpost import find_critical, tables


def fleet(units=24, seed=0):
    """Units of which those in batch 2 fail six times as often."""
    rng, unit = np.random.default_rng(seed), np.repeat(np.arange(units), 300)
    log = pd.DataFrame({"unit": unit, "day": np.tile(np.arange(300), units), "batch": unit % 3 + 1})
    failure = rng.random(len(log)) < np.where(log.batch == 2, 0.03, 0.005)
    return log.assign(noise=rng.normal(size=len(log)), failure=failure)


def rows_of(log, **options):
    return find_critical(log, failure="failure", **options).components.set_index("name")


def test_a_batch_is_named_though_its_number_lies_between_the_others():
    row = rows_of(fleet(), unit="unit", time="day").loc["batch"]
    assert (row.verdict, row.role, row.risk_when) == ("critical", "attribute", "is 2")
    assert row.downtime_share == pytest.approx(1 - 0.005 / (0.04 / 3), abs=0.12)


def test_a_register_gives_the_same_as_a_column():
    log = fleet()
    joined = tables.add_attributes(
        log.drop(columns="batch"), log[["unit", "batch"]][::-300], unit="unit"
    )
    assert rows_of(joined, unit="unit", time="day").risk_when["batch"] == "is 2"


def test_one_bad_unit_does_not_condemn_its_batch():
    log = fleet()
    log["failure"] = np.random.default_rng(1).random(len(log)) < np.where(log.unit == 1, 0.3, 0.005)
    assert rows_of(log, unit="unit", time="day").verdict["batch"] == "no evidence"


def test_a_site_that_mostly_got_the_bad_batch_is_explained_by_it():
    log = fleet(60)
    site = np.where((log.batch == 2) ^ (log.unit % 10 == 0), "north", "south")
    verdicts = rows_of(log.assign(site=site), unit="unit", time="day").verdict
    assert (verdicts["batch"], verdicts["site"]) == ("critical", "bystander")


def test_three_units_cannot_test_an_attribute():
    row = rows_of(fleet(3), unit="unit", time="day").loc["batch"]
    assert (row.verdict, np.isnan(row.p_value)) == ("not tested", True)


def drifting():
    rng, wear = np.random.default_rng(0), np.linspace(0, 10, 1500)
    log = pd.DataFrame({"wear": wear + rng.normal(0, 0.05, 1500), "fan": rng.random(1500) < 0.1})
    return log.assign(failure=rng.random(1500) < 0.002 * np.exp(wear / 2))


def test_a_lone_drift_is_not_tested_and_failures_are_said_to_rise():
    result = find_critical(drifting(), failure="failure")
    assert (result.named, result.components.set_index("name").verdict["wear"]) == ([], "not tested")
    assert "wear (failures rise with time" in result.summary()


def test_two_drifts_cannot_be_told_from_the_calendar():
    log = drifting()
    log["odometer"] = np.random.default_rng(1).exponential(size=len(log)).cumsum()
    assert set(rows_of(log).verdict[["wear", "odometer"]]) == {"not tested"}


def test_wear_that_is_renewed_twice_a_year_is_named_among_others_as_slow():
    days, named = np.arange(2000), []
    log = pd.DataFrame({f"w{life}": days % life / life for life in (130, 170, 220, 290)})
    for rng in map(np.random.default_rng, range(10)):
        failure = rng.random(2000) < 0.2 * log.w220**3
        named += find_critical(log.assign(failure=failure), failure="failure").named
    # Three false names in ten logs would come once in a hundred times, at the rate of 5%.
    assert named.count("w220") == 10 >= len(named) - 2


def test_a_nightly_job_in_hourly_rows_cannot_be_told_from_the_hour():
    rng, time = np.random.default_rng(0), pd.date_range("2024", periods=2400, freq="h")
    log = pd.DataFrame({"time": time, "backup": time.hour == 2, "fan": rng.random(2400) < 0.1})
    result = find_critical(
        log.assign(failure=log.backup & (rng.random(2400) < 0.5)), failure="failure"
    )
    assert result.components.set_index("name").verdict.to_dict() == {
        "backup": "not tested",
        "fan": "no evidence",
        "time": "set aside",
    }
    assert "100% of failures come with it" in result.summary()


def test_a_job_that_keeps_time_with_failures_to_the_minute_is_named():
    log = timetables(np.random.default_rng(0))
    minute = log.index % 1440
    job = minute == np.bincount(minute[log.failure]).argmax()
    assert find_critical(log.assign(job=job), failure="failure").named == ["job"]


def test_two_bad_units_of_one_model_are_too_few_to_test_and_not_no_evidence():
    log = (
        fleet(20)
        .drop(columns="batch")
        .assign(model=lambda own: own.unit // 2 % 5 * (own.unit < 10))
    )
    log["failure"] = (log.model == 4) & (np.random.default_rng(0).random(len(log)) < 0.1)
    assert rows_of(log, unit="unit", time="day").verdict["model"] == "not tested"
