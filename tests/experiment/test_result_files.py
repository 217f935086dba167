"""Result files are validated when they are read, and an error names the file and the cause."""

import json

import pytest

import stsemi
from stsemi.errors import InputError


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda manifest: manifest["config"].pop("scale"), "config.scale: Field required"),
        (lambda manifest: manifest["config"].update(repeats="1"), "config.repeats"),
        (lambda manifest: manifest["config"].update(published="nobody"), "config.published"),
        (lambda manifest: manifest["data"].pop("a"), "different data sets"),
        (lambda manifest: manifest["failed"].append({"dataset": "a"}), "must have the keys"),
        (lambda manifest: manifest.update(format_version=99), "newer stsemi"),
    ],
)
def test_a_damaged_manifest_is_refused(experiment, edit, cause):
    path = experiment().folder / "manifest.json"
    manifest = json.loads(path.read_text())
    edit(manifest)
    path.write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=f"cannot read manifest.json: .*{cause}"):
        stsemi.read_results(path.parent)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text.replace("n_test", "other"), "columns are missing: n_test"),
        (lambda text: text.replace("st-dp", "st-dq"), "algorithm 'st-dq' is not in"),
        (lambda text: text.replace(",100,", ",many,", 1), "many"),
        (lambda text: text.replace("1.0,0,,", "1.0,0,{,", 1), "'{' in the column params"),
        (lambda text: text + text.splitlines()[1], "lists a fit twice"),
    ],
)
def test_a_damaged_table_is_refused(experiment, edit, cause):
    path = experiment().folder / "folds.csv"
    path.write_text(edit(path.read_text()))
    with pytest.raises(InputError, match=f"cannot read folds.csv: .*{cause}"):
        stsemi.read_results(path.parent)


def test_a_bug_is_not_blamed_on_the_files(experiment, monkeypatch):
    monkeypatch.setattr("stsemi.results.add_published_values", lambda files: {}["bug"])
    with pytest.raises(KeyError, match="bug"):
        stsemi.read_results(experiment().folder)
