import numpy as np
from numpy.testing import assert_allclose

from stsemi.geometry.cut_edges import CutEdges


def test_cut_shares_and_other_labels_worked_on_paper():
    # Row 1 has an edge of weight 1 to its copy, a cut one of 1/2 to label 1, and two cut ones of
    # 1/3 to label 2. Row 0 has two cut edges to label 0. Row 3 has a copy and two edges of 1/3.
    X, labels = np.array([[-1.0], [0], [0], [2], [2]]), np.array([1, 0, 0, 2, 2])
    edges = CutEdges(X, labels, np.array([1, 0, 3]))
    assert_allclose(edges.cut_share(), [7 / 13, 1, 2 / 5])
    assert edges.strongest_other_label().tolist() == [2, 0, 0]
