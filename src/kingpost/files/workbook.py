"""Spreadsheets."""

import datetime as dt
import re
import zipfile
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from kingpost.files import limits
from kingpost.files.layout import HEAD_ROWS, data_rows, find_layout
from kingpost.files.names import find, listing
from kingpost.files.table import ReadOptions, Table, named, origins
from kingpost.runtime.errors import InputError

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DAY_ZERO = pd.Timestamp("1899-12-31")


class _Sheet(NamedTuple):
    rows: list[list[Any]]
    filled: defaultdict[int, list[int]]
    """By column, the numbers of the rows that were filled from a merged cell above."""


class SeveralSheets(InputError):
    """A workbook has several tables, and none was chosen."""

    sheets: list[str]


def open_workbook(path: Path, file: str, options: ReadOptions) -> Table:
    """The table in the sheet that is named, or in the only sheet that holds one."""
    try:
        _check_size(path, file)
        merges = path.suffix.lower() not in (".ods", ".xlsb")  # The library cannot see theirs.
        with CalamineWorkbook.from_path(path) as book:
            names = [
                own.name for own in book.sheets_metadata if own.visible == SheetVisibleEnum.Visible
            ]
            if (wanted := options.get("sheet")) is not None:
                names = [_chosen(str(wanted), book.sheet_names, file)]
            sheets = {name: _read_sheet(book, name, merges) for name in names}
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{file} is not a workbook that can be read ({error}). Save it as .xlsx or CSV."
        ) from None
    if len(sheets) == 1:
        return _table(sheets[names[0]], file, options)
    tables = [name for name, sheet in sheets.items() if _holds_table(sheet.rows)]
    if len(tables) != 1:
        doubt = SeveralSheets(f"{file} has the sheets {listing(names)}. Choose one with --sheet.")
        doubt.sheets = tables or names
        raise doubt
    note = f"Of the sheets in {file}, only {tables[0]!r} holds a table."
    return _table(sheets[tables[0]], file, options).noting(note)


def _read_sheet(book: CalamineWorkbook, name: str, merges: bool) -> _Sheet:
    """A sheet's cells. A merged cell fills its first column, and an error is text like "#N/A"."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    rows: list[list[Any]] = [
        [cell.value if isinstance(cell, CellError) else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    filled = defaultdict(list)
    for (top, left), (bottom, _) in (merges and sheet.merged_cell_ranges) or ():
        for number, row in enumerate(rows[top + 1 : bottom + 1], top + 2):
            if left < len(row):
                row[left] = rows[top][left]
                filled[left].append(number)
    return _Sheet(rows, filled)


def _chosen(sheet: str, names: list[str], file: str) -> str:
    if sheet not in names and sheet.isdecimal() and 0 < int(sheet) <= len(names):
        return names[int(sheet) - 1]
    return find(sheet, names, "--sheet", "sheet", f" in {file}")


def _holds_table(rows: list[list[Any]]) -> bool:
    filled = ([cell for cell in row if cell != ""] for row in rows[:HEAD_ROWS])
    valued = (
        not all(isinstance(c, str) and not c[-1].isdigit() for c in row)
        for row in filled
        if len(row) > 1
    )
    return sum(valued) >= 3


def _check_size(path: Path, file: str) -> None:
    """Refuse a workbook that would not fit in memory.

    A sheet is read as a full rectangle, so one stray cell can ask for all the memory.
    """
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check(unpacked, limits.WORKBOOK_BYTES, "bytes", file, "Export it as CSV.")
        for member in archive.infolist():
            with archive.open(member) as part:
                extent = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d+)"', part.read(4096))
            if extent:
                width = sum((letter - 64) * 26**at for at, letter in enumerate(extent[1][::-1]))
                remedy = "Delete stray cells far from the table, or export it as CSV."
                limits.check(width * int(extent[2]), limits.WORKBOOK_CELLS, "cells", file, remedy)


def _table(sheet: _Sheet, file: str, options: ReadOptions) -> Table:
    layout = find_layout(sheet.rows[:HEAD_ROWS], file, options)
    numbers = range(layout.start + 1, len(sheet.rows) + 1)
    body = pd.DataFrame(sheet.rows[layout.start :], numbers, range(len(layout.names)), dtype=object)
    notes = list(layout.notes)
    body = data_rows(body.mask(body == ""), layout, file, notes)
    used = [at for at, name in enumerate(layout.names) if name or body[at].notna().any()]
    columns = (_typed(body[at].reset_index(drop=True)).copy for at in used)
    loaders = named((layout.names[at] for at in used), columns)
    merged = {
        name: frozenset((file, row) for row in sheet.filled[at])
        for name, at in zip(loaders, used, strict=True)
    }
    options = options | {"decimal": layout.decimal}
    return Table(file, loaders, origins(file, body.index), options, tuple(notes), merged=merged)


def _typed(column: pd.Series) -> pd.Series:
    """A column in its natural type, with any duration of over 24 hours as text like "26:30:00".

    A spreadsheet stores such a clock time as a date in 1900, and the column then has no other date.
    """
    days = column[[isinstance(cell, dt.date) for cell in column]]
    if days.empty or any(day.year > 1900 for day in days):
        return column.infer_objects()
    seconds = (round((pd.Timestamp(day) - _DAY_ZERO).total_seconds()) for day in days)
    texts = [f"{total // 3600}:{total // 60 % 60:02}:{total % 60:02}" for total in seconds]
    return pd.Series(texts, days.index, object).combine_first(column)
