"""The method that needs no settings: a blend of candidates, weighted on held-out labels."""

import logging
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, check_consistent_length, check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from stsemi.algorithms.base import Seed, SemiSupervisedClassifier, given_rounds
from stsemi.algorithms.blend.calibration import Reach, fit_power, raised
from stsemi.algorithms.blend.candidates import SEMI_SUPERVISED, SUPERVISED
from stsemi.algorithms.blend.columns import as_numbers, find_categories
from stsemi.algorithms.blend.problem import Problem
from stsemi.algorithms.blend.views import Viewer
from stsemi.algorithms.blend.weighting import Blend, has_classmate, weigh
from stsemi.algorithms.trust import Estimate, Trust, can_estimate
from stsemi.arrays import Floats, Ints
from stsemi.labels import UNLABELED, encode_labels

#: Larger inputs are sampled, so that learning has a bounded cost.
MAX_UNLABELED = 1_500
MAX_LABELED = 20_000
#: The labeled rows that are held out in turn, and that kernels and graphs learn from.
MAX_JUDGED = 1_500
CHUNK_ROWS = 4_096

logger = logging.getLogger(__name__)


class AutoSelfTraining(SemiSupervisedClassifier):
    """A calibrated blend of supervised and semi-supervised classifiers that needs no settings.

    Each candidate predicts labeled rows whose labels it never saw, and the weights are fitted to
    those predictions, so unlabeled rows count where they help. `X` may have any scale and missing
    values; a DataFrame may also have text, category and date columns.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        Decides the folds, the trees, and which rows of a large input are learned from.
    semi_supervised : bool, default=True
        False leaves out the candidates that learn from unlabeled rows.

    Attributes
    ----------
    classes_, transduction_
        As in `SemiSupervisedClassifier`.
    labeled_iter_ : ndarray of shape (n_samples,)
        0 for a given label, 1 for an unlabeled row that was learned from, otherwise -1.
    confidence_ : ndarray of shape (n_samples,)
        The probability of each label in `transduction_`; 1 where it was given.
    weights_ : dict
        Each candidate's weight by name, largest first. They sum to 1.
    trust_ : Trust or None
        Accuracy estimates from rows hidden from the weighting too. None with too few labels.
    unlabeled_gain_ : float or None
        The estimated accuracy minus that of the supervised candidates' blend, as a fraction.

    Examples
    --------
    >>> from stsemi import AutoSelfTraining
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> AutoSelfTraining(random_state=0).fit(X, [0, -1, -1, -1, -1, 1]).transduction_.tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def __init__(self, random_state: Seed = None, *, semi_supervised: bool = True):
        self.random_state = random_state
        self.semi_supervised = semi_supervised

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def check_parameters(self) -> None:
        if not isinstance(self.semi_supervised, bool | np.bool_):
            raise TypeError(f"semi_supervised must be true or false, not {self.semi_supervised!r}.")

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on `X`, where the integer -1 in `y` marks an unlabeled row."""
        self.check_parameters()
        self._categories = find_categories(X) if isinstance(X, pd.DataFrame) else {}
        rows = self._numbers(X, reset=True)
        self.classes_, given = encode_labels(y)
        check_consistent_length(rows, given)
        codes, self.labeled_iter_ = self._learn(rows, given)
        self.transduction_ = self.classes_[codes]
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Calibrated class probabilities. They approach equality far from every labeled row."""
        return self._probabilities(self._validated(X))

    def standardize(self, X: ArrayLike) -> Floats:
        """The rows as the model measures distances between them: imputed, encoded and scaled."""
        rows = self._validated(X)
        return self._viewer(rows).standard

    def _predict(self, X: Floats) -> NDArray:
        return self.classes_[self._probabilities(X).argmax(axis=1)]

    def _validated(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "labeled_iter_")
        return self._numbers(X, reset=False)

    def _numbers(self, X: ArrayLike, reset: bool) -> Floats:
        table: object = X
        if self._categories and not isinstance(X, pd.DataFrame):
            raise ValueError("X must be a DataFrame, as it was in fit: it has nominal columns.")
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            table = as_numbers(X, self._categories)
        return validate_data(
            self, table, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan"
        )

    def _learn(self, X: Floats, codes: Ints) -> tuple[Ints, Ints]:
        rng = check_random_state(self.random_state)
        labeled, unlabeled = _sample(codes, rng)
        judged = labeled[:MAX_JUDGED]
        nominal = np.isin(np.arange(X.shape[1]), list(self._categories))
        self._viewer = Viewer(X[np.r_[labeled, unlabeled]], nominal)
        problem = Problem(
            labeled=self._viewer(X[labeled]),
            targets=np.eye(len(self.classes_))[codes[labeled]],
            n_judged=len(judged),
            pool=self._viewer(X[np.r_[judged, unlabeled]]),
            seed=rng.randint(np.iinfo(np.int32).max),
        )
        uses_unlabeled = self.semi_supervised and len(unlabeled) > 0
        self._fit_blend(problem, codes[judged], uses_unlabeled)

        rounds = given_rounds(codes)
        if uses_unlabeled:
            rounds[unlabeled] = 1
        blank = codes == UNLABELED
        probabilities = self._probabilities(X[blank])
        filled, self.confidence_ = codes.copy(), np.ones(len(codes))
        filled[blank] = probabilities.argmax(axis=1)
        self.confidence_[blank] = probabilities.max(axis=1)
        return filled, rounds

    def _fit_blend(self, problem: Problem, truth: Ints, uses_unlabeled: bool) -> None:
        candidates = SUPERVISED | SEMI_SUPERVISED if uses_unlabeled else SUPERVISED
        fitted = []
        for candidate in candidates.values():
            fitted.append(candidate(problem))
            logger.info("fitting candidates: %d%%", 100 * len(fitted) / len(candidates))
        scores = np.stack([member.held_out for member in fitted])
        blend, nested = weigh(scores, truth, problem.folds)

        ranked = sorted(zip(candidates, blend.weights.tolist(), strict=True), key=lambda c: -c[1])
        self.weights_ = dict(ranked)
        trusted = np.flatnonzero(blend.weights)
        self._scorers = [fitted[place].score for place in trusted]
        self._blend = Blend(blend.sharpness[trusted], blend.weights[trusted])
        # Nested answers undersell the final model, which has more labels; the blend's own oversell.
        self._power = np.sqrt(fit_power(nested, truth) * fit_power(blend(scores), truth))
        # With too few labels to check the confidence, they bound it: by Laplace's rule of
        # succession, n labels support at most (n + 1) / (n + 2) between two classes.
        credit = 1.0 if can_estimate(truth) else len(truth) / (len(truth) + 2)
        self._reach = Reach(problem.judged.standard, credit)

        self.trust_: Trust | None = None
        self.unlabeled_gain_: float | None = None
        if can_estimate(truth):
            model = _estimate(truth, nested, blend(scores))
            supervised = scores[: len(SUPERVISED)]
            blend, nested = weigh(supervised, truth, problem.folds)
            labeled_only = _estimate(truth, nested, blend(supervised))
            self.trust_ = Trust.of(truth, model, labeled_only)
            self.unlabeled_gain_ = model.accuracy - labeled_only.accuracy

    def _probabilities(self, X: Floats) -> Floats:
        probabilities = np.empty((len(X), len(self.classes_)))
        for chunk in gen_batches(len(X), CHUNK_ROWS) if len(X) else ():
            views = self._viewer(X[chunk])
            blended = self._blend(np.stack([score(views) for score in self._scorers]))
            probabilities[chunk] = self._reach.fade(raised(blended, self._power), views.standard)
            if len(X) > CHUNK_ROWS:
                logger.info("predicting: %d%%", 100 * chunk.stop / len(X))
        return probabilities


def _estimate(truth: Ints, nested: Floats, flattered: Floats) -> Estimate:
    """The nested answers err low, since each lacks some labels, so the upper end allows more."""
    at_best = (flattered.argmax(axis=1) == truth) | ~has_classmate(truth)
    return Estimate.of(nested.argmax(axis=1), truth, int(at_best.sum()))


def _sample(codes: Ints, rng: np.random.RandomState) -> tuple[Ints, Ints]:
    """The labeled and the unlabeled rows to learn from, in random order."""
    order = rng.permutation(len(codes))
    blank = codes[order] == UNLABELED
    labeled = order[~blank]
    # A class too rare to be among the judged rows has its first row moved there.
    firsts = np.unique(codes[labeled], return_index=True)[1]
    if firsts.max() >= MAX_JUDGED:
        late = firsts[firsts >= MAX_JUDGED - len(firsts)]
        labeled = np.r_[labeled[late], np.delete(labeled, late)]
    return labeled[:MAX_LABELED], order[blank][:MAX_UNLABELED]
