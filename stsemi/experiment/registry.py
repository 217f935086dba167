"""The built-in names of classifiers and algorithms."""

from typing import Any, NamedTuple

from stsemi.errors import InputError, unknown_name
from stsemi.experiment.method import Method, Part, base_parameter


class BuiltIn(NamedTuple):
    part: Part
    description: str


def _ours(where: str, description: str) -> BuiltIn:
    return BuiltIn(Part(f"stsemi.algorithms.{where}", {}), description)


#: The one algorithm that is shown every training label.
ALL_LABELS = "all-labels"

CLASSIFIERS = {
    "svm": BuiltIn(Part("sklearn.svm:SVC", {"gamma": "auto"}), "RBF SVM with LIBSVM's defaults"),
    "knn": BuiltIn(Part("stsemi.algorithms.knn:KNN", {"n_neighbors": 3}), "3 nearest neighbours"),
    "cart": BuiltIn(
        Part("sklearn.tree:DecisionTreeClassifier", {"min_samples_split": 10}),
        "decision tree with MATLAB's defaults",
    ),
}
ALGORITHMS = {
    "supervised": _ours("supervised:Supervised", "the classifier on the labeled rows alone"),
    ALL_LABELS: _ours("supervised:Supervised", "the classifier with every label: a reference"),
    "self-training": _ours("self_training:SelfTraining", "the most confident rows first"),
    "tri-training": _ours("tri_training:TriTraining", "Zhou and Li 2005"),
    "st-fcm": _ours("st_fcm:STFCM", "fuzzy c-means, Gan et al. 2013"),
    "st-dp": _ours("st_dp:STDP", "density peaks, Wu et al. 2018"),
    "st-dp-cew": _ours("st_dp_cew:STDPCEW", "density peaks and cut edges, Liu 2020"),
    "st-de": _ours("st_de:STDE", "density peaks and differential evolution"),
    "setred": _ours("setred:SETRED", "self-training with editing, Li and Zhou 2005"),
    "st-dp-nf": _ours("st_dp_nf:STDPNF", "ST-DP with a noise filter, Li, Zhu and Wu 2019"),
    "st-opf": _ours("st_opf:STOPF", "optimum-path forest, Li and Zhu 2019"),
    "co-forest": _ours("co_forest:CoForest", "Li and Zhou 2007"),
    "democratic": _ours("democratic:Democratic", "Zhou and Goldman 2004"),
    "label-spreading": _ours("label_spreading:SafeLabelSpreading", "on a neighbour graph"),
    "auto": _ours("auto:AutoSelfTraining", "a blend weighted on held-out labels"),
}


def built_in(kind: str, name: str) -> Part:
    """The "classifier" or "algorithm" of this name."""
    table = CLASSIFIERS if kind == "classifier" else ALGORITHMS
    if name not in table:
        raise InputError(unknown_name(kind, name, table))
    return table[name].part


def make_algorithm(name: str, classifier: str | None = None, seed: int = 0) -> Any:
    """A built-in algorithm, unfitted, around a built-in classifier or its own default."""
    algorithm = built_in("algorithm", name)
    base = built_in("classifier", classifier) if classifier else None
    return Method(algorithm, base, base_parameter(algorithm.load())).build(seed)
