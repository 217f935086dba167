"""What all figures share: colors and markers, safe labels, panels and legends, and saving.

Nothing here needs pyplot or a display.

A method's color and marker follow from its name, so they are the same in every figure and report,
unless two of a user's methods would get the same ones. Up to 26 methods all differ in color. The
same input gives the same bytes on one installation.
"""

import logging
import math
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from itertools import chain, count
from pathlib import Path
from typing import Any
from zlib import crc32

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font, get_font_names
from matplotlib.lines import Line2D
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text

from stsemi.files import Writer, replacing
from stsemi.report.document import Name, latex_of, one_line, slug
from stsemi.report.experiment import Comparison
from stsemi.report.wording import View

#: Okabe and Ito's colors for color-blind readers, without the yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
#: The three lengths share no factor, so no pair of color and marker recurs within 77 series.
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "*", "h")
LINES = ("-", "--", "-.", ":")
#: Matplotlib's own font has no Chinese, Japanese or Korean. These are fallbacks, if installed.
_FALLBACK_FONTS = {
    "Noto Sans CJK JP",
    "WenQuanYi Zen Hei",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Arial Unicode MS",
}
_FONTS = ["DejaVu Sans", *sorted(_FALLBACK_FONTS.intersection(get_font_names()))]
FORMATS = ("pdf", "png")
_DPI = 150
_MAX_LABEL_LENGTH = 200
_SETTINGS = {
    "font.family": _FONTS,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.hspace": 0.06,  # keeps an axis label off the title below it
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "text.parse_math": False,  # a name with dollar signs stays as it is
}


@dataclass(frozen=True)
class Plot:
    """A figure that is drawn on demand, with its file name and its caption."""

    name: str
    caption: str
    draw: Callable[[], Figure]

    def figure(self, titles: bool = True) -> Figure:
        """Draw it. With `titles`, it gets its own title or else its caption as the title."""
        figure = self.draw()
        if not titles:
            for text in figure.texts:
                text.set(visible=False, in_layout=False)
        elif not figure.texts:
            lines = textwrap.wrap(figure_text(self.caption, 400), int(15 * figure.get_figwidth()))
            figure.set_figheight(figure.get_figheight() + 0.15 * len(lines))
            with figure_style():
                figure.suptitle("\n".join(lines), fontsize="medium")
        return figure


class _Figure(Figure):
    """A figure that a notebook shows without pyplot, and whose PDF has TrueType fonts."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context({"pdf.fonttype": 42}):  # publishers refuse Type 3 fonts
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(png := BytesIO(), format="png", dpi=100, bbox_inches="tight")
        return png.getvalue()


@contextmanager
def figure_style() -> Iterator[None]:
    """Use our style and not the user's matplotlibrc, as a `with` block or a decorator."""
    with matplotlib.style.context(["default", _SETTINGS]):
        yield


def new_figure(width: float, height: float) -> Figure:
    """An empty figure, in inches. Call it, and draw on it, within `figure_style`."""
    return _Figure(figsize=(width, height), dpi=_DPI, layout="constrained")


def series_style(index: int) -> dict[str, Any]:
    """The color, marker and line of the series at `index`, as keywords for `Axes.plot`."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "linestyle": LINES[index % len(LINES)],
    }


def figure_text(name: str, limit: int = 40) -> str:
    """A user's name on one line, without its middle if it is longer than `limit`."""
    name = "".join(map(_drawable, one_line(name)))
    half = (limit - 1) // 2
    return name if len(name) <= limit else f"{name[:half]}…{name[-half:]}"


def figure_labels(names: Sequence[str], limit: int = 40) -> list[str]:
    """Distinct labels: a name is shortened only if the short form is not ambiguous."""
    short = [figure_text(name, limit) for name in names]
    uses = Counter(short)
    labels: list[str] = []
    for name, text in zip(names, short, strict=True):
        label = text if uses[text] == 1 else figure_text(name, _MAX_LABEL_LENGTH)
        label = f"{label} #{len(labels) + 1}" if label in labels else label
        labels.append(_mathtext(name) or label)
    return labels


