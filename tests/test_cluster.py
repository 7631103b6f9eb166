import os
import signal
import socket
import time

import pytest

import kingpost
from kingpost import InputError, progress
from kingpost.cluster import Bulk, connected
from kingpost.parallel import run_tasks, team

distributed = pytest.importorskip("distributed")
LOCAL = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)


@pytest.fixture
def workers():
    with distributed.LocalCluster(n_workers=2, **LOCAL) as local:
        yield local


@pytest.fixture
def client(workers):
    with connected(workers.scheduler_address):
        yield distributed.Client.current()


def copies(client):
    return [len(holders) for key, holders in client.who_has().items() if "Bulk" in key]


def test_an_unreachable_scheduler_is_a_clear_error():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler answers"), connected(address):
            pass


def test_a_cluster_gives_the_same_bits_as_threads_even_if_a_worker_dies(workers):
    log = kingpost.simulate_plant("logic", components=40, rows=6000).data
    curves = kingpost.simulate_recoveries(events=5, days=24).data
    roles = {"performance": "performance", "time": "date", "event": "event"}
    analyses = [
        lambda: kingpost.find_critical(
            log[:1500], failure="failure", method="published", alpha=0.1
        ),
        lambda: kingpost.find_critical(log, failure="failure"),
        lambda: kingpost.backtest(curves, **roles, horizon=4),
        lambda: kingpost.compare_models(
            curves[:24], performance="performance", time="date", neurons=2, repeats=2
        ),
    ]
    expected = [analyse().to_dict() for analyse in analyses]
    with connected(workers.scheduler_address):
        client = distributed.Client.current()
        doomed = list(client.run(os.getpid).values())[:1]

        def kill_one(label, done, total):
            if label == "Fitting BART" and done and doomed:
                os.kill(doomed.pop(), KILL)

        with progress.listening(kill_one):
            assert [analyse().to_dict() for analyse in analyses] == expected
        assert not doomed
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 50


def test_data_stays_on_every_worker_until_the_analysis_ends(client):
    data = Bulk()
    with team(1):
        for _ in range(2):
            assert run_tasks(isinstance, data, [Bulk, int], label="") == [True, False]
        time.sleep(2.5)  # Dask's memory manager runs every two seconds.
        assert copies(client) == [2]
    assert client.amm.running()


def test_data_that_was_lost_with_all_the_workers_is_sent_again(client):
    data = Bulk()
    with team(1):
        run_tasks(isinstance, data, [Bulk], label="")
        client.restart_workers(list(client.nthreads()))
        assert run_tasks(isinstance, data, [Bulk, int], label="") == [True, False]


def test_a_tasks_error_reaches_the_caller(client):
    with team(1), pytest.raises(ZeroDivisionError):
        run_tasks(divmod, 1, [1, 0], label="")


def test_another_version_on_the_cluster_is_refused(client, monkeypatch):
    monkeypatch.setattr("kingpost.cluster.__version__", "99")
    with pytest.raises(InputError, match="needs Kingpost 99 on every machine"), team(1):
        pass
