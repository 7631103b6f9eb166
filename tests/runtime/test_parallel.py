import threading
import time
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kingpost.runtime import progress
from kingpost.runtime.errors import InputError
from kingpost.runtime.parallel import run_here, run_tasks, team, together


def slowly_add(shared, task):
    time.sleep(0.002 * (task % 3))
    return shared + task


@pytest.mark.parametrize("jobs", [1, 4])
def test_answers_come_in_order_with_progress(jobs):
    heard = []
    with team(jobs), progress.listening(lambda *step: heard.append(step)):
        assert run_tasks(slowly_add, 10, range(30), label="Adding") == [*range(10, 40)]
    assert heard == sorted(heard)
    assert (heard[0], heard[-1]) == (("Adding", 0, 30), ("Adding", 30, 30))
    assert len(set(heard)) > 3


@given(st.recursive(st.integers(), lambda tree: st.lists(tree, max_size=4)), st.integers(1, 4))
def test_tasks_within_tasks_finish_on_no_more_threads_than_asked(tree, jobs):
    threads = set()

    def copy(node):
        threads.add(threading.get_ident())
        time.sleep(0.0005)
        return run_here(copy, node, label=None) if isinstance(node, list) else node

    with team(jobs):
        assert copy(tree) == tree
    assert len(threads) <= jobs


@pytest.mark.parametrize("busy", [0, 1])
def test_a_line_of_work_that_ends_helps_the_other(busy):
    meeting = threading.Barrier(2, timeout=20)
    lines = [lambda: None] * 2
    lines[busy] = lambda: run_here(lambda _: meeting.wait(), range(2), label=None)
    with team(2):
        assert sorted(together(*lines)[busy]) == [0, 1]


def test_progress_follows_the_first_line_of_work():
    heard = set()
    with team(2), progress.listening(lambda label, *_: heard.add(label)):
        together(lambda: run_here(abs, [1], label="one"), lambda: run_here(abs, [1], label="two"))
    assert heard == {"one"}


@pytest.mark.parametrize("jobs", [1, 4])
def test_the_first_error_is_raised_and_the_rest_is_left_undone(jobs):
    started = []

    def fail(task):
        started.append(task)
        time.sleep(0.05 * (task == 0))
        raise InputError(str(task))

    with team(jobs), pytest.raises(InputError, match=r"^0$"):
        run_here(fail, range(1000), label=None)
    assert len(started) <= jobs


def test_an_interrupt_stops_the_other_line_of_work_too():
    running, ended = threading.Event(), threading.Event()

    def work():
        if threading.current_thread() is threading.main_thread():  # Only it gets a Ctrl-C.
            running.wait(20)
            raise KeyboardInterrupt
        running.set()
        try:
            while True:
                run_here(time.sleep, [0.001], label=None)
        finally:
            ended.set()

    with pytest.raises(KeyboardInterrupt), team(2):
        together(work, work)
    assert ended.wait(20)


@pytest.mark.parametrize(
    ("jobs", "threads"), [(None, 4), (-1, 4), (-2, 3), (-9, 1), (np.int8(2), 2)]
)
def test_negative_jobs_count_back_from_the_cores(monkeypatch, jobs, threads):
    monkeypatch.setattr("joblib.cpu_count", lambda: 4)
    meeting = threading.Barrier(threads, timeout=20)

    def meet(_):
        meeting.wait()
        return threading.get_ident()

    with team(jobs):
        assert len(set(run_here(meet, range(12), label=None))) == threads


def test_an_idle_thread_keeps_nothing_of_a_finished_round():
    class Held:
        pass

    both = threading.Barrier(2)
    with team(2):
        held = Held()
        gone = threading.Event()
        weakref.finalize(held, gone.set)
        run_here(lambda _: both.wait(), [held, held], label=None)
        del held
        assert gone.wait(10)
