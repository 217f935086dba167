"""Figures of a data set: a 2-D projection by class, and the density-peak tree with its waves.

They correspond to Figures 4 and 2 of Wu et al. (2018).

Wu's Figure 4 uses non-classical scaling but names no criterion. The "stress" layout minimizes
metric stress: the root of the squared errors in the distances over the squared distances. Its time
and memory grow with the square of the number of rows.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA
from sklearn.manifold import smacof

from stsemi.arrays import Bools, Floats, Ints
from stsemi.data.dataset import Dataset
from stsemi.data.protocol import draw_labeled
from stsemi.encoding import Encoder, Scale
from stsemi.errors import InputError
from stsemi.geometry.density import Percent, density_peaks, waves
from stsemi.report.figure_style import (
    COLOURS,
    figure_labels,
    figure_style,
    figure_text,
    new_figure,
    series_style,
)
from stsemi.report.wording import SCALE_NAMES

Layout = Literal["classical", "stress"]

#: Lowering the stress takes several matrices of all distances, 200 MB each at this size.
MAX_STRESS_ROWS = 5000
_LEGEND_ROWS = 16
_UNLABELED_STYLE: dict[str, Any] = {"color": "0.7", "marker": "."}


@dataclass(frozen=True)
class Projection:
    """The rows that a figure shows."""

    title: str
    #: The prepared features, and each row's two coordinates.
    X: Floats
    points: Floats
    axis_names: tuple[str, str]
    #: As in `Dataset`.
    y: Ints
    classes: tuple[str, ...]

    @property
    def marker_size(self) -> float:
        """In points: smaller where there are more rows."""
        return float(np.clip(115 / np.sqrt(len(self.y)), 2, 7))


def project(
    dataset: Dataset,
    name: str,
    scale: Scale,
    rows: int,
    seed: int = 0,
    layout: Layout = "classical",
) -> Projection:
    """Prepare the features as a run does, and project at most `rows` random rows onto a plane."""
    distinct = dataset.distinct_rows
    total = len(distinct)
    chosen = np.sort(np.random.default_rng(seed).permutation(distinct)[:rows])
    if layout == "stress" and len(chosen) > MAX_STRESS_ROWS:
        raise InputError(f"the stress layout takes at most {MAX_STRESS_ROWS:,} rows: lower --rows")
    encoder = Encoder(scale).fit(dataset.typed(dataset.X[distinct]))
    X = encoder.transform(dataset.typed(dataset.X[chosen]))
    if X.shape[1] == 2 and not dataset.nominal.any():
        points, names = X, [figure_text(feature) for feature in dataset.feature_names]
    elif not np.ptp(X, axis=0).any():
        points, names = np.zeros((len(X), 2)), ["", ""]
    else:
        points, names = _classical_mds(X) if layout == "classical" else _stress_mds(X)
    count = f"{total:,}" if len(chosen) == total else f"{len(chosen):,} of {total:,}"
    title = f"{figure_text(name)}: {count} rows, {SCALE_NAMES[scale]}"
    return Projection(title, X, points, (names[0], names[1]), dataset.y[chosen], dataset.classes)


def _classical_mds(X: Floats) -> tuple[Floats, list[str]]:
    """Classical multidimensional scaling, which here equals the first two principal components."""
    points, names = np.zeros((len(X), 2)), ["", ""]
    scaling = PCA(min(2, *X.shape), random_state=0)
    points[:, : scaling.n_components] = scaling.fit_transform(X)
    for axis, share in enumerate(scaling.explained_variance_ratio_):
        names[axis] = f"scaling axis {axis + 1} ({share:.0%} of the variance)"
    return points, names


def _stress_mds(X: Floats) -> tuple[Floats, list[str]]:
    """Metric multidimensional scaling by SMACOF, starting from the classical solution."""
    distances = pdist(X)
    unit = np.sqrt(np.mean(distances**2))  # smacof has an absolute floor for distances
    start = _classical_mds(X)[0] / unit
    points = unit * smacof(squareform(distances / unit), init=start, n_init=1, eps=1e-5)[0]
    stress = np.linalg.norm(pdist(points) - distances) / np.linalg.norm(distances)
    return points, [f"non-classical scaling (stress {stress:.2f})", ""]


@figure_style()
def map_figure(*projections: Projection) -> Figure:
    """A panel for each of `projections`, two per row."""
    columns = min(len(projections), 2)
    rows = math.ceil(len(projections) / columns)
    legend_columns = 1 + max(len(projection.classes) for projection in projections) // _LEGEND_ROWS
    figure = new_figure(columns * (4 + 1.2 * legend_columns), rows * 3.7)
    for number, projection in enumerate(projections, 1):
        axes = figure.add_subplot(rows, columns, number, title=projection.title)
        keys = draw_classes(axes, projection)
        ncols = 1 + len(projection.classes) // _LEGEND_ROWS
        axes.legend(keys.values(), keys, loc="center left", bbox_to_anchor=(1, 0.5), ncols=ncols)
    return figure


def frame(axes: Axes, projection: Projection) -> None:
    """Name the axes and give them one scale, so that distances look as they are."""
    axes.set(xlabel=projection.axis_names[0], ylabel=projection.axis_names[1])
    axes.set_aspect("equal", adjustable="datalim")
    axes.locator_params(nbins=5)


def draw_classes(axes: Axes, projection: Projection) -> dict[str, Artist]:
    """Draw each class with its own color and marker, and return the legend's entries."""
    frame(axes, projection)
    keys: dict[str, Artist] = {}
    names = figure_labels(projection.classes, 24)
    sizes = np.bincount(projection.y[projection.y >= 0], minlength=len(projection.classes))
    ranks = np.arange(len(sizes))
    if len(sizes) > len(COLOURS):  # the rarest classes use a color again, with hollow markers
        ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    for code in np.unique(projection.y):
        style = series_style(ranks[code]) if code >= 0 else dict(_UNLABELED_STYLE)
        hollow = code >= 0 and ranks[code] >= len(COLOURS)
        style |= {"linestyle": "none", **({"mfc": "white", "mew": 0.7} if hollow else {"mew": 0})}
        own = projection.points[projection.y == code]
        # Rare classes go on top, where the common ones cannot hide them.
        layer = 2 - len(own) / len(projection.y) if code >= 0 else 1
        axes.plot(*own.T, ms=projection.marker_size, alpha=0.75, zorder=layer, **style)
        label = f"class {names[code]}" if code >= 0 else "no label"
        keys[label] = Line2D([], [], ms=6, **style)
    return keys


