"""CSV, TSV and blank-separated text."""

import codecs
import csv
import gzip
import io
import re
import warnings
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress, islice
from pathlib import Path
from typing import Any, TextIO

import clevercsv
import numpy as np
import pandas as pd

from kingpost.files import dates, limits
from kingpost.files.cells import EITHER, Mark
from kingpost.files.layout import HEAD_ROWS, Layout, data_rows, find_layout
from kingpost.files.spill import Spill
from kingpost.files.table import ReadOptions, Table, named, origins
from kingpost.runtime import progress
from kingpost.runtime.arrays import Integers
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import together

BATCH_CELLS = 4_000_000
LARGE_BYTES = 8_000_000
"""In a larger file, numbers are converted as they are read, and their spelling is not kept."""
_HEAD_CHARACTERS = 500_000
_SEPARATORS = "\t;,| "
_NONE = "\x1f"
_MISSING = ["", "NaN", "nan", "NULL", "null", "N/A", "n/a", "#N/A"]
_THOUSANDS_OR_NOT = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def open_text(path: Path, file: str, options: ReadOptions) -> Table:
    """Read a text file once, and give a table whose columns come from a `Spill`."""
    opener: Callable[..., TextIO] = gzip.open if path.suffix.lower() == ".gz" else open
    encoding = options.get("encoding", "utf-8-sig")
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise InputError(f"--encoding: {encoding!r} is not known. Try cp1252.") from None
    try:
        with opener(path, "rt", encoding=encoding) as text:
            return _read(text, file, options, path.stat().st_size)
    except (UnicodeError, clevercsv.Error):  # The second is for a NUL, as in UTF-16.
        raise InputError(
            f"{file} is not text in {encoding.removesuffix('-sig')}. Name its encoding, as"
            " in --encoding=cp1252 or --encoding=utf-16, or save it as CSV UTF-8."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{file} is cut short or damaged. Copy it again.") from None
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).strip().rpartition("error: ")[2]
        raise InputError(
            f"The rows of {file} do not line up ({cause}, counting from the first row of data)."
            " Check its quotes, or give --separator."
        ) from None


def _read(text: TextIO, file: str, options: ReadOptions, size: int) -> Table:
    lines = list(_head(text, file))
    given = options.get("separator") or _sniff(lines)
    separator = {"\\t": "\t", "tab": "\t", "blank": " "}.get(given, given)
    if len(separator) != 1 or separator in '"\r\n' or not separator.isascii():
        raise InputError("--separator is one character, or tab, or blank.")
    head = list(_records(iter(lines), separator))
    limits.check_size(0, max(map(len, head), default=0), file)
    if [row[0] for row in head[1:4] if len(row) == len(head[0]) + 1 and row[-1]] == ["1", "2", "3"]:
        head[0].insert(0, "")  # R gives its row numbers no name.
    layout = find_layout(head, file, options)
    if separator == _NONE and re.search("[,;\t|]", layout.names[0]):
        raise InputError(f"The rows of {file} differ in length. Give --separator.")
    decimal = layout.decimal or _presumed(head[layout.start :], separator)
    text.seek(0)
    for _ in islice(_records(iter(text.readline, ""), separator), layout.start):
        pass
    width = max((at for at, name in enumerate(layout.names, 1) if name), default=1)
    tail, spill, rows, notes = _Tail(text), Spill(), list[Integers](), list(layout.notes)
    expected = size * len(lines) // max(sum(map(len, lines)), 1)

    def keep(batch: pd.DataFrame) -> None:
        batch.index += layout.start + 1
        tail.row = batch.index.max() if len(batch) else 0
        limits.check_size(tail.row, width, file)
        batch = data_rows(batch, layout, file, notes)
        _check_width(batch, width, file)
        spill.append(batch.iloc[:, :width])
        rows.append(batch.index.to_numpy())
        if size > LARGE_BYTES:
            progress.advance(f"Reading {file}", min(sum(map(len, rows)), expected), expected)

    with warnings.catch_warnings(action="ignore", category=pd.errors.ParserWarning):
        batches = _batches(
            tail, layout, separator, decimal, size > LARGE_BYTES and decimal != EITHER
        )
        batch = next(batches, None)
        while batch is not None:
            _, batch = together(partial(keep, batch), partial(next, batches, None))
    loaders = named(layout.names[:width], (partial(spill.column, at) for at in range(width)))
    places = origins(file, np.concatenate(rows) if rows else np.empty(0))
    numeric = frozenset(compress(loaders, layout.numeric))
    table = Table(file, loaders, places, options | {"decimal": decimal}, tuple(notes), numeric)
    shortest = min(map(len, filter(None, head[layout.start : -1])), default=0)
    last = next(_records(iter([tail.unfinished]), separator), [])
    if (
        0 < len(last) < shortest
        and not tail.unfinished.count('"') % 2
        and table.rows[-1][1] == tail.row
    ):
        note = f"The last row of {file} is cut short, and is not read."
        return table.take(np.arange(len(table) - 1)).noting(note)
    return table


