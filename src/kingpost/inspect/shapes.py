"""Tell a table's shape, by trying each from the most particular to the least."""

from kingpost.files.limits import FEW
from kingpost.files.names import match
from kingpost.inspect.curves import of_curves, of_named_curves
from kingpost.inspect.events import of_events, of_tickets
from kingpost.inspect.incidents import of_incident, of_long_log
from kingpost.inspect.lives import of_lives
from kingpost.inspect.logs import of_log
from kingpost.inspect.roles import UNIT_WORDS
from kingpost.inspect.sketch import Advice, Sketch, first_named, given


def advise(sketch: Sketch) -> Advice:
    listings = _of_laid_out, _of_graph, of_tickets, of_lives, of_long_log, of_events
    series = of_log, of_named_curves, _of_register, of_incident, of_curves
    # Where many rows share a time, to keep one of each would mix up units that are not told apart.
    for attempt in (
        *listings,
        *(series if sketch.repeats <= FEW and len(sketch.table) > 2 else ()),
    ):
        if advice := attempt(sketch):
            return advice
    return Advice("table")


def _of_laid_out(sketch: Sketch) -> Advice | None:
    """A list or a long log whose columns the user has named. The table is then its grid."""
    if not sketch.option("--tag"):
        return None
    if sketch.option("--value"):
        return of_log(sketch) or of_incident(sketch) or Advice("table")
    unit = given(unit=sketch.given_unit)
    return Advice(
        "grid",
        [
            sketch.without("--step").ask("What has each cause cost?", "downtime", *unit),
            sketch.ask("What is behind the stops?", "critical", *unit),
        ],
    )


def _of_graph(sketch: Sketch) -> Advice | None:
    if not all(match(name, sketch.table.columns) for name in ("cause", "effect")) or sketch.times:
        return None
    return Advice("graph")


def _of_register(sketch: Sketch) -> Advice | None:
    apart = sketch.columns.name[sketch.columns.distinct == len(sketch.table)]
    if sketch.times or not first_named(apart[:1], UNIT_WORDS) or apart.index[0]:
        return None
    return Advice("register")
