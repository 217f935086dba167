"""ST-DP-CEW's test keeps a pseudo-label only if few edges lead to other classes."""

from statistics import NormalDist

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection
from sklearn.datasets import make_blobs

import stsemi

# The two steps of the test. They are not public, and may change.
from stsemi.algorithms.st_dp_cew import cut_edge_statistic
from stsemi.geometry.cut_edges import distinct_neighbors


class Recorded(stsemi.STDPCEW):
    """Keeps the rows that the test of the first wave sees: L, followed by that wave."""

    def admit(self, state, batch):
        if not hasattr(self, "first_wave_"):
            self.first_wave_ = state.with_batch(batch)
        return super().admit(state, batch)


X, y = make_blobs(120, centers=[[0, 0], [4, 0], [2, 3.5]], cluster_std=1.2, random_state=0)
y[30:] = -1  # -1 marks an unlabeled row
model = Recorded().fit(X, y)
X, labels, wave = model.first_wave_
u = cut_edge_statistic(X, labels, wave)
limit = NormalDist().inv_cdf(model.alpha / 2)
source, target, _ = distinct_neighbors(X, np.arange(len(X)))
edges = np.stack([X[source], X[target]], axis=1)
cut = labels[source] != labels[target]

color = np.array(["#0072B2", "#D55E00", "#009E73"])[labels]
fig, axes = plt.subplots(1, 2, figsize=(8, 4.2), layout="compressed")
for ax, index in zip(axes, [u.argmin(), u.argmax()], strict=True):
    row = wave[index]
    own = (source == row) & (target != row)
    near = np.isin(np.arange(len(X)), target[own])
    ax.add_collection(LineCollection(edges, colors="0.85", lw=1, zorder=0))
    ax.add_collection(LineCollection(edges[own & ~cut], colors="k", lw=2, zorder=1))
    ax.add_collection(LineCollection(edges[own & cut], colors="k", lw=2, ls=(0, (1, 1)), zorder=1))
    ax.scatter(*X[row], 130, color[row], marker="s", ec="k", zorder=3)
    ax.scatter(*X.T, np.where(near, 70, 25), color, alpha=np.where(near, 1, 0.5), lw=0)
    verdict, sign = ("Accepted", "≤") if u[index] <= limit else ("Rejected", ">")
    count = f"{np.sum(own & cut)} of {own.sum()} edges are cut"
    test = f"statistic u = {u[index]:.2f} {sign} {limit:.2f}".replace("-", "−")
    ax.set_title(f"{verdict}: {count}\n{test}", fontsize=11)
    ax.set_aspect("equal")
    ax.set_axis_off()
names = ["neighbor graph", "edge to the same class", "cut edge", "tested row"]
fig.legend(ax.collections[:4], names, loc="outside lower center", ncols=4, frameon=False)
fig.savefig("cut_edges.png", dpi=150)
