"""`stsemi.run`, with objects in its config."""

import json
import subprocess
import sys

import cloudpickle
import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.exceptions import FitFailedWarning
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import stsemi
from stsemi import STDE, STDP, InputError, Supervised
from stsemi.experiment.load_config import load_config
from stsemi.experiment.plan import make_plan

BASE = {"datasets": ["iris"], "classifiers": ["knn"], "algorithms": ["supervised"], "folds": 2}
X, Y = load_iris(return_X_y=True)
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(kind=Y)


def plan(**keys):
    return make_plan(load_config(BASE | keys))


def keys(**config):
    return {fit.key for fit in plan(**config).fits}


@pytest.mark.real_workers
def test_objects_give_the_commands_numbers_and_leave_nothing_behind(lab, capsys):
    lab.config(classifiers=["cart"], algorithms=["supervised", "st-de"], folds=2)
    lab.run_in_process()
    lab.write("mine.py", "from stsemi import Supervised as Mine")
    expected = stsemi.read_results("results/c").folds.set_index(["algorithm", "fold"]).n_correct

    def state():
        registry = cloudpickle.list_registry_pickle_by_value()
        own = [name for name in sys.modules if name.startswith("stsemi_file")]
        children = psutil.Process().children()
        return (
            list(sys.path),
            list(sys.meta_path),
            registry,
            own,
            children,
            set(lab.folder.iterdir()),
        )

    before = state()
    data = [(X, Y), (FRAME.iloc[:, :4], FRAME.kind), stsemi.load_dataset("iris")]
    config = {
        "datasets": [*data, {"data": FRAME, "target": "kind"}],
        "classifiers": DecisionTreeClassifier(min_samples_split=10),
        "algorithms": [Supervised(), {"name": "st-de", "use": STDE}, {"use": "mine.py:Mine"}],
        "folds": np.int64(2),
    }
    results = stsemi.run(config, jobs=1, verbose=False)
    assert state() == before
    assert capsys.readouterr() == ("", "")
    assert set(results.folds.dataset) == {"data 1", "data 2", "data 3", "data 4"}
    assert len(results.folds) == 24
    for fit in results.folds.itertuples():
        name = "st-de" if fit.algorithm == "st-de" else "supervised"
        assert fit.n_correct == expected[name, fit.fold]
    assert (results.gains().Mine == 0).all()
    assert len(results.times) == 12


def test_failed_fits_warn_and_a_files_folder_is_not_taken(lab):
    with pytest.warns(FitFailedWarning, match=r"(?s)2 fits failed.*learned -1 as a class"):
        results = stsemi.run(BASE | {"algorithms": [GaussianNB()]}, jobs=1, verbose=False)
    assert len(results.failed) == 2
    lab.config()
    lab.run()
    with pytest.raises(InputError, match=r"another config.*with `out`, or .* `force=True`"):
        stsemi.run(BASE, out="results/c")


def test_default_names_tell_objects_apart():
    pipelines = [make_pipeline(scaler, SVC()) for scaler in (MinMaxScaler(), StandardScaler())]
    config = plan(classifiers=[SVC(), SVC(C=10), GaussianNB(), *pipelines]).config
    names = ["SVC()", "SVC(C=10)", "GaussianNB", "Pipeline 1", "Pipeline 2"]
    assert [entry.name for entry in config.classifiers] == names


def test_an_algorithm_keeps_its_own_estimator():
    planned = plan(algorithms=[STDP(SVC(C=7))], classifiers=["knn", "cart"])
    assert [fit.method.classifier_name for fit in planned.fits] == ["none"] * 2
    assert planned.fits[0].method.build(0).estimator.C == 7
    assert "keeps its own estimator, SVC(C=7)" in planned.notes[0]


def test_a_sweep_sets_nested_parameters_and_objects():
    params = {"svc__C": {"sweep": np.array([1, 9])}, "minmaxscaler": {"sweep": [StandardScaler()]}}
    pipeline = make_pipeline(MinMaxScaler(), SVC(random_state=5))
    *_, fit = plan(classifiers=[{"use": pipeline, "params": params}]).fits
    swept = {"classifier.minmaxscaler": "StandardScaler()", "classifier.svc__C": 9}
    assert json.loads(fit.method.swept) == swept
    scaler, svc = fit.method.build(0).estimator
    assert (type(scaler), svc.C, svc.random_state) == (StandardScaler, 9, 5)
    assert pipeline[1].C == 1