#: Up to this many rows, each shows the number of its wave.
_NUMBERED_ROWS = 60
_ARROW = "0.35"
_LABELED = {"marker": "D", "mfc": "white", "mec": "black", "linestyle": "none"}
_PEAK = {"marker": "o", "mfc": "none", "mec": COLOURS[1], "mew": 1.8, "linestyle": "none"}


def wave_numbers(parent: Ints, labeled: Bools) -> Ints:
    """Each row's wave, counted from 1; 0 for a labeled row."""
    numbers = np.zeros(len(parent), dtype=np.intp)
    for number, wave in enumerate(waves(parent, labeled), 1):
        numbers[wave] = number
    return numbers


@figure_style()
def tree_figure(
    projection: Projection, percent: Percent = 2.0, labeled_ratio: float = 0.1, seed: int = 0
) -> Figure:
    """The classes, and beside them the tree of the same rows, built from all their features."""
    labeled = draw_labeled(projection.y, labeled_ratio, np.random.default_rng(seed))
    if not labeled.any():
        raise InputError("none of the rows drawn has a label for the waves to start from")
    parent = density_peaks(projection.X, percent).parent
    numbers = wave_numbers(parent, labeled)
    figure = new_figure(11, 5.7 + 0.3 * (len(projection.classes) // 5))
    density = "kernel density" if percent == "auto" else f"cutoff at {percent:g}% of pairs"
    figure.suptitle(f"{projection.title}, {labeled.sum():,} labeled, {density}")
    # Square panels get equal limits, so that a row is at the same position in both.
    left, right = figure.subplots(1, 2, subplot_kw={"box_aspect": 1})
    left.set_title("(a) Classes")
    keys = draw_classes(left, projection)
    right.set_title("(b) Each row points to its nearest denser row")
    frame(right, projection)
    shades = ScalarMappable(
        Normalize(0.5, max(numbers.max(), 1) + 0.5),
        colormaps["viridis"].resampled(numbers.max() or 1),
    )
    draw = _draw_few if len(parent) <= _NUMBERED_ROWS else _draw_many
    size = draw(right, projection, parent, numbers, shades)
    right.plot(
        *projection.points[labeled].T, ms=0.8 * size, mew=size**0.5 / 2.5, zorder=4, **_LABELED
    )
    right.plot(*projection.points[parent < 0].T, ms=size + 7, zorder=5, **_PEAK)
    if numbers.any():
        ticks = MaxNLocator(integer=True, min_n_ticks=1)
        figure.colorbar(
            shades, ax=[left, right], ticks=ticks, aspect=35, label="wave that labels the row"
        )
    keys["labeled row"] = Line2D([], [], **_LABELED)  # type: ignore[arg-type]
    keys["densest row"] = Line2D([], [], ms=9, **_PEAK)  # type: ignore[arg-type]
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=min(len(keys), 6))
    return figure


def _draw_few(
    axes: Axes, projection: Projection, parent: Ints, numbers: Ints, shades: ScalarMappable
) -> float:
    """Numbered discs, and arrows that stop at their rims. Returns a disc's size in points."""
    size = 10.0
    arrow = {"arrowstyle": "-|>", "color": _ARROW, "lw": 0.8, "shrinkA": 0, "shrinkB": size / 2}
    for point, up, number in zip(projection.points, parent, numbers, strict=True):
        if up >= 0:
            axes.annotate("", projection.points[up], point, arrowprops=arrow, zorder=1)
        if number:
            ink = "white" if np.asarray(shades.norm(number)) < 0.6 else "black"
            layer = 2 + 1 / (number + 1)  # a disc hides the number of any disc below it
            axes.plot(*point, "o", ms=size, color=shades.to_rgba(number), zorder=layer)
            x, y = point
            axes.text(x, y, number, c=ink, size=7, ha="center", va="center_baseline", zorder=layer)
    return size


def _draw_many(
    axes: Axes, projection: Projection, parent: Ints, numbers: Ints, shades: ScalarMappable
) -> float:
    """Dots colored by wave, over fine arrows. Returns a dot's size in points."""
    size = projection.marker_size
    starts = projection.points[parent >= 0]
    steps = projection.points[parent[parent >= 0]] - starts
    axes.quiver(
        *starts.T, *steps.T, angles="xy", scale_units="xy", scale=1, units="inches",
        width=0.0018 * size, headwidth=7, headlength=12, headaxislength=11, minlength=0,
        color=_ARROW, alpha=min(1.0, size / 3.5), zorder=1,
    )  # fmt: skip
    reached = numbers > 0
    colours = shades.to_rgba(numbers[reached])
    x, y = projection.points[reached].T
    axes.scatter(x, y, s=(0.8 * size) ** 2, c=colours, lw=0, zorder=2)
    return size
