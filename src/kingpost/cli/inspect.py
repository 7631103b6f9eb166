"""`kingpost inspect`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kingpost.cli.common import terminal
from kingpost.cli.common.on_curves import EVENT
from kingpost.cli.common.options import flag
from kingpost.cli.common.sources import LogSource
from kingpost.runtime.text import visible

if TYPE_CHECKING:
    from kingpost.files.table import Table


@dataclass(kw_only=True)
class Inspect(LogSource):
    """Say what a file is and what it can answer, with commands to try. Start here.

    Example: kingpost inspect plant.csv
    """

    event: list[str] | None = EVENT
    as_json: bool = flag("--json", "Print one JSON document.")

    def __post_init__(self) -> None:
        from kingpost.inspect.api import inspect_table

        series = [*(self.event or ()), *filter(None, [self.unit])]
        # The time of a list is not a column of its grid, so the commands need it as it was typed.
        listed = ["--time", self.time] if self.time and self.tag and not self.value else []
        with terminal.progress_bars():
            table, time = self.widen([self._first_sheet(series)])
            result = inspect_table(
                table,
                time=time,
                series=series,
                arguments=[*self._words(), *listed],
                neighbours=self._neighbours(),
            )
        if self.as_json:
            print(result.to_json())
            return
        terminal.print_result(result)
        for own in result.suggestions:  # Each command on one line, to be copied.
            print(f"\n{visible(own.question)}")
            print("Try:", own.command if own.command.isprintable() else ascii(own.command))

    def _first_sheet(self, series: list[str]) -> "Table":
        """The table. Where an analysis would ask which sheet, this looks at the first."""
        from kingpost.files.names import listing
        from kingpost.files.sources import SeveralSheets

        try:
            return self._whole(series, self.value)
        except SeveralSheets as doubt:
            self.sheet = next(iter(doubt.sheets), None)
            note = f"This is the first of the sheets {listing(doubt.sheets)}. Choose with --sheet."
            return self._whole(series, self.value).noting(note)

    def _neighbours(self) -> list[Path]:
        """The other files in the first one's folder, and then in the folder above that."""
        first, found = self.files[0], list[Path]()
        for folder in dict.fromkeys(first.parents[:2]) if first.is_file() else ():
            with suppress(OSError):
                found += sorted(
                    own for own in folder.iterdir() if own not in self.files and own.is_file()
                )
        return found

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
