"""`AutoSelfTraining`: a stacked ensemble that needs no settings, and estimates its own accuracy."""

import logging
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.utils import (
    Tags,
    check_array,
    check_consistent_length,
    check_random_state,
    gen_batches,
)

from stsemi.algorithms.base import Seed, SemiSupervisedClassifier, initial_labeled_iter
from stsemi.algorithms.ensemble.features import FOLDS, FeatureTransformer, TrainingData
from stsemi.algorithms.ensemble.members import select_members
from stsemi.algorithms.ensemble.stacking import Stacker, fit_stacker
from stsemi.algorithms.trust.calibration import HeldOutProbabilities, OutOfDistributionScore
from stsemi.algorithms.trust.out_of_fold import Evidence
from stsemi.algorithms.trust.selection_bias import (
    LabelSources,
    SelectionBiasTest,
    check_sampling,
    select_sample,
    shuffled_rows,
    surplus_duplicates,
)
from stsemi.arrays import Floats, Ints, Rows, take_rows
from stsemi.encoding import Columns
from stsemi.errors import InputError
from stsemi.labels import UNLABELED, encode_labels

MAX_CLASSES = 500
#: Larger inputs are subsampled, so that learning has a bounded cost.
MAX_UNLABELED = 1_500
MAX_LABELED = 20_000
#: The labeled rows that are held out in turn, and that kernels and graphs learn from.
MAX_HELD_OUT = 1_500
#: Limits on a graph's nodes; on nodes times columns; and on nodes times the rows to predict.
MAX_NODES, MAX_NODE_CELLS, MAX_NODE_PAIRS = 20_000, 10**7, 5 * 10**9
CHUNK_ROWS = 4_096

logger = logging.getLogger(__name__)


