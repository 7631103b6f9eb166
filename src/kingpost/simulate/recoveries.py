"""Recovery curves whose shocks, repair law and true metrics are known.

Each day a shock takes a share of what still works, and repair removes a share of the damage. The
repair rate rises with crews and with spending, each with diminishing returns.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kingpost.runtime.analysis import check_seed
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError

SCENARIOS = {
    "recovery": "Storms of all four shapes, repaired by crews and spending",
    "recovery-v": "A sharp fall and a prompt recovery",
    "recovery-u": "A long shock, and a time at the bottom before repair takes hold",
    "recovery-l": "A sharp fall, most of which is never regained",
    "recovery-w": "A second shock during the recovery from the first",
    "recovery-triage": "Worse shocks drew more effort, so that effort seems to do harm",
    "recovery-futile": "Worse shocks drew more effort, and effort has no effect",
}

_MAX_ROWS = 2_000_000
_MIN_DAYS = 20
_MOST_CREWS, _MOST_SPENDING = 40.0, 100.0
_NOISE = 0.003
_FIRST_DAY = pd.Timestamp("2000-01-01")
_EVENTS_IN_TURN = 100  # Later events share dates with earlier ones, as regions would.


@dataclass(frozen=True)
class RepairLaw:
    """The daily rate is unaided + crews × √(crews sent) + spending × log(1 + spent / 10)."""

    unaided: float = 0.02
    crews: float = 0.028
    spending: float = 0.016

    def rate(self, crews: ArrayLike, spending: ArrayLike) -> Floats:
        by_crews = self.crews * np.sqrt(crews)
        by_spending = self.spending * np.log1p(np.divide(spending, 10))
        return np.asarray(self.unaided + by_crews + by_spending)


@dataclass(frozen=True, eq=False)
class Storm:
    """All of an event that effort does not change."""

    shape: str
    shock: Floats
    """(days,) The share of what still works that is lost on each day."""
    ease: Floats
    """(days,) Multiplies the repair rate: access, weather and luck. The data does not show it."""
    lasting: float
    """The share of damage that is never repaired."""

    def performance(self, rate: ArrayLike) -> Floats:
        """The curve, free of measurement error, under this repair rate or one for each day."""
        left = np.exp(-self.ease * np.asarray(rate))
        curve = np.empty(len(self.shock))
        repairable = permanent = 0.0
        for day, shock in enumerate(self.shock):
            repairable *= left[day]
            damage = shock * (1 - repairable - permanent)
            repairable += damage * (1 - self.lasting)
            permanent += damage * self.lasting
            curve[day] = 1 - repairable - permanent
        return curve


@dataclass(frozen=True, eq=False)
class Recoveries:
    """Simulated recovery curves, and the truth about them."""

    data: pd.DataFrame
    """Columns event, date, performance, shock, crews and spending."""
    truth: dict[str, Any]
    """The scenario, and each event's shocks and restoration times."""
    law: RepairLaw
    """How fast effort repairs."""
    storms: dict[str, Storm]
    """What it takes to run each again under other effort."""

    def rerun(self, event: str, crews: ArrayLike, spending: ArrayLike) -> Floats:
        """Give an event's true curve under other efforts.

        Parameters
        ----------
        event
            Its name in `data`.
        crews, spending
            One amount for all days, or one for each.
        """
        return self.storms[event].performance(self.law.rate(crews, spending))


