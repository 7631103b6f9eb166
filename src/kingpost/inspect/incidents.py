"""What to ask of signals that have no failures marked: one incident, in wide or long form."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from kingpost.curves.timescale import format_time
from kingpost.files.names import words
from kingpost.inspect.result import Suggestion
from kingpost.inspect.sketch import Advice, Sketch, first_named, given
from kingpost.records.columns.labels import choose_rows, names_a_failure
from kingpost.records.columns.rows import Rows
from kingpost.records.history import read_history
from kingpost.records.time.times import read_times
from kingpost.records.views.layout import grid_table
from kingpost.runtime.arrays import Floats

_TAGS = words("channel metric node parameter point sensor signal tag variable")
_VALUES = words("reading state val value")
_MANY_SIGNALS, _LONG_COLUMNS = 4, 5
_LEAST_BEFORE = 14  # rows, from which `explain` can take normal running
_LEAST_VARIANCE = 0.05  # so that a still stretch is not infinitely likely
_LEAST_UNTIMED = 100  # rows. Fewer, with no times, are likelier to be items than moments.
_MOST_SCANNED = 200  # signals
_YOUR_OWN = "No failure is marked, so --at is a guess. Put the time of your own incident there."
_LABELS = "If another file lists the failures, give it to `kingpost critical` as --labels."
_RUNNING = "If these units are still running, give this to `kingpost risk` as --now."


def of_long_log(sketch: Sketch) -> Advice | None:
    """Records of a time, a signal's name and its value."""
    names, times = sketch.columns.name, sketch.times
    tag, value = (
        first_named(names[sketch.columns.kind == "text"], _TAGS),
        first_named(names, _VALUES),
    )
    if (
        not (times and tag and value)
        or tag == value
        or len(names) > _LONG_COLUMNS
        or _is_coarse(sketch)
    ):
        return None
    unit = sketch.given_unit or next((own for own in sketch.series if own != tag), None)
    laid_out = replace(sketch, arguments=[*sketch.arguments, *given(tag=tag, value=value)])
    tags = sketch.table.text(tag).cat.categories
    if label := next((own for own in tags if names_a_failure(own) and own.isalpha()), None):
        options = given(failure=label, time=times.name, unit=unit)
        return Advice("log", [laid_out.ask(f"What is behind {label!r}?", "critical", *options)])
    table = sketch.table
    if unit:  # `explain` looks at one.
        first = f"{unit}={table.text(unit)[0]}"
        table, laid_out = (
            choose_rows(table, first),
            replace(laid_out, arguments=[*laid_out.arguments, "--where", first]),
        )
    history = read_history(table, time=times.name, tag=tag, value=value, shape="long")
    wide = grid_table(history, labelled=False)
    grid = pd.Index(wide[wide.columns[0]].clip(upper=read_times(table, times.name).index.max()))
    rows = Rows(np.arange(len(grid)), np.zeros(len(grid)), [()], grid, [])
    signals = (_as_numbers(wide[name]) for name in wide.columns[1 : _MOST_SCANNED + 1])
    return _of_signals(replace(laid_out, rows=rows), signals)


def of_incident(sketch: Sketch) -> Advice | None:
    """Many signals, read more often than daily."""
    inputs = sketch.inputs
    names = inputs.name[(inputs.kind == "number") | (inputs.distinct == 2)][:_MOST_SCANNED]
    if len(names) < max(_MANY_SIGNALS, len(inputs[:_MOST_SCANNED]) / 2) or _is_coarse(sketch):
        return None
    if not sketch.times and len(sketch.table) < _LEAST_UNTIMED:
        return None
    if sketch.series:
        options = sketch.when + given(unit=sketch.series[0])
        question = f"If each {sketch.series[0]!r} fails at its last row, what shows that coming?"
        return Advice(
            "incident",
            [sketch.ask(question, "critical", *options, "--run-to-failure")],
            [_RUNNING, _LABELS],
        )
    columns = (sketch.table.read(name, rare_words=True).values for name in names)
    return _of_signals(sketch, (_as_numbers(own[sketch.rows.order]) for own in columns))


def explain_at(
    sketch: Sketch, question: str, row: int, end: int | None = None, symptom: str | None = None
) -> list[Suggestion]:
    """`explain` for the incident from that row, if there is normal running to set it beside."""
    normal, times = sketch.beside({"normal"}, sketch.table.columns), sketch.rows.time
    if row < _LEAST_BEFORE and not normal:
        return []

    def moment(at: int) -> str:
        if isinstance(times, pd.DatetimeIndex):
            return str(times[at])
        return str(at + 1) if times is None else format_time(times[at])

    options = sketch.when + given(at=moment(row), until=end and moment(end), symptom=symptom)
    files = given(normal=normal, graph=sketch.beside({"graph"}, ["cause", "effect"]))
    return [sketch.ask(question, "explain", *options, *files)]


def _of_signals(sketch: Sketch, signals: Iterable[Floats]) -> Advice:
    rows = len(sketch.rows.order)
    if sketch.beside({"normal"}, sketch.table.columns):
        # The whole log may be the incident, and `explain` searches back.
        found = explain_at(
            sketch, "What departs from the normal running beside it?", max(rows - 2, 0)
        )
    elif rows > _LEAST_BEFORE:
        found = explain_at(
            sketch,
            "What is behind its sharpest change?",
            _change_point(signals, rows, _LEAST_BEFORE),
        )
    else:
        return Advice("incident")
    return Advice("incident", found, [_YOUR_OWN, _LABELS])


def _is_coarse(sketch: Sketch) -> bool:
    """Whether its rows are days or longer, as those of economies and services are."""
    return bool(
        sketch.times
        and isinstance(sketch.times.index, pd.DatetimeIndex)
        and sketch.times.index.is_normalized
    )


def _as_numbers(column: pd.Series) -> Floats:
    values = column if column.dtype.kind in "biuf" else pd.Series(pd.factorize(column)[0])
    finite = values.astype(float).replace([np.inf, -np.inf], np.nan)
    return np.asarray(finite.ffill().bfill().fillna(0), np.float64)


def _change_point(signals: Iterable[Floats], rows: int, least: int) -> int:
    """The row, from `least` on, where one change in all means and variances is likeliest."""
    counts = np.arange(1, rows)

    def cost(scores: Floats) -> Floats:
        """Twice the negative Gaussian log-likelihood of the first 1, 2, ... rows."""
        mean, square = (np.cumsum(scores[:-1] ** power) / counts for power in (1, 2))
        return np.asarray(counts * np.log(square - mean**2 + _LEAST_VARIANCE))

    scaled = ((own - own.mean()) / (own.std() or 1) for own in signals)
    total = sum((cost(own) + cost(own[::-1])[::-1] for own in scaled), np.zeros(len(counts)))
    return least + int(np.argmin(total[least - 1 :]))
