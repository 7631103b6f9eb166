"""The log's resilience metrics as it was, and as it would have been."""

import numpy as np
import pandas as pd

from kingpost.failures.accounts import availability, mttr
from kingpost.failures.critical.design import Design
from kingpost.failures.critical.structure.fault_tree import Structure
from kingpost.failures.harden.replay import Replay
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
    timeline, downtime = design.timeline, structure.downtime
    episode, observed = downtime.episode, np.array([timeline.length * timeline.step_length])

    def metrics(left: Flags) -> dict[str, float]:
        steps = np.bincount(episode, downtime.duration * left)[np.bincount(episode, left) > 0]
        lengths: Floats = np.asarray(steps, np.float64) * (
            timeline.step_length if design.outcome.lasting else np.nan
        )
        hours = lengths.sum(keepdims=True)
        return {
            "events": len(lengths),
            "loss": hours.item(),
            "mean_time_to_recover": mttr(hours, np.array(len(lengths))).item()
            if len(lengths)
            else 0.0,
            "longest_time_to_recover": lengths.max(initial=0),
            "availability": availability(hours, observed).item(),
        }

    # An outage that would have happened anyway stays, by its chance of that.
    caused = rng.random(episode[-1] + 1)[episode] * downtime.duration <= downtime.avoidable
    avoided = replay.avoided(chosen)[:_REPLAYS] & caused & np.logical_not(downtime.held_by_others)
    after = pd.DataFrame([metrics(~own) for own in avoided]).mean()
    table = pd.DataFrame({"before": metrics(np.ones(len(episode), bool)), "after": after})
    return table.rename_axis("metric").reset_index()
