"""How much of the best plan's gain over an even split `allocate` gets, checked by intervention.

Each history is planned for, and then rerun under the plan, an even split and every plan on a grid.
A refusal counts as the even split. Run as `python -m benchmarks.allocation [SEEDS]`.
"""

import sys
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from kingpost.recovery.allocate.api import allocate_effort
from kingpost.simulate.recoveries import simulate_recoveries

DAYS, ONSET = 45, 4
MOST = np.array([40.0, 100.0])
COLUMNS = {"performance": "performance", "time": "date", "event": "event"}

# Speeds of repair, given each effort as a share of its most.
RETURNS = {
    "roots": lambda a, b: 0.02 + 0.2 * a**0.5 + 0.07 * b**0.5,
    "logs": lambda a, b: 0.02 + 0.025 * np.log1p(8 * a) + 0.075 * np.log1p(8 * b),
    "saturating": lambda a, b: 0.02 + 0.22 * -np.expm1(-2.5 * a) + 0.07 * -np.expm1(-3 * b),
    "product": lambda a, b: 0.3 * (a + 0.02) ** 0.6 * (b + 0.02) ** 0.2,
    "first only": lambda a, b: 0.03 + 0.22 * a**0.5 + 0 * b,
    "neither": lambda a, b: 0.14 + 0 * a,
}


