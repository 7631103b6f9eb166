"""A column's cells as numbers or as text, however people spell them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Final, Literal, NamedTuple, SupportsIndex, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kingpost.files import units
from kingpost.files.limits import FEW
from kingpost.files.names import listing
from kingpost.runtime.arrays import Array, Flags, Floats, Integers

Mark: TypeAlias = Literal[".", ",", "?"] | None
"""A decimal mark. If None, 1,234 is in doubt; if `EITHER`, 1.234 is too."""
if TYPE_CHECKING:
    Categories: TypeAlias = pd.Categorical[Any]
else:
    Categories = pd.Categorical
EITHER: Final = "?"
_MARKS: tuple[Literal[".", ","], ...] = ".", ","

BLANKS = frozenset({"", "nan", "null", "n/a", "#n/a", "<na>", "nat", "\\n"})
# These stand for a missing number, but can be real values in a column of text.
_NO_NUMBER = re.compile(
    r"[-–—.?*]+|#[a-z/0 ]+[!?]|#+|n\.? ?[ad]\.?|n/d|none|nil|missing|unknown|no data|not available"
    r"|bad|bad input|bad data|i/o timeout|comm fail|scan off|calc failed|pt created|shutdown",
    re.IGNORECASE,
)
_DIGITS = {
    mark: re.compile(
        rf"(\d+|[1-9]\d{{0,2}}(?:[{other} '\u2019]\d{{2,3}})*[{other} '\u2019]\d{{3}})?"
        rf"(?:[{mark}](\d*))?([eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_DRESSED = re.compile(r"([-+(]?) ?[$€£¥]? ?(-?)([\d.,].*?|inf|infinity) ?[$€£¥%]? ?([-)]?)", re.I)
_TRUTH = {"true": 1.0, "false": 0.0}
_NUMERIC = re.compile(r"[-+<>≤≥~=($€£ ]*[.,]?\d")
_FEW_CODES = 10
LONG_INTEGER = re.compile(r"-?[0-9]{16,40}")


class CellError(Exception):
    """What is wrong with the cell at a position. The table adds where that is."""

    def __init__(self, position: SupportsIndex, problem: str) -> None:
        self.position, self.problem = int(position), problem


class Typed(NamedTuple):
    """A column's values, and what it took to read them as numbers."""

    values: pd.Series
    words: Counter[str] | None = None
    """The cells that are read as missing, by their text."""
    unit: str = ""
    """That into which cells of several units were converted."""


def tidy(cell: object) -> str:
    """A cell's text, without what cannot be seen."""
    if not isinstance(cell, str):
        if cell is None or cell is pd.NA or (not isinstance(cell, np.ndarray) and cell != cell):
            return ""
        cell = str(cell).removesuffix(".0") if _is_number(cell) else str(cell)
        cell = cell.removesuffix(" 00:00:00")
    return " ".join(unicodedata.normalize("NFC", cell).strip("\0\ufeff\u200b").split())


def word(text: str) -> str:
    """What spellings of one word share: "OK", "ok" and "Ok." are one state."""
    return text if len(text) == 1 else unicodedata.normalize("NFKC", text).casefold().rstrip(".")


def is_marker(text: str) -> bool:
    """Whether the text stands for a missing number, as "n/a" and "Bad Input" do."""
    return text.lower() in BLANKS or bool(_NO_NUMBER.fullmatch(text))


def number(text: str, mark: str = ".") -> float | None:
    """The number that the text spells with this decimal mark, if it spells one."""
    plain = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    if len(plain) > 400 or not (dressed := _DRESSED.fullmatch(plain)):
        return None
    before, minus, body, after = dressed.groups()
    if (before == "(") != (after == ")"):
        return None
    sign = -1 if before in ("-", "(") or minus or after else 1
    if body[0] in "iI":
        return sign * float("inf")
    if not (digits := _DIGITS[mark].fullmatch(body)) or not (digits[1] or digits[2]):
        return None
    whole = re.sub(r"\D", "", digits[1] or "0")
    return sign * float(f"{whole}.{digits[2] or 0}{digits[3] or ''}")


