"""What to ask of a table, given a proposal of what its columns mean."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.files import cells
from kingpost.files.table import Table
from kingpost.inspect.network import meaning
from kingpost.inspect.proposal import Proposal
from kingpost.records.columns.labels import read_label
from kingpost.records.history import read_history
from kingpost.runtime import spans
from kingpost.runtime.errors import InputError
from kingpost.runtime.text import significant
from kingpost.study.trial import Options, Question, taken_by

_CERTAIN = 0.9  # With less, which way is worse is asked.
_FEWEST_FAILURES, _MANY_EVENTS = 5, 100  # With fewer, little can be tested or foreseen.
_SPANS = "1s 10s 1min 5min 15min 1h 4h 12h 1d 3d 7d 30d 90d 365d"
_SPANS_IN_A_LIFE, _MOST_STATES = 10, 50


class Idea(NamedTuple):
    question: str
    command: str
    options: Options


def schema_of(proposal: Proposal, table: Table) -> tuple[Options, list[Question]]:
    """A proposal as options, and what only the user can settle of it."""
    options: Options = {role: proposal[role] for role in proposal.chosen if proposal[role]}
    asked, shape = [], proposal.shape
    if shape == "events" and "off" in options and "time" in options:
        options = {"on" if role == "time" else role: name for role, name in options.items()}
    if shape == "curves":
        name, bad = options["performance"], proposal.chosen["performance"].high_is_bad
        options |= {"lower_is_better": bad > 0.5, "event": list(proposal.chosen["event"].parts)}
        # Given a baseline, the reader infers which way is worse.
        if bad <= 0.5 and "baseline" in options:
            del options["lower_is_better"]
        elif max(bad, 1 - bad) < _CERTAIN:
            asked.append(which_way(name, bad > 0.5))
    if shape == "events" and proposal.chosen["failure"].probability < _CERTAIN:
        options.pop("failure", None)  # It would leave rows out.
    if shape == "long":  # One of the signals may be the label.
        tags = table.text(options["tag"]).cat.categories[:_MOST_STATES]
        options["failure"] = next((one for one in tags if meaning(one)["broken"] > _CERTAIN), None)
    elif name := options.get("failure"):
        tests, certainty = _failed_when(table, name, proposal.chosen["failure"].high_is_bad)
        # Leave out --failed-when if the reader's default gives the same labels.
        with suppress(InputError):
            default, ours = (read_label(table, name, test).failed for test in (None, tests[0]))
            tests = [None, *tests[1:]] if (default == ours).all() and shape != "lives" else tests
        options |= {
            "failed_when": tests[0],
            "held": (shape == "events" and "off" not in options) or None,
        }
        # A flag that is set only in failed rows names the mode, and would leak the label.
        if shape == "log" and "time" not in options:
            sound = table.take(np.flatnonzero(~read_label(table, name, tests[0]).failed))
            flags = (c for c in table.columns if c != name and table.loaders[c]().nunique() == 2)
            options["ignore"] = [flag for flag in flags if sound.text(flag).nunique() == 1]
        if certainty < _CERTAIN and len(tests) > 1:
            choices = [{"failed_when": test} for test in tests]
            asked.append(Question(f"Which value of {name!r} is a failure?", choices))
    return {key: value for key, value in options.items() if value not in (None, [])}, asked


def which_way(name: str, lower_is_better: bool) -> Question:
    ways = [{"lower_is_better": way} for way in (lower_is_better, not lower_is_better)]
    return Question(f"Is more of {name!r} better, or worse?", ways)


def _failed_when(table: Table, name: str, high_is_bad: float) -> tuple[list[str | None], float]:
    """The tests that may pick a label's failures, likeliest first; and the first one's chance."""
    counts = (text := table.text(name)).value_counts()
    numbers = {state: cells.number(state) for state in counts.index}

    def chance_of_sound(state: str) -> float:
        if (number := numbers[state]) is not None:
            return (
                high_is_bad
                if all(other is None or number <= other for other in numbers.values())
                else 1 - high_is_bad
            )
        means = meaning(state)
        by_word = means["sound"] + means["no"] * high_is_bad + means["yes"] * (1 - high_is_bad)
        return float(by_word + means["other"] * counts[state] / len(text) / 2)

    sound = pd.Series(
        {state: chance_of_sound(state) for state in counts.index[:_MOST_STATES]}, dtype=float
    )
    if len(sound) < 2 or text.isna().mean() > max(sound.max(), 0.5):
        return ["*"], 1
    states = sound.sort_values(ascending=False, kind="stable").index
    tests = list(states[::-1]) if len(counts) == 2 else [f"!={state}" for state in states[:3]]
    return tests, float(sound.max() / sound.nlargest(2).sum())


def first_idea(shape: str, options: Options) -> Idea | None:
    """The question that a table of this shape is likeliest to be there for."""
    if shape == "events":
        each = repr(options["tag"]) if "tag" in options else "stop"
        lasting = "off" in options or "held" in options
        asked = (
            f"What has each {each} cost in downtime?"
            if lasting
            else f"How often does each {each} occur?"
        )
        return Idea(asked, "downtime", options)
    if shape == "curves":
        way = "rise" if options.get("lower_is_better") else "fall"
        asked = f"How far did {options['performance']!r} {way} in each event, and for how long?"
        return Idea(asked, "metrics", options)
    if shape == "lives":
        return Idea("Does it wear out, and when should it be replaced?", "lives", options)
    if shape == "log" or "labels" in options or "failure" in options:
        return Idea("What is behind failure?", "critical", options)
    if shape in ("incident", "long"):
        return Idea(
            "What departs from normal running? If you know when it began, add --at.",
            "explain",
            options,
        )
    return None


def more_ideas(first: Idea, table: Table) -> Iterator[Idea]:
    """The other questions, once the first one's options are known to run."""
    command, options = first.command, first.options
    if command == "metrics":
        alone = options | {"ignore": ["*"]}
        yield Idea("Where does it go from here, and when is it back?", "forecast", alone)
    elif command == "lives":
        yield Idea(f"What shortens {options['age']!r}?", "critical", options)
    elif "size" in options and "on" in options:
        tickets = options | {"performance": options["size"]}
        yield Idea(f"How far did {options['size']!r} rise, and for how long?", "metrics", tickets)
        yield Idea("When will the open ones be cleared?", "forecast", tickets)
    elif command == "critical" or (command == "downtime" and len(table) >= _MANY_EVENTS):
        with suppress(InputError):
            yield from _of_failures(command, table, options)


