"""ST-DP with an editing rule."""

import numpy as np
from scipy.spatial.distance import cdist

from stsemi import STDP, Batch, State


class Vote(STDP):
    """Admit a pseudo-label only if `share` of the row's `k` nearest rows in L have that label."""

    def __init__(self, estimator=None, *, k=5, share=0.6, given_only=False, random_state=None):
        super().__init__(estimator, random_state=random_state)
        self.k = k
        self.share = share
        self.given_only = given_only

    def admit(self, state: State, batch: Batch) -> Batch:
        voters = state.labeled
        if self.given_only:
            voters = voters.keep(state.rounds[voters.rows] == 0)
        nearest = np.argsort(cdist(batch.X, voters.X), kind="stable")[:, : self.k]
        return batch.keep((voters.y[nearest] == batch.y[:, None]).mean(axis=1) >= self.share)
