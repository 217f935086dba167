"""Accuracy against the amount of unlabeled data, from the stored `unlabeled-ratio` experiment."""

from pathlib import Path

import matplotlib.pyplot as plt

import stsemi

results = stsemi.read_results(Path(__file__).parents[2] / "results/unlabeled-ratio")
scores = results.scores()
means = scores.groupby(["classifier", "unlabeled_ratio"]).mean()
methods = {
    "st-dp-seg": ("ST-DP-SEG", "#D55E00", "D"),
    "st-dp-cew": ("ST-DP-CEW", "#009E73", "^"),
    "supervised": ("Supervised", "k", "o"),
    "st-dp": ("ST-DP", "#0072B2", "s"),
    "self-training": ("Self-training", "#CC79A7", "v"),
}

fig, axes = plt.subplots(1, 2, figsize=(8, 4), sharey=True, layout="constrained")
for ax, classifier in zip(axes, ["svm", "knn"], strict=True):
    table = means.loc[classifier]
    for method, (name, color, marker) in methods.items():
        ax.plot(table[method], color=color, marker=marker, label=name)
    ax.set_xticks(table.index, [f"{share:.0%}" for share in table.index])
    ax.set_title(f"Base classifier: {classifier.upper()}")
    ax.set_xlabel("share of the unlabeled rows used")
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="0.9")
n_datasets = len(scores.index.unique("dataset"))
axes[0].set_ylabel(f"test accuracy (%),\nmean of {n_datasets} data sets")
note = "Except at 0%, ST-DP-SEG also trains on synthetic rows, which may cause part of its gain."
fig.legend(handles=ax.lines, title=note, loc="outside lower center", ncols=5, frameon=False)
fig.savefig("unlabeled.png", dpi=150)
