"""Writing tables and sections as plain text, GitHub's Markdown, HTML or LaTeX."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import zip_longest

from markupsafe import Markup
from rich.cells import cell_len
from tabulate import tabulate

from stsemi.errors import check_choice
from stsemi.report import latex
from stsemi.report.document import Section, TextTable, one_line
from stsemi.report.table_layout import Layout, lay_out, wrap

WIDTH = 80
#: Between two columns: room for the star, and a space.
_GAP = 2


# Plain text


def _text_heading(text: str, level: int) -> str:
    lines = wrap(text, WIDTH, cell_len)
    return "\n".join([*lines, ("=" if level <= 2 else "-") * max(map(cell_len, lines))])


def _text_paragraph(text: str) -> str:
    return "\n".join(wrap(text, WIDTH, cell_len))


def _text_table(table: TextTable) -> str:
    layout = lay_out(table, WIDTH - 1, _GAP, cell_len)  # the last column's star takes one
    panels = "\n\n".join(_text_panel(table, layout, columns) for columns in layout.panels)
    notes = table.all_notes("*")
    parts = [_text_paragraph(table.caption), panels, "\n".join(map(_text_paragraph, notes))]
    return "\n\n".join(part for part in parts if part)


def _text_panel(table: TextTable, layout: Layout, columns: list[int]) -> str:
    def width(run: Sequence[int]) -> int:
        return int(sum(layout.widths[column] + _GAP for column in run)) - _GAP

    def lines(cells: list[list[str]], row: int | None = None) -> list[str]:
        padded = []
        for column in columns:
            texts = []
            for line in range(max(len(cells[c]) for c in columns)):
                text = cells[column][line] if line < len(cells[column]) else ""
                star = "*" if line == 0 and (row, column) in table.best else " "
                padding = " " * (width([column]) - cell_len(text))
                texts.append(
                    text + star + padding if table.is_text(column) else padding + text + star
                )
            padded.append(texts)
        return [" ".join(line) for line in zip(*padded, strict=True)]

    output = []
    if table.groups:
        spans = [(group, width(run)) for group, run in table.spans(columns)]
        for line in zip_longest(*(wrap(*span, cell_len) for span in spans), fillvalue=""):
            centred = (
                text.center(size - cell_len(text) + len(text))
                for text, (_, size) in zip(line, spans, strict=True)
            )
            output.append("  ".join(centred))
        output.append("  ".join(("-" if group else " ") * size for group, size in spans))
    height = max(len(layout.header[column]) for column in columns)
    output += lines([[""] * (height - len(cell)) + cell for cell in layout.header])
    for row, cells in enumerate(layout.rows):
        if row == 0 or row in table.rules:
            output.append("-" * width(columns))
        elif row - 1 in table.minor and row not in table.minor:
            output.append("")
        output += lines(cells, row)
    return "\n".join(line.rstrip() for line in output)


# Markdown

#: Inline markup, and the characters that turn bare text into a link, a mention or an emoji.
_INLINE = re.compile(r"[\\`*_\[\]<>|~&$#@]|:(?=\S)|(?<=www)\.")
#: What would start a list or underline a heading at the start of a line.
_BLOCK = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))")


def _markdown_escape(text: str) -> str:
    return _INLINE.sub(r"\\\g<0>", one_line(text).strip())


def _markdown_heading(text: str, level: int) -> str:
    return f"{'#' * level} {_markdown_escape(text)}"


def _markdown_paragraph(text: str) -> str:
    return _BLOCK.sub(r"\1\\", _markdown_escape(text))


def _markdown_table(table: TextTable) -> str:
    columns = range(len(table.header))
    groups = table.groups or [""] * len(columns)
    header = [
        _markdown_escape(f"{group}: {name}" if group else name)
        for group, name in zip(groups, table.header, strict=True)
    ]
    rows = [
        [_markdown_cell(table, row, column) for column in columns] for row in range(len(table.rows))
    ]
    alignment = ["left" if table.is_text(column) else "right" for column in columns]
    grid = tabulate(
        rows or [[""] * len(columns)], header, "pipe", disable_numparse=True, colalign=alignment
    )
    notes = table.all_notes()
    parts = [
        _markdown_paragraph(table.caption),
        grid,
        _markdown_paragraph(" ".join(notes)),
    ]
    return "\n\n".join(part for part in parts if part)


def _markdown_cell(table: TextTable, row: int, column: int) -> str:
    text = _markdown_escape(table.rows[row][column])
    if text and (row, column) in table.best:
        return f"**{text}**"
    return f"*{text}*" if text and row in table.minor else text


# HTML. `Markup.format` escapes whatever is put into it.

_FITTING_COLUMNS = 10
#: The gain in points at which a cell's color is strongest.
_FULL_TINT = 5
_TINTS = f"Blue is above supervised learning and orange below, deepest from {_FULL_TINT} points."


def _html_heading(text: str, level: int) -> Markup:
    return Markup("<h{0}>{1}</h{0}>").format(level, text)


def _html_paragraph(text: str) -> Markup:
    return Markup("<p>{}</p>").format(text)


def _html_table(table: TextTable) -> Markup:
    columns = _html_column_order(table)
    head = [
        _html_row([_html_cell(table, "th", table.header[column], column) for column in columns])
    ]
    if table.groups:
        group = Markup('<th colspan="{}" class="{}">{}</th>')
        spans = table.spans(columns)
        head.insert(
            0, _html_row([group.format(len(run), name and "group", name) for name, run in spans])
        )
    body = [
        _html_row(
            [_html_cell(table, "td", cells[c], c, row) for c in columns],
            ("rule" if row in table.rules else "") + (" minor" if row in table.minor else ""),
        )
        for row, cells in enumerate(table.rows)
    ]
    notes = table.all_notes() + ([_TINTS] if table.gains else [])
    return Markup(
        '<figure class="table"><figcaption>{}</figcaption><div class="scroll"><table>\n'
        '<thead>{}</thead>\n<tbody>{}</tbody></table></div><p class="notes">{}</p></figure>'
    ).format(table.caption, Markup().join(head), Markup("\n").join(body), " ".join(notes))


def _html_column_order(table: TextTable) -> list[int]:
    """In a score table that may be wider than the window, the best methods come first."""
    columns = range(len(table.header))
    if table.groups or len(columns) <= _FITTING_COLUMNS:
        return list(columns)
    gains, wins = Counter[int](), Counter(column for _, column in table.best)
    for (_, column), gain in table.gains.items():
        gains[column] += round(100 * gain)
    return sorted(columns, key=lambda c: (not table.is_text(c), -gains[c], -wins[c]))


def _html_row(cells: list[Markup], classes: str = "") -> Markup:
    start = Markup('<tr class="{}">').format(classes.strip()) if classes else Markup("<tr>")
    return start + Markup().join(cells) + Markup("</tr>")


def _html_cell(table: TextTable, tag: str, text: str, column: int, row: int = -1) -> Markup:
    text = text.replace("± ", "±\N{NO-BREAK SPACE}")  # wrap before the sign, not after it
    content = Markup("<b>{}</b>").format(text) if (row, column) in table.best else text
    attributes = Markup(' class="text"' if table.is_text(column) else "")
    if gain := table.gains.get((row, column)):
        colour, depth = "0 114 178" if gain > 0 else "213 94 0", min(abs(gain) / _FULL_TINT, 1)
        attributes += Markup(' style="background: rgb({} / {:.2f})"').format(colour, 0.4 * depth)
    return Markup("<{0}{1}>{2}</{0}>").format(tag, attributes, content)


#: For each format, the functions that write a heading, a paragraph and a table.
FORMATS: dict[str, tuple[Callable[..., str], ...]] = {
    "text": (_text_heading, _text_paragraph, _text_table),
    "markdown": (_markdown_heading, _markdown_paragraph, _markdown_table),
    "latex": (latex.heading, latex.paragraph, latex.table),
    "html": (_html_heading, _html_paragraph, _html_table),
}


def render(
    parts: Iterable[Section | TextTable], format: str, level: int = 2, width: float | None = None
) -> str:
    """`parts` in one of `FORMATS`, ending in a newline.

    `level` is the level of the top headings, and `width` the points that a LaTeX table may take.
    """
    check_choice("format", format, FORMATS)
    heading, paragraph, table = FORMATS[format]
    if format == "latex":
        table = partial(table, page=width)
    blocks = []
    for part in parts:
        section = part if isinstance(part, Section) else Section("", tables=[part])
        if section.heading:
            blocks.append(heading(section.heading, level + section.depth))
        blocks += map(paragraph, section.paragraphs)
        blocks += map(table, section.tables)
    body = "\n\n".join(blocks) + "\n"
    return latex.clear_floats(body) if format == "latex" else body
