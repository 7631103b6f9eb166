"""Plant logs whose critical components are known."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from kingpost.runtime.analysis import check_seed
from kingpost.runtime.errors import InputError
from kingpost.simulate.cascades import CascadePlant
from kingpost.simulate.hourly import (
    AnaloguePlant,
    DegradedPlant,
    DelayedPlant,
    LogicPlant,
    StandbyPlant,
)
from kingpost.simulate.maintained import BatchPlant, DutyPlant, ModesPlant, RepairsPlant, WearPlant
from kingpost.simulate.parts import Care, Streams

PLANTS: dict[str, Any] = {
    "paper": CascadePlant(),
    "joint": CascadePlant(joint_repair=True),
    "wide": CascadePlant(components=250),
    "victims": CascadePlant(victims=True),
    "unlinked": CascadePlant(),
    "logic": LogicPlant(),
    "storms": LogicPlant(storm_share=0.05),
    "noisy": LogicPlant(storm_share=0.05, step=3.0),
    "ageing": LogicPlant(step=3.0, ageing=0.7, drift=6.0),
    "standby": StandbyPlant(),
    "delayed": DelayedPlant(),
    "analogue": AnaloguePlant(),
    "daily": LogicPlant(step=3.0, daily=1.0),
    "degraded": DegradedPlant(),
    "batch": BatchPlant(),
    "wear": WearPlant(),
    "modes": ModesPlant(),
    "duty": DutyPlant(),
    "repairs": RepairsPlant(),
}
_UNLINKED = ("unlinked", "daily")
_SHARES = "chance", "share", "rho", "propagation", "ageing", "daily"  # how such names end
_MAX_CELLS = 200_000_000
_FIRST_ROW = pd.Timestamp("2024-01-01")


@dataclass(frozen=True, eq=False)
class SimulatedLog:
    """A simulated plant's log, and the truth about it."""

    data: pd.DataFrame
    """`time`, a fleet's `unit`, the components `C1`, `C2`, ..., and `failure` or `output`."""
    truth: dict[str, Any]
    """The `critical` components, the `parameters`, and any `cut_sets`, `groups` or `victims`."""

    def score(self, named: Collection[str]) -> dict[str, float]:
        """Give the precision, recall and F1 of an answer.

        Parameters
        ----------
        named
            The components that it names as critical.
        """
        return score(named, self.truth["critical"])


def score(named: Collection[str], critical: Collection[str]) -> dict[str, float]:
    """Precision, recall and F1 of the named components. Naming none is precise."""
    hits = len(set(named) & set(critical))
    return {
        "precision": hits / len(named) if named else 1.0,
        "recall": hits / len(critical) if critical else 1.0,
        "f1": 2 * hits / (len(named) + len(critical)) if named or critical else 1.0,
    }


def simulate_plant(
    scenario: str = "paper",
    *,
    seed: int = 0,
    unlinked: bool = False,
    failure_factors: Mapping[str, float] | None = None,
    repair_factors: Mapping[str, float] | None = None,
    **parameters: float,
) -> SimulatedLog:
    """Simulate the log of a plant whose critical components are known.

    Parameters
    ----------
    scenario
        The plant: paper, joint, wide, victims, unlinked, logic, storms, noisy, ageing, standby,
        delayed, analogue, daily, degraded, batch, wear, modes, duty or repairs.
    seed
        The same seed gives the same log.
    unlinked
        Take the outcome from another run, so that nothing is critical.
    failure_factors, repair_factors
        By a component's name: factors on how often it fails, and on how long its repairs take.
    **parameters
        Sizes and rates to change, such as `components` and `rows`. The truth lists them all.

    Returns
    -------
    SimulatedLog

    Examples
    --------
    >>> import kingpost
    >>> plant = kingpost.simulate_plant("delayed", components=30, rows=1000)
    >>> plant.data.shape, plant.truth["critical"]
    ((1000, 32), ['C1', 'C2', 'C3', 'C4', 'C5', 'C6'])
    """
    check_seed(seed)
    plant = _plant(scenario, parameters)
    care = Care(_by_number(failure_factors), _by_number(repair_factors))
    run = plant.run(Streams((seed, 0)), care)
    if unlinked or scenario in _UNLINKED:
        run = replace(
            plant.run(Streams((seed, 1)), Care()), signals=run.signals, critical=(), truth={}
        )
    data = pd.DataFrame(run.signals.T, columns=_names(range(1, plant.components + 1)))
    unit = np.arange(plant.rows) * getattr(plant, "units", 1) // plant.rows
    hours = (np.arange(plant.rows) - np.searchsorted(unit, unit)) * plant.step_hours
    data.insert(0, "time", _FIRST_ROW + pd.to_timedelta(hours, "h"))
    if unit.any():
        data.insert(1, "unit", unit + 1)
    if run.modes is not None:
        data["failure"] = np.where(run.modes, np.char.add("mode", run.modes.astype(str)), "ok")
    elif run.outcome.dtype == bool:
        data["failure"] = run.outcome.astype(np.int8)
    else:
        data["output"] = run.outcome
    truth = {
        kind: _names(numbers) for kind, numbers in {"critical": run.critical, **run.truth}.items()
    }
    return SimulatedLog(
        data, {"scenario": scenario, "seed": int(seed), "parameters": asdict(plant), **truth}
    )


def _plant(scenario: str, parameters: dict[str, float]) -> Any:
    if scenario not in PLANTS:
        raise InputError(f"There is no plant {scenario!r}. Choose from {', '.join(PLANTS)}.")
    known = {field.name: field.type for field in fields(PLANTS[scenario])}
    for name, value in parameters.items():
        if name not in known:
            raise InputError(f"{scenario} has no parameter {name!r}. It has {', '.join(known)}.")
        least = 0.001 if name == "step_hours" else 1 if name.endswith(("_hours", "units")) else 0
        most = 1 if name.endswith(_SHARES) else 10**9
        if not least <= value <= most or (name == "storm_share" and value == 1):
            raise InputError(f"{name} must lie between {least} and {most:,}, not {value}.")
    plant = replace(PLANTS[scenario], **{k: known[k](v) for k, v in parameters.items()})  # type: ignore[operator]
    if plant.components < plant.least_components or plant.rows < 2:
        raise InputError(
            f"{scenario} needs at least {plant.least_components} components and 2 rows."
        )
    if (hours := plant.rows * plant.step_hours) > 2e6 or hours * plant.components > _MAX_CELLS:
        raise InputError(f"The limits are 2,000,000 hours, and {_MAX_CELLS:,} hours × components.")
    if getattr(plant, "units", 1) > plant.rows:
        raise InputError("units must not exceed rows.")
    if getattr(plant, "least_delay", 0) > getattr(plant, "most_delay", 0):
        raise InputError("least_delay must not exceed most_delay.")
    return plant


def _by_number(factors: Mapping[str, float] | None) -> dict[int, float]:
    return {int(name.removeprefix("C")): factor for name, factor in (factors or {}).items()}


def _names(numbers: Any) -> Any:
    return f"C{numbers}" if isinstance(numbers, int) else [_names(item) for item in numbers]
