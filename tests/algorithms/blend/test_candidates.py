from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import make_blobs
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from stsemi.algorithms.blend import linear, neighbours
from stsemi.algorithms.blend.candidates import candidates_for
from stsemi.algorithms.blend.kernels import leave_one_out
from stsemi.algorithms.blend.problem import Problem, from_shares
from stsemi.algorithms.blend.views import Viewer
from stsemi.encoding import Columns

X, TRUTH = make_blobs(150, n_features=4, cluster_std=3.0, random_state=0)
WORDS = np.array(
    [["ant", "bee", "fly", "moth"], ["cod", "eel", "ray", "pike"], ["oak", "elm", "fir", "yew"]]
)
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(X).assign(
    text=[" ".join([*RNG.choice(WORDS[code], 3), RNG.choice(WORDS.ravel())]) for code in TRUTH]
)
VIEWER = Viewer(TABLE, Columns(TABLE))
VIEWS = VIEWER(TABLE)


def problem(codes, n_rows=150):
    pool = VIEWS[:n_rows]
    return Problem(VIEWS[:30], np.eye(3)[codes], 30, pool, pool, VIEWER.units, seed=0)


SUPERVISED, SEMI_SUPERVISED = candidates_for(problem(TRUTH[:30]))
CANDIDATES = SUPERVISED | SEMI_SUPERVISED


@pytest.mark.parametrize("name", CANDIDATES)
def test_a_held_out_label_has_no_effect_on_its_own_prediction(name):
    fitted = CANDIDATES[name](problem(TRUTH[:30]))
    assert (fitted.score(VIEWS).argmax(axis=1) == TRUTH).mean() > 0.7
    for row in (0, 17):
        changed = TRUTH[:30].copy()
        changed[row] = (changed[row] + 1) % 3
        refitted = CANDIDATES[name](problem(changed))
        assert refitted.held_out[row] == pytest.approx(fitted.held_out[row], abs=1e-8)
        assert not np.allclose(refitted.held_out, fitted.held_out)


@pytest.mark.parametrize("name", CANDIDATES)
def test_only_semi_supervised_candidates_use_unlabeled_rows(name):
    scores = [CANDIDATES[name](problem(TRUTH[:30], n)).score(VIEWS) for n in (60, 150)]
    assert np.allclose(*scores) == (name in SUPERVISED)


def test_with_many_labels_the_text_regression_hides_all_judged_rows_at_once():
    changed = np.r_[(TRUTH[:30] + 1) % 3, TRUTH[30:]]
    right, wrong = (
        CANDIDATES["text regression"](replace(problem(codes), labeled=VIEWS))
        for codes in (TRUTH, changed)
    )
    assert np.array_equal(right.held_out, wrong.held_out)
    assert (right.held_out.argmax(axis=1) == TRUTH[:30]).all()
    assert (right.score(VIEWS).argmax(axis=1) == TRUTH).all()


def test_closed_form_equals_refitting_without_the_row():
    kernel, targets = rbf_kernel(VIEWS.standard[:20]), np.eye(3)[TRUTH[:20]]
    ridge = KernelRidge(alpha=0.3, kernel="precomputed").fit(kernel[1:, 1:], targets[1:])
    expected = ridge.predict(kernel[:1, 1:])
    assert leave_one_out(kernel, targets, 0.3)[1][:1] == pytest.approx(expected)


@pytest.mark.parametrize("onward", [0.8, 0.995])
def test_diffusion_solves_its_equation(onward):
    edges = np.eye(40, k=1) * np.random.default_rng(0).uniform(0.1, 1, 40)
    edges += edges.T
    exact = np.linalg.solve(np.diag(edges.sum(axis=1)) - onward * edges, np.eye(40, 3))
    found = neighbours.diffuse(csr_array(edges), np.eye(3), onward)
    assert found == pytest.approx(exact, abs=0.01 * exact.max())


def test_a_graph_keeps_clusters_whole_whose_sizes_differ_from_the_labels():
    truth = np.r_[np.arange(10) % 2, np.arange(590) < 20]
    rows = np.random.default_rng(0).normal(size=(600, 3)) + 10 * truth[:, None]
    viewer = Viewer(rows, Columns(rows))
    views = viewer(rows)
    given = Problem(views[:10], np.eye(2)[truth[:10]], 10, views, views, viewer.units, seed=0)
    assert neighbours.unscaled_graph(given).score(views).argmax(axis=1).tolist() == truth.tolist()


def test_logistic_regression_agrees_with_scikit_learn():
    rows = np.c_[VIEWS.normal, np.full(150, linear.CONSTANT)]
    model = LogisticRegression(C=1 / linear.PENALTY, fit_intercept=False).fit(rows[:30], TRUTH[:30])
    scores = linear.logistic_regression(problem(TRUTH[:30])).score(VIEWS)
    assert scores == pytest.approx(from_shares(model.predict_proba(rows)), abs=0.01)
