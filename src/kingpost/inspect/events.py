"""What to ask of a list of events, or of tickets."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.files.limits import FEW
from kingpost.files.names import match, words
from kingpost.files.table import Table
from kingpost.inspect.result import Suggestion
from kingpost.inspect.roles import UNIT_WORDS
from kingpost.inspect.sketch import (
    FEW_STATES,
    Advice,
    Sketch,
    first_named,
    given,
    sound_states,
    warning_span,
)
from kingpost.records.columns.bounds import read_bounds, started
from kingpost.records.columns.ends import Listing
from kingpost.records.columns.labels import names_a_failure
from kingpost.records.shapes.journals import edge_column
from kingpost.records.time.clock import Clock
from kingpost.records.time.sampling import is_uneven
from kingpost.records.time.times import on_a_line, time_columns
from kingpost.runtime.errors import InputError
from kingpost.runtime.spans import DAY

_CAUSES = tuple(  # the likeliest first
    map(
        words,
        (
            "cause class reason",
            "alarm code comp component error failure fault state status tag",
            "category event incident type",
        ),
    )
)
_RECORD_WORDS = words("case event incident order record report ticket")
_SIZES = (
    words("affected customers cust households meters people population users"),
    words("kw mw"),
)
_COSTS = words("cost costs damage damages")
_LENGTHS = words("hours min mins minutes seconds")
_NUMBERS_A_WORD = 3  # With more columns of numbers for each of text, it is a log of signals.
_FEW_CAUSES = 200
_MANY_EVENTS = 100  # With fewer, spread over causes, little can be tested or foreseen.
_RECURRING = 0.8  # A column with more values for each row numbers the tickets.
_UNSEEN = (
    "A list does not show what never failed. For a true availability, add --fleet with the number"
    " of units, and --from and --until for the time that it covers."
)
_ONE_SYSTEM = "All events are taken to befall one system. If there are several, add --unit."


def of_tickets(sketch: Sketch) -> Advice | None:
    """Intervals that each have a size, such as the customers who are out."""
    bounds = sketch.bounds
    sizes = [name for name in sketch.readings if not words(name) & {"served", "total", "percent"}]
    size = first_named(sizes, *_SIZES) or match("size", sizes)
    if not (bounds and size):
        return None
    options = given(performance=size, on=bounds[0], off=bounds[1])
    events = of_events(sketch)
    return Advice(
        "tickets",
        [
            sketch.ask(
                f"How far did {size!r} rise in each event, and for how long?", "metrics", *options
            ),
            sketch.ask("When will the open ones be cleared?", "forecast", *options),
            *(events.suggestions[:1] if events else ()),
        ],
    )


def of_events(sketch: Sketch) -> Advice | None:
    """Intervals, starts and ends, or moments at uneven times."""
    table, times, columns = sketch.table, sketch.times, sketch.columns
    bounds = sketch.bounds
    time = times.name if times else first_named(columns.name[columns.kind == "number"], {"time"})
    if not (time or bounds):
        return None
    edges = None if bounds else edge_column(table)
    timed = [part for name in bounds or () for part in time_columns(table, name)]
    taken = [*timed, *(times.columns if times else [time]), edges]
    spare = columns[~columns.name.isin(taken) & (columns.distinct > 1) & (columns.kind != "date")]
    unit = (
        sketch.given_unit
        or _unit(spare, len(table))
        or (bounds and _apart(table, spare, bounds))
        or None
    )
    spare = spare[spare.name != unit]
    few = spare[spare.distinct <= _FEW_CAUSES].sort_values(
        "kind", key=lambda own: own != "text", kind="stable"
    )
    texts = few.name[few.kind == "text"]
    only_words = len(texts) == len(spare) and (len(spare) == 1 or unit)
    worded = first_named(texts, *_CAUSES) and len(sketch.readings) <= _NUMBERS_A_WORD * len(texts)
    uneven = (
        times
        and worded
        and (
            sketch.repeats > FEW
            or is_uneven(np.diff(np.unique(on_a_line(times.index.dropna()))) * 1.0)
        )
    )
    tag = first_named(few.name, *_CAUSES) or next(iter(texts), None)
    if bounds and not tag:
        tag = first_named(columns.name[columns.distinct == 1], *_CAUSES) or unit
    if tag is None or not (bounds or edges or only_words or uneven):
        return None
    if times and not (bounds or edges) and (delay := _delay(spare)):
        bounds = times.name, delay
    held = not (bounds or edges) and bool(words(tag) & {"state", "status"})
    unit = unit if unit != tag else None
    when = given(on=bounds[0], off=bounds[1]) if bounds else given(time=time) + ["--held"] * held
    blanks = int(columns.missing[columns.name == unit].sum())
    problems = (
        [f"{blanks:,} event(s) have no {unit!r}. The commands leave them out."] if blanks else []
    )
    listing = _Roles(
        tag,
        unit,
        [*given(tag=tag), *when, *given(unit=unit, where=f"{unit}!=" if blanks else None)],
        _marks(table, few[few.distinct <= FEW_STATES], tag),
        first_named(spare.name[spare.kind == "number"], _COSTS),
        lasting=bool(bounds or edges or held),
    )
    return Advice(
        "events",
        list(_questions(sketch, listing)),
        [_UNSEEN if unit else _ONE_SYSTEM],
        problems=problems,
    )


class _Roles(NamedTuple):
    tag: str
    unit: str | None
    options: list[str]
    marks: list[str]
    """The options that say which events are failures, if not all are."""
    cost: str | None
    lasting: bool


def _questions(sketch: Sketch, listing: _Roles) -> Iterator[Suggestion]:
    tag, unit, plain, marks, cost, lasting = listing
    options = plain + marks
    first = (
        f"What has each {tag!r} cost in downtime?"
        if lasting
        else f"How often does each {tag!r} occur?"
    )
    yield sketch.ask(first, "downtime", *options, *given(cost=cost))
    if len(sketch.table) < _MANY_EVENTS or not sketch.times:
        return
    keys = [*sketch.times.columns, *filter(None, [unit])]
    if not (marks or lasting) and (failures := sketch.beside({"failures", "breakdowns"}, keys)):
        options = plain + given(labels=failures, failed_when="*")
        yield sketch.ask(
            "Which of them come before the failures in the file beside it?", "critical", *options
        )
    elif marks:
        yield sketch.ask("What is behind the stops?", "critical", *options)
    if lasting:
        yield sketch.ask("Which three should be fixed first?", "harden", *options, "--count", "3")
    if unit and isinstance(times := sketch.times.index, pd.DatetimeIndex):
        life = (
            (times.max() - times.min()).total_seconds()
            * sketch.table.text(unit).nunique()
            / len(times)
        )
        within = given(within=warning_span(life, DAY, dated=True))
        yield sketch.ask(f"Which {unit!r} is likely to fail next?", "risk", *options, *within)


def _unit(spare: pd.DataFrame, rows: int) -> str | None:
    """The column that names each event's machine, and not the event itself or its kind."""
    others = set.union(*_CAUSES, _RECORD_WORDS)
    recurring = spare.name[(spare.missing <= FEW * rows) & (spare.distinct < _RECURRING * rows)]
    named = [name for name in recurring if not words(name) & others]
    return first_named(named, UNIT_WORDS - {"id"}, {"id"})


