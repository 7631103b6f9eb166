"""The options that say how to understand a log's signals, shared by `critical` and `harden`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kingpost.cli.sources import LogSource
from kingpost.runtime.errors import InputError

if TYPE_CHECKING:
    from kingpost.files.table import Table


@dataclass(frozen=True, kw_only=True)
class Plant:
    components: Annotated[
        str | None,
        typer.Option(
            help="Judge signals together: a table of signal and component, or a regular "
            "expression that finds the component in a signal's name, such as '^(.+)_'.",
            metavar="FILE|PATTERN",
        ),
    ] = None
    failed_state: Annotated[
        str | None,
        typer.Option(help="What a failed component shows. 1 in a 0/1 column.", metavar="VALUE"),
    ] = None
    independent_rows: Annotated[
        bool,
        typer.Option("--independent-rows", help="Rows are separate trials, not in time order."),
    ] = False

    @property
    def paths(self) -> list[Path]:
        return [Path(self.components)] if self._names_a_file() else []  # type: ignore[arg-type]

    def arguments(self, source: LogSource) -> dict[str, Any]:
        components: Any = self.components
        for path in self.paths:
            table = source.format.beside(path)
            signal, owner = two_columns(table, "component", "--components")
            components = pairs(table.text(signal), table.text(owner), "--components")
        return {
            "components": components,
            "failed_state": self.failed_state,
            "independent_rows": self.independent_rows,
        }

    def _names_a_file(self) -> bool:
        return (
            (self.components or "").lower().endswith((".csv", ".tsv", ".txt", ".xlsx", ".parquet"))
        )


def two_columns(table: "Table", value: str, option: str) -> tuple[str, str]:
    """The columns of names and of values: the one called `value` and the first other, or both."""
    from kingpost.files.names import match

    columns = list(table.columns)
    found = match(value, columns) or (columns[1] if len(columns) == 2 else None)
    if found is None or len(columns) < 2:
        raise InputError(
            f"{option}: {table.name} needs a column of names and one called {value!r}."
        )
    others = [name for name in columns if name != found]
    return match("component", others) or match("signal", others) or match("name", others) or others[
        0
    ], found


def pairs(names: Any, values: Any, option: str) -> dict[str, Any]:
    """Rows without a value are left out."""
    import pandas as pd

    found: dict[str, Any] = {}
    for name, value in zip(names, values, strict=True):
        if pd.notna(name) and pd.notna(value) and found.setdefault(name, value) != value:
            raise InputError(
                f"{option}: {name!r} is listed twice, with {found[name]} and with {value}."
            )
    return found
