"""Causes of the kinds that real records hold, each in a small log with a planted answer."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import kingpost
from benchmarks.false_alarms import PLANTS, names_any
from kingpost import InputError, choose_hardening, find_critical, tables
from kingpost.simulate.parts import up_and_down
from tests.failures.logs import ROWS, pulses, two_causes

HOURS = pd.date_range("2024", periods=ROWS, freq="h")


def rows_of(log, **options):
    return find_critical(log, failure="failure", **options).components.set_index("name")


def harden(log, **options):
    return choose_hardening(log, failure="failure", **{"count": 2} | options)


@pytest.mark.parametrize("name", ["batch", "wear", "duty", "repairs"])
def test_the_plants_of_maintenance_records(name):
    plant = kingpost.simulate_plant(name, seed=2)
    roles = {role: role for role in ("failure", "time", "unit") if role in plant.data}
    assert set(find_critical(plant.data, **roles).named) == set(plant.truth["critical"])


def test_each_mode_gets_its_own_warnings_with_their_lead():
    log = kingpost.simulate_plant("modes").data
    result = find_critical(log, failure="failure", failed_when="!=ok", time="time")
    found = {(row["mode"], row["name"], row["lead"]) for row in result.to_dict()["modes"]}
    assert found == {
        ("mode1", "C1", 24),
        ("mode2", "C2", 12),
        ("mode3", "C3", 6),
        ("mode3", "C4", 6),
    }


def test_a_threshold_on_a_count_makes_no_modes():
    log = two_causes()
    log["failure"] *= 1 + log.index % 3
    assert find_critical(log, failure="failure", failed_when=">0").modes is None


def test_a_label_that_runs_ahead_is_noticed_and_a_tolerance_mends_it():
    log = two_causes().assign(time=HOURS)
    log["failure"] = log.failure.shift(-2, fill_value=0)
    result = find_critical(log, failure="failure")
    assert (result.named, result.clock_lag) == ([], 2)
    assert "--tolerance 2" in result.summary()
    for tolerance in (2, "2h", "90min"):
        assert set(find_critical(log, failure="failure", tolerance=tolerance).named) == {
            "pump",
            "valve",
        }
    with pytest.raises(InputError, match="number of steps"):
        find_critical(log, failure="failure", tolerance="soon")


@pytest.mark.parametrize("seed", range(4))
def test_both_halves_of_a_pair_are_named_from_eight_episodes(seed):
    rng = np.random.default_rng(seed)
    log = pd.DataFrame({name: up_and_down(4000, 0.025, 5, rng) for name in ("a", "b", "fan")})
    log["failure"] = log.a & log.b
    ninth = np.flatnonzero(np.diff(log.failure * 1) > 0)[8]
    assert set(find_critical(log[:ninth], failure="failure").named) >= {"a", "b"}


def test_three_of_thirty_are_mostly_found_from_a_dozen_episodes():
    found = []
    for rng in map(np.random.default_rng, range(12)):
        log = pd.DataFrame([up_and_down(ROWS, 0.0039, 8, rng) for _ in range(30)]).T.add_prefix("c")
        log = log.assign(failure=log.c0 | log.c1 | log.c2, time=HOURS)
        end = np.flatnonzero(np.diff(log.failure * 1) > 0)[12]
        found.append(
            len({"c0", "c1", "c2"} & set(find_critical(log[:end], failure="failure").named))
        )
    assert np.mean(found) >= 2.3


def test_two_switches_that_must_agree_share_the_blame_and_cannot_be_hardened():
    log = pd.DataFrame(
        (np.random.default_rng(0).random((ROWS, 2)) < 0.02).cumsum(0) % 2, columns=["a", "b"]
    )
    log["failure"] = np.where(log.a != log.b, "down", "up")
    assert rows_of(log).downtime_share.tolist() == pytest.approx([1, 1], abs=0.01)
    assert set(rows_of(log).risk_when) == {"disagrees with a", "disagrees with b"}
    assert harden(log).chosen == ()


def test_too_few_failures_test_nothing_and_point_to_downtime():
    log = two_causes()
    result = find_critical(log[: np.flatnonzero(np.diff(log.failure) > 0)[2]], failure="failure")
    assert "no evidence" not in set(result.components.verdict)
    assert "kingpost downtime" in result.summary()


def test_every_measure_uses_the_state_in_which_risk_rises():
    log = two_causes()
    plain = rows_of(log).loc["pump"]
    worded = np.select([log.pump == 1, log.fan == 1], ["JAM", "STOPPED"], "RUN")
    own = rows_of(log.assign(pump=worded)).loc["pump"]
    assert (own.risk_when, own.failures, own.mttr) == ("is JAM", plain.failures, plain.mttr)
    assert own.birnbaum == pytest.approx(plain.birnbaum, abs=0.01)


def test_an_alias_does_not_dilute_an_importance():
    log = two_causes()
    table, alone = rows_of(log.assign(alias=log.pump)), rows_of(log).birnbaum["pump"]
    assert table.birnbaum[["pump", "alias"]].tolist() == pytest.approx([alone] * 2, abs=0.01)


def test_a_blank_is_not_taken_for_sound():
    log = two_causes()
    patchy = log.assign(pump=log.pump.mask(np.random.default_rng(1).random(ROWS) < 0.3))
    assert harden(patchy).downtime_avoided > 0.95
    late = find_critical(log.assign(pump=log.pump.mask(log.index < ROWS / 2)), failure="failure")
    assert late.components.set_index("name").birnbaum["pump"] > 0.95
    assert any("Blanks hide the state of pump" in note for note in late.notes)


def test_a_repair_is_not_blamed_whatever_it_is_called():
    table = rows_of(kingpost.simulate_plant("repairs").data)
    assert set(table.role[["C5", "C6", "C7", "C8"]]) == {"repair"}


def test_a_demand_that_finds_a_standby_failed_is_no_repair():
    rng = np.random.default_rng(0)
    log = pd.DataFrame(
        {"standby": up_and_down(ROWS, 0.005, 50, rng), "demand": rng.random(ROWS) < 0.03}
    )
    log["failure"] = pulses(log.standby & log.demand, 3)
    assert set(find_critical(log, failure="failure").named) == {"standby", "demand"}


def test_a_running_state_in_a_list_is_not_blamed_for_the_stops():
    states = ["running", "jam", "running", "jam", "running", "no material"] * 30
    hours = np.where(
        np.equal(states, "running"),
        np.random.default_rng(0).uniform(20, 90, 180),
        [0, 0.1, 0, 0.1, 0, 3] * 30,
    )
    ends = pd.Timestamp("2024") + pd.to_timedelta(hours.cumsum(), "h").round("min")
    stops = pd.DataFrame(
        {"state": states, "start": [pd.Timestamp("2024"), *ends[:-1]], "end": ends}
    )
    log = tables.from_events(
        stops.assign(failure=stops.state != "running"),
        tag="state",
        on="start",
        off="end",
        failure="failure",
    )
    result = find_critical(log, failure="failure")
    assert result.named == ["no material", "jam"]
    assert result.components.set_index("name").role["running"] == "normal"


def test_a_column_that_may_only_say_running_raises_the_question():
    log = two_causes()
    log["running"] = 1 - (log.failure | log.fan)
    with pytest.raises(InputError, match="'running' is off"):
        harden(log[["running", "belt", "failure"]])
    assert set(harden(log, roles={"running": "normal"}).chosen) == {"pump", "valve"}


def test_a_reading_is_offered_as_a_warning_until_it_is_called_a_part():
    log = two_causes()
    log["pump"] = 10 * log.pump + np.random.default_rng(0).normal(size=ROWS)
    result = harden(log)
    assert (result.chosen, result.gauges) == (("valve",), ("pump",))
    assert set(harden(log, roles={"p*": "part"}).chosen) == {"pump", "valve"}


@pytest.mark.parametrize("role", ["normal", "repair"])
def test_what_the_user_calls_no_cause_is_never_named(role):
    assert find_critical(two_causes(), failure="failure", roles={"pump": role}).named == ["valve"]


@pytest.mark.parametrize(
    ("roles", "message"), [({"pump": "big"}, "'gauge'"), ({"pmup": "part"}, "Did you mean")]
)
def test_a_wrong_role_is_refused(roles, message):
    with pytest.raises(InputError, match=message):
        find_critical(two_causes(), failure="failure", roles=roles)


def test_a_lamp_that_outlasts_the_outages_is_no_link_of_a_chain():
    log = two_causes()
    log["lamp"] = pulses(log.pump, 4) * 1
    result = harden(log, count=None, costs={"pump": 100, "valve": 100, "lamp": 1}, budget=10)
    assert result.chosen == ()


def test_each_outage_of_a_rota_is_a_trip_of_the_pump_on_duty():
    plant = kingpost.simulate_plant("duty")
    result = harden(plant.data, count=3)
    rerun = kingpost.simulate_plant("duty", failure_factors=dict.fromkeys(result.chosen, 0))
    assert len(result.chosen) == 3
    assert result.downtime_avoided == pytest.approx(
        1 - rerun.data.failure.sum() / plant.data.failure.sum(), abs=0.08
    )


def test_a_changeover_may_overlap():
    log = kingpost.simulate_plant("duty", failure_factors={"C1": 5}).data
    pair = log[["C1", "C2"]]
    late = (pair.rolling(4, min_periods=1).min() == 0) & (
        log.failure.rolling(4, min_periods=1).max() == 0
    ).to_numpy()[:, None]
    log[["C1", "C2"]] = pair.mask(late, 0)
    assert harden(log, count=1).chosen == ("C1",)


def test_fault_codes_repeat_the_label_and_hide_no_mode():
    log = two_causes()
    log["failure"] = np.select([log.pump == 1, log.valve == 1], ["leak", "stuck"], "ok")
    log["code"] = log.failure.map({"ok": "none", "leak": "E1", "stuck": "E2"})
    result = find_critical(log, failure="failure", failed_when="!=ok")
    assert result.modes[["mode", "name"]].to_numpy().tolist() == [
        ["leak", "pump"],
        ["stuck", "valve"],
    ]


def test_the_cost_of_events_can_outweigh_their_hours():
    rng = np.random.default_rng(0)
    log = pd.DataFrame(
        {"often": up_and_down(ROWS, 0.012, 1, rng), "long": up_and_down(ROWS, 0.003, 30, rng)}
    )
    log = log.assign(failure=log.often | log.long, time=HOURS)
    starts = np.diff(log.failure * 1, prepend=0) > 0
    assert (
        harden(log, count=1).chosen
        == harden(log, count=1, cost=10, hour_cost=1000).chosen
        == ("long",)
    )
    by_amount = harden(log, count=1, cost=500)
    by_column = harden(log.assign(bill=500.0 * starts), count=1, cost="bill")
    assert by_amount.chosen == by_column.chosen == ("often",)
    assert (
        by_amount.saving
        == by_column.saving
        == pytest.approx(500 * (starts & ~log.long).sum(), rel=0.03)
    )


def test_separate_trials_claim_no_cause():
    log = two_causes()
    for result in (
        find_critical(log, failure="failure", independent_rows=True),
        harden(log, independent_rows=True),
    ):
        assert "an effect of failure would look the same" in result.summary()
        assert "bring the system down" not in result.summary()


def test_harden_repeats_that_a_part_foretold_nothing_later():
    log = two_causes()
    log["failure"] = np.where(log.index < 0.65 * ROWS, log.pump, log.valve)
    assert "held out" in harden(log.drop(columns="valve"), count=1).summary()


def test_an_attribute_that_is_written_only_in_a_units_first_row_holds_in_all():
    log = kingpost.simulate_plant("batch", seed=2).data
    merged = log.assign(C1=log.C1.mask(log.unit.duplicated()))
    found = rows_of(merged, time="time", unit="unit")
    assert (found.verdict["C1"], found.role["C1"]) == ("critical", "attribute")


def test_a_sawtooth_is_seldom_blamed_for_another_that_was_not_logged():
    alarms = sum(names_any(PLANTS["`wear`"](np.random.default_rng(n)), n) for n in range(100))
    assert alarms <= binom.isf(0.02, 100, 0.05)
