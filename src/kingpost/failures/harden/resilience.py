"""The log's resilience metrics as it was, and as it would have been."""

import numpy as np
import pandas as pd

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
    """The outages' number, length and loss, as logged and with `chosen` hardened."""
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
    lengths = timeline.outages(down).lengths * timeline.step_length
    return {
        "events": len(lengths),
        "loss": lengths.sum(),
        "mean_time_to_recover": lengths.sum() / max(len(lengths), 1),
        "longest_time_to_recover": lengths.max(initial=0),
        "availability": 1 - lengths.sum() / (timeline.length * timeline.step_length),
    }
