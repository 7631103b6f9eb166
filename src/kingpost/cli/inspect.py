"""`kingpost inspect`."""

from dataclasses import dataclass
from typing import Any

from kingpost.cli.common import terminal
from kingpost.cli.common.analysis import call
from kingpost.cli.common.on_curves import EVENT
from kingpost.cli.common.options import flag
from kingpost.cli.common.sources import RecordSource
from kingpost.runtime.text import visible


@dataclass(kw_only=True)
class Inspect(RecordSource):
    """Say what a file is and what it can answer, with commands to try. Start here.

    Example: kingpost inspect plant.csv
    """

    event: list[str] | None = EVENT
    as_json: bool = flag("--json", "Print one JSON document.")

    def __post_init__(self) -> None:
        with terminal.progress_bars():
            result: Any = call("inspect_table", vars(self))
        if self.as_json:
            print(result.to_json())
            return
        terminal.print_result(result)
        for suggestion in result.suggestions:  # Each command on one line, to be copied.
            print(f"\n{visible(suggestion.question)}")
            print(
                "Try:",
                suggestion.command
                if suggestion.command.isprintable()
                else ascii(suggestion.command),
            )
