"""Share a budget among the efforts that speed a recovery."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.optimize import linprog
from scipy.stats import t as student

from kingpost.curves.scale import Scale
from kingpost.files.names import listing
from kingpost.files.sources import Source
from kingpost.records.columns.inputs import aside_notes
from kingpost.records.curves import as_curves
from kingpost.records.schema import CurveOptions
from kingpost.recovery.allocate.advice import Adviser
from kingpost.recovery.allocate.plans import Planner, past_events, present_event
from kingpost.recovery.allocate.replay import replay_events
from kingpost.recovery.allocate.request import Effort, Goal, check_efforts
from kingpost.recovery.allocate.result import Allocation, Target
from kingpost.recovery.effort.fit import Fit, fit_repair
from kingpost.recovery.effort.law import Law
from kingpost.recovery.effort.records import Present, Records, read_records
from kingpost.recovery.effort.verdicts import Finding, judge, too_little
from kingpost.runtime.analysis import analysis
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import Provenance

_DRAWS, _CASES = 400, 48


@analysis
def allocate_effort(
    data: Source,
    *,
    performance: str,
    efforts: str | Sequence[str] | Mapping[str, float],
    time: str | None = None,
    event: str | Sequence[str] = (),
    budget: float | None = None,
    reach: float | None = None,
    by: str | float | dt.date | None = None,
    probability: float = 0.9,
    limits: Mapping[str, tuple[float, float]] | None = None,
    signs: Mapping[str, int] | None = None,
    for_event: str | None = None,
    horizon: float | None = None,
    ignore: str | Sequence[str] = (),
    total: float | str | None = None,
    baseline: float | str | None = None,
    lower_is_better: bool | None = None,
    bounds: tuple[float, float] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **keywords: Unpack[CurveOptions],
) -> Allocation:
    """Plan the efforts with the least loss for a budget, or the cheapest to meet a deadline.

    A plan keeps each effort at one amount.

    Parameters
    ----------
    data
        A file, a pandas or Polars frame, or a table from `tables`, with a row for each time.
    performance, time, event
        The columns of the values, of their times, and of the names that tell curves apart.
    ignore
        Numeric columns that are not to be covariates: one name or several.
    total
        Customers served: a number, or a column.
    baseline
        Normal performance: one level. Estimated unless given.
    lower_is_better
        True as for customers out. If None, more is better unless the data put that in doubt.
    bounds
        The least and the most that performance can be.
    efforts
        The columns that you control, or a mapping from each to the cost of one unit.
    budget
        Find the plan with the least loss for this cost.
    reach, by, probability
        In place of `budget`: find the cheapest plan that reaches this level by this time, with
        this probability. A number for `by` counts from the trough, or from `for_event`'s last row.
    limits
        By effort, the least and the most that can be sent.
    signs
        By effort: 1 if it cannot hinder, and -1 if it cannot help.
    for_event
        Plan for this event, from its last row. Otherwise for an event like those on record.
    horizon
        Count loss for so long. The longest recovery on record unless given.
    seed, jobs
        The seed of the simulated events. The work is one small fit, so `jobs` changes nothing.
    **keywords
        `where`, `use`, `gaps`; the table `covariates`; `on`, `off`, `until`, `step` and `time_unit`
        for tickets whose size is `performance`; and those of `tables.open_table`, such as `sheet`.

    Returns
    -------
    Allocation

    Examples
    --------
    >>> import kingpost
    >>> storms = kingpost.simulate_recoveries(events=24).data
    >>> columns = {"performance": "performance", "time": "date", "event": "event"}
    >>> costs = {"crews": 2.5, "spending": 1}
    >>> round(kingpost.allocate_effort(storms, **columns, efforts=costs, budget=80).cost)
    80
    """
    goal = Goal(budget, reach, by, probability, horizon)
    curves = as_curves(
        data, performance, time, event, ignore, total, baseline, lower_is_better, bounds, **keywords
    )
    scale = Scale.of(curves, baseline, bounds)
    if curves.baseline_name:
        raise InputError("A plan is made against one level, so give --baseline as a number.")
    scale.check_level(curves, "--reach", reach)
    levers = check_efforts(curves, efforts, limits or {}, signs or {})
    names = [lever.name for lever in levers]
    records = read_records(curves, names, scale, for_event)
    present = None if for_event is None else records.present(for_event)
    settings = asdict(scale) | {"efforts": [asdict(lever) for lever in levers]}
    result = Allocation(
        provenance=Provenance(settings, seed, curves.checksum),
        reading=curves.reading,
        notes=(*curves.notes, *aside_notes(curves.set_aside), *records.notes),
        performance=curves.performance_name,
        time_unit=records.clock.unit,
        events_used=records.events,
        efforts=_effort_table(levers),
        for_event=for_event,
    )
    if reason := too_little(records, names):
        return replace(result, reason=reason)
    fit = fit_repair(records.segments())
    findings = judge(fit, [lever.sign for lever in levers])
    rng = np.random.default_rng(seed)
    draws = fit.posterior_draws(rng, _DRAWS)
    result = replace(
        result,
        efforts=result.efforts.assign(**_effects(fit, findings)),
        responses=_responses(fit.law, draws, names),
    )
    if reason := _no_plan(names, findings):
        return replace(result, reason=reason)
    adviser = _adviser(fit, draws, rng, levers, findings, records, present, scale, horizon)
    return _with_plan(result, adviser, goal, records, present)


def _effort_table(levers: list[Effort]) -> pd.DataFrame:
    unknown = ["low", "high", "speed_up", "lower_95", "upper_95", "lag", "least", "most", "amount"]
    known = {"effort": [e.name for e in levers], "cost": [e.cost for e in levers]}
    return pd.DataFrame(known | {"verdict": "cannot tell"} | dict.fromkeys(unknown, np.nan))


def _effects(fit: Fit, findings: list[Finding]) -> dict[str, Any]:
    """Each effort's speed-up between its 10th and 90th percentiles, the others at their medians."""
    law, (_, errors) = fit.law, fit.effects
    _, low, middle, high, _ = law.quantiles
    varied, count = np.eye(len(low), dtype=bool), len(low)
    ends = np.hstack([np.where(varied, end[:, None], middle[:, None]) for end in (low, high)])
    vectors = np.tile(fit.estimate, (3, 1))
    vectors[:, :count] += np.outer([0, -1, 1], student.isf(0.025, fit.freedom) * errors)
    response = law.response(law.unpack(vectors), ends)
    speed_up, lower, upper = np.exp(np.clip(response[:, count:] - response[:, :count], -9, 9))
    verdicts = [finding.verdict for finding in findings]
    return {"verdict": verdicts, "low": low, "high": high, "lag": law.lags} | {
        "speed_up": speed_up,
        "lower_95": lower,
        "upper_95": upper,
    }


