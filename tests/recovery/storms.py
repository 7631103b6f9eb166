"""Simulated storms, split into what a forecast sees and what follows."""

from kingpost import simulate_recoveries
from kingpost.curves.scale import Scale
from kingpost.recovery.forecast.futures import read_scenarios
from kingpost.recovery.forecast.history import prepare
from kingpost.recovery.forecast.panel import lay_out
from kingpost.tables import as_curves

COLUMNS = {"performance": "performance", "time": "date", "event": "event"}


def storms(scenario="recovery-v", *, past=8, present=1, seen=8, days=24, seed=0):
    data = simulate_recoveries(scenario, events=past + present, days=days, seed=seed).data
    groups = data.groupby("event")
    ahead = (groups.ngroup() >= past) & (groups.cumcount() >= seen)
    return data[~ahead], data[ahead]


def plan(outcome):
    return outcome.drop(columns="performance")


def panel_of(seen, outcome, known_ahead=True):
    curves = as_curves(seen, **COLUMNS)
    history = prepare(curves, Scale())
    return lay_out(
        history, read_scenarios({"": plan(outcome)}, curves, history)[0][""], known_ahead
    )
