"""`kingpost demo`"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import kingpost
from kingpost.cli.common import terminal
from kingpost.cli.common.analysis import Analysis
from kingpost.runtime import progress
from kingpost.runtime.text import in_words

if TYPE_CHECKING:
    from kingpost.simulate.utility import Utility

_SETTING = "A water utility has twelve pumping stations, and a network that storms hit."
_STORY = {
    "downtime": f"{_SETTING} What have the stations' stops cost?",
    "critical": "Operators blame whatever failed last. What is really behind the stops?",
    "explain": "What happened before the last stop that was put down to a bearing?",
    "risk": "Which station is likely to stop in the next day?",
    "harden": "There is money to fix three things. Which?",
    "metrics": "How bad have the storms been?",
    "forecast": "Another has just struck. When will it be cleared?",
    "allocate": "For the next one, how should a budget of 80 be split between crews and spending?",
}
_ROWS_SHOWN = 5


class Demo(Analysis):
    """Follow a simulated utility from its downtime to its recovery from a storm.

    The report goes into the folder kingpost-demo, unless --out names another.

    Example: kingpost demo
    """

    def __post_init__(self) -> None:
        from kingpost.failures.critical.examination import examining_once
        from kingpost.simulate.utility import CRITICAL, simulate_utility

        self.out, results = self.out or Path("kingpost-demo"), dict[str, Any]()
        with self.working(list(_STORY)), examining_once():
            for name, analyse in _analyses(simulate_utility(self.seed)).items():
                progress.advance("Questions answered", len(results), len(_STORY))
                results[name] = analyse(seed=self.seed, jobs=self.jobs)
        named = results["critical"].named
        truth = {
            "critical": list(CRITICAL),
            "found": [name for name in CRITICAL if name in named],
            "missed": [name for name in CRITICAL if name not in named],
            "wrongly_named": [name for name in named if name not in CRITICAL],
        }
        try:
            if self.as_json:
                document = {name: result.to_dict() for name, result in results.items()}
                print(json.dumps(document | {"truth": truth}, indent=2, allow_nan=False))
            else:
                for name, result in results.items():
                    terminal.print_heading(f"kingpost {name}", _STORY[name])
                    terminal.print_brief(result, _ROWS_SHOWN)
                terminal.print_heading("Against the truth", _preface(truth))
                terminal.print_heading("Next", "Start on a file of your own: kingpost inspect FILE")
        finally:
            self.write(list(results.values()), f"{_SETTING} {_preface(truth)}")


def _analyses(utility: "Utility") -> dict[str, Callable[..., Any]]:
    log, stops, storms, plan = utility
    hourly: dict[str, Any] = {"failure": "down", "time": "time", "unit": "station"}
    daily: dict[str, Any] = {"performance": "customers out", "time": "date", "event": "event"}
    daily |= {"lower_is_better": True, "baseline": 0}
    last = stops[stops.cause == "bearing"].nlargest(1, "start").iloc[0]
    station = log[log.station == last.station].drop(columns="station")
    calm = station[(station.time < last.start) & (station.down == 0) & (station.vibration < 3)]
    return {
        "downtime": partial(
            kingpost.measure_downtime,
            stops,
            tag="cause",
            on="start",
            off="end",
            unit="station",
            fleet=log.station.nunique(),
            since=log.time.min(),
            until=stops.end.clip(lower=log.time.max()).max(),
        ),
        "critical": partial(kingpost.find_critical, log, **hourly),
        "explain": partial(
            kingpost.explain_incident,
            station,
            time="time",
            at=last.start,
            until=last.end,
            symptom="down",
            normal=calm,
        ),
        "risk": partial(kingpost.estimate_risk, log, **hourly, within="1d"),
        "harden": partial(kingpost.choose_hardening, log, **hourly, count=3),
        "metrics": partial(kingpost.measure_resilience, storms, **daily),
        "forecast": partial(kingpost.forecast, storms, **daily, future=plan),
        "allocate": partial(
            kingpost.allocate_effort,
            storms,
            **daily,
            efforts={"crews": 2.5, "spending": 1},
            budget=80,
        ),
    }


def _preface(truth: dict[str, list[str]]) -> str:
    missed = f", missed {in_words(truth['missed'])}," if truth["missed"] else ""
    return (
        "The utility is simulated, so the truth is known. Kingpost found "
        f"{len(truth['found'])} of the {len(truth['critical'])} components that are really "
        f"critical{missed} and wrongly named {in_words(truth['wrongly_named']) or 'none'}."
    )
