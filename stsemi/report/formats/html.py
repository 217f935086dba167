"""HTML fragments. `Markup.format` escapes whatever is put into them."""

from markupsafe import Markup

from stsemi.report.markup import TextTable


def heading(text: str, level: int) -> Markup:
    return Markup("<h{0}>{1}</h{0}>").format(level, text)


def paragraph(text: str) -> Markup:
    return Markup("<p>{}</p>").format(text)


def table(table: TextTable) -> Markup:
    columns = range(len(table.header))
    head = [_row([_cell(table, "th", table.header[column], column) for column in columns])]
    if table.groups:
        group = Markup('<th colspan="{}" class="{}">{}</th>')
        spans = table.spans(columns)
        head.insert(
            0, _row([group.format(len(run), name and "group", name) for name, run in spans])
        )
    body = [
        _row(
            [_cell(table, "td", cells[c], c, best=(row, c) in table.best) for c in columns],
            "rule" * (row in table.rules) + " minor" * (row in table.minor),
        )
        for row, cells in enumerate(table.rows)
    ]
    notes = table.all_notes()
    return Markup(
        '<figure class="table"><figcaption>{}</figcaption><div class="scroll"><table>\n'
        '<thead>{}</thead>\n<tbody>{}</tbody></table></div><p class="notes">{}</p></figure>'
    ).format(table.caption, Markup().join(head), Markup("\n").join(body), " ".join(notes))


def _row(cells: list[Markup], classes: str = "") -> Markup:
    start = Markup('<tr class="{}">').format(classes.strip()) if classes else Markup("<tr>")
    return start + Markup().join(cells) + Markup("</tr>")


def _cell(table: TextTable, tag: str, text: str, column: int, best: bool = False) -> Markup:
    text = text.replace("± ", "±\N{NO-BREAK SPACE}")  # a crowded table folds before the sign
    content = Markup("<b>{}</b>").format(text) if best else text
    cell = '<{0} class="text">{1}</{0}>' if table.is_text(column) else "<{0}>{1}</{0}>"
    return Markup(cell).format(tag, content)
