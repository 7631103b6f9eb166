"""The demo: each question in turn, asked of one simulated utility whose truth is known."""

from collections.abc import Callable
from functools import partial
from typing import Any

from kingpost.failures.critical.api import find_critical
from kingpost.failures.critical.examination import examining_once
from kingpost.failures.downtime.api import measure_downtime
from kingpost.failures.explain.api import explain_incident
from kingpost.failures.harden.api import choose_hardening
from kingpost.failures.risk.api import estimate_risk
from kingpost.recovery.allocate.api import allocate_effort
from kingpost.recovery.forecast.api import forecast
from kingpost.recovery.metrics.api import measure_resilience
from kingpost.runtime import progress
from kingpost.simulate.utility import CRITICAL, Utility, simulate_utility


def run_demo(seed: int, jobs: int | None) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """Each command's result by its name, and how the components named compare with the truth."""
    analyses, results = _analyses(simulate_utility(seed)), dict[str, Any]()
    with examining_once():
        for name, analyse in analyses.items():
            progress.advance("Questions answered", len(results), len(analyses))
            results[name] = analyse(seed=seed, jobs=jobs)
    named = results["critical"].named
    return results, {
        "critical": list(CRITICAL),
        "found": [name for name in CRITICAL if name in named],
        "missed": [name for name in CRITICAL if name not in named],
        "wrongly_named": [name for name in named if name not in CRITICAL],
    }


def _analyses(utility: Utility) -> dict[str, Callable[..., Any]]:
    log, stops, storms, plan = utility
    hourly: dict[str, Any] = {"failure": "down", "time": "time", "unit": "station"}
    daily: dict[str, Any] = {"performance": "customers out", "time": "date", "event": "event"}
    daily |= {"lower_is_better": True, "baseline": 0}
    last = stops[stops.cause == "bearing"].nlargest(1, "start").iloc[0]
    station = log[log.station == last.station].drop(columns="station")
    calm = station[(station.time < last.start) & (station.down == 0) & (station.vibration < 3)]
    return {
        "downtime": partial(
            measure_downtime,
            stops,
            tag="cause",
            on="start",
            off="end",
            unit="station",
            fleet=log.station.nunique(),
            since=log.time.min(),
            until=stops.end.clip(lower=log.time.max()).max(),
        ),
        "critical": partial(find_critical, log, **hourly),
        "explain": partial(
            explain_incident,
            station,
            time="time",
            at=last.start,
            until=last.end,
            symptom="down",
            normal=calm,
        ),
        "risk": partial(estimate_risk, log, **hourly, within="1d"),
        "harden": partial(choose_hardening, log, **hourly, count=3),
        "metrics": partial(measure_resilience, storms, **daily),
        "forecast": partial(forecast, storms, **daily, future=plan),
        "allocate": partial(
            allocate_effort,
            storms,
            **daily,
            efforts={"crews": 2.5, "spending": 1},
            budget=80,
        ),
    }
