"""The rows of a text file, in blocks that threads parse side by side.

Arrow parses a block of plain rows. pandas, which is slower, parses one that has rows of other
lengths, totals or repeats of the header.
"""

import io
from collections.abc import Iterator, Mapping
from contextlib import suppress
from csv import reader
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TextIO, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from kingpost.files import limits
from kingpost.files.layout import Layout
from kingpost.files.spill import Pieces, Spill

_MISSING = ["", "NaN", "nan", "NULL", "null", "N/A", "n/a", "#N/A"]
_NUMBERS = pa.float64(), pa.int64()
_LINES_A_CELL, _SURELY = 1000, 20  # at most; and the whole rows that cannot all be one cell's


Parsed: TypeAlias = tuple[Pieces, int] | pd.DataFrame | pd.errors.ParserError


class Block(NamedTuple):
    text: str
    is_last: bool


def cut_blocks(text: TextIO, characters: int, parser: "Parser", file: str) -> Iterator[Block]:
    """The text, cut at ends of lines that are not within quotes. The last block is no scrap."""

    def line() -> str:
        found = text.readline(limits.LINE_CHARACTERS + 1)
        limits.check(len(found), limits.LINE_CHARACTERS, "characters in a line", file)
        return found

    following = text.read(characters)
    while following:
        parts = [following, line()]
        quotes, whole = sum(own.count('"') for own in parts if '"' in own), 0
        # A stray quote, as in 3" pipe, upsets the count. Lines that are whole rows are surer.
        while quotes and parts[-1] and whole < (_SURELY if quotes % 2 else 1):
            parts.append(own := line())
            quotes += own.count('"')
            is_row = own.count(parser.separator) >= parser.width - 1 or len(parts) > _LINES_A_CELL
            whole = whole + 1 if is_row and not own.count('"') % 2 else 0
            if len(parts) > 2 * _LINES_A_CELL:
                break
        if len(following := text.read(characters)) < characters:
            parts, following = [*parts, following], ""
        yield Block("".join(parts), not following)


@dataclass(frozen=True)
class Parser:
    """How a file's blocks are parsed."""

    spill: Spill
    layout: Layout
    width: int
    """The columns that are kept."""
    separator: str
    decimal: str | None
    convert: bool
    """Whether numbers are converted at once, and their spelling lost."""
    worded: set[int] = field(default_factory=set)
    """The columns in which some block has had other things than numbers."""

    def __call__(self, block: Block) -> Parsed:
        """The last block may end in totals that look like data."""
        # Until the whole column has shown the decimal mark, 1.234 must keep its spelling.
        convert = self.convert and (self.decimal is not None or "." not in block.text)
        plain = convert and not block.is_last and self._plain(block.text)
        return plain or self._lenient(block.text, convert)

    def _plain(self, block: str) -> tuple[Pieces, int] | None:
        """Store a block of nothing but whole rows of data, and count them. None for any other."""
        names, kinds = self.layout.names, self.layout.kinds[: self.width]
        padded_quotes = '"' in block and f'{self.separator} "' in block
        if self.separator == " " or padded_quotes:
            return None
        data, texts = block.encode(), {str(at): pa.string() for at in self._texts}
        floats = {str(at): pa.float64() for at in range(len(names)) if at not in self.worded}
        # To be told the types saves a quarter of the time.
        if (table := self._arrow(data, floats | texts) or self._arrow(data, texts)) is None:
            return None
        columns, probe = table.columns, int(kinds.argmax())
        if columns[probe].null_count or any(
            own.null_count < len(own) for own in columns[self.width :]
        ):
            return None
        if columns[probe].type == pa.string():
            stripped = pc.utf8_trim_whitespace(columns[probe])
            if pc.any(pc.is_in(stripped, pa.array(["", names[probe]]))).as_py():
                return None
        types = table.schema.types[: self.width]
        if pa.int64() in types and (b"0x" in data or b"0X" in data):
            return None  # Arrow would take such a code for a number.
        if any(map(pa.types.is_temporal, types)):
            return None  # The spelling would be lost here, and kept in other blocks.
        numeric = [at for at, own in enumerate(types) if own in _NUMBERS]
        others = {
            at: (
                columns[at].cast(pa.float64()) if pa.types.is_null(own) else columns[at]
            ).to_pandas()
            for at, own in enumerate(types)
            if own not in _NUMBERS
        }
        self.worded.update(others)
        if not numeric:
            return self.spill.write(others), len(table)
        numbers = table.select(numeric).to_batches()[0].to_tensor(null_to_nan=True, row_major=False)
        values = np.asarray(numbers.to_numpy().T, np.float64)
        if max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) >= 2**53:
            return None  # Such whole numbers may be the states of a word, which floats would merge.
        return self.spill.write(others, values), len(table)

    def _arrow(self, data: bytes, types: Mapping[str, Any]) -> pa.Table | None:
        names = list(map(str, range(len(self.layout.names))))
        with suppress(pa.ArrowInvalid):
            return csv.read_csv(
                pa.BufferReader(data),  # type: ignore[arg-type]
                csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
                csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=b'"' in data,
                    ignore_empty_lines=False,
                ),
                csv.ConvertOptions(
                    column_types=dict(types),
                    null_values=_MISSING,
                    strings_can_be_null=True,
                    decimal_point=self.decimal or ".",
                ),
            )
        return None

    def _lenient(self, block: str, convert: bool) -> pd.DataFrame | pd.errors.ParserError:
        """Any block's rows, with one spare column to catch a row that is too long."""
        first = next(
            reader(
                [block[: block.find("\n")].rstrip()],
                delimiter=self.separator,
                skipinitialspace=True,
            ),
            [],
        )
        if self.separator != " " and any(
            first[len(self.layout.names) + 1 :]
        ):  # pandas would drop those.
            return pd.errors.ParserError(f"{len(first)} fields in line 1")
        try:
            return pd.read_csv(
                io.BytesIO(block.encode()),
                sep=r"\s+" if self.separator == " " else self.separator,
                names=range(len(self.layout.names) + 1),
                index_col=False,
                dtype=dict.fromkeys(self._texts, str) if convert else str,
                decimal=self.decimal or ".",
                float_precision="round_trip",  # as Arrow's, so that a value is one in all blocks
                na_values=_MISSING,
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            return error

    @property
    def _texts(self) -> list[int]:
        return list(np.flatnonzero(~self.layout.numeric | self.layout.long).tolist())
