"""Small logs with planted causes, for the tests of single stages."""

import numpy as np
import pandas as pd

from kingpost.failures.critical.design import design_study
from kingpost.failures.critical.inference.judgement import judge
from kingpost.failures.hazard.features import HIGH, NOW, Condition, Direction
from kingpost.failures.timeline import Timeline
from kingpost.records.time.grid import Grid
from kingpost.records.views.log import as_log
from kingpost.simulate.parts import up_and_down

ROWS = 8000


def two_causes(seed=0, rows=ROWS):
    """Down while the pump or the valve is. The fan and the belt do not matter."""
    rng = np.random.default_rng(seed)
    names = "pump", "valve", "fan", "belt"
    log = pd.DataFrame({name: up_and_down(rows, 0.004, 6, rng) * 1 for name in names})
    return log.assign(failure=log.pump | log.valve)


def pulses(starts, length):
    """True for so many rows from each true one."""
    return np.convolve(starts, np.ones(length))[: len(starts)] > 0


def design_of(frame, independent_rows=False, **roles):
    roles = roles if "performance" in roles else {"failure": "failure", **roles}
    return design_study(
        as_log(frame, **roles, independent_rows=independent_rows), independent_rows=independent_rows
    )


def verdicts_of(frame, **roles):
    design = design_of(frame, **roles)
    return dict(zip(design.log.signals.names, judge(design, 0.05).verdicts, strict=True))


def is_on(column):
    """The condition that a 0/1 column is 1."""
    return Condition(Direction(column, HIGH, 2, 0.0), NOW, 2)


def timeline_of(unit, usable=None):
    unit = np.asarray(unit, np.int32)
    usable = np.ones(len(unit), bool) if usable is None else usable
    grid = Grid.numbered(unit)
    return Timeline(grid, grid.windows(np.flatnonzero(usable)), grid.start - 1, usable)
