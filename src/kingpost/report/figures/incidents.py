"""Figures of one incident."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from kingpost.failures.explain.result import Incident
from kingpost.report.figures import drawing as d
from kingpost.report.figures.chart import Chart

_MOST_EVENTS, _MOST_STATES = 20, 12


def incident_charts(result: Incident) -> Iterator[Chart]:
    if len(result.events):
        yield Chart(
            "events",
            "The order of events",
            "Each bar is the time for which a signal was out of its normal running. A cause starts "
            "before its effects, or with them.",
            partial(_events, result),
        )
    yield Chart(
        "signal",
        "What the first suspect did",
        "Its strongest signal, up to the end of the incident.",
        partial(_signal, result),
    )


def _events(result: Incident, ax: Axes) -> None:
    first = result.suspects.iloc[0]
    events = result.events.assign(is_first=result.events.signal == first.signal)
    events = events.sort_values(["is_first", "symptom", "strength"], ascending=False)[
        :_MOST_EVENTS
    ].sort_index()
    rows, since, until = d.rows(ax, events.signal), d.places(events.since), d.places(events.until)
    suspect, symptom = np.asarray(events.name == first["name"]), np.asarray(events.symptom)
    for chosen, colour, marker, meaning in (
        (suspect & ~symptom, d.RED, "o", "First suspect"),
        (symptom, d.BLUE, "v", "Symptom"),
        (~suspect & ~symptom, d.GREY, "s", "Other"),
    ):
        if chosen.any():
            ax.hlines(
                rows[chosen], since[chosen], until[chosen], color=colour, linewidth=4, alpha=0.5
            )
            ax.plot(since[chosen], rows[chosen], marker, color=colour, label=meaning)
    _finish(result, ax)


def _signal(result: Incident, ax: Axes) -> None:
    trace, times = result.trace, d.places(result.trace.time)
    if "state" in trace:
        states = list(trace.state.value_counts().index[:_MOST_STATES]) or ["(blank)"]
        states = sorted(states, reverse=True)  # So that 1 is above 0.
        d.rows(ax, states)
        ax.step(
            times,
            trace.state.map({state: k for k, state in enumerate(states)}),
            where="post",
            color=d.RED,
        )
    else:
        ax.fill_between(
            times, trace.low, trace.high, color=d.PALE, alpha=0.5, lw=0, label="Normal range"
        )
        ax.plot(times, trace.value, color=d.RED, marker="." if len(trace) < 50 else None)
        d.label(ax, y=result.suspects.signal.iloc[0])
    _finish(result, ax)


def _finish(result: Incident, ax: Axes) -> None:
    ax.axvline(d.places([result.at])[0], color=d.INK, linewidth=1, ls="--", label="Noticed")
    d.time_axis(ax, result.at, result.reading.time if result.reading else None)
    d.key(ax)
