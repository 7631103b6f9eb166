"""Any of the simulations, by the name of its scenario."""

import inspect
from typing import Any

from kingpost.files.names import find
from kingpost.runtime.errors import InputError
from kingpost.simulate.incidents import SimulatedIncident, simulate_incident
from kingpost.simulate.plants import PLANTS, SimulatedLog, simulate_plant
from kingpost.simulate.recoveries import SCENARIOS, Recoveries, simulate_recoveries
from kingpost.simulate.utility import CRITICAL, simulate_utility


def simulate_scenario(
    name: str, seed: int, sizes: dict[str, Any]
) -> SimulatedLog | SimulatedIncident | Recoveries:
    """The data and the truth of a plant, an incident or recoveries, with these sizes and rates."""
    scenario = find(name, [*PLANTS, *SCENARIOS, "incident", "stations"], "simulate", "scenario")
    if scenario == "stations":
        if sizes:
            raise InputError("The stations have no sizes to set.")
        return SimulatedLog(simulate_utility(seed).log, {"critical": CRITICAL})
    if scenario == "incident":
        sizes = {find(k, ["components", "rows"], "--set", "size"): int(v) for k, v in sizes.items()}
        return simulate_incident(seed=seed, **sizes)
    if scenario not in PLANTS:
        sizes = {find(k, ["events", "days"], "--set", "size"): int(v) for k, v in sizes.items()}
        return simulate_recoveries(scenario, seed=seed, **sizes)
    if clash := sizes.keys() & inspect.signature(simulate_plant).parameters.keys():
        raise InputError(f"--set: {min(clash)} is not a size or a rate.")
    return simulate_plant(scenario, seed=seed, **sizes)
