"""The log's resilience metrics as it was, and as it would have been."""

import numpy as np
import pandas as pd

from kingpost.curves.events import as_steps, find_events
from kingpost.curves.metrics import measure_event
from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.structure.fault_tree import Structure
from kingpost.failures.harden.replay import Replay
from kingpost.failures.timeline import Timeline
from kingpost.runtime.arrays import Flags

_REPLAYS = 8


def before_and_after(
    design: Design,
    structure: Structure,
    replay: Replay,
    chosen: tuple[int, ...],
    rng: np.random.Generator,
) -> pd.DataFrame:
    timeline, episodes, downtime = design.timeline, design.episodes, structure.downtime
    caused = (
        rng.random(len(episodes.starts))[downtime.episode] * downtime.duration <= downtime.avoidable
    )
    afters = []
    for avoided in replay.avoided(chosen)[:_REPLAYS] & caused:
        if replay.action.shorter_repairs:
            # What followed the repair now comes sooner, so the outage shortens and does not split.
            left = np.bincount(downtime.episode, ~avoided)[downtime.episode]
            avoided = downtime.rows - episodes.starts[downtime.episode] >= left
        down = episodes.down.copy()
        down[downtime.rows[avoided]] = False
        afters.append(_metrics(timeline, down))
    table = pd.DataFrame(
        {"before": _metrics(timeline, episodes.down), "after": pd.DataFrame(afters).mean()}
    )
    return table.rename_axis("metric").reset_index()


def _metrics(timeline: Timeline, down: Flags) -> dict[str, float]:
    """The metrics of the availability curve, laid end to end without gaps or planned outages."""
    ends = np.cumsum(timeline.durations) * timeline.step_length
    starts, stops = timeline.runs(down)
    # An instant of running parts outages that only a gap separates, and closes the first and last.
    corners = np.column_stack([np.append(0, ends)[starts], ends[stops - 1]]).ravel()
    times, values = as_steps(
        np.r_[0, corners, ends[-1]], np.r_[1.0, np.tile([0.0, 1.0], len(starts)), 1]
    )
    metrics = [measure_event(times, values, event) for event in find_events(times, values, 1.0)]
    loss, recoveries = sum(m.loss for m in metrics), [m.time_to_recover for m in metrics] or [0.0]
    return {
        "events": len(metrics),
        "loss": loss,
        "mean_time_to_recover": float(np.mean(recoveries)),
        "longest_time_to_recover": max(recoveries),
        "availability": 1 - loss / ends[-1],
    }
