"""Methods that move rows leave alone the columns that the base classifier treats as categories."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)

import stsemi
from stsemi import KNN, STDE, STDPSEG
from stsemi.algorithms.learner import Learner

rng = np.random.RandomState(0)
TABLE = pd.DataFrame(
    {"u": rng.randn(90), "site": np.arange(90) % 5, "age": rng.randint(9, size=90)}
)
Y = np.where(np.arange(90) < 30, rng.randint(2, size=90), -1)


def encode(encoder, columns=("site",), **options):
    columns = columns if callable(columns) else list(columns)
    return make_column_transformer((encoder, columns), remainder="passthrough", **options)


def pipeline(*steps):
    return make_pipeline(*steps, KNN(3))


def onehot(**options):
    return OneHotEncoder(handle_unknown="ignore", sparse_output=False, **options)


BY_NAME = {
    "one-hot": pipeline(encode(OneHotEncoder())),
    "listed": pipeline(encode(onehot(categories=[[0, 1, 2, 3, 4]]))),
    "ordinal": pipeline(encode(OrdinalEncoder())),
    "target": pipeline(encode(TargetEncoder())),
    "selector": pipeline(encode(onehot(), make_column_selector("^s"))),
    "as text": pipeline(
        encode(make_pipeline(FunctionTransformer(lambda X: X.astype(str)), onehot()))
    ),
    "nested": pipeline(make_union(encode(make_pipeline(SimpleImputer(), onehot())))),
    "remainder": pipeline(
        make_column_transformer(("passthrough", ["u", "age"]), remainder=onehot())
    ),
    "reordered": pipeline(encode(StandardScaler(), ["age", "site"]), encode(onehot(), [1])),
    "voting": VotingClassifier([("a", pipeline(encode(onehot())))], voting="soft"),
    "calibrated": CalibratedClassifierCV(pipeline(encode(onehot())), cv=2),
    "search": GridSearchCV(
        pipeline(encode(onehot())), {"columntransformer__onehotencoder__drop": [None]}, cv=2
    ),
}
BY_INDEX = {
    "array": pipeline(encode(OneHotEncoder(), [1])),
    "boosting": HistGradientBoostingClassifier(max_iter=1, categorical_features=[1]),
    "bayes": make_pipeline(make_column_transformer(("passthrough", [1])), CategoricalNB()),
}


def moved_columns(method, base, X):
    """The columns in which a row of L is not where it was."""
    moved = np.zeros(3, dtype=bool)

    class Watched(method):
        def tree(self, X):
            return np.where(Y == -1, 0, -1)  # a single wave

        def revise(self, state, earlier):
            moved[:] |= (state.X[state.labeled.rows] != state.labeled.X).any(axis=0)
            return earlier

    model = Watched(base, random_state=0)
    model.set_params(**{"generations": 200} if method is STDE else {}).fit(X, Y)
    return TABLE.columns[moved].tolist()


@pytest.mark.parametrize("method", [STDE, STDPSEG])
@pytest.mark.parametrize("name", [*BY_NAME, *BY_INDEX])
def test_only_the_other_columns_move(method, name):
    X = TABLE if name in BY_NAME else TABLE.to_numpy()
    # These two predict a single class here, and ST-DE does not move such a wave.
    is_still = method is STDE and name in ("boosting", "bayes")
    expected = [] if is_still else ["u", "age"]
    assert moved_columns(method, (BY_NAME | BY_INDEX)[name], X) == expected


def test_columns_that_were_one_hot_encoded_beforehand_do_not_move():
    """That is how a run passes categories to a plain classifier."""
    flag, site = TABLE["age"] % 2, np.eye(5)[TABLE["site"]]
    X = np.c_[TABLE["u"], flag, site, np.eye(3)[TABLE["age"] % 3], flag]
    learner = Learner(KNN(3), np.arange(2), X)
    assert np.flatnonzero(learner.movable).tolist() == [0, 1, 10]


@pytest.mark.parametrize(
    "base", [pipeline(StandardScaler()), HistGradientBoostingClassifier(max_iter=1)]
)
def test_integers_move_if_nothing_encodes_them(base):
    assert moved_columns(STDPSEG, base, TABLE) == ["u", "site", "age"]


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("method", [STDE, STDPSEG])
def test_the_encoder_learns_the_five_categories_with_their_type(method, output):
    with config_context(transform_output=output):
        model = method(pipeline(encode(onehot())), random_state=0).fit(TABLE, Y)
    encoder = model.estimator_[0].transformers_[0][1]
    assert type(encoder) is OneHotEncoder
    assert encoder.categories_[0].tolist() == [0, 1, 2, 3, 4]
    assert encoder.categories_[0].dtype == TABLE["site"].dtype


def test_a_run_keeps_the_categories_too(tmp_path):
    TABLE.assign(label=np.where(TABLE["u"] > 0, "a", "b")).to_csv(tmp_path / "t.csv", index=False)
    results = stsemi.run(
        {
            "datasets": [{"name": "t", "path": str(tmp_path / "t.csv"), "target": "label"}],
            "classifiers": [BY_NAME["one-hot"]],  # it refuses a category that moved
            "algorithms": ["st-de", "st-dp-seg"],
            "folds": 2,
            "labeled_ratio": 0.7,
        },
        out=tmp_path / "out",
        jobs=1,
    )
    assert len(results.folds) == 4
    assert results.folds["accuracy"].notna().all()