def _of_failures(first: str, table: Table, options: Options) -> Iterator[Idea]:
    ledger = read_history(table, **taken_by("risk", options)).ledger
    failures, clock = ledger.events[ledger.events.failed], ledger.clock
    if first == "downtime" and "failure" in options:
        yield Idea("What is behind the stops?", "critical", options)
    if ledger.lasting and len(failures) >= _FEWEST_FAILURES:
        yield Idea("Which three should be fixed first?", "harden", options | {"count": 3})
    if ledger.reading.time and (first == "critical" or ledger.fleet.size > 1):
        wanted = ledger.windows.lengths.sum() / len(failures) / _SPANS_IN_A_LIFE
        wanted = max(wanted, ledger.rows.tick if ledger.rows else clock.length("day") or 0)
        within = f"{significant(wanted, 1):g}"
        if second := clock.length("second"):
            seconds = [spans.seconds_in(span, spans.TYPED) for span in _SPANS.split()]
            within = _SPANS.split()[
                min(np.searchsorted(seconds, wanted / second), len(seconds) - 1)
            ]
        yield Idea("What is likely to fail soon?", "risk", options | {"within": within})
    if (
        first == "critical"
        and ledger.fleet.size == 1
        and ledger.reading.time
        and "labels" not in options
    ):
        at, until = map(str, clock.times(failures[["start", "end"]].to_numpy()[-1]))
        incident = options | {"at": at, "until": until, "symptom": options["failure"]}
        yield Idea("What is behind the latest failure?", "explain", incident)
