"""The repair law, and the filter that scores it on the recovery segments.

A shortfall s shrinks at the speed

    s^order × exp(response(efforts) + setting + random effect) + unaided × s.

An order of 0 is so many repairs a day, and 1 so large a share of what is left. The setting holds
what may both draw effort and change the pace: the size of the shock, the time since, the hour of
the day, and the other covariates. The random effect is the event's own luck.

Every function takes many parameter vectors at once, along the first axis.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kingpost.recovery.effort.segments import Segments
from kingpost.runtime.arrays import Floats

MOST_EFFORTS = 12
TAILS = 5.0
"""The degrees of freedom of a step's error. Heavy tails let unrecorded shocks pass."""

_TINY = 1e-6
_SURPRISE = 3.0  # Standard deviations beyond which a step is taken for a shock.


class Parameters(NamedTuple):
    """Each is (vectors, its size). Scales are logarithms."""

    effect: Floats
    """For each effort, about the log of the speed-up from its 10th to its 90th percentile."""
    bend: Floats
    offset: Floats
    """With `bend`, the shape of each effort's diminishing returns."""
    link: Floats
    """1 if the efforts' contributions add, 0 if they multiply."""
    order: Floats
    pace: Floats
    unaided: Floats
    ageing: Floats
    setting: Floats
    damage: Floats
    """What each covariate adds to the shortfall directly."""
    ceiling: Floats
    """How far the true ceilings lie above those read, in standard deviations of a reading."""
    reading_noise: Floats
    step_noise: Floats
    pace_noise: Floats
    random_effect_sd: Floats
    random_effect_drift: Floats
    noise_growth: Floats
    """The power of the shock's size by which noise grows."""


class State(NamedTuple):
    """The filter's estimate of each segment's state, (vectors, segments) each."""

    shortfall: Floats
    random_effect: Floats
    shortfall_variance: Floats
    covariance: Floats
    random_effect_variance: Floats