def _mathtext(name: str) -> Name | None:
    """The user's LaTeX, if it is plain text and $...$ that matplotlib can set."""
    latex = one_line(latex_of(name) or "")
    if "$" in latex and not re.search(r"[\\{}~$]", re.sub(r"\$[^$]+\$", "", latex)):
        with suppress(ValueError):
            MathTextParser("path").parse(latex)
            return Name(latex, latex)
    return None


def typeset(texts: Iterable[Text], labels: Iterable[str]) -> None:
    """Let each text show the mathematics of its label, from `figure_labels`."""
    for text, label in zip(texts, labels, strict=True):
        text.set_parse_math(latex_of(label) is not None)


@cache
def _drawable(character: str) -> str:
    """The character, or its code point where every font would draw an empty box."""
    fonts = (get_font(findfont(FontProperties(family=[name]))) for name in _FONTS)
    if any(font.get_char_index(ord(character)) for font in fonts):
        return character
    _warn_about_fonts()
    return f"[U+{ord(character):04X}]"


@cache
def _warn_about_fonts() -> None:
    logging.getLogger(__name__).warning(
        "Note: the figures' fonts lack some characters, which appear as code points such as "
        "[U+4E2D]. For Chinese, Japanese and Korean, install the font Noto Sans CJK JP "
        "(fonts-noto-cjk), and delete fontlist-*.json in %s so that matplotlib finds it.",
        matplotlib.get_cachedir(),
    )


def file_stems(folder: Path, names: Iterable[str]) -> list[Path]:
    """For each name a safe file name of its own in `folder`, without a suffix."""
    stems: list[str] = []
    for name in names:
        base = slug(name) or "figure"
        choices = chain([base], (f"{base}-{number}" for number in count(2)))
        stems.append(next(stem for stem in choices if stem not in stems))
    return [folder / stem for stem in stems]


def figure_paths(*stems: Path, formats: Sequence[str] = FORMATS) -> list[Path]:
    return [stem.with_name(f"{stem.name}.{suffix}") for stem in stems for suffix in formats]


def drawn(plots: Iterable[Plot], titles: bool) -> dict[str, Figure]:
    """Each figure, by the name that its files would have."""
    plots = list(plots)
    stems = file_stems(Path(), (plot.name for plot in plots))
    return {stem.name: plot.figure(titles) for stem, plot in zip(stems, plots, strict=True)}


def save_plots(
    plots: Iterable[Plot], stems: Iterable[Path], titles: bool = True, writer: Writer | None = None
) -> list[Path]:
    each = zip(plots, stems, strict=True)
    return [
        path
        for plot, stem in each
        for path in save_figure(plot.figure(titles), stem, writer=writer)
    ]


def save_figure(
    figure: Figure, stem: Path, formats: Sequence[str] = FORMATS, writer: Writer | None = None
) -> list[Path]:
    """Write STEM.pdf and STEM.png, with the same bytes each time, and return their paths."""
    paths = figure_paths(stem, formats=formats)
    with figure_style():
        FigureCanvasAgg(figure)  # keeps one renderer, and with it the measured sizes of text
        # Lay out once: each further pass takes time and moves things a little.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
        box = figure.get_tightbbox().padded(0.1)
        for path in paths:
            undated = {"CreationDate": None} if path.suffix == ".pdf" else None
            with replacing(path, writer) as scratch:
                figure.savefig(scratch, bbox_inches=box, metadata=undated)
    return paths


#: Fixed colors for the built-in methods.
_BUILT_IN_COLOURS = {
    "supervised": "#000000",
    "st-dp": "#0072B2",
    "st-dp-cew": "#009E73",
    "self-training": "#B8860B",
    "setred": "#56B4E9",
    "tri-training": "#CC79A7",
    "st-fcm": "#8C510A",
    "st-de": "#7FBC41",
    "st-dp-nf": "#1B2A7B",
    "st-opf": "#E6C229",
    "co-forest": "#1B5E20",
    "democratic": "#A99BE0",
    "label-spreading": "#FB9A99",
    "auto": "#882255",
    "all-labels": "#999999",
    "st-dp-seg": "#D55E00",
    "snnrce": "#4D6A7A",
    "ebsa": "#6B6B00",
    "sttsc": "#D2B48C",
    "co-bagging": "#88D8B0",
    "distill": "#5A2D0C",
}
#: For any other method. Markers and dashes distinguish the methods without color.
_OTHER_COLOURS = ("#E31A1C", "#7B2FBE", "#FF7F00", "#00B5AD", "#F020C0")
_COLOURS = (*_BUILT_IN_COLOURS.values(), *_OTHER_COLOURS)
#: In inches: one column of a page, and both.
COLUMN, PAGE = 3.4, 7.0


