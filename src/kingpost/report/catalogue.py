"""For each kind of result: its command, its heading and its figures."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from kingpost.failures.critical.lives.result import Lifetimes
from kingpost.failures.critical.result import CriticalComponents, PublishedSelection
from kingpost.failures.downtime.result import DowntimeAccount
from kingpost.failures.explain.result import Incident
from kingpost.failures.harden.result import Hardening
from kingpost.failures.lives.result import LifeAnalysis
from kingpost.failures.risk.result import Risk
from kingpost.recovery.allocate.result import Allocation
from kingpost.recovery.backtest.result import Backtest
from kingpost.recovery.compare.result import Comparison
from kingpost.recovery.forecast.result import Forecast
from kingpost.recovery.metrics.result import Resilience
from kingpost.report.figures.chart import WIDE, Chart
from kingpost.report.figures.comparisons import comparison_charts
from kingpost.report.figures.components import (
    critical_charts,
    hardening_charts,
    published_charts,
)
from kingpost.report.figures.downtime import downtime_charts
from kingpost.report.figures.drawing import Sheet, wrapped
from kingpost.report.figures.efforts import allocation_charts
from kingpost.report.figures.events import resilience_charts
from kingpost.report.figures.forecasts import backtest_charts, forecast_charts
from kingpost.report.figures.incidents import incident_charts
from kingpost.report.figures.lives import life_charts, lifetime_charts
from kingpost.report.figures.risks import risk_charts
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import Result


class Entry(NamedTuple):
    command: str
    heading: str
    charts: Callable[[Any], Iterable[Chart]]
    """The main one first."""


ENTRIES: dict[type[Result], Entry] = {
    DowntimeAccount: Entry("downtime", "What failures have cost", downtime_charts),
    CriticalComponents: Entry("critical", "Which components are critical", critical_charts),
    PublishedSelection: Entry("critical", "What the published method selects", published_charts),
    Lifetimes: Entry("critical", "What shortens life", lifetime_charts),
    Hardening: Entry("harden", "What to harden first", hardening_charts),
    Incident: Entry("explain", "What is behind the incident", incident_charts),
    Risk: Entry("risk", "What is at risk now", risk_charts),
    LifeAnalysis: Entry("lives", "When to replace, and what to stock", life_charts),
    Resilience: Entry("metrics", "How deep, how long, how costly", resilience_charts),
    Forecast: Entry("forecast", "How it will recover", forecast_charts),
    Backtest: Entry("backtest", "How good the forecast has been", backtest_charts),
    Comparison: Entry("compare", "Which model predicts best", comparison_charts),
    Allocation: Entry("allocate", "Where to put the effort", allocation_charts),
}
_INSPECTION = Entry("inspect", "How the file was read", lambda _: ())


def entry_of(result: Result) -> Entry:
    return ENTRIES.get(type(result), _INSPECTION)


def plot(result: Result, ax: Axes | None = None, kind: str | None = None) -> Axes:
    charts = {chart.kind: chart for chart in entry_of(result).charts(result)}
    if not charts:
        raise InputError(f"This result has nothing to draw. {result.summary()}")
    if kind is not None and kind not in charts:
        raise InputError(f"This result has no figure {kind!r}. Choose from {', '.join(charts)}.")
    chart = charts[kind or next(iter(charts))]
    if ax is not None:
        return chart.draw_on(ax)
    # Only here is pyplot used, so that `plt.show()` and notebooks find the figure.
    from matplotlib import pyplot

    sheet = pyplot.figure(FigureClass=Sheet, figsize=(WIDE, 3.4), layout="constrained")
    ax = chart.draw_on(sheet.add_subplot())
    assert isinstance(sheet, Sheet)
    sheet.entitle(wrapped(chart.title, 0.65 * WIDE))
    return ax