def simulate_recoveries(
    scenario: str = "recovery", *, seed: int = 0, events: int = 24, days: int = 45
) -> Recoveries:
    """Simulate daily recovery curves whose shocks and repair law are known. Their baseline is 1.

    Parameters
    ----------
    scenario
        ``"recovery"`` for all shapes; ``"recovery-v"``, ``-u``, ``-l`` or ``-w`` for one;
        ``-triage`` if worse shocks drew more effort; ``-futile`` if that effort also has no effect.
    seed
        The same seed gives the same curves.
    events, days
        How many curves, and the length of each.

    Returns
    -------
    Recoveries

    Examples
    --------
    >>> import kingpost
    >>> kingpost.simulate_recoveries("recovery-w", events=2, days=30).data.shape
    (60, 6)
    """
    check_seed(seed)
    _check(scenario, events, days)
    kind = scenario.partition("-")[2]
    triage = kind in ("triage", "futile")
    shapes = "V" if triage else kind.upper() or "VULW"
    law = RepairLaw(0.15, 0.0, 0.0) if kind == "futile" else RepairLaw()
    frames, facts, storms = [], [], {}
    for number, rng in enumerate(np.random.default_rng(seed).spawn(events)):
        name = f"storm_{number + 1:0{len(str(events))}}"
        severity = rng.uniform()
        storm = storms[name] = _storm(rng, shapes[number % len(shapes)], severity, days)
        crews, spending = (
            np.round(most * _effort(rng, storm, severity if triage else None))
            for most in (_MOST_CREWS, _MOST_SPENDING)
        )
        curve = storm.performance(law.rate(crews, spending))
        first = _FIRST_DAY + pd.Timedelta(days=number % _EVENTS_IN_TURN * (days + 15))
        dates = pd.date_range(first, periods=days)
        columns = {
            "event": name,
            "date": dates,
            "performance": np.clip(curve + rng.normal(0, _NOISE, days), 0, 1).round(5),
            "shock": storm.shock,
            "crews": crews,
            "spending": spending,
        }
        frames.append(pd.DataFrame(columns))
        facts.append({"event": name, "shape": storm.shape, **_facts(storm, curve, dates)})
    truth = {
        "scenario": scenario,
        "seed": int(seed),
        "baseline": 1.0,
        "noise": _NOISE,
        "efforts": ["crews", "spending"],
        "repair_law": asdict(law),
        "events": facts,
    }
    return Recoveries(pd.concat(frames, ignore_index=True), truth, law, storms)


def _check(scenario: str, events: int, days: int) -> None:
    if scenario not in SCENARIOS:
        raise InputError(f"There is no scenario {scenario!r}. Choose from {', '.join(SCENARIOS)}.")
    if events < 1 or not _MIN_DAYS <= days <= 500 or events * days > _MAX_ROWS:
        raise InputError(
            f"Ask for one event or more, of {_MIN_DAYS} to 500 days each, "
            f"and at most {_MAX_ROWS:,} rows in all."
        )


def _storm(rng: np.random.Generator, shape: str, severity: float, days: int) -> Storm:
    shock = np.zeros(days)

    def strike(day: int, length: int, depth: float) -> None:
        shock[day : day + length] = round(1 - (1 - depth) ** (1 / length), 4)

    onset = int(rng.integers(3, 6))
    depth = 0.15 + 0.6 * severity
    strike(onset, int(rng.integers(4, 7) if shape == "U" else rng.integers(1, 3)), depth)
    if shape == "W":
        strike(onset + int(rng.integers(8, 13)), 2, depth * rng.uniform(0.6, 0.9))
    ease = rng.lognormal(0, 0.08) * rng.lognormal(0, 0.15, days)
    if shape == "U":
        ease *= 0.5 + 0.5 * np.tanh((np.arange(days) - onset - rng.uniform(10, 14)) / 3)
    return Storm(shape, shock, ease, rng.uniform(0.6, 0.8) if shape == "L" else 0.0)


def _effort(rng: np.random.Generator, storm: Storm, severity: float | None) -> Floats:
    """A share of the most that can be sent: none before the shock, then revised every five days."""
    days = len(storm.shock)
    usual = rng.uniform(0.05, 0.8) if severity is None else 0.1 + 0.65 * severity
    revisions = np.repeat(rng.lognormal(0, 0.35, days // 5 + 2), 5)[rng.integers(5) :][:days]
    started = np.cumsum(storm.shock) > 0
    return np.asarray(np.minimum(usual * rng.lognormal(0, 0.2) * revisions, 1) * started)


def _facts(storm: Storm, curve: Floats, dates: pd.DatetimeIndex) -> dict[str, Any]:
    depth = 1 - curve.min()

    def regained(share: float) -> str | None:
        back = (curve >= 1 - (1 - share) * depth) & (np.arange(len(curve)) > curve.argmin())
        return dates[back.argmax()].isoformat() if back.any() else None

    return {
        "start": dates[np.flatnonzero(storm.shock)[0] - 1].isoformat(),
        "trough": dates[int(curve.argmin())].isoformat(),
        "regained_50": regained(0.5),
        "regained_90": regained(0.9),
        "depth": float(depth),
        "loss": float(np.trapezoid(1 - curve)),
        "performance": curve.round(5).tolist(),
    }