@dataclass(frozen=True)
class World:
    """Recoveries that share no code with `kingpost simulate`."""

    returns: str = "roots"
    order: float = 1.0
    """1 repairs a share of what is left, 0 a fixed amount."""
    policy: str = "triage"
    """What draws effort: chance, the shock's depth, the last reading, or hidden trouble."""
    varies: bool = True
    noise: float = 0.005
    drag: float = 0.0
    """How much slower deeper shocks are to repair."""
    lag: int = 0
    lead_in: bool = True
    events: int = 40

    def history(self, seed):
        """The table, and a function that gives the true curves under steady efforts."""
        rng = np.random.default_rng(seed)
        severity, trouble = rng.uniform(size=(2, self.events))
        ease = np.exp(-self.drag * (severity - 0.5) + rng.normal(0, 0.1, self.events))
        ease *= np.exp(-0.8 * (trouble - 0.5) * (self.policy == "hidden"))
        luck = ease * rng.lognormal(0, 0.15, (DAYS, self.events))
        errors = rng.normal(0, self.noise, luck.shape)
        draw = {"triage": severity, "hidden": trouble}.get(self.policy)
        usual = rng.uniform(0.05, 0.9, (2, self.events)) if draw is None else 0.1 + 0.55 * draw
        usual = usual * rng.lognormal(0, 0.35, (2, self.events))
        changes = rng.lognormal(0, 0.4 * self.varies, (DAYS // 3, 2, self.events)).repeat(3, axis=0)

        def run(choose):
            left, sent = np.zeros(luck.shape), np.zeros((DAYS, 2, self.events))
            left[ONSET] = 0.15 + 0.6 * severity
            for day in range(ONSET, DAYS):
                sent[day] = choose(day, left[day - 1] + errors[day - 1])
                if day > ONSET:
                    speed = luck[day] * RETURNS[self.returns](*sent[max(day - self.lag, ONSET)])
                    repair = speed * left[day - 1] ** self.order * 0.25 ** (1 - self.order)
                    left[day] = np.maximum(left[day - 1] - repair, 0)
            return left, sent

        def as_it_was(day, reading):
            level = 0.08 + np.maximum(reading, 0) if self.policy == "feedback" else usual
            return np.clip(level * changes[day], 0.02, 1)

        left, sent = run(as_it_was)
        table = pd.DataFrame(
            {
                "event": np.tile(np.arange(self.events), DAYS),
                "date": np.repeat(np.arange(DAYS), self.events),
                "performance": (1 - left - errors).ravel(),
                "crews": sent[:, 0].ravel() * MOST[0],
                "spending": sent[:, 1].ravel() * MOST[1],
            }
        )
        table = table[table.date >= (0 if self.lead_in else ONSET)]
        return table, lambda plan: 1 - run(lambda *_: (np.array(plan) / MOST)[:, None])[0]


@dataclass(frozen=True)
class Simulated:
    scenario: str

    def history(self, seed):
        simulated = simulate_recoveries(self.scenario, seed=seed)
        return (
            simulated.data,
            lambda plan: np.array([simulated.rerun(name, *plan) for name in simulated.storms]).T,
        )


STEADY = World(varies=False)
EFFECTIVE = {
    "`recovery`": Simulated("recovery"),
    "`recovery-triage`": Simulated("recovery-triage"),
    "Roots, effort by chance": World(policy="chance"),
    "Roots, one amount an event": STEADY,
    "Logs, deep shocks drag, one amount an event": replace(STEADY, returns="logs", drag=1.5),
    "Saturating, fixed repairs a day": World("saturating", order=0),
    "Logs, fixed repairs a day, one amount an event": replace(STEADY, returns="logs", order=0),
    "Product, two days' lag": World("product", order=0.5, lag=2),
    "Noisy, effort follows readings": World(policy="feedback", noise=0.02),
    "Unrecorded trouble draws effort": World(policy="hidden"),
    "Records start at the trough": World("logs", lead_in=False),
    "Twelve events": World(events=12),
    "Spending has no effect": World("first only"),
}
FUTILE = {
    "`recovery-futile`": Simulated("recovery-futile"),
    "Deep shocks drag, one amount an event": replace(STEADY, returns="neither", drag=1.5),
    "Deep shocks go faster, fixed repairs a day": World("neither", order=0, drag=-1),
    "Noisy, effort follows readings": World("neither", policy="feedback", noise=0.02),
    "Unrecorded trouble draws effort": World("neither", policy="hidden"),
    "Eight events": replace(STEADY, returns="neither", events=8),
}
COSTS, BUDGET = {"crews": 2.5, "spending": 1.0}, 80.0


def intervene(world, seed):
    """The result, its true gain over an even split, and the best gain within the same limits."""
    table, rerun = world.history(seed)
    result = allocate_effort(table, **COLUMNS, efforts=COSTS, budget=BUDGET)
    shares = np.linspace(0, 1, 101)
    plans = np.c_[shares, 1 - shares] * BUDGET / list(COSTS.values())
    repairing = table[(table.performance < 0.9) & (table.crews > 0)][list(COSTS)]
    seen = np.all(plans >= repairing.min().to_numpy(), axis=1)

    def kept(plan):
        return rerun(plan).sum(axis=0).mean()

    even = kept(plans[50])
    gain = kept(list(result.plan.values())) - even if result.plan else 0.0
    return result, gain, max(map(kept, plans[seen])) - even


def naive_slope(table):
    """Of each event's loss on its mean crews: positive if crews seem to do harm."""
    events = table.groupby("event")
    return np.polyfit(events.crews.mean(), 1 - events.performance.mean(), 1)[0]


def main(seeds):
    rows = []
    for name, world in EFFECTIVE.items():
        results, gains, bests = zip(*(intervene(world, seed) for seed in seeds), strict=True)
        promised = [(r.options.iloc[1], g) for r, g in zip(results, gains, strict=True) if r.plan]
        rows.append(
            {
                "History": name,
                "Naive fit sees harm": sum(naive_slope(world.history(s)[0]) > 0 for s in seeds),
                "Plans": len(promised),
                "Share of best gain": sum(gains) / sum(bests),
                "Gain in its 95% range": sum(o.lower_95 <= g <= o.upper_95 for o, g in promised),
                "Mean gain": np.mean([g for _, g in promised]),
                "Mean width of the range": np.mean([o.upper_95 - o.lower_95 for o, _ in promised]),
            }
        )
    print_table(rows)
    print_table(
        [
            {
                "No effort works": name,
                "Plans": sum(bool(intervene(world, s)[0].plan) for s in seeds),
            }
            for name, world in FUTILE.items()
        ]
    )


if __name__ == "__main__":
    main(range(100, 100 + (int(sys.argv[1]) if len(sys.argv) > 1 else 10)))
