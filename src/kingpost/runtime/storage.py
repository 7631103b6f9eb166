"""The saved format: a ZIP file of one JSON document and NumPy arrays, without pickle.

In the document, null, booleans, integers, finite floats, text and lists stand for themselves.
Anything else is `{kind: parts}`. Kingpost's own objects have the forms of `saved_forms`.
"""

import datetime as dt
import json
import math
import re
import zipfile
import zlib
import zoneinfo
from collections.abc import Callable
from os import PathLike
from pathlib import Path, PurePath
from typing import Any, TypeVar, overload

import numpy as np
import pandas as pd

from kingpost._version import __version__
from kingpost.runtime import writing
from kingpost.runtime.arrays import Array
from kingpost.runtime.errors import InputError
from kingpost.runtime.saved_forms import FORMAT, FORMS, RETIRED, Fields, migrated

Saved = TypeVar("Saved")

MAX_BYTES = 16 * 2**30
_DOCUMENT = "kingpost.json"
_KINDS = {f"kingpost.{form.home}": kind for kind, form in FORMS.items()}
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)


def save(value: object, path: str | PathLike[str]) -> None:
    """Write a result or a fitted estimator to a file, without pickle.

    Parameters
    ----------
    value
        A result, or one of Kingpost's estimators.
    path
        Where to write it. Only an earlier saved file is ever replaced.

    Examples
    --------
    >>> import kingpost
    >>> kingpost.save(kingpost.CFSSelector(max_features=2), "selector.kingpost")
    """
    arrays: list[Array] = []
    document = {"format": FORMAT, "kingpost": __version__, "value": _encode(value, arrays)}
    with (
        writing.marked_file(path, is_saved_file) as staged,
        zipfile.ZipFile(staged, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_DOCUMENT, json.dumps(document, allow_nan=False))
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


@overload
def load(path: str | PathLike[str]) -> Any: ...
@overload
def load(path: str | PathLike[str], kind: type[Saved]) -> Saved: ...
def load(path: str | PathLike[str], kind: type[object] = object) -> object:
    """Read back what `save` wrote, in this or any earlier release. Nothing in the file is run.

    Parameters
    ----------
    path
        The file.
    kind
        The class that it must hold, which also tells a type checker what is returned.

    Returns
    -------
    Result or estimator

    Examples
    --------
    >>> import kingpost
    >>> kingpost.save(kingpost.CFSSelector(max_features=2), "selector.kingpost")
    >>> kingpost.load("selector.kingpost", kingpost.CFSSelector).max_features
    2
    """
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"it unpacks to more than {MAX_BYTES >> 30} GB, the limit")
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] > FORMAT:
                raise InputError(f"Kingpost {document['kingpost']} wrote it. Upgrade Kingpost")
            value = _decode(document["value"], archive, document["format"])
            if not isinstance(value, kind):
                raise InputError(f"it holds a {type(value).__name__}, and not a {kind.__name__}")
            return value
    except InputError as error:
        raise InputError(f"Cannot load {path}: {error}.") from None
    except _DAMAGE as error:
        problem = "it is damaged, or is not a file that Kingpost saved"
        raise InputError(f"Cannot load {path}: {problem}.") from error


