"""A result's sentences, sorted into those for any reader and those for whoever runs Kingpost."""

import re
from functools import reduce
from itertools import takewhile
from typing import NamedTuple

from kingpost.runtime.result import Result

CODE = re.compile(r"`([^`]+)`|(?<![^\s(])(--[a-z][a-z-]*(?:=[^\s,]*[^\s,.])?)")
"""A command or a keyword in backticks, or a flag."""
_SENTENCE_END = re.compile(r"(?<=[.?]) (?=[A-Z`]|--)")


class Prose(NamedTuple):
    summary: str
    next_step: str
    notes: list[str]
    technical: list[str]
    """In full, each text that names an option or a command. The other fields omit those parts."""

    @classmethod
    def of(cls, result: Result) -> "Prose":
        cells = (cell for table in result.tables().values() for cell in table.to_numpy().ravel())
        names = {cell for cell in cells if isinstance(cell, str) and CODE.search(cell)}

        def is_plain(text: str) -> bool:
            """Whether it names no option. A user's name in it may look like one."""
            return not CODE.search(reduce(lambda rest, name: rest.replace(name, ""), names, text))

        def opening(text: str) -> str:
            """The sentences before the first that names an option. Later ones may lean on that."""
            return " ".join(takewhile(is_plain, _SENTENCE_END.split(text)))

        finding, *rest = _SENTENCE_END.split(result.summary())
        return cls(
            " ".join([finding, *filter(is_plain, rest)]),
            opening(result.next_step()),
            [plain for note in result.notes if (plain := opening(note))],
            [text for text in (*rest, result.next_step(), *result.notes) if not is_plain(text)],
        )
