"""How long items last, when to replace them, and how many spares to stock."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import Unpack

import numpy as np
import pandas as pd

from kingpost.failures.lives.cox import independent
from kingpost.failures.lives.decisions import Demand, Replacement, best_replacement, demand
from kingpost.failures.lives.groups import Group, fit_groups, regressors, weibull_table
from kingpost.failures.lives.laws import EXPONENTIAL, LOGNORMAL, WEIBULL, Law, fit_law
from kingpost.failures.lives.modes import as_mode, by_mode, without_mode_columns
from kingpost.failures.lives.nonparametric import failed_by_age
from kingpost.failures.lives.result import BY_MODE, EARLY, STEADY, WEARS_OUT, LifeAnalysis
from kingpost.failures.lives.selection import FEWEST_FAILURES, select_inputs
from kingpost.records.columns.inputs import aside_notes
from kingpost.records.history import Records, sources_of
from kingpost.records.schema import LifeOptions
from kingpost.records.views.life_questions import find_outcomes
from kingpost.records.views.life_spans import LifeColumns, Spans
from kingpost.records.views.lives import Lives, read_lives
from kingpost.runtime.analysis import analysis
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import Provenance
from kingpost.runtime.text import rounded

_CLEARLY_BETTER = 6  # in AIC: odds of twenty to one
_ALPHA = 0.05
_FOLLOWS = "it follows the outcome. If it was known from the start, name it in --use"
_POINTS, _FEW = 200, 15
_NOTABLE = 0.05  # of the expected failures


@analysis
def fit_lives(
    data: Records,
    *,
    age: str | None = None,
    entry: str | None = None,
    last_good: str | None = None,
    quantity: str | None = None,
    planned_cost: float | None = None,
    failure_cost: float | None = None,
    within: str | float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **keywords: Unpack[LifeOptions],
) -> LifeAnalysis:
    """Fit laws of life to failures and survivors, and say when to replace and what to stock.

    Parameters
    ----------
    data
        A file or a frame with a row for each life, or for each replacement.
    age
        The column of the age at which each item failed or was last seen. In its place, `on` and
        `off` name the dates in and out of service; or `unit` and `time` those of replacements.
    entry
        The column of the age at which each life came under observation.
    last_good
        The column of the age at which it was last seen sound, if failures are found at inspections.
    quantity
        The column of how many like items each row stands for.
    planned_cost, failure_cost
        What a planned replacement costs, and what one after a failure does, with all its losses.
    within
        The span for which to stock: a number in the ages' unit or, with dates, such as ``"90d"``.
    seed, jobs
        The seed, and the number of threads: one a core if None or -1, and one fewer if -2. The
        result is the same for any `jobs`.
    **keywords
        `failure`, `failed_when`, `unit`, `since`, `until` and the rest, as for `read_history`.
        `tag` names a column of failure modes.

    Returns
    -------
    LifeAnalysis

    Examples
    --------
    >>> import numpy as np, pandas as pd, kingpost
    >>> life = 1000 * np.random.default_rng(0).weibull(3, 500)
    >>> seals = pd.DataFrame({"hours": life.clip(max=900), "failed": life < 900})
    >>> kingpost.fit_lives(seals, age="hours", failure="failed").wear
    'wears out'
    """
    ratio, (sources, schema) = _cost_ratio(planned_cost, failure_cost), sources_of(data, keywords)
    lives = read_lives(sources, LifeColumns(age, entry, last_good, quantity), schema)
    lives, spans = _without_outcomes(lives, schema.use), lives.spans
    if (span := None if within is None else lives.span(within, "--within")) is not None:
        lives.check_serving()
    groups, modes = list(fit_groups(lives)), by_mode(lives)
    columns = regressors(lives)
    tests = select_inputs(lives, columns, _ALPHA)
    differ = tuple(tests.name[tests.critical]) if spans.failures >= FEWEST_FAILURES else ()

    x = independent([columns[name] for name in differ], len(spans))[0]
    laws = _fit_laws(spans, modes)
    grouped = _fit_laws(spans, modes, x) if differ else laws
    chosen, parts = _choose(laws, modes), grouped[_choose(grouped, modes)]
    # Groups that each wear out can, when mixed, seem not to.
    pooled, wear = (_wear(some, modes) for some in (laws, grouped))
    if spans.failures < FEWEST_FAILURES:  # Wald's limits are no guide there.
        wear = STEADY
    best = _replacement(laws[chosen], ratio) if pooled == wear == WEARS_OUT else None
    needed = None if span is None else demand(parts, lives, x, span, seed)
    mode_groups = [Group.of("mode", name, part, groups[0].lives) for name, part in modes.items()]
    weibull, mode_fits = weibull_table(groups), weibull_table(mode_groups)
    if ratio is not None:
        ages = [best, *(_own_replacement(group, ratio) for group in groups[1:])]
        weibull["replace_at"] = [one.age if one else np.nan for one in ages]
    return LifeAnalysis(
        provenance=Provenance(schema.settings(), seed, lives.checksum),
        reading=lives.reading,
        notes=(
            *_caveats(lives, best, span, needed),
            *aside_notes(lives.set_aside),
            *lives.notes,
        ),
        lives=groups[0].lives,
        failures=spans.failures,
        survivors=int(spans.count @ lives.serving),
        time_unit=lives.time_unit,
        wear=wear,
        law=chosen,
        fits=_fit_table(laws),
        weibull=weibull,
        modes=mode_fits.drop(columns=["name", "lives"]).rename(columns={"level": "mode"}),
        differ=differ,
        cost_ratio=ratio,
        replace_at=best.age if best else None,
        saving=best.saving if best else None,
        within=span,
        expected_failures=needed.expected if needed else None,
        fewest_failures=needed.low if needed else None,
        spares=needed.high if needed else None,
        curve=_curve(spans, laws),
    )


def _cost_ratio(planned: float | None, failure: float | None) -> float | None:
    if planned is None and failure is None:
        return None
    if planned is None or failure is None:
        raise InputError("Give --planned-cost and --failure-cost together.")
    if not (0 < planned < inf and 0 < failure < inf):
        raise InputError("--planned-cost and --failure-cost must be numbers above zero.")
    return planned / failure


def _without_outcomes(lives: Lives, declared: tuple[str, ...]) -> Lives:
    """Set aside what was written down after the failures, unless it is `declared` an input."""
    lives, failed = without_mode_columns(lives, declared), lives.spans.failed
    leaks = find_outcomes(lives.spans, lives.inputs)
    late = {name: _FOLLOWS for name, _ in leaks if name not in declared}
    for name in list(late):  # A category that only the failures have is their mode.
        column = lives.inputs[name]
        is_mode = column.dtype == "category" and column[~failed].nunique() < 2 < column.nunique()
        if is_mode and lives.modes.nunique() < 2 and not column[failed].isin(column[~failed]).all():
            lives = as_mode(lives, name)
            del late[name]
    inputs = {name: column for name, column in lives.inputs.items() if name not in late}
    return replace(lives, inputs=inputs, set_aside=lives.set_aside | late)


def _fit_laws(
    spans: Spans, modes: dict[str, Spans], x: Floats | None = None
) -> dict[str, list[Law]]:
    """By name: each law that can be fitted, as a list of one, or of one for each mode."""
    found = {f.name: [fit_law(spans, f, x, shrunk=True)] for f in (WEIBULL, LOGNORMAL, EXPONENTIAL)}
    found[BY_MODE] = [fit_law(part, WEIBULL, x, shrunk=True) for part in modes.values()]
    return {name: [*filter(None, laws)] for name, laws in found.items() if laws and all(laws)}


def _choose(laws: dict[str, list[Law]], modes: dict[str, Spans]) -> str:
    """The law to decide by: Weibull's, unless another fits clearly better."""
    aic = {name: sum(law.aic for law in some) for name, some in laws.items()}
    if WEIBULL.name not in laws:
        return EXPONENTIAL.name
    if BY_MODE in laws:  # Its likelihood has the modes too, so the others get their shares of them.
        counts = np.array([part.failures for part in modes.values()])
        aic[BY_MODE] -= 2 * (len(counts) - 1 - counts @ np.log(counts / counts.sum()))
    aic[WEIBULL.name] -= _CLEARLY_BETTER
    return min(aic, key=aic.__getitem__)


