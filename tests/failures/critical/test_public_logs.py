"""Both methods on public logs whose causes are known."""

import numpy as np
import pandas as pd
import pytest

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


@pytest.mark.parametrize(("own", "other"), [("2-7", "3-3"), ("3-3", "2-7")])
def test_a_server_is_explained_by_its_own_metrics_only(shared, own, other):
    folder = shared / "critical/smd"
    parts = [
        pd.read_csv(folder / f"test/machine-{machine}.txt.gz", header=None).add_prefix(prefix)
        for machine, prefix in ((own, "own"), (other, "other"))
    ]
    label = pd.Series(np.loadtxt(folder / f"test_label/machine-{own}.txt"), name="anomaly")
    named = find_critical(pd.concat([*parts, label], axis=1).dropna(), failure="anomaly").named
    assert named
    assert all(name.startswith("own") for name in named)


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
