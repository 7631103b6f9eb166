"""Simulated storms, split into what a forecast sees and what follows."""

import numpy as np

from kingpost.curves.scale import Scale
from kingpost.records.curves import as_curves
from kingpost.recovery.forecast.correction.cases import Query, future_cases, past_cases
from kingpost.recovery.forecast.futures import read_scenarios
from kingpost.recovery.forecast.history import prepare
from kingpost.recovery.forecast.prior.network import shipped
from kingpost.simulate.recoveries import simulate_recoveries

COLUMNS = {"performance": "performance", "time": "date", "event": "event"}


def storms(scenario="recovery-v", *, past=8, present=1, seen=8, days=24, seed=0):
    data = simulate_recoveries(scenario, events=past + present, days=days, seed=seed).data
    groups = data.groupby("event")
    ahead = (groups.ngroup() >= past) & (groups.cumcount() >= seen)
    return data[~ahead], data[ahead]


def plan(outcome):
    return outcome.drop(columns="performance")


def laid_out(seen, outcome, known_ahead=True, seed=0):
    """The panel and cases of the past, and then those of the future."""
    curves = as_curves(seen, **COLUMNS)
    history = prepare(curves, Scale())
    queries = []
    for future in read_scenarios({"": plan(outcome)}, curves, history)[0][""]:
        track = history.tracks[future.event]
        leads = history.leads(track, future.time)
        queries.append(Query(track, leads, leads, future.covariates))
    present, rng = [query.track for query in queries], np.random.default_rng(seed)
    return (
        *past_cases(history, present, shipped(), known_ahead, rng),
        *future_cases(history, queries, shipped(), known_ahead),
    )
