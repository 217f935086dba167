"""The ensemble's members by name. The names are public, as the keys of `weights_`.

To add a member, write a function from `TrainingData` to `FittedMember` and list it here.
"""

from collections.abc import Callable

from stsemi.algorithms.blend import gaussians, kernels, linear, neighbours, text, trees
from stsemi.algorithms.blend.problem import FittedMember, TrainingData

Members = dict[str, Callable[[TrainingData], FittedMember]]

SUPERVISED: Members = {
    "random forest": trees.random_forest,
    "extra trees": trees.extra_trees,
    "logistic regression": linear.logistic_regression,
    "Gaussian classes": gaussians.quadratic_discriminant,
    "smooth kernel": kernels.smooth_kernel,
    "relevance kernel": kernels.relevance_kernel,
}
SEMI_SUPERVISED: Members = {
    "graph, unscaled": neighbours.unscaled_graph,
    "graph, whitened": neighbours.whitened_graph,
    "graph of ranks": neighbours.rank_graph,
    "EM, shared covariance": gaussians.em_shared,
    "EM, class covariances": gaussians.em_separate,
    "whitened kernel": kernels.whitened_kernel,
    "principal-axes kernel": kernels.principal_kernel,
}
BOOSTING: Members = {"gradient boosting": trees.gradient_boosting}
TEXT_SUPERVISED: Members = {"text regression": text.text_regression}
TEXT_AND_COLUMNS: Members = {"relevance kernel with text": text.relevance_with_text}
TEXT_SEMI_SUPERVISED: Members = {"text spreading": text.text_spreading}


def select_members(data: TrainingData) -> tuple[Members, Members]:
    """Return the supervised and the semi-supervised members that suit the columns and labels."""
    supervised = SUPERVISED | BOOSTING if uses_boosting(*data.targets.shape) else SUPERVISED
    if data.labeled.texts is None:
        return supervised, SEMI_SUPERVISED
    if not data.pool.standard.any():
        return TEXT_SUPERVISED, TEXT_SEMI_SUPERVISED
    # Only the text members see the text, so an irrelevant text column cannot harm the others.
    return supervised | TEXT_SUPERVISED | TEXT_AND_COLUMNS, SEMI_SUPERVISED | TEXT_SEMI_SUPERVISED


def uses_boosting(n_labels: int, n_classes: int) -> bool:
    """Whether to include boosting, which gains little with few labels and fits trees per class."""
    return n_labels >= 500 + 100 * n_classes and n_classes <= 20
