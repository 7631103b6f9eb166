"""Replay the events on record under other efforts, to find the loss that a plan would have left.

This is a counterfactual by abduction, action and prediction, in Pearl's terms. Whatever the law
does not explain in a step, such as a shock or a bad day, is kept, and only the repair is changed.
So the recorded effort gives back the recorded curve.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kingpost.curves.survey import Survey
from kingpost.recovery.effort.law import Law, Parameters, advance, hidden_shortfall
from kingpost.recovery.effort.segments import Segments
from kingpost.runtime.arrays import Floats

_LEAD_STEPS = 20  # Finer falls and waits are thinned.
_TAIL = np.linspace(0, 1, 21) ** 2  # From the last row to the horizon. Short steps come first.
_FALL, _WAIT, _REPAIR = range(3)


@dataclass(frozen=True, eq=False)
class Replay:
    """The events on record, each from the start of its fall, in the law's units."""

    law: Law
    draws: Parameters
    surveys: list[Survey]
    log_pace: Floats
    """(draws, phases, segments) The pace under the median efforts, before ageing."""
    weights: Floats
    """(draws, events) A Bayesian bootstrap, as the events on record are only a sample."""

    def losses(self, plans: Floats, horizon: float) -> Floats:
        """Return the (plans, draws) mean loss of an event under the (plans, efforts)."""
        law, p = self.law, self.draws
        planned, hidden = law.response(p, plans.T).T[..., None], hidden_shortfall(p)
        # How much further short each event falls under each plan than it did on record.
        excess, loss = np.zeros((2, len(plans), *self.weights.shape))
        steps = _steps(law.segments, self.surveys, horizon)
        for _, rows in steps.groupby(steps.groupby("event").cumcount()):
            step = rows.to_records()
            pace = self.log_pace[:, step.phase, step.segment] + p.ageing * np.log1p(step.age)
            before, after = (np.fmax(left + hidden, 0) for left in (step.before, step.after))
            recorded = law.response(p, law.effort[:, step.effort, step.segment])
            residual = after - advance(p, before, pace + recorded, step.dt)[0]
            residual *= np.isfinite(step.after)
            start = np.maximum(before + excess[..., step.event], 0)
            end = np.maximum(advance(p, start, pace + planned, step.dt)[0] + residual, 0)
            share = np.minimum((horizon - step.time) / step.dt, 1)
            mean = start + (end - start) * share / 2 + step.lasting
            loss[..., step.event] += mean * share * step.dt
            excess[..., step.event] = end - after
        return np.asarray(np.sum(loss * self.weights, axis=2))


def replay_events(
    law: Law, vectors: Floats, rng: np.random.Generator, surveys: list[Survey]
) -> Replay:
    """Estimate the pace of repair in each phase of each event, for each parameter vector."""
    p, segments = law.unpack(vectors), law.segments
    repair = p.pace + p.setting @ law.mean_settings + law.last_state(vectors).random_effect
    # The law is not fitted to the delay before repair, so its pace comes from its progress.
    wait = repair.copy()
    for i, segment in enumerate(segments.segments):
        if segment.wait:
            values = surveys[segment.curve].values[[segment.trough, segment.rows[0]]]
            ends = (segment.ceiling - values) / segments.depth
            speed = (ends[0] - ends[1]) * segments.span / segment.wait
            by_effort = law.response(p, law.effort[:, 0, [i]])
            wait[:, [i]] = np.log(speed) - p.order * np.log(ends.mean()) - by_effort
    # Repair during a fall cannot be seen, so its pace is a uniform random share of the next.
    fall = wait + np.log(1 - rng.random((len(vectors), 1)))
    weights = rng.dirichlet(np.ones(segments.event.max() + 1), len(vectors))
    return Replay(law, p, surveys, np.stack([fall, wait, repair], axis=1), weights)


def _steps(segments: Segments, surveys: list[Survey], horizon: float) -> pd.DataFrame:
    """Tabulate the steps of every event that start within the horizon, in time order.

    `before` and `after` are the shortfalls that repair can reach. They are missing past an event's
    last segment, where it follows the law alone. `effort` is the step of the segment whose efforts
    apply: its first, during the fall and the wait.
    """
    tables, event = [], segments.event
    for i, segment in enumerate(segments.segments):
        survey, first = surveys[segment.curve], segment.rows[0]
        follows = i > 0 and event[i - 1] == event[i]
        start = segments.segments[i - 1].rows[-1] if follows else segment.start
        lead = np.linspace(start, first, _LEAD_STEPS + 1).astype(int)
        rows = np.unique(np.r_[lead, segment.trough, segment.rows])
        times = (survey.times[rows] - survey.times[segment.start]) / segments.span
        age = (survey.times[rows] - survey.times[first]) / segments.span
        values = survey.values[rows]
        if event[i] not in event[i + 1 :]:
            tail = max(horizon - times[-1], 0) * _TAIL[1:]
            times, age = np.r_[times, times[-1] + tail], np.r_[age, age[-1] + tail]
            values, rows = np.r_[values, tail * np.nan], np.r_[rows, np.full(len(tail), first)]
        left = np.maximum(segment.ceiling - values, 0) / segments.depth
        lasting = (
            np.maximum(segment.baseline - np.fmax(values, segment.ceiling), 0) / segments.depth
        )
        columns = {
            "event": event[i],
            "segment": i,
            "phase": np.select([rows < segment.trough, rows < first], [_FALL, _WAIT], _REPAIR)[:-1],
            "effort": np.searchsorted(segment.rows[:-2], rows[:-1]),
            "time": times[:-1],
            "dt": np.diff(times),
            "age": np.maximum(age[:-1] + age[1:], 0) / 2,
            "before": left[:-1],
            "after": left[1:],
            "lasting": (lasting[:-1] + lasting[1:]) / 2,
        }
        tables.append(pd.DataFrame(columns))
    steps = pd.concat(tables, ignore_index=True)
    return steps[(steps.time < horizon) & (steps.dt > 0)]
