"""Sparse matrices, missing values and texts, and base classifiers that are strict about labels."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags

import stsemi
from stsemi.algorithms.base import Wrapper, observe
from stsemi.experiment.methods import algorithms

CLASSES = {entry.load().__name__: entry.load() for entry in algorithms().values()}
WRAPPERS = sorted(name for name, cls in CLASSES.items() if issubclass(cls, Wrapper))
PASS_INPUT_ON = [
    "Supervised",
    "SelfTraining",
    "TriTraining",
    "CoBagging",
    "Democratic",
    "Distilled",
]
NEED_A_MATRIX = sorted(set(WRAPPERS) - set(PASS_INPUT_ON) | {"SNNRCE", "SafeLabelSpreading"})

rng = np.random.RandomState(0)
TRUTH = np.arange(45) % 3
Y = np.where(np.arange(45) < 18, TRUTH, -1)
WORDS = np.array(["red", "green", "blue", "cat", "dog", "cow", "oak", "elm", "ash"])
TEXTS = [" ".join([*rng.choice(WORDS[3 * c : 3 * c + 3], 4), rng.choice(WORDS)]) for c in TRUTH]
COUNTS = CountVectorizer().fit_transform(TEXTS).toarray()
BLOBS = make_blobs(45, centers=1, random_state=0)[0] + 4 * np.eye(3)[TRUTH, :2]
INCOMPLETE = np.where(rng.uniform(size=BLOBS.shape) < 0.1, np.nan, BLOBS)


def make(name, base):
    if name == "Democratic":
        return stsemi.Democratic([base] * 3, random_state=0)
    if name == "Distilled":
        return stsemi.Distilled(base, stsemi.Supervised(base), random_state=0)
    params = {"rounds": 2} if name == "CoBagging" else {}
    return CLASSES[name](base, random_state=0, **params)


def assert_same_fit(model, X, reference, reference_X):
    model.fit(X, Y)
    reference.fit(reference_X, Y)
    assert np.array_equal(model.labeled_iter_, reference.labeled_iter_)
    assert np.array_equal(model.transduction_, reference.transduction_)
    assert np.array_equal(model.predict(X), reference.predict(reference_X))
    assert np.allclose(model.predict_proba(X), reference.predict_proba(reference_X))


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.coo_array])
@pytest.mark.parametrize("name", [*PASS_INPUT_ON, "CoForest"])
def test_sparse_input_gives_the_dense_result(name, container):
    model = stsemi.CoForest(random_state=0) if name == "CoForest" else make(name, MultinomialNB())
    assert_same_fit(model, container(COUNTS), clone(model), COUNTS)


def test_sparse_input_reaches_the_default_classifier():
    assert_same_fit(stsemi.SelfTraining(), sparse.csr_array(BLOBS), stsemi.SelfTraining(), BLOBS)


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
@pytest.mark.parametrize("name", PASS_INPUT_ON)
def test_texts_give_the_result_of_their_word_counts(name, container):
    base = make_pipeline(CountVectorizer(vocabulary=sorted(WORDS)), MultinomialNB())
    model = make(name, base)
    assert_same_fit(model, container(TEXTS), make(name, MultinomialNB()), COUNTS)
    assert pickle.loads(pickle.dumps(model)).predict(["cat dog", "12"])[0] == 1


def test_a_fit_on_texts_and_a_fit_on_numbers_leave_no_trace_in_each_other():
    model = stsemi.Supervised(MultinomialNB()).fit(COUNTS, Y)
    model.set_params(estimator=make_pipeline(CountVectorizer(), MultinomialNB())).fit(TEXTS, Y)
    assert model.score(TEXTS, TRUTH) > 0.9
    model.set_params(estimator=MultinomialNB()).fit(COUNTS, Y)
    assert model.score(sparse.csr_array(COUNTS), TRUTH) > 0.9


@pytest.mark.parametrize("name", PASS_INPUT_ON)
def test_missing_values_reach_the_base_classifier(name):
    imputer = SimpleImputer(strategy="constant", fill_value=2)
    model = make(name, make_pipeline(imputer, GaussianNB()))
    assert_same_fit(model, INCOMPLETE, make(name, GaussianNB()), imputer.fit_transform(INCOMPLETE))
    assert make(name, DecisionTreeClassifier()).fit(INCOMPLETE, Y).score(BLOBS, TRUTH) > 0.7
    with pytest.raises(ValueError, match="KNN does not accept missing values"):
        make(name, stsemi.KNN(3)).fit(INCOMPLETE, Y)


def test_co_forest_takes_missing_values():
    assert stsemi.CoForest(random_state=0).fit(INCOMPLETE, Y).score(INCOMPLETE, TRUTH) > 0.7


def test_categories_reach_a_classifier_that_is_not_a_pipeline():
    frame = pd.DataFrame({"word": pd.Categorical(WORDS[TRUTH])})
    y = np.where(np.arange(45) < 42, TRUTH, -1)  # it ignores rare categories
    base = HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=1)
    assert stsemi.SelfTraining(base).fit(frame, y).score(frame, TRUTH) == 1


@pytest.mark.parametrize("name", PASS_INPUT_ON)
def test_the_tags_are_those_of_the_base_classifier(name):
    for base in (DecisionTreeClassifier(), MultinomialNB(), GaussianNB()):
        ours, theirs = get_tags(make(name, base)).input_tags, get_tags(base).input_tags
        assert (ours.sparse, ours.allow_nan) == (theirs.sparse, theirs.allow_nan)


@pytest.mark.parametrize("inside", [False, True])
def test_texts_can_be_cross_validated(inside):
    if inside:
        model = stsemi.SelfTraining(make_pipeline(CountVectorizer(), MultinomialNB()), share=0.5)
    else:
        model = make_pipeline(CountVectorizer(), stsemi.SelfTraining(MultinomialNB(), share=0.5))
    assert cross_val_score(model, TEXTS, Y, cv=stsemi.LabeledKFold(2)).min() > 0.8


@pytest.mark.parametrize("name", NEED_A_MATRIX)
def test_methods_that_measure_distances_name_the_missing_step(name):
    model = make(name, DecisionTreeClassifier()) if name in WRAPPERS else CLASSES[name]()
    assert not get_tags(model).input_tags.sparse
    assert not get_tags(model).input_tags.allow_nan
    for X, step in [
        (sparse.csr_array(COUNTS), "TruncatedSVD"),
        (INCOMPLETE, "SimpleImputer"),
        (TEXTS, "TfidfVectorizer"),
        (pd.DataFrame({"word": WORDS[TRUTH]}), "OneHotEncoder"),
    ]:
        with pytest.raises((TypeError, ValueError), match=f"{name} needs .*{step}"):
            model.fit(X, Y)


def test_a_subclass_still_gets_the_features():
    class Reading(stsemi.SelfTraining):
        def admit(self, state, batch):
            widths.add(batch.X.shape[1])
            return batch

    widths = set()
    Reading(make_pipeline(GaussianNB())).fit(pd.DataFrame(BLOBS), Y)
    assert widths == {2}
    with pytest.raises(TypeError, match="Reading needs dense data"):
        Reading().fit(sparse.csr_array(BLOBS), Y)


class Strict(GaussianNB):
    """Like XGBoost, it requires the classes 0, 1, 2, ..."""

    def fit(self, X, y):
        if np.unique(y).tolist() != list(range(len(np.unique(y)))):
            raise ValueError("Invalid classes")
        return super().fit(X, y)


@pytest.mark.parametrize("name", [*WRAPPERS, "Democratic"])
def test_a_strict_classifier_takes_any_labels(name):
    reference = make(name, GaussianNB()).fit(BLOBS, Y)
    for labels in (np.array([1, 2, 5]), np.array(["ant", "bee", "cat"], dtype=object)):
        model = make(name, Strict()).fit(BLOBS, np.where(Y == -1, -1, labels[Y]))
        assert np.array_equal(model.predict(BLOBS), labels[reference.predict(BLOBS)])
        assert np.array_equal(model.predict_proba(BLOBS), reference.predict_proba(BLOBS))


def test_a_strict_classifier_takes_a_bootstrap_sample_that_lacks_a_class():
    y = np.where((Y == 1) & (np.arange(45) > 1), -1, Y)  # class 1 keeps one label
    model, reference = (make("TriTraining", base) for base in (Strict(), GaussianNB()))
    samples = []
    observe(model, lambda done: samples.extend(set(codes) for _, codes in done.labeled))
    model.fit(BLOBS, y)
    reference.fit(BLOBS, y)
    assert {0, 2} in samples
    assert np.array_equal(model.predict_proba(BLOBS), reference.predict_proba(BLOBS))


def test_a_strict_classifier_behind_steps_that_encode_or_scale_in_place():
    X = np.c_[BLOBS, np.arange(45) % 2]
    encode = make_column_transformer((OneHotEncoder(), [2]), remainder="passthrough")
    for name, step in [("STDPSEG", encode), ("Supervised", StandardScaler(copy=False))]:
        model = make(name, make_pipeline(step, Strict())).fit(X, np.where(Y == -1, -1, Y + 1))
        reference = make(name, make_pipeline(step, GaussianNB())).fit(X, Y)
        assert np.array_equal(model.predict_proba(X), reference.predict_proba(X))


def test_class_weights_refer_to_the_users_labels():
    y, base = TRUTH + 1, LogisticRegression(class_weight={1: 50, 2: 1, 3: 1})
    model = stsemi.Supervised(base).fit(BLOBS, y)
    assert np.array_equal(model.estimator_.coef_, base.fit(BLOBS, y).coef_)
    # These weights would be valid for the encoded labels, where they would mean other classes.
    with pytest.raises(ValueError, match="class_weight"):
        stsemi.Supervised(RidgeClassifier(class_weight={0: 1, 1: 50, 2: 1})).fit(BLOBS, y)
