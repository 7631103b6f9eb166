"""`kingpost demo`"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from kingpost.cli import terminal
from kingpost.cli.run import Run

_COMMANDS = "critical", "harden", "metrics", "forecast", "allocate"
_DAYS_AHEAD = 36


def demo(run: Run) -> None:
    """Try both jobs on simulated data.

    The report goes into the folder kingpost-demo, unless --out names another.

    Example: kingpost demo
    """
    run = replace(run, out=run.out or Path("kingpost-demo"))
    with run.working(_COMMANDS):
        results, truth = _analyse(run.seed, run.jobs)
    preface = _preface(truth)
    try:
        if run.as_json:
            document = {name: result.to_dict() for name, result in results.items()}
            print(json.dumps(document | {"truth": truth}, indent=2, allow_nan=False))
        else:
            for name, result in results.items():
                terminal.print_heading(f"kingpost {name}")
                terminal.print_result(result, most_tables=1)
            terminal.print_heading("Against the truth", preface)
    finally:
        run.write(list(results.values()), preface=preface)


def _analyse(seed: int, jobs: int | None) -> tuple[dict[str, Any], dict[str, list[str]]]:
    import kingpost

    plant = kingpost.simulate_plant("logic", seed=seed, components=40)
    storms = kingpost.simulate_recoveries("recovery-triage", seed=seed)
    common = {"seed": seed, "jobs": jobs}
    log = {"data": plant.data, "failure": "failure", "time": "time", **common}
    curves = {"data": storms.data, "performance": "performance", "time": "date", "event": "event"}
    # The last storm is still going on: its later rows are only a plan.
    so_far, to_come = (
        storms.data[:-_DAYS_AHEAD],
        storms.data[-_DAYS_AHEAD:].drop(columns="performance"),
    )
    results = {
        "critical": kingpost.find_critical(**log),
        "harden": kingpost.choose_hardening(**log, count=3),
        "metrics": kingpost.measure_resilience(**curves, **common, baseline=1.0),
        "forecast": kingpost.forecast(**curves | {"data": so_far}, **common, future=to_come),
        "allocate": kingpost.allocate_effort(
            **curves, **common, efforts={"crews": 2.5, "spending": 1}, budget=80
        ),
    }
    critical, named = plant.truth["critical"], results["critical"].named
    return results, {
        "critical": critical,
        "found": [name for name in critical if name in named],
        "missed": [name for name in critical if name not in named],
        "wrongly_named": [name for name in named if name not in critical],
    }


def _preface(truth: dict[str, list[str]]) -> str:
    from kingpost.runtime.text import in_words

    missed = f", missed {in_words(truth['missed'])}," if truth["missed"] else ""
    return (
        "The plant and the storms are simulated, so the truth is known. Kingpost found "
        f"{len(truth['found'])} of the {len(truth['critical'])} components that are really "
        f"critical{missed} and wrongly named {in_words(truth['wrongly_named']) or 'none'}."
    )