class AutoSelfTraining(SemiSupervisedClassifier):
    """A stacked, calibrated ensemble of supervised and semi-supervised classifiers.

    It needs no settings. The members' weights are fitted to their out-of-fold predictions, so
    unlabeled rows count where they help. `X` may have any scale and missing values. A DataFrame
    may also have text, category and date columns. A column of strings is read as dates if it
    looks like dates, as text if it has many different values, and otherwise as categories. The
    dtype `category` always means categories. Every column is used, so drop ids first.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        Controls the folds, the trees, and the subsampling of a large input.
    semi_supervised : bool, default=True
        False leaves out the members that learn from unlabeled rows.
    balanced : bool, default=False
        True aims at balanced accuracy: a row gets the class whose probability most exceeds that
        class's share, so more rows of a rare class are found.
    text_model : str or Path, default=None
        A pretrained sentence model for the text columns, in ONNX format: a folder, or a name on the
        Hugging Face Hub, which is then downloaded. It needs the extra `text`. The Notes of
        `stsemi.label` say how it is run.
    sampling : {"unknown", "random"}, default="unknown"
        How the labeled rows were chosen. "unknown" allows any number from each class, and estimates
        the class shares of the unlabeled rows from the predictions (label shift). "random" states
        that they are a random sample of the table, which gives narrower intervals.

    Attributes
    ----------
    classes_, transduction_
        As in `SemiSupervisedClassifier`.
    labeled_iter_ : ndarray of shape (n_samples,)
        0 for a given label, 1 for an unlabeled row that was learned from, otherwise -1.
    confidence_ : ndarray of shape (n_samples,)
        The probability of each label in `transduction_`; 1 where it was given. It is shrunk
        towards equal probabilities where `trust_` is None.
    unreached_ : ndarray of shape (n_samples,)
        True for an unlabeled row that is unlike every labeled one, and so has a low confidence.
    weights_ : dict
        Each member's weight by name, largest first. They sum to 1.
    trust_ : Trust or None
        Accuracy estimates by nested cross-validation. None if the labels are too few, are not
        representative, or leave the class shares too uncertain.
    withheld_ : str or None
        Why `trust_` is None.
    evidence_ : Evidence
        The out-of-fold predictions behind `trust_`, and the estimates for each class.
    unlabeled_gain_ : float or None
        The estimated accuracy minus that of the supervised members alone, as a fraction. With few
        labels, this is mostly noise.

    Notes
    -----
    A class without a label is never predicted, and there may be at most 500 classes. The feature
    transforms use the unlabeled rows, also with `semi_supervised=False`. In the cross-validation
    of the stacking, the members are not refitted. So a row's label can affect the weights that
    score it, through the members' predictions for other rows.

    The members have these names in `weights_`:

    - Supervised: "random forest", "extra trees", "logistic regression", "Gaussian classes"
      (quadratic discriminant analysis), "smooth kernel" (kernel ridge with an RBF kernel) and
      "relevance kernel" (with a Laplacian kernel and learned feature weights).
    - "gradient boosting" needs at least 500 labels plus 100 per class, and at most 20 classes.
    - Semi-supervised: "graph, unscaled", "graph, whitened", "graph of ranks",
      "EM, shared covariance", "EM, class covariances", "whitened kernel" and
      "principal-axes kernel".
    - With text: "text regression" (ridge regression on TF-IDF terms), "text spreading" and
      "relevance kernel with text". A table of text alone gets only the first two. No other member
      sees the text, so an irrelevant text column does little harm.

    Large inputs are sampled, and every row is then predicted. Kernels and graphs learn from at most
    1,500 labeled rows, and the other members from 20,000. With far more labels, a supervised model
    may do better. A graph has at most 20,000 rows, and fewer in a very long or wide table. The
    other members learn from at most 1,500 unlabeled rows.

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
        check_sampling(self.sampling)

    @config_context(transform_output="default")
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
            is then computed from them, and they correct the class prior and the confidence.
        suggested : array-like of bool, optional
            The rows that were picked or corrected with a model's help. They are never scored.
        """
        self.check_parameters()
        rows = self._as_rows(X, reset=True)
        self.classes_, codes = encode_labels(y)
        check_consistent_length(rows, codes)
        if len(self.classes_) > MAX_CLASSES:
            raise InputError(
                f"the labels have {len(self.classes_):,} classes, and auto takes at most "
                f"{MAX_CLASSES}, as its memory grows with their number; merge the rare classes, or "
                "choose another column"
            )
        filled, self.labeled_iter_ = self._learn(rows, codes, audit, suggested)
        self.transduction_ = self.classes_[filled]

        result = self.evidence_.assessment
        self.trust_ = trust = result.trust
        self.withheld_ = result.withheld.message if result.withheld else None
        self.unlabeled_gain_ = trust.model.accuracy - trust.labeled_only.accuracy if trust else None
        return self

    def _learn(
        self,
        X: Rows,
        codes: Ints,
        audit: ArrayLike | None = None,
        suggested: ArrayLike | None = None,
    ) -> tuple[Ints, Ints]:
        # Choose the rows to learn from, and encode them.
        sources = LabelSources.from_masks(codes, audit, suggested, self.sampling)
        random_state = check_random_state(self.random_state)
        duplicates = surplus_duplicates(self._columns.numbers(X), codes, sources.given)
        labeled, unlabeled = shuffled_rows(codes, duplicates, sources.audit, random_state)
        labeled = _with_every_class_held_out(labeled, codes)[:MAX_LABELED]
        held_out, seed = labeled[:MAX_HELD_OUT], random_state.randint(np.iinfo(np.int32).max)
        self._transformer = FeatureTransformer(
            take_rows(X, np.r_[labeled, unlabeled[:MAX_UNLABELED]]), self._columns
        )
        data, learned_from = self._training_data(X, codes, labeled, unlabeled, seed)

        # Fit the members, and weight them by their out-of-fold predictions.
        model, labeled_only = self._fit_ensemble(data, codes[held_out], len(learned_from) > 0)

        # Find the labeled rows that are representative of the unlabeled rows.
        rng = np.random.default_rng(seed)
        test = SelectionBiasTest(X, self._columns, codes, self._transformer, rng)
        sample = select_sample(held_out, sources, test)

        # Calibrate, and estimate the accuracy. The first chunk is a random sample of the rows.
        chunks = self._predict_chunks(take_rows(X, unlabeled))
        first = list(islice(chunks, 1))
        n_labels = np.bincount(codes[(codes != UNLABELED) & ~duplicates])
        self.evidence_ = Evidence(held_out, sample, n_labels, duplicates).fit(
            model, labeled_only, first[0][2] if first else model.nested, self.balanced, rng
        )
        self._out_of_distribution = OutOfDistributionScore(
            data.held_out.with_text.standard, data.unlabeled.with_text.standard, len(sample.rows)
        )

        # Label the unlabeled rows.
        filled, rounds = codes.copy(), initial_labeled_iter(codes)
        rounds[learned_from] = 1
        self.confidence_, self.unreached_ = np.ones(len(codes)), np.zeros(len(codes), dtype=bool)
        for chunk, standardized, probabilities in chain(first, chunks):
            rows, scores = unlabeled[chunk], self._out_of_distribution(standardized)
            filled[rows] = self.evidence_.predict(probabilities)
            self.unreached_[rows] = scores > 0.5
            calibrated = self.evidence_.calibrate(probabilities, scores)
            self.confidence_[rows] = calibrated[np.arange(len(rows)), filled[rows]]
        return filled, rounds

    @config_context(transform_output="default")
    def predict_proba(self, X: ArrayLike) -> Floats:
        """Calibrated class probabilities. They approach equality far from every labeled row."""
        chunks = self._predict_chunks(self._validated(X))
        return np.vstack(
            [self.evidence_.calibrate(p, self._out_of_distribution(rows)) for _, rows, p in chunks]
        )

    @config_context(transform_output="default")
    def standardize(self, X: ArrayLike) -> Floats:
        """The rows as the model measures distances between them: imputed, encoded and scaled."""
        rows = self._validated(X)
        return self._transformer(rows).with_text.standard

    @config_context(transform_output="default")
    def _predict(self, X: Rows) -> NDArray:
        codes = [self.evidence_.predict(p) for *_, p in self._predict_chunks(X)]
        return self.classes_[np.concatenate(codes)]

    def _keeps_frames(self) -> bool:
        return True

    def _as_rows(self, X: ArrayLike, reset: bool) -> Rows:
        table = super()._as_rows(X, reset)
        if reset:
            self._columns = Columns(table, self.text_model)
        check_array(self._columns.numbers(table), ensure_all_finite="allow-nan", input_name="X")
        return table

    def _training_data(
        self, X: Rows, codes: Ints, labeled: Ints, unlabeled: Ints, seed: int
    ) -> tuple[TrainingData, Ints]:
        """The members' input, and the unlabeled rows that they learn from."""
        held_out = labeled[:MAX_HELD_OUT]
        n_nodes = n_pool = len(held_out) + min(len(unlabeled), MAX_UNLABELED)
        if self.semi_supervised:
            width = len(self._transformer.units) + FOLDS * len(self.classes_)
            n_nodes = max(n_pool, min(MAX_NODES, MAX_NODE_CELLS // width, MAX_NODE_PAIRS // len(X)))
        unlabeled = unlabeled[: n_nodes - len(held_out)]
        nodes = self._transformer(take_rows(X, np.r_[held_out, unlabeled]))
        data = TrainingData(
            labeled=self._transformer(take_rows(X, labeled)),
            targets=np.eye(len(self.classes_))[codes[labeled]],
            n_held_out=len(held_out),
            pool=nodes[:n_pool],
            nodes=nodes,
            units=self._transformer.units,
            seed=seed,
        )
        return data, unlabeled if self.semi_supervised else unlabeled[:0]

    def _fit_ensemble(
        self, data: TrainingData, y: Ints, uses_unlabeled: bool
    ) -> tuple[HeldOutProbabilities, HeldOutProbabilities]:
        """Fit and stack the members. Return the probabilities of all, and of the supervised."""
        supervised, semi_supervised = select_members(data)
        members = supervised | semi_supervised if uses_unlabeled else supervised
        fitted = []
        for fit_member in members.values():
            fitted.append(fit_member(data))
            logger.info("fitting the ensemble: %d%%", 100 * len(fitted) / len(members))
        scores = np.stack([member.out_of_fold for member in fitted])
        stacker, nested = fit_stacker(scores, y, data.folds)

        weights = zip(members, stacker.weights.tolist(), strict=True)
        self.weights_ = dict(sorted(weights, key=lambda pair: -pair[1]))
        used = np.flatnonzero(stacker.weights)
        self._scorers = [fitted[index].decision_function for index in used]
        self._stacker = Stacker(
            stacker.inverse_temperatures[used], stacker.weights[used], stacker.prior_correction
        )

        supervised_scores = scores[: len(supervised)]
        baseline, baseline_nested = fit_stacker(supervised_scores, y, data.folds)
        return (
            HeldOutProbabilities(y, data.folds, nested, stacker(scores)),
            HeldOutProbabilities(y, data.folds, baseline_nested, baseline(supervised_scores)),
        )

    def _predict_chunks(self, X: Rows) -> Iterator[tuple[slice, Floats, Floats]]:
        """Each chunk of rows, its standardized features, and its uncalibrated probabilities."""
        for chunk in gen_batches(len(X), CHUNK_ROWS) if len(X) else ():
            features = self._transformer(take_rows(X, chunk))
            scores = np.stack([score(features) for score in self._scorers])
            yield chunk, features.with_text.standard, self._stacker(scores)
            if len(X) > CHUNK_ROWS:
                logger.info("predicting: %d%%", 100 * chunk.stop / len(X))


def _with_every_class_held_out(labeled: Ints, codes: Ints) -> Ints:
    """Move a class's first row to the front, if it would not be among the held-out rows."""
    firsts = np.unique(codes[labeled], return_index=True)[1]
    if firsts.max() < MAX_HELD_OUT:
        return labeled
    late = firsts[firsts >= MAX_HELD_OUT - len(firsts)]
    return np.r_[labeled[late], np.delete(labeled, late)]