def is_numeral(text: str) -> bool:
    """Whether the text is a number with either decimal mark, or true or false."""
    return text.lower() in _TRUTH or any(number(text, mark) is not None for mark in ".,")


def decimal_marks(texts: Iterable[str]) -> set[Mark]:
    """The marks that some text proves: "1,5" proves the comma, and "1,500" proves nothing."""
    fitting = ([mark for mark in _MARKS if number(text, mark) is not None] for text in texts)
    return {marks[0] for marks in fitting if len(marks) == 1}


def as_text(cells: pd.Series, missing: Collection[str] = ()) -> pd.Series:
    """The cells as categories. Of the spellings of one word, the commonest stands for all."""
    codes, values = _distinct(cells)
    texts = [tidy(value) for value in values]
    counts = np.zeros(len(texts) + 1, np.int64)  # The last is for blanks, whose code is -1.
    np.add.at(counts, codes, 1)
    spelling: dict[str, str] = {}
    coded = _numbers_in(missing)
    for count, text in sorted(zip(-counts[:-1], texts, strict=True)):
        if (
            count
            and text.lower() not in BLANKS
            and text not in missing
            and not (coded and number(text) in coded)
        ):
            spelling.setdefault(word(text), text)
    names = pd.Index(sorted(spelling.values()), dtype=object)
    recode = np.append(names.get_indexer(pd.Index([spelling.get(word(t)) for t in texts])), -1)
    return pd.Series(
        pd.Categorical.from_codes(recode.astype(np.min_scalar_type(-len(names) - 1))[codes], names)
    )


def typed(cells: pd.Series, mark: Mark, missing: Collection[str], rare_words: bool) -> Typed:
    """The cells as numbers, as dates if they came as such, or as categories.

    `mark` settles only a column that could be read with either decimal mark. With `rare_words`,
    any words among numbers are missing values if they are few, and not only known markers.
    """
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return Typed(cells if cells.cat.ordered else as_text(cells, missing))
    if cells.dtype.kind == "M":
        return Typed(cells)
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds()
    plain = cells if cells.dtype.kind in "biuf" else _plain_numbers(cells, mark)
    read = _spelled_numbers(cells, mark, missing, rare_words) if plain is None else Typed(plain)
    if read is None or (cells.dtype.kind != "f" and _are_merged(cells, read.values)):
        return Typed(as_text(cells, missing))
    if not isinstance((numbers := read.values).dtype, np.dtype):
        numbers = pd.Series(numbers.to_numpy(np.float64, na_value=np.nan))
    return read._replace(
        values=numbers.mask(numbers.isin(_numbers_in(missing))) if missing else numbers
    )


def _are_merged(cells: pd.Series, numbers: pd.Series) -> bool:
    """Whether different whole numbers become one float, as the states of a 64-bit word do."""
    if getattr(numbers.dtype, "itemsize", 8) < 8:
        return False
    floats = numbers.to_numpy(np.float64, na_value=np.nan)
    if not (long := np.abs(floats) >= 2**53).any():
        return False
    whole = {text for text in map(tidy, cells[long].unique()) if LONG_INTEGER.fullmatch(text)}
    return len(set(map(float, whole))) < len(set(map(int, whole)))


def _numbers_in(texts: Iterable[str]) -> set[float]:
    return {value for text in texts if (value := number(text)) is not None}


def _plain_numbers(cells: pd.Series, mark: str | None) -> pd.Series | None:
    """The quick way, for a column that a program wrote."""
    with suppress(pa.ArrowException, OverflowError):
        texts = pa.array(cells, pa.large_string(), from_pandas=True)
        if mark in (".", None) or not pc.any(pc.match_substring(texts, ".")).as_py():
            texts = pc.replace_substring(texts, ",", ".") if mark == "," else texts
            return pd.Series(texts.cast(pa.float64()).to_numpy(zero_copy_only=False))
    return None


