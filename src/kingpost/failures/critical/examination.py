"""The verdicts on a design and the structure behind them, which `critical` and `harden` share."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.judgement import judge
from kingpost.failures.critical.inference.verdicts import Selection
from kingpost.failures.critical.questions import ask_about_roles
from kingpost.failures.critical.structure.fault_tree import Structure, find_structure

_kept: ContextVar[dict[object, tuple[Selection, Structure]] | None] = ContextVar(
    "kept", default=None
)


def examine(design: Design, alpha: float) -> tuple[Selection, Structure]:
    kept = _kept.get()
    key = design.log.checksum, design.seed, alpha, design.timeline.memory, repr(design.components)
    if kept and key in kept:
        return kept[key]
    selection = judge(design, alpha)
    ask_about_roles(design, selection)
    found = selection, find_structure(design, selection)
    if kept is not None:
        kept[key] = found
    return found


@contextmanager
def examining_once() -> Iterator[None]:
    """A block in which analyses of one log, with the same settings, share their examination."""
    token = _kept.set({})
    try:
        yield
    finally:
        _kept.reset(token)
