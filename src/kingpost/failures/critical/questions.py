"""Questions that only a finding raises: a critical signal whose name says that it is no cause."""

import numpy as np

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.non_causes import is_absence
from kingpost.failures.critical.inference.timing import Timing
from kingpost.failures.critical.inference.verdicts import Selection
from kingpost.failures.hazard.features import Condition
from kingpost.files.names import words
from kingpost.kernels.bins import MOST_STATES
from kingpost.records.columns.labels import is_sound
from kingpost.records.reading import Questions
from kingpost.records.views.lives import AGE_WORDS

_REPAIR_WORDS = words(
    "maint maintenance overhaul repair repaired repairs replace replaced replacement swap swapped"
)


def ask_about_roles(design: Design, selection: Selection) -> None:
    """Refuse to blame what may be the running state, a repair, or the age in a table of lives."""
    questions = Questions()
    for c, (condition, *_) in selection.conditions.items():
        name, role = design.components[c].name, design.components[c].role
        if not role and is_sound(name) and is_absence(design, condition):
            questions.open.append(
                f"Failures come when {name!r} is off. If it only says that the system runs, call "
                "it normal with --role. If it is a part, call it that."
            )
        if (
            not role
            and words(name) & AGE_WORDS
            and _may_be_ages(design, condition.direction.column)
        ):
            questions.open.append(
                f"Failures depend on {name!r}. If each row is one life, and that is its age, give "
                f"--age={name!r}, or survivors may reverse a cause. If not, call it a gauge with "
                "--role."
            )
        if not role and words(name) & _REPAIR_WORDS and _marks_onsets(design, c, condition):
            questions.open.append(
                f"{name!r} comes just as failures start. If it is work that is logged with them, "
                "call it a repair with --role. If it is a part that fails, call it that."
            )
    questions.ask()


def _marks_onsets(design: Design, component: int, condition: Condition) -> bool:
    if condition.direction.levels > 2 or design.is_stop(component):
        return False
    return bool(Timing.of(design, condition).simultaneous().any())


def _may_be_ages(design: Design, column: int) -> bool:
    """Whether a column could be ages of separate lives. A log's counter moves more smoothly."""
    if design.timeline.step or design.outcome.continuous:
        return False
    codes = design.log.signals.codes[column].astype(float)
    in_turn = design.timeline.memory and np.var(np.diff(codes)) < np.var(codes) / 2
    return len(design.log.signals.bins[column]) > MOST_STATES and not in_turn
