"""The report as one HTML file that needs no network and no other file."""

import logging
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from stsemi import __version__
from stsemi.files import InputFile, check_outputs, write_text
from stsemi.report.markup import Section
from stsemi.report.page.outline import Details, Report
from stsemi.report.render import render
from stsemi.report.style import Plot, figure_paths, file_stems, save_figure

_log = logging.getLogger(__name__)
#: A figure's size on the page.
_PIXELS_AN_INCH = 110


@dataclass(frozen=True)
class _Image:
    source: str
    width: int
    #: Where its files are, from the page and without a suffix.
    link: str


def write_page(
    report: Report,
    out: Path,
    inputs: Iterable[InputFile] = (),
    force: bool = False,
    titles: bool = True,
) -> list[Path]:
    """Write the page, and its figures into the folder NAME-figures. Returns the figures' paths."""
    folder = out.with_name(f"{out.stem}-figures")
    plots = [
        (f"{c.name} {item.name}", item) for c, item in report.leaves() if isinstance(item, Plot)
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
        images[plot] = _Image(
            source=f"data:image/png;base64,{b64encode(png.read_bytes()).decode()}",
            width=round(_PIXELS_AN_INCH * figure.get_figwidth()),
            link=quote(f"{folder.name}/{stem.name}"),
        )
    environment = Environment(
        loader=PackageLoader("stsemi.report.page", "."),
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
