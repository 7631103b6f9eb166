"""What to ask of a log of signals that marks its failures."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from kingpost.files.names import words
from kingpost.inspect.incidents import explain_at
from kingpost.inspect.result import Suggestion
from kingpost.inspect.sketch import FEW_STATES, Advice, Sketch, given, sound_states, warning_span
from kingpost.records.columns.labels import (
    check_uptime,
    failed_state,
    is_sound,
    names_a_failure,
    read_label,
)
from kingpost.records.columns.rows import row_lengths, share_of_time
from kingpost.records.reading import Questions
from kingpost.runtime.arrays import Flags
from kingpost.runtime.errors import InputError

_WHOLE = words("is line machine plant system")
_STATUS = words("class condition health running state status target up")
_LEAST_FAILURES = 5  # With fewer, nothing can be tested, and each is best explained by itself.


def of_log(sketch: Sketch) -> Advice | None:
    """Signals, beside a column that says when the system was down."""
    if not (name := _label(sketch)):
        return None
    rows, doubts, failed_when = sketch.rows, Questions(), _failed_when(sketch, name)
    label = read_label(sketch.table, name, failed_when)
    failed, known = label.failed[rows.order], label.known[rows.order]
    with doubts.gathering():
        check_uptime(label, name, share_of_time(failed, known, row_lengths(rows)))
    if doubts.open:
        failed_when = label.failed_when
    return Advice(
        "log",
        list(_questions(sketch, name, failed_when, failed)),
        reading=replace(sketch.reading, column=name, failed_when=label.failed_when),
        problems=doubts.open,
    )


def _questions(
    sketch: Sketch, name: str, failed_when: str | None, failed: Flags
) -> Iterator[Suggestion]:
    """`failed` has the rows in their order."""
    rows, unit = sketch.rows, ",".join(sketch.series) or None
    firsts = np.r_[True, np.diff(rows.series) != 0]
    onsets = np.flatnonzero(failed & (firsts | ~np.roll(failed, 1)))
    options = [*given(failure=name, failed_when=failed_when), *sketch.when, *given(unit=unit)]
    taking = (
        f", if that is {failed_when.replace('!=', 'all but ')} in {name!r}" if failed_when else ""
    )
    behind = sketch.ask(f"What is behind failure{taking}?", "critical", *options)
    latest = []
    if len(onsets) and not unit and (sketch.times or failed.sum() > 2 * len(onsets)):
        end = onsets[-1] + np.argmin(np.r_[failed[onsets[-1] :], False]) - 1
        latest = explain_at(
            sketch, f"What is behind the latest failure{taking}?", onsets[-1], end, name
        )
    if len(onsets) < _LEAST_FAILURES:
        yield from latest or [behind]
        return
    if rows.time is None and sketch.readings and (flags := _only_in_failures(sketch, name, failed)):
        question = f"What is behind failure{taking}, less the flags that only name its kind?"
        yield from (sketch.ask(question, "critical", *options, *given(ignore=flags)), behind)
        return
    worn_out = unit and np.roll(firsts, -1)[failed].all()
    now = sketch.beside({"now", "current"}, sketch.table.columns)
    risk = []
    if rows.time is not None and (now or not worn_out):
        waits = pd.Series(rows.time).diff()[~firsts]
        step = (waits.dt.total_seconds() if sketch.dated else waits).median()
        within = warning_span(step * len(failed) / len(onsets), step, sketch.dated)
        risk = [
            sketch.ask(
                "What is likely to fail soon?", "risk", *options, *given(within=within, now=now)
            )
        ]
    if worn_out:  # Its signals are then gauges, which nobody can fix.
        yield from (*risk, behind)
    else:
        harden = sketch.ask(
            "Which three should be fixed first?", "harden", *options, "--count", "3"
        )
        yield from (behind, harden, *risk, *latest)


def _label(sketch: Sketch) -> str | None:
    """The likeliest column of failures."""
    inputs = sketch.inputs
    two = (inputs.distinct == 2) | (inputs.distinct == 1) & (inputs.missing > 0)
    few = inputs.name[two | (inputs.kind == "text") & (inputs.distinct <= FEW_STATES)]
    statuses = (
        name
        for name in few
        if words(name) & _STATUS and words(name) <= _STATUS | _WHOLE and _tells_health(sketch, name)
    )
    return min([*filter(names_a_failure, few)] or statuses, key=_oddness, default=None)


def _tells_health(sketch: Sketch, name: str) -> bool:
    """Whether its states are numbers or words such as "running", unlike "open" and "closed"."""
    states = sketch.table.text(name).cat.categories
    return any(own.isdigit() or is_sound(own) or names_a_failure(own) for own in states)


def _oddness(name: str) -> tuple[int, bool]:
    """How unlike a label a name is: "system down" is likelier than "flag" or "pump 3 fault"."""
    return len(words(name) - _WHOLE), "flag" in words(name)


def _failed_when(sketch: Sketch, name: str) -> str | None:
    """None if the label's words settle it. Otherwise, what is not sound or is rarer."""
    with suppress(InputError):
        read_label(sketch.table, name, None)
        return None
    states = list(map(str, sketch.table.text(name).value_counts().index))
    if sketch.table.text(name).isna().mean() > 0.5 and not any(map(is_sound, states)):
        return "*"
    if len(states) == 2:
        return failed_state(states) or states[-1]
    return "!=" + ",".join(sound_states(states) or states[:1])


def _only_in_failures(sketch: Sketch, label: str, failed: Flags) -> list[str]:
    """Columns of two states, one of which is seen in failed rows alone."""
    two = sketch.inputs.name[(sketch.inputs.distinct == 2) & (sketch.inputs.name != label)]
    return [
        name for name in two if sketch.table.text(name)[sketch.rows.order][~failed].nunique() == 1
    ]
