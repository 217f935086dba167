"""The candidates by name. A new one is a function from `Problem` to `Fitted`, listed here."""

from collections.abc import Callable

from stsemi.algorithms.blend import gaussians, kernels, linear, neighbours, text, trees
from stsemi.algorithms.blend.problem import Fitted, Problem

Candidate = Callable[[Problem], Fitted]

SUPERVISED: dict[str, Candidate] = {
    "random forest": trees.random_forest,
    "extra trees": trees.extra_trees,
    "logistic regression": linear.logistic_regression,
    "Gaussian classes": gaussians.gaussian_classes,
    "smooth kernel": kernels.smooth_kernel,
    "relevance kernel": kernels.relevance_kernel,
}
SEMI_SUPERVISED: dict[str, Candidate] = {
    "graph, unscaled": neighbours.unscaled_graph,
    "graph, whitened": neighbours.whitened_graph,
    "graph of ranks": neighbours.rank_graph,
    "EM, shared covariance": gaussians.em_shared,
    "EM, class covariances": gaussians.em_separate,
    "whitened kernel": kernels.whitened_kernel,
    "principal-axes kernel": kernels.principal_kernel,
}
MANY_LABELS: dict[str, Candidate] = {"gradient boosting": trees.gradient_boosting}
TEXT_SUPERVISED: dict[str, Candidate] = {"text regression": text.text_regression}
TEXT_AND_COLUMNS: dict[str, Candidate] = {"relevance kernel with text": text.relevance_with_text}
TEXT_SEMI_SUPERVISED: dict[str, Candidate] = {"text spreading": text.text_spreading}


def candidates_for(problem: Problem) -> tuple[dict[str, Candidate], dict[str, Candidate]]:
    """The supervised and the semi-supervised candidates that suit the problem's columns."""
    supervised = SUPERVISED | MANY_LABELS if boosting_pays(*problem.targets.shape) else SUPERVISED
    if problem.labeled.texts is None:
        return supervised, SEMI_SUPERVISED
    if not problem.pool.standard.any():
        return TEXT_SUPERVISED, TEXT_SEMI_SUPERVISED
    # The others do not see the text, so a column of idle remarks costs them nothing.
    return supervised | TEXT_SUPERVISED | TEXT_AND_COLUMNS, SEMI_SUPERVISED | TEXT_SEMI_SUPERVISED


def boosting_pays(n_labels: int, n_classes: int) -> bool:
    """Whether boosting is worth its time. It gains little on few labels, and costs per class."""
    return n_labels >= 500 + 100 * n_classes and n_classes <= 20
