"""CSV, TSV and blank-separated text."""

import csv
import re
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import compress, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa

from kingpost.files import dates, limits
from kingpost.files.blocks import QUOTED, Block, Parsed, Parser, cut_blocks
from kingpost.files.cells import EITHER, Mark
from kingpost.files.layout import HEAD_ROWS, data_rows, find_layout
from kingpost.files.packing import open_as_text
from kingpost.files.spill import Piece, Spill
from kingpost.files.table import ReadOptions, Table, named, origins
from kingpost.runtime import progress
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_here, together

_HEAD_CHARACTERS = 500_000
_SEPARATORS = "\t;,| "
_NONE = "\x1f"
_BLOCK, _BLOCKS_AT_ONCE = (1_000_000, 24_000_000), 8  # the least and the most characters
_THOUSANDS_OR_NOT = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def open_text(path: Path, file: str, options: ReadOptions) -> Table:
    """Read a text file once, and give a table whose columns come from a `Spill`."""
    try:
        with open_as_text(path, file, options) as text:
            return _read(text, file, options, path.stat().st_size)
    except csv.Error as error:
        raise _misaligned(error, file) from None


def _read(text: TextIO, file: str, options: ReadOptions, size: int) -> Table:
    lines = list(_head(text, file))
    if lines and lines[0].lstrip().lower().startswith(("<?xml", "<!doctype", "<html")):
        raise InputError(
            f"{file} is XML or HTML, and no table. Export its records as CSV or Excel."
        )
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
    spill, rows, notes = Spill(), [np.empty(0, np.int64)], list(layout.notes)
    read, ending, expected = layout.start, "", size * len(lines) // max(sum(map(len, lines)), 1)
    blocks = cut_blocks(text, int(np.clip(size // 16, *_BLOCK)), separator, file)
    for block, parsed in _parsed(blocks, Parser(spill, layout, width, separator)):
        ending = block.text[block.text.rfind("\n") + 1 :]  # A file may stop in mid-row.
        if isinstance(parsed, pd.errors.ParserError):
            raise _misaligned(parsed, file, read)
        numbers = read + 1 + np.arange(parsed.rows if isinstance(parsed, Piece) else len(parsed))
        limits.check_size(read := read + len(numbers), width, file)
        if isinstance(parsed, pd.DataFrame):
            frame = data_rows(parsed.set_axis(numbers), layout, file, notes, is_last=block.is_last)
            _check_width(frame, width, file)
            texts = pa.Table.from_pandas(frame.iloc[:, :width], preserve_index=False).columns
            parsed = spill.write([column.cast(pa.string()) for column in texts])
            numbers = frame.index.to_numpy()
        spill.append(parsed)
        rows.append(numbers)
        if len(rows) > 2:
            progress.advance(f"Reading {file}", min(read, expected), expected)
    loaders = named(layout.names[:width], (partial(spill.column, at) for at in range(width)))
    places = origins(file, np.concatenate(rows))
    numeric = frozenset(compress(loaders, layout.numeric))
    table = Table(file, loaders, places, options | {"decimal": decimal}, tuple(notes), numeric)
    shortest = min(map(len, filter(None, head[layout.start : -1])), default=0)
    last = next(_records(iter([ending]), separator), [])
    if 0 < len(last) < shortest and not ending.count('"') % 2 and table.rows[-1][1] == read:
        note = f"The last row of {file} is cut short, and is not read."
        return table.take(np.arange(len(table) - 1)).noting(note)
    return table


def _parsed(blocks: Iterator[Block], parser: Parser) -> Iterator[tuple[Block, Parsed]]:
    """Each block, and what it holds. The next few are read while these are parsed."""

    def fill() -> list[Block]:
        return list(islice(blocks, _BLOCKS_AT_ONCE))

    waiting = fill()
    while now := waiting:
        with warnings.catch_warnings(action="ignore", category=pd.errors.ParserWarning):
            waiting, done = together(fill, partial(run_here, parser, now, label=None))
        yield from zip(now, done, strict=True)


def _misaligned(error: Exception, file: str, above: int = 0) -> InputError:
    cause = str(error).strip().rpartition("error: ")[2]
    cause = re.sub(r"line (\d+)", lambda found: f"row {int(found[1]) + above}", cause)
    cause = re.sub(r"(?<=at row )\d+", lambda found: str(int(found[0]) + above + 1), cause)
    return InputError(
        f"The rows of {file} do not line up ({cause}). Check its quotes, or give --separator."
    )


def _head(text: TextIO, file: str) -> Iterator[str]:
    read = 0
    for count in range(HEAD_ROWS):
        line = text.readline(limits.LINE_CHARACTERS + 1)
        limits.check(len(line), limits.LINE_CHARACTERS, "characters in a line", file)
        if not line or ((read := read + len(line)) > _HEAD_CHARACTERS and count >= 20):
            return
        if "\0" in line:
            raise UnicodeError  # It is UTF-16, or no text at all.
        yield line


def _sniff(lines: list[str]) -> str:
    """The separator. Blanks within dates can line up too, so a sign beside words goes first."""
    # What a quoted cell holds says nothing of the separator, and may run over several lines.
    text = re.sub(rf'(?<![^,;\t| \n])(?:{QUOTED}|"[^"]*\Z)', '"text"', "".join(lines))
    filled = [line for line in text.splitlines() if line.strip()]
    if not re.search("[,;\t|]", text) and all(
        dates.is_date(own.strip()) for own in filled[1:] or filled
    ):
        return _NONE
    counts = {own: {line.count(own) for line in filled} for own in ",;\t|" if own in text}
    if len(counts) == 1 and len(*counts.values()) == 1 and re.search(r"[^\d\s]", filled[0]):
        return next(iter(counts))  # The one sign, as often in each line as in the names.
    import clevercsv  # It takes a tenth of a second.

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


def _check_width(batch: pd.DataFrame, width: int, file: str) -> None:
    if (too_long := batch.iloc[:, width:].notna().any(axis=1)).any():
        raise InputError(
            f"{file}, row {too_long.idxmax()}: there are more cells than the {width} names in the"
            " header. Quote a cell that holds the separator, or give --separator or --header-row."
        )
