"""One table in each format, what cannot be read, and the size limits."""

import codecs
import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.io import savemat

from stsemi.data.options import ReadOptions
from stsemi.data.read import read_dataset
from stsemi.data.read.text_file import read_text
from stsemi.errors import InputError

FRAME = pd.DataFrame(
    {
        "dose": [1.125, 2.375, np.nan, 4.125] * 5,
        "ward": ["east", "wést", "east", None] * 5,
        "smokes": [True, False, False, True] * 5,
        "class": [1.0, 2.0, np.nan, 1.0] * 5,
    }
)
CSV = FRAME.to_csv(index=False, lineterminator="\n")
TSV = CSV.replace(",", "\t").replace("\n", "\r\n")
SAVERS = {
    "t.csv": lambda path: path.write_bytes(CSV.encode()),
    "le.txt": lambda path: path.write_bytes(codecs.BOM_UTF16_LE + TSV.encode("utf-16-le")),
    "be.txt": lambda path: path.write_bytes(codecs.BOM_UTF16_BE + TSV.encode("utf-16-be")),
    "t.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "t.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "t.parquet": FRAME.to_parquet,
    "t.parquet.gz": lambda path: FRAME.to_parquet(path, compression="gzip"),
    "t.parquet.gzip": lambda path: FRAME.to_parquet(path, compression="gzip"),
    "typed.parquet": FRAME.astype({"dose": "f4", "ward": "category", "class": "Int8"}).to_parquet,
    "indexed.parquet": FRAME.set_axis([n * n for n in range(20)]).to_parquet,
    "nan.parquet": lambda path: pq.write_table(
        pa.table(FRAME).set_column(3, "class", pa.array(FRAME["class"].to_numpy())), path
    ),
    "lists.parquet": FRAME.assign(tags=[[n] * n for n in range(20)]).to_parquet,
    "huge_cell.csv": FRAME.assign(text=["a b," * 50_000, *map("n{}".format, range(19))]).to_csv,
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_same_data_set(tmp_path, name):
    SAVERS[name](tmp_path / name)
    data = read_dataset(tmp_path / name, ReadOptions(target="class"))
    expected = [[1.125, 0, 1], [2.375, 1, 0], [np.nan, 0, 0], [4.125, np.nan, 1]] * 5
    assert np.array_equal(data.X, expected, equal_nan=True)
    assert (data.classes, data.y.tolist()) == (("1", "2"), [0, 1, -1, 0] * 5)


@pytest.mark.parametrize("name", ["le.txt", "be.txt"])
def test_utf_16_can_be_written_back_unchanged(tmp_path, name):
    SAVERS[name](path := tmp_path / name)
    text = read_text(path, ReadOptions().encoding)
    assert "".join([text.bom, *text.lines]).encode(text.codec) == path.read_bytes()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("t.npy", "a single NumPy array.*save the table as CSV"),
        ("t.bin", "binary data.*save the table as CSV"),
        ("t.csv.gz", "gzip file is incomplete"),
        ("t.parquet", "not a readable Parquet file"),
        ("t.xlsx", "not a readable xlsx workbook"),
    ],
)
def test_the_error_names_the_format_of_an_unreadable_file(tmp_path, name, message):
    savemat(tmp_path / name, {"X": np.eye(3)}, appendmat=False)
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path / name)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", [CSV, CSV.replace("é", "e")], ids=["accents", "ascii"])
def test_nuls_are_a_question_of_the_encoding(tmp_path, encoding, text):
    (path := tmp_path / "t.csv").write_bytes(text.encode(encoding))
    with pytest.raises(InputError, match="set `encoding`"):
        read_dataset(path)
    assert read_dataset(path, ReadOptions(encoding=encoding)).y.tolist() == [0, 1, -1, 0] * 5


def test_a_truncated_gzip_file_is_refused(tmp_path):
    (path := tmp_path / "t.csv.gz").write_bytes(gzip.compress(CSV.encode())[:-12])
    with pytest.raises(InputError, match="gzip file is incomplete"):
        read_dataset(path)


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.xlsx", "t.parquet"])
@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 100_000), ("MAX_CELLS", 1000)])
def test_the_limits_count_what_a_file_unpacks_to(tmp_path, monkeypatch, name, limit, value):
    frame, path = (
        pd.DataFrame({"x": ["a" * 300, "b"] * 500, "class": [0, 1] * 500}),
        tmp_path / name,
    )
    {".xlsx": frame.to_excel, ".parquet": frame.to_parquet}.get(path.suffix, frame.to_csv)(path)
    assert name == "t.csv" or path.stat().st_size < 100_000
    assert len(read_dataset(path).y) == 1000
    monkeypatch.setattr(f"stsemi.data.read.table.{limit}", value)
    with pytest.raises(InputError, match="over the limit of"):
        read_dataset(path)


@pytest.mark.parametrize(("gap", "keys"), [(" ", {}), ("    ", {}), (":", {"separator": ":"})])
def test_cells_are_counted_whatever_separates_them(tmp_path, monkeypatch, gap, keys):
    (path := tmp_path / "t.txt").write_text("".join(f"{n % 7}.5{gap}{n % 2}\n" for n in range(500)))
    monkeypatch.setattr("stsemi.data.read.table.MAX_CELLS", 1000)
    assert len(read_dataset(path, ReadOptions(**keys)).y) == 500
    monkeypatch.setattr("stsemi.data.read.table.MAX_CELLS", 999)
    with pytest.raises(InputError, match="over the limit of 999 cells"):
        read_dataset(path, ReadOptions(**keys))


def test_the_words_of_a_text_are_not_counted_as_cells(tmp_path, monkeypatch):
    (path := tmp_path / "t.csv").write_text("x,class\n" + "a b c d e f,0\ng h i j k l,1\n" * 50)
    monkeypatch.setattr("stsemi.data.read.table.MAX_CELLS", 300)
    assert len(read_dataset(path).y) == 100


@pytest.mark.parametrize(
    ("content", "encoding"),
    [(b"a,\x81\n", "windows-1252"), (b"a,\xe9\n", "utf8"), (b"a\0\0\0", "UTF-16LE")],
)
def test_the_advice_names_another_encoding_than_the_one_that_failed(tmp_path, content, encoding):
    (path := tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match="for example to") as raised:
        read_dataset(path, ReadOptions(encoding=encoding))
    assert codecs.lookup(encoding).name not in str(raised.value).partition("for example")[2]
