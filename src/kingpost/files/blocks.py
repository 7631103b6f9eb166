"""The rows of a text file, in blocks that threads parse side by side.

Every cell stays text, so that "007" and "4.10" keep their spelling in a file of any size. Arrow
parses a block whose rows are all equally long. pandas, which is slower, parses any other.
"""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from csv import reader
from dataclasses import dataclass
from typing import NamedTuple, TextIO, TypeAlias

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from kingpost.files import limits
from kingpost.files.layout import Layout
from kingpost.files.spill import Piece, Spill

_MISSING = ["", "NaN", "nan", "NULL", "null", "N/A", "n/a"]
QUOTED = r'"(?:[^"]++|"")*+"'
"""The pattern of a quoted cell, in which a quote is written twice."""

_IN_CACHE = 8_000_000  # bytes that Arrow parses at a time

Parsed: TypeAlias = Piece | pd.DataFrame | pd.errors.ParserError


class Block(NamedTuple):
    text: str
    is_last: bool


def cut_blocks(text: TextIO, characters: int, separator: str, file: str) -> Iterator[Block]:
    """The text in blocks of about so many characters, each cut at the end of a row.

    The last block is never shorter than the others, so that it holds all of a footer.
    """
    # A quote opens a cell only at the cell's start. Elsewhere it is text, as in 3" pipe.
    sign = " \t" if separator == " " else re.escape(separator)
    cell = rf' *+(?:{QUOTED}|(?!"))[^{sign}\n]*+'
    whole_rows = re.compile(rf"(?:{cell}(?:[{sign}]{cell})*+\n)*+")
    block = text.read(characters)
    while len(following := text.read(characters)) == characters:
        rows = whole_rows.match(block) if '"' in block else None
        end = rows.end() if rows else block.rfind("\n") + 1
        remedy = "Check its quotes."
        limits.check(len(block) - end, limits.LINE_CHARACTERS, "characters in a row", file, remedy)
        if end:
            yield Block(block[:end], False)
        block = block[end:] + following
    if block := block + following:
        yield Block(block, True)


@dataclass(frozen=True)
class Parser:
    """Parses a file's blocks, and stores those that hold nothing but rows of data."""

    spill: Spill
    layout: Layout
    width: int
    """The number of columns that are kept."""
    separator: str

    def __call__(self, block: Block) -> Parsed:
        """The stored rows; or a frame, if the block may have empty rows, headers or totals."""
        if (table := self._by_arrow(block.text)) is None:
            return self._by_pandas(block.text)
        columns = table.columns
        doubtful = self.layout.may_be_no_data(columns[self.layout.probe].to_pandas()).any()
        too_long = any(column.null_count < len(column) for column in columns[self.width :])
        if block.is_last or doubtful or too_long:
            return table.to_pandas()
        return self.spill.write(columns[: self.width])

    def _by_arrow(self, block: str) -> pa.Table | None:
        """The block's rows, or None if they differ in length or are padded with blanks."""
        has_quotes = '"' in block
        if self.separator == " " or (has_quotes and ' "' in block):
            return None
        data, names = block.encode(), list(map(str, range(len(self.layout.names))))
        with suppress(pa.ArrowInvalid):
            table = csv.read_csv(
                pa.BufferReader(data),  # type: ignore[arg-type]
                csv.ReadOptions(use_threads=False, block_size=_IN_CACHE, column_names=names),
                csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=has_quotes,
                    ignore_empty_lines=False,
                ),
                csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=_MISSING,
                    strings_can_be_null=True,
                ),
            )
            # Arrow would take all that follows an unclosed quote for the last cell.
            swallows = "\n" in (table.columns[-1][-1].as_py() or "")
            return None if swallows and not block.rstrip().endswith('"') else table
        return None

    def _by_pandas(self, block: str) -> pd.DataFrame | pd.errors.ParserError:
        """Any block's rows, with one spare column to catch a row that is too long."""
        columns, line = len(self.layout.names) + 1, block[: block.find("\n")].rstrip()
        first = next(reader([line], delimiter=self.separator, skipinitialspace=True), [])
        if self.separator != " " and any(first[columns:]):  # pandas would drop those.
            return pd.errors.ParserError(f"{len(first)} fields in line 1")
        try:
            return pd.read_csv(
                io.BytesIO(block.encode()),
                sep=r"\s+" if self.separator == " " else self.separator,
                names=range(columns),
                index_col=False,
                dtype=str,
                na_values=_MISSING,
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            return error
