"""Each method's gain over its supervised classifier, from the stored league."""

import matplotlib.pyplot as plt
import numpy as np

import stsemi

league = stsemi.read_results("league")
# all-labels sees the hidden labels, and st-dp-auto is only another setting of st-dp.
gains = league.gains().drop(columns=["all-labels", "st-dp-auto"])
order = gains.xs("svm", level="classifier").mean().sort_values().index
standalone = set(league.summary.query("classifier == 'none'").algorithm)
names = [f"{name} †" if name in standalone else name for name in order]

own = order.isin(["auto", "distill", "st-dp-seg"])
control = order.isin(["distill-supervised", "supervised-seg"])
kinds = {
    "published method": (~own & ~control, "#0072B2", "o"),
    "our own method": (own, "#D55E00", "D"),
    "control for one of our methods": (control, "0.35", "s"),
}

fig, axes = plt.subplots(1, 3, figsize=(8, 6), sharex=True, sharey=True, layout="constrained")
for ax, classifier in zip(axes, ["svm", "knn", "cart"], strict=True):
    table = gains.xs(classifier, level="classifier")[order]
    for kind, (chosen, color, marker) in kinds.items():
        rows, part = np.flatnonzero(chosen), table.loc[:, chosen]
        ax.hlines(rows, *part.quantile([0.25, 0.75]).to_numpy(), color=color, lw=7, alpha=0.3)
        ax.scatter(part.mean(), rows, 22, color, marker=marker, label=kind, zorder=3)
    ax.axvline(0, color="k", lw=0.8)
    ax.set_title(f"Gain over the\nsupervised {classifier.upper()}", fontsize=11)
    ax.set(xlabel="points of accuracy", axisbelow=True)
    ax.xaxis.set_major_locator(plt.MultipleLocator(5))
    ax.set_yticks(range(len(order)), names)
    ax.grid(color="0.93")
    ax.spines[["top", "right"]].set_visible(False)
note = (
    f"Markers: the mean of {len(table)} data sets. Bars: the middle half of these data sets.\n"
    "† takes no base classifier, so only the supervised baseline differs between the panels."
)
handles, _ = ax.get_legend_handles_labels()
legend = fig.legend(handles=handles, title=note, loc="outside lower center", ncols=3, frameon=False)
legend.get_title().set_multialignment("center")
fig.savefig("league.png", dpi=150)
