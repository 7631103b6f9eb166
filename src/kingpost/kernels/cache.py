"""Compiled kernels on disk. The cache only saves time, so no fault in it stops a run."""

import hashlib
import pickle
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import caching
from numba.core.runtime.nrt import rtsys

_FunctionCache: Any = caching.FunctionCache
_CacheFile: Any = caching.IndexDataCacheFile
_HOME = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (kingpost[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


class KernelCache(_FunctionCache):  # type: ignore[misc]
    """Numba's cache, which is stale once any source that the kernel may be made from has changed.

    Numba looks at the kernel's own file alone, and so would keep the old code of what it calls.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _stamp(Path(function.__code__.co_filename))
        self._cache_file = _Checked(self._cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba would first import all that it can compile, which takes a fifth of a second.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # A damaged pickle can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _Checked(_CacheFile):  # type: ignore[misc]
    """Compressed for the sake of the checksum: damaged machine code would crash the process."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, zlib.compress(self._dump(data), 1))

    def load(self, key: Any) -> Any:
        return (data := super().load(key)) and pickle.loads(zlib.decompress(data))


def _stamp(path: Path) -> list[bytes]:
    """The digests of a module, and of all of Kingpost's that it imports, directly or not."""
    found = [path]
    for own in found:
        found += [other for other in _read(own)[1] if other not in found]
    return [_read(own)[0] for own in found]


@cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    source, paths = path.read_bytes(), []
    for module, names in _IMPORT.findall(source.decode()):
        place = _HOME.joinpath(*module.split("."))
        paths += [place / own for own in re.findall(r"\w+", names)] if place.is_dir() else [place]
    files = (own.with_suffix(".py") for own in paths)
    return hashlib.sha256(source).digest(), [own for own in files if own.is_file()]
