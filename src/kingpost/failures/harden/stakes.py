"""What each piece of downtime costs, where money counts and not only time."""

from dataclasses import replace
from math import inf

import numpy as np

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.structure.attribution import Downtime
from kingpost.failures.critical.structure.fault_tree import Structure
from kingpost.failures.pieces import Pieces
from kingpost.files import limits
from kingpost.runtime.arrays import Floats, Integers
from kingpost.runtime.errors import InputError


def in_money(
    design: Design, structure: Structure, outage_cost: float | None, hour_cost: float | None
) -> Downtime:
    """The downtime with each piece's cost in place of its duration.

    An outage's own cost lies on its first piece, so it is saved only if the outage never starts.
    Where a list names the causes, an event's cost is saved with its cause, whatever else is open.
    """
    log, downtime = design.log, structure.downtime
    events = np.empty(0, np.int64)
    if log.costs is not None and downtime.recorded:
        downtime, events = _with_events(design, structure)
    timeline, money = design.timeline, np.zeros(len(downtime.rows))
    for flag, amount in ("--cost", outage_cost), ("--hour-cost", hour_cost):
        if amount is not None and not 0 <= amount < inf:
            raise InputError(f"{flag} must be a number, zero or more, not {amount}.")
    if log.costs is not None:
        costs = np.full(len(money), np.nan)
        if len(events):
            costs[events] = log.costs
        else:
            costs = downtime.pieces.charged(log.failures, log.costs)
        money += _listed(costs, downtime)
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


def _with_events(design: Design, structure: Structure) -> tuple[Downtime, Integers]:
    """The downtime with a piece of no length for each event, and the places of those pieces.

    Only the event's own cause stands behind its piece.
    """
    log, downtime, pieces = design.log, structure.downtime, structure.downtime.pieces
    behind = np.zeros((len(structure.cut_sets), len(log.failures)), bool)
    for own, cut_set in zip(behind, structure.cut_sets, strict=True):
        for name in log.stops.keys() & design.signals(cut_set.components):
            own[log.stops[name]] = True
    hosts = np.r_[np.arange(len(pieces)), pieces.starting(log.failures)]
    order = np.argsort(hosts, kind="stable")
    hosts, is_time = hosts[order], order < len(pieces)
    duration = downtime.duration[hosts] * is_time
    return replace(
        downtime,
        pieces=Pieces(pieces.times[hosts], pieces.outage[hosts], pieces.row[hosts], duration),
        duration=duration,
        behind=np.hstack([downtime.behind, behind])[:, order],
        avoidable=downtime.avoidable[hosts] * is_time,
        held_by_others=np.asarray(downtime.held_by_others)[hosts] & is_time,
    ), np.argsort(order)[len(pieces) :]


def _listed(costs: Floats, downtime: Downtime) -> Floats:
    """The costs of a column. An outage with none would count as free, so few may lack one."""
    priced = np.bincount(downtime.episode, np.isfinite(costs)) > 0
    if np.mean(~priced) > limits.FEW:
        raise InputError(
            f"{np.sum(~priced):,} of {len(priced):,} outages have a blank for --cost. Fill it in, "
            "with 0 if they cost nothing."
        )
    return np.nan_to_num(costs)
