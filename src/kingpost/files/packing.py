"""Open a file of text, which may be compressed."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from kingpost.files.names import listing
from kingpost.files.table import ReadOptions
from kingpost.runtime.errors import InputError

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGE = EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile


def inner_suffix(path: Path, file: str) -> str:
    """The suffix of what a file holds once it is unpacked: ".json" for "log.json.gz"."""
    if path.suffix.lower() == ".zip":
        with _unpacking(file), zipfile.ZipFile(path) as archive:
            return Path(_only_member(archive, file)).suffix.lower()
    return (Path(path.stem) if path.suffix.lower() in _OPENERS else path).suffix.lower()


@contextmanager
def open_as_text(path: Path, file: str, options: ReadOptions) -> Iterator[TextIO]:
    """The file's text, unpacked as its suffix says. Damage or a wrong encoding is an InputError."""
    encoding = options.get("encoding", "utf-8")
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    except LookupError:
        raise InputError(f"--encoding: {encoding!r} is not known. Try cp1252.") from None
    try:
        with _unpacking(file), io.TextIOWrapper(_open_bytes(path, file), codec) as text:
            yield text
    except UnicodeError:
        raise InputError(
            f"{file} is not text in {encoding}. Name its encoding, as in --encoding=cp1252 or"
            " --encoding=utf-16, or save it as CSV UTF-8."
        ) from None


def _open_bytes(path: Path, file: str) -> Any:
    if path.suffix.lower() != ".zip":
        return _OPENERS.get(path.suffix.lower(), open)(path, "rb")
    with zipfile.ZipFile(path) as archive:  # Its member keeps the file open.
        return archive.open(_only_member(archive, file))


def _only_member(archive: zipfile.ZipFile, file: str) -> str:
    """The name of an archive's one file, apart from the hidden ones that macOS adds."""
    files = (member.filename for member in archive.infolist() if not member.is_dir())
    names = [name for name in files if not Path(name).name.startswith(".")]
    if len(names) != 1:
        held = listing(names) or "no file"
        raise InputError(f"{file} holds {held}. Unpack it, and name the files to read.")
    return names[0]


@contextmanager
def _unpacking(file: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise InputError(f"{file} is cut short or damaged. Copy it again.") from None
    except RuntimeError as error:  # zipfile's, for a password or a method that it lacks.
        raise InputError(f"Cannot unpack {file}: {error}. Unpack it first.") from None
