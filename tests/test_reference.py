"""The reference page on configs agrees with the schema."""

import re
from pathlib import Path

import yaml

from stsemi.experiment.config import AlgorithmEntry, Config
from stsemi.experiment.methods import CLASSIFIERS

PAGE = Path(__file__).parent.parent / "docs/reference/config.md"


def table_under(heading):
    """The second cell of each row, by each name in its first cell."""
    section = PAGE.read_text("utf-8").split(f"# {heading}\n")[1].split("\n#")[0]
    rows = re.findall(r"^\| (`.+?) \| (.+?) \|", section, re.M)
    return {name: cell for names, cell in rows for name in re.findall(r"`(.+?)`", names)}


def test_every_config_key_is_listed():
    # The loader resolves `extends`, so the schema does not have it.
    assert table_under("Keys").keys() == {*Config.model_fields, "extends"}


def test_every_default_is_shown():
    shown = table_under("Keys")
    for key, field in Config.model_fields.items():
        if not field.is_required() and field.default not in (None, []):
            assert yaml.safe_load(shown[key].strip("`")) == field.default, key


def test_every_field_of_an_algorithm_is_listed():
    assert table_under("Classifiers and algorithms").keys() == AlgorithmEntry.model_fields.keys()


def test_every_base_classifier_is_listed():
    assert table_under("Base classifiers").keys() == CLASSIFIERS.keys()
