"""Writing tables and sections as text, Markdown, LaTeX or HTML."""

from collections.abc import Iterable
from functools import partial

from stsemi.report.formats import html, latex, markdown, text
from stsemi.report.markup import Section, TextTable
from stsemi.report.wording import check_choice

FORMATS = {"text": text, "markdown": markdown, "latex": latex, "html": html}


def render(
    parts: Iterable[Section | TextTable], format: str, level: int = 2, width: float | None = None
) -> str:
    """`parts` in one of `FORMATS`, ending in a newline.

    `level` is the depth of the headings, and `width` the points that a LaTeX table may take.
    """
    sections = (part if isinstance(part, Section) else Section("", tables=[part]) for part in parts)
    return render_outline(((section, level) for section in sections), format, width)


def render_outline(
    outline: Iterable[tuple[Section, int]], format: str, width: float | None = None
) -> str:
    """Like `render`, for sections that each come with the depth of their heading."""
    check_choice("format", format, FORMATS)
    writer = FORMATS[format]
    table = partial(latex.table, page=width) if writer is latex else writer.table
    blocks = []
    for section, level in outline:
        if section.heading:
            blocks.append(writer.heading(section.heading, level))
        blocks += map(writer.paragraph, section.paragraphs)
        blocks += map(table, section.tables)
    body = "\n\n".join(blocks) + "\n"
    return latex.clear_floats(body) if writer is latex else body