def method_styles(comparison: Comparison, view: View) -> dict[str, dict[str, Any]]:
    """Each algorithm's keywords for `Axes.plot`. The control's line is heavy, and on top."""
    indices = _style_indices({*comparison.results.names("algorithms"), *view.all_algorithms})
    heavy = {"linestyle": "-", "linewidth": 2.4, "markersize": 6, "zorder": 3}
    return {
        name: {
            "color": _COLOURS[indices[name] % len(_COLOURS)],
            "marker": MARKERS[indices[name] % len(MARKERS)],
            "linestyle": LINES[indices[name] % len(LINES)],
            "linewidth": 1.1,
            "markersize": 3.5,
        }
        | (heavy if name == view.control else {})
        for name in comparison.algorithms
    }


def _style_indices(names: Collection[str]) -> dict[str, int]:
    """A style for each name. It depends only on the name, unless two names collide."""
    indices = {name: index for index, name in enumerate(_BUILT_IN_COLOURS) if name in names}
    for name in sorted(set(names) - set(indices)):
        start = crc32(name.encode())
        own = [
            len(_BUILT_IN_COLOURS) + (start + step) % len(_OTHER_COLOURS)
            for step in range(len(_OTHER_COLOURS))
        ]
        indices[name] = next(p for p in chain(own, count()) if p not in indices.values())
    return indices


def panel_figure(titles: Sequence[str], x: str, y: str, legend: Sequence[str] = ()) -> Figure:
    """Empty panels with these titles and axes, and room for the names in `legend`."""
    count = len(titles)
    columns = 2 if count == 4 else min(count, max(3 + (count > 6), math.isqrt(count)))
    rows = math.ceil(count / columns)
    width = max(PAGE, 1.75 * columns) if count > 1 or len(legend) > 6 else COLUMN
    height = min(3.2, 0.62 * width / columns + 0.5) * rows
    figure = new_figure(
        width, height + 0.18 * math.ceil(len(legend) / _legend_columns(width, legend))
    )
    letters = int(12 * width / columns)
    for index, title in enumerate(figure_labels(titles, 2 * letters)):
        axes = figure.add_subplot(rows, columns, index + 1, title=textwrap.fill(title, letters))
        if index >= count - columns:
            axes.set_xlabel(textwrap.fill(figure_text(x), letters))
        if index % columns == 0:
            axes.set_ylabel(textwrap.fill(figure_text(y, 60), int(11 * height / rows)))
    return figure


def add_legend(figure: Figure, comparison: Comparison, styles: dict[str, dict[str, Any]]) -> None:
    """Add a legend of the methods below the panels, and grid lines to each panel."""
    for axes in figure.axes:
        axes.grid(axis="y", color="0.92")
        axes.set_axisbelow(True)
        axes.ticklabel_format(axis="y", useOffset=False)
    names = [comparison.display_name(name) for name in styles]
    labels = figure_labels(names)
    # Handles and labels are passed, or matplotlib would drop a name that starts with "_".
    legend = figure.legend(
        [Line2D([], [], **style) for style in styles.values()],
        labels,
        loc="outside lower center",
        ncols=_legend_columns(figure.get_figwidth(), names),
        columnspacing=1.2,
        handlelength=2.6,
    )
    typeset(legend.get_texts(), labels)


def _legend_columns(width: float, names: Sequence[str]) -> int:
    return max(1, int(width / (0.6 + 0.065 * min(40, max(map(len, names), default=0)))))
