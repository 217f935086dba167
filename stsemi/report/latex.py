"""LaTeX that needs only booktabs, and graphicx for a figure. Tables are cut to fit the page.

A table that is too wide is cut into panels that repeat the first column. One that is too long
continues in further floats, each with the notes. If a page width is given, a table wider than one
column (240 pt) becomes a `table*`.
"""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from stsemi.report.document import TextTable, latex_of, one_line, slug
from stsemi.report.table_layout import Layout, lay_out, wrap

#: In points: the text of a 10 pt article, a journal's column, and a margin for bold cells.
_ARTICLE, _COLUMN, _MARGIN = 345, 240, 10
_GAP = 6
#: In points. Notes are as wide as their table, but no narrower than this.
_NARROWEST_NOTES = 150
#: With the notes: on a page like an article's, and on one of two columns, which is also taller.
_LINES_PER_FLOAT, _LINES_PER_WIDE_FLOAT = 48, 68
#: LaTeX stops with an error when too many floats wait for a page.
_WAITING_FLOATS = 12
#: A line may end here without being stretched.
_BREAK = r"\hfil\penalty0\hfilneg{}"
#: LaTeX sets \@nodocument to \relax at \begin{document}.
_START = r"""% Compile this file as it is, or \input it into a document that uses booktabs.
\expandafter\ifx\csname @nodocument\endcsname\relax\def\stsemiend{}\else
\documentclass{article}\usepackage{booktabs}
\def\stsemiend{\end{document}}\begin{document}\sloppy\fi
"""
#: Any text becomes ASCII that pdflatex typesets without further packages.
_MATH = {
    "<": "<", ">": ">", "|": "|", "−": "-", "±": r"\pm", "×": r"\times", "≤": r"\leq",
    "≥": r"\geq", "≈": r"\approx", "→": r"\rightarrow", "·": r"\cdot", "²": "^2", "†": r"\dagger",
    "\\": r"\backslash", "{": r"\{", "}": r"\}", "~": r"\sim", "α": r"\alpha", "β": r"\beta",
    "δ": r"\delta", "κ": r"\kappa", "λ": r"\lambda", "μ": r"\mu", "ρ": r"\rho", "σ": r"\sigma",
    "χ": r"\chi", "Δ": r"\Delta", "•": r"\bullet", "◦": r"\circ",
}  # fmt: skip
_SYMBOLS = {
    **{character: f"${command}$" for character, command in _MATH.items()},
    **{character: f"\\{character}" for character in "&%#_"},
    # Braces stop ligatures, and keep a preceding \\ from taking [ or * as its own.
    **{character: f"{{{character}}}" for character in "[]*"},
    "$": r"{\char36}", "^": r"\^{}", '"': r"\texttt{\char34}", "`": r"\`{}", "–": r"\textendash{}",
    "—": r"\textemdash{}", "’": "'", "“": "{``}", "”": "{''}", "…": r"\dots{}", "ß": r"\ss{}",
    "ø": r"\o{}", "Ø": r"\O{}", "æ": r"\ae{}", "Æ": r"\AE{}", "ł": r"\l{}", "Ł": r"\L{}",
    "\N{NO-BREAK SPACE}": "~",
}  # fmt: skip
_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u",
    "\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0327": "c",
}  # fmt: skip
#: Upper bounds for Computer Modern at 8 pt, in points. Other characters take `_WIDE`.
_WIDTHS = {
    **dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZw+−±<>=#&", 6.8),
    **dict.fromkeys("abdghknopquvxy", 4.8),
    **dict.fromkeys("0123456789cez_/*•◦", 4.3),
    **dict.fromkeys("Ifrst()- ", 3.4),
    **dict.fromkeys("ijl.,:;![]'", 2.7),
}
_WIDE = 8.8


def document(body: str, page: float | None = None) -> str:
    """Make `body` a file that compiles by itself and also inside another document."""
    start = _START
    if page:
        size = rf"\textwidth={page:g}pt\pdfpagewidth={page + 85:g}pt\oddsidemargin=-30pt"
        size += r"\textheight=700pt\topmargin=-70pt"
        start = start.replace("{booktabs}", "{booktabs}" + size)
    return f"{start}\n{body}\n\\stsemiend\n"


