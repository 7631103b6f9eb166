"""The published method on the paper's plant, and the paper's Figure 2 redrawn."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import kingpost
from benchmarks.common import print_table

FIGURE = Path(__file__).parents[1] / "docs" / "figures" / "paper-figure-2.svg"


def mean_scores(components, share):
    scores = []
    for seed in range(10 if components == 50 else 3):
        plant = kingpost.simulate_plant("paper", seed=seed, components=components)
        log = plant.data.sample(frac=share, random_state=seed)
        result = kingpost.find_critical(
            log, failure="failure", time="time", method="published", alpha=0.15
        )
        scores.append({**plant.score(result.named), "selected": len(result.named)})
    return pd.DataFrame(scores).mean().to_dict()


def main():
    rows = [
        {"Rows": title, "Components": components, **mean_scores(components, share)}
        for title, share in (("all", 1), ("half", 0.5))
        for components in (50, 100, 150, 200, 250)
    ]
    print_table(rows)
    figure = Figure(figsize=(7, 3), layout="constrained")
    for ax, (title, part) in zip(
        figure.subplots(1, 2, sharey=True), pd.DataFrame(rows).groupby("Rows"), strict=True
    ):
        part.plot(x="Components", y=["precision", "recall", "f1"], style=["o-", "s--", "^:"], ax=ax)
        ax.set(title=f"Selecting on {title} of the rows", ylim=(0, 1.05))
    FIGURE.parent.mkdir(exist_ok=True)
    figure.savefig(FIGURE, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
