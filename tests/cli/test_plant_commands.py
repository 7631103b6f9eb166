import json
import os
import subprocess
import sys

import pytest


def test_help_imports_no_heavy_library():
    run = [sys.executable, "-X", "importtime", "-m", "kingpost", "critical", "--help"]
    done = subprocess.run(run, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "numba", "scipy", "sklearn", "matplotlib", "duckdb"}


def test_from_a_simulated_file_to_a_budget(command, tmp_path):
    command("simulate", "standby", "--out", "log.csv", "--components", 30, "--set", "chance=0.008")
    truth = json.loads((tmp_path / "log.truth.json").read_text())
    (tmp_path / "parts.csv").write_text("signal,component\nC1,Feed pump\nC6,Feed pump\n")
    (tmp_path / "costs.csv").write_text("Component;Cost\nFeed pump;1200,50\nC2;900\nC7;300\n")
    log = [
        "log.csv",
        "--failure",
        "failure",
        "--time",
        "time",
        "--components",
        "parts.csv",
        "--json",
    ]

    found = json.loads(command("critical", *log).stdout)["components"]
    plan = json.loads(command("harden", *log, "--costs", "costs.csv", "--budget", 1600).stdout)

    expected = {*truth["critical"], "Feed pump"} - {"C1", "C6"}
    assert {part["name"] for part in found if part["critical"]} == expected
    assert all(isinstance(part["birnbaum"], float) for part in found)
    assert (set(plan["chosen"]), plan["cost"]) == ({"Feed pump", "C7"}, 1500.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", "papr", "--out", "x.csv"], "Did you mean 'paper'"),
        (["simulate", "paper", "--out", "x.doc"], ".csv or .parquet"),
        (["critical", "absent.csv", "--failure", "y"], "absent.csv"),
    ],
)
def test_a_fault_is_one_message_and_status_2(command, arguments, message):
    done = command(*arguments, status=2)
    assert message in done.stderr
    assert done.stdout == ""


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_ctrl_c_does_not_wait_for_the_fits_in_hand(tmp_path):
    script = """
import os, signal, sys, threading
from kingpost import cli
from kingpost.bart import selection
signal.signal(signal.SIGINT, signal.default_int_handler)
def never_ends(*_):
    os.kill(os.getpid(), signal.SIGINT)
    threading.Event().wait()
selection._proportions = never_ends
cli.main()
"""
    (tmp_path / "log.csv").write_text("x,y\n" + "0,0\n1,1\n1,0\n" * 20)
    arguments = ["critical", "log.csv", "--failure", "y", "--method", "published", "--jobs", "2"]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=tmp_path, capture_output=True, timeout=120
    )
    assert done.returncode == 130
    assert b"Traceback" not in done.stderr


def test_the_report_is_written_even_if_nobody_reads_the_output(tmp_path):
    (tmp_path / "curve.csv").write_text("t,y\n1,9\n2,9\n3,4\n4,7\n5,9\n6,9\n")
    run = [sys.executable, "-m", "kingpost", "metrics", "curve.csv", "--performance", "y"]
    with subprocess.Popen([*run, "--out", "out"], cwd=tmp_path, stdout=subprocess.PIPE) as child:
        child.stdout.close()
    assert (tmp_path / "out" / "report.html").exists()
