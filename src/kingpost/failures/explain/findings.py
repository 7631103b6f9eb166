"""What a signal did, against what is normal, in words that a person can check against the log."""

import numpy as np
import pandas as pd

from kingpost.failures.explain.departures import as_rates
from kingpost.failures.explain.inquiry import Inquiry
from kingpost.runtime.arrays import Flags, Floats, runs
from kingpost.runtime.result import format_cell
from kingpost.runtime.text import duration


def usual_range(normal: Floats) -> Floats:
    """Where 98% of a reading's normal values lie."""
    return np.nanquantile(normal, [0.01, 0.99]) if np.isfinite(normal).any() else np.full(2, np.nan)


def describe(inquiry: Inquiry, name: str) -> tuple[str, str]:
    """What a signal did, and what it normally does."""
    trace, window = inquiry.traces.signals[name], inquiry.window
    _, departure, rows, _ = inquiry.evidence[name]
    log, normal = trace.log, window.normal(trace)
    rates = as_rates(log, normal) if trace.states is None and departure.kind != "blank" else None
    log, normal = rates or (log, normal)
    if not departure.ratios.any():
        return "did nothing unusual", "the same"
    if departure.distances is not None:
        said, usual = _of_reading(log[rows], normal, log[window.before])
        return ("had a rise from row to row that " if rates else "") + said, usual
    worst = rows.start + int(
        np.argmax(departure.ratios[rows.start - window.start : rows.stop - window.start])
    )
    if departure.kind == "blank":
        said, now, then = "was blank", np.isnan(log), np.isnan(normal)
    elif departure.kind == "state":
        said, now, then = _of_state(inquiry, [name, *filter(None, [departure.partner])], worst)
    else:
        said, now = f"stood at {format_cell(log[worst])}", log == log[worst]
        then = (
            normal == log[worst]
            if departure.kind == "code"
            else np.diff(normal, append=np.nan) == 0
        )
    starts, stops = runs(now[: window.stop])
    spell, lengths = np.searchsorted(starts, worst, "right") - 1, np.diff(runs(then), axis=0)
    longest = lengths.max(initial=0) + (departure.kind == "frozen" and lengths.size > 0)
    normally = f"for {_length(inquiry, longest)} at most" if longest else "never"
    return f"{said} for {_length(inquiry, stops[spell] - starts[spell])}", normally


def _of_state(inquiry: Inquiry, names: list[str], row: int) -> tuple[str, Flags, Flags]:
    """Some signals' states in a row, and where they have them: in the log, and normally."""
    words, now, then = [], [], []
    for trace in map(inquiry.traces.signals.__getitem__, names):
        log, normal = (
            pd.Series(own).ffill().to_numpy() for own in (trace.log, inquiry.window.normal(trace))
        )
        words.append(f"was {(trace.states or [])[int(log[row])]}")
        now.append(log == log[row])
        then.append(normal == log[row])
    said = words[0] + "".join(f" while {names[1]} {own}" for own in words[1:])
    return said, np.asarray(np.all(now, 0)), np.asarray(np.all(then, 0))


def _of_reading(values: Floats, normal: Floats, before: Floats) -> tuple[str, str]:
    low, high = usual_range(normal)
    usual = format_cell(low) if low == high else f"{format_cell(low)} to {format_cell(high)}"
    lately = np.nanmedian(before) if np.isfinite(before).any() else np.nanmedian(normal)
    if not low <= lately <= high:
        usual += f", but already {format_cell(lately)} earlier on"
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.array([lately])
    least, most = map(format_cell, (values.min(), values.max()))
    rise, fall = values.max() - lately, lately - values.min()
    if min(rise, fall) > max(rise, fall) / 2:
        return f"swung between {least} and {most}", usual
    middle = np.median(values[values > lately] if rise > fall else values[values <= lately])
    if low <= middle <= high:
        return f"stayed {'high' if rise > fall else 'low'}, at about {format_cell(middle)}", usual
    return f"{'rose' if rise > fall else 'fell'} to about {format_cell(middle)}", usual


def _length(inquiry: Inquiry, rows: float) -> str:
    """So many rows as a length of time, in a unit that suits it."""
    traces = inquiry.traces
    amount, unit = rows * np.median(np.diff(traces.line)) if len(traces.line) > 1 else rows, "row"
    if second := traces.clock.length("second"):
        amount, unit = amount / second, "second"
    elif traces.reading.time:
        unit = traces.reading.unit("time unit")
    return duration(amount, unit)
