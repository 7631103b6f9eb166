"""`kingpost inspect`."""

from typing import Annotated

import typer

from kingpost.cli import terminal
from kingpost.cli.sources import Events, Files, Format, LongForm, Time, Unit


def inspect(
    *,
    files: Files,
    time: Time = None,
    event: Events = None,
    unit: Unit = None,
    long_form: LongForm,
    format: Format,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
) -> None:
    """Show how a file is understood: its columns, times and gaps, and a command to try.

    Example: kingpost inspect plant.csv
    """
    from kingpost.inspect.api import inspect_table

    series = [*(event or ()), *([unit] if unit else ())]
    with terminal.progress_bars():
        table, found = long_form.widen(format.open(files, series), time, unit)
        given = [*map(str, files), *_words(long_form), *_words(format)]
        result = inspect_table(table, time=found, series=series, arguments=given)
    if as_json:
        print(result.to_json())
    else:
        terminal.print_result(result)
        # On one line, to be copied.
        print(f"\nTry: {result.command if result.command.isprintable() else ascii(result.command)}")


def _words(options: Format | LongForm) -> list[str]:
    """The options that were given, to repeat in the suggested command."""
    words = []
    for name, value in vars(options).items():
        if isinstance(value, bool):
            words.append("--day-first" if value else "--month-first")
        elif value is not None:
            values = value if isinstance(value, list) else [value]
            words += [word for one in values for word in (f"--{name.replace('_', '-')}", str(one))]
    return words
