"""Choose efforts for a budget, and play out what they would do."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from kingpost.curves.noise import Floats
from kingpost.recovery.allocate.law import Law, Parameters, advance, noise_scales
from kingpost.recovery.allocate.records import Present

_MOST_STEPS = 200


@dataclass(frozen=True, eq=False)
class Planner:
    law: Law
    draws: Parameters
    costs: Floats
    least: Floats
    most: Floats

    def best(self, budget: float) -> Floats:
        """Whatever the shortfall, the fastest plan is also the one with the least loss."""
        room = self.most - self.least
        prices, spare = self.costs * room, budget - self.costs @ self.least
        if spare >= prices.sum() or spare <= 0:
            return self.most if spare > 0 else self.least

        def slowness(shares: Floats) -> float:
            response = self.law.response(self.draws, (self.least + shares * room)[:, None])
            return -float(np.clip(response, -3, 3).mean())

        shares = minimize(
            slowness,
            np.full(len(room), spare / prices.sum()),
            method="SLSQP",
            bounds=[(0, 1)] * len(room),
            constraints={"type": "ineq", "fun": lambda shares: 1 - prices @ shares / spare},
            options={"ftol": 1e-10},
        ).x.round(9)
        return np.asarray(self.least + room * shares / max(1, prices @ shares / spare))


def even_split(budget: float, costs: Floats, least: Floats, most: Floats) -> Floats:
    """The same money for each effort, as far as its limits allow."""
    shares = np.sort(np.r_[costs * least, costs * most])
    spent = np.clip(shares[:, None], costs * least, costs * most).sum(axis=1)
    return np.asarray(np.clip(np.interp(budget, spent, shares) / costs, least, most))


@dataclass(frozen=True, eq=False)
class Outlook:
    """Where a plan starts from: (draws, cases) each, in the units of the climbs."""

    law: Law
    draws: Parameters
    shortfall: Floats
    size: Floats
    lasting: Floats
    """The shortfall that repair does not reach."""
    log_pace: Floats
    """The setting and the ease."""
    age: Floats
    """Negative while repair has yet to take hold."""
    seed: int
    baseline: Floats
    """(cases,) In the curves' own units."""

    def paths(self, efforts: Floats, horizon: float) -> tuple[Floats, Floats]:
        """Times, and the (times, draws, cases) shortfalls. Every plan meets the same luck."""
        p, rng = self.draws, np.random.default_rng(self.seed)
        usual = np.median(self.law.climbs.dt[self.law.climbs.active])
        times = np.linspace(0, horizon, int(np.clip(round(horizon / usual), 1, _MOST_STEPS)) + 1)
        log_pace = self.log_pace + p.pace + self.law.response(p, efforts[:, None])
        drift = noise_scales(p, self.size)[1]
        paths = [self.shortfall]
        for time in times[1:]:
            dt = np.clip(self.age + time, 0, times[1])
            ageing = p.ageing * np.log1p(np.maximum(self.age + time - dt / 2, 0))
            luck, nudge = rng.standard_normal((2, *log_pace.shape))
            pace = log_pace + ageing + np.minimum(np.exp(p.pace_noise), 1) * luck
            ahead = advance(p, paths[-1], pace, dt)[0]
            paths.append(np.maximum(ahead + (ahead > 1e-3) * drift * np.sqrt(dt) * nudge, 0))
        return times, np.array(paths) + self.lasting


def past_events(law: Law, vectors: Floats, rng: np.random.Generator, cases: int) -> Outlook:
    """Events like those on record, each from its trough, with its own setting and fresh luck."""
    p, climbs = law.unpack(vectors), law.climbs
    which = np.resize(rng.permutation(len(climbs.climbs)), cases)
    ease = np.exp(p.ease_spread) * rng.standard_normal((len(vectors), cases))
    setting = p.setting @ _mean_settings(law)[:, which]
    size = climbs.shortfall[0, which]
    lasting = np.array([c.baseline - c.ceiling for c in climbs.climbs])[which] / climbs.depth
    age = -np.array([c.wait for c in climbs.climbs])[which] / climbs.span
    baseline = np.array([c.baseline for c in climbs.climbs])[which]
    return Outlook(
        law, p, size + 0 * ease, size, lasting, setting + ease, age, _seed(rng), baseline
    )


def present_event(
    law: Law, vectors: Floats, rng: np.random.Generator, cases: int, present: Present
) -> Outlook:
    """An event under way. If its climb is on record, so is something of its ease."""
    p, climbs = law.unpack(vectors), law.climbs
    shape = len(vectors), cases
    shortfall, baseline = present.shortfall / climbs.depth, np.array([present.baseline])
    if (climb := present.climb) is None:
        outlook = past_events(law, vectors, rng, cases)
        # Events of about its size say what setting, wait and lasting damage to expect.
        near = np.argsort(np.abs(np.log((outlook.size + outlook.lasting) / shortfall)))
        near = np.resize(near[: max(cases // 3, 1)], cases)
        lasting = shortfall * (outlook.lasting / (outlook.size + outlook.lasting))[near]
        left = shortfall - lasting
        start, log_pace = left + np.zeros(shape), outlook.log_pace[:, near]
        return Outlook(
            law, p, start, left, lasting, log_pace, outlook.age[near], _seed(rng), baseline
        )
    batches = np.array_split(vectors, 10)  # The filter holds every step of every climb.
    _, ease, _, _, variance = np.vstack(
        [np.array(law.filter(batch)[2])[..., climb].T for batch in batches]
    ).T[..., None]
    ease = ease + np.sqrt(np.maximum(variance, 0)) * rng.standard_normal(shape)
    size, record = climbs.shortfall[0, [climb]], climbs.climbs[climb]
    lasting = np.array([record.baseline - record.ceiling]) / climbs.depth
    start = shortfall - lasting + noise_scales(p, size)[0] * rng.standard_normal(shape)
    log_pace = p.setting @ _mean_settings(law)[:, [climb]] + ease
    age = np.array([present.age / climbs.span])
    return Outlook(law, p, start.clip(0), size, lasting, log_pace, age, _seed(rng), baseline)


def _mean_settings(law: Law) -> Floats:
    active = law.climbs.active
    return np.asarray(np.sum(law.settings * active, axis=1) / active.sum(axis=0))


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))
