"""The accuracy of any semi-supervised classifier, by hiding labels in turn."""

import logging

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_consistent_length, check_random_state

from stsemi.algorithms.base import Seed
from stsemi.algorithms.blend.views import Viewer
from stsemi.algorithms.trust.copies import surplus_copies
from stsemi.algorithms.trust.estimates import Answers, Trust
from stsemi.algorithms.trust.reasons import in_words
from stsemi.algorithms.trust.sample import MAX_COMPARED, Examiner, Marks
from stsemi.arrays import Ints
from stsemi.encoding import Columns
from stsemi.labels import UNLABELED, encode_labels

#: With more labels than this, five folds lose little and cost half as much as ten.
FEW_LABELS = 200

_log = logging.getLogger(__name__)


def cross_validated_trust(
    estimator: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    random_state: Seed = None,
    *,
    audit: ArrayLike | None = None,
    suggested: ArrayLike | None = None,
) -> Trust | None:
    """Estimate any semi-supervised classifier's accuracy on the unlabeled rows.

    Gives None, and logs why, if the labels are too few or no random sample. `audit` and
    `suggested` are as in `AutoSelfTraining.fit`.
    """
    classes, codes = encode_labels(y)
    table = X if isinstance(X, pd.DataFrame) else np.asarray(X)
    check_consistent_length(table, codes)
    marks, rng = Marks.of(len(codes), audit, suggested), check_random_state(random_state)

    frame = (
        table if isinstance(table, pd.DataFrame) else pd.DataFrame(table.reshape(len(codes), -1))
    )
    columns = Columns(frame)
    order = rng.permutation(len(codes))
    is_kept = ~surplus_copies(columns.numbers(frame), codes, marks.given(codes))
    labeled = order[(is_kept & (codes != UNLABELED))[order]]
    judged = labeled[np.argsort(~marks.audit[labeled], kind="stable")][:MAX_COMPARED]
    viewer = Viewer(frame.take(np.union1d(judged, order[:MAX_COMPARED])), columns)
    examiner = Examiner(frame, columns, codes, viewer, np.random.default_rng(rng.randint(2**31)))
    sample = examiner.find_sample(judged, marks)
    if sample.reasons:
        _log.warning("%s", in_words(sample.reasons, frame.columns.tolist(), classes.tolist()))
        return None
    answers = held_out_answers(estimator, table, codes, np.flatnonzero(is_kept), sample.rows)
    return sample.tally.trust(*answers)


def held_out_answers(
    estimator: BaseEstimator, table: NDArray | pd.DataFrame, codes: Ints, used: Ints, scored: Ints
) -> tuple[Answers, Answers]:
    """Answer the `scored` rows, which are in random order, by clones fitted on the `used` rows.

    Each fold's labels are replaced by -1. The second answers come from clones that are fitted on
    just the rows that kept their label.
    """
    # Dealing class by class spreads even a rare class over the folds.
    dealt = scored[np.argsort(codes[scored], kind="stable")]
    n_folds = 10 if len(scored) <= FEW_LABELS else 5
    model, labeled_only = codes.copy(), codes.copy()
    for fold in range(n_folds):
        hidden = dealt[fold::n_folds]
        shown = codes.copy()
        shown[hidden] = UNLABELED
        kept = used[shown[used] != UNLABELED]
        if np.ptp(shown[kept]) == 0:
            model[hidden] = labeled_only[hidden] = shown[kept[0]]
            continue
        asked = table.take(hidden, axis=0)
        for answers, rows in ((model, used), (labeled_only, kept)):
            fitted = clone(estimator).fit(table.take(rows, axis=0), shown[rows])
            answers[hidden] = fitted.predict(asked)
        _log.info("estimating accuracy: %d%%", 100 * (fold + 1) / n_folds)
    return Answers(model[scored]), Answers(labeled_only[scored])
