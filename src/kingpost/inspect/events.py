"""The `downtime` command to suggest, for a table that is a list of events."""

from contextlib import suppress

import pandas as pd

from kingpost.files.names import words
from kingpost.files.table import Table
from kingpost.records.events.journals import edge_column
from kingpost.records.intervals import find_bounds
from kingpost.records.times import Times, time_columns
from kingpost.runtime.errors import InputError

_UNITS = words(
    "asset device engine equipment host line machine node pump server turbine unit vehicle"
)
_CAUSES = words("alarm cause class code comp component error failure fault reason state status tag")
_FEW_CAUSES = 200


def suggest_downtime(table: Table, columns: pd.DataFrame, times: Times | None) -> list[str] | None:
    """None unless the rows are intervals, starts and ends, or moments with nothing measured."""
    bounds = None
    with suppress(InputError):
        bounds = find_bounds(table)
    numeric = columns.name[columns.kind == "number"]
    timed = [part for name in bounds or () for part in time_columns(table, name)]
    edges = None if bounds else edge_column(table)
    if (
        not (
            time := times.name
            if times
            else next((own for own in numeric if "time" in words(own)), None)
        )
        and not bounds
    ):
        return None
    spare = columns[
        ~columns.name.isin([*timed, *(times.columns if times else [time]), edges])
        & (columns.distinct > 1)
    ]
    unit = next((name for name in spare.name if words(name) & _UNITS), None)
    spare = spare[spare.name != unit]
    texts = spare[(spare.kind == "text") & (spare.distinct <= _FEW_CAUSES)]
    named = [name for name in spare.name[spare.kind != "date"] if words(name) & _CAUSES]
    only_words = len(texts) == len(spare) and (len(spare) == 1 or unit)
    tag = next(
        iter([name for name in named if "class" in words(name)] or named or texts.name),
        unit if bounds else None,
    )
    if tag is None or not ((bounds and bounds[0] != bounds[1]) or edges or only_words):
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
