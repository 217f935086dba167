import sys
from functools import cache
from importlib.metadata import packages_distributions

import pandas as pd
import pytest

from stsemi.experiment import cache_key
from stsemi.experiment.load_config import load_config
from stsemi.experiment.plan import make_plan

METHOD = """
    from stsemi import Supervised
    from tools.deep import ANSWER

    class Constant(Supervised):
        def predict(self, X):
            print("a method may print")
            return [ANSWER] * len(X)
"""
OLD_STYLE = """
    class Wrapper:
        def __init__(self, clf=None):
            self.clf = clf
        def fit(self, X, y):
            assert self.clf.random_state is not None
            self.clf.fit(X[y != -1], y[y != -1])
        def predict(self, X):
            return self.clf.predict(X)
"""
PARALLEL = """
    from joblib import Parallel, delayed
    from stsemi import Supervised

    def predict_proba(model):
        if not hasattr(model, "predict_proba"):
            raise TypeError("obscure")

    class Parallelized(Supervised):
        def fit(self, X, y):
            Parallel(2)(delayed(predict_proba)(self.estimator) for _ in range(2))
            return super().fit(X, y)
"""


def keys(lab, **config):
    lab.config(**config)
    return {fit.key for fit in make_plan(load_config("c.yaml")).fits}


@pytest.mark.parametrize("use", ["mine.py:Constant", "mine:Constant"])
@pytest.mark.real_workers
def test_editing_a_method_or_its_imports_reruns_that_method_only(lab, use):
    lab.write("mine.py", METHOD)
    lab.write("tools/deep.py", "ANSWER = 0")
    lab.config(datasets=["haberman"], algorithms=["supervised", {"use": use}])
    lab.run()
    before = pd.read_csv("results/c/summary.csv").mar[0]
    lab.write("tools/deep.py", "ANSWER = 1")
    lab.write("unrelated.py", "raise SystemExit")
    assert "3 stored, 3 to compute" in lab.run_in_process().stderr
    assert pd.read_csv("results/c/summary.csv").mar[0] == pytest.approx(100 - before)
    lab.write("mine.py", METHOD + "    # a comment\n")
    assert "3 stored, 3 to compute" in lab.run_in_process().stderr


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"folds": 4},
        {"scale": "none"},
        {"noise": 0.1},
        {"labeled_ratio": 0.2},
        {"datasets": ["glass"]},
        {"classifiers": [{"use": "knn", "params": {"n_neighbors": 1}}]},
        {"algorithms": [{"use": "st-dp", "params": {"percent": 3}}]},
    ],
)
def test_keys_change_with_what_decides_a_result(lab, change):
    assert keys(lab).isdisjoint(keys(lab, **change))


def test_keys_change_with_scikit_learn(lab, monkeypatch):
    before = keys(lab)
    monkeypatch.setitem(cache_key.LIBRARIES, "scikit-learn", "0.1")
    assert before.isdisjoint(keys(lab))


def test_keys_follow_a_files_values_and_not_its_name(lab):
    rows = "x,class\n" + "".join(f"{n % 7}.5,{'ab'[n % 2]}\n" for n in range(20))
    for name, text in {"a": rows, "b": rows, "c": rows.replace("6.5", "6.6")}.items():
        lab.write(f"{name}.csv", text)
    a, b, c = (keys(lab, datasets=[{"path": f"{name}.csv"}]) for name in "abc")
    assert a == b
    assert a.isdisjoint(c)


def test_a_module_with_a_computed_name_does_not_stay_imported(lab):
    lab.write("mine.py", "from stsemi import Supervised\n__import__('com' + 'puted')")
    lab.write("computed.py", "")
    keys(lab, algorithms=[{"use": "mine.py:Supervised"}])
    assert "computed" not in sys.modules


def test_other_libraries_classes(lab):
    lab.write("old.py", OLD_STYLE)
    lab.config(
        classifiers=["svm", {"name": "tree", "use": "sklearn.tree:ExtraTreeClassifier"}],
        algorithms=[
            {"name": "self", "use": "sklearn.semi_supervised:SelfTrainingClassifier"},
            {"name": "spread", "use": "sklearn.semi_supervised:LabelSpreading"},
            {"name": "blind", "use": "sklearn.naive_bayes:GaussianNB"},
            {"name": "old", "use": "old.py:Wrapper", "estimator_param": "clf"},
        ],
    )
    result = lab.run()
    assert result.exit_code == 1
    assert result.stderr.count("SVC has no predict_proba") == 1
    assert result.stderr.count("learned -1 as a class") == 1
    assert "spread has no parameter 'estimator'" in result.stderr
    done = pd.read_csv("results/c/summary.csv").query("mar > 60")
    assert set(done.algorithm + "/" + done.classifier) == {
        "self/tree",
        "spread/none",
        "old/svm",
        "old/tree",
    }


@pytest.mark.real_workers
def test_a_method_may_use_joblib_and_fail_inside_its_own_predict_proba(lab):
    lab.write("own.py", PARALLEL)
    lab.config(classifiers=["knn", "svm"], algorithms=[{"use": "own.py:Parallelized"}])
    assert "SVC has no predict_proba" in lab.run().stderr
    summary = pd.read_csv("results/c/summary.csv", index_col="classifier")
    assert summary.mar.isna().to_dict() == {"knn": False, "svm": True}


@pytest.mark.parametrize(
    ("code", "message"),
    [(OLD_STYLE, "needs get_params"), ("x = 1\ny = z", "(old.py, line 2)")],
    ids=["plain", "broken"],
)
def test_an_unusable_classifier_is_refused_before_any_fit(lab, code, message):
    lab.write("old.py", code)
    lab.config(classifiers=[{"use": "old.py:Wrapper"}])
    result = lab.run("--check")
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.real_workers
def test_a_config_without_use_runs_no_local_code(lab):
    for name in ("numpy", "joblib", "pickle"):
        lab.write(f"{name}.py", "raise SystemExit(3)")
    lab.config()
    assert lab.run().exit_code == 0


def test_a_library_that_is_imported_only_in_fit_counts_by_its_version(lab, monkeypatch):
    lab.write("mine.py", PARALLEL.replace("Parallel(2)", "import late; Parallel(2)"))
    lab.write("site-packages/late.py", "")
    lab.write("site-packages/late-1.dist-info/top_level.txt", "late")
    monkeypatch.syspath_prepend(lab.folder / "site-packages")
    monkeypatch.setattr(cache_key, "_distributions", cache(packages_distributions))
    found = []
    for version in (1, 1, 2):
        lab.write("site-packages/late-1.dist-info/METADATA", f"Name: late\nVersion: {version}")
        found.append(keys(lab, algorithms=[{"use": "mine.py:Parallelized"}]))
    assert found[0] == found[1]
    assert found[1].isdisjoint(found[2])