def _spelled_numbers(
    cells: pd.Series, mark: Mark, missing: Collection[str], rare_words: bool
) -> Typed | None:
    codes, values = _distinct(cells)
    texts, counts = np.array([tidy(value) for value in values], object), np.bincount(codes + 1)[1:]
    absent = np.array([is_marker(text) or text in missing for text in texts], bool)
    bare, suffixes = units.split(texts)
    factors, unit = units.factors(suffixes, counts * ~absent)
    if np.isnan(factors).any() and len(set(bare)) <= _FEW_CODES:  # Such as "2 A" and "2 B".
        bare = texts
    if not _holds_numbers(bare[~absent], counts[~absent]):
        return None
    by_point, by_comma = (_read_all(values, bare, absent, mark) for mark in ".,")
    fit_point, fit_comma = (np.count_nonzero(~np.isnan(read)) for read in (by_point, by_comma))
    by_mark = fit_point == fit_comma
    numbers = by_comma if (mark == "," if by_mark else fit_comma > fit_point) else by_point
    numbers = np.where(numbers == 0, 0, numbers * factors)  # A zero needs no unit.
    words = np.isnan(numbers) & ~absent & np.array([not _NUMERIC.match(text) for text in texts])
    if rare_words and words.any() and len(np.unique(numbers[~np.isnan(numbers)])) == 1:
        return None  # Beside a single number, as TRIP is beside 0, a word is a state.
    if rare_words and counts[words].sum() <= FEW * len(cells):
        absent |= words

    def refuse(wrong: Flags, problem: str) -> None:
        if wrong.any():
            others = f" So too: {listing(texts[wrong][1:])}." if wrong.sum() > 1 else ""
            first = wrong.argmax()
            raise CellError((codes == first).argmax(), f"{texts[first][:60]!r} {problem}{others}")

    refuse(
        np.isnan(numbers) & ~absent,
        "is not a number like the others. Correct it, name it with --missing, or give the column to"
        " --ignore or, if it holds codes, to --categorical.",
    )
    if by_mark and mark in (None, EITHER):
        doubtful = np.array(["," in text or (mark == EITHER and "." in text) for text in texts])
        refuse(
            doubtful & ~absent,
            "may have a decimal or a thousands mark. Give the decimal one as --decimal.",
        )
    percent = np.array(["%" in text for text in texts])
    if percent.any():
        refuse(~percent & ~absent & (numbers != 0), "has no % sign, as others do. Use one form.")
    said = absent & np.array([text.lower() not in BLANKS and text not in missing for text in texts])
    unread = Counter(dict(zip(texts[said], counts[said].tolist(), strict=True)))
    converted = np.any(factors[np.isfinite(factors)] != 1)
    return Typed(pd.Series(np.append(numbers, np.nan)[codes]), unread, unit if converted else "")


def _holds_numbers(texts: Array, counts: Integers) -> bool:
    """Whether most cells are numbers, or most values: a sensor may mostly be "Offline"."""
    sample = slice(None, None, 1 + len(texts) // 1000)
    fit = np.array([is_numeral(text) for text in texts[sample]], bool)
    return bool(
        2 * counts[sample][fit].sum() > counts[sample].sum() or fit.sum() > 10 * (~fit).sum()
    )


def _read_all(values: list[object], texts: Array, absent: Flags, mark: str) -> Floats:
    read = [
        value if _is_number(value) else _TRUTH.get(text.lower(), number(text, mark))
        for value, text in zip(values, texts, strict=True)
    ]
    return np.where(absent, np.nan, np.array(read, np.float64))


def _distinct(cells: pd.Series) -> tuple[Array, list[object]]:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.cat.codes.to_numpy(), cells.cat.categories.tolist()
    try:
        codes, values = pd.factorize(cells)
    except (TypeError, NotImplementedError):
        raise CellError(0, "a cell holds a list or a record. Use --ignore on the column.") from None
    return codes, values.tolist()


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number | Decimal)
