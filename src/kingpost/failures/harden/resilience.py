"""The log's resilience metrics as it was, and as it would have been."""

import numpy as np
import pandas as pd

from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.structure.attribution import Downtime
from kingpost.failures.critical.structure.fault_tree import Structure
from kingpost.failures.harden.replay import Replay
from kingpost.failures.timeline import Timeline
from kingpost.runtime.arrays import Flags, Floats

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
    if downtime.stops:
        return _exactly(timeline, downtime, replay.avoided(chosen)[:_REPLAYS])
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
        afters.append(_metrics(timeline, timeline.outages(down).lengths))
    return _table(_metrics(timeline, timeline.outages(episodes.down).lengths), afters)


def _exactly(timeline: Timeline, downtime: Downtime, avoided: Flags) -> pd.DataFrame:
    """The same for a list of stops, from the pieces that each replay leaves of each outage."""
    counted = timeline.counted_shares(timeline.usable)[downtime.episode] > 0

    def metrics(left: Flags) -> dict[str, float]:
        left = left & counted
        lengths = np.bincount(downtime.episode, downtime.duration * left)
        lengths = lengths[np.bincount(downtime.episode, left) > 0]
        return _metrics(timeline, np.where(timeline.outages_last, lengths, np.nan))

    afters = [metrics(~own | downtime.held_by_others) for own in avoided]
    return _table(metrics(np.ones(len(downtime.rows), bool)), afters)


def _table(before: dict[str, float], afters: list[dict[str, float]]) -> pd.DataFrame:
    table = pd.DataFrame({"before": before, "after": pd.DataFrame(afters).mean()})
    return table.rename_axis("metric").reset_index()


def _metrics(timeline: Timeline, steps: Floats) -> dict[str, float]:
    lengths = steps * timeline.step_length
    return {
        "events": len(lengths),
        "loss": lengths.sum(),
        "mean_time_to_recover": lengths.sum() / max(len(lengths), 1),
        "longest_time_to_recover": lengths.max(initial=0),
        "availability": 1 - lengths.sum() / (timeline.length * timeline.step_length),
    }
