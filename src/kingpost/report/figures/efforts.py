"""Figures of the allocation of effort."""

from collections.abc import Iterator
from functools import partial

from matplotlib.axes import Axes

from kingpost.recovery.allocate.result import Allocation
from kingpost.report.figures import drawing as d
from kingpost.report.figures.chart import Chart
from kingpost.runtime.result import Row, rows_of

_MOST_RESPONSES = 6


def allocation_charts(result: Allocation) -> Iterator[Chart]:
    if len(result.paths):
        yield Chart(
            "plan",
            "The recovery under each option",
            "The likely course with each effort kept steady. The band is the plan's 80% range.",
            partial(_paths, result),
        )
    if len(result.budgets) > 1:
        yield Chart(
            "budgets",
            "What each budget buys",
            "The expected loss under the best plan for each budget. Where the line flattens, more "
            "spending buys little.",
            partial(_budgets, result),
        )
    efforts = result.efforts[:_MOST_RESPONSES] if len(result.responses) else result.efforts[:0]
    for number, effort in enumerate(rows_of(efforts), 1):
        yield Chart(
            f"effort-{number}",
            f"The effect of {effort.effort}: {effort.verdict}",
            "The speed of repair across the efforts on record, with any others at their usual "
            "level. If a flat line fits within the band, the data shows no clear effect.",
            partial(_response, result, effort),
        )


def _paths(result: Allocation, ax: Axes) -> None:
    options = result.paths.groupby("option", sort=False)
    for (option, path), style in zip(options, d.STYLES, strict=False):
        ax.plot(path.elapsed, path.value, label=str(option).capitalize(), **style)
        if style is d.STYLES[0]:
            d.band(ax, path.elapsed, path.lower_80, path.upper_80, d.BLUE, 0.15)
    if result.target:
        ax.axhline(result.target.level, color=d.GREY, linewidth=1, label="Level to reach")
    d.label(ax, f"{result.time_unit.capitalize()}s from the plan's start", result.performance)
    d.key(ax)


def _budgets(result: Allocation, ax: Axes) -> None:
    budgets = result.budgets
    ax.plot(budgets.budget, budgets.loss, ".-", color=d.BLUE, label="Best at each budget")
    marks = zip(rows_of(result.options), "Ds^", d.STYLES, strict=False)
    for option, marker, style in marks:
        name = option.option.capitalize()
        ax.plot(option.cost, option.loss, marker, color=style["color"], ms=7, label=name)
    ax.set_ylim(bottom=0)
    d.label(ax, "Cost", f"Loss ({result.performance} × {result.time_unit}s)")
    d.key(ax)


def _response(result: Allocation, effort: Row, ax: Axes) -> None:
    response = result.responses[result.responses.effort == effort.effort]
    d.set_height(ax, 2.4)
    ax.plot(response.amount, response.speed, color=d.BLUE, label="Estimate")
    d.band(ax, response.amount, response.lower_95, response.upper_95, d.BLUE, 0.18, "95% band")
    if result.plan:
        ax.axvline(effort.amount, color=d.RED, linestyle="--", linewidth=1, label="Planned")
    ax.set_ylim(bottom=0)
    d.label(ax, effort.effort, "Relative speed")
    d.key(ax)