def test_a_classifier_may_pick_columns_by_name(lab):
    ward = np.array(["east", "north", "west"])[Y]
    frame = FRAME.assign(a=FRAME.a.mask(FRAME.index == 3), ward=ward)
    only_west = OneHotEncoder(categories=[["west"]], handle_unknown="ignore")
    picking = make_pipeline(make_column_transformer((only_west, ["ward"])), SVC())
    config = {"datasets": {"data": frame, "target": "kind"}, "classifiers": [picking]}
    results = stsemi.run(BASE | config | {"algorithms": ["supervised", "st-de"]}, jobs=1)
    assert results.folds.n_correct.tolist() == [50] * 4  # the west, and one of the other two

    for renamed in frame.rename(columns={"a": "e"}), frame.replace("west", "wild"):
        other = {"data": renamed, "target": "kind"}
        assert keys(**config).isdisjoint(keys(datasets=other, classifiers=[picking]))
        assert keys(datasets=other) == keys(datasets=config["datasets"])


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"datasets": [(X, Y[1:])]}, r"datasets\[0\]: \(X, y\): .*inconsistent"),
        ({"datasets": [X]}, r"a tuple \(X, y\)"),
        ({"datasets": [{"data": FRAME, "target": "knd"}]}, "did you mean 'kind'"),
        ({"datasets": [{"data": (X, Y), "drop": 1}]}, "'drop' applies only"),
        ({"classifiers": [StandardScaler()]}, "fit and predict"),
        ({"algorithms": [STDP(percent=-1)]}, "percent must be"),
        ({"algorithms": [{"use": STDP(), "params": {"percnt": 1}}]}, "did you mean 'percent'"),
        ({"labels_per_class": {"sweep": range(1, 10**30)}}, "more values than the limit"),
        ({"fold": 3}, "^fold: unknown key"),
    ],
)
def test_a_mistake_names_its_key(config, message):
    with pytest.raises(InputError, match=message):
        stsemi.run(BASE | config)


def test_too_large_a_sweep_is_refused_before_the_data_is_loaded():
    sweep = {"sweep": np.linspace(0.01, 1, 999)}
    cause = "999 values of 'labeled_ratio' × 999 values of 'noise' × 2 folds"
    with pytest.raises(InputError, match=f"1,996,002 fits, past the limit of 1,000,000: {cause}"):
        plan(datasets=[{"path": "missing.csv"}], labeled_ratio=sweep, noise=sweep)


CELL = """
import dataclasses, enum, functools, typing
import numpy as np
from stsemi import Supervised

OFFSET = 0
WORDS = {"a", "b", "c", "d"}
Side = enum.Enum("Side", "left right")

@dataclasses.dataclass
class Settings(typing.Generic[typing.TypeVar("T")]):
    side: Side = Side.left

@functools.cache
def helper(n: int) -> int:
    return helper(n - 1) if n else OFFSET + len(WORDS) - 4

class Base(Supervised):
    shift: int = 0

    @functools.cached_property
    def answer(self):
        return [helper(2) + self.shift for _ in "x"][0] + Settings().side.value - 1

class Mine(Base):
    def __init__(self, estimator=None, extra=0):
        super().__init__(estimator)
        self.extra = extra

    def predict(self, X):
        return np.full(len(X), self.answer + self.extra)

method = Mine(extra=0)
"""


def keys_after(*cells):
    notebook = {"__name__": "__main__"}
    for number, cell in enumerate(cells):
        exec(compile(cell, f"cell-{len(cell)}-{number}", "exec"), notebook)
        found = keys(algorithms=[notebook["method"]])
    return found


@pytest.mark.parametrize(
    "edit",
    [
        "OFFSET = 1",
        "WORDS.add('e')",
        "def helper(n): return 1",
        "Base.shift = 1",
        "method.extra = 1",
        CELL.replace("self.answer + self.extra", "self.answer - self.extra"),
        CELL.replace("Side = Side.left", "Side = Side.right"),
        CELL.replace("import Supervised", "import STDP as Supervised"),
    ],
    ids=range(8),
)
def test_an_edited_cell_changes_the_keys(edit):
    assert keys_after(CELL).isdisjoint(keys_after(CELL, edit))


def test_other_cells_and_comments_change_no_key():
    unrelated = "X = answer = 5; method.fit([[0], [1]], [0, 1]).predict([[0]])"
    assert keys_after(CELL) == keys_after("\n# moved down\n" + CELL, unrelated)


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")
def test_an_annotation_may_name_what_is_not_imported():
    cell = CELL.replace("def predict(self, X):", "def predict(self, X: NotImported):")
    assert keys_after(cell) == keys_after(cell) != keys_after(cell, "OFFSET = 1")


SCRIPT = """
import stsemi, tools.deep
from unittest.mock import patch
from stsemi.experiment import runner
class Late(Supervised):
    def predict(self, X):
        return np.full(len(X), tools.deep.ANSWER + int(open("answer.txt").read()))
def run():
    config = {"datasets": "haberman", "classifiers": "knn", "algorithms": [method, Late]}
    print((stsemi.run(config | {"folds": 2}, out="out", jobs=1).summary.mar < 50).tolist())
def run_in_process():
    helper.cache_clear()  # a worker starts with an empty cache too
    with patch.object(runner, "run_in_pool", lambda p, t, **_: runner.run_in_process(p, t)):
        run()
"""


def test_a_script_resumes_in_a_new_process_and_follows_its_edits(lab):
    def run(calls):
        lab.write("script.py", CELL + SCRIPT + calls)
        done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines(), [n for n in done.stderr.splitlines() if "stored" in n]

    lab.write("tools/deep.py", "import tools\nANSWER = 0")
    lab.write("answer.txt", "0")
    assert run("run_in_process()")[0] == ["[False, False]"]
    answers, counts = run(
        "run_in_process()\n"
        "OFFSET = tools.deep.ANSWER = 1; run()\n"
        "open('answer.txt', 'w').write('-1'); run_in_process()"
    )
    assert answers == ["[False, False]", "[True, True]", "[False, True]"]
    assert counts == [f"out: 4 fits, {n} stored, {4 - n} to compute" for n in (4, 0, 2)]