@dataclass(frozen=True, eq=False)
class Law:
    segments: Segments
    lags: tuple[int, ...]
    """How many rows each effort takes to act."""
    within_events: bool = False
    """Whether to learn only from the changes of effort within a segment, where it has any."""

    @cached_property
    def effort(self) -> Floats:
        """(efforts, steps, segments) Each effort at its own lag."""
        return self.segments.effort[self.lags, np.arange(len(self.lags))]

    @cached_property
    def quantiles(self) -> Floats:
        """(5, efforts) The least effort, the 10th, 50th and 90th percentiles, and the most."""
        marks = np.quantile(self.effort[:, self.segments.active], [0, 0.1, 0.5, 0.9, 1], axis=1)
        narrow = marks[3] - marks[1] < 0.05 * (marks[4] - marks[0])
        marks[[1, 3]] = np.where(narrow, marks[[0, 4]], marks[[1, 3]])
        return marks

    @cached_property
    def confounders(self) -> Floats:
        """(features, steps, segments) The covariates of the pace, besides effort and age."""
        size = np.log(self.segments.shortfall[0])
        fixed = np.array([size, size**2 / max(1, size.std())])
        fixed = np.broadcast_to(fixed[:, None], (2, *self.segments.dt.shape))
        return np.concatenate([fixed, self._clock, np.clip(self.segments.conditions, -3, 3) / 2])

    @property
    def _clock(self) -> Floats:
        """The hour of the day, and each effort's usual amount at that hour.

        Repair is faster by day, and so would seem to be helped by anything that comes by day.
        """
        segments, active = self.segments, self.segments.active
        if not segments.timed:
            return np.empty((0, *active.shape))
        phase, hour = segments.hour * np.pi / 12, segments.hour.astype(int)
        steps = np.bincount(hour[active], minlength=24).clip(1)
        usual = [
            ((np.bincount(hour[active], effort[active], 24) / steps)[hour] - middle) / (high - low)
            for effort, (_, low, middle, high, _) in zip(self.effort, self.quantiles.T, strict=True)
        ]
        return np.array([np.cos(phase), np.sin(phase), *usual])

    @cached_property
    def settings(self) -> Floats:
        """The confounders, and each segment's mean of any effort that varies within it.

        That mean stands in for whatever unrecorded trouble drew the effort, so that the effect is
        learnt from the changes.
        """
        if not self.within_events:
            return self.confounders
        active = self.segments.active
        usual = []
        for effort, (_, low, middle, high, _) in zip(self.effort, self.quantiles.T, strict=True):
            mean = np.broadcast_to(np.average(effort, axis=0, weights=active), effort.shape)
            changes = unexplained((effort - mean)[active], self.course[:, active])
            if changes.var() > 0.05 * effort[active].var():
                usual.append((mean - middle) / (high - low))
        return np.concatenate([self.confounders, np.reshape(usual, (-1, *active.shape))])

    @cached_property
    def mean_settings(self) -> Floats:
        """(features, segments) The mean of the settings over each segment."""
        active = self.segments.active
        return np.asarray(np.sum(self.settings * active, axis=1) / active.sum(axis=0))

    @cached_property
    def course(self) -> Floats:
        """(features, steps, segments) Measures of how far along each segment is."""
        left, age = self.segments.shortfall[:-1], self.segments.age
        return np.array([left, np.sqrt(np.abs(left)), age, np.log1p(age), left / left[0]])

    @cached_property
    def prior(self) -> tuple[Floats, Floats]:
        """The prior mean and standard deviation of each parameter."""
        mean, sd = zip(*self._priors, strict=True)
        return np.concatenate(mean), np.repeat(sd, [len(part) for part in mean])

    @cached_property
    def _priors(self) -> list[tuple[Floats, float]]:
        least, most = self.quantiles[[0, 4]]
        none, one = np.zeros(len(self.lags)), np.ones(1)
        priors = {
            "effect": (none, 1.5),
            "bend": (none - 0.3, 0.6),
            "offset": (np.log(np.maximum(least, 0) / (most - least) + 0.07), 1.0),
            "link": (0.6 * one, 0.6),
            "order": (0.7 * one, 0.6),
            "pace": (0.5 * one, 2.0),
            "unaided": (-2.5 * one, 1.5),
            "ageing": (0 * one, 1.0),
            "setting": (np.zeros(len(self.settings)), 1.0),
            "damage": (np.zeros(len(self.segments.conditions)), 0.5),
            "ceiling": (0 * one, 1.0),
            "reading_noise": (-4 * one, 1.0),
            "step_noise": (-3.5 * one, 1.0),
            "pace_noise": (-2 * one, 1.0),
            "random_effect_sd": (-1.8 * one, 0.8),
            "random_effect_drift": (-2.5 * one, 1.0),
            "noise_growth": (0.3 * one, 0.4),
        }
        return [priors[name] for name in Parameters._fields]

    def unpack(self, vectors: Floats) -> Parameters:
        edges = np.cumsum([len(mean) for mean, _ in self._priors])[:-1]
        return Parameters(*np.split(np.atleast_2d(vectors), edges, axis=1))

    def response(self, p: Parameters, effort: Floats) -> Floats:
        """(vectors, n) The log speed under (efforts, n), relative to that under the median efforts.

        A shifted power covers roots, logarithms and curves that saturate.
        """
        least, most = self.quantiles[[0, 4], :, None]
        power = _not_zero(1 - np.exp(np.clip(p.bend, -5, 1.5)))[..., None]
        shift = np.exp(np.clip(p.offset, -7, 4))[..., None]

        def curve(amount: Floats) -> Floats:
            return np.asarray((np.maximum(amount - least, 0) / (most - least) + shift) ** power)

        low, middle, high = np.moveaxis(curve(self.quantiles[1:4].T)[..., None], 2, 0)
        index = np.sum(p.effect[..., None] * (curve(effort) - middle) / (high - low), axis=1)
        link = _not_zero(np.maximum(p.link, 0))
        inner = np.maximum(link * index, -0.9)  # Below this the logarithm continues as a line.
        return np.asarray((np.log1p(inner) + 10 * (link * index - inner)) / link)

    def filter(self, vectors: Floats) -> tuple[Floats, Floats, State]:
        """Return each step's error and variance, (vectors, steps, segments), and the last state.

        An extended Kalman filter on the shortfall and the random effect. Regressing on noisy
        readings instead would credit any effort that answers a bad reading with the next, better
        one.
        """
        p, segments = self.unpack(vectors), self.segments
        response = self.response(p, self.effort.reshape(len(self.lags), -1))
        log_pace = response.reshape(-1, *segments.dt.shape) + np.tensordot(
            p.setting, self.settings, 1
        )
        log_pace += p.pace[..., None] + p.ageing[..., None] * np.log1p(segments.age)
        damage = np.tensordot(p.damage, segments.conditions, 1) * segments.dt
        reading, drift = (sd**2 for sd in noise_scales(p, segments.shortfall[0]))
        zero, hidden = np.zeros_like(reading), hidden_shortfall(p)
        state = np.array(
            [
                hidden + segments.shortfall[0] + zero,
                zero,
                reading,
                zero,
                zero + np.exp(2 * p.random_effect_sd),
            ]
        )
        errors, variances = np.zeros_like(log_pace), np.ones_like(log_pace)
        for step, active in enumerate(segments.active):
            on = np.flatnonzero(active)
            s, random_effect, ss, sr, rr = state[..., on]
            dt = segments.dt[step, on]
            rr += np.exp(2 * p.random_effect_drift) * dt
            ahead, by_s, by_random_effect = advance(p, s, log_pace[:, step, on] + random_effect, dt)
            ahead += damage[:, step, on]
            ss, sr = (
                by_s**2 * ss + 2 * by_s * by_random_effect * sr + by_random_effect**2 * rr,
                by_s * sr + by_random_effect * rr,
            )
            ss += drift[:, on] * dt + np.exp(2 * p.pace_noise) * by_random_effect**2
            error, variance = hidden + segments.shortfall[step + 1, on] - ahead, ss + reading[:, on]
            errors[:, step, on], variances[:, step, on] = error, variance
            shock = np.maximum(error**2 - _SURPRISE**2 * variance, 0)
            ss, total = ss + shock, variance + shock
            kept = reading[:, on] / total
            state[..., on] = (
                ahead + ss / total * error,
                random_effect + sr / total * error,
                ss * kept,
                sr * kept,
                rr - sr**2 / total,
            )
        return errors, variances, State(*state)

    def last_state(self, vectors: Floats) -> State:
        """Return the state at each segment's end, in batches, as the filter holds every step."""
        return State(*np.hstack([self.filter(batch)[2] for batch in np.array_split(vectors, 10)]))


