"""Both methods on public logs whose causes are known."""

import numpy as np
import pandas as pd
import pytest

from kingpost import choose_hardening, tables
from kingpost.failures.critical.api import find_critical

AIR, PROCESS = "Air temperature [K]", "Process temperature [K]"
SPEED, TORQUE, WEAR = "Rotational speed [rpm]", "Torque [Nm]", "Tool wear [min]"
RULES = {"HDF": {AIR, PROCESS, SPEED}, "PWF": {TORQUE, SPEED}, "OSF": {WEAR, TORQUE, "Type"}}


@pytest.fixture(scope="module")
def milling(shared):
    table = pd.read_csv(shared / "critical/ai4i2020/ai4i2020.csv")
    return lambda mode: table[["Type", AIR, PROCESS, SPEED, TORQUE, WEAR, mode]]


def test_published_names_torque_and_speed_for_power_failures(milling):
    assert (
        set(find_critical(milling("PWF"), failure="PWF", method="published").named) == RULES["PWF"]
    )


def test_each_milling_rule_ranks_on_top_and_nothing_else_is_named(milling):
    found = 0
    for mode, rule in RULES.items():
        result = find_critical(milling(mode), failure=mode, independent_rows=True)
        assert set(result.components.name[: len(rule)]) == rule
        assert set(result.named) <= rule
        found += len(result.named)
    assert found >= 6


@pytest.mark.parametrize("fault", ["04", "11", "14"])
def test_one_tennessee_eastman_episode_ranks_the_cooling_valve_and_names_nothing(shared, fault):
    folder = shared / "critical/tennessee_eastman"
    names = pd.read_csv(folder / "variables.csv").name
    log = pd.DataFrame(np.loadtxt(folder / f"d{fault}_te.dat"), columns=names)
    result = find_critical(log.assign(fault=log.index >= 160), failure="fault", failed_when=1)
    assert "XMV_10" in list(result.components.name[:3])
    assert result.named == []
    assert "one episode" in result.notes[0]


@pytest.mark.parametrize("episodes", [13, None])
@pytest.mark.parametrize(("own", "other"), [("2-7", "3-3"), ("3-3", "2-7")])
def test_a_server_is_explained_by_its_own_metrics_only(shared, own, other, episodes):
    folder = shared / "critical/smd"
    parts = [
        pd.read_csv(folder / f"test/machine-{machine}.txt.gz", header=None).add_prefix(prefix)
        for machine, prefix in ((own, "own"), (other, "other"))
    ]
    label = pd.Series(np.loadtxt(folder / f"test_label/machine-{own}.txt"), name="anomaly")
    end = episodes and np.flatnonzero(np.diff(label) > 0)[episodes]
    named = find_critical(
        pd.concat([*parts, label], axis=1).dropna()[:end], failure="anomaly"
    ).named
    assert named
    assert all(name.startswith("own") for name in named)


@pytest.mark.parametrize("lists", [["errors"], ["errors", "maint"]])
def test_each_mode_of_a_fleet_gets_its_own_errors_and_no_repair(shared, lists):
    *files, machines = (
        tables.open_table(shared / f"critical/azure_fleet/PdM_{name}.csv")
        for name in (*lists, "failures", "machines")
    )
    roles = {"tag": "errorID", "time": "datetime", "unit": "machineID", "failure": "failure"}
    log = tables.from_events(files, **roles, failed_when="comp*", fleet=machines)
    result = find_critical(log, failure="failure", time="time", unit="machineID")
    warned = result.modes.dropna(subset="lead")
    assert warned.groupby("mode").name.agg(set).to_dict() == {
        "comp1": {"error1"},
        "comp2": {"error2", "error3"},
        "comp3": {"error4"},
        "comp4": {"error5"},
    }
    assert set(warned.lead) == {24}
    assert result.modes[result.modes.name == "model"]["mode"].tolist() == ["comp3"]
    assert not any("comp" in name for name in result.named)


def test_no_gauge_of_a_turbofan_is_to_be_hardened(shared):
    log = pd.read_csv(shared / "critical/turbofans/history.csv")
    result = choose_hardening(log, failure="failure", unit="unit", time="cycle", count=2)
    assert (result.chosen, result.downtime_avoided, bool(result.gauges)) == ((), 0, True)


def test_only_faults_of_a_wind_turbine_are_named(shared):
    events = pd.read_csv(shared / "critical/wind_turbine_events/event_data.csv")
    roles = {"tag": "code", "on": "time_on", "off": "time_off", "unit": "turbine_num"}
    log = tables.from_events(events, **roles, failure="stop_cat", failed_when="fault*")
    named = find_critical(log, failure="stop_cat", time="time", unit="turbine_num").named
    assert named
    assert events[events.code.astype(str).isin(named)].stop_cat.str.startswith("fault").all()


def test_a_fault_tree_against_its_exact_importances(shared):
    pytest.importorskip("dd")
    from benchmarks.fault_trees import FaultTree, errors

    tree = FaultTree(shared / "critical/aralia/baobab3.xml")
    log, (birnbaum, criticality) = tree.draw(50_000, 1), tree.exact()
    result = find_critical(log, failure="failure", independent_rows=True)
    assert criticality[criticality >= 0.03].index.isin(result.named).mean() >= 0.85
    assert set(result.named) <= set(tree.events)
    error = errors(log, result, birnbaum).mean()
    assert error.ours <= 1.25 * error.plain
