import pytest

from stsemi.errors import InputError
from stsemi.experiment.load_config import load_config, shipped_configs
from stsemi.experiment.plan import make_plan
from stsemi.experiment.result_files import read_result_files

GOOD = "datasets: [iris]\nclassifiers: [knn]\nalgorithms: [st-dp]\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def with_algorithm(entry):
    return GOOD.replace("[st-dp]", f"[{entry}]")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (GOOD + "fold: 3", ["line 4", "did you mean 'folds'"]),
        (GOOD.replace("iris", "irs"), ["line 1", "datasets[0]", "did you mean 'iris'"]),
        (GOOD.replace("iris", "mine.csv"), ["needs the key 'path'"]),
        (GOOD.replace("iris", "{name: iris, target: x}"), ["'target' applies only"]),
        (GOOD.replace("iris", "{path: absent.csv}"), ["absent.csv"]),
        (GOOD.replace("knn", "SVM"), ["classifiers[0]", "did you mean 'svm'"]),
        (with_algorithm("stdp"), ["line 3", "did you mean 'st-dp'"]),
        (with_algorithm("{use: st-dp, params: {percnt: 1}}"), ["params.percnt", "'percent'?"]),
        (with_algorithm("{use: st-dp, params: {percent: -1}}"), ["percent must be"]),
        (with_algorithm("{use: st-dp, params: {estimator: 1}}"), ["comes from 'classifiers'"]),
        (with_algorithm("st-dp, st-dp"), ["'st-dp' appears twice"]),
        (with_algorithm("'m.py:M'"), ["only the key 'use' runs code"]),
        (with_algorithm("{use: 'absent.py:M'}"), ["cannot load 'absent.py:M'"]),
        (with_algorithm("{use: 'sklearn.svm:SCV'}"), ["did you mean 'SVC'"]),
        (with_algorithm("{use: 'os:getcwd'}"), ["not a class"]),
        (with_algorithm("{use: mine.py}"), ["file.py:Class"]),
        (with_algorithm("{use: st-dp, percent: 5}"), ["goes under 'params'"]),
        (GOOD + "labeled_ratio: [0.1, 0.2]", ["{sweep: [0.1, 0.2]}"]),
        (GOOD + "scale: standart", ["scale", "did you mean 'standard'"]),
        (GOOD + "labeled_ratio: 10", ["labeled_ratio", "10% is 0.1"]),
        (GOOD + "noise: {sweep: [0, 0.0]}", ["appears twice"]),
        (GOOD + "noise: {swep: [0]}", ["did you mean 'sweep'"]),
        (GOOD + "folds: true", ["folds", "integer"]),
        (GOOD + "seed: 1:30", ["seed", "integer", "1:30"]),
        (GOOD + "folds: 151", ["cannot fill 151 folds"]),
        (GOOD + "name: ../up", ["one folder's name"]),
        (GOOD + "name: '..'", ["one folder's name"]),
        (GOOD + "seed: 1\nseed: 2", ["line 5", "duplicate key 'seed'"]),
        (GOOD + "repeats: 1000000000", ["past the limit of 1,000,000"]),
        (GOOD + "seed: !!python/object/apply:os.getpid []", ["not valid YAML"]),
        (GOOD + "seed: !mine 1", ["line 4", "unknown tag '!mine'"]),
        (GOOD + "seed: !!timestamp x", ["line 4", "not a valid value for the tag '!!timestamp'"]),
        (GOOD + "seed: !!int ''", ["line 4", "not a valid value for the tag '!!int'"]),
        (GOOD + "trace: !!bool x", ["line 4", "not a valid value for the tag '!!bool'"]),
        (GOOD + "seed: !unquoted [1]", ["line 4", "expected a scalar"]),
        ("datasets: [iris]", ["classifiers: this key is required"]),
        ("datasets: [iris", ["not valid YAML"]),
        ("", ["needs the keys"]),
        (BOMB, ["aliases expand past"]),
        ("a: &a [*a]", ["nested past"]),
        ("#" * 100_001, ["100,000 bytes"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_mistake_is_located_and_writes_nothing(lab, text, expected):
    lab.write("c.yaml", text)
    result = lab.run()
    assert result.exit_code == 2
    for part in ["c.yaml", *expected]:
        assert part in result.stderr
    assert not (lab.folder / "results").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_as_editors_save_it(lab, encoding):
    text = GOOD.replace("[knn]", "[{name: é, use: svm, params: {C: 1e-3}}]").replace("\n", "\r\n")
    (lab.folder / "c.yaml").write_bytes(text.encode(encoding))
    (classifier,) = load_config("c.yaml").config.classifiers
    assert (classifier.name, classifier.params) == ("é", {"C": 0.001})


@pytest.mark.parametrize(
    "word",
    ["077", "No", "on", "true", "null", "~", "1.10", "1:30", "2020-01-31", "1e3", "1_0", "="],
)
def test_names_and_cell_values_are_the_text_that_was_typed(lab, word):
    keys = f"classes: [{word}], missing: [{word}], unlabeled: {word}, drop: [{word}, 2]"
    lab.write("c.yaml", GOOD.replace("iris", f"{{path: d.csv, target: null, {keys}}}, {word}"))
    entry, named = load_config("c.yaml").config.datasets
    assert (named.name, *entry.classes, *entry.missing, *entry.unlabeled) == (word,) * 4
    assert (entry.drop, entry.target) == ((word, 2), None)


@pytest.mark.parametrize(
    ("typed", "meant"),
    {
        "010": 10,
        "-08": -8,
        "1_000": 1000,
        "1.10": 1.1,
        "1e3": 1000.0,
        "-.5": -0.5,
        ".inf": float("inf"),
        "false": False,
        "True": True,
        "no": False,
        "null": None,
        "none": "none",
        "'010'": "010",
        "!!str 1": "1",
        "1:30": "1:30",
        "2020-01-31": "2020-01-31",
        "{0: 1, 1: 5, '2': no, No: 1, null: 1}": {0: 1, 1: 5, "2": False, "No": 1, "null": 1},
        "{sweep: [01, yes_]}": {"sweep": [1, "yes_"]},
    }.items(),
)
def test_a_parameters_value(lab, typed, meant):
    lab.write("c.yaml", with_algorithm(f"{{use: st-dp, params: {{name: {typed}}}}}"))
    assert repr(load_config("c.yaml").config.algorithms[0].params["name"]) == repr(meant)


@pytest.mark.parametrize("null", ["null", "~", ""])
def test_a_name_cannot_be_null(lab, null):
    for config in (f"{GOOD}name: {null}", with_algorithm(f"{{use: st-dp, name: {null} }}")):
        lab.write("c.yaml", config)
        with pytest.raises(InputError, match="name: Input should be a valid string; got None"):
            load_config("c.yaml")


def test_class_weights_reach_the_classifier(lab, no_figures):
    weights = {"sweep": [{0: 1, 1: 1e-6}, {0: 1e-6, 1: 1}]}
    svm = {"use": "svm", "params": {"class_weight": weights}}
    lab.config(datasets=["haberman"], classifiers=[svm], algorithms=["supervised"])
    assert lab.run().exit_code == 0
    assert sorted(read_result_files(lab.folder / "results/c").summary().mar.round()) == [26, 74]


def test_numbers_switches_and_merged_keys(lab):
    entries = "&a {path: a.csv, header: yes, missing: 077}, {<<: *a, path: b.csv, header: no}"
    lab.write("c.yaml", GOOD.replace("iris", entries) + "seed: 010\nname: 1.10\ntitle:")
    config = load_config("c.yaml").config
    assert (config.seed, config.name, config.title) == (10, "1.10", None)
    assert [(d.header, d.missing) for d in config.datasets] == [(True, ("077",)), (False, ("077",))]


@pytest.mark.parametrize("name", shipped_configs())
def test_shipped_configs_make_a_plan(name):
    plan = make_plan(load_config(name, repeats=1))
    assert plan.config.name == name
    assert len({fit.key for fit in plan.fits}) == len(plan.fits) > 0


def test_check_shows_what_was_read_and_writes_nothing(lab):
    lab.config()
    result = lab.run("--check")
    assert "iris: 150 rows" in result.stdout
    assert "c: 3 fits" in result.stdout
    assert not (lab.folder / "results").exists()
