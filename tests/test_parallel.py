import os
import signal
import socket
import threading
import time

import pytest

import kingpost
from kingpost import InputError, progress
from kingpost.parallel import cluster, run_tasks


def slowly_add(shared, task):
    time.sleep(0.002 * (task % 3))
    return shared + task


def threads_of_inner_tasks(shared, task):
    inner = run_tasks(lambda *_: threading.get_ident(), None, range(4), jobs=4, label="")
    return set(inner) == {threading.get_ident()}


@pytest.mark.parametrize("jobs", [1, 4])
def test_answers_come_in_order_with_progress(jobs):
    heard = []
    with progress.listening(lambda *step: heard.append(step)):
        assert list(run_tasks(slowly_add, 10, range(30), jobs=jobs, label="Adding")) == [
            *range(10, 40)
        ]
    assert heard == [("Adding", done, 30) for done in range(31)]


def test_stopping_early_leaves_the_rest_undone():
    started = []
    answers = run_tasks(lambda _, task: started.append(task), None, range(1000), jobs=2, label="")
    next(answers)
    answers.close()
    assert len(started) < 20


def test_tasks_within_tasks_start_no_more_threads():
    assert all(run_tasks(threads_of_inner_tasks, None, range(3), jobs=2, label=""))


def test_an_unreachable_scheduler_is_a_clear_error():
    pytest.importorskip("distributed")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler answers"), cluster(address):
            pass


def test_a_cluster_gives_the_same_bits_as_threads_even_if_a_worker_dies():
    distributed = pytest.importorskip("distributed")
    log = kingpost.simulate_plant("logic", components=40, rows=6000).data
    curves = kingpost.simulate_recoveries(events=5, days=24).data
    roles = {"performance": "performance", "time": "date", "event": "event"}
    analyses = [
        lambda: kingpost.find_critical(
            log[:1500], failure="failure", method="published", alpha=0.1
        ),
        lambda: kingpost.find_critical(log, failure="failure"),
        lambda: kingpost.backtest(curves, **roles, horizon=4),
    ]
    expected = [analyse().to_dict() for analyse in analyses]
    local = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**local) as workers, cluster(workers.scheduler_address):
        client = distributed.Client.current()
        doomed = list(client.run(os.getpid).values())[:1]

        def kill_one(label, done, total):
            if label == "Fitting BART" and done == 20 and doomed:
                os.kill(doomed.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))

        with progress.listening(kill_one):
            assert [analyse().to_dict() for analyse in analyses] == expected
        assert not doomed
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 50
