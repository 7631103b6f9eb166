"""Find the table among the titles, units, totals and footnotes around it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, compress

import numpy as np
import pandas as pd

from kingpost.files import cells, dates
from kingpost.files.cells import Mark
from kingpost.files.table import ReadOptions
from kingpost.runtime.arrays import Flags, Integers
from kingpost.runtime.errors import InputError

HEAD_ROWS = 200
_TAIL_ROWS = 20
_EMPTY, _WORD, _NUMBER, _DATE = range(4)
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[%°/²³].*|[kmµ]?(s|m|g|l|v|a|w|wh|pa|hz|nm|bar)|h|k|min|rpm|psi|ppm|deg ?[cf]"
    r"|-+|units?|yyyy.*|utc",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|average|avg|mean|m(in|ax)(imum)?):?", re.I)
_SUBTOTAL = r"(.+ )?(sub-?)?totals?:?|(sub-?)?total .+|sum(me)?:?"


@dataclass(frozen=True, eq=False)
class Layout:
    """Where a file's table begins, and what its columns are."""

    names: list[str]
    """Empty where the header has none."""
    start: int
    """How many rows lie above the data."""
    kinds: Integers
    decimal: Mark
    """As given, or as the numbers prove."""
    notes: list[str]

    @property
    def numeric(self) -> Flags:
        return np.asarray(self.kinds == _NUMBER)

    @property
    def probe(self) -> int:
        """The column that best shows if a row is data: the first of dates, or else of numbers."""
        return int(self.kinds.argmax())

    def may_be_no_data(self, probed: pd.Series) -> pd.Series:
        """From their cells in the `probe` column: which rows may be empty, a header or a total."""
        if probed.dtype.kind in "biufM":
            return probed.isna()
        texts = probed.astype("string").str.strip().fillna("")
        suspects = texts.isin(["", self.names[self.probe]])
        return suspects | texts.str.contains("(?i)total|sum") if _DATE in self.kinds else suspects


