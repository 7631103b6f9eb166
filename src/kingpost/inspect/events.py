"""The `downtime` command to suggest, for a table that is a list of events."""

from contextlib import suppress

import pandas as pd

from kingpost.files.names import words
from kingpost.files.table import Table
from kingpost.records.events.journals import edge_column
from kingpost.records.intervals import find_bounds
from kingpost.records.times import Times, on_a_line, time_columns
from kingpost.runtime.errors import InputError

_UNITS = words(
    "asset device engine equipment host line machine node pump server turbine unit vehicle"
)
_CAUSES = tuple(  # the likeliest first
    map(
        words,
        (
            "cause class reason",
            "alarm code comp component error failure fault state status tag",
            "category type",
        ),
    )
)
_FEW_CAUSES = 200
_SAMPLED = 0.5  # of the rows lie one usual step after the last, in a log of signals


def suggest_downtime(table: Table, columns: pd.DataFrame, times: Times | None) -> list[str] | None:
    """None unless the rows are intervals, starts and ends, or moments at uneven times."""
    bounds = _named_bounds(table)
    numeric = columns.name[columns.kind == "number"]
    time = times.name if times else next((own for own in numeric if "time" in words(own)), None)
    if not (time or bounds):
        return None
    edges = None if bounds else edge_column(table)
    timed = [part for name in bounds or () for part in time_columns(table, name)]
    taken = [*timed, *(times.columns if times else [time]), edges]
    spare = columns[~columns.name.isin(taken) & (columns.distinct > 1) & (columns.kind != "date")]
    unit = next(
        (name for name in spare.name if words(name) & _UNITS and not words(name) & _CAUSES[2]), None
    )
    spare = spare[spare.name != unit]
    few = spare[spare.distinct <= _FEW_CAUSES].sort_values(
        "kind", key=lambda own: own != "text", kind="stable"
    )
    texts = few.name[few.kind == "text"]
    named = [name for kind in _CAUSES for name in few.name if words(name) & kind]
    only_words = len(texts) == len(spare) and (len(spare) == 1 or unit)
    uneven = bool(times and set(named) & set(texts) and _is_uneven(times))
    tag = next(iter(named or texts), unit if bounds else None)
    if tag is None or not (bounds or edges or only_words or uneven):
        return None
    when = ["--on", bounds[0], "--off", bounds[1]] if bounds else ["--time", str(time)]
    held = ["--held"] if not (bounds or edges) and words(tag) & {"state", "status"} else []
    return [
        "downtime",
        "--tag",
        tag,
        *when,
        *held,
        *(["--unit", unit] if unit and unit != tag else []),
    ]


def _named_bounds(table: Table) -> tuple[str, str] | None:
    """A start and an end, unless the second is named as a start, as after a date of purchase."""
    with suppress(InputError):
        if (bounds := find_bounds(table)) and bounds[0] != bounds[1]:
            return None if "start" in words(bounds[1]) else bounds
    return None


def _is_uneven(times: Times) -> bool:
    steps = pd.Series(on_a_line(times.index.dropna().unique().sort_values())).diff()
    return bool(steps.value_counts(normalize=True).max() < _SAMPLED)
