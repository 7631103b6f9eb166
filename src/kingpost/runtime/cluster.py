"""Run tasks on a Dask cluster, sending large data to each worker once."""

import asyncio
import ctypes
import io
import logging
import pickle
import platform
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from itertools import zip_longest
from typing import Any

from threadpoolctl import threadpool_limits

from kingpost._version import __version__
from kingpost.runtime import progress
from kingpost.runtime.errors import InputError

SMALL_BYTES = 500_000  # travel with each parcel, which saves two trips to the scheduler
_CONNECT_SECONDS = 5
_WORKER_SECONDS = 60
_ATTEMPTS = 3
_MALLOC = {-3: 32 << 20, -1: 64 << 20}  # M_MMAP_THRESHOLD and M_TRIM_THRESHOLD, in bytes
_NOWHERE = {"kingpost-pin": 1}  # what no worker has, so that a task which needs it only waits


class Bulk:
    """Large, unchanging data: a cluster gets it once, however many rounds of tasks share it."""


@contextmanager
def connected(address: str) -> Iterator[None]:
    """In this block, the active cluster is the one whose scheduler is at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. In Kingpost's folder, run: pip install '.[dask]'"
        ) from None
    logging.disable()  # Dask logs a traceback for each mishap that is reported here in words.
    try:
        # A client would wait for ever on a port that is open but silent, as the dashboard's is.
        if not (version := asyncio.run(_dask_version_at(address))):
            raise InputError(
                f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` "
                "prints, such as tcp://HOST:8786, or leave out --scheduler to use this machine."
            )
        _require("Dask", metadata.version("distributed"), "the scheduler", version)
        with Client(address, timeout=_CONNECT_SECONDS):
            yield
    finally:
        logging.disable(logging.NOTSET)


async def _dask_version_at(address: str) -> str | None:
    """The version of a scheduler, or None if none answers there."""
    from distributed import Security, rpc

    with suppress(OSError, ValueError, TypeError):
        security = Security().get_connection_args("client")
        async with (
            asyncio.timeout(_CONNECT_SECONDS),
            rpc(address, connection_args=security) as peer,
        ):
            if (await peer.identity())["type"] == "Scheduler":
                return str((await peer.versions())["packages"]["distributed"])
    return None


def _require(package: str, version: str, machine: str, found: str | None) -> None:
    if found != version:
        raise InputError(
            f"The Dask cluster needs {package} {version} on every machine, and {machine} has "
            f"{found or 'none'}. Install it there, and start Dask again."
        )


@contextmanager
def active_cluster() -> Iterator["Cluster | None"]:
    """The cluster of the active `distributed.Client`, if any, for the length of an analysis."""
    client = None
    # Whoever made a client has imported Dask; nobody else should pay for that import.
    if "distributed" in sys.modules:
        with suppress(ValueError):
            client = sys.modules["distributed"].Client.current()
    cluster = Cluster(client) if client else None
    try:
        yield cluster
    finally:
        if cluster:
            cluster.close()


class Cluster:
    """A Dask client, with the data that one analysis has sent through it."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._sent: dict[Bulk, Any] = {}
        self._sending = threading.Lock()
        self._futures: list[Any] = []
        self._closed = False
        self._workers: dict[str, int] = {}
        """Each one's threads, by its address."""
        # A cluster that scales on demand keeps a worker for as long as some task is waiting.
        self._submit(id, None, resources=_NOWHERE)

    def run(
        self,
        function: Callable[[Any, Any], Any],
        shared: Any,
        tasks: Sequence[Any],
        label: str,
        homes: Sequence[int] | None = None,
    ) -> list[Any]:
        """`function(shared, task)` for each task, on the workers. `homes` deal them out.

        Dask redoes the tasks of a worker that dies, but data lost with it must be sent again.
        """
        from distributed import KilledWorker

        answers: dict[int, Any] = {}
        packed, bulk = pack((function, shared))
        jobs = list(zip(homes or range(len(tasks)), enumerate(tasks), strict=True))
        for _ in range(_ATTEMPTS):
            progress.advance(label, len(answers), len(tasks))
            waiting = [(home, job) for home, job in jobs if job[0] not in answers]
            futures = []
            with suppress(CancelledError, KilledWorker, OSError):
                self._follow_workers()
                futures = self._submit_parcels(packed, bulk, waiting)
            with suppress(CancelledError, KilledWorker):
                for future in futures:
                    answers |= self._result(future)
                    progress.advance(label, len(answers), len(tasks))
            if len(answers) == len(tasks):
                return [answers[place] for place in range(len(tasks))]
            if self._closed:
                raise CancelledError
        raise InputError(
            "Workers of the Dask cluster keep dying, perhaps for lack of memory. See their logs, "
            "and raise `dask worker --memory-limit`."
        )

    def close(self) -> None:
        """Leave nothing on the cluster, even while a traceback keeps the futures alive."""
        self._closed = True
        if self._client.status == "running":
            with suppress(OSError):
                self._client.cancel([*self._futures, *self._sent.values()])

    def _follow_workers(self) -> None:
        """Note the workers that there are now, once all are known to have this Kingpost."""
        if (
            self._workers
            and self._client.status == "running"
            and self._client.nthreads() == self._workers
        ):
            return
        self._await_worker()
        found = self._client.get_versions(packages=["kingpost"])
        for name, machine in {"the scheduler": found["scheduler"], **found["workers"]}.items():
            theirs, ours = machine["packages"], found["client"]["packages"]
            _require("Dask", ours["distributed"], name, theirs["distributed"])
            _require("Kingpost", __version__, name, theirs["kingpost"])
        self._workers = dict(self._client.nthreads())

    def _await_worker(self) -> None:
        try:
            if self._client.status != "running":
                raise ConnectionError
            self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(
                "The Dask cluster has no workers, or all are paused for lack of memory. Start one, "
                f"with a high enough `--memory-limit`: dask worker {self._client.scheduler.address}"
            ) from None
        except OSError:
            raise InputError("The Dask scheduler has stopped answering. See its log.") from None

    def _result(self, future: Any) -> Any:
        from distributed import wait

        while not future.done():
            try:
                wait(future, timeout=_CONNECT_SECONDS)
            except TimeoutError:
                self._await_worker()
        answer = future.result()
        future.release()  # or the client and the cluster would keep it until the analysis ends
        return answer

    def _submit(self, *call: Any, **restrictions: Any) -> Any:
        if self._closed:
            raise CancelledError
        self._futures.append(future := self._client.submit(*call, **restrictions, pure=False))
        return future

    def _submit_parcels(self, packed: bytes, bulk: list[Bulk], tasks: list[Any]) -> list[Any]:
        with self._sending:
            for one in bulk:
                if one not in self._sent or self._sent[one].status != "finished":
                    self._sent[one] = self._send(one)
                    self._pin(self._sent[one])
            remote = [self._sent[one] for one in bulk]
        shared = packed if len(packed) < SMALL_BYTES else self._send(packed)
        # Left to itself, the scheduler often gives one worker most of a round.
        turns = zip_longest(*([worker] * threads for worker, threads in self._workers.items()))
        seats = [worker for turn in turns for worker in turn if worker]
        if not seats:
            raise ConnectionError  # The last worker has just gone.
        count, parcels = count_parcels(len(seats)), defaultdict(list)
        # Dealt like cards, since neighbouring tasks tend to be alike in length.
        for home, job in tasks:
            parcels[home % count].append(job)
        return [
            self._submit(
                _run,
                pickle.dumps(parcel),
                shared,
                remote,
                workers=[seats[k % len(seats)]],
                allow_other_workers=True,
            )
            for k, parcel in parcels.items()
        ]

    def _send(self, value: Any) -> Any:
        """Put a value on every worker.

        Workers fetch it from each other, in waves. Dask's broadcast can hang if one dies.
        """
        [sent] = self._client.scatter([value], hash=False)
        waiting, wave = list(self._workers), 2
        while waiting:
            fetches = [
                self._submit(id, sent, workers=[worker], allow_other_workers=True)
                for worker in waiting[:wave]
            ]
            for fetch in fetches:
                self._result(fetch)
            waiting, wave = waiting[wave:], 2 * wave
        return sent

    def _pin(self, sent: Any) -> None:
        """Keep a value on every worker until the analysis ends.

        Dask's memory manager keeps one copy for each task that waits for it. These never run.
        """
        for _ in self._workers:
            self._submit(id, sent, resources=_NOWHERE)


