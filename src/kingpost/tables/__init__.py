"""Files and frames in; checked arrays, with their names and times, out."""

from kingpost.tables.calendar import Step
from kingpost.tables.curves import Curve, Curves, as_curves, as_future
from kingpost.tables.files import read_table
from kingpost.tables.log import Log, as_log

__all__ = ["Curve", "Curves", "Log", "Step", "as_curves", "as_future", "as_log", "read_table"]
