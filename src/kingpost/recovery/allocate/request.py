"""What the user asked `allocate_effort` for, checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf, isfinite
from typing import TypeVar

from kingpost.files.names import find, listing
from kingpost.records.curves import Curves
from kingpost.records.time.calendar import Time
from kingpost.recovery.effort.law import MOST_EFFORTS
from kingpost.recovery.effort.records import refuse_set_aside
from kingpost.runtime.errors import InputError

T = TypeVar("T")

_SURE = 0.99  # The most that a few thousand simulated events can vouch for.


@dataclass(frozen=True)
class Effort:
    name: str
    cost: float
    least: float
    most: float
    sign: int


@dataclass(frozen=True)
class Goal:
    budget: float | None
    reach: float | None
    by: Time
    probability: float
    horizon: float | None

    def __post_init__(self) -> None:
        if (self.budget is None) == (self.reach is None) or (self.reach is None) != (
            self.by is None
        ):
            raise InputError("Give either --budget, or --reach with --by.")
        if self.budget is not None and not 0 <= self.budget < inf:
            raise InputError("--budget must be a number, zero or more.")
        if self.reach is not None and not isfinite(self.reach):
            raise InputError("--reach must be a level of performance.")
        if not 0 < self.probability <= _SURE:
            raise InputError(f"--probability must be above 0 and at most {_SURE}, such as 0.9.")
        if self.horizon is not None and not 0 < self.horizon < inf:
            raise InputError("--horizon must be a time above zero.")


def check_efforts(
    curves: Curves,
    efforts: str | Sequence[str] | Mapping[str, float],
    limits: Mapping[str, tuple[float, float]],
    signs: Mapping[str, int],
) -> list[Effort]:
    if not isinstance(efforts, Mapping):
        efforts = dict.fromkeys([efforts] if isinstance(efforts, str) else efforts, 1.0)
    if not 1 <= len(efforts) <= MOST_EFFORTS:
        raise InputError(f"Name from 1 to {MOST_EFFORTS} columns with --effort.")
    refuse_set_aside(curves, efforts)
    costs = _by_column(efforts, curves.covariate_names, "--effort", "column of numbers")
    limits = _by_column(limits, list(costs), "--limit", "effort")
    signs = _by_column(signs, list(costs), "--sign", "effort")
    checked = [
        Effort(name, float(cost), *limits.get(name, (-inf, inf)), signs.get(name, 0))
        for name, cost in costs.items()
    ]
    for effort in checked:
        if not 0 < effort.cost < inf:
            raise InputError(f"--effort: the cost of {effort.name!r} must be above zero.")
        if not effort.least <= effort.most:
            raise InputError(f"--limit: give the lower limit of {effort.name!r} first.")
        if effort.sign not in (-1, 0, 1):
            raise InputError(f"--sign: that of {effort.name!r} is 1 if it helps, -1 if it hinders.")
    return checked


def _by_column(
    given: Mapping[str, T], names: Sequence[str], option: str, noun: str
) -> dict[str, T]:
    found = {find(name, names, option, noun): value for name, value in given.items()}
    if len(found) < len(given):
        raise InputError(f"{option}: {listing(given)} name a column twice. Name each once.")
    return found
