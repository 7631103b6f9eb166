"""Choose efforts for a budget, and play out what they would do."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from kingpost.recovery.effort.law import Law, Parameters, advance, hidden_shortfall, noise_scales
from kingpost.recovery.effort.records import Present
from kingpost.runtime.arrays import Floats

_MOST_STEPS = 200


@dataclass(frozen=True, eq=False)
class Planner:
    law: Law
    draws: Parameters
    costs: Floats
    least: Floats
    most: Floats

    def best(self, budget: float) -> Floats:
        """The fastest plan within the budget. It has the least loss, whatever the shortfall."""
        room = self.most - self.least
        prices, spare = self.costs * room, budget - self.costs @ self.least
        if spare >= prices.sum() or spare <= 0:
            return self.most if spare > 0 else self.least

        def slowness(shares: Floats) -> float:
            response = self.law.response(self.draws, (self.least + shares * room)[:, None])
            return -float(np.clip(response, -3, 3).mean())

        within: Any = {"type": "ineq", "fun": lambda shares: 1 - prices @ shares / spare}
        shares: Floats = minimize(
            slowness,
            np.full(len(room), spare / prices.sum()),
            method="SLSQP",
            bounds=[(0, 1)] * len(room),
            constraints=within,
            options={"ftol": 1e-10},
        ).x.round(9)
        overspent = float(prices @ shares / spare)
        return np.asarray(self.least + room * shares / max(1.0, overspent))


def even_split(budget: float, costs: Floats, least: Floats, most: Floats) -> Floats:
    """The same money for each effort, as far as its limits allow."""
    shares = np.sort(np.r_[costs * least, costs * most])
    spent = np.clip(shares[:, None], costs * least, costs * most).sum(axis=1)
    return np.asarray(np.clip(np.interp(budget, spent, shares) / costs, least, most))


@dataclass(frozen=True, eq=False)
class Scenarios:
    """The simulated events on which plans are tried: (draws, cases) each, in the law's units."""

    law: Law
    draws: Parameters
    shortfall: Floats
    size: Floats
    lasting: Floats
    """The shortfall that repair does not reach."""
    log_pace: Floats
    """The sum of the setting and the random effect."""
    age: Floats
    """Negative while repair has yet to take hold."""
    seed: int
    baseline: Floats
    """(cases,) In the curves' own units."""

    def paths(self, efforts: Floats, horizon: float) -> tuple[Floats, Floats]:
        """Times, and (times, draws, cases) shortfalls. All plans use common random numbers."""
        p, rng = self.draws, np.random.default_rng(self.seed)
        usual = np.median(self.law.segments.dt[self.law.segments.active])
        times = np.linspace(0, horizon, int(np.clip(round(horizon / usual), 1, _MOST_STEPS)) + 1)
        log_pace = self.log_pace + p.pace + self.law.response(p, efforts[:, None])
        drift = noise_scales(p, self.size)[1]
        paths = [np.maximum(self.shortfall + hidden_shortfall(p), 0)]
        for time in times[1:]:
            dt = np.clip(self.age + time, 0, times[1])
            ageing = p.ageing * np.log1p(np.maximum(self.age + time - dt / 2, 0))
            luck, nudge = rng.standard_normal((2, *log_pace.shape))
            pace = log_pace + ageing + np.minimum(np.exp(p.pace_noise), 1) * luck
            ahead = advance(p, paths[-1], pace, dt)[0]
            paths.append(np.maximum(ahead + (ahead > 1e-3) * drift * np.sqrt(dt) * nudge, 0))
        return times, np.array(paths) + self.lasting

    def losses(self, plans: Floats, horizon: float) -> Floats:
        """Return the (plans, draws) mean loss over the cases under the (plans, efforts)."""
        paths = (self.paths(plan, horizon) for plan in plans)
        return np.array([np.trapezoid(path, times, axis=0).mean(axis=1) for times, path in paths])


def past_events(law: Law, vectors: Floats, rng: np.random.Generator, cases: int) -> Scenarios:
    """Simulate events like those on record, each from its trough with a new random effect."""
    p, segments = law.unpack(vectors), law.segments
    which = np.resize(rng.permutation(len(segments.segments)), cases)
    random_effect = np.exp(p.random_effect_sd) * rng.standard_normal((len(vectors), cases))
    setting = p.setting @ law.mean_settings[:, which]
    size = segments.shortfall[0, which]
    lasting = np.array([c.baseline - c.ceiling for c in segments.segments])[which] / segments.depth
    age = -np.array([c.wait for c in segments.segments])[which] / segments.span
    baseline = np.array([c.baseline for c in segments.segments])[which]
    return Scenarios(
        law,
        p,
        size + 0 * random_effect,
        size,
        lasting,
        setting + random_effect,
        age,
        _seed(rng),
        baseline,
    )


def present_event(
    law: Law, vectors: Floats, rng: np.random.Generator, cases: int, present: Present
) -> Scenarios:
    """Simulate an event under way, with the random effect that its segment so far suggests."""
    p, segments = law.unpack(vectors), law.segments
    shape = len(vectors), cases
    shortfall, baseline = present.shortfall / segments.depth, np.array([present.baseline])
    if (segment := present.segment) is None:
        scenarios = past_events(law, vectors, rng, cases)
        # Events of about its size say what setting, wait and lasting damage to expect.
        near = np.argsort(np.abs(np.log((scenarios.size + scenarios.lasting) / shortfall)))
        near = np.resize(near[: max(cases // 3, 1)], cases)
        lasting = shortfall * (scenarios.lasting / (scenarios.size + scenarios.lasting))[near]
        left = shortfall - lasting
        start, log_pace = left + np.zeros(shape), scenarios.log_pace[:, near]
        return Scenarios(
            law, p, start, left, lasting, log_pace, scenarios.age[near], _seed(rng), baseline
        )
    _, random_effect, _, _, variance = np.array(law.last_state(vectors))[..., [segment]]
    random_effect = random_effect + np.sqrt(np.maximum(variance, 0)) * rng.standard_normal(shape)
    size, record = segments.shortfall[0, [segment]], segments.segments[segment]
    lasting = np.array([record.baseline - record.ceiling]) / segments.depth
    start = shortfall - lasting + noise_scales(p, size)[0] * rng.standard_normal(shape)
    log_pace = p.setting @ law.mean_settings[:, [segment]] + random_effect
    age = np.array([present.age / segments.span])
    return Scenarios(law, p, start.clip(0), size, lasting, log_pace, age, _seed(rng), baseline)


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))
