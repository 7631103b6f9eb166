"""What to ask of a table of lives."""

import pandas as pd

from kingpost.files.limits import FEW
from kingpost.files.names import words
from kingpost.inspect.sketch import Advice, Sketch, first_named, given
from kingpost.records.labels import failed_state, is_yes, names_a_failure
from kingpost.records.lives import AGE_WORDS
from kingpost.records.reading import Reading

_ENDED = words("cens dead death delta died event observed status")
_CENSORED = words("censored running suspended")


def of_lives(sketch: Sketch) -> Advice | None:
    """A row for each life, with its age and whether it ended in failure."""
    columns = sketch.columns
    timed = columns.kind == ("number" if sketch.dated else "time")
    numbers = columns.name[((columns.kind == "number") | timed) & (columns.distinct > 2)]
    ages = [name for name in numbers if words(name) & AGE_WORDS]
    age = first_named(ages, AGE_WORDS - {"age"}, {"age"})  # Beside a life, that is at its start.
    two = columns[columns.distinct == 2]
    label = next(filter(names_a_failure, two.name), first_named(two.name, _ENDED, _CENSORED))
    if not label and sketch.repeats and age == sketch.reading.time:
        label = next(iter(two.name[columns.name.shift()[two.index] == age]), None)
    if not (age and label) or _is_a_log(sketch, ages):
        return None
    states = two.states[two.name == label].item()
    ended = failed_state(states) or next(filter(is_yes, states), states[-1])
    if words(label) & _CENSORED:
        ended = next(state for state in states if state != ended)
    question = f"What shortens {age!r}, if {ended} in {label!r} is a failure?"
    return Advice(
        "lives",
        [sketch.ask(question, "critical", *given(age=age, failure=label, failed_when=ended))],
        reading=Reading(None, "lives", label, ended, age=age),
    )


def _is_a_log(sketch: Sketch, ages: list[str]) -> bool:
    """Whether its dates or one of its ages count up evenly, as no table of lives does."""
    counts = [sketch.table.read(name, rare_words=True).values for name in ages]
    if sketch.rows.time is not None and sketch.repeats <= FEW:
        counts.append(pd.Series(sketch.rows.time))
    steps = (own.diff().dropna() for own in counts)
    return any(own[own.astype(bool)].value_counts().max() >= len(own) / 2 for own in steps)
