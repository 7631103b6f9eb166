"""Run tasks on a Dask cluster, sending large data to each worker once."""

import io
import pickle
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from kingpost import progress
from kingpost._version import __version__
from kingpost.errors import InputError

_CONNECT_SECONDS = 5
_FIRST_WORKER_SECONDS = 60
_PARCELS = 4  # of tasks, for each thread: enough to even out, and each costs the scheduler 3 ms
_SMALL_BYTES = 500_000  # travel with each parcel, which saves two trips to the scheduler
_ATTEMPTS = 3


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
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, or leave "
            "out --scheduler to use this machine's cores."
        ) from error
    with client:
        yield


@contextmanager
def active_cluster() -> Iterator["Cluster | None"]:
    """That of the active `distributed.Client`, if there is one, for the length of an analysis."""
    client = None
    # Whoever made a client has imported Dask; nobody else should pay for that import.
    if "distributed" in sys.modules:
        with suppress(ValueError):
            client = sys.modules["distributed"].Client.current()
    if client is None:
        yield None
        return
    cluster = Cluster(client)
    # Between rounds, Dask's memory manager would drop all copies of the data but one.
    managed = client.amm.running()
    try:
        client.amm.stop()
        yield cluster
    finally:
        cluster.close()
        if managed and client.status == "running":
            client.amm.start()


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._sent: dict[Bulk, Any] = {}
        self._sending = threading.Lock()
        self._closed = False
        self._workers = self._find_workers()

    def run(
        self, function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any], label: str
    ) -> list[Any]:
        """Dask redoes the tasks of a worker that dies, but data lost with it must be sent again."""
        from distributed import KilledWorker

        answers: dict[int, Any] = {}
        packed, bulk = _pack((function, shared))
        for _ in range(_ATTEMPTS):
            waiting = {place: task for place, task in enumerate(tasks) if place not in answers}
            try:
                progress.advance(label, len(answers), len(tasks))
                for parcel in self._parcels(packed, bulk, waiting):
                    answers |= parcel
                    progress.advance(label, len(answers), len(tasks))
                return [answers[place] for place in range(len(tasks))]
            except (CancelledError, KilledWorker, OSError):
                if self._closed:
                    raise
                self._workers = self._find_workers()
        raise InputError(
            "Workers of the Dask cluster keep dying, perhaps for lack of memory. See their logs, "
            "and raise the --memory-limit of `dask worker`."
        )

    def close(self) -> None:
        self._closed = True
        self._sent.clear()

    def _find_workers(self) -> dict[str, int]:
        """Their addresses and threads."""
        client = self._client
        if client.status != "running":
            raise InputError("The Dask scheduler has stopped answering. See its log.")
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The cluster has no workers. Start one: dask worker {client.scheduler.address}"
            ) from None
        found = client.get_versions(packages=["kingpost"])
        for name, machine in {"the scheduler": found["scheduler"], **found["workers"]}.items():
            if (version := machine["packages"]["kingpost"]) != __version__:
                raise InputError(
                    f"The Dask cluster needs Kingpost {__version__} on every machine, and {name} "
                    f"has {version or 'none'}. Install it there, and start Dask again."
                )
        return dict(client.nthreads())

    def _parcels(self, packed: bytes, bulk: list[Bulk], tasks: dict[int, Any]) -> Iterator[Any]:
        if self._closed:
            raise CancelledError
        with self._sending:
            for one in bulk:
                if one not in self._sent or self._sent[one].status != "finished":
                    self._sent[one] = self._send(one)
            remote = [self._sent[one] for one in bulk]
        shared = packed if len(packed) < _SMALL_BYTES else self._send(packed)
        count = min(len(tasks), _PARCELS * max(sum(self._workers.values()), 1))
        # Dealt like cards, since neighbouring tasks tend to be alike in length.
        parcels = [pickle.dumps(list(tasks.items())[first::count]) for first in range(count)]
        futures = [self._client.submit(_run, one, shared, remote, pure=False) for one in parcels]
        for future in futures:
            yield future.result()

    def _send(self, value: Any) -> Any:
        """Workers fetch it from each other. Dask's own broadcast can hang if one of them dies."""
        [sent] = self._client.scatter([value], hash=False)
        fetches = [
            self._client.submit(id, sent, workers=[worker], allow_other_workers=True, pure=False)
            for worker in self._workers
        ]
        self._client.gather(fetches)
        return sent


def _pack(value: Any) -> tuple[bytes, list[Bulk]]:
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
    return {place: function(shared, task) for place, task in pickle.loads(parcel)}
