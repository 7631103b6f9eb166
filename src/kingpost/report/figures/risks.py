"""Figures of what is at risk."""

from collections.abc import Iterator
from functools import partial

from matplotlib.axes import Axes

from kingpost.failures.risk.result import Risk
from kingpost.report.figures import drawing as d
from kingpost.report.figures.chart import Chart

_MOST_UNITS = 20


def risk_charts(result: Risk) -> Iterator[Chart]:
    if len(result.units):
        yield Chart(
            "ranking",
            "The riskiest units",
            "Each one's chance of failing within the span.",
            partial(_ranking, result),
        )
        yield Chart(
            "history",
            "The riskiest unit's risk over time",
            "Each point uses only the rows up to it. If the model learnt from this unit, earlier "
            "points look better than they would have at the time.",
            partial(_history, result),
        )
    if result.calibration.empty:
        return
    yield Chart(
        "calibration",
        "Whether the probabilities hold",
        "On rows that the model had not learnt from. Points on the line are right.",
        partial(_calibration, result),
    )


def _ranking(result: Risk, ax: Axes) -> None:
    units = result.units[:_MOST_UNITS]
    colours = [d.RED if alarm else d.BLUE for alarm in units.alarm]
    ax.barh(d.rows(ax, units.unit), units.probability, 0.62, color=colours)
    ax.axvline(result.alarm.threshold, color=d.INK, linewidth=1, ls="--", label="Alarm")
    d.percent(ax.xaxis)
    d.label(ax, "Chance of failing")
    d.key(ax)


def _history(result: Risk, ax: Axes) -> None:
    ax.plot(d.places(result.history.time), result.history.probability, color=d.RED)
    ax.axhline(result.alarm.threshold, color=d.INK, linewidth=1, ls="--", label="Alarm")
    ax.set_ylim(bottom=0)
    d.percent(ax.yaxis)
    d.label(ax, y="Chance of failing")
    d.time_axis(ax, result.history.time.iloc[0], result.reading.time if result.reading else None)
    d.key(ax)


def _calibration(result: Risk, ax: Axes) -> None:
    table = result.calibration
    top = 1.05 * max(table.predicted.max(), table.observed.max())
    ax.plot([0, top], [0, top], color=d.PALE, linewidth=1)
    ax.plot(table.predicted, table.observed, "o", color=d.BLUE)
    d.percent(ax.xaxis)
    d.percent(ax.yaxis)
    d.label(ax, "Predicted", "Failed")