def count_parcels(threads: int) -> int:
    """Into how many parcels to bundle a round's tasks, at most.

    Two a thread, so that none idles between them. Each costs the scheduler milliseconds.
    """
    return threads * (2 if threads <= 16 else 1)


def pack(value: Any) -> tuple[bytes, list[Bulk]]:
    """`value` for the trip to a worker, with a reference in place of each bulky part."""
    file, bulk = io.BytesIO(), dict[Bulk, int]()

    class Packer(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            return bulk.setdefault(part, len(bulk)) if isinstance(part, Bulk) else None

    Packer(file).dump(value)
    return file.getvalue(), list(bulk)


def _run(parcel: bytes, packed: bytes, bulk: list[Bulk]) -> dict[int, Any]:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, index: int) -> Bulk:
            return bulk[index]

    function, shared = Unpacker(io.BytesIO(packed)).load()
    _limit_blas(function)
    _reuse_memory()
    return {place: function(shared, task) for place, task in pickle.loads(parcel)}


@cache
def _limit_blas(function: Any) -> None:
    """Keep BLAS to one thread, as Dask's nanny does, once the function's libraries are loaded."""
    threadpool_limits(1, "blas")


@cache
def _reuse_memory() -> None:
    """Give glibc's allocator the limits that it would reach by itself.

    Dask's nanny fixes them so low that every array is mapped afresh, which takes a third of a
    worker's time.
    """
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in _MALLOC.items():
            ctypes.CDLL(None).mallopt(parameter, value)
