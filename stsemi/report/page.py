"""A report's structure, and writing it as text, as one HTML page, or as files for a paper.

A paper's file is named EXPERIMENT-KIND-CLASSIFIER. EXPERIMENT is the folder's path below the
report's path, or the config's name for a single experiment. The KIND of a figure over several data
sets may end in "-mean", and that of a trace by data set in the curve's name.
"""

import logging
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from stsemi import __version__
from stsemi.errors import InputError
from stsemi.files import InputFile, check_outputs, write_text
from stsemi.report import latex
from stsemi.report.document import Section, TextTable
from stsemi.report.figure_style import Plot, figure_paths, file_stems, save_figure
from stsemi.report.render import render


@dataclass(frozen=True)
class Details:
    """What a page shows only after a click on `summary`."""

    summary: str
    items: Sequence[Section | Plot]


Item = Section | Plot | Details


@dataclass(frozen=True)
class ChapterPart:
    heading: str
    items: Sequence[Item]


@dataclass(frozen=True)
class Chapter:
    #: Short, for the table of contents and the names of figure files.
    name: str
    title: str
    parts: Sequence[ChapterPart]


@dataclass
class Report:
    title: str
    chapters: list[Chapter] = field(default_factory=list)
    #: What had to be left out, and why.
    problems: list[str] = field(default_factory=list)

    def contents(self) -> Iterator[tuple[Chapter, Section | Plot]]:
        """Every section and plot, also those within `Details`, with its chapter."""
        for chapter in self.chapters:
            for part in chapter.parts:
                for item in part.items:
                    for inner in item.items if isinstance(item, Details) else [item]:
                        yield chapter, inner


def report_text(report: Report, format: str, width: float | None = None) -> str:
    """The report without its figures, as text, Markdown or LaTeX."""
    document = []
    for chapter in report.chapters:
        body = []
        for part in chapter.parts:
            if sections := list(_sections(part.items)):
                body += [Section(part.heading, depth=1), *sections]
        if body:
            document += [Section(chapter.title), *body]
    return render(document, format, width=width) if document else ""


def _sections(items: Sequence[Item]) -> Iterator[Section]:
    for item in items:
        if isinstance(item, Details):
            if any(isinstance(inner, Section) for inner in item.items):  # not only figures
                yield from _sections([Section(item.summary), *item.items])
        elif isinstance(item, Section):
            yield replace(item, depth=2)


_log = logging.getLogger("stsemi.report.progress")
#: A figure's size on the page.
_PIXELS_PER_INCH = 110


def write_page(
    report: Report,
    out: Path,
    inputs: Iterable[InputFile] = (),
    force: bool = False,
    titles: bool = True,
) -> list[Path]:
    """Write a self-contained page, and its figures into NAME-figures. Returns their paths."""
    folder = out.with_name(f"{out.stem}-figures")
    plots = [
        (f"{c.name} {item.name}", item) for c, item in report.contents() if isinstance(item, Plot)
    ]
    stems = file_stems(folder, (name for name, _ in plots))
    paths = figure_paths(*stems)
    writer = check_outputs([out, *paths], inputs, writer="report", force=force)
    images = {}
    for done, (stem, (_, plot)) in enumerate(zip(stems, plots, strict=True)):
        if done and done % 10 == 0:
            _log.info("figures: %d%%", 100 * done // len(plots))
        figure = plot.figure(titles)
        _, png = save_figure(figure, stem, writer=writer)
        images[plot] = {
            "source": f"data:image/png;base64,{b64encode(png.read_bytes()).decode()}",
            "width": round(_PIXELS_PER_INCH * figure.get_figwidth()),
            "link": quote(f"{folder.name}/{stem.name}"),
        }
    environment = Environment(
        loader=PackageLoader("stsemi.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["details"] = lambda item: isinstance(item, Details)
    environment.tests["section"] = lambda item: isinstance(item, Section)
    environment.filters["html"] = lambda section: Markup(render([section], "html", level=4))
    template = environment.get_template("page.html.jinja")
    write_text(out, template.render(report=report, images=images, version=__version__), writer)
    return paths


def write_paper(
    report: Report,
    folder: Path,
    width: float | None,
    inputs: Iterable[InputFile] = (),
    force: bool = False,
) -> list[Path]:
    """Write NAME.tex, labeled tab:NAME or fig:NAME, and a figure's NAME.pdf. Returns the paths."""
    pieces: list[tuple[str, Plot | Section | TextTable]] = []
    for chapter, item in report.contents():
        if isinstance(item, Plot):
            pieces.append((f"{chapter.name} {item.name}", item))
        else:
            own: list[Section | TextTable] = [item, *item.tables]
            pieces += [(part.name, part) for part in own if part.name]
    if not pieces:
        raise InputError("these results give no table or figure for those parts")
    stems = file_stems(folder, (name for name, _ in pieces))
    formats = [["tex", "pdf"] if isinstance(piece, Plot) else ["tex"] for _, piece in pieces]
    paths = [figure_paths(stem, formats=ends) for stem, ends in zip(stems, formats, strict=True)]
    outputs = [path for files in paths for path in files]
    writer = check_outputs(outputs, inputs, writer="report", force=force)
    for stem, (source, *_), (_, piece) in zip(stems, paths, pieces, strict=True):
        if isinstance(piece, Plot):
            figure = piece.figure(titles=False)
            save_figure(figure, stem, ["pdf"], writer)
            text = latex.figure(stem.name, piece.caption, figure.get_figwidth(), width) + "\n"
        elif isinstance(piece, Section):
            text = render([Section("", piece.paragraphs)], "latex")
        else:
            text = render([replace(piece, name=stem.name)], "latex", width=width)
        write_text(source, text, writer)
    return outputs
