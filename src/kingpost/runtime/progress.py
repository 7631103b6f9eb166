"""Long work reports its progress here; whoever shows it listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Call `listener(label, done, total)` as work in this block advances."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def advance(label: str | None, done: int, total: int) -> None:
    """Tell the listener how far some work has come. Work with no label is not shown."""
    if label is not None and (listener := _listener.get()):
        listener(label, done, total)
