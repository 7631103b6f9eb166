"""Files and frames in; checked arrays, with their names and times, out."""

from kingpost.tables.calendar import Step
from kingpost.tables.curves import Curve, Curves, as_curves, as_future
from kingpost.tables.files import open_table, read_table
from kingpost.tables.joins import add_covariates, add_labels
from kingpost.tables.labels import choose_rows, failed_state
from kingpost.tables.log import Log, as_log
from kingpost.tables.long import from_intervals, from_records
from kingpost.tables.table import Reading, Table, as_table

__all__ = [
    "Curve",
    "Curves",
    "Log",
    "Reading",
    "Step",
    "Table",
    "add_covariates",
    "add_labels",
    "as_curves",
    "as_future",
    "as_log",
    "as_table",
    "choose_rows",
    "failed_state",
    "from_intervals",
    "from_records",
    "open_table",
    "read_table",
]
