"""The method that needs no settings: a blend of candidates, weighted on held-out labels."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import (
    Tags,
    check_array,
    check_consistent_length,
    check_random_state,
    gen_batches,
)

from stsemi.algorithms.base import Seed, SemiSupervisedClassifier, given_rounds
from stsemi.algorithms.blend.calibration import fit_power, raised
from stsemi.algorithms.blend.candidates import candidates_for
from stsemi.algorithms.blend.problem import FOLDS, Problem
from stsemi.algorithms.blend.views import Viewer, Views
from stsemi.algorithms.blend.weighting import Blend, weigh
from stsemi.algorithms.trust.balance import shifted
from stsemi.algorithms.trust.copies import surplus_copies
from stsemi.algorithms.trust.estimates import Answers, Trust
from stsemi.algorithms.trust.evidence import Evidence, Judged
from stsemi.algorithms.trust.reach import Reach
from stsemi.algorithms.trust.reasons import in_words
from stsemi.algorithms.trust.sample import Examiner, Marks
from stsemi.arrays import Bools, Floats, Ints, Rows, taken
from stsemi.encoding import Columns
from stsemi.labels import UNLABELED, encode_labels

#: Larger inputs are sampled, so that learning has a bounded cost.
MAX_UNLABELED = 1_500
MAX_LABELED = 20_000
#: The labeled rows that are held out in turn, and that kernels and graphs learn from.
MAX_JUDGED = 1_500
#: A graph's rows at most; those times their width; and those times the rows that it must answer.
MAX_NODES, MAX_NODE_CELLS, MAX_NODE_PAIRS = 20_000, 10**7, 5 * 10**9
CHUNK_ROWS = 4_096
SAMPLINGS = ("unknown", "random")

logger = logging.getLogger(__name__)


class AutoSelfTraining(SemiSupervisedClassifier):
    """A calibrated blend of supervised and semi-supervised classifiers that needs no settings.

    Each candidate predicts labeled rows whose labels it never saw, and the weights are fitted to
    those predictions, so unlabeled rows count where they help. `X` may have any scale and missing
    values; a DataFrame may also have text, category and date columns. Its strings are dates if
    written so, text if they have many different values, and otherwise categories.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        Decides the folds, the trees, and which rows of a large input are learned from.
    semi_supervised : bool, default=True
        False leaves out the candidates that learn from unlabeled rows.
    balanced : bool, default=False
        True aims at balanced accuracy: a row gets the class whose probability most exceeds that
        class's share, so more rows of a rare class are found.
    text_model : str or Path, default=None
        A pretrained sentence model for the text columns, in ONNX format: a folder, or a name on the
        Hugging Face Hub, which is then downloaded. It needs the extra `text`.

    Attributes
    ----------
    classes_, transduction_
        As in `SemiSupervisedClassifier`.
    labeled_iter_ : ndarray of shape (n_samples,)
        0 for a given label, 1 for an unlabeled row that was learned from, otherwise -1.
    confidence_ : ndarray of shape (n_samples,)
        The probability of each label in `transduction_`; 1 where it was given. It is held down
        where `trust_` is None.
    unreached_ : ndarray of shape (n_samples,)
        True for an unlabeled row that is unlike every labeled one, and so has a low confidence.
    weights_ : dict
        Each candidate's weight by name, largest first. They sum to 1.
    trust_ : Trust or None
        Accuracy estimates from rows hidden from the weighting too. None if the labels are too few,
        or no random sample.
    withheld_ : str or None
        Why `trust_` is None.
    evidence_ : Evidence
        The held-out answers behind `trust_`.
    unlabeled_gain_ : float or None
        The estimated accuracy minus that of the supervised candidates' blend, as a fraction.

    Examples
    --------
    >>> from stsemi import AutoSelfTraining
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> AutoSelfTraining(random_state=0).fit(X, [0, -1, -1, -1, -1, 1]).transduction_.tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def __init__(
        self,
        random_state: Seed = None,
        *,
        semi_supervised: bool = True,
        balanced: bool = False,
        text_model: str | Path | None = None,
        sampling: str = "unknown",
    ):
        self.random_state = random_state
        self.semi_supervised = semi_supervised
        self.balanced = balanced
        self.text_model = text_model
        self.sampling = sampling

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def check_parameters(self) -> None:
        for name in ("semi_supervised", "balanced"):
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise TypeError(f"{name} must be true or false, not {value!r}.")
        if not isinstance(self.text_model, str | Path | None):
            raise TypeError(f"text_model must be a name or a folder, not {self.text_model!r}.")
        if self.sampling not in SAMPLINGS:
            raise ValueError(f"sampling must be 'unknown' or 'random', not {self.sampling!r}.")

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        audit: ArrayLike | None = None,
        suggested: ArrayLike | None = None,
    ) -> Self:
        """Fit on `X`, where the integer -1 in `y` marks an unlabeled row.

        Parameters
        ----------
        audit : array-like of bool, optional
            The rows that were drawn at random from the unlabeled ones, to be labeled. `trust_`
            then rests on them, and they correct the class balance and the confidence.
        suggested : array-like of bool, optional
            The rows that were picked or corrected with a model's help. They are never scored.
        """
        self.check_parameters()
        rows = self._as_rows(X, reset=True)
        self.classes_, given = encode_labels(y)
        check_consistent_length(rows, given)
        codes, self.labeled_iter_ = self._learn(rows, given, Marks.of(len(given), audit, suggested))
        self.transduction_ = self.classes_[codes]
        columns = getattr(self, "feature_names_in_", range(self.n_features_in_))
        reasons = self.evidence_.judged.sample.reasons
        self.withheld_ = in_words(reasons, list(columns), self.classes_.tolist()) or None
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Calibrated class probabilities. They approach equality far from every labeled row."""
        chunks = self._blended(self._validated(X))
        return np.vstack([self._rate(views, blended)[1] for _, views, blended in chunks])

    def standardize(self, X: ArrayLike) -> Floats:
        """The rows as the model measures distances between them: imputed, encoded and scaled."""
        rows = self._validated(X)
        return self._viewer(rows).with_text.standard

    def _predict(self, X: Rows) -> NDArray:
        return self.classes_[np.concatenate([self._decide(p) for *_, p in self._blended(X)])]

    def _keeps_frames(self) -> bool:
        return True

    def _as_rows(self, X: ArrayLike, reset: bool) -> Rows:
        table = super()._as_rows(X, reset)
        if reset:
            self._columns = Columns(table, self.text_model)
        check_array(self._columns.numbers(table), ensure_all_finite="allow-nan", input_name="X")
        return table

    def _learn(self, X: Rows, codes: Ints, marks: Marks | None = None) -> tuple[Ints, Ints]:
        marks = marks or Marks.of(len(codes), None, None)
        rng, given = check_random_state(self.random_state), marks.given(codes)
        copies = surplus_copies(self._columns.numbers(X), codes, given)
        labeled, blank = _sample(codes, copies, marks.audit, rng)
        rows, unlabeled = labeled[:MAX_JUDGED], blank[:MAX_UNLABELED]
        self._viewer = Viewer(taken(X, np.r_[labeled, unlabeled]), self._columns)
        n_pool = len(rows) + len(unlabeled)
        if self.semi_supervised:
            unlabeled = blank[: max(self._most_nodes(len(X)), n_pool) - len(rows)]
        nodes = self._viewer(taken(X, np.r_[rows, unlabeled]))
        problem = Problem(
            labeled=self._viewer(taken(X, labeled)),
            targets=np.eye(len(self.classes_))[codes[labeled]],
            n_judged=len(rows),
            pool=nodes[:n_pool],
            nodes=nodes,
            units=self._viewer.units,
            seed=rng.randint(np.iinfo(np.int32).max),
        )
        examiner = Examiner(
            X, self._columns, codes, self._viewer, np.random.default_rng(problem.seed)
        )
        sample = examiner.find_sample(rows, marks)
        is_mixed = not given[labeled].all()
        judged = Judged(rows, codes[rows], problem.folds, sample, is_mixed, self.balanced)
        uses_unlabeled = self.semi_supervised and len(unlabeled) > 0
        answers, held_out = self._fit_blend(problem, judged, uses_unlabeled)

        filled, expected = self._fill(X, codes)
        self.evidence_ = Evidence(judged, held_out, answers, expected, copies)
        rounds = given_rounds(codes)
        if uses_unlabeled:
            rounds[unlabeled] = 1
        return filled, rounds

    def _most_nodes(self, n_rows: int) -> int:
        width = len(self._viewer.units) + FOLDS * len(self.classes_)
        return min(MAX_NODES, MAX_NODE_CELLS // width, MAX_NODE_PAIRS // n_rows)

    def _fit_blend(
        self, problem: Problem, judged: Judged, uses_unlabeled: bool
    ) -> tuple[Answers, Floats]:
        supervised, semi_supervised = candidates_for(problem)
        candidates = supervised | semi_supervised if uses_unlabeled else supervised
        fitted = []
        for candidate in candidates.values():
            fitted.append(candidate(problem))
            logger.info("fitting candidates: %d%%", 100 * len(fitted) / len(candidates))
        scores, truth = np.stack([member.held_out for member in fitted]), judged.truth
        blend, nested = weigh(scores, truth, problem.folds)

        ranked = sorted(zip(candidates, blend.weights.tolist(), strict=True), key=lambda c: -c[1])
        self.weights_ = dict(ranked)
        trusted = np.flatnonzero(blend.weights)
        self._scorers = [fitted[place].score for place in trusted]
        self._blend = Blend(blend.sharpness[trusted], blend.weights[trusted], blend.factors)
        # Nested answers undersell the final model, which has more labels; the blend's own oversell.
        self._power = power = np.sqrt(fit_power(nested, truth) * fit_power(blend(scores), truth))
        self._decide, answers, corrected = judged.decide(
            raised(nested, power), raised(blend(scores), power)
        )
        self._calibrate, held_out = judged.calibrate(corrected)
        self._credit, sample = judged.credit, judged.sample
        self._reach = Reach(
            problem.judged.with_text.standard,
            problem.unlabeled.with_text.standard,
            len(sample.rows),
        )

        self.trust_: Trust | None = None
        self.unlabeled_gain_: float | None = None
        if not sample.reasons:
            scores = scores[: len(supervised)]
            blend, nested = weigh(scores, truth, problem.folds)
            _, labeled_only, _ = judged.decide(raised(nested, power), raised(blend(scores), power))
            self.trust_ = sample.tally.trust(answers, labeled_only)
            self.unlabeled_gain_ = self.trust_.model.accuracy - self.trust_.labeled_only.accuracy
        return answers, held_out

    def _fill(self, X: Rows, codes: Ints) -> tuple[Ints, Floats]:
        """Answer the blank rows. Also give each class's mean probability in them."""
        blank, filled = np.flatnonzero(codes == UNLABELED), codes.copy()
        self.confidence_, self.unreached_ = np.ones(len(codes)), np.zeros(len(codes), dtype=bool)
        expected = np.zeros(len(self.classes_))
        for chunk, views, blended in self._blended(taken(X, blank)):
            rows = blank[chunk]
            filled[rows] = self._decide(blended)
            calibrated, faded, self.unreached_[rows] = self._rate(views, blended)
            self.confidence_[rows] = faded[np.arange(len(rows)), filled[rows]]
            expected += calibrated.sum(axis=0) / len(blank)
        return filled, expected

    def _blended(self, X: Rows) -> Iterator[tuple[slice, Views, Floats]]:
        for chunk in gen_batches(len(X), CHUNK_ROWS) if len(X) else ():
            views = self._viewer(taken(X, chunk))
            blended = self._blend(np.stack([score(views) for score in self._scorers]))
            yield chunk, views, raised(blended, self._power)
            if len(X) > CHUNK_ROWS:
                logger.info("predicting: %d%%", 100 * chunk.stop / len(X))

    def _rate(self, views: Views, blended: Floats) -> tuple[Floats, Floats, Bools]:
        """The calibrated probabilities, the same held down, and the rows out of reach."""
        calibrated = self._calibrate(shifted(blended, self._decide.offsets))
        reach = self._reach(views.with_text.standard)
        kept = self._credit * reach[:, None]
        return calibrated, kept * calibrated + (1 - kept) / len(self.classes_), reach < 0.5


def _sample(
    codes: Ints, copies: Bools, audit: Bools, rng: np.random.RandomState
) -> tuple[Ints, Ints]:
    """The labeled and the unlabeled rows to learn from, in random order, an audit's first."""
    order = rng.permutation(len(codes))
    blank = codes[order] == UNLABELED
    labeled = order[~blank & ~copies[order]]
    labeled = labeled[np.argsort(~audit[labeled], kind="stable")]
    # A class too rare to be among the judged rows has its first row moved there.
    firsts = np.unique(codes[labeled], return_index=True)[1]
    if firsts.max() >= MAX_JUDGED:
        late = firsts[firsts >= MAX_JUDGED - len(firsts)]
        labeled = np.r_[labeled[late], np.delete(labeled, late)]
    return labeled[:MAX_LABELED], order[blank]
