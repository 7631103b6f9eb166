"""The one way to run independent seeded tasks, on threads or on a Dask cluster.

An analysis opens a `team`. Inside it, `run_tasks` shares work out, and a task may start tasks of
its own. Each task carries its own seed, so no answer depends on who computes it.
"""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import lru_cache, partial
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from kingpost.runtime import progress
from kingpost.runtime.cluster import Cluster, active_cluster
from kingpost.runtime.errors import InputError

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Answer = TypeVar("Answer")
Other = TypeVar("Other")
_BATCH = 16


@contextmanager
def team(jobs: int | None) -> Iterator[None]:
    """Share this block's tasks among `jobs` threads: one a core if None or -1, one fewer if -2.

    With an active `distributed.Client`, those of `run_tasks` go to its cluster.
    """
    if jobs == 0:
        raise InputError("The number of jobs must not be 0. Give a count, or -1 for one a core.")
    size = jobs if jobs and jobs > 0 else max(1, joblib.cpu_count() + 1 + (jobs or -1))
    # A sum split over BLAS's own threads would differ in its last bits from a Dask worker's.
    limit_blas = partial(_libraries(len(sys.modules)).limit, limits=1, user_api="blas")
    with limit_blas(), active_cluster() as cluster:
        own = _Team(size, cluster, limit_blas)
        token = _team.set(own)
        try:
            yield
        finally:
            _team.reset(token)
            own.disband()


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """The search takes milliseconds, and only an import can add to what it finds."""
    return ThreadpoolController()


def run_tasks(
    function: Callable[[Shared, Task], Answer], shared: Shared, tasks: Sequence[Task], *, label: str
) -> list[Answer]:
    """`function(shared, task)` for each task. A cluster must be able to import the function."""
    if (own := _team.get()) and own.cluster:
        return own.cluster.run(function, shared, tasks, label)
    return run_here(partial(function, shared), tasks, label=label)


def run_at_home(
    function: Callable[[Shared, Task], Answer],
    shared: Shared,
    homes: Mapping[Task, int],
    *,
    label: str,
) -> list[Answer]:
    """`run_tasks` for many short tasks. Those of one home go to one worker, round after round."""
    tasks = list(homes)
    if (own := _team.get()) and own.cluster:
        return own.cluster.run(function, shared, tasks, label, list(homes.values()))
    size = min(max(len(tasks) // _BATCH, 1), _BATCH)
    batches = [tasks[first : first + size] for first in range(0, len(tasks), size)]
    done = run_here(lambda batch: [function(shared, task) for task in batch], batches, label=label)
    return [answer for batch in done for answer in batch]


def on_a_cluster() -> bool:
    return bool((own := _team.get()) and own.cluster)


def run_here(
    function: Callable[[Task], Answer], tasks: Sequence[Task], *, label: str | None
) -> list[Answer]:
    """`function(task)` for each task, on this machine. Of several errors, the first is raised."""
    return (_team.get() or _Team()).run(_Round(function, tasks), label)


def together(first: Callable[[], Answer], second: Callable[[], Other]) -> tuple[Answer, Other]:
    """Two lines of work at once, so that neither idles a thread. Progress follows the first."""
    lines: list[Callable[[], Any]] = [partial(copy_context().run, first), second]
    answer, other = run_here(lambda line: line(), lines, label=None)
    return answer, other


class _Round:
    """The tasks of one call, by their places."""

    def __init__(self, function: Callable[[Any], Any], tasks: Sequence[Any]) -> None:
        self.function, self.tasks = function, tasks
        self.waiting = deque(range(len(tasks)))
        self.running = 0
        self.answers: dict[int, Any] = {}
        self.errors: dict[int, BaseException] = {}


class _Team:
    """Threads that share rounds of tasks. Whoever starts a round works on it too.

    In a plain pool, a task that waited for tasks of its own would hold a thread idle, or for ever.
    """

    def __init__(
        self,
        size: int = 1,
        cluster: Cluster | None = None,
        limit_blas: Callable[[], object] = object,
    ) -> None:
        self.cluster = cluster
        self._limit_blas = limit_blas
        self._vacancies = size - 1
        self._rounds: list[_Round] = []
        self._changed = threading.Condition()
        self._disbanded = False

    def run(self, own: _Round, label: str | None) -> list[Any]:
        with self._changed:
            self._rounds.append(own)
            for _ in range(min(self._vacancies, len(own.tasks) - 1)):
                self._vacancies -= 1
                threading.Thread(target=self._help).start()
            self._changed.notify_all()
        while True:
            if label:
                progress.advance(label, len(own.answers), len(own.tasks))
            if not self._do_one(own):
                break
        if label:
            progress.advance(label, len(own.tasks), len(own.tasks))
        if self._disbanded:
            raise CancelledError
        if own.errors:
            raise own.errors[min(own.errors)]
        return [own.answers[place] for place in range(len(own.tasks))]

    def disband(self) -> None:
        """Start no more tasks. Ctrl-C must not wait for those in hand."""
        with self._changed:
            self._disbanded = True
            self._changed.notify_all()

    def _help(self) -> None:
        _team.set(self)
        with self._changed:
            if not self._disbanded:
                self._limit_blas()  # Some builds of BLAS keep a limit for each thread.
        while self._do_one(None):
            pass

    def _do_one(self, own: _Round | None) -> bool:
        """Run a task, waiting for one if need be. False once `own` or the team has ended."""
        if not (claimed := self._claim(own)):
            return False
        found, place = claimed
        try:
            with progress.listening(None):
                found.answers[place] = found.function(found.tasks[place])
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            found.errors[place] = error
        with self._changed:
            found.running -= 1
            if found.errors:
                found.waiting.clear()
            if not found.waiting and not found.running:
                self._changed.notify_all()
        return True

    def _claim(self, own: _Round | None) -> tuple[_Round, int] | None:
        with self._changed:
            while not self._disbanded:
                if own and not own.waiting and not own.running:
                    self._rounds.remove(own)
                    break
                # An older round's task may be a long one, and `own` would have to wait for it.
                since = self._rounds.index(own) if own else 0
                # No name may hold a finished round, and all its arrays, while this thread waits.
                if found := next((one for one in self._rounds[since:] if one.waiting), None):
                    found.running += 1
                    return found, found.waiting.popleft()
                self._changed.wait()
        return None


_team: ContextVar[_Team | None] = ContextVar("team", default=None)
