"""HTML fragments. `Markup.format` escapes whatever is put into them."""

from collections import Counter

from markupsafe import Markup

from stsemi.report.markup import TextTable

_FITTING_COLUMNS = 10
#: The gain in points at which a tint is at its deepest.
_DEEPEST = 5
_TINTS = f"Blue is above supervised learning and orange below, deepest from {_DEEPEST} points."


def heading(text: str, level: int) -> Markup:
    return Markup("<h{0}>{1}</h{0}>").format(level, text)


def paragraph(text: str) -> Markup:
    return Markup("<p>{}</p>").format(text)


def table(table: TextTable) -> Markup:
    columns = _order(table)
    head = [_row([_cell(table, "th", table.header[column], column) for column in columns])]
    if table.groups:
        group = Markup('<th colspan="{}" class="{}">{}</th>')
        spans = table.spans(columns)
        head.insert(
            0, _row([group.format(len(run), name and "group", name) for name, run in spans])
        )
    body = [
        _row(
            [_cell(table, "td", cells[c], c, row) for c in columns],
            "rule" * (row in table.rules) + " minor" * (row in table.minor),
        )
        for row, cells in enumerate(table.rows)
    ]
    notes = table.all_notes() + [_TINTS] * bool(table.gains)
    return Markup(
        '<figure class="table"><figcaption>{}</figcaption><div class="scroll"><table>\n'
        '<thead>{}</thead>\n<tbody>{}</tbody></table></div><p class="notes">{}</p></figure>'
    ).format(table.caption, Markup().join(head), Markup("\n").join(body), " ".join(notes))


def _order(table: TextTable) -> list[int]:
    """A table of scores that may not fit the window has its leaders first, and so in view."""
    columns = range(len(table.header))
    if table.groups or len(columns) <= _FITTING_COLUMNS:
        return list(columns)
    gains, wins = Counter[int](), Counter(column for _, column in table.best)
    for (_, column), gain in table.gains.items():
        gains[column] += round(100 * gain)
    return sorted(columns, key=lambda c: (not table.is_text(c), -gains[c], -wins[c]))


def _row(cells: list[Markup], classes: str = "") -> Markup:
    start = Markup('<tr class="{}">').format(classes.strip()) if classes else Markup("<tr>")
    return start + Markup().join(cells) + Markup("</tr>")


def _cell(table: TextTable, tag: str, text: str, column: int, row: int = -1) -> Markup:
    text = text.replace("± ", "±\N{NO-BREAK SPACE}")  # a crowded table folds before the sign
    content = Markup("<b>{}</b>").format(text) if (row, column) in table.best else text
    look = Markup(' class="text"' * table.is_text(column))
    if gain := table.gains.get((row, column)):
        colour, depth = "0 114 178" if gain > 0 else "213 94 0", min(abs(gain) / _DEEPEST, 1)
        look += Markup(' style="background: rgb({} / {:.2f})"').format(colour, 0.4 * depth)
    return Markup("<{0}{1}>{2}</{0}>").format(tag, look, content)
