"""An output that cannot be written is refused before the fit, and a written one reads back."""

import stat
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from openpyxl import load_workbook
from openpyxl.worksheet.formula import ArrayFormula

from stsemi.cli import main
from stsemi.data.options import ReadOptions
from stsemi.data.read import read_dataset
from stsemi.labeling import pipeline, write_excel

TRUTH = np.array(["+ve", "-ve"] * 30)
FRAME = pd.DataFrame(
    {
        "=x": np.random.default_rng(0).normal(9.0 * (TRUTH == "+ve")).round(2),
        "@kind": np.where(np.arange(60) < 10, TRUTH, None),
    }
)


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def label(file, out, *more):
    return CliRunner().invoke(main, ["label", file, "--target", "@kind", "--out", out, *more])


def classes(file):
    return read_dataset(file, ReadOptions(target="@kind")).classes


def save_workbook(frame, name):
    frame.to_excel(name, index=False)
    book = load_workbook(name)
    book.active["A1"].data_type = "s"
    book.save(name)
    return book


def test_typed_labels_join_the_classes_that_got_an_apostrophe():
    FRAME.to_parquet("in.parquet")
    assert label("in.parquet", "1.csv", "--audit", "20").exit_code == 0
    table = pd.read_csv("1.csv")
    assert set(table["'@kind"].dropna()) == {"'+ve", "'-ve"}
    table["'@kind"] = table["'@kind"].fillna(pd.Series(TRUTH))
    table.to_csv("2.csv", index=False)
    assert classes("2.csv") == ("+ve", "-ve")
    table.to_excel("2.xlsx", index=False)
    assert classes("2.xlsx") == ("+ve", "-ve")

    assert label("2.csv", "3.csv").exit_code == 0
    table = pd.read_csv("3.csv")
    is_predicted = table["'@kind_source"] == "predicted"
    for name in ("'@kind", "'@kind_guess"):
        assert table[name][is_predicted].tolist() == [f"'{c}" for c in TRUTH[is_predicted]]

    FRAME[["=x"]].to_parquet("new.parquet")
    assert label("new.parquet", "4.parquet", "--learn-from", "3.csv").exit_code == 0
    assert pd.read_parquet("4.parquet")["@kind"].tolist() == TRUTH.tolist()


def test_a_folder_of_parts_is_labeled_but_never_written_into():
    Path("parts").mkdir()
    FRAME[:30].to_parquet("parts/0.parquet", index=False)
    FRAME[30:].to_parquet("parts/1.parquet", index=False)
    assert "would become a part" in label("parts", "parts/out.parquet").stderr
    assert label("parts", "out.parquet").exit_code == 0
    assert pd.read_parquet("out.parquet")["@kind"].tolist() == TRUTH.tolist()


def test_an_output_is_as_private_as_its_input_and_can_be_written_again():
    FRAME.to_csv("in.csv", index=False)
    Path("in.csv").chmod(0o600)
    for _ in range(2):
        assert label("in.csv", "new/out.xlsx").exit_code == 0
        assert stat.S_IMODE(Path("new/out.xlsx").stat().st_mode) == 0o600


class TestBeforeTheFit:
    @pytest.fixture(autouse=True)
    def no_fit(self, monkeypatch):
        monkeypatch.setattr(pipeline, "label_dataset", lambda *_: pytest.fail("fitted"))

    def refusal(self, *words):
        before = set(Path().iterdir())
        result = label(*words)
        assert result.exit_code == 2, result.output
        assert set(Path().iterdir()) == before
        return result.stderr

    def test_a_formula_in_the_way(self):
        book = save_workbook(FRAME, "in.xlsx")
        book.active["B2"] = ArrayFormula("B2:B61", "=Z2:Z61")
        book.save("in.xlsx")
        assert "part of the formula in B2:B61" in self.refusal("in.xlsx", "out.xlsx")

    def test_a_damaged_part_of_a_workbook(self):
        save_workbook(FRAME, "in.xlsx")
        with ZipFile("in.xlsx", "a") as archive:
            archive.writestr("xl/media/image1.png", b"picture")
        Path("in.xlsx").write_bytes(Path("in.xlsx").read_bytes().replace(b"picture", b"damaged"))
        assert "this workbook cannot be copied" in self.refusal("in.xlsx", "out.xlsx")

    def test_a_text_that_is_too_long_for_a_cell(self):
        FRAME.assign(note=["a"] * 59 + ["b" * 40_000]).to_parquet("in.parquet")
        assert "longer than the 32,767" in self.refusal("in.parquet", "out.xlsx")

    def test_a_character_that_the_encoding_lacks(self):
        FRAME.assign(town="Łódź").to_parquet("in.parquet")
        message = self.refusal("in.parquet", "new/out.csv", "--encoding", "cp1252")
        assert "'Ł' (U+0141 LATIN CAPITAL LETTER L WITH STROKE)" in message

    @pytest.mark.parametrize("out", ["out.csv", "out.tsv"])
    def test_such_a_character_in_a_class_of_another_file(self, out):
        FRAME.replace("-ve", "ż").to_parquet("old.parquet")
        FRAME[["=x"]].assign(n=1).to_csv("in.csv", index=False)
        more = ["--learn-from", "old.parquet", "--encoding", "cp1252"]
        assert "'ż' (U+017C" in self.refusal("in.csv", out, *more)

    @pytest.mark.parametrize(("limit", "size"), [("SHEET_ROWS", 61), ("SHEET_COLUMNS", 5)])
    def test_too_large_a_sheet(self, monkeypatch, limit, size):
        FRAME.to_csv("in.csv", index=False)
        monkeypatch.setattr(write_excel, limit, size - 1)
        assert f"the output has {size} " in self.refusal("in.csv", "out.xlsx")
