"""From a table to commands that run: propose, try, and fall back on the next proposal."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from kingpost.files.limits import FEW
from kingpost.files.names import as_list
from kingpost.files.table import Table
from kingpost.inspect.network import ROLES
from kingpost.inspect.proposal import SERVING, Choice, Proposal, propose
from kingpost.inspect.suggestions import Idea, first_idea, more_ideas, schema_of
from kingpost.records.reading import Reading
from kingpost.runtime.errors import InputError
from kingpost.study.trial import Options, Question, tried

_TRIALS, _COLUMNS = 8, 100
_ODDS = 100  # Proposals over this many times less likely than the best are not tried.
_SHAPES_WITH = {"off": "events", "held": "events", "value": "long", "tag": "events long"}
_SPARE = "size", "cost", "total", "baseline", "quantity"
_ROLES = "time", "on", "off", "tag", "value", "unit", "event"


class Advice(NamedTuple):
    proposal: Proposal
    ideas: Iterable[Idea] = ()
    """Each is tried as it is reached. There are none for a table that is in doubt."""
    questions: Sequence[Question] = ()
    reading: Reading | None = None
    problems: Sequence[str] = ()


def proposals_for(table: Table, given: Options) -> list[Proposal]:
    """The proposals that agree with the options that the user gave."""
    named = {role: ",".join(as_list(given.get(role))) for role in _ROLES}
    series = ",".join(filter(None, (named["unit"], named["event"])))
    named |= {"time": named["on"] or named["time"], "unit": series, "event": series}
    shapes = [shape for shape in ROLES if not (named["time"] and shape in SERVING)]
    for option in filter(given.get, _SHAPES_WITH):
        shapes = [shape for shape in shapes if shape in _SHAPES_WITH[option]] or shapes
    return propose(table, {role: name for role, name in named.items() if name}, shapes)


def advise(table: Table, proposals: Sequence[Proposal], given: Options, rows: int) -> Advice:
    """The likeliest proposal whose first command runs on the top `rows`, and the others that do.

    `given` options go into each command that takes them.
    """
    best = proposals[0]
    waiting = [one for one in proposals if one.joint > best.joint / _ODDS]
    waiting = [one for one in waiting if one.probability > best.probability / _ODDS**0.5]
    given, problems = {key: given[key] for key in given if key not in _ROLES}, list[str]()
    while waiting and len(problems) < _TRIALS:
        proposal, *waiting = waiting
        used = [name for choice in proposal.chosen.values() for name in choice.parts]
        sample = table.select(dict.fromkeys([*table.columns[:_COLUMNS], *used]))
        sample = sample.take(np.arange(rows)) if len(sample) > rows else sample
        options, asked = schema_of(proposal, sample)
        if not (first := first_idea(proposal.shape, options | given)):
            break
        hiding = ["duplicates"] * (proposal.repeats > FEW) + ["since", "until"] * (
            len(table) > rows
        )
        try:
            trial = tried(first.command, [sample], first.options, hiding)
        except InputError as error:
            problems.append(error.with_flags)
            waiting = _after(proposal, error.with_flags, waiting)
        else:
            others = _others(first._replace(options=first.options | trial.options), sample)
            ideas = chain([first._replace(options=trial.options)], others)
            return Advice(proposal, ideas, asked + trial.assumed, trial.reading)
    return Advice(best, problems=problems[:1])


def _after(failed: Proposal, said: str, waiting: list[Proposal]) -> list[Proposal]:
    """What to try after an error: without the optional role that it names, or other columns."""
    blamed = [role for role in failed.chosen if failed[role] and repr(failed[role]) in said]
    for role in _SPARE:
        if role in blamed or (failed[role] and f"--{role} " in said):
            return [replace(failed, chosen=failed.chosen | {role: Choice((), 1)}), *waiting]
    blamed += ["time"] * (blamed == ["off"])  # An end may only be wrong for that start.
    return [one for one in waiting if not blamed or any(one[r] != failed[r] for r in blamed)]


def _others(first: Idea, table: Table) -> Iterator[Idea]:
    """The other ideas that run with nothing more assumed."""
    for idea in more_ideas(first, table):
        with suppress(InputError):
            if not (trial := tried(idea.command, [table], idea.options, ())).assumed:
                yield idea._replace(options=trial.options)
