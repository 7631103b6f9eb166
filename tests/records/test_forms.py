"""One history gives its true hours and counts in every form, to every command, by either front."""

import json

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import kingpost
from kingpost.cli import app
from tests.records.forms import CAUSES, FORMS, Truth, written

FUNCTIONS = {
    "downtime": (kingpost.measure_downtime, {}),
    "critical": (kingpost.find_critical, {}),
    "harden": (kingpost.choose_hardening, {"count": 1}),
}
EVERYTHING = "start>=2020-01-01"


def in_python(command, files, keywords, where):
    function, more = FUNCTIONS[command]
    history = kingpost.read_history(files, **keywords)
    return function(history.where(*where), **more).to_dict()


def by_the_command(command, files, keywords, where):
    words = [command, *map(str, files), "--json", *(f"--where={test}" for test in where)]
    for name, value in (keywords | FUNCTIONS[command][1]).items():
        flag = "--from" if name == "since" else f"--{name.replace('_', '-')}"
        words.append(flag if value is True else f"{flag}={value}")
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    return json.loads(done.stdout)


def check_downtime(found, truth):
    assert (found["time_unit"], found["outages"]) == ("hour", truth.outages)
    up = truth.observed - truth.hours
    assert [found[key] for key in ("hours", "observed", "mtbf", "mttr")] == pytest.approx(
        [truth.hours, truth.observed, up / truth.outages, truth.hours / truth.outages]
    )
    for row in found["causes"]:
        if row["name"] not in ("down", "failure"):
            assert (row["count"], row["hours"]) == pytest.approx(truth.of_cause(row["name"]))


def check_critical(found, truth):
    assert (found["time_unit"], found["episode_count"]) == ("hour", truth.outages)
    assert sum(row["duration"] for row in found["episodes"]) == pytest.approx(truth.hours)
    assert found["downtime"] == pytest.approx(truth.hours / truth.observed)
    for row in found["components"]:
        if row["name"] in CAUSES:
            count, hours = truth.of_cause(row["name"])
            assert (row["failures"], row["mtbf"], row["mttr"]) == pytest.approx(
                (count, (truth.observed - hours) / count, hours / count)
            )


def check_harden(found, truth):
    before = {row["metric"]: row["before"] for row in found["resilience"]}
    assert [before["events"], before["loss"], before["availability"]] == pytest.approx(
        [truth.outages, truth.hours, 1 - truth.hours / truth.observed]
    )


CHECKS = {"downtime": check_downtime, "critical": check_critical, "harden": check_harden}


def numbers(document):
    """Without the words, which name flags on the command line and keywords in Python."""
    return {key: own for key, own in document.items() if key not in ("notes", "provenance")}


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=2, phases=[Phase.generate])
@given(seed=st.integers(0, 10**6))
def test_each_command_gives_the_truth_by_either_front(tmp_path_factory, form, seed):
    truth = Truth.drawn(seed)
    files, keywords = written(form, truth, tmp_path_factory.mktemp("form"))
    for command, check in CHECKS.items():
        first, *others = (
            front(command, files, keywords, where)
            for front in (in_python, by_the_command)
            for where in ([], [EVERYTHING])
        )
        check(first, truth)
        assert all(numbers(other) == numbers(first) for other in others)


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=8, phases=[Phase.generate])
@given(seed=st.integers(0, 10**6))
def test_the_accounts_of_more_histories(tmp_path_factory, form, seed):
    truth = Truth.drawn(seed)
    files, keywords = written(form, truth, tmp_path_factory.mktemp("form"))
    check_downtime(kingpost.measure_downtime(files, **keywords).to_dict(), truth)