def _responses(law: Law, draws: Floats, names: list[str]) -> pd.DataFrame:
    frames = []
    for i, name in enumerate(names):
        efforts = np.repeat(law.quantiles[2][:, None], 25, axis=1)
        efforts[i] = np.linspace(law.quantiles[0, i], law.quantiles[4, i], 25)
        response = np.clip(law.response(law.unpack(draws), efforts), -9, 9)
        speed, lower, upper = np.exp(np.quantile(response, [0.5, 0.025, 0.975], axis=0))
        columns = {"amount": efforts[i], "speed": speed, "lower_95": lower, "upper_95": upper}
        frames.append(pd.DataFrame({"effort": name, **columns}))
    return pd.concat(frames, ignore_index=True)


def _no_plan(names: list[str], findings: list[Finding]) -> str | None:
    pairs = list(zip(names, findings, strict=True))
    unclear = [
        f"what {name!r} does, as {f.reason}" for name, f in pairs if f.verdict == "cannot tell"
    ]
    helpful = [name for name, f in pairs if f.verdict == "helps"]
    if unclear:
        alone = f" Naming only {listing(helpful)} as effort gives a plan." if helpful else ""
        return f"the data cannot tell {', nor '.join(unclear)}.{alone}"
    return None if helpful else f"more {listing(names, 'or')} made no recovery clearly faster."


