"""`kingpost inspect`."""

from collections.abc import Iterator
from dataclasses import dataclass

from kingpost.cli.common import terminal
from kingpost.cli.common.on_curves import EVENT
from kingpost.cli.common.options import flag
from kingpost.cli.common.sources import LogSource


@dataclass(kw_only=True)
class Inspect(LogSource):
    """Show how a file is understood: its columns, times and gaps, and a command to try.

    Example: kingpost inspect plant.csv
    """

    event: list[str] | None = EVENT
    as_json: bool = flag("--json", "Print one JSON document.")

    def __post_init__(self) -> None:
        from kingpost.inspect.api import inspect_table

        series = [*(self.event or ()), *filter(None, [self.unit])]
        with terminal.progress_bars():
            table, time = self.widen([self._whole(series, self.value)])
            result = inspect_table(table, time=time, series=series, arguments=list(self._words()))
        if self.as_json:
            print(result.to_json())
        else:
            terminal.print_result(result)
            # On one line, to be copied.
            print(
                "\nTry:", result.command if result.command.isprintable() else ascii(result.command)
            )

    def _words(self) -> Iterator[str]:
        """The files and how they were read, to repeat in the suggested command."""
        yield from map(str, self.files)
        for name, value in vars(self).items():
            if name == "day_first" and value is not None:
                yield "--day-first" if value else "--month-first"
            elif value is True:
                yield from [f"--{name}"] * (name == "held")
            elif (
                name not in ("files", "time", "unit", "event")
                and value is not None
                and value is not False
            ):
                for one in value if isinstance(value, list) else [value]:
                    yield from (f"--{name.replace('_', '-').replace('since', 'from')}", str(one))