def clear_floats(body: str) -> str:
    """Add a page break after every few tables, so that not too many floats are pending."""
    floats = count(1)
    return re.sub(
        r"\\end\{table\*?\}",
        lambda end: end[0] if next(floats) % _WAITING_FLOATS else end[0] + "\n\\clearpage",
        body,
    )


def heading(text: str, level: int) -> str:
    return f"\\{'sub' * min(max(level - 2, 0), 2)}section*{{{paragraph(text)}}}"


def paragraph(text: str) -> str:
    """Running text, in which a word too long for a line may be broken."""
    words = (map(escape, wrap(word, (_ARTICLE - _MARGIN) / 3, width)) for word in text.split(" "))
    return " ".join(
        _BREAK.join(["", first, *rest, ""]) if rest else first for first, *rest in words
    )


def figure(name: str, caption: str, inches: float, page: float | None) -> str:
    """A float for NAME.pdf: in one column if it was drawn for one, and no wider than the text."""
    points = min(72 * inches if inches > 4 else _COLUMN, page or _ARTICLE)
    kind = "figure*" if points > _COLUMN else "figure"
    fitted = rf"\ifdim\linewidth<{points:.0f}pt \linewidth\else {points:.0f}pt\fi"
    size = rf"width={fitted},height=0.85\textheight,keepaspectratio"
    return (
        f"\\begin{{{kind}}}[tp]\n\\centering\n\\includegraphics[{size}]{{{name}.pdf}}\n"
        f"\\caption{{{paragraph(caption)}}}\\label{{fig:{name}}}\n\\end{{{kind}}}"
    )


