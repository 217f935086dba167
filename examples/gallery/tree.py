"""How the density-peak tree is built: first each row's density, and then its parent."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs

import stsemi

X, _ = make_blobs(50, centers=[[0, 0], [5, 2]], random_state=0)
tree = stsemi.density_peaks(X, percent=10)
child = tree.parent >= 0  # all rows but the root
peaks = np.argsort(tree.rho * tree.delta)[-2:]  # dense, and far from any denser row

fig, (left, right) = plt.subplots(1, 2, figsize=(8, 3.2), layout="compressed")
for ax in (left, right):
    dots = ax.scatter(*X.T, 36, tree.rho, cmap="Blues", ec="0.3", lw=0.6, zorder=2)
    ax.set_aspect("equal")
    ax.set_axis_off()
fig.colorbar(dots, ax=right, label="density", ticks=plt.MaxNLocator(integer=True))
note = {"textcoords": "offset points", "color": "#D55E00", "size": 11}

left.set_title(
    "1. A row's density is the number of\nother rows within the cutoff distance", size=11
)
row = peaks[0]
left.add_patch(plt.Circle(X[row], tree.cutoff, fill=False, ec="#D55E00", lw=1.5))
left.scatter(*X[row], 80, "none", ec="#D55E00", lw=2, zorder=3)
left.annotate(f"density {tree.rho[row]}", X[row], (-16, -42), **note)

right.set_title("2. Each row points to its parent,\nthe nearest denser row", size=11)
arrow = {"arrowstyle": "-|>", "color": "0.3", "lw": 0.7, "mutation_scale": 8, "shrinkB": 3}
for start, end in zip(X[child], X[tree.parent[child]], strict=True):
    right.annotate("", end, start, arrowprops=arrow, zorder=1)
right.scatter(*X[peaks].T, 80, "none", ec="#D55E00", lw=2, zorder=3, label="density peak")
right.legend(loc="lower right", frameon=False, labelcolor="#D55E00", fontsize=11, handletextpad=0)
fig.savefig("tree.png", dpi=150)
