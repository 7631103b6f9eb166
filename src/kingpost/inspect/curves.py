"""What to ask of performance curves."""

from dataclasses import replace

import numpy as np

from kingpost.files.names import words
from kingpost.inspect.sketch import Advice, Sketch, first_named, given
from kingpost.records.columns.rows import row_lengths
from kingpost.records.curves import as_curves
from kingpost.records.reading import Questions
from kingpost.records.time.times import time_columns
from kingpost.records.values import check_direction

_OUTPUTS = words("out output performance served value y"), words("accuracy availability")
_FEW_OUTPUTS = 3
_BASELINES = words("baseline normal")


def of_named_curves(sketch: Sketch) -> Advice | None:
    """A time, and a column that is named like a performance or is the only one of numbers."""
    readings = sketch.readings
    name = readings[0] if len(readings) == 1 else first_named(readings, *_OUTPUTS)
    # Where many are so named, they are a system's signals.
    alike = [own for own in sketch.table.columns if words(own) & set.union(*_OUTPUTS)]
    return _advice(sketch, name) if name and sketch.times and len(alike) <= _FEW_OUTPUTS else None


def of_curves(sketch: Sketch) -> Advice | None:
    """A time, and several columns that may each be a performance."""
    if not (sketch.times and sketch.readings):
        return None
    advice = _advice(sketch, sketch.readings[0], "--ignore", "*")
    note = "The first column of numbers is taken as the performance. Put yours after --performance."
    return advice._replace(notes=[note, *advice.notes])


def _advice(sketch: Sketch, name: str, *alone: str) -> Advice:
    table, reading = sketch.table, sketch.reading
    span = {">=": sketch.option("--from"), "<=": sketch.option("--until")}
    sketch = sketch.without("--from", "--until")
    numbers = sketch.columns.name[(sketch.columns.kind == "number") & (sketch.columns.name != name)]
    baseline = next((own for own in numbers if words(own) and words(own) <= _BASELINES), None)
    problems, doubts = Questions(), Questions()
    with problems.gathering():
        own = table.select([name, *sketch.series, *time_columns(table, str(reading.time))])
        found = as_curves(
            own,
            name,
            reading.time,
            sketch.series,
            lower_is_better=False,
            held=None,
            keep_repeats=True,
        )
        curves = [curve.performance for curve in found.curves]
        normal = table.numbers(baseline)[sketch.rows.order] if baseline else np.nan
        fits = np.size(normal) == sum(map(len, curves))
        with doubts.gathering():
            check_direction(name, curves, normal if fits else np.nan, row_lengths(sketch.rows))
        reading = replace(found.reading, lower_is_better=None if doubts.open else False)
    options = given(performance=name) + sketch.when
    options += given(event=list(sketch.series))
    options += [
        word
        for sign, own in span.items()
        if own
        for word in ("--where", f"{reading.time}{sign}{own}")
    ]
    options += given(baseline=baseline) + ["--lower-is-better"] * bool(doubts.open)
    shock = "rise" if doubts.open else "fall"
    return Advice(
        "curves",
        [
            sketch.ask(
                f"How far did {name!r} {shock} in each event, and for how long?",
                "metrics",
                *options,
            ),
            sketch.ask(
                "Where does it go from here, and when is it back?", "forecast", *options, *alone
            ),
        ],
        doubts.open,
        reading,
        problems.open,
    )
