"""Distillation: the classifier trained on all rows, as labeled by a stronger model.

Buciluǎ, Caruana and Niculescu-Mizil (2006), "Model compression", KDD.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone

from stsemi.algorithms.auto import AutoSelfTraining
from stsemi.algorithms.base import Seed, SemiSupervisedClassifier
from stsemi.algorithms.learner import seeded
from stsemi.algorithms.self_labeling import Batch, SelfLabeling, State
from stsemi.arrays import Ints, Rows, take_rows
from stsemi.labels import UNLABELED


class Distilled(SelfLabeling):
    """Knowledge distillation with hard labels: a teacher labels the rows for a student.

    The student is the base classifier. It is trained on the given labels, and on the teacher's
    labels for all other rows. Only the student is used to predict.

    Parameters
    ----------
    estimator : classifier, default=None
        The student, which is cloned. None means 3 nearest neighbors, or 1 if a class has a
        single label.
    teacher : semi-supervised classifier, default=None
        It is cloned, and fitted on class codes, with -1 for an unlabeled row. None means
        `AutoSelfTraining`. Write a supervised model as `Supervised(model)`.
    teacher_params : dict, default=None
        Parameters to set on the teacher, such as `{"semi_supervised": False}`.
    random_state : int, RandomState or None, default=None
        Seeds every `random_state` of the student and the teacher that is unset.

    Attributes
    ----------
    estimator_ : classifier
        The fitted student. It predicts the original labels, and can be saved and used alone.
    teacher_ : classifier
        The fitted teacher.

    Notes
    -----
    - The teacher's `transduction_` gives the labels, or else its `predict`. Given labels are never
      changed, and all other rows join L in one round.
    - Do not expect the student to beat its teacher. It takes the teacher's labels for true, so its
      probabilities can be overconfident.
    - Each fit trains its own teacher. `X` may be whatever both the teacher and the student accept.
    - A student that takes only the classes 0, 1, 2, ..., such as XGBoost, is wrapped if `y` has
      others. It then needs stsemi to be unpickled.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from stsemi import Distilled
    >>> X, y = [[0], [1], [2], [10], [11], [12]], ["low", -1, -1, -1, -1, "high"]
    >>> student = Distilled(DecisionTreeClassifier(), random_state=0).fit(X, y).estimator_
    >>> student.predict([[3], [9]]).tolist()
    ['low', 'high']
    """

    _reads_features = False

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        teacher: BaseEstimator | None = None,
        *,
        teacher_params: dict[str, Any] | None = None,
        random_state: Seed = None,
    ):
        super().__init__(estimator, random_state=random_state)
        self.teacher = teacher
        self.teacher_params = teacher_params

    def check_parameters(self) -> None:
        if not (self.teacher is None or hasattr(self.teacher, "fit")):
            raise TypeError(
                f"teacher must be an estimator, not {self.teacher!r}. To change the parameters of "
                "the default teacher, use teacher_params."
            )
        if not isinstance(self.teacher_params, dict | None):
            raise TypeError(f"teacher_params must be a dict, not {self.teacher_params!r}.")
        teacher = self._new_teacher(np.random.RandomState(0))
        if isinstance(teacher, SemiSupervisedClassifier):
            teacher.check_parameters()

    def select(self, state: State) -> Iterable[Ints]:
        yield state.unlabeled

    def admit(self, state: State, batch: Batch) -> Batch:
        return batch._replace(y=self._teacher_labels[batch.rows])

    def _passes_input_to(self) -> Sequence[BaseEstimator]:
        teacher = AutoSelfTraining() if self.teacher is None else self.teacher
        return [*super()._passes_input_to(), teacher]

    def _learn(self, X: Rows, codes: Ints) -> tuple[Ints, Ints]:
        self.teacher_ = teacher = self._new_teacher(self._rng())
        teacher.fit(X.copy(), codes.copy())  # a teacher may change its input
        if UNLABELED in getattr(teacher, "classes_", ()):
            raise ValueError(
                "The teacher learned -1 as a class, so it is not semi-supervised. "
                "Use teacher=Supervised(model) to train it on the labeled rows only."
            )
        # A transductive method's own labels can be better than its predictions.
        self._teacher_labels = np.array(getattr(teacher, "transduction_", codes), dtype=np.intp)
        if len(missing := np.flatnonzero(self._teacher_labels == UNLABELED)):
            self._teacher_labels[missing] = teacher.predict(take_rows(X, missing))
        return super()._learn(X, codes)

    def _new_teacher(self, rng: np.random.RandomState) -> BaseEstimator:
        # With the same seed, the default teacher is the very model that `auto` fits.
        teacher = AutoSelfTraining(self.random_state) if self.teacher is None else self.teacher
        return seeded(clone(teacher).set_params(**self.teacher_params or {}), rng)
