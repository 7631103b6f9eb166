"""`kingpost demo`"""

import json
from pathlib import Path
from typing import Any

import kingpost
from kingpost.cli.common import terminal
from kingpost.cli.common.analysis import Analysis
from kingpost.runtime.text import in_words

_COMMANDS = "critical", "harden", "metrics", "forecast", "allocate"
_DAYS_AHEAD = 36


class Demo(Analysis):
    """Try both jobs on simulated data.

    The report goes into the folder kingpost-demo, unless --out names another.

    Example: kingpost demo
    """

    def __post_init__(self) -> None:
        self.out = self.out or Path("kingpost-demo")
        with self.working(_COMMANDS):
            results, truth = _analyse(self.seed, self.jobs)
        preface = _preface(truth)
        try:
            if self.as_json:
                document = {name: result.to_dict() for name, result in results.items()}
                print(json.dumps(document | {"truth": truth}, indent=2, allow_nan=False))
            else:
                for name, result in results.items():
                    terminal.print_heading(f"kingpost {name}")
                    terminal.print_result(result, most_tables=1)
                terminal.print_heading("Against the truth", preface)
        finally:
            self.write(list(results.values()), preface)


def _analyse(seed: int, jobs: int | None) -> tuple[dict[str, Any], dict[str, list[str]]]:
    plant = kingpost.simulate_plant("logic", seed=seed, components=40)
    storms = kingpost.simulate_recoveries("recovery-triage", seed=seed)
    common: dict[str, Any] = {"seed": seed, "jobs": jobs}
    log = {"data": plant.data, "failure": "failure", "time": "time", **common}
    curves = {"performance": "performance", "time": "date", "event": "event", **common}
    # The last storm is still going on: its later rows are only a plan.
    so_far, plan = storms.data[:-_DAYS_AHEAD], storms.data[-_DAYS_AHEAD:]
    efforts = {"crews": 2.5, "spending": 1}
    results: dict[str, Any] = {
        "critical": kingpost.find_critical(**log),
        "harden": kingpost.choose_hardening(**log, count=3),
        "metrics": kingpost.measure_resilience(storms.data, **curves, baseline=1.0),
        "forecast": kingpost.forecast(so_far, **curves, future=plan.drop(columns="performance")),
        "allocate": kingpost.allocate_effort(storms.data, **curves, efforts=efforts, budget=80),
    }
    critical, named = plant.truth["critical"], results["critical"].named
    return results, {
        "critical": critical,
        "found": [name for name in critical if name in named],
        "missed": [name for name in critical if name not in named],
        "wrongly_named": [name for name in named if name not in critical],
    }


def _preface(truth: dict[str, list[str]]) -> str:
    missed = f", missed {in_words(truth['missed'])}," if truth["missed"] else ""
    return (
        "The plant and the storms are simulated, so the truth is known. Kingpost found "
        f"{len(truth['found'])} of the {len(truth['critical'])} components that are really "
        f"critical{missed} and wrongly named {in_words(truth['wrongly_named']) or 'none'}."
    )
