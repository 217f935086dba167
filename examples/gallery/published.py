"""Our accuracies against those in the two papers' tables, from the stored verdicts."""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

cells = pd.read_csv(Path(__file__).parents[2] / "results/verdicts/cells.csv")
papers = {"wu2018": "Wu et al. 2018 (ST-DP)", "liu2020": "Liu 2020 (ST-DP-CEW)"}
verdicts = {
    "reproduced": ("#0072B2", "o"),
    "ours lower": ("#D55E00", "v"),
    "ours higher": ("#009E73", "^"),
    "not assessable": ("0.55", "x"),
}

fig, axes = plt.subplots(1, 2, figsize=(8, 4.4), layout="constrained")
for ax, (paper, title) in zip(axes, papers.items(), strict=True):
    table = cells[cells.paper == paper]
    for verdict, (color, marker) in verdicts.items():
        part = table[table.verdict == verdict]
        if len(part):
            label = f"{verdict} ({len(part)})"
            ax.scatter(part.published, part.ours, 24, color, marker=marker, alpha=0.8, label=label)
    both = table[["published", "ours"]].to_numpy()
    limits = (both.min() - 2, both.max() + 2)
    ax.plot(limits, limits, color="0.3", lw=0.8, zorder=0, label="ours = published")
    ax.set(xlim=limits, ylim=limits, aspect="equal", title=title)
    ax.set(xlabel="published accuracy (%)", ylabel="our accuracy (%)")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="upper left", frameon=False, handlelength=1.2)
fig.supxlabel("Each marker is one method with one base classifier on one data set.", size=10)
fig.savefig("published.png", dpi=150)