def _apart(table: Table, spare: pd.DataFrame, bounds: tuple[str, str]) -> str | None:
    """If most events overlap: the column of names within which they hardly do."""
    try:
        table, times = started(table, bounds[0], "--on")
        table, each = (
            replace(table, options=table.options | {"empty_ends": "open"}),
            np.arange(len(table)),
        )
        read = read_bounds(
            Listing(table, Clock.of_table(table, times), each, each), times, bounds[1]
        )
    except InputError:
        return None
    spans = pd.DataFrame({"start": read.starts, "end": read.ends}).sort_values("start")

    def overlap(keys: pd.Series) -> float:
        return float((spans.start < spans.end.groupby(keys, observed=True).shift()).mean())

    names = spare.name[(spare.kind == "text") & (spare.distinct < len(table) / 3)]
    overlaps = {
        name: overlap(table.text(name)) for name in names if not words(name) & set.union(*_CAUSES)
    }
    best = min(overlaps, key=overlaps.__getitem__, default=None)
    at_all = overlap(pd.Series(0, spans.index))
    return best if best and at_all > 0.5 and overlaps[best] < at_all / 5 else None


def _delay(spare: pd.DataFrame) -> str | None:
    """A column such as "Min Delay", which says how long each event held things up."""
    numbers = spare.name[spare.kind == "number"]
    return first_named([own for own in numbers if words(own) & _LENGTHS], {"delay", "lost"})


def _pattern(chosen: list[str], states: list[str]) -> str:
    """The chosen states as `--failed-when` takes them: by their first word, if that is enough."""
    start = re.split(r"[\W_]", "".join(chosen[:1]))[0]
    enough = len(chosen) > 1 and sum(own.startswith(start) for own in states) == len(chosen)
    return f"{start}*" if enough else ",".join(chosen)


def _marks(table: Table, few: pd.DataFrame, tag: str) -> list[str]:
    """The options that pick the failures, if a column calls some events "ok" or "running"."""
    for name in sorted(few.name[few.kind == "text"], key=lambda name: name != tag):
        states = list(table.text(name).cat.categories)
        sound = sound_states(states)
        if 0 < len(sound) < len(states):
            failed = _pattern([*filter(names_a_failure, states)], states)
            return given(failure=name, failed_when=failed or "!=" + ",".join(sound))
    return []
