"""What to ask of a table of lives."""

from collections.abc import Sequence

import pandas as pd

from kingpost.files.limits import FEW
from kingpost.files.names import words
from kingpost.inspect.sketch import Advice, Sketch, first_named, given
from kingpost.records.columns.labels import failed_state, is_yes, is_yes_or_no, names_a_failure
from kingpost.records.reading import Reading
from kingpost.records.shapes.journals import edge_column
from kingpost.records.views.lives import AGE_WORDS

_ENDED = words("dead death died event observed")
_LASTED = words("censored censoring running service still survived suspended")
_EITHER = words("cens delta status")
_OF_STOPS = words("cause fault")


def of_lives(sketch: Sketch) -> Advice | None:
    """A row for each life, with its age and whether it ended in failure."""
    columns = sketch.columns
    timed = columns.kind == ("number" if sketch.dated else "time")
    numbers = columns.name[((columns.kind == "number") | timed) & (columns.distinct > 2)]
    ages = [name for name in numbers if words(name) & AGE_WORDS]
    age = first_named(ages, AGE_WORDS - {"age"}, {"age"})  # Beside a life, that is at its start.
    two = columns[columns.distinct == 2]
    label = next(filter(names_a_failure, two.name), first_named(two.name, _ENDED, _LASTED, _EITHER))
    if not label and sketch.repeats and age == sketch.reading.time:
        label = next(iter(two.name[columns.name.shift()[two.index] == age]), None)
    if not (age and label) or _is_a_log(sketch, ages):
        return None
    stops = sketch.bounds and first_named(columns.name, _OF_STOPS)
    if stops or edge_column(sketch.table):
        return None
    ended = _failed_first(label, two.states[two.name == label].item())
    doubt = (
        f"Either value of {label!r} could be the failure. Run the command that has the right one."
    )
    return Advice(
        "lives",
        [
            sketch.ask(
                f"What shortens {age!r}, if {state} in {label!r} is a failure?",
                "critical",
                *given(age=age, failure=label, failed_when=state),
            )
            for state in ended
        ]
        + [
            sketch.ask(
                "Does it wear out, and when should it be replaced?",
                "lives",
                *given(age=age, failure=label, failed_when=state),
            )
            for state in ended * (len(ended) == 1)
        ],
        reading=Reading(None, "lives", label, ended[0], age=age),
        problems=[doubt] * (len(ended) > 1),
    )


def _failed_first(label: str, states: Sequence[str]) -> list[str]:
    """The state that is a failure; or both, the likelier first, if the words leave it open."""
    if failed := failed_state(states):
        return [failed]
    lasted = [own for own in states if words(own) & _LASTED]
    if len(lasted) == 1:
        return [own for own in states if own not in lasted]
    if not is_yes_or_no(states):
        return sorted(states, reverse=states[0].isdigit())
    yes, no = sorted(states, key=is_yes, reverse=True)
    if words(label) & _LASTED:
        return [no, yes][: 1 + ("censoring" in words(label))]
    return [yes] if names_a_failure(label) or words(label) & _ENDED else [yes, no]


def _is_a_log(sketch: Sketch, ages: list[str]) -> bool:
    """Whether its dates or one of its ages count up evenly, as no table of lives does."""
    counts = [sketch.table.read(name, rare_words=True).values for name in ages]
    if sketch.rows.time is not None and sketch.repeats <= FEW:
        counts.append(pd.Series(sketch.rows.time))
    steps = (own.diff().dropna() for own in counts)
    return any(own[own.astype(bool)].value_counts().max() >= len(own) / 2 for own in steps)
