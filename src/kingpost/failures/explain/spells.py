"""How rare it is for a signal to have been in its state for so long."""

import numpy as np

from kingpost.kernels.jit import kernel
from kingpost.runtime.arrays import Flags, Floats, Integers


@kernel
def rarity(states: Integers, normal: Flags, first: int) -> Floats:
    """(rows,) Minus the log of the share of normal rows in the same state, held at least as long.

    A row's own spell is left out. For smoothing, one imaginary spell is added, with a Pareto tail
    that is lighter the more spells were seen. States that arose at most once in normal running are
    pooled, as in Good–Turing estimation, so a new version number is no surprise where versions come
    and go. `first` is the row at which the log begins.
    """
    rows, new = len(states), states.max() + 1
    age = np.ones(rows, np.int64)
    for row in range(1, rows):
        if states[row] == states[row - 1] and row != first:
            age[row] = age[row - 1] + 1
    spells = np.bincount(states[normal & (age == 1)], minlength=new)
    spells[states[0]] += 1  # The opening state counts as known, though it was not seen to arise.
    kind = np.where(spells[states] > 1, states, new)

    # The tallies of all states lie end to end: at starts[k] + a, the rows of k aged over a.
    longest, held, begun = np.zeros(new + 1, np.int64), np.zeros(new + 1), np.zeros(new + 1)
    for usual in np.flatnonzero(normal):
        longest[kind[usual]] = max(longest[kind[usual]], age[usual])
        held[kind[usual]] += 1
        begun[kind[usual]] += age[usual] == 1
    starts = np.cumsum(longest + 1) - longest - 1
    tallies = np.bincount((starts[kind] + age - 1)[normal], minlength=starts[-1] + longest[-1] + 1)
    for state in range(new + 1):
        for place in range(starts[state] + longest[state] - 1, starts[state], -1):
            tallies[place - 1] += tallies[place]

    found, in_spell, total = np.empty(rows), 0, normal.sum()
    for row in range(rows - 1, -1, -1):
        state = kind[row]
        in_spell = normal[row] + (in_spell if row + 1 < rows and age[row + 1] > 1 else 0)
        others = tallies[starts[state] + min(age[row] - 1, longest[state])] - in_spell
        mean, scale = max(held[state], 1) / max(begun[state], 1), max(longest[state], 1)
        unseen = mean * (scale / (scale + age[row])) ** (2 + np.log1p(begun[state]) / 2)
        found[row] = -np.log((others + unseen) / total)
    # The log's first spell is of unknown age, so all its rows get its final rarity.
    opening = first + 1
    while opening < rows and age[opening] > 1:
        opening += 1
    if first:
        found[first:opening] = found[opening - 1]
    return found