def is_saved_file(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return _DOCUMENT in archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False


def _encode(value: object, arrays: list[Array]) -> object:
    if value is None or type(value) in (bool, int, str):
        return value
    if type(value) is float:
        return value if math.isfinite(value) else {"float": [str(value)]}
    if type(value) is list:
        return [_encode(item, arrays) for item in value]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    kind, *parts = _take_apart(value)
    return {kind: _encode(parts, arrays)}


def _decode(node: object, archive: zipfile.ZipFile, written_in: int) -> Any:
    if isinstance(node, list):
        return [_decode(item, archive, written_in) for item in node]
    if not isinstance(node, dict):
        return node
    ((kind, parts),) = node.items()
    if kind == "object":
        # Format 1 has a module's name between these two, which is of no use.
        name, *_, fields = _decode(parts, archive, written_in)
        return _object(*migrated(name, fields, written_in))
    if kind != "array":
        return _BUILDERS[kind](*_decode(parts, archive, written_in))
    with archive.open(f"{parts}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        member.read()  # The checksum is verified at the end of the member.
    return array


def _take_apart(value: object) -> tuple[object, ...]:
    """The value's kind, then the arguments from which `_BUILDERS` makes it again."""
    cls = type(value)
    if kind := _KINDS.get(f"{cls.__module__}.{cls.__name__}"):
        # An estimator has its fitted attributes only once it is fitted.
        names = [name for name in FORMS[kind].fields.split() if hasattr(value, name)]
        return "object", kind, {name: getattr(value, name) for name in names}
    match value:
        case tuple() | set() | frozenset() if cls in (tuple, set, frozenset):
            return cls.__name__, list(value)
        case dict():
            return "dict", [[key, item] for key, item in value.items()]
        case range():
            return "range", value.start, value.stop, value.step
        case PurePath():
            return "path", str(value)
        case np.generic():
            return "scalar", np.asarray(value)
        case np.ndarray():
            return "objects", list(value.shape), list(value.flat)
        case np.random.RandomState():
            return "random state", value.get_state()
        case _ if value is pd.NA or value is pd.NaT:
            return ("NA" if value is pd.NA else "NaT",)
        case dt.datetime():
            return "timestamp", pd.DatetimeIndex([value])
        case dt.timedelta():
            return "timedelta", pd.Timedelta(value).to_timedelta64()
        case dt.date():
            return "date", value.isoformat()
        case pd.DataFrame():
            return "frame", [column.array for _, column in value.items()], *value.axes
        case pd.Series():
            return "series", value.array, value.index, value.name
        case pd.RangeIndex():
            return "index", range(value.start, value.stop, value.step), value.name, None
        case pd.MultiIndex():
            return "levels", value.to_frame(False, allow_duplicates=True), list(value.names)
        case pd.Index():
            return "index", value.array, value.name, getattr(value, "freqstr", None)
        case pd.api.extensions.ExtensionArray():
            return _take_column_apart(value)
    raise TypeError(f"A {cls.__module__}.{cls.__name__} cannot be saved.")


def _take_column_apart(column: Any) -> tuple[object, ...]:
    if isinstance(column, pd.Categorical):
        return "categories", column.codes, column.categories, column.ordered
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return "zoned", column.tz_convert(None).to_numpy(), str(column.tz)
    if isinstance(column.dtype, np.dtype) or type(column) is pd.arrays.NumpyExtensionArray:
        return "column", np.asarray(column), None
    return "column", column.to_numpy(object), str(column.dtype)


def _column(values: Array, dtype: str | None) -> pd.Series:
    # Pandas 2 holds text as objects, and would turn a missing "str" into the word "nan".
    if dtype == "str" and not isinstance(pd.api.types.pandas_dtype(dtype), pd.StringDtype):
        dtype = None
    return pd.Series(values, dtype=dtype or values.dtype)


def _index(values: Any, name: Any, frequency: str | None) -> object:
    index = pd.Index(values, dtype=getattr(values, "dtype", None))
    return (type(index)(index, freq=frequency) if frequency else index).set_names([name])


def _frame(columns: list[pd.Series], index: pd.Index, names: pd.Index) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(len(index)))
    return frame.set_axis(index).set_axis(names, axis=1)


def _zone(text: str) -> str | dt.tzinfo:
    """A time zone, from the text that zoneinfo, dateutil, pytz or datetime gives for it.

    Times are saved in UTC, so they stay right where a zone is not known, as another machine's is.
    """
    if fixed := re.fullmatch(r"(tzoffset|pytz\.FixedOffset)\((?:.*, )?(-?[\d.]+)\)", text):
        return dt.timezone(dt.timedelta(seconds=float(fixed[2]) * (1 if "tzo" in fixed[1] else 60)))
    name = re.sub(r"^tzfile\('(?:.*zoneinfo[^/]*/)?(.*)'\)$", r"\1", text)
    known = re.fullmatch(r"UTC[-+][\d:]+", name) or name in zoneinfo.available_timezones()
    return name if known else "UTC"


def _random_state(state: Any) -> np.random.RandomState:
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator


def _object(kind: str, fields: Fields) -> object:
    """One of Kingpost's objects. Fields that are newer than the file take their defaults."""
    if kind == RETIRED:
        return None
    if kind not in FORMS or not fields.keys() <= set(FORMS[kind].fields.split()):
        raise InputError(
            f"this version of Kingpost has no {kind!r} like the one in it. Upgrade Kingpost"
        )
    cls = FORMS[kind].cls
    if not hasattr(cls, "get_params"):
        return cls(**fields)
    estimator = cls()
    vars(estimator).update(fields)
    return estimator


_BUILDERS: dict[str, Callable[..., object]] = {
    "float": float,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict": dict,
    "range": range,
    "path": Path,
    "scalar": lambda array: array[()],
    "objects": lambda shape, items: np.fromiter(items, object, len(items)).reshape(shape),
    "random state": _random_state,
    "NA": lambda: pd.NA,
    "NaT": lambda: pd.NaT,
    "timestamp": lambda index: index[0],
    "timedelta": pd.Timedelta,
    "date": dt.date.fromisoformat,
    "frame": _frame,
    "series": lambda values, index, name: values.set_axis(index).rename(name),
    "index": _index,
    "levels": lambda frame, names: pd.MultiIndex.from_frame(frame).set_names(names),
    "categories": lambda *parts: pd.Series(pd.Categorical.from_codes(*parts)),
    "zoned": lambda utc, zone: pd.Series(pd.DatetimeIndex(utc, tz="UTC").tz_convert(_zone(zone))),
    "column": _column,
}
