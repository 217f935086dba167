"""ST-DP spreads three labels along the density-peak tree, one wave at a time."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection
from sklearn.datasets import make_blobs

import stsemi

X, truth = make_blobs(180, centers=[[0, 0], [6, 0.5], [2.5, 5.5]], random_state=0)
y = np.full(len(X), -1)  # -1 marks an unlabeled row
remoteness = np.linalg.norm(X - X.mean(axis=0), axis=1)
for label in range(3):  # label one row at the outer edge of each cluster
    y[np.argmax(remoteness * (truth == label))] = label

model = stsemi.STDP(percent=10).fit(X, y)
wave = model.labeled_iter_  # 0 for a given label
parent = stsemi.density_peaks(X, percent=10).parent
child = np.flatnonzero(parent >= 0)
links = np.stack([X[child], X[parent[child]]], axis=1)

# A wave climbs if it labels the parent of a row that already has a label.
top = wave[parent[child]][wave[parent[child]] > wave[child]].max()
titles = {
    0: "Start: each row links\nto a denser neighbor",
    top: f"Wave {top}: labels have\nclimbed to the peaks",
    top + 2: f"Wave {top + 2}: they spread\ndown the branches",
    wave.max(): f"Wave {wave.max()}: every\nrow has a label",
}

color = np.array(["#0072B2", "#D55E00", "#009E73"])[model.transduction_]
fig, axes = plt.subplots(1, 4, figsize=(8, 2.7), layout="constrained")
for ax, (last, title) in zip(axes, titles.items(), strict=True):
    done = wave <= last
    shade = np.where(done[child] & done[parent[child]], "0.15", "0.7")
    ax.add_collection(LineCollection(links, colors=shade, lw=0.7, zorder=0))
    ax.scatter(*X[y >= 0].T, 170, color[y >= 0], marker="*", ec="k", lw=0.6, zorder=3)
    ax.scatter(*X[~done].T, 6, "0.65", lw=0)
    ax.scatter(*X[done].T, 16, color[done], lw=0)
    ax.set_title(title, fontsize=11)
    ax.set_axis_off()
names = ["link of the tree", "given label", "unlabeled row", "predicted label"]
fig.legend(axes[1].collections, names, loc="outside lower center", ncols=4, frameon=False)
fig.savefig("waves.png", dpi=150)
