"""Figures of measured events."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from kingpost.curves.timescale import format_time
from kingpost.recovery.metrics.result import Resilience
from kingpost.report.figures import drawing as d
from kingpost.report.figures.chart import Chart
from kingpost.runtime.result import Row, format_cell

_MOST_BARS, _MOST_SHADED, _MOST_CURVES = 15, 60, 100
_STAGES = {"prepare": d.PALE, "absorb": d.RED, "recover": d.BLUE, "adapt": d.GREEN}


def resilience_charts(result: Resilience) -> Iterator[Chart]:
    events = result.events.sort_values("loss", ascending=False, kind="stable")
    ranks = {"event": "The costliest event", "event-2": "The next costliest"}
    for (kind, rank), event in zip(ranks.items(), events.itertuples(), strict=False):
        yield Chart(
            kind,
            f"{rank if len(events) > 1 else 'The event'}: {_name(event)}",
            f"The shaded area is the loss, {format_cell(event.loss)} ({_unit(result)}). The strip "
            "beneath marks the stages: before the shock, the fall, the recovery and what followed.",
            partial(_event, result, event),
        )
    several = len(result.curves) > 1
    yield Chart(
        "record",
        f"All {len(result.curves):,} curves" if several else "The whole record",
        f"The curve that lost most stands out from the rest, of which up to {_MOST_CURVES} are "
        "drawn."
        if several
        else "The events are shaded, or the costliest if there are many.",
        partial(_record, result, events),
    )
    if len(events) > 2:
        yield Chart(
            "losses",
            "Where the loss lies",
            f"The costliest of {len(events):,} events, by their start. One that is "
            "not over, or began before the record, lost more than its bar shows.",
            partial(_losses, result, events[:_MOST_BARS]),
        )


def _name(event: Row) -> str:
    return ", ".join(filter(None, [event.event, format_time(event.start)]))


def _unit(result: Resilience) -> str:
    return f"{result.performance} × {result.time_unit}s"


def _event(result: Resilience, event: Row, ax: Axes) -> None:
    stages = result.stages[result.stages.number == event.number]
    curve = result.series[result.series.event == event.event]
    curve = curve[curve.time.between(stages.start.min(), stages.end.max())]
    if not curve.value.equals(curve.adjusted):
        _line(curve, ax, color=d.PALE, linewidth=0.8, label="With its cycles")
    curve = curve.assign(value=curve.adjusted)
    _line(curve, ax, color=d.INK)
    normal = curve.assign(value=_baseline(result, curve, event))
    _line(normal, ax, color=d.GREY, linestyle="--", linewidth=1, label="Baseline")
    _shade(result, curve, event, ax)
    trough = event.baseline + (event.depth if result.lower_is_better else -event.depth)
    name = f"Depth {format_cell(event.depth)}"
    ax.plot(d.places([event.trough]), trough, "o", color=d.RED, label=name)
    low, high = ax.get_ylim()
    ax.set_ylim(low - 0.05 * (high - low), high)
    for stage in stages.itertuples():
        start, end = d.places([stage.start, stage.end])
        color, name = _STAGES[stage.stage], stage.stage.capitalize()
        ax.axvspan(start, end, 0, 0.035, facecolor=color, edgecolor="white", label=name)
        ax.axvline(start, color=d.FAINT, linewidth=1, zorder=0)
    _frame(result, ax)


def _record(result: Resilience, events: pd.DataFrame, ax: Axes) -> None:
    names = result.curves.sort_values("loss", ascending=False, kind="stable").event[:_MOST_CURVES]
    worst, *others = names
    curves = result.series.groupby("event", sort=False)
    for name in others:
        curve = d.thinned(curves.get_group(name), 100)
        ax.plot(d.places(curve.time), curve.value, color=d.PALE, lw=0.7, label="Other curves")
    curve = curves.get_group(worst)
    _line(curve, ax, color=d.INK, linewidth=1.1, label=d.own_name(worst or "Observed"))
    for event in events[events.event == worst][:_MOST_SHADED].itertuples():
        _shade(result, curve.assign(value=curve.adjusted), event, ax)
    _frame(result, ax)


def _line(curve: pd.DataFrame, ax: Axes, **style: Any) -> None:
    curve = d.thinned(curve)
    ax.plot(d.places(curve.time), curve.value, **style)


def _shade(result: Resilience, curve: pd.DataFrame, event: Row, ax: Axes) -> None:
    end = curve.time.iloc[-1] if pd.isna(event.recovered) else event.recovered
    curve = d.thinned(curve[curve.time.between(event.start, end)])
    baseline = _baseline(result, curve, event)
    worse = curve.value.clip(**{"lower" if result.lower_is_better else "upper": baseline})
    d.band(ax, d.places(curve.time), worse, baseline, d.ORANGE, 0.4, "Loss")


def _baseline(result: Resilience, curve: pd.DataFrame, event: Row) -> Any:
    """The event's own level, unless the user gave a column."""
    moves = isinstance(result.provenance.settings.get("baseline"), str)
    return curve.baseline if moves else event.baseline


def _frame(result: Resilience, ax: Axes) -> None:
    ax.margins(x=0.01)
    d.time_axis(ax, result.series.time.iloc[0], result.provenance.settings.get("time"))
    d.label(ax, y=result.performance)
    d.key(ax)


def _losses(result: Resilience, events: pd.DataFrame, ax: Axes) -> None:
    rows = d.rows(ax, map(_name, events.itertuples()))
    whole = (events.recovered.notna() & events.start_seen).to_numpy()
    for chosen, color, name in ((whole, d.ORANGE, "Whole event"), (~whole, d.PALE, "At least")):
        if chosen.any():
            bars = ax.barh(rows[chosen], events.loss[chosen], 0.65, color=color, label=name)
            ax.bar_label(bars, list(map(format_cell, events.loss[chosen])), padding=3)
    ax.margins(x=0.25)
    d.label(ax, f"Loss ({_unit(result)})")
    if not whole.all():
        d.key(ax)
