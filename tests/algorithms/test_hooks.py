"""What a subclass can replace, and pipelines that pick columns by name."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from stsemi import KNN, STDE, STDP, STDPSEG, Democratic, SelfTraining, TriTraining

LINE, ENDS = np.arange(6.0)[:, None], [0, -1, -1, -1, -1, 1]


def test_another_density_gives_another_order():
    class Rightwards(STDP):
        def density(self, X):
            return X[:, 0] / 10

    assert Rightwards().fit(LINE, ENDS).labeled_iter_.tolist() == [0, 1, 2, 3, 4, 0]


def test_another_tree_keeps_the_waves():
    class Star(STDP):
        def tree(self, X):
            return np.array([2, 2, -1, 2, 2, 2])

    assert Star().fit(LINE, ENDS).labeled_iter_.tolist() == [0, 2, 1, 2, 2, 0]


def test_a_pseudo_label_can_be_withdrawn_or_changed():
    class Revising(STDP):
        def select(self, state):
            yield [1, 2]
            assert state.unlabeled.tolist() == [2, 3, 4]
            yield [3]

        def revise(self, state, earlier):
            staying = earlier.keep(earlier.rows != 2)
            return staying._replace(y=np.ones_like(staying.y))

    model = Revising(KNN(1)).fit(LINE, ENDS)
    assert model.labeled_iter_.tolist() == [0, 1, -1, 2, -1, 0]
    assert model.predict(LINE).tolist() == [0, 1, 1, 1, 1, 1]


@pytest.mark.parametrize(
    ("hook", "answer", "message"),
    [
        ("revise", lambda state, _: state.labeled, "pseudo-labeled rows"),
        ("admit", lambda _, batch: batch.y == 0, "must return a Batch"),
        ("revise", lambda *_: None, "must return a Batch"),
        ("admit", lambda state, _: state.labeled, "unlabeled rows"),
        ("admit", lambda _, batch: batch._replace(y=batch.y - 2), "codes from 0 to 1"),
    ],
)
def test_a_hook_cannot_change_a_given_label_or_invent_a_class(hook, answer, message):
    method = type("Method", (STDP,), {hook: staticmethod(answer)})
    with pytest.raises(ValueError, match=message):
        method().fit(LINE, ENDS)


def by_name():
    columns = make_column_transformer((StandardScaler(), ["b"]), (OneHotEncoder(), ["ward"]))
    return make_pipeline(columns, LogisticRegression())


@pytest.mark.parametrize(
    "model",
    [
        *(method(by_name(), random_state=0) for method in (STDP, STDE, SelfTraining, TriTraining)),
        Democratic([by_name()] * 3),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_pipeline_picks_columns_by_name(model):
    X, truth = make_blobs(80, centers=[[0, 0], [0, 9]], random_state=0)
    frame = pd.DataFrame(
        {"ward": ["x", "y"] * 40, "a": X[:, 0], "b": X[:, 1]}, index=range(99, 19, -1)
    )
    before = frame.copy()
    model.fit(frame, np.where(np.arange(80) < 20, truth, -1))
    assert np.array_equal(model.transduction_, truth)
    assert np.array_equal(model.predict_proba(frame).argmax(axis=1), truth)
    assert frame.equals(before)


@pytest.mark.parametrize("method", [STDE, STDPSEG])
def test_a_moved_row_keeps_its_blanks(method):
    rng, truth = np.random.default_rng(0), np.arange(200) % 2
    frame = pd.DataFrame({"a": rng.normal(size=200), "b": np.where(truth, np.nan, rng.random(200))})
    pipeline = make_pipeline(SimpleImputer(add_indicator=True), LogisticRegression())
    model = method(pipeline, random_state=0).fit(frame, np.where(np.arange(200) < 30, truth, -1))
    assert model.score(frame, truth) > 0.95