class _Tail(io.TextIOBase):
    """Text that remembers how it ends: a file that is still being written stops in mid-row."""

    def __init__(self, text: TextIO) -> None:
        self.text, self.unfinished, self.row = text, "", 0

    def read(self, size: int | None = -1) -> str:
        chunk = self.text.read(size or -1)
        _, line_end, rest = chunk.rpartition("\n")
        self.unfinished = rest if line_end else self.unfinished + rest
        return chunk


def _head(text: TextIO, file: str) -> Iterator[str]:
    read = 0
    for count in range(HEAD_ROWS):
        line = text.readline(limits.LINE_CHARACTERS + 1)
        limits.check(len(line), limits.LINE_CHARACTERS, "characters in a line", file)
        if not line or ((read := read + len(line)) > _HEAD_CHARACTERS and count >= 20):
            return
        yield line


def _sniff(lines: list[str]) -> str:
    """The separator. Blanks within dates can line up too, so a sign beside words goes first."""
    text, filled = "".join(lines), [line for line in lines if line.strip()]
    if not re.search("[,;\t|]", text) and all(
        dates.is_date(own.strip()) for own in filled[1:] or filled
    ):
        return _NONE
    signed = 2 * sum(bool(re.search("[,;|]", line)) for line in filled) > len(filled)
    choices = _SEPARATORS.strip(" ") if signed and re.search(r"\D,|[;|]", text) else _SEPARATORS
    dialect = clevercsv.Detector().detect(text, delimiters=list(choices))
    return (dialect and dialect.delimiter) or _NONE


def _records(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _presumed(rows: list[list[str]], separator: str) -> Mark:
    """The decimal mark where no number proves one. Semicolons come with either."""
    if separator == ";" and any(_THOUSANDS_OR_NOT.fullmatch(cell) for row in rows for cell in row):
        return EITHER
    return "." if separator == "," else None


def _batches(
    text: Any, layout: Layout, separator: str, decimal: str | None, convert: bool
) -> Iterator[pd.DataFrame]:
    """The rows, with one spare column to catch a row that is too long."""
    width = len(layout.names) + 1
    yield from pd.read_csv(
        text,
        sep=r"\s+" if separator == " " else separator,
        names=range(width),
        index_col=False,
        dtype=dict.fromkeys(np.flatnonzero(~layout.numeric | layout.long).tolist(), str)
        if convert
        else str,
        decimal="," if decimal == "," and separator != "," else ".",
        na_values=_MISSING,
        keep_default_na=False,
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
        chunksize=max(BATCH_CELLS // width, 1),
    )


def _check_width(batch: pd.DataFrame, width: int, file: str) -> None:
    if (too_long := batch.iloc[:, width:].notna().any(axis=1)).any():
        raise InputError(
            f"{file}, row {too_long.idxmax()}: there are more cells than the {width} names in the"
            " header. Quote a cell that holds the separator, or give --separator or --header-row."
        )
