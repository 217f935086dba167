"""The shape of a report: chapters, their parts, and what a part holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from stsemi.report.markup import Section
from stsemi.report.render import render_outline
from stsemi.report.style import Plot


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

    def leaves(self) -> Iterator[tuple[Chapter, Section | Plot]]:
        for chapter in self.chapters:
            yield from ((chapter, leaf) for part in chapter.parts for leaf in leaves(part.items))


def leaves(items: Sequence[Item]) -> Iterator[Section | Plot]:
    for item in items:
        yield from item.items if isinstance(item, Details) else [item]


def report_text(report: Report, format: str, width: float | None = None) -> str:
    """The report without its figures, as text, Markdown or LaTeX."""
    outline = []
    for chapter in report.chapters:
        own = []
        for part in chapter.parts:
            if sections := [(section, 4) for item in part.items for section in _sections(item)]:
                own += [(Section(part.heading), 3), *sections]
        outline += [(Section(chapter.title), 2), *own] if own else []
    return render_outline(outline, format, width) if outline else ""


def _sections(item: Item) -> list[Section]:
    heading = [Section(item.summary)] if isinstance(item, Details) else []
    return heading + [leaf for leaf in leaves([item]) if isinstance(leaf, Section)]
