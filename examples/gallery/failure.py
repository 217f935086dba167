"""An early mistake reinforces itself: ST-DP on the two moons of boundaries.py, wave by wave."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons
from sklearn.svm import SVC

import stsemi

X, truth = make_moons(2400, noise=0.1, random_state=0)
X, X_test, truth, y_test = X[:400], X[400:], truth[:400], truth[400:]
y = np.full(len(X), -1)  # -1 marks an unlabeled row
for label in (0, 1):
    y[np.flatnonzero(truth == label)[:10]] = label

model = stsemi.STDP(SVC()).fit(X, y)
wave, labels = model.labeled_iter_, model.transduction_
wrong = labels != truth

color = np.array(["#0072B2", "#D55E00"])[labels]
grid = np.meshgrid(*np.linspace(X.min(axis=0) - 0.2, X.max(axis=0) + 0.2, 80).T)
fig, axes = plt.subplots(1, 3, figsize=(8, 3.2), layout="constrained")
for ax, last in zip(axes, [0, wave.max() // 2, wave.max()], strict=True):
    done = wave <= last
    svm = SVC().fit(X[done], labels[done])  # the base classifier after this wave
    side = svm.decision_function(np.reshape(grid, (2, -1)).T).reshape(80, 80)
    ax.scatter(*X[y >= 0].T, 70, color[y >= 0], marker="*", ec="k", lw=0.5, zorder=3)
    ax.scatter(*X[~done].T, 4, "0.7", lw=0)
    ax.scatter(*X[done & ~wrong].T, 8, color[done & ~wrong], lw=0)
    ax.scatter(*X[done & wrong].T, 22, "k", marker="x", lw=1, zorder=4)
    boundary = ax.contour(*grid, side, [0], colors="0.3", linewidths=1, linestyles="--")
    title = f"Wave {last}: {np.sum(done & wrong)} mistakes" if last else "Given labels only"
    ax.set_title(f"{title}\ntest accuracy {svm.score(X_test, y_test):.1%}", fontsize=11)
    ax.set(xticks=[], yticks=[])
handles = [*axes[1].collections[:4], *boundary.legend_elements()[0]]
names = ["given label", "unlabeled row", "correct pseudo-label", "mistake", "SVM's boundary"]
fig.legend(handles, names, loc="outside lower center", ncols=5, frameon=False, columnspacing=1)
fig.savefig("failure.png", dpi=130)
