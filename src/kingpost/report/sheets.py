"""A result's tables as CSV: whole, at full precision, with the names that `--json` uses."""

import csv
import json
from dataclasses import fields
from pathlib import Path

import pandas as pd

from kingpost.runtime.result import Result, to_plain

_FORMULA = ("=", "+", "-", "@", "＝", "＋", "－", "＠")  # noqa: RUF001


def table_files(kind: type[Result], command: str) -> dict[str, str]:
    """The field that each file holds."""
    tables = [field.name for field in fields(kind) if field.repr and field.type is pd.DataFrame]
    return {f"{command}-{name.replace('_', '-')}.csv": name for name in tables}


def write_csv(table: pd.DataFrame, path: Path) -> None:
    # Excel needs the mark to read UTF-8. Quotes keep text whole where the separator is a semicolon.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_cell, table.columns))
        writer.writerows(map(_cell, row) for row in table.itertuples(index=False))


def _cell(value: object) -> object:
    value = to_plain(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA):
        return f"'{value}"
    return value
