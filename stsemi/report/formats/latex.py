"""LaTeX that needs only booktabs. Tables are cut to fit the page of a 10 pt article."""

import re
import unicodedata
from collections.abc import Iterator

from stsemi.report.formats.layout import Layout, fold, lay_out
from stsemi.report.markup import TextTable, one_line

#: In points: the text width is 345, less a margin for bold cells.
_WIDTH = 335
_GAP = 6
_LINES_IN_A_FLOAT = 44
#: LaTeX stops with an error when too many floats wait for a page.
_WAITING_FLOATS = 12
#: A line may end here without being stretched.
_BREAK = r"\hfil\penalty0\hfilneg{}"
_END_FLOAT = r"\end{table}"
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
    "χ": r"\chi", "Δ": r"\Delta",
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
    **dict.fromkeys("0123456789cez_/*", 4.3),
    **dict.fromkeys("Ifrst()- ", 3.4),
    **dict.fromkeys("ijl.,:;![]'", 2.7),
}
_WIDE = 8.8


def document(body: str) -> str:
    """Make `body` a file that compiles by itself and also inside another document."""
    return f"{_START}\n{body}\n\\stsemiend\n"


def clear_floats(body: str) -> str:
    """Give waiting tables their pages every so often."""
    *floats, rest = body.split(_END_FLOAT)
    ends = (
        _END_FLOAT + "\n\\clearpage" * (count % _WAITING_FLOATS == 0)
        for count in range(1, len(floats) + 1)
    )
    return "".join(text + end for text, end in zip(floats, ends, strict=True)) + rest


def heading(text: str, level: int) -> str:
    return f"\\{'sub' * min(max(level - 2, 0), 2)}section*{{{paragraph(text)}}}"


def paragraph(text: str) -> str:
    """Running text, in which a word too long for a line may be broken."""
    words = (map(escape, fold(word, _WIDTH / 3, width)) for word in text.split(" "))
    return " ".join(
        _BREAK.join(["", first, *rest, ""]) if rest else first for first, *rest in words
    )


def table(table: TextTable) -> str:
    layout = lay_out(table, _WIDTH, _GAP, width)
    floats: list[list[str]] = [[]]
    used = 0
    for tabular, lines in _tabulars(table, layout):
        if floats[-1] and used + lines > _LINES_IN_A_FLOAT:
            floats.append([])
            used = 0
        floats[-1].append(tabular)
        used += lines
    notes = table.all_notes()
    output = []
    for place, tabulars in enumerate(floats):
        output += [r"\begin{table}[htbp]", r"\centering"]
        if place == 0 and table.caption:
            output.append(f"\\caption{{{paragraph(table.caption)}}}\\smallskip")
        output.append(rf"\footnotesize\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}")
        if place > 0:
            output.append(r"(continued)\par\smallskip")
        output.append("\n\\par\\medskip\n".join(tabulars))
        if notes and place == len(floats) - 1:
            output.append(rf"\par\smallskip\raggedright {paragraph(' '.join(notes))}\par")
        output.append(_END_FLOAT)
    return "\n".join(output)


def _tabulars(table: TextTable, layout: Layout) -> Iterator[tuple[str, int]]:
    """Each panel, cut between rows where it is too long for a page, with its height in lines."""
    for columns in layout.panels:
        head = 3 + max(len(layout.header[column]) for column in columns)
        rows: list[int] = []
        lines = head
        for row, cells in enumerate(layout.rows):
            height = max(len(cells[column]) for column in columns)
            if rows and row not in table.minor and lines + height > _LINES_IN_A_FLOAT:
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
            lines = fold(group, sum(layout.widths[column] for column in run), width)
            names.append(rf"\multicolumn{{{len(run)}}}{{c}}{{{_stack(lines, 'c', 'b')}}}")
            first = columns.index(run[0]) + 1
            rules += [rf"\cmidrule(lr){{{first}-{first + len(run) - 1}}}"] * bool(group)
        output += [" & ".join(names) + r" \\", "".join(rules)]
    output.append(" & ".join(_stack(layout.header[c], side[c], "b") for c in columns) + r" \\")
    for row in rows:
        if row == rows[0] or row in table.rules:
            output.append(r"\midrule")
        elif row - 1 in table.minor and row not in table.minor:
            output.append(r"\addlinespace[3pt]")
        cells = []
        for column in columns:
            cell = _stack(layout.rows[row][column], side[column], "t")
            if cell and (row, column) in table.best:
                cell = rf"\textbf{{{cell}}}"
            cells.append(rf"\textsl{{{cell}}}" if cell and row in table.minor else cell)
        # booktabs' rules would take a leading parenthesis as their own argument.
        output.append("{}" * cells[0].startswith("(") + " & ".join(cells) + r" \\")
    return "\n".join([*output, r"\bottomrule", r"\end{tabular}"])


def _stack(lines: list[str], side: str, anchor: str) -> str:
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
    """About how many points `text` takes in a table, and no fewer."""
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