def advance(
    p: Parameters, shortfall: Floats, log_pace: Floats, dt: Floats | float
) -> tuple[Floats, Floats, Floats]:
    """The shortfall after `dt` of repair, and its slopes in the shortfall and the log pace."""
    s = np.maximum(shortfall, _TINY)
    order = np.clip(p.order, -0.3, 1.7)
    rest = _not_zero(1 - order)
    work = np.exp(np.clip(log_pace, -30, 10)) * dt * s**-rest
    base = np.maximum(1 - rest * work, 1e-12)
    decay = np.exp(-np.exp(np.minimum(p.unaided, 5)) * dt)
    left = decay * base ** (1 / rest)
    by_s = np.where(base > 1e-12, left / base, 0)
    return s * left, by_s, -s * work * by_s


def hidden_shortfall(p: Parameters) -> Floats:
    """The part of every shortfall that is hidden by an underestimated ceiling.

    A slow tail drags the estimated baseline down. Without this term, repair would seem to speed up
    at the end.
    """
    return np.asarray(p.ceiling * np.exp(p.reading_noise))


def noise_scales(p: Parameters, size: Floats) -> tuple[Floats, Floats]:
    """The standard deviation of a reading, and of the drift over unit time."""
    growth = size ** np.clip(p.noise_growth, -0.5, 1.5)
    # The floor keeps a noise-free record from being trusted beyond the law's own accuracy.
    return (np.exp(p.reading_noise) + 0.002) * growth, np.exp(p.step_noise) * growth


def unexplained(target: Floats, features: Floats) -> Floats:
    """The residuals of a least-squares regression of the (n,) target on the (features, n)."""
    design = np.vstack([np.ones(len(target)), features]).T
    return np.asarray(target - design @ np.linalg.lstsq(design, target)[0])


def _not_zero(power: Floats) -> Floats:
    """A power of zero stands for a logarithm, which a tiny power matches."""
    return np.where(np.abs(power) < _TINY, _TINY, power)
