"""The decision boundaries of five methods, on separate classes and on overlapping ones."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs, make_moons
from sklearn.svm import SVC

import stsemi

centers = [[0, 0], [1, 0.5]]
datasets = {
    "Two moons": make_moons(2400, noise=0.1, random_state=0),
    "Overlapping classes": make_blobs(2400, centers=centers, cluster_std=0.5, random_state=0),
}
models = {
    "Supervised SVM": stsemi.Supervised(SVC()),
    "Self-training": stsemi.SelfTraining(SVC()),
    "ST-DP": stsemi.STDP(SVC()),
    "ST-DP-CEW": stsemi.STDPCEW(SVC()),
    "Label spreading": stsemi.SafeLabelSpreading(),
}

colors = np.array(["#0072B2", "#D55E00"])
fig, axes = plt.subplots(2, 5, figsize=(8, 4.2), layout="constrained")
for row, (dataset, (X, truth)) in zip(axes, datasets.items(), strict=True):
    X, X_test, truth, y_test = X[:400], X[400:], truth[:400], truth[400:]
    y = np.full(len(X), -1)  # -1 marks an unlabeled row
    for label in (0, 1):
        y[np.flatnonzero(truth == label)[:10]] = label
    grid = np.meshgrid(*np.linspace(X.min(axis=0) - 0.2, X.max(axis=0) + 0.2, 150).T)
    for ax, (name, model) in zip(row, models.items(), strict=True):
        regions = model.fit(X, y).predict(np.reshape(grid, (2, -1)).T).reshape(150, 150)
        ax.contourf(*grid, regions, [-1, 0.5, 2], colors=colors, alpha=0.2)
        ax.plot(*X.T, "s", color="0.45", ms=1, mew=0)
        ax.scatter(*X[y >= 0].T, 50, colors[y[y >= 0]], marker="*", lw=0, zorder=3)
        ax.set_title(f"{name}\n{model.score(X_test, y_test):.1%}", fontsize=11)
        ax.set(xticks=[], yticks=[], frame_on=False)
    row[0].set_ylabel(dataset, fontsize=11)
key = "Stars: given labels. Dots: unlabeled rows. Background: predicted class. %: test accuracy."
fig.supxlabel(key, fontsize=10)
fig.savefig("boundaries.png", dpi=130)
