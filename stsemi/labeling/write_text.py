"""Writing labels into a copy of a text file. Lines are spliced, so all else keeps its bytes."""

import codecs
import gzip
import logging
import re
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import pairwise
from pathlib import Path

from stsemi.data.options import ReadOptions
from stsemi.data.read import delimited, keel
from stsemi.data.read.features import usual_mark
from stsemi.data.read.numerals import is_number
from stsemi.data.read.provenance import SOURCES
from stsemi.data.read.table import distinct
from stsemi.data.read.text import is_packed, read_text, split_end
from stsemi.files import escape_cell, replacing
from stsemi.labeling.cell_values import inert
from stsemi.labeling.filling import ERASE, KEEP, Filling

_log = logging.getLogger(__name__)


def write_text_copy(filling: Filling, options: ReadOptions, out: Path) -> None:
    """Write the delimited, KEEL or ARFF file of `filling` to `out`, labeled."""
    text = read_text(filling.table.path, options.encoding)
    if filling.table.format == "keel":
        pieces = _keel(filling, text.lines)
    else:
        mark = options.decimal or usual_mark(filling.table) or "."
        pieces = _delimited(filling, text.lines, mark)
    with (
        replacing(out) as scratch,
        scratch.open("wb") as raw,
        # Without a name or a time in it, the same labels give the same bytes.
        gzip.GzipFile("", "wb", 6, raw, mtime=0) if is_packed(out) else nullcontext(raw) as stream,
    ):
        encode = codecs.getincrementalencoder(text.codec)().encode
        stream.write(encode(text.bom))
        for count, piece in enumerate(pieces):
            try:
                stream.write(encode(piece))
            except UnicodeEncodeError as error:  # a label from another file
                message = f"{text.codec} lacks {error.object[error.start]!r}; end `out` in .xlsx"
                raise filling.table.error(message) from None
            if count % 10_000 == 0:
                _log.info("writing: %d%%", 100 * count / len(text.lines))


def _delimited(filling: Filling, lines: list[str], mark: str) -> Iterator[str]:
    table = filling.table
    separator, width = table.separator, filling.width
    starts = [line for line, _ in delimited.records(table.path, lines, separator)]
    next_start = dict(pairwise([*starts, len(lines) + 1]))

    def row_at(line: int) -> tuple[list[str], str]:
        row, end = split_end("".join(lines[line - 1 : next_start[line] - 1]))
        return delimited.raw_cells(row, separator), end

    def cell(text: str) -> str:
        is_plain = not re.search('["\r\n]', text) and separator not in text
        # Runs of spaces count as one separator, so an empty cell between them needs quotes.
        return text if is_plain and (text or separator != " ") else _quoted(text)

    labels, guesses = {ERASE: cell("")}, {ERASE: cell("")}
    examples = zip(filling.example_rows(), filling.spellings(), strict=True)
    for label, (row, name) in enumerate(examples):
        if row < len(table.lines):
            labels[label] = row_at(int(table.lines[row]))[0][filling.target]
        else:
            labels[label] = cell(inert(name))
        is_safe = is_number(name) or escape_cell(name) == name
        guesses[label] = labels[label] if is_safe else cell(escape_cell(name))
    changes = dict(zip(table.lines.tolist(), filling.changes(), strict=True))
    source_at, confidence_at, guess_at = filling.added_places()
    names = [cell(escape_cell(name)) for name in filling.new_columns().values()]
    for line in starts:
        cells, end = row_at(line)
        # New cells go in at `width`, ahead of any trailing separators.
        if change := changes.get(line):
            cells += [""] * (width - len(cells))
            cells[width:width] = [cell("")] * len(names)
            if change.label != KEEP:
                cells[filling.target] = labels[change.label]
            if change.guess != KEEP:
                cells[guess_at] = guesses[change.guess]
            cells[source_at] = cell(change.source)
            cells[confidence_at] = cell(change.confidence.replace(".", mark))
        elif line == table.header_line:
            cells[width:width] = names
        elif (table.header_line or line) < line < table.lines[0] and len(cells) >= width:
            cells[width:width] = [cell("")] * len(names)  # a further row of the header
        yield separator.join(cells) + end


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _keel(filling: Filling, lines: list[str]) -> Iterator[str]:
    table, width = filling.table, filling.width
    labels = {ERASE: "?", **dict(enumerate(map(_keel_name, filling.spellings())))}
    for label, example in enumerate(filling.example_rows()):
        if example < len(table.lines):
            cells, _ = keel.raw_cells(split_end(lines[table.lines[example] - 1])[0], width)
            labels[label] = cells[filling.target].strip()
    changes = dict(zip(table.lines.tolist(), filling.changes(), strict=True))
    source_at, confidence_at, guess_at = filling.added_places()
    declarations, new, place = _declarations(filling), filling.new_columns(), 0
    for number, line in enumerate(lines, 1):
        row, end = split_end(line)
        if change := changes.get(number):
            cells, comment = keel.raw_cells(row, width)
            separator = "" if "".join(cells) + comment == row else ","  # or padding parts them
            gap = cells[width - 1].removesuffix(cells[width - 1].lstrip())[:1]
            cells[width:width] = [gap + "?"] * len(new)
            if change.label != KEEP:
                old = cells[filling.target]
                cells[filling.target] = old.replace(old.strip(), labels[change.label], 1)
            if change.guess != KEEP:
                cells[guess_at] = gap + labels[change.guess]
            cells[source_at] = gap + (change.source or "?")
            cells[confidence_at] = gap + (change.confidence or "?")
            row = separator.join(cells) + comment
        elif row.lstrip().lower().startswith("@attribute"):
            row, place = declarations.get(place, row), place + 1
        yield row + end
        if number == table.header_line:
            yield from (declarations[at] + end for at in new)


def _declarations(filling: Filling) -> dict[int, str]:
    """The added attributes, by their places. Earlier ones are declared anew, for new values."""
    table, places = filling.table, filling.added_places()
    classes = filling.spellings()
    earlier = distinct(table.columns[places[2]])[0] if places[2] < len(table.header) else []
    guesses = dict.fromkeys([*classes, *(cell for cell in earlier if cell not in keel.MISSING)])
    types = f"{{{', '.join(SOURCES)}}}", "real", f"{{{', '.join(map(_keel_name, guesses))}}}"
    kinds = dict(zip(places, zip(filling.added_names(), types, strict=True), strict=True))
    if filling.borrowed and table.declared.get(filling.target) != "numeric":
        levels = map(_keel_name, dict.fromkeys([*classes, *sorted(table.levels[filling.target])]))
        kinds[filling.target] = table.name(filling.target), f"{{{', '.join(levels)}}}"
    return {at: f"@attribute {_keel_name(name)} {kind}" for at, (name, kind) in kinds.items()}


def _keel_name(name: str) -> str:
    if re.fullmatch(r"[\w.-]+", name):
        return name
    escaped = re.sub(r"(['\\])", r"\\\1", name).replace("\n", r"\n").replace("\r", r"\r")
    return f"'{escaped}'"
