"""The look of every figure, and saving one. Nothing here needs pyplot or a display."""

import logging
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from itertools import chain, count
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font, get_font_names
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text

from stsemi.files import Writer, replacing
from stsemi.report.markup import Name, latex_of, one_line, slug

#: Okabe and Ito's colours for colour-blind readers, without the yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
#: The three lengths share no factor, so no pair of colour and marker recurs within 77 series.
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "*", "h")
LINES = ("-", "--", "-.", ":")
#: Matplotlib's own font has no Chinese, Japanese or Korean. These fill in, where installed.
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
_LONGEST_LABEL = 200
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
    """A figure that is yet to be drawn, with what to call its files and what to say below it."""

    name: str
    caption: str
    draw: Callable[[], Figure]

    def figure(self, titles: bool = True) -> Figure:
        """With `titles`, under its own heading or else its caption; without, under none."""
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
    """A notebook shows it even where pyplot was never used, and its PDF suits a publisher."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context({"pdf.fonttype": 42}):  # publishers refuse Type 3 fonts
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(png := BytesIO(), format="png", dpi=100, bbox_inches="tight")
        return png.getvalue()


@contextmanager
def figure_style() -> Iterator[None]:
    """Draw within this, as a `with` block or as a decorator, whatever the user's matplotlibrc."""
    with matplotlib.style.context(["default", _SETTINGS]):
        yield


def new_figure(width: float, height: float) -> Figure:
    """An empty figure, in inches. Call it, and draw on it, within `figure_style`."""
    return _Figure(figsize=(width, height), dpi=_DPI, layout="constrained")


def series_style(place: int) -> dict[str, Any]:
    """The colour, marker and line of the series at `place`, as keywords for `Axes.plot`."""
    return {
        "color": COLOURS[place % len(COLOURS)],
        "marker": MARKERS[place % len(MARKERS)],
        "linestyle": LINES[place % len(LINES)],
    }


def figure_text(name: str, limit: int = 40) -> str:
    """A user's name on one line, without its middle if it is longer than `limit`."""
    name = "".join(map(_drawable, one_line(name)))
    half = (limit - 1) // 2
    return name if len(name) <= limit else f"{name[:half]}…{name[-half:]}"


def figure_labels(names: Sequence[str], limit: int = 40) -> list[str]:
    """Each name's `figure_text`, but whole where that would be another name's too."""
    short = [figure_text(name, limit) for name in names]
    uses = Counter(short)
    labels: list[str] = []
    for name, text in zip(names, short, strict=True):
        label = text if uses[text] == 1 else figure_text(name, _LONGEST_LABEL)
        label = f"{label} #{len(labels) + 1}" if label in labels else label
        labels.append(_mathematics(name) or label)
    return labels


def _mathematics(name: str) -> Name | None:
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
    _advise_a_font()
    return f"[U+{ord(character):04X}]"


@cache
def _advise_a_font() -> None:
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
