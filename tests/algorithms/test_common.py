"""What every estimator promises."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import stsemi
from stsemi.algorithms.base import Wrapper
from stsemi.experiment.methods import algorithms

CLASSES = {entry.load() for name, entry in algorithms().items() if name != "auto"}
# Methods around any base classifier, and methods that bring their own.
WRAPPERS = sorted(cls.__name__ for cls in CLASSES if issubclass(cls, Wrapper))
STANDALONE = sorted(cls.__name__ for cls in CLASSES if not issubclass(cls, Wrapper))


def make(name, **params):
    if name == "Distilled":  # its default teacher, auto, is slow and has its own tests
        params["teacher"] = stsemi.STDP()
    model = getattr(stsemi, name)(**params)
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


@pytest.fixture(params=WRAPPERS + STANDALONE)
def model(request):
    return make(request.param)


@pytest.fixture(params=WRAPPERS)
def wrapper(request):
    return make(request.param)


@pytest.fixture
def blobs():
    X, truth = make_blobs(90, centers=[[0, 0], [6, 0], [0, 6]], random_state=0)
    return X, np.where(np.arange(90) < 21, truth, -1), truth


@parametrize_with_checks(
    [make(name) for name in WRAPPERS + STANDALONE],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "uses -1 as a class"},
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_every_row_gets_a_label_and_given_labels_stay(model, blobs):
    X, y, truth = blobs
    before = X.copy(), y.copy()
    model.fit(X, y)
    assert (model.transduction_ == truth).mean() > 0.9
    assert (model.transduction_[y != -1] == y[y != -1]).all()
    assert ((model.labeled_iter_ == 0) == (y != -1)).all()
    assert np.array_equal(X, before[0])
    assert np.array_equal(y, before[1])


@pytest.mark.parametrize("container", [list, pd.Series, lambda y: np.array(y, dtype=object)])
def test_text_labels_and_frames_match_codes_and_arrays(model, blobs, container):
    X, y, _ = blobs
    names = np.array(["ant", "bee", "cat"])
    frame = pd.DataFrame(X, columns=["a", "b"])
    text = clone(model).fit(frame, container([-1 if c == -1 else str(names[c]) for c in y]))
    model.fit(X, y)
    assert list(text.predict(frame)) == list(names[model.predict(X)])
    assert list(text.transduction_) == list(names[model.transduction_])


def test_pipeline_survives_pickling(model, blobs):
    X, y, truth = blobs
    pipeline = pickle.loads(pickle.dumps(make_pipeline(StandardScaler(), model).fit(X, y)))
    assert pipeline.score(X, truth) > 0.9


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[0], [1], [2]], [-1, -1, -1], "no labeled rows"),
        ([[0], [1], [2]], [1, 1, -1], "only one class"),
        ([[0], [np.inf], [2]], [0, 1, -1], "infinity"),
        ([[0], [1], [2]], [0, 1, np.nan], "NaN"),
        ([[0], [1], [2]], np.array(["a", "b", -1]), 'text "-1"'),
        ([[0], [1], [2]], ["a", 1, -1], "mixes text and numbers"),
    ],
)
def test_bad_input_is_named(model, X, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


@pytest.mark.parametrize("name", [name for name in WRAPPERS + STANDALONE if name != "CoForest"])
def test_missing_values_are_named(name):
    with pytest.raises(ValueError, match="NaN"):
        make(name).fit([[0], [np.nan], [2]], [0, 1, -1])


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.ones((12, 2)), [0, 1] + [-1] * 10),
        (np.repeat([[0.0], [1], [5], [6]], 4, axis=0), [0] + [-1] * 14 + [1]),
        (np.arange(12.0)[:, None], [0, 0, 0, 0] + [-1] * 7 + [1]),
        ([[0], [1], [2]], [0, -1, 1]),
    ],
    ids=["identical", "duplicates", "one-label-class", "three-rows"],
)
def test_degenerate_data_works(model, X, y):
    model.fit(X, y)
    assert set(model.transduction_) == {0, 1}
    assert np.allclose(model.predict_proba(X).sum(axis=1), 1)


def test_same_seed_gives_the_same_result(model):
    X, y = make_blobs(120, n_features=6, cluster_std=8, random_state=0)
    X, y[30:] = X.round(), -1
    first = clone(model).fit(X, y)
    again = model.fit(X[:60], y[:60]).fit(X, y)  # an earlier fit must leave no trace
    assert np.array_equal(first.labeled_iter_, again.labeled_iter_)
    assert np.array_equal(first.transduction_, again.transduction_)
    assert np.array_equal(first.predict_proba(X + 0.5), again.predict_proba(X + 0.5))


def test_fully_labeled_input_is_supervised_learning(wrapper):
    X, y = make_blobs(60, cluster_std=6, random_state=0)
    wrapper.set_params(estimator=LogisticRegression()).fit(X, y)
    assert np.array_equal(wrapper.predict_proba(X), LogisticRegression().fit(X, y).predict_proba(X))


def test_seed_reaches_nested_estimators(wrapper):
    X, y = make_blobs(60, cluster_std=6, random_state=0)
    y[20:] = -1
    wrapper.set_params(estimator=make_pipeline(StandardScaler(), RandomForestClassifier(2)))
    first, again, other = (
        clone(wrapper).set_params(random_state=seed).fit(X, y).predict_proba(X)
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_classifier_without_probabilities(wrapper, blobs):
    X, y, truth = blobs
    assert wrapper.set_params(estimator=SVC()).fit(X, y).score(X, truth) > 0.9
    assert not hasattr(wrapper, "predict_proba")


def test_class_weights_may_name_the_users_labels(wrapper, blobs):
    X, y, _ = blobs
    wrapper.set_params(estimator=Perceptron(class_weight={10: 2, 11: 1, 12: 1}))
    assert set(wrapper.fit(X, np.where(y == -1, -1, y + 10)).predict(X)) == {10, 11, 12}


def test_the_default_classifier_can_start_from_one_label_a_class(wrapper):
    X, truth = make_blobs(60, centers=[[0, 0], [20, 0]], shuffle=False, random_state=0)
    y = np.where(np.arange(60) % 30 == 0, truth, -1)
    assert np.array_equal(wrapper.fit(X, y).transduction_, truth)


def tied_tables():
    """Rows on a small grid, where distances and votes tie and equal rows have different labels."""
    for seed, (levels, width) in enumerate([(3, 2), (4, 3), (2, 1), (50, 4)]):
        rng = np.random.RandomState(seed)
        y = np.r_[rng.permutation(np.arange(12 + seed) % 4), np.full(48 - seed, -1)]
        yield rng.randint(levels, size=(60, width)).astype(float), y


VARIANTS = [
    make("EBSA", edit=True),
    make("STFCM", threshold=0.5),
    make("CoForest", threshold=0.3),
    make("CoBagging", estimator=DecisionTreeClassifier(min_samples_leaf=3)),
    make("CoBagging", estimator=GaussianNB()),
]


@pytest.mark.parametrize("model", [*map(make, WRAPPERS + STANDALONE), *VARIANTS], ids=repr)
def test_renaming_the_classes_changes_no_answer(model):
    for X, y in tied_tables():
        first, new = clone(model).fit(X, y), np.r_[X, X + 0.5]
        assert np.array_equal(first.predict(new), first.predict_proba(new).argmax(axis=1))
        for names in np.array([[3, 2, 1, 0], [1, 3, 0, 2]]):
            renamed = clone(model).fit(X, np.where(y == -1, -1, names[y]))
            assert np.array_equal(renamed.labeled_iter_, first.labeled_iter_)
            assert np.array_equal(renamed.transduction_, names[first.transduction_])
            assert np.array_equal(renamed.predict(new), names[first.predict(new)])
            assert np.allclose(renamed.predict_proba(new)[:, names], first.predict_proba(new))


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
@pytest.mark.parametrize("all_labeled", [False, True])
@pytest.mark.parametrize("name", [*WRAPPERS, "Democratic"])
def test_a_classifier_that_scales_in_place_leaves_x_alone(name, all_labeled, container, blobs):
    X, y, truth = blobs
    base = make_pipeline(StandardScaler(copy=False), LogisticRegression())
    model = make(
        name, **{"estimators": [base] * 3} if name == "Democratic" else {"estimator": base}
    )
    given = container(X[:30].copy())
    model.fit(given, (truth if all_labeled else y)[:30])
    for method in ("predict", "predict_proba", "decision_function"):
        if hasattr(model, method):
            getattr(model, method)(given)
    assert np.array_equal(given, X[:30])


@pytest.mark.parametrize("name", [*WRAPPERS, *STANDALONE, "AutoSelfTraining"])
def test_pandas_output_changes_no_answer(name, blobs):
    X, y, _ = blobs
    model, table = make(name), pd.DataFrame(X, columns=["a", "b"])
    if name in WRAPPERS:
        scale = make_column_transformer((StandardScaler(), ["a", "b"]))
        model.set_params(estimator=make_pipeline(scale, stsemi.KNN(3)))
    if name == "Distilled":
        model.set_params(teacher=None)  # the default teacher reads text
    if name not in STANDALONE:
        words = ["my", "parcel", "invoice", "was", "lost", "late", "wrong", "again"]
        table["note"] = list(map(" ".join, np.random.RandomState(0).choice(words, (90, 6))))
    expected = clone(model).fit(table, y).predict_proba(table)
    with config_context(transform_output="pandas"):
        assert np.allclose(model.fit(table, y).predict_proba(table), expected)
        assert np.array_equal(model.predict(table), expected.argmax(axis=1))
