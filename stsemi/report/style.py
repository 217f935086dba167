"""The look of every figure, and saving one. Nothing here needs pyplot or a display."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from stsemi.files import replacing
from stsemi.report.markup import one_line

#: Okabe and Ito's colours for colour-blind readers, without the yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
#: The three lengths share no factor, so no pair of colour and marker recurs within 77 series.
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "*", "h")
LINES = ("-", "--", "-.", ":")
#: Matplotlib's own font has no Chinese, Japanese or Korean. These fill in, where installed.
_FALLBACK_FONTS = {"Noto Sans CJK JP", "Microsoft YaHei", "Arial Unicode MS"}
FORMATS = ("pdf", "png")
_DPI = 150
_SETTINGS = {
    "font.family": ["DejaVu Sans", *sorted(_FALLBACK_FONTS.intersection(get_font_names()))],
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.hspace": 0.06,  # keeps an axis label off the title below it
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "text.parse_math": False,  # a name with dollar signs stays as it is
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}


@dataclass(frozen=True)
class Plot:
    """A figure that is yet to be drawn, with what to call its files and what to say below it."""

    name: str
    caption: str
    draw: Callable[[], Figure]


@contextmanager
def figure_style() -> Iterator[None]:
    """Draw within this, as a `with` block or as a decorator, whatever the user's matplotlibrc."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def new_figure(width: float, height: float) -> Figure:
    """An empty figure, in inches. Call it, and draw on it, within `figure_style`."""
    return Figure(figsize=(width, height), dpi=_DPI, layout="constrained")


def series_style(place: int) -> dict[str, Any]:
    """The colour, marker and line of the series at `place`, as keywords for `Axes.plot`."""
    return {
        "color": COLOURS[place % len(COLOURS)],
        "marker": MARKERS[place % len(MARKERS)],
        "linestyle": LINES[place % len(LINES)],
    }


def figure_text(name: str, limit: int = 40) -> str:
    """A user's name on one line, without its middle if it is longer than `limit`."""
    name = one_line(name)
    half = (limit - 1) // 2
    return name if len(name) <= limit else f"{name[:half]}…{name[-half:]}"


def file_stem(name: str, taken: set[str]) -> str:
    """`name` as a safe file name that is not yet in `taken`, to which it is added."""
    base = "-".join(re.findall(r"[a-z0-9]+(?:[._][a-z0-9]+)*", name.lower()))[:80] or "figure"
    stem, count = base, 1
    while stem in taken:
        count += 1
        stem = f"{base}-{count}"
    taken.add(stem)
    return stem


def figure_paths(stem: Path, formats: Sequence[str] = FORMATS) -> list[Path]:
    return [stem.with_name(f"{stem.name}.{suffix}") for suffix in formats]


def save_figure(figure: Figure, stem: Path, formats: Sequence[str] = FORMATS) -> list[Path]:
    """Write STEM.pdf and STEM.png, with the same bytes each time, and return their paths."""
    paths = figure_paths(stem, formats)
    with figure_style():
        FigureCanvasAgg(figure)  # keeps one renderer, and with it the measured sizes of text
        # Lay out once: each further pass takes time and moves things a little.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
        box = figure.get_tightbbox().padded(0.1)
        for path in paths:
            undated = {"CreationDate": None} if path.suffix == ".pdf" else None
            with replacing(path) as scratch:
                figure.savefig(scratch, bbox_inches=box, metadata=undated)
    return paths
