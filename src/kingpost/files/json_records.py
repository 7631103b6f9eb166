"""JSON records, in one list or a line each."""

import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from kingpost.files import limits
from kingpost.files.table import ReadOptions, Table, as_table, origins
from kingpost.runtime.errors import InputError

SUFFIXES = (".json", ".jsonl", ".ndjson")


def open_json(path: Path, file: str, options: ReadOptions) -> Table:
    """A row for each record. A record within it gives columns named like `fault.class`."""
    limits.check(path.stat().st_size, limits.JSON_BYTES, "bytes", file, "Export it as Parquet.")
    try:
        frame = pd.read_json(
            path,
            lines=".json" not in map(str.lower, path.suffixes[-2:]),
            encoding=options.get("encoding", "utf-8-sig"),
            dtype=False,
            convert_axes=False,
            convert_dates=False,
            precise_float=True,
        )
    except (ValueError, LookupError, TypeError, EOFError, zlib.error) as error:
        raise InputError(
            f"{file} is not JSON records that can be read ({error}). A .json file holds one list"
            " of them, and a .jsonl file one on each line."
        ) from None
    cells: Iterable[object] = frame.select_dtypes(object, exclude="string").to_numpy().flat
    if any(isinstance(cell, dict) for cell in cells):
        frame = pd.json_normalize(frame.to_dict("records"))
    for name in frame.select_dtypes(object, exclude="string"):
        frame[name] = frame[name].map(lambda cell: str(cell) if isinstance(cell, list) else cell)
    table = as_table(frame, file)
    return replace(table, rows=origins(file, np.arange(1, len(table) + 1)), options=options)
