"""What some records amount to under a schema, in a sentence and a small picture."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kingpost.records.curves import as_curves
from kingpost.records.history import History, read_history, sources_of
from kingpost.records.shapes.events import SPREAD
from kingpost.records.time.times import on_a_line
from kingpost.records.views.life_spans import LifeColumns
from kingpost.records.views.lives import read_lives
from kingpost.runtime.arrays import Floats
from kingpost.runtime.result import format_cell
from kingpost.runtime.text import counted, duration, in_words, significant
from kingpost.study.trial import Options, taken_by

_BARS, _NAMES = 60, 2000
_SPANS_IN_A_RECORD = 20


class Overview(NamedTuple):
    sentence: str
    caption: str = ""
    """Of the picture."""
    bars: list[float] = []  # noqa: RUF012
    """From 0 to 1, in equal steps of time or age."""
    ends: tuple[str, str] = "", ""
    """What the first bar and the last stand at."""
    names: dict[str, list[str]] = {}  # noqa: RUF012
    """The commonest names of a "cause" and of a "unit", if there are events."""
    within: str = ""
    """A round span to look ahead by."""


def overview_of(shape: str, sources: list[Any], options: Options) -> Overview:
    """Read the records as analyses of this shape would. Raises their InputError."""
    if shape == "curves":
        return _of_curves(sources, options)
    if shape == "lives":
        return _of_lives(sources, options)
    if shape in ("events", "log", "incident", "long"):
        return _of_history(_history(sources, options, is_list=shape == "events"))
    return Overview("Such a table answers no question by itself. Bring it with the records.")


def events_of(sources: list[Any], options: Options, kind: str, name: str) -> pd.DataFrame:
    """The events of one "cause" or one "unit", latest first."""
    history = _history(
        sources, options, is_list=bool(options.keys() & {"tag", "off"}) and "value" not in options
    )
    events, ledger = history.events, history.ledger
    events["hours"] = ledger.times.lengths / ledger.clock.hour
    shown = ["start", *["end", "hours"] * ledger.lasting] * (not ledger.reading.is_tally)
    if SPREAD in ledger.notes:  # The times of day are not the user's.
        events["start"] = events.start.dt.normalize()
        shown.remove("end")
    shown += [*["unit"] * bool(ledger.reading.units), "cause", *["cost"] * ("cost" in options)]
    return events[events[kind].astype(str) == name].sort_values("start", ascending=False)[shown]


def _history(sources: list[Any], options: Options, is_list: bool) -> History:
    keywords = {k: v for k, v in taken_by("downtime", options).items() if k != "total"}
    as_a_list: Options = {"counts_failures": True, "undated": True} if is_list else {}
    history = read_history(sources, **keywords, **as_a_list)
    if is_list or len(history.ledger.events) or history.ledger.readings:
        return history
    return _history(sources, options, is_list=True)  # With no signal, each row is an event.


def _of_history(history: History) -> Overview:
    ledger, clock = history.ledger, history.ledger.clock
    events, (first, last) = ledger.events[ledger.events.failed], ledger.span
    causes = events.cause.value_counts()
    causes = causes[causes > 0]
    parts = [counted(len(events), "event" if ledger.reading.is_list else "failure")] * bool(
        len(events)
    )
    parts += [counted(len(causes), "cause")] * bool(ledger.reading.events)
    parts += [counted(len(ledger.inputs), "signal")] * bool(ledger.readings)
    parts += [counted(ledger.fleet.size, "unit")] * bool(ledger.reading.units)
    units = ledger.fleet.named[events.unit.value_counts().index[:_NAMES]]
    names = {"unit": list(map(str, units)) * bool(ledger.reading.units)}
    names["cause"] = list(map(str, causes.index[:_NAMES]))
    if ledger.reading.is_tally:
        return Overview(f"{in_words(parts)}, with no times.", names=names)
    times = clock.times([first, last])
    if SPREAD in ledger.notes:
        times = pd.DatetimeIndex(times).normalize()
    ends = format_cell(times[0]), format_cell(times[1])
    day = clock.length("day")
    span = (
        duration((last - first) / day, "day", "day")
        if day
        else f"{format_cell(last - first)} steps"
    )
    said = f"{in_words(parts)}, over {span}."
    if ledger.lasting and len(events):
        usual = np.median(events.end - events.start)
        length = duration(usual / clock.hour, "hour") if day else format_cell(usual)
        said += f" A typical one lasts {length}."
    starts = (
        events.start.to_numpy() if len(events) else next(iter(ledger.readings.values())).grid.start
    )
    ahead = significant((last - first) / _SPANS_IN_A_RECORD / (day or 1), 1)
    caption = "When the events began" if len(events) else "When there are readings"
    bars = _scaled(np.histogram(starts, _BARS, (first, last))[0])
    return Overview(said, caption, bars, ends, names, f"{ahead:g}{'d' * bool(day)}")


def _of_curves(sources: list[Any], options: Options) -> Overview:
    keywords = taken_by("metrics", options)
    if not (keywords.get("performance") and keywords.get("time")):
        return Overview("Say which column is the time, and which is the performance.")
    found = as_curves(sources, held=keywords.pop("held", None), **keywords, with_covariates=False)
    longest = max(found.curves, key=lambda curve: len(curve.time))
    line, values = on_a_line(longest.time), pd.Series(longest.performance)
    bins = np.digitize(line, np.linspace(line[0], line[-1], min(_BARS, len(line)) + 1)[1:-1])
    worst = values.groupby(bins).agg("max" if found.reading.lower_is_better else "min")
    ends = format_cell(longest.time[0]), format_cell(longest.time[-1])
    rows = counted(sum(len(curve.time) for curve in found.curves), "row")
    curves = counted(len(found.curves), "curve")
    way = "less" if found.reading.lower_is_better else "more"
    return Overview(
        f"{curves} of “{found.performance_name}”, in {rows}; {way} is better.",
        longest.event or found.performance_name,
        _scaled(worst.reindex(range(bins.max() + 1)).to_numpy()),
        ends,
    )


def _of_lives(sources: list[Any], options: Options) -> Overview:
    keywords = taken_by("lives", options)
    if not (keywords.get("age") and keywords.get("failure")):
        return Overview("Say which column is the age, and which says whether it failed.")
    named = LifeColumns(
        *(keywords.pop(key, None) for key in ("age", "entry", "last_good", "quantity"))
    )
    tables, schema = sources_of(sources, keywords)
    spans = read_lives(tables, named, schema).spans
    oldest = float(spans.age.max())
    return Overview(
        f"{int(spans.count.sum()):,} lives, of which {spans.failures:,} ended in failure.",
        "The ages at failure",
        _scaled(
            np.histogram(spans.age, _BARS // 2, (0, oldest), weights=spans.count * spans.failed)[0]
        ),
        ("0", format_cell(oldest)),
        within=f"{significant(oldest / _SPANS_IN_A_RECORD, 1):g}",
    )


def _scaled(values: Floats) -> list[float]:
    values = np.nan_to_num(values - min(np.nanmin(values), 0))
    return list(map(float, (values / (values.max() or 1)).round(3)))
