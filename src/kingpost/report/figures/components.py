"""Figures of critical components and of hardening."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from kingpost.failures.critical.inference.verdicts import (
    BYSTANDER,
    CRITICAL,
    NO_EVIDENCE,
    NOT_TESTED,
    REPEATS_LABEL,
    STAND_IN,
    VICTIM,
)
from kingpost.failures.critical.result import SET_ASIDE, CriticalComponents, PublishedSelection
from kingpost.failures.harden.result import Hardening
from kingpost.report.figures import drawing as d
from kingpost.report.figures.chart import Chart
from kingpost.report.figures.diagram import draw_structure
from kingpost.runtime.arrays import covered, runs
from kingpost.runtime.text import counted

_MOST_ROWS, _RUNNERS_UP, _MOST_PROFILES, _CELLS = 30, 5, 14, 500
_SELECTED, _NOT_SELECTED = "selected", "not selected"
_TOO_FEW = " With so few episodes, the order is that of how much the readings differ during them."
_MARKS = {
    CRITICAL: (d.RED, "o", "Critical"),
    STAND_IN: (d.RED, "+", "Stand-in: cannot be told from a critical one"),
    VICTIM: (d.BLUE, "v", "Victim: fails after the system"),
    BYSTANDER: (d.GREEN, "s", "Bystander: related, but adds nothing"),
    REPEATS_LABEL: (d.PURPLE, "D", "Repeats the label"),
    NO_EVIDENCE: (d.GREY, ".", "No evidence"),
    NOT_TESTED: (d.GREY, "x", "Not tested"),
    _SELECTED: (d.RED, "o", "Selected"),
    _NOT_SELECTED: (d.GREY, ".", "Not selected"),
}


def critical_charts(result: CriticalComponents) -> Iterator[Chart]:
    episode = f"{result.episode_kind} episode" if result.continuous else "failure"
    yield Chart(
        "ranking",
        "The evidence against each component",
        f"A mark shows how strongly a component is tied to {episode}s, and its bar a 90% range "
        "when the episodes are redrawn. Chance alone takes some unrelated component out of "
        f"the grey zone in {100 * result.alpha:g}% of logs. The scale is logarithmic."
        + _TOO_FEW
        * (result.detection_limit is None),
        partial(_ranking, result),
    )
    if len(result.cut_sets) or len(result.groups):
        yield Chart(
            "structure",
            "How the system fails",
            "Each branch is a combination seen to bring the system down, with the share of "
            "downtime that it is behind. Branches can overlap, so shares need not add up to 100%.",
            partial(draw_structure, result.cut_sets, result.groups),
        )
    if len(result.profiles):
        yield Chart(
            "profiles",
            f"Around the start of a {episode}",
            "The height is the share of episodes in which the component is abnormal, on one scale "
            "for all rows. A cause rises at or before the line, and a victim after it.",
            partial(_profiles, result),
        )
    if len(result.episodes) and not result.provenance.settings.get("independent_rows"):
        yield Chart(
            "episodes",
            "When the episodes happened",
            "The top row has every episode. Below it, each stands beside the components or "
            "groups that explain its start. Short episodes are drawn wider than they were.",
            partial(_episodes, result),
        )


def published_charts(result: PublishedSelection) -> Iterator[Chart]:
    yield Chart(
        "ranking",
        "How often the trees use each signal",
        "A signal is selected if its share of the trees' splits passes its threshold, which comes "
        "from shuffling the outcome. A bar spans the repeated fits.",
        partial(_inclusion, result),
    )


def hardening_charts(result: Hardening) -> Iterator[Chart]:
    if len(result.gain_curve):
        yield Chart(
            "gain",
            "What each budget buys",
            "The best choice at each budget, replayed on the log. Where the steps flatten, more "
            "spending buys little.",
            partial(_gain, result),
        )


def _ranking(result: CriticalComponents, ax: Axes) -> None:
    # Strengths run from nothing to thousands; all that is far below the threshold is alike.
    floor = max(result.threshold, 1) / 10 if np.isfinite(result.threshold) else 1
    parts = result.components[result.components.verdict != SET_ASIDE]
    # Another test's p-value goes on the scale of strengths, which is about -2 log p.
    p_values = parts.p_value.mask(parts.critical, parts.p_value.fillna(result.alpha))
    alike = result.threshold - 2 * np.log(p_values.clip(lower=1e-12) / result.alpha)
    parts = parts.assign(strength=parts.strength.fillna(alike).fillna(0))
    columns = ["strength", "strength_low", "strength_high"]
    parts = parts.assign(**{name: parts[name].clip(lower=floor) for name in columns})
    unrelated = parts.verdict.isin([NO_EVIDENCE, NOT_TESTED])
    if result.detection_limit is not None:
        parts = pd.concat([parts[~unrelated], parts[unrelated]])
    _dots(ax, parts, "strength", int((~unrelated).sum()))
    most = max(floor, *parts[columns].max().dropna())
    edge = min(result.threshold, max(10 * floor, 2 * most))
    ax.axvspan(floor / 1.3, edge, color=d.PALE, alpha=0.3, lw=0, label="Within reach of chance")
    ax.set_xlim(floor / 1.3, 1.2 * max(edge, most))
    d.log_axis(ax)
    d.label(ax, "Strength of evidence")
    d.key(ax)


def _inclusion(result: PublishedSelection, ax: Axes) -> None:
    parts = result.components.dropna(subset="inclusion")
    parts = parts.assign(verdict=np.where(parts.critical, _SELECTED, _NOT_SELECTED))
    shown = _dots(ax, parts, "inclusion", len(result.named))
    ax.plot(shown.threshold, range(len(shown)), "|", color=d.INK, ms=11, label="Threshold")
    ax.set_xlim(left=0)
    d.label(ax, "Share of splits")
    d.key(ax)


def _dots(ax: Axes, parts: pd.DataFrame, measure: str, notable: int) -> pd.DataFrame:
    """The leading rows with their ranges, which are returned, and all the rest in one row."""
    count = min(max(notable + _RUNNERS_UP, 10), _MOST_ROWS)
    shown, rest = parts[:count].reset_index(drop=True), parts[count:]
    d.rows(ax, [*shown.name, *[counted(len(rest), "other")][: len(rest)]])
    for verdict, (color, marker, meaning) in _MARKS.items():
        if len(marked := shown[shown.verdict == verdict]):
            low, high = marked[f"{measure}_low"], marked[f"{measure}_high"]
            ax.hlines(marked.index, low, high, color=color, linewidth=2.2, alpha=0.5)
            ax.plot(marked[measure], marked.index, marker, color=color, label=meaning)
        if len(others := rest[measure][rest.verdict == verdict]):
            spread = np.quantile(others, np.linspace(0, 1, min(len(others), 100)))
            ax.vlines(spread, count - 0.25, count + 0.25, color=color, linewidth=0.7, alpha=0.6)
    return shown


def _profiles(result: CriticalComponents, ax: Axes) -> None:
    verdicts = result.components.set_index("name").verdict
    names = result.profiles.name.unique()[:_MOST_PROFILES]
    for row, name in zip(d.rows(ax, names, height=0.33), names, strict=True):
        profile = result.profiles[result.profiles.name == name]
        color, _, meaning = _MARKS[verdicts[name]]
        floor = row + 0.42
        ax.axhline(floor, color=d.PALE, linewidth=0.5)
        top = floor - 0.88 * profile.abnormal / (result.profiles.abnormal.max() or 1)
        ax.fill_between(
            profile.lag, floor, top, step="post", color=color, alpha=0.75, lw=0, label=meaning
        )
    peaks = result.profiles.groupby("name").abnormal.max()[names]
    _right_column(ax, "Peak", [f"{peak:.0%}" for peak in peaks])
    ax.axvline(0, color=d.INK, linewidth=1)
    ax.margins(x=0)
    d.label(ax, f"{result.time_unit.capitalize()}s from the start")
    d.key(ax)


def _right_column(ax: Axes, heading: str, cells: list[str]) -> None:
    ax.text(1.015, 1, heading, transform=ax.transAxes, color=d.GREY)
    for row, cell in enumerate(cells):
        ax.text(1.015, row, cell, transform=ax.get_yaxis_transform(), va="center", color=d.GREY)


def _episodes(result: CriticalComponents, ax: Axes) -> None:
    episodes = result.episodes
    causes = episodes.explained_by.explode().dropna()
    named = result.components[result.components.critical]
    lanes: list[tuple[str, pd.Index, str]] = [("All", episodes.index, d.INK)]
    lanes += [
        (name, causes.index[causes.isin(members)].unique(), d.RED)
        for name, members in named.name.groupby(named.group.fillna(named.name), sort=False)
    ][:_MOST_PROFILES]
    if result.named:
        lanes.append(("Unexplained", episodes.index.difference(causes.index), d.GREY))
    first, last = d.places(result.span)
    cell = (last - first or 1) / _CELLS
    d.rows(ax, [name for name, _, _ in lanes])
    _right_column(ax, "Count", [f"{len(indices):,}" for _, indices, _ in lanes])
    for row, (_, indices, color) in enumerate(lanes):
        # On a grid, so that a million episodes make no larger a drawing than a thousand.
        starts, ends = (
            ((d.places(episodes[edge][indices]) - first) // cell).astype(int).clip(0, _CELLS - 1)
            for edge in ("start", "end")
        )
        edges = np.transpose(runs(covered(starts, ends + 1, _CELLS)))
        bars = [(first + a * cell, (b - a) * cell) for a, b in edges]
        ax.broken_barh(bars, (row - 0.33, 0.66), color=color, linewidth=0.2)
    ax.set_xlim(first, first + _CELLS * cell)
    d.time_axis(ax, result.span[0], result.provenance.settings.get("time"))


def _gain(result: Hardening, ax: Axes) -> None:
    curve = result.gain_curve
    cost, gain = np.r_[0, curve.cost], np.r_[0, curve.downtime_avoided]
    ax.step(cost, gain, where="post", color=d.PALE, linewidth=1)
    ax.vlines(curve.cost, curve.low, curve.high, color=d.BLUE, lw=2.5, alpha=0.45)
    ax.plot(cost[1:], gain[1:], "o", color=d.BLUE, label="Best choice, with its 95% interval")
    if result.chosen:
        ax.plot(result.cost, result.downtime_avoided, "D", color=d.RED, ms=8, label="The choice")
    if result.budget <= 2 * cost.max():
        ax.axvline(result.budget, color=d.GREY, ls="--", lw=1, zorder=1, label="Your budget")
    if result.by_count:
        d.whole_numbers(ax)
    ax.set_ylim(0, 1.03)
    d.percent(ax.yaxis)
    d.label(
        ax,
        "Components hardened" if result.by_count else "Cost",
        f"Share avoided of {result.measure}",
    )
    d.key(ax)