def _adviser(
    fit: Fit,
    draws: Floats,
    rng: np.random.Generator,
    levers: list[Effort],
    findings: list[Finding],
    records: Records,
    present: Present | None,
    scale: Scale,
    horizon: float | None,
) -> Adviser:
    law = fit.law
    seen_least, seen_most = law.quantiles[[0, 4]]
    least = np.maximum(seen_least, [lever.least for lever in levers])
    most = np.minimum(seen_most, [lever.most for lever in levers])
    for i in np.flatnonzero(least > most):
        raise InputError(
            f"--limit: during recoveries {levers[i].name!r} ran from {seen_least[i]:g} to "
            f"{seen_most[i]:g}, and nothing is known beyond that. Allow some of that range."
        )
    helps = np.array([finding.verdict == "helps" for finding in findings])
    costs = np.array([lever.cost for lever in levers])
    # Normal draws are wider at the ends of an effort's range, which keeps plans off those.
    cautious = law.unpack(fit.normal_draws(rng, _DRAWS))
    planner = Planner(law, cautious, costs, least, np.where(helps, most, least))
    if present is None:
        scenarios = past_events(law, draws, rng, _CASES)
        replay = replay_events(law, draws, rng, records.surveys)
    else:
        scenarios, replay = present_event(law, draws, rng, _CASES, present), None
    longest = max(
        float(np.ptp(records.surveys[s.curve].times[[s.start, s.rows[-1]]]))
        for s in law.segments.segments
    )
    names = [lever.name for lever in levers]
    return Adviser(
        names, planner, scenarios, replay, most, scale.sign, horizon or round(longest, 6)
    )


def _with_plan(
    result: Allocation, adviser: Adviser, goal: Goal, records: Records, present: Present | None
) -> Allocation:
    planner, (cheapest, _) = adviser.planner, adviser.budget_range
    result = replace(result, efforts=result.efforts.assign(least=planner.least, most=adviser.most))
    if goal.reach is not None:
        time, by = records.time_until(goal.by, present)
        plan = adviser.cheapest(goal.reach, time, goal.probability)
        chance = adviser.chance(planner.most if plan is None else plan, goal.reach, time)
        result = replace(result, target=Target(goal.reach, by, goal.probability, chance))
        if plan is None:
            reason = (
                f"even the most effort that the records and limits allow has only a {chance:.0%} "
                f"chance of reaching {goal.reach:g} in time."
            )
            return replace(result, reason=reason)
    elif goal.budget is not None and goal.budget >= cheapest * (1 - 1e-9):
        plan = planner.best(goal.budget)
    else:
        raise InputError(
            f"--budget must be at least {cheapest:g}, the cost of the least effort that the "
            "records and limits allow."
        )
    cost = float(planner.costs @ plan)
    plans = adviser.rivals(plan, goal.budget or cost)
    return replace(
        result,
        plan=adviser.named(plan),
        cost=cost,
        horizon=adviser.horizon,
        efforts=result.efforts.assign(amount=plan),
        options=adviser.options(plans),
        budgets=adviser.budgets(),
        paths=adviser.paths(plans),
        notes=(*result.notes, *_remarks(result.efforts, planner.law, plan)),
    )


def _remarks(efforts: pd.DataFrame, law: Law, plan: Floats) -> list[str]:
    remarks = []
    if len(idle := efforts.effort[efforts.verdict != "helps"]):
        remarks.append(f"{listing(idle)}: not shown to help, so kept at the least on record.")
    mixes = np.unique(law.effort[:, law.segments.active], axis=1)
    blend = linprog(
        np.zeros(mixes.shape[1]), A_eq=np.vstack([mixes, mixes[0] * 0 + 1]), b_eq=[*plan, 1]
    )
    if not blend.success:
        remarks.append("Each amount is within the range on record, but this mix of them is new.")
    return remarks
