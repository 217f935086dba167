"""The built-in names of classifiers and algorithms."""

import inspect
import re
from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules
from typing import Any, NamedTuple

import stsemi.algorithms
from stsemi.algorithms.base import SemiSupervisedClassifier
from stsemi.errors import InputError, unknown_name
from stsemi.experiment.method import Method, Recipe, base_parameter


class BuiltIn(NamedTuple):
    recipe: Recipe
    description: str


#: The one algorithm that is shown every training label.
ALL_LABELS = "all-labels"

CLASSIFIERS = {
    "svm": BuiltIn(Recipe("sklearn.svm:SVC", {"gamma": "auto"}), "RBF SVM with LIBSVM's defaults"),
    "knn": BuiltIn(Recipe("stsemi.algorithms.knn:KNN", {"n_neighbors": 3}), "3 nearest neighbours"),
    "cart": BuiltIn(
        Recipe("sklearn.tree:DecisionTreeClassifier", {"min_samples_split": 10}),
        "decision tree with MATLAB's defaults",
    ),
}


def algorithms() -> dict[str, BuiltIn]:
    """Each module of `stsemi.algorithms` that defines a method: `st_dp` is "st-dp"."""
    names = [module.name.replace("_", "-") for module in iter_modules(stsemi.algorithms.__path__)]
    return {name: found for name in sorted([*names, ALL_LABELS]) if (found := _algorithm(name))}


def _algorithm(name: str) -> BuiltIn | None:
    if name == ALL_LABELS:
        recipe = built_in("algorithm", "supervised")
        return BuiltIn(recipe, "The classifier with every label: a reference")
    home = f"stsemi.algorithms.{name.replace('-', '_')}"
    if not re.fullmatch(r"[a-z][a-z-]*", name) or not find_spec(home):
        return None
    module = import_module(home)
    for class_name, cls in inspect.getmembers(module, inspect.isclass):
        is_method = issubclass(cls, SemiSupervisedClassifier) and not inspect.isabstract(cls)
        if is_method and cls.__module__ == home:
            summary = str(module.__doc__).partition("\n")[0].rstrip(".")
            return BuiltIn(Recipe(f"{home}:{class_name}", {}), summary)
    return None


def built_in(kind: str, name: str) -> Recipe:
    """The "classifier" or "algorithm" of this name."""
    is_classifier = kind == "classifier"
    if found := CLASSIFIERS.get(name) if is_classifier else _algorithm(name):
        return found.recipe
    raise InputError(unknown_name(kind, name, CLASSIFIERS if is_classifier else algorithms()))


def use_of(cls: type) -> str:
    """What a config file would say for this class."""
    use, name = f"{cls.__module__}:{cls.__qualname__}", cls.__module__.rpartition(".")[2]
    found = _algorithm(name := name.replace("_", "-"))
    return name if found and found.recipe.use == use else use


def make_algorithm(name: str, classifier: str | None = None, seed: int = 0) -> Any:
    """A built-in algorithm, unfitted, around a built-in classifier or its own default."""
    algorithm = built_in("algorithm", name)
    base = built_in("classifier", classifier) if classifier else None
    return Method(algorithm, base, base_parameter(algorithm.load())).build(seed)
