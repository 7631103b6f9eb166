"""Which components to harden first, and what that buys."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from math import inf
from typing import Unpack

import numpy as np
import pandas as pd

from kingpost.failures.critical.design import Design, design_study
from kingpost.failures.critical.examination import examine
from kingpost.failures.critical.inference.recorded import most_stops
from kingpost.failures.critical.inference.verdicts import (
    DEFAULT_ALPHA,
    REPEATS_LABEL,
    check_alpha,
)
from kingpost.failures.critical.notes import doubts, reading_notes, upside_down
from kingpost.failures.critical.result import NO_ORDER, about_skill, about_stand_ins
from kingpost.failures.critical.structure.fault_tree import Structure
from kingpost.failures.harden.candidates import price_candidates
from kingpost.failures.harden.chains import Chain, find_chains
from kingpost.failures.harden.gains import Gains
from kingpost.failures.harden.replay import Action, Replay
from kingpost.failures.harden.resilience import before_and_after
from kingpost.failures.harden.result import Hardening
from kingpost.failures.harden.stakes import in_money
from kingpost.failures.hazard.components import GAUGE, PART
from kingpost.files.cells import number
from kingpost.files.sources import Source
from kingpost.records.columns.lookups import by_name, read_grouping
from kingpost.records.history import Records
from kingpost.records.schema import HistoryOptions, read_options
from kingpost.records.views.log import as_log
from kingpost.runtime.analysis import analysis
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_tasks
from kingpost.runtime.result import Provenance
from kingpost.runtime.text import in_words

_CURVE_POINTS = 10
_LEAST_GAIN = 0.005  # What rounds to 0% is no recommendation.
_MOST_SOLVED_AGAIN = 25  # components


@analysis
def choose_hardening(
    data: Records,
    *,
    count: int | None = None,
    costs: Mapping[str, float] | Source | None = None,
    budget: float | None = None,
    fewer_failures: float | None = None,
    shorter_repairs: float | None = None,
    cost: str | float | None = None,
    hour_cost: float | None = None,
    components: Mapping[str, str] | Source | None = None,
    roles: Mapping[str, str] | None = None,
    tolerance: str | float | None = None,
    independent_rows: bool = False,
    alpha: float = DEFAULT_ALPHA,
    seed: int = 0,
    jobs: int | None = None,
    **keywords: Unpack[HistoryOptions],
) -> Hardening:
    """Choose the critical components whose hardening avoids the most downtime.

    Parameters
    ----------
    data
        A `History`, or the files or frames of a log of signals or a list of events.
    count
        Harden at most so many components.
    costs, budget
        In place of `count`: what each component costs to harden, as a mapping or a table, and what
        may be spent. One with no cost is not considered.
    fewer_failures, shorter_repairs
        The percentage by which a hardened component fails less often, and that by which its
        repairs are shorter. With neither, it never fails.
    cost, hour_cost
        Save the most money, in place of downtime: what each outage costs, as an amount or as the
        name of a column that is summed over its rows; and what an hour down costs.
    components
        Judge signals together: a mapping or a table of signals and components, or a regular
        expression whose first group is the component in a signal's name.
    roles
        What some components are, where the log would mislead: ``"part"``, ``"gauge"``,
        ``"normal"`` for a running state, or ``"repair"``. In a name, ``*`` is any text.
    tolerance
        How far the label's clock may run ahead of the signals': rows, or a span such as ``"5min"``.
    independent_rows
        The rows are separate trials. Otherwise they are in time order, even without `time`.
    alpha
        The chance of taking any unrelated component for critical.
    seed, jobs
        The seed, and the number of threads: one a core if None or -1, and one fewer if -2. The
        result is the same for any `jobs`.
    **keywords
        What the columns mean, as for `read_history`: `failure`, `time`, `unit`, `tag` and the rest.

    Returns
    -------
    Hardening

    Examples
    --------
    >>> import kingpost
    >>> log = kingpost.simulate_plant("standby", components=30).data
    >>> costs = {"C1": 40, "C6": 10, "C2": 25}
    >>> kingpost.choose_hardening(log, failure="failure", costs=costs, budget=20).chosen
    ('C6',)
    """
    options = read_options(keywords)
    costs = None if costs is None else by_name(costs, "cost", "--costs", options)
    grouping, amount = (
        read_grouping(components, options),
        number(cost) if isinstance(cost, str) else cost,
    )
    limit, alpha = _limit(count, costs, budget), check_alpha(alpha)
    action = Action.of(fewer_failures, shorter_repairs)
    if shorter_repairs and independent_rows:
        raise InputError("Separate trials have no repairs. Leave out --shorter-repairs.")
    column = cost if amount is None else None
    log = as_log(
        data,
        cost=column,
        independent_rows=independent_rows or None,
        most_stops=most_stops(components, roles),
        **keywords,
    )
    if log.outcome.dtype != bool:
        raise InputError("harden counts downtime, so it needs --failure, not --performance.")
    if shorter_repairs and (amount is not None or log.costs is not None):
        raise InputError("A quicker repair saves hours, and no event. Leave out --cost.")
    design = design_study(log, grouping, independent_rows, seed, roles, tolerance)
    (selection, structure, skill), rng = examine(design, alpha), np.random.default_rng(seed)
    prices, notes = price_candidates(design, structure, costs)
    stakes, priced = (
        structure.downtime,
        any(own is not None for own in (log.costs, amount, hour_cost)),
    )
    if priced:
        stakes = in_money(design, structure, amount, hour_cost)
    chains = find_chains(design, selection, structure)
    replay = Replay.of(design, structure, chains, stakes, action, rng)
    gains = Gains.of(replay, prices, stakes, rng)
    chosen, gap = gains.best(limit)
    chosen = chosen if gains.replayed(chosen)[0] >= _LEAST_GAIN else ()
    # The curve and the allowance for luck need a hundred more programmes, and less precision.
    gains = replace(gains, seconds=0 if gap or len(prices) > _MOST_SOLVED_AGAIN else 1)
    others = [gains.best(own).components for own in _budgets(gains, limit, count) if own != limit]
    choices = {chosen, *(own for own in others if gains.replayed(own)[0] >= _LEAST_GAIN)}
    ordered = sorted(choices, key=lambda choice: (gains.cost(choice), choice))
    done = run_tasks(Gains.promise, gains, ordered, label="Replaying outages")
    notes += [*_notes(design, structure, chosen, gap), *doubts(design, selection, structure)]
    promises = dict(zip(ordered, done, strict=True))
    avoided, low, high = promises[chosen]
    in_time = (
        Replay.of(design, structure, chains, structure.downtime, action, rng) if priced else replay
    )
    resilience = before_and_after(design, structure, in_time, chosen, rng)
    before = resilience.set_index("metric").before
    whole = float(stakes.duration.sum()) if priced else before["loss" if log.lasting else "events"]
    curve = [
        (gains.cost(c), design.names(c), *gain, gain[0] * whole)
        for c, gain in promises.items()
        if c
    ]
    swaps = [
        (design.names([out])[0], design.names(others), avoided - given_up)
        for (out, given_up), others in gains.swaps(chosen, limit).items()
    ]
    unpriced = "downtime" if log.lasting else "the number of failures"
    return Hardening(
        provenance=Provenance(
            log.settings | {"costs": costs, "components": grouping},
            seed,
            log.checksum,
        ),
        reading=log.reading,
        notes=(*notes, *reading_notes(log)),
        chosen=design.names(chosen),
        downtime_avoided=avoided,
        downtime_avoided_low=low,
        downtime_avoided_high=high,
        action=action.description,
        cost=gains.cost(chosen),
        budget=limit,
        by_count=count is not None,
        critical=design.names(list(structure.abnormal)),
        echoes=design.names(selection.having(REPEATS_LABEL)),
        assumes_chain=any(
            not links.isdisjoint(chosen) and not members.issubset(chosen)
            for members, links in chains
        ),
        gain_curve=pd.DataFrame(
            curve, columns=["cost", "chosen", "downtime_avoided", "low", "high", "saved"]
        ),
        alternatives=pd.DataFrame(swaps, columns=["replaces", "options", "downtime_avoided"]),
        time_unit=design.timeline.time_unit,
        resilience=resilience,
        measure="the cost of failures" if priced else unpriced,
        saving=avoided * whole if priced else None,
        gap=gap,
        gauges=design.names(c for c in structure.conditions if structure.roles[c] == GAUGE),
        hardenable=design.names(c for c in structure.conditions if structure.roles[c] == PART),
        caveat=NO_ORDER * independent_rows
        + about_stand_ins(
            {design.names([c])[0]: design.names(selection.stand_ins.get(c, ())) for c in chosen}
        )
        + about_skill(skill)
        + "".join(_common_causes(design, structure, chains, prices)),
        doubts={
            design.components[c].name: doubt
            for c, doubt in selection.doubts.items()
            if c in chosen or (not chosen and c not in selection.conditions)
        },
    )


def _limit(count: int | None, costs: Mapping[str, float] | None, budget: float | None) -> float:
    """The budget, in costs or in components."""
    if count is not None and costs is None and budget is None:
        if count < 1:
            raise InputError(f"--count must be at least 1, not {count}.")
        return count
    if count is not None or costs is None or budget is None:
        raise InputError("Give either --count, or --costs with --budget.")
    for name, amount in (
        ("--budget", budget),
        *((f"The cost of {k!r}", v) for k, v in costs.items()),
    ):
        if not 0 <= amount < inf:
            raise InputError(f"{name} must be a number, zero or more, not {amount}.")
    return budget


def _budgets(gains: Gains, limit: float, count: int | None) -> list[float]:
    """The points of the curve: to well past the budget, or until no more can be gained."""
    enough = gains.cost(gains.best(gains.cost(gains.prices)).components)
    if count is None:
        return list(np.linspace(0, min(enough, 3 * limit or inf), _CURVE_POINTS + 1))
    return list(np.unique(np.rint(np.linspace(1, min(enough, count + 4), _CURVE_POINTS))))


def _common_causes(
    design: Design, structure: Structure, chains: list[Chain], offered: Collection[int]
) -> Iterator[str]:
    """A sentence on each group with a part that is on offer, and is not credited on its own."""
    for members, links in chains:
        if any(c in offered for c in members - links):
            share = max(structure.shares[c] for c in members)
            credited = "only hardening all of them is credited"
            if named := in_words(design.names(sorted(links)), "or"):
                credited = f"a gain is not sure. The log suggests that {named} brings down the rest"
            yield (
                f" {in_words(design.names(sorted(members)))} fail together, behind {share:.0%} of "
                f"the {'downtime' if design.log.lasting else 'failures'}. They may share a common "
                f"cause, so {credited}. If you know that any one would "
                "stop the rest, join them with --components."
            )


def _notes(
    design: Design, structure: Structure, chosen: tuple[int, ...], gap: float
) -> Iterator[str]:
    if gap:
        yield (
            "There were too many combinations to prove this choice the best. Another might gain "
            f"up to {100 * gap:.2g} points more."
        )
    if inverted := [c for c in upside_down(design, structure) if c in chosen]:
        yield (
            f"For {in_words(design.names(inverted))}, failing is taken to be the state in which "
            "risk is higher, which is not the one that is called failed."
        )
