"""Reading a text file as lines, in a form that can be written back unchanged."""

import codecs
import gzip
import re
import zlib
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from stsemi.data.read.table import MAX_BYTES, check_size, error_at

SAVE_AS = "save the table as CSV, xlsx or Parquet"

_CHUNK = 2**20
_BOM = "\ufeff"
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# str.splitlines would also break at form feeds and other characters that cells may hold.
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")


@dataclass(frozen=True)
class Text:
    """`bom` and `lines`, joined and encoded with `codec`, give the uncompressed file again."""

    lines: list[str]
    bom: str
    codec: str


def is_gzipped(path: Path) -> bool:
    """Whether a file's name says that it is compressed with gzip."""
    return path.suffix.lower() == ".gz"


def format_suffix(path: Path) -> str:
    """The suffix that names a file's format, in lower case: .csv for data.CSV.gz."""
    return (path.with_suffix("") if is_gzipped(path) else path).suffix.lower()


def read_text(path: Path, encoding: str) -> Text:
    """Read `path` as lines that keep their ends."""
    content = _read_bytes(path)
    try:
        # The byte order mark is removed below, so that it is written only if it was there.
        codec = codecs.lookup(encoding).name.removesuffix("-sig")
        if codec in ("utf-8", "utf-16"):
            codec = _UTF_16.get(content[:2], codec)
        text = content.decode(codec)
    except UnicodeDecodeError as error:
        if b"\0" in content[:1000]:
            raise error_at(path, None, _nul_advice(codec)) from None
        line, byte = content.count(b"\n", 0, error.start) + 1, error.object[error.start]
        other = _other_than(codec, "utf-8", "cp1252")
        message = f"byte 0x{byte:02X} is not {codec} text; set `encoding`, for example to {other}"
        raise error_at(path, line, message) from None
    except (LookupError, ValueError):
        raise error_at(path, None, f"`encoding`: {encoding!r} is not a text encoding") from None
    del content
    if "\0" in text:
        raise error_at(path, text.count("\n", 0, text.index("\0")) + 1, _nul_advice(codec))
    _check_cell_count(path, text)
    bom = _BOM if text.startswith(_BOM) else ""
    return Text(_LINE.findall(text, len(bom)), bom, codec)


def _check_cell_count(path: Path, text: str) -> None:
    """Refuse too many cells before the text is split into lines, which takes far more memory."""
    n_rows, n_separators = max(map(text.count, "\r\n")), max(map(text.count, ",;\t|"))
    check_size(path, cells=n_separators + n_rows)  # each cell ends in a separator or a line end
    # If most rows have no other separator, spaces separate the cells. A run of them counts once.
    if 2 * n_separators <= n_rows:
        chunks = (text[start : start + _CHUNK] for start in range(0, len(text), _CHUNK))
        for cells in accumulate(len(chunk.split()) for chunk in chunks):
            check_size(path, cells=cells)


def _nul_advice(codec: str) -> str:
    other = _other_than(codec, "utf-16-le", "utf-16-be", "utf-32")
    return (
        f"this has NUL bytes. If it is text, set `encoding`, for example to {other}, or remove "
        f"them; if it is binary data, {SAVE_AS}"
    )


def _other_than(failed: str, *encodings: str) -> str:
    return " or ".join(name for name in encodings if name != failed)


def _read_bytes(path: Path) -> bytes:
    try:
        check_size(path, size=path.stat().st_size)
        if not is_gzipped(path):
            return path.read_bytes()
        with gzip.open(path) as file:
            # Seeking decompresses without keeping the data, and stops at the end of the file.
            check_size(path, size=file.seek(MAX_BYTES + 1))
            file.rewind()
            return file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise error_at(path, None, f"this gzip file is incomplete or damaged ({error})") from None
    except OSError as error:
        raise error_at(path, None, error.strerror or "the file cannot be read") from None


def split_end(line: str) -> tuple[str, str]:
    """Separate a line from its line end."""
    content = line.rstrip("\r\n")
    return content, line[len(content) :]
