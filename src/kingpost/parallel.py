"""The one way to run independent seeded tasks, on threads or on a Dask cluster."""

import io
import pickle
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from contextvars import ContextVar
from itertools import islice
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import joblib
from threadpoolctl import threadpool_limits

from kingpost import progress
from kingpost.errors import InputError

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Answer = TypeVar("Answer")

_TASKS_AHEAD = 4  # per worker: keeps them busy, and wastes little if the caller stops early
_CONNECT_SECONDS = 5
_FIRST_WORKER_SECONDS = 60


class Bulk:
    """Large, unchanging data: a cluster gets it once, however many runs of tasks share it."""


_sent: WeakKeyDictionary[Bulk, Any] = WeakKeyDictionary()
_inside_task: ContextVar[bool] = ContextVar("inside_task", default=False)


def run_tasks(
    function: Callable[[Shared, Task], Answer],
    shared: Shared,
    tasks: Sequence[Task],
    *,
    jobs: int | None,
    label: str,
) -> Generator[Answer, None, None]:
    """Yield `function(shared, task)` for each task, in order. The caller may stop early.

    Each task carries its own seed, so the answers do not depend on who computes them. With an
    active `distributed.Client` the tasks run on its cluster, which gets `shared` once a worker;
    otherwise on `jobs` threads, one a core if None. Tasks started by a task run in its thread.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"The number of jobs must be at least 1, not {jobs}.")
    threads = min(jobs or joblib.cpu_count(), len(tasks))
    answers: Generator[Answer, None, None]
    if not _inside_task.get() and (client := _active_client()):
        answers = _on_cluster(client, function, shared, tasks)
    elif not _inside_task.get() and threads > 1:
        answers = _on_threads(threads, function, shared, tasks)
    else:
        answers = (_run(function, shared, task) for task in tasks)
    with closing(answers), nullcontext() if _inside_task.get() else _one_thread_a_task():
        progress.advance(label, 0, len(tasks))
        for done, answer in enumerate(answers, 1):
            progress.advance(label, done, len(tasks))
            yield answer


@contextmanager
def cluster(address: str) -> Iterator[None]:
    """Run this block's tasks on the Dask cluster whose scheduler is at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. In Kingpost's folder, run: pip install '.[dask]'"
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, or leave "
            "out --scheduler to use this machine's cores."
        ) from error
    with client:
        yield


def _one_thread_a_task() -> Any:
    """As on a Dask worker. A sum split over BLAS's own threads would differ in its last bits."""
    return threadpool_limits(1, "blas")


def _run(function: Callable[[Shared, Task], Answer], shared: Shared, task: Task) -> Answer:
    token = _inside_task.set(True)
    try:
        with progress.listening(None):
            return function(shared, task)
    finally:
        _inside_task.reset(token)


def _in_order(
    submit: Callable[[Task], Any], tasks: Sequence[Task], workers: int
) -> Generator[Any, None, None]:
    waiting = iter(tasks)
    running = deque(map(submit, islice(waiting, _TASKS_AHEAD * workers)))
    try:
        while running:
            answer = running[0].result()
            running.popleft()
            running.extend(map(submit, islice(waiting, 1)))
            yield answer
    finally:
        for future in running:
            future.cancel()


def _on_threads(
    threads: int, function: Callable[[Shared, Task], Answer], shared: Shared, tasks: Sequence[Task]
) -> Generator[Answer, None, None]:
    pool = ThreadPoolExecutor(threads)
    try:
        yield from _in_order(lambda task: pool.submit(_run, function, shared, task), tasks, threads)
    finally:
        pool.shutdown(wait=False)  # Ctrl-C must not wait for the tasks in hand


def _active_client() -> Any:
    # Whoever made a client has imported Dask; nobody else should pay for that import.
    if "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].Client.current()
    except ValueError:
        return None


def _on_cluster(
    client: Any, function: Callable[[Shared, Task], Answer], shared: Shared, tasks: Sequence[Task]
) -> Generator[Answer, None, None]:
    try:
        client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
    except TimeoutError:
        raise InputError(
            f"The Dask cluster has no workers. Start one: dask worker {client.scheduler.address}"
        ) from None
    packed, bulk = _pack(shared)
    for one in bulk:
        if one not in _sent or _sent[one].client is not client or _sent[one].status != "finished":
            _sent[one] = _broadcast(client, one)
    remote = _broadcast(client, packed), [_sent[one] for one in bulk]
    yield from _in_order(
        lambda task: client.submit(_unpack_and_run, function, *remote, task, pure=False),
        tasks,
        sum(client.nthreads().values()),
    )


def _broadcast(client: Any, value: Any) -> Any:
    """A copy on every worker also means that losing a worker loses no data."""
    return client.scatter([value], broadcast=True, hash=False)[0]


def _pack(shared: Any) -> tuple[bytes, list[Bulk]]:
    """`shared` for the trip to a worker, with a reference in place of each bulky part."""
    file, bulk = io.BytesIO(), dict[Bulk, int]()

    class Packer(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            return bulk.setdefault(value, len(bulk)) if isinstance(value, Bulk) else None

    Packer(file).dump(shared)
    return file.getvalue(), list(bulk)


def _unpack_and_run(
    function: Callable[[Any, Task], Answer], packed: bytes, bulk: list[Bulk], task: Task
) -> Answer:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, index: int) -> Bulk:
            return bulk[index]

    return _run(function, Unpacker(io.BytesIO(packed)).load(), task)
