import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import make_blobs
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from stsemi.algorithms.ensemble import graphs, kernels, members
from stsemi.algorithms.ensemble.features import FeatureTransformer, TrainingData, probability_scores
from stsemi.algorithms.ensemble.kernels import leave_one_out
from stsemi.algorithms.ensemble.members import select_members
from stsemi.encoding import Columns

X, TRUTH = make_blobs(150, n_features=4, cluster_std=3.0, random_state=0)
WORDS = np.array(
    [["ant", "bee", "fly", "moth"], ["cod", "eel", "ray", "pike"], ["oak", "elm", "fir", "yew"]]
)
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(X).assign(
    text=[" ".join([*RNG.choice(WORDS[code], 3), RNG.choice(WORDS.ravel())]) for code in TRUTH]
)
TRANSFORMER = FeatureTransformer(TABLE, Columns(TABLE))
FEATURES = TRANSFORMER(TABLE)


def training_data(codes, n_rows=150):
    pool = FEATURES[:n_rows]
    return TrainingData(FEATURES[:30], np.eye(3)[codes], 30, pool, pool, TRANSFORMER.units, seed=0)


SUPERVISED, SEMI_SUPERVISED = select_members(training_data(TRUTH[:30]))
MEMBERS = SUPERVISED | SEMI_SUPERVISED


@pytest.mark.parametrize("name", MEMBERS)
def test_a_held_out_label_has_no_effect_on_its_own_prediction(name):
    fitted = MEMBERS[name](training_data(TRUTH[:30]))
    assert (fitted.decision_function(FEATURES).argmax(axis=1) == TRUTH).mean() > 0.7
    for row in (0, 17):
        changed = TRUTH[:30].copy()
        changed[row] = (changed[row] + 1) % 3
        refitted = MEMBERS[name](training_data(changed))
        assert refitted.out_of_fold[row] == pytest.approx(fitted.out_of_fold[row], abs=1e-8)
        assert not np.allclose(refitted.out_of_fold, fitted.out_of_fold)


@pytest.mark.parametrize("name", MEMBERS)
def test_only_semi_supervised_members_use_unlabeled_rows(name):
    scores = [
        MEMBERS[name](training_data(TRUTH[:30], n)).decision_function(FEATURES) for n in (60, 150)
    ]
    assert np.allclose(*scores) == (name in SUPERVISED)


def test_with_many_labels_the_text_regression_hides_all_held_out_rows_at_once():
    changed = np.r_[(TRUTH[:30] + 1) % 3, TRUTH[30:]]
    right, wrong = (
        MEMBERS["text regression"](replace(training_data(codes), labeled=FEATURES))
        for codes in (TRUTH, changed)
    )
    assert np.array_equal(right.out_of_fold, wrong.out_of_fold)
    assert (right.out_of_fold.argmax(axis=1) == TRUTH[:30]).all()
    assert (right.decision_function(FEATURES).argmax(axis=1) == TRUTH).all()


def test_closed_form_equals_refitting_without_the_row():
    kernel, targets = rbf_kernel(FEATURES.standard[:20]), np.eye(3)[TRUTH[:20]]
    ridge = KernelRidge(alpha=0.3, kernel="precomputed").fit(kernel[1:, 1:], targets[1:])
    expected = ridge.predict(kernel[:1, 1:])
    assert leave_one_out(kernel, targets, 0.3)[1][:1] == pytest.approx(expected)


@pytest.mark.parametrize("alpha", [0.8, 0.995])
def test_diffusion_solves_its_equation(alpha):
    edges = np.eye(40, k=1) * np.random.default_rng(0).uniform(0.1, 1, 40)
    edges += edges.T
    exact = np.linalg.solve(np.diag(edges.sum(axis=1)) - alpha * edges, np.eye(40, 3))
    found = graphs.diffuse(csr_array(edges), np.eye(3), alpha)
    assert found == pytest.approx(exact, abs=0.01 * exact.max())


def test_a_graph_keeps_clusters_whole_whose_sizes_differ_from_the_labels():
    truth = np.r_[np.arange(10) % 2, np.arange(590) < 20]
    rows = np.random.default_rng(0).normal(size=(600, 3)) + 10 * truth[:, None]
    transformer = FeatureTransformer(rows, Columns(rows))
    features = transformer(rows)
    given = TrainingData(
        features[:10], np.eye(2)[truth[:10]], 10, features, features, transformer.units, seed=0
    )
    assert (
        graphs.unscaled_graph(given).decision_function(features).argmax(axis=1).tolist()
        == truth.tolist()
    )


def test_logistic_regression_agrees_with_scikit_learn():
    rows = np.c_[FEATURES.normal, np.full(150, members.INTERCEPT_SCALING)]
    model = LogisticRegression(C=1 / members.L2_PENALTY, fit_intercept=False).fit(
        rows[:30], TRUTH[:30]
    )
    scores = members.logistic_regression(training_data(TRUTH[:30])).decision_function(FEATURES)
    assert scores == pytest.approx(probability_scores(model.predict_proba(rows)), abs=0.01)


def test_both_formulas_for_the_feature_weights_agree(monkeypatch):
    looped = kernels.relevance_kernel(training_data(TRUTH[:30]))
    monkeypatch.setattr(kernels, "MAX_LOOPED_CLASSES", 0)
    summed = kernels.relevance_kernel(training_data(TRUTH[:30]))
    assert summed.out_of_fold == pytest.approx(looped.out_of_fold)


def test_logistic_regression_is_the_same_when_its_folds_are_fitted_one_by_one(monkeypatch):
    together = members.logistic_regression(training_data(TRUTH[:30]))
    monkeypatch.setattr(members, "MAX_BATCH_SIZE", 1)
    separate = members.logistic_regression(training_data(TRUTH[:30]))
    assert separate.out_of_fold == pytest.approx(together.out_of_fold)


def test_a_forest_has_fewer_leaves_where_classes_would_make_it_large(monkeypatch):
    noise = training_data(np.arange(30) % 3)
    sizes = []
    for limit in (90, 9):
        monkeypatch.setattr(members, "MAX_LEAF_VALUES", limit)
        sizes.append(len(pickle.dumps(members.random_forest(noise))))
    assert sizes[1] < sizes[0] / 2
