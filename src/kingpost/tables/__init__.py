"""Files and frames in; checked arrays, with their names and times, out."""

from kingpost.tables.curves import Curve, Curves, as_curves
from kingpost.tables.files import read_table
from kingpost.tables.log import Log, as_log

__all__ = ["Curve", "Curves", "Log", "as_curves", "as_log", "read_table"]
