"""Results, progress and errors on the terminal. Users' text is never read as markup."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import Progress, TaskID
from rich.table import Table
from rich.text import Text

from kingpost import progress

if TYPE_CHECKING:
    import pandas as pd

    from kingpost.result import Result

_MAX_ROWS = 20
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def print_result(result: "Result") -> None:
    console = Console(highlight=False)
    console.print(_text(result.summary(), "bold"))
    for title, frame in result.tables().items():
        if len(frame):
            console.print()
            console.print(_text(title, "bold"))
            console.print(_table(frame.head(_MAX_ROWS)))
            if len(frame) > _MAX_ROWS:
                console.print(f"… and {len(frame) - _MAX_ROWS:,} more rows in --json and --out.")
    if result.notes:
        console.print()
    for note in result.notes:
        console.print(_text(f"• {note}"))


def say(message: str) -> None:
    """On standard error, which leaves standard output to the result."""
    Console(stderr=True, soft_wrap=True).print(_text(message))


def complain(message: str) -> None:
    Console(stderr=True, soft_wrap=True).print(Text("Error: ", "bold red") + _text(message))


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show the progress of work in this block on standard error, if that is a terminal."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield
        return
    with Progress(console=console, transient=True, redirect_stdout=False) as bars:
        known: dict[str, TaskID] = {}

        def advance(label: str, done: int, total: int) -> None:
            if label not in known:
                known[label] = bars.add_task(label)
            bars.update(known[label], completed=done, total=total)

        with progress.listening(advance):
            yield


def _table(frame: "pd.DataFrame") -> Table:
    from kingpost.result import format_cell

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, column in frame.items():
        numeric = column.dtype.kind in "iuf"
        table.add_column(_text(str(name)), justify="right" if numeric else "left", overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(*(_text(format_cell(cell)) for cell in row))
    return table


def _text(text: str, style: str = "") -> Text:
    """Control characters are spelled out: a column's name must not drive the terminal."""
    return Text(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], text), style)
