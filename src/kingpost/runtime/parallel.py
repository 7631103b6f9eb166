"""The one way to run independent seeded tasks, on threads or on a Dask cluster.

An analysis opens a `team`. Inside it, `run_tasks` shares work out, and a task may start tasks of
its own. Each task carries its own seed, so no answer depends on who computes it.
"""

import operator
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any, NamedTuple, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from kingpost.runtime import progress
from kingpost.runtime.cluster import Cluster, active_cluster
from kingpost.runtime.errors import InputError

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Answer = TypeVar("Answer")
Other = TypeVar("Other")


class _Team(NamedTuple):
    size: int
    cluster: Cluster | None
    seats: threading.Semaphore
    """A thread needs one in order to work, and gives it up while it waits for tasks of its own."""
    ended: threading.Event
    limit_blas: Callable[[], object]


_team: ContextVar[_Team | None] = ContextVar("team", default=None)


@contextmanager
def team(jobs: int | None) -> Iterator[None]:
    """Share this block's tasks among `jobs` threads: one a core if None or -1, one fewer if -2.

    With an active `distributed.Client`, those of `run_tasks` go to its cluster.
    """
    if jobs == 0:
        raise InputError("--jobs must not be 0. Give a number of threads, or -1 for one a core.")
    size = jobs if jobs and jobs > 0 else max(1, joblib.cpu_count() + 1 + (jobs or -1))
    # A sum split over BLAS's own threads would differ in its last bits from a Dask worker's.
    limit_blas = partial(ThreadpoolController().limit, limits=1, user_api="blas")
    with limit_blas(), active_cluster() as cluster:
        own = _Team(size, cluster, threading.Semaphore(size - 1), threading.Event(), limit_blas)
        token = _team.set(own)
        try:
            yield
        finally:
            _team.reset(token)
            own.ended.set()


def run_tasks(
    function: Callable[[Shared, Task], Answer], shared: Shared, tasks: Sequence[Task], *, label: str
) -> list[Answer]:
    """`function(shared, task)` for each task. A cluster must be able to import the function."""
    if (own := _team.get()) and own.cluster:
        return own.cluster.run(function, shared, tasks, label)
    return run_here(partial(function, shared), tasks, label=label)


def run_here(
    function: Callable[[Task], Answer], tasks: Sequence[Task], *, label: str | None
) -> list[Answer]:
    """`function(task)` for each task, on this machine. Of several errors, the first is raised."""
    own, answers = _team.get(), list[Answer]()
    if own and own.size > 1:
        coming = _on_threads(own, function, tasks)
    else:
        coming = (_quietly(function, task) for task in tasks)
    with closing(coming):
        progress.advance(label, 0, len(tasks))
        for answer in coming:
            answers.append(answer)
            progress.advance(label, len(answers), len(tasks))
    return answers


def together(first: Callable[[], Answer], second: Callable[[], Other]) -> tuple[Answer, Other]:
    """Two lines of work at once, so that neither idles a thread. Progress follows the first."""
    lines: list[Callable[[], Any]] = [partial(copy_context().run, first), second]
    answer, other = run_here(operator.call, lines, label=None)
    return answer, other


def _on_threads(
    own: _Team, function: Callable[[Task], Answer], tasks: Sequence[Task]
) -> Generator[Answer, None, None]:
    """Each call has a pool to itself. In a shared one, tasks would wait for ever for their own."""

    def seated(task: Task) -> Answer:
        with own.seats:
            if own.ended.is_set():
                raise CancelledError
            return _quietly(function, task)

    # Some builds of BLAS keep a limit for each thread.
    pool = ThreadPoolExecutor(own.size, initializer=own.limit_blas)
    own.seats.release()
    try:
        for future in [pool.submit(copy_context().run, seated, task) for task in tasks]:
            yield future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for tasks in hand.
    own.seats.acquire()


def _quietly(function: Callable[[Task], Answer], task: Task) -> Answer:
    with progress.listening(None):
        return function(task)
