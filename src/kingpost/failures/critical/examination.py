"""The verdicts on a design, with their structure and skill, which `critical` and `harden` share."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import NamedTuple

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.inference.judgement import judge
from kingpost.failures.critical.inference.verdicts import Selection
from kingpost.failures.critical.questions import ask_about_roles
from kingpost.failures.critical.skill import held_out_skill
from kingpost.failures.critical.structure.fault_tree import Structure, find_structure
from kingpost.failures.outcome import Skill
from kingpost.runtime.parallel import together


class Examination(NamedTuple):
    """The results of the inference and structure stages, and the held-out skill."""

    selection: Selection
    structure: Structure
    skill: Skill | None


_kept: ContextVar[dict[object, Examination] | None] = ContextVar("kept", default=None)


def examine(design: Design, alpha: float) -> Examination:
    kept = _kept.get()
    key = design.log.checksum, design.seed, alpha, design.timeline.memory, repr(design.components)
    if kept and key in kept:
        return kept[key]
    selection, skill = together(
        partial(judge, design, alpha), partial(held_out_skill, design, alpha)
    )
    ask_about_roles(design, selection)
    found = Examination(selection, find_structure(design, selection), skill)
    if kept is not None:
        kept[key] = found
    return found


@contextmanager
def examining_once() -> Iterator[None]:
    """Within this block, `examine` caches its result for each log and its settings."""
    token = _kept.set({})
    try:
        yield
    finally:
        _kept.reset(token)
