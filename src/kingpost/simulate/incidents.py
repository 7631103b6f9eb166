"""Incidents in a web of services, whose cause is known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kingpost.runtime.analysis import check_seed
from kingpost.runtime.errors import InputError
from kingpost.simulate.parts import wandering

_MEASURES = {"cpu": (30, 2), "memory": (500, 8), "latency": (80, 6), "errors": (2, 0.4)}  # mean, sd
_SHIFT, _SPIKE = (5, 15), (10, 100)  # standard deviations
_SPIKY = 0.25  # of the rows, in a service that the fault reaches
_MOST_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class SimulatedIncident:
    """A simulated log of services that ends in an incident, and the truth about it."""

    data: pd.DataFrame
    """`time`, and a column such as `S3_cpu` for each measure of each service."""
    graph: pd.DataFrame
    """`cause` and `effect`: each service, and one that calls it."""
    truth: dict[str, Any]
    """The `cause`, its `signal`, when it `began`, and when it was noticed `at` the `symptom`."""


def simulate_incident(*, components: int = 12, rows: int = 720, seed: int = 0) -> SimulatedIncident:
    """Simulate services of which one's CPU or memory shifts, and those that call it spike.

    Parameters
    ----------
    components
        The number of services. S1 faces the users, and each other one is called by an earlier one.
    rows
        Minutes. The fault begins three quarters of the way through.
    seed
        The same seed gives the same log.

    Returns
    -------
    SimulatedIncident

    Examples
    --------
    >>> import kingpost
    >>> kingpost.simulate_incident(components=5, rows=100).data.shape
    (100, 21)
    """
    check_seed(seed)
    services = components
    if services < 2 or rows < 40 or services * rows > _MOST_CELLS:
        raise InputError(
            f"An incident needs 2 services and 40 rows, and their product up to {_MOST_CELLS:,}."
        )
    rng, began = np.random.default_rng(seed), 3 * rows // 4
    caller = [0, *(int(rng.integers(s)) for s in range(1, services))]
    # Traffic moves every signal a little, and each has spikes of its own in normal running too.
    z = wandering((services, 4, rows), 0.6, rng) + 0.7 * wandering((rows,), 0.98, rng)
    z[:, 2:] += (rng.random((services, 2, rows)) < 0.01) * rng.exponential(8, (services, 2, rows))
    cause, measure = int(rng.integers(1, services)), int(rng.integers(2))
    z[cause, measure, began:] += rng.uniform(*_SHIFT)
    reached, late = cause, began
    while reached:
        reached, late = caller[reached], min(late + int(rng.integers(3)), rows - 1)
        spikes = rng.random((2, rows - late)) < _SPIKY
        z[reached, 2:, late:] += spikes * rng.uniform(*_SPIKE, spikes.shape)
    time = pd.date_range("2024-01-01", periods=rows, freq="min")
    columns = {
        f"S{s + 1}_{name}": (mean + spread * z[s, m]).clip(0).round(2)
        for s in range(services)
        for m, (name, (mean, spread)) in enumerate(_MEASURES.items())
    }
    graph = pd.DataFrame(
        [(f"S{s + 1}", f"S{caller[s] + 1}") for s in range(1, services)],
        columns=["cause", "effect"],
    )
    truth = {
        "scenario": "incident",
        "seed": int(seed),
        "cause": f"S{cause + 1}",
        "signal": f"S{cause + 1}_{list(_MEASURES)[measure]}",
        "began": str(time[began]),
        "at": str(time[min(late + 2, rows - 1)]),
        "symptom": "S1_latency",
        "graph": graph.to_dict("records"),
    }
    return SimulatedIncident(pd.DataFrame({"time": time, **columns}), graph, truth)
