"""Which of the critical components can be hardened, and at what price."""

from collections.abc import Mapping

from kingpost.failures.critical.design import Design
from kingpost.failures.critical.notes import upside_down
from kingpost.failures.critical.structure.fault_tree import Structure
from kingpost.failures.hazard.components import ATTRIBUTE, PART
from kingpost.files.names import find
from kingpost.runtime.text import in_words


def price_candidates(
    design: Design, structure: Structure, costs: Mapping[str, float] | None
) -> tuple[dict[int, float], list[str]]:
    """The prices of what can be hardened, and notes on the critical components that cannot.

    The most often seen at failures come first, and so win ties.
    """
    known = [*(part.name for part in design.components), *design.log.set_aside, *design.log.minor]
    given = {
        find(name, known, "--costs", "component"): cost for name, cost in (costs or {}).items()
    }
    abnormal, doubtful = structure.abnormal, upside_down(design, structure)
    prices, left_out = {}, dict[str, list[int]]()
    for c in sorted(
        abnormal, key=lambda c: (c in doubtful, -abnormal[c][design.episodes.starts].sum())
    ):
        if why := _obstacle(design, structure, c):
            left_out.setdefault(f"Not considered, since {why}", []).append(c)
        elif structure.roles[c] != PART:
            continue
        elif costs is None or known[c] in given:
            prices[c] = float(given.get(known[c], 1))
        else:
            left_out.setdefault(
                "Critical, but with no cost given and so not considered", []
            ).append(c)
    return prices, [f"{why}: {in_words(design.names(own))}." for why, own in left_out.items()]


def _obstacle(design: Design, structure: Structure, component: int) -> str | None:
    role, timeline = structure.roles[component], design.timeline
    if role != PART:
        return "it is fixed for a unit" if role == ATTRIBUTE else None
    if structure.conditions[component][0].feature.partner is not None:
        return "neither of its states is a failed one"
    usual = timeline.durations @ structure.abnormal[component] > timeline.length / 2
    if usual and not design.is_stop(component):
        return "the state in which risk is higher is the usual one"
    return None
