import pytest

from stsemi.errors import ConfigError
from stsemi.experiment.load_config import load_config

BASE = "datasets: [iris]\nclassifiers: [knn]\nalgorithms: [supervised]\nfolds: 2\n"


def test_the_keys_replace_those_of_a_shipped_config(lab):
    lab.write("mine.yaml", "extends: league\nalgorithms: [st-dp]\n")
    config, league = load_config("mine.yaml").config, load_config("league").config
    assert (config.name, config.title) == ("mine", None)
    assert [entry.name for entry in config.algorithms] == ["st-dp"]
    changed = {"name", "title", "algorithms"}
    assert config.model_dump(exclude=changed) == league.model_dump(exclude=changed)


def test_a_key_also_replaces_those_that_it_rules_out(lab):
    lab.write("base.yaml", BASE + "labeled_ratio: 0.2\nname: theirs")
    lab.write("middle.yaml", "extends: base.yaml\nlabels_per_class: 3\nprotocol: transductive")
    config = load_config({"extends": lab.folder / "middle.yaml"}).config
    assert (config.name, config.labeled_ratio, config.folds) == ("experiment", None, 1)
    config = load_config({"extends": "middle.yaml", "labeled_ratio": 0.3}).config
    assert (config.labeled_ratio, config.labels_per_class) == (0.3, None)


def test_paths_are_relative_to_the_file_that_has_them(lab):
    lab.write(
        "lab/base.yaml",
        "datasets: {path: d.csv}\nclassifiers: [{use: 'c.py:C'}, knn]\nmetrics: ['m.py:cost']",
    )
    lab.write("mine/c.yaml", "extends: ../lab/base.yaml\nalgorithms: [{use: 'a.py:A'}]")
    config, folder = load_config("mine/c.yaml").config, lab.folder.resolve() / "lab"
    assert (config.datasets[0].name, config.datasets[0].path) == ("d", str(folder / "d.csv"))
    assert [entry.use for entry in config.classifiers] == [str(folder / "c.py:C"), "knn"]
    assert config.metrics[0].use == str(folder / "m.py:cost")
    assert config.algorithms[0].use == "a.py:A"


@pytest.mark.parametrize(
    ("own", "base", "message"),
    [
        ("seed: 1\nextends: leage", "", "c.yaml, line 2: extends: .*did you mean 'league'"),
        ("extends: [a, b]", "", "c.yaml, line 1: extends: must be"),
        ("extends: b/base.yaml", "extends: ../c.yaml", "base.yaml, line 1: .*cannot extend itself"),
        ("extends: b/base.yaml", BASE + "seed: -1", "base.yaml, line 5: seed"),
        ("extends: b/base.yaml\nseed: -1", BASE + "seed: 1", "c.yaml, line 2: seed"),
        ("extends: b/base.yaml", "classifiers: {use: 'own:C'}", "in another folder"),
    ],
)
def test_an_error_names_the_file_and_line(lab, own, base, message):
    lab.write("c.yaml", own)
    lab.write("b/base.yaml", base)
    lab.write("b/own.py", "")
    with pytest.raises(ConfigError, match=message):
        load_config("c.yaml")


def test_an_equal_file_that_extends_another_config_may_not_replace_the_results(lab):
    for folder, seed in [("a", 1), ("b", 2)]:
        lab.write(f"{folder}/base.yaml", BASE + f"seed: {seed}")
        lab.write(f"{folder}/c.yaml", "extends: base.yaml")
    assert lab.run(config="a/c.yaml").exit_code == 0
    assert "another config" in " ".join(lab.run(config="b/c.yaml").output.split())
    lab.write("a/base.yaml", BASE + "seed: 3")
    assert lab.run(config="a/c.yaml").exit_code == 0
