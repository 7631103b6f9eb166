"""What a signal did, against what is normal, in words that a person can check against the log."""

import numpy as np
import pandas as pd

from kingpost.failures.explain.inquiry import Inquiry
from kingpost.runtime.arrays import Array, Floats
from kingpost.runtime.result import format_cell

_SECONDS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}


def usual_range(normal: Floats) -> Floats:
    """Where 98% of a reading's normal values lie."""
    return np.nanquantile(normal, [0.01, 0.99]) if np.isfinite(normal).any() else np.full(2, np.nan)


def describe(inquiry: Inquiry, name: str) -> tuple[str, str]:
    """What a signal did, and what it normally does."""
    trace, window = inquiry.traces.signals[name], inquiry.window
    _, departure, rows, _ = inquiry.evidence[name]
    if not departure.ratios.any():
        return "nothing unusual", "the same"
    if departure.limits is None:
        return _of_reading(trace.log[rows], window.normal(trace), trace.log[window.before])
    worst = window.start + int(np.argmax(departure.ratios))
    limit = departure.limits[worst - window.start]
    said = {"blank": "was blank", "frozen": f"stood at {format_cell(trace.log[worst])}"}.get(
        departure.kind
    )
    series: list[Array] = [np.isnan(trace.log) if departure.kind == "blank" else trace.log]
    if said is None:
        names = [name, *filter(None, [departure.partner])]
        series = [pd.Series(inquiry.traces.signals[one].log).ffill().to_numpy() for one in names]
        states = [
            (inquiry.traces.signals[one].states or [])[int(own[worst])]
            for one, own in zip(names, series, strict=True)
        ]
        said = f"was {states[0]}" + "".join(
            f" while {departure.partner} was {own}" for own in states[1:]
        )
    other = (
        np.flatnonzero(
            np.r_[True, np.any([own != own[worst] for own in series], 0)[: window.stop], True]
        )
        - 1
    )
    after = np.searchsorted(other, worst)
    usual = "never" if limit < 1 else f"for {_length(inquiry, limit)} at most"
    return f"{said} for {_length(inquiry, other[after] - other[after - 1] - 1)}", usual


def _of_reading(values: Floats, normal: Floats, before: Floats) -> tuple[str, str]:
    low, high = usual_range(normal)
    usual = format_cell(low) if low == high else f"{format_cell(low)} to {format_cell(high)}"
    lately = np.nanmedian(before) if np.isfinite(before).any() else np.nanmedian(normal)
    if not low <= lately <= high:
        usual += f", but {format_cell(lately)} just before"
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.array([lately])
    least, most = map(format_cell, (values.min(), values.max()))
    rise, fall = values.max() - lately, lately - values.min()
    if min(rise, fall) > max(rise, fall) / 2:
        return f"swung between {least} and {most}", usual
    middle = np.median(values[values > lately] if rise > fall else values[values <= lately])
    return (
        f"{'rose' if rise > fall else 'fell'} to about {format_cell(float(f'{middle:.4g}'))}",
        usual,
    )


def _length(inquiry: Inquiry, rows: float) -> str:
    """So many rows as a length of time, in a unit that suits it."""
    traces = inquiry.traces
    amount, unit = rows * np.median(np.diff(traces.line)) if len(traces.line) > 1 else rows, "row"
    if traces.clock.dtype.kind == "M":
        unit = next((name for name, size in _SECONDS.items() if amount / 1e6 >= 2 * size), "second")
        amount /= 1e6 * _SECONDS[unit]
    elif traces.reading.time:
        unit = "time unit"
    return f"{format_cell(float(f'{amount:.3g}'))} {unit}{'' if round(amount, 2) == 1 else 's'}"
