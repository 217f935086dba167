"""A new self-training method, written with the hooks `select` and `admit`."""

from collections.abc import Iterator

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from stsemi import Batch, SelfLabeling, State, density_peaks


class DenseFirst(SelfLabeling):
    """Label the densest rows first, and keep a label only if the nearest row of L shares it."""

    def __init__(self, estimator=None, *, rounds: int = 5, random_state: int | None = None):
        super().__init__(estimator, random_state=random_state)
        self.rounds = rounds

    def select(self, state: State) -> Iterator[np.ndarray]:
        """Which rows come next."""
        density = density_peaks(state.X).rho
        unlabeled = state.unlabeled
        densest_first = unlabeled[np.argsort(-density[unlabeled], kind="stable")]
        yield from np.array_split(densest_first, self.rounds)

    def admit(self, state: State, batch: Batch) -> Batch:
        """Which of them join L, now that the classifier has labeled them."""
        nearest = KNeighborsClassifier(1).fit(state.labeled.X, state.labeled.y)
        return batch.keep(nearest.predict(batch.X) == batch.y)