def find_layout(rows: Sequence[Sequence[object]], file: str, options: ReadOptions) -> Layout:
    """The layout that a file's first rows show."""
    width = max(map(len, rows), default=0)
    texts = [[*map(cells.tidy, row), *[""] * (width - len(row))] for row in rows]
    if not any(map(any, texts)):
        raise InputError(f"{file} is empty.")
    grid = np.array([[_kind(text) for text in row] for row in texts])
    filled = np.flatnonzero(grid.any(axis=1))
    kinds = _column_kinds(grid[filled[len(filled) // 2 :]])
    if (given := options.get("header_row")) is None:
        header = _header(texts, grid, kinds)
    elif given > len(rows):
        raise InputError(f"--header-row lies below the first {len(rows)} rows of {file}.")
    else:
        header = given - 1 if given else None
    if header is None:
        start = int((grid.astype(bool).sum(axis=1) * 2 >= (kinds > _EMPTY).sum()).argmax())
        names = [f"column {at}" if grid[:, at - 1].any() else "" for at in range(1, width + 1)]
        notes = [f"{file} has no header: its columns are 'column 1', 'column 2' and so on."]
        notes = [] if options.get("names") else notes
    else:
        start, names, notes = header + 1, _names(texts, header), []
        while start < min(header + 5, len(rows) - 1) and _annotates(
            texts[start], grid[start], kinds
        ):
            notes += [
                f"Row {start + 1} of {file} describes the columns, and is not read as data."
            ] * any(texts[start])
            start += 1
    if above := sum(map(any, texts[: start if header is None else header])):
        notes.append(f"{above} row(s) above the table in {file} are not read.")
    spelled = {cell for row in rows[start:] for cell in row if isinstance(cell, str)}
    marks = cells.decimal_marks(cell.strip() for cell in spelled if "," in cell or "." in cell)
    decimal = options.get("decimal") or (marks.pop() if len(marks) == 1 else None)
    return Layout(names, start, kinds, decimal, notes)


def data_rows(
    body: pd.DataFrame, layout: Layout, file: str, notes: list[str], *, is_last: bool = True
) -> pd.DataFrame:
    """A run of rows without the empty ones, repeats of the header, totals and a last footer."""
    if (suspects := layout.may_be_no_data(body.iloc[:, layout.probe])).any():
        totals = _totals(body[suspects], layout)
        notes += [
            f"Row {row} of {file} is a total, and is not read." for row in totals[:_TAIL_ROWS]
        ]
        body = body.drop(totals.union(_without_content(body[suspects], layout.names)))
    end = len(body)
    while is_last and end > max(len(body) - _TAIL_ROWS, 1) and _is_footer(body, end - 1, layout):
        end -= 1
        notes.append(f"Row {body.index[end]} of {file} is a total or a note, and is not read.")
    return body.iloc[:end]


def _totals(rows: pd.DataFrame, layout: Layout) -> pd.Index:
    """Of rows that lack their date, those that open with a label such as "Total March"."""
    labels, seen = np.zeros((2, len(rows)), bool)
    for _, column in rows.items() if _DATE in layout.kinds else ():
        texts = column.astype("string").str.strip().fillna("")
        labels |= ~seen & texts.str.fullmatch(_SUBTOTAL, case=False).to_numpy(bool)
        if (seen := seen | (texts != "").to_numpy(bool)).all():
            break
    return rows.index[labels]


def _without_content(rows: pd.DataFrame, names: list[str]) -> pd.Index:
    empty = np.ones(len(rows), bool)
    for name, (_, column) in zip([*names, ""], rows.items(), strict=False):
        if empty.any() and column.notna().any():
            texts = column.astype("string").str.strip().fillna("")
            empty &= texts.isin(["", name]).to_numpy()
    return rows.index[empty]


@lru_cache(maxsize=4096)
def _kind(text: str) -> int:
    if not text:
        return _EMPTY
    if cells.is_numeral(text):
        return _NUMBER
    return _DATE if dates.is_date(text) or dates.is_clock(text) else _WORD


def _column_kinds(grid: Integers) -> Integers:
    counts = np.stack([(grid == kind).sum(axis=0) for kind in (_WORD, _NUMBER, _DATE)])
    return np.where(counts.any(axis=0), _DATE - counts[::-1].argmax(axis=0), _EMPTY)


def _header(texts: list[list[str]], grid: Integers, kinds: Integers) -> int | None:
    """Of the full rows of words above the first values, the one that is most like names."""
    valued, used = kinds >= _NUMBER, kinds > _EMPTY
    candidates: list[int] = []
    for at, (row, found) in enumerate(zip(texts, grid, strict=True)):
        full = (found[used] > _EMPTY).sum() >= max(
            0.6 * used.sum(), min(used.sum(), 2) - (not row[0])
        )
        fits = np.sum((found == kinds) & valued)
        misfits = sum(
            found[c] not in (_EMPTY, kinds[c]) and not cells.is_marker(row[c])
            for c in np.flatnonzero(valued)
        )
        if full and not valued.any():
            # Where all is text, as in a file of OK and FAIL, names are what does not recur.
            return None if texts.count(row) > 3 else at
        if full and not candidates and _counts_columns(list(compress(row, valued))):
            return at
        if full and misfits and (not fits or not candidates):
            candidates.append(at)
        elif fits and not misfits and (full or fits > 1):
            break

    def merit(at: int) -> tuple[int, ...]:
        # A few values among words are a title's: a serial number, or the date of the export.
        is_title = 0 < np.sum(grid[at] >= _NUMBER) < np.sum(grid[at] == _WORD)
        names = set(compress(texts[at], used)) - {""}
        # Above a table of two columns, "Site, North" is a full row of words too, as is a comment.
        place = at if used.sum() <= 2 or texts[candidates[0]][0].startswith("#") else -at
        return not _has_units(texts[at]), not is_title, len(names), place

    return max(candidates, key=merit, default=None)


def _counts_columns(row: list[str]) -> bool:
    """Whether the row is years in order; or 0, 1, 2, as pandas names an array's columns."""
    names = [text for text in row if text]
    if len(names) < 4 or not all(len(name) < 5 and name.isdecimal() for name in names):
        return False
    steps = np.unique(np.diff(list(map(int, names)))).tolist()
    if all(map(dates.is_year, names)):
        return all(0 < abs(step) <= 10 for step in steps) and steps[0] * steps[-1] > 0
    return steps == [1] and names[0] == "0"


def _has_units(row: list[str]) -> bool:
    texts = [text for text in row if text]
    return sum(bool(_UNIT.fullmatch(text)) and len(text) < 12 for text in texts) * 2 >= len(texts)


def _names(texts: list[list[str]], header: int) -> list[str]:
    """The header's names. Those that recur take the name of their group from the row above."""
    names = texts[header]
    if not header or len(set(names) - {""}) == sum(map(bool, names)):
        return names
    groups: Iterable[str] = accumulate(texts[header - 1], lambda last, text: text or last)
    counts = Counter(names)
    return [
        f"{group} {name}".strip() if name and counts[name] > 1 else name
        for group, name in zip(groups, names, strict=True)
    ]


def _annotates(row: list[str], found: Integers, kinds: Integers) -> bool:
    """Whether a row below the header holds units, or codes under a label like "Transform:"."""
    if not found.any() or (row[0].endswith(":") and kinds[0] >= _NUMBER):
        return True
    stated = [text for text, kind in zip(row, kinds, strict=True) if kind >= _NUMBER]
    if (kinds == _DATE).any() and not (found == _DATE).any():
        return not (found == _NUMBER).any() or (found == _NUMBER).sum() < (found == _WORD).sum() / 2
    return not (found >= _NUMBER).any() and not all(map(cells.is_marker, stated))


def _is_footer(body: pd.DataFrame, at: int, layout: Layout) -> bool:
    """Whether a row opens with words, and breaks the pattern of the table."""
    row = [cells.tidy(cell) for cell in body.iloc[at]]
    found, kinds = np.array([_kind(text) for text in row])[: len(layout.kinds)], layout.kinds
    filled, kinds = np.flatnonzero(found), kinds[: len(found)]
    if not len(filled) or np.any((found == _DATE) & (kinds == _DATE)):
        return not len(filled)
    first = filled[0]
    for label in (first, filled[-1]) if first else (first,):
        # An event may well be called "Total", but then on many rows.
        if _TOTAL.fullmatch(row[label]):
            return bool((body.iloc[:, label] == body.iat[at, label]).sum() == 1)
    if found[first] != _WORD or row[first][0].isdigit() or cells.is_marker(row[first]):
        return False
    alone = len(filled) == 1 and np.any(kinds >= _NUMBER)
    return bool(np.sum(kinds > _EMPTY) > 1 and (alone or kinds[first] == _NUMBER or _DATE in kinds))