def table(table: TextTable, page: float | None = None) -> str:
    """With a `page` width in points, a table that is too wide for one column spans both."""
    layout = lay_out(_unbroken(table), (page or _ARTICLE) - _MARGIN, _GAP, width)
    taken = max(sum(layout.widths[c] + _GAP for c in panel) for panel in layout.panels)
    kind, where = ("table*", "tp") if min(page or 0, taken) > _COLUMN else ("table", "htbp")
    max_lines = _LINES_PER_WIDE_FLOAT if (page or 0) >= 2 * _COLUMN else _LINES_PER_FLOAT
    notes = " ".join(table.all_notes())
    # Every part of a table gets the notes, which leave less room for its rows.
    note_lines = math.ceil(width(notes) / max(taken, _NARROWEST_NOTES))
    max_lines = max(max_lines - note_lines, max_lines // 2)
    floats: list[list[str]] = [[]]
    used = 0
    for tabular, lines in _tabulars(table, layout, max_lines):
        if floats[-1] and used + lines > max_lines:
            floats.append([])
            used = 0
        floats[-1].append(tabular)
        used += lines
    output = []
    for index, tabulars in enumerate(floats):
        output += [rf"\begin{{{kind}}}[{where}]", r"\centering"]
        if index == 0 and table.caption:
            label = rf"\label{{tab:{slug(table.name)}}}" if table.name else ""
            output.append(f"\\caption{{{paragraph(table.caption)}}}{label}\\smallskip")
        elif index > 0:
            number = r"\tablename~\thetable{} " if table.caption else ""
            output.append(rf"{number}(continued)\par\smallskip")
        output.append(rf"\footnotesize\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}")
        output += [_with_notes(tabulars, notes), rf"\end{{{kind}}}"]
    return "\n".join(output)


def _with_notes(tabulars: list[str], notes: str) -> str:
    """The tabulars below one another, and the notes below them in a box of the same width."""
    if not notes:
        return "\n\\par\\medskip\n".join(tabulars)
    stacked = "\\medskip\n".join(f"\\hbox{{%\n{tabular}}}" for tabular in tabulars)
    narrowest = f"{_NARROWEST_NOTES}pt"
    return "\n".join(
        [
            rf"\sbox0{{\vbox{{{stacked}}}}}",
            rf"\dimen0=\ifdim\wd0<{narrowest} {narrowest}\else\wd0\fi",
            r"\ifdim\dimen0>\linewidth \dimen0=\linewidth\fi",
            r"\begin{minipage}{\dimen0}\centering\usebox0\par\smallskip",
            rf"\raggedright {paragraph(notes)}\par",
            r"\end{minipage}",
        ]
    )


def _unbroken(table: TextTable) -> TextTable:
    """For the layout: the user's LaTeX is never wrapped, so its name must count as one word."""

    def whole(text: str) -> str:
        return re.sub(r"[-_/ ]", "r", text) if latex_of(text) else text

    rows = [list(map(whole, row)) for row in table.rows]
    return replace(table, header=list(map(whole, table.header)), rows=rows)


def _tabulars(table: TextTable, layout: Layout, max_lines: int) -> Iterator[tuple[str, int]]:
    """Each panel, cut between rows where it is too long for a page, with its height in lines."""
    for columns in layout.panels:
        head = 3 + max(len(layout.header[column]) for column in columns)
        rows: list[int] = []
        lines = head
        for row, cells in enumerate(layout.rows):
            height = max(len(cells[column]) for column in columns)
            if rows and row not in table.minor and lines + height > max_lines:
                yield _tabular(table, layout, rows, columns), lines
                rows, lines = [], head
            rows.append(row)
            lines += height
        yield _tabular(table, layout, rows, columns), lines


def _tabular(table: TextTable, layout: Layout, rows: list[int], columns: list[int]) -> str:
    side = {column: "l" if table.is_text(column) else "r" for column in columns}
    output = [rf"\begin{{tabular}}{{@{{}}{''.join(side.values())}@{{}}}}", r"\toprule"]
    if table.groups:
        names, rules = [], []
        for group, run in table.spans(columns):
            lines = wrap(group, sum(layout.widths[column] for column in run), width)
            names.append(rf"\multicolumn{{{len(run)}}}{{c}}{{{_stack(group, lines, 'c', 'b')}}}")
            first = columns.index(run[0]) + 1
            if group:
                rules.append(rf"\cmidrule(lr){{{first}-{first + len(run) - 1}}}")
        output += [" & ".join(names) + r" \\", "".join(rules)]
    heads = (_stack(table.header[c], layout.header[c], side[c], "b") for c in columns)
    output.append(" & ".join(heads) + r" \\")
    for row in rows:
        if row == rows[0] or row in table.rules:
            output.append(r"\midrule")
        elif row - 1 in table.minor and row not in table.minor:
            output.append(r"\addlinespace[3pt]")
        cells = []
        for column in columns:
            cell = _stack(table.rows[row][column], layout.rows[row][column], side[column], "t")
            if cell and (row, column) in table.best:
                cell = rf"\textbf{{{cell}}}"
            cells.append(rf"\textsl{{{cell}}}" if cell and row in table.minor else cell)
        # booktabs' rules would take a leading parenthesis as their own argument.
        output.append(("{}" if cells[0].startswith("(") else "") + " & ".join(cells) + r" \\")
    return "\n".join([*output, r"\bottomrule", r"\end{tabular}"])


def _stack(cell: str, lines: list[str], side: str, anchor: str) -> str:
    if latex := latex_of(cell):
        return f"{{{latex}}}"
    text = r"\\".join(map(escape, lines))
    if len(lines) == 1:
        return text
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"


def escape(text: str) -> str:
    """A character that pdflatex has no glyph for is spelled as its code point, like [U+4E2D]."""
    escaped = "".join(map(_character, unicodedata.normalize("NFC", one_line(text))))
    escaped = re.sub(r"(?<![^ (])-(?=\d)", "$-$", escaped)  # the sign of a number
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def width(text: str) -> float:
    """An upper bound on the width of `text` in a table, in points."""
    spelled = "".join(_code_point(c) if _character(c).startswith("{[}U+") else c for c in text)
    return sum(_WIDTHS.get(character, _WIDE) for character in spelled)


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character.isascii():
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return escape(_code_point(character))


def _code_point(character: str) -> str:
    return f"[U+{ord(character):04X}]"
