"""Which components to harden first, and what that buys."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from kingpost.failures.critical.design.study import Design, design_study
from kingpost.failures.critical.inference.verdicts import DEFAULT_ALPHA, REPEATS_LABEL, judge
from kingpost.failures.critical.notes import doubts, reading_notes, upside_down
from kingpost.failures.critical.structure.fault_tree import Structure, find_structure
from kingpost.failures.harden.gains import Gains
from kingpost.failures.harden.replay import Action, Replay
from kingpost.failures.harden.resilience import before_and_after
from kingpost.failures.harden.result import Hardening
from kingpost.files.names import find
from kingpost.records.log import as_log
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_tasks, team
from kingpost.runtime.result import Provenance
from kingpost.runtime.text import in_words

_CURVE_POINTS = 10


def choose_hardening(
    data: Any,
    *,
    failure: str,
    count: int | None = None,
    costs: Mapping[str, float] | None = None,
    budget: float | None = None,
    fewer_failures: float | None = None,
    shorter_repairs: float | None = None,
    failed_when: str | None = None,
    time: str | None = None,
    unit: str | None = None,
    ignore: Sequence[str] = (),
    planned: Any = None,
    components: Mapping[str, str] | str | None = None,
    failed_state: Any = None,
    independent_rows: bool = False,
    alpha: float = DEFAULT_ALPHA,
    seed: int = 0,
    jobs: int | None = None,
) -> Hardening:
    """Choose at most `count` critical components, or those that `budget` buys at `costs`.

    A hardened component never fails, unless `fewer_failures` or `shorter_repairs` gives the
    percentage by which it improves. The other arguments are those of `find_critical`.
    """
    limit = _limit(count, costs, budget)
    action, action_in_words = _action(fewer_failures, shorter_repairs, independent_rows)
    options: dict[str, Any] = {
        "components": components,
        "failed_state": failed_state,
        "independent_rows": independent_rows,
        "alpha": alpha,
    }
    with team(jobs):
        settings = dict(
            failure=failure,
            failed_when=failed_when,
            time=time,
            unit=unit,
            ignore=list(ignore),
            planned=planned,
        )
        log = as_log(data, **settings)
        design = design_study(log, components, failed_state, independent_rows, seed)
        selection = judge(design, alpha)
        structure = find_structure(design, selection)
        rng = np.random.default_rng(seed)
        prices = _prices(design, structure, costs)
        replay = Replay.of(design, structure, action, rng)
        gains = Gains.of(replay, prices, structure.downtime, rng)
        chosen = gains.best(limit)
        choices = sorted(
            {chosen, *map(gains.best, _budgets(gains, limit, count))},
            key=lambda choice: (gains.cost(choice), choice),
        )
        done = run_tasks(Gains.promise, gains, choices, label="Replaying outages")
    settings |= options | {
        "count": count,
        "costs": None if costs is None else dict(costs),
        "budget": budget,
    }
    settings |= {"fewer_failures": fewer_failures, "shorter_repairs": shorter_repairs}
    promises = dict(zip(choices, done, strict=True))
    avoided, low, high = promises[chosen]
    curve = [(gains.cost(c), design.names(c), *gain) for c, gain in promises.items() if c]
    swaps = [
        (design.names([out])[0], design.names(others), avoided - given_up)
        for (out, given_up), others in gains.swaps(chosen, limit).items()
    ]
    return Hardening(
        provenance=Provenance(settings, seed, log.checksum),
        notes=(
            *_notes(design, structure, prices, chosen),
            *doubts(design, selection, structure),
            *reading_notes(log),
        ),
        chosen=design.names(chosen),
        downtime_avoided=avoided,
        downtime_avoided_low=low,
        downtime_avoided_high=high,
        action=action_in_words,
        cost=gains.cost(chosen),
        budget=limit,
        by_count=count is not None,
        critical=design.names(list(structure.abnormal)),
        echoes=design.names(selection.having(REPEATS_LABEL)),
        assumes_chain=any(
            len(e.members) > 1 and set(chosen) & set(e.members) for e in structure.elements
        ),
        gain_curve=pd.DataFrame(
            curve, columns=["cost", "chosen", "downtime_avoided", "low", "high"]
        ),
        alternatives=pd.DataFrame(swaps, columns=["replaces", "options", "downtime_avoided"]),
        time_unit=design.timeline.time_unit,
        resilience=before_and_after(design, structure, replay, chosen, rng),
    )


def _limit(count: int | None, costs: Mapping[str, float] | None, budget: float | None) -> float:
    if count is not None and costs is None and budget is None:
        if count < 1:
            raise InputError(f"--count must be at least 1, not {count}.")
        return count
    if count is not None or costs is None or budget is None:
        raise InputError("Give either --count, or --costs with --budget.")
    for name, amount in {
        "--budget": budget,
        **{f"The cost of {k!r}": v for k, v in costs.items()},
    }.items():
        if not 0 <= amount < inf:
            raise InputError(f"{name} must be a number, zero or more, not {amount}.")
    return budget


def _action(
    fewer: float | None, shorter: float | None, independent_rows: bool
) -> tuple[Action, str]:
    for option, percent in (("--fewer-failures", fewer), ("--shorter-repairs", shorter)):
        if percent is not None and not 1 <= percent <= 100:
            raise InputError(f"{option} is a percentage from 1 to 100, as in 50, not {percent}.")
    if shorter and independent_rows:
        raise InputError("Separate trials have no repairs. Leave out --shorter-repairs.")
    if fewer is None and shorter is None:
        return Action(), "never fails"
    words = [
        fewer and f"fails {fewer:g}% less often",
        shorter and f"is repaired in {shorter:g}% less time",
    ]
    return Action((fewer or 0) / 100, (shorter or 0) / 100), " and ".join(filter(None, words))  # type: ignore[arg-type]


def _prices(
    design: Design, structure: Structure, costs: Mapping[str, float] | None
) -> dict[int, float]:
    """Of those that can be hardened. The most often seen at failures come first, and win ties."""
    abnormal = structure.abnormal
    critical = [c for c in abnormal if not _is_normal_running(design, structure, c)]
    doubtful = upside_down(design, structure)
    critical.sort(key=lambda c: (c in doubtful, -abnormal[c][design.episodes.starts].sum()))
    if costs is None:
        return dict.fromkeys(critical, 1)
    known = [*(part.name for part in design.components), *design.log.set_aside]
    named = {find(name, known, "--costs", "component"): cost for name, cost in costs.items()}
    return {
        c: float(named[name])
        for c, name in zip(critical, design.names(critical), strict=True)
        if name in named
    }


def _is_normal_running(design: Design, structure: Structure, component: int) -> bool:
    return bool(
        design.timeline.durations @ structure.abnormal[component] > design.timeline.length / 2
    )


def _budgets(gains: Gains, limit: float, count: int | None) -> list[float]:
    """The points of the curve: to well past the budget, or until no more can be gained."""
    enough = gains.cost(gains.best(gains.cost(gains.prices)))
    if count is None:
        return list(np.linspace(0, min(enough, 3 * limit or inf), _CURVE_POINTS + 1))
    return list(np.unique(np.rint(np.linspace(1, min(enough, count + 4), _CURVE_POINTS))))


def _notes(
    design: Design, structure: Structure, prices: dict[int, float], chosen: tuple[int, ...]
) -> Iterator[str]:
    usual = [c for c in structure.abnormal if _is_normal_running(design, structure, c)]
    if usual:
        yield (
            "Not considered, since the state in which risk is higher is the usual one: "
            f"{in_words(design.names(usual))}."
        )
    if unpriced := [c for c in structure.abnormal if c not in prices and c not in usual]:
        yield (
            "Critical, but with no cost given and so not considered: "
            f"{in_words(design.names(unpriced))}."
        )
    if chosen:
        yield (
            f"The gain comes from replaying this log's {len(design.episodes.starts):,} episodes, "
            "less an allowance for having chosen on them. Before and after is the plain replay."
        )
    if inverted := [c for c in upside_down(design, structure) if c in chosen]:
        yield (
            f"For {in_words(design.names(inverted))}, failing is taken to mean showing 0, since "
            "that is when risk is higher."
        )
