"""What each piece of downtime costs, where money counts and not only time."""

from dataclasses import replace
from math import inf

import numpy as np

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.structure.attribution import Downtime
from kingpost.files import limits
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError


def in_money(
    design: Design, downtime: Downtime, outage_cost: float | None, hour_cost: float | None
) -> Downtime:
    """The downtime with each piece's cost in place of its duration.

    An outage's own cost lies on its first piece, so it is saved only if the outage never starts.
    """
    timeline, money = design.timeline, np.zeros(len(downtime.rows))
    for flag, amount in ("--cost", outage_cost), ("--hour-cost", hour_cost):
        if amount is not None and not 0 <= amount < inf:
            raise InputError(f"{flag} must be a number, zero or more, not {amount}.")
    if (log := design.log).costs is not None:
        money += _listed(downtime.pieces.charged(log.failures, log.costs), downtime)
    if outage_cost:
        money[downtime.pieces.firsts] += outage_cost
    if hour_cost:
        if not (log.lasting and (hour := log.clock.length("hour"))):
            raise InputError("--hour-cost needs failures that last, and times that are dates.")
        money += hour_cost * timeline.grid.tick / hour * downtime.duration
    if (money < 0).any() or not money.any():
        raise InputError("The failures' costs must not be negative, nor all zero. Check --cost.")
    lasts = downtime.duration > 0
    share = np.where(
        lasts, downtime.avoidable / (downtime.duration + ~lasts), downtime.behind.any(0)
    )
    return replace(downtime, duration=money, avoidable=money * share)


def _listed(costs: Floats, downtime: Downtime) -> Floats:
    """The costs of a column. An outage with none would count as free, so few may lack one."""
    priced = np.bincount(downtime.episode, np.isfinite(costs)) > 0
    if np.mean(~priced) > limits.FEW:
        raise InputError(
            f"{np.sum(~priced):,} of {len(priced):,} outages have a blank for --cost. Fill it in, "
            "with 0 if they cost nothing."
        )
    return np.nan_to_num(costs)
