"""Which components to harden first, and what that buys."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from kingpost.critical.analysis import Analysis, analyse, read_log
from kingpost.critical.caveats import doubts, set_aside_note
from kingpost.critical.findings import in_words
from kingpost.critical.hardening import Hardening
from kingpost.critical.knapsack import best_within
from kingpost.critical.replay import Action, Replay
from kingpost.critical.timeline import Flags, Floats
from kingpost.curves.events import as_steps, find_events
from kingpost.curves.metrics import measure_event
from kingpost.errors import InputError
from kingpost.result import Provenance
from kingpost.tables.names import find

_RESAMPLES = 1000
_CURVE_POINTS = 10
_AS_GOOD = 0.9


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
    alpha: float = 0.05,
    seed: int = 0,
    jobs: int | None = None,
) -> Hardening:
    """Choose at most `count` critical components, or those that `budget` buys at `costs`.

    A hardened component never fails, unless `fewer_failures` or `shorter_repairs` gives the
    percentage by which it improves. The other arguments are those of `find_critical`.
    """
    limit = _limit(count, costs, budget)
    action, action_in_words = _action(fewer_failures, shorter_repairs, independent_rows)
    log, settings = read_log(
        data, failure=failure, failed_when=failed_when,
        time=time, unit=unit, ignore=ignore, planned=planned,
    )  # fmt: skip
    options: dict[str, Any] = {
        "components": components,
        "failed_state": failed_state,
        "independent_rows": independent_rows,
        "alpha": alpha,
    }
    analysis = analyse(log, **options, seed=seed, jobs=jobs)
    settings |= options | {
        "count": count,
        "costs": None if costs is None else dict(costs),
        "budget": budget,
    }
    settings |= {"fewer_failures": fewer_failures, "shorter_repairs": shorter_repairs}

    rng = np.random.default_rng(seed)
    prices = _prices(analysis, costs)
    replay = Replay.of(analysis, action, rng)
    worth, gain = replay.worth(), _gain_of(analysis, replay, rng)
    chosen = best_within(limit, worth, prices)
    everything = sum(prices[c] for c in best_within(sum(prices.values()), worth, prices))
    if count is None:
        budgets = np.linspace(0, min(everything, 3 * limit or inf), _CURVE_POINTS + 1)
    else:
        budgets = np.unique(np.rint(np.linspace(1, min(everything, count + 4), _CURVE_POINTS)))
    choices = {tuple(best_within(amount, worth, prices)) for amount in budgets} | {tuple(chosen)}
    curve = pd.DataFrame(
        [
            (
                sum(map(prices.__getitem__, choice)),
                analysis.names(choice),
                *_with_limits(gain(choice)),
            )
            for choice in sorted(choices)
            if choice
        ],
        columns=["cost", "chosen", "downtime_avoided", "low", "high"],
    )
    avoided, low, high = _with_limits(gain(chosen))
    return Hardening(
        provenance=Provenance(settings, seed, log.checksum),
        notes=(*_notes(analysis, prices, chosen), *set_aside_note(log.set_aside), *log.notes),
        chosen=analysis.names(chosen),
        downtime_avoided=avoided,
        downtime_avoided_low=low,
        downtime_avoided_high=high,
        action=action_in_words,
        cost=sum(prices[c] for c in chosen),
        budget=limit,
        by_count=count is not None,
        critical=analysis.names(list(analysis.structure.abnormal)),
        gain_curve=curve.sort_values("cost", kind="stable", ignore_index=True),
        alternatives=_alternatives(analysis, chosen, prices, limit, gain),
        time_unit=analysis.timeline.time_unit,
        resilience=_before_and_after(analysis, replay, chosen, rng),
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


def _prices(analysis: Analysis, costs: Mapping[str, float] | None) -> dict[int, float]:
    """Of the critical components. Earlier members of a group come first, and so win ties."""
    critical = [c for element in analysis.structure.elements for c in element.members]
    if costs is None:
        return dict.fromkeys(critical, 1)
    known = [*(part.name for part in analysis.components), *analysis.log.set_aside]
    named = {find(name, known, "--costs", "component"): cost for name, cost in costs.items()}
    return {
        c: float(named[name])
        for c, name in zip(critical, analysis.names(critical), strict=True)
        if name in named
    }


def _gain_of(
    analysis: Analysis, replay: Replay, rng: np.random.Generator
) -> Callable[[Collection[int]], Floats]:
    """A function from components to their gain, then that gain in redrawn episodes."""
    structure = analysis.structure
    # Long logs are redrawn in runs of episodes, which bounds the work.
    unit = structure.episode * min(structure.episode[-1] + 1, 500) // (structure.episode[-1] + 1)
    weights = np.vstack([np.ones(unit[-1] + 1), rng.exponential(size=(_RESAMPLES, unit[-1] + 1))])
    downtime = weights @ np.bincount(unit, structure.duration / structure.duration.sum())
    # One more episode, of a kind not yet seen, keeps the interval from ever promising everything.
    downtime[1:] += rng.exponential(1 / len(analysis.episodes.starts), _RESAMPLES)
    return lambda chosen: np.asarray(weights @ np.bincount(unit, replay.gains(chosen)) / downtime)


def _with_limits(gains: Floats) -> tuple[float, float, float]:
    low, high = np.quantile(gains[1:], [0.025, 0.975])
    return float(gains[0]), float(min(low, gains[0])), float(max(high, gains[0]))


def _alternatives(
    analysis: Analysis,
    chosen: list[int],
    prices: dict[int, float],
    budget: float,
    gain: Callable[[Collection[int]], Floats],
) -> pd.DataFrame:
    best, spare = gain(chosen), budget - sum(prices[c] for c in chosen)
    swaps = defaultdict(list)
    for out in chosen:
        rest = [c for c in chosen if c != out]
        without = gain(rest)[0]
        for other in (c for c in prices if c not in chosen and prices[c] <= prices[out] + spare):
            gains = gain([*rest, other])
            close = gains[0] - without >= (best[0] - without) / 2 and gains[0] >= _AS_GOOD * best[0]
            if close and np.quantile(gains - best, 0.9) > -1e-9:
                swaps[out, round(gains[0], 6)].append(other)
    return pd.DataFrame(
        [
            (analysis.names([out])[0], analysis.names(others), value)
            for (out, value), others in swaps.items()
        ],
        columns=["replaces", "options", "downtime_avoided"],
    )


def _before_and_after(
    analysis: Analysis, replay: Replay, chosen: list[int], rng: np.random.Generator
) -> pd.DataFrame:
    structure, before = analysis.structure, analysis.episodes.down
    caused = (
        rng.random(structure.episode[-1] + 1)[structure.episode] * structure.duration
        <= structure.avoidable
    )
    afters = []
    for avoided in replay.avoided(chosen)[:8]:
        down = before.copy()
        down[structure.rows[avoided & caused]] = False
        afters.append(_resilience(analysis, down))
    table = pd.DataFrame(
        {"before": _resilience(analysis, before), "after": pd.DataFrame(afters).mean()}
    )
    return table.rename_axis("metric").reset_index()


def _resilience(analysis: Analysis, down: Flags) -> dict[str, float]:
    """The metrics of the availability curve, laid end to end without gaps or planned outages."""
    timeline = analysis.timeline
    ends = np.cumsum(timeline.durations) * timeline.step_length
    starts, stops = timeline.runs(down)
    # An instant of running parts outages that only a gap separates, and closes the first and last.
    corners = np.column_stack([np.append(0, ends)[starts], ends[stops - 1]]).ravel()
    times, values = as_steps(
        np.r_[0, corners, ends[-1]], np.r_[1.0, np.tile([0.0, 1.0], len(starts)), 1]
    )
    metrics = [measure_event(times, values, event) for event in find_events(times, values, 1.0)]
    loss, recoveries = sum(m.loss for m in metrics), [m.time_to_recover for m in metrics] or [0.0]
    return {
        "events": len(metrics),
        "loss": loss,
        "mean_time_to_recover": float(np.mean(recoveries)),
        "longest_time_to_recover": max(recoveries),
        "availability": 1 - loss / ends[-1],
    }


def _notes(analysis: Analysis, prices: dict[int, float], chosen: list[int]) -> Iterator[str]:
    if unpriced := [c for c in analysis.structure.abnormal if c not in prices]:
        yield (
            "Critical, but with no cost given and so not considered: "
            f"{in_words(analysis.names(unpriced))}."
        )
    if chosen:
        yield (
            f"The gain comes from replaying this log's {len(analysis.episodes.starts):,} episodes. "
            "It flatters a choice among near equals by a few points."
        )
    if any(set(chosen) & set(group.members) for group in analysis.judgement.groups):
        yield (
            "A group is taken to be a chain that any one member can stop. Check that against the "
            "plant before spending."
        )
    yield from doubts(analysis)