def _wear(laws: dict[str, list[Law]], modes: dict[str, Spans]) -> str:
    """By the 95% limits of the Weibull shape. Of modes that age differently, one is enough."""
    whole = laws.get(WEIBULL.name, [])
    parts = laws[BY_MODE] if _choose(laws, modes) == BY_MODE else []
    if any(law.shape()[1] > 1 for law in (*whole, *parts)):
        return WEARS_OUT
    return EARLY if any(law.shape()[2] < 1 for law in whole) else STEADY


def _replacement(modes: list[Law], ratio: float | None) -> Replacement | None:
    return best_replacement(modes, ratio) if ratio is not None and ratio < 1 else None


def _own_replacement(group: Group, ratio: float) -> Replacement | None:
    law = group.law if group.failures >= FEWEST_FAILURES else None
    return _replacement([law], ratio) if law and law.shape()[1] > 1 else None


def _fit_table(laws: dict[str, list[Law]]) -> pd.DataFrame:
    records = [
        (name, law.log_likelihood, law.aic, *law.age_by(0.1), law.age_by(0.5)[0])
        for name, (law, *_) in laws.items()
        if name != BY_MODE
    ]
    columns = ["law", "log_likelihood", "aic", "b10", "b10_low", "b10_high", "median"]
    return pd.DataFrame(records, columns=columns).sort_values("aic", ignore_index=True)


def _curve(spans: Spans, laws: dict[str, list[Law]]) -> pd.DataFrame:
    """The nonparametric estimate at some ages, with each law's share failed beside it."""
    table: pd.DataFrame = failed_by_age(spans).query("age > 0")
    rows = np.r_[np.geomspace(1, len(table), _POINTS), np.linspace(1, len(table), _POINTS)]
    table = table.iloc[np.unique(rows.round().astype(int)) - 1].reset_index(drop=True)
    # Nothing is known of the ages before the first entry, so the laws start there too.
    ages = np.r_[spans.entry.min(), table.age]
    hazards = {name: np.sum([law.hazard(ages) for law in some], 0) for name, some in laws.items()}
    shares = pd.DataFrame({name: -np.expm1(h[0] - h[1:]) for name, h in hazards.items()})
    return pd.concat([table, shares], axis=1)


def _caveats(
    lives: Lives, best: Replacement | None, span: float | None, needed: Demand | None
) -> Iterator[str]:
    spans = lives.spans
    if spans.failures < _FEW:
        yield f"This rests on only {spans.failures} failure(s), so all of it is rough."
    if instant := int(np.sum(spans.failed & (spans.age == spans.entry))):
        yield f"{instant:,} failure(s) at the very age of entry are left out of the fits."
    if best and best.age > spans.age.max():
        yield "No item has yet reached the best age to replace at, so that rests on the law alone."
    if span and np.median(spans.age) + span > spans.age.max() and lives.serving.any():
        yield "The span takes the survivors past any age yet seen, so it rests on the law alone."
    if needed and needed.first < (1 - _NOTABLE) * needed.expected:
        yield (
            f"About {rounded(needed.first, 3)} of the expected failures are of the items now in "
            "service. The rest are of their replacements."
        )
