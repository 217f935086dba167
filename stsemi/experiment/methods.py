"""Specifications of estimators and methods, and the names of the built-in ones."""

import inspect
import re
from copy import deepcopy
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules, resolve_name
from typing import Any

from sklearn.base import clone

import stsemi.algorithms
from stsemi.algorithms.base import SemiSupervisedClassifier
from stsemi.algorithms.learner import seed_unset
from stsemi.errors import InputError, unknown_name


@dataclass(frozen=True)
class EstimatorSpec:
    """An estimator that is not built yet, and the parameters to set on it."""

    #: A class, its name as "module:Class", or an object to clone.
    use: Any
    params: dict[str, Any]
    #: For a built-in one, its line in `stsemi list`.
    description: str = ""

    @property
    def is_object(self) -> bool:
        return not isinstance(self.use, str | type)

    def load(self) -> Any:
        """The estimator's class, imported if necessary."""
        if self.is_object:
            return type(self.use)
        return resolve_name(self.use) if isinstance(self.use, str) else self.use

    def object_params(self) -> dict[str, Any]:
        """The parameters that are already set on an object, nested ones included."""
        return parameters_of(self.use) if self.is_object else {}

    def build(self, seed: int, **extra: Any) -> Any:
        """A new estimator. It gets `seed`, unless the user has set its `random_state`."""
        cls = self.load()
        # Stored parameters are shared between fits, so a method must get its own copy.
        arguments = deepcopy(self.params) | extra
        seed_param = inspect.signature(cls).parameters.get("random_state")
        if seed_param and self.object_params().get("random_state") in (None, seed_param.default):
            arguments.setdefault("random_state", seed)
        if not self.is_object:
            estimator = cls(**arguments)
        elif hasattr(estimator := clone(self.use, safe=False), "set_params"):
            estimator.set_params(**arguments)
        else:
            vars(estimator).update(arguments)
        if hasattr(estimator, "get_params"):
            seed_unset(estimator, seed)
        return estimator


@dataclass(frozen=True)
class MethodSpec:
    """One of the methods that an experiment compares: an algorithm with its base classifier."""

    algorithm: EstimatorSpec
    classifier: EstimatorSpec | None = None
    #: The algorithm's parameter that takes the classifier.
    estimator_param: str | None = None
    sees_all_labels: bool = False
    #: Whether it selects columns by name, and so needs a DataFrame.
    takes_frames: bool = False
    #: The methods that tuning chooses from. Each has its tuned values, as JSON, in `tuned`.
    candidates: tuple["MethodSpec", ...] = ()
    tuned: str = ""

    # Set by `MethodLoader.serialize`, from the fields above.
    #: The method for a worker process to unpickle.
    pickled: bytes = b""
    #: A hash of all the parameters and code that the method's results depend on.
    fingerprint: str = ""
    #: The names of its classes and functions that are not built in. If any, it is a user's method.
    user_code: tuple[str, ...] = ()

    # Its columns in the result files. They are set last, so that renaming costs no stored fit.
    algorithm_name: str = ""
    classifier_name: str = ""
    #: The swept values, as JSON.
    swept: str = ""

    def __str__(self) -> str:
        return self.algorithm_name + (f" with {self.classifier_name}" if self.classifier else "")

    def build(self, seed: int) -> Any:
        if self.classifier is None or self.estimator_param is None:
            return self.algorithm.build(seed)
        return self.algorithm.build(seed, **{self.estimator_param: self.classifier.build(seed)})


def parameters_of(estimator: Any) -> dict[str, Any]:
    return estimator.get_params() if hasattr(estimator, "get_params") else vars(estimator)


def base_parameter(cls: type) -> str | None:
    """The parameter through which `cls` takes its base classifier, by convention."""
    parameters = inspect.signature(cls).parameters
    return next((name for name in ("estimator", "base_estimator") if name in parameters), None)


#: The only algorithm that gets the label of every training row.
ALL_LABELS = "all-labels"

CLASSIFIERS = {
    # The papers use LIBSVM's default gamma. scikit-learn's default, "scale", is another model.
    "svm": EstimatorSpec("sklearn.svm:SVC", {"gamma": "auto"}, "RBF SVM with LIBSVM's defaults"),
    "knn": EstimatorSpec("stsemi.algorithms.knn:KNN", {"n_neighbors": 3}, "3 nearest neighbors"),
    "cart": EstimatorSpec(
        "sklearn.tree:DecisionTreeClassifier",
        {"min_samples_split": 10},
        "decision tree with MATLAB's defaults",
    ),
    # With few labels, a feature is often constant within a class. With the default smoothing, it
    # would then decide alone.
    "nb": EstimatorSpec(
        "sklearn.naive_bayes:GaussianNB", {"var_smoothing": 0.01}, "Gaussian naive Bayes"
    ),
    "forest": EstimatorSpec(
        "sklearn.ensemble:RandomForestClassifier", {}, "random forest of 100 trees"
    ),
    "logistic": EstimatorSpec(
        "sklearn.linear_model:LogisticRegression",
        {"max_iter": 1000},
        "logistic regression with an L2 penalty",
    ),
    # The histogram-based class starts threads, and by default cannot split fewer than 40 rows.
    "boosting": EstimatorSpec(
        "sklearn.ensemble:GradientBoostingClassifier", {}, "gradient boosting with 100 stages"
    ),
}


def algorithms() -> dict[str, EstimatorSpec]:
    """Each module of `stsemi.algorithms` that defines a method: `st_dp` is "st-dp"."""
    names = [module.name.replace("_", "-") for module in iter_modules(stsemi.algorithms.__path__)]
    return {name: found for name in sorted([*names, ALL_LABELS]) if (found := _algorithm(name))}


def _algorithm(name: str) -> EstimatorSpec | None:
    if name == ALL_LABELS:
        spec = built_in("algorithm", "supervised")
        return EstimatorSpec(spec.use, {}, "The classifier with every label: a reference")
    module_name = f"stsemi.algorithms.{name.replace('-', '_')}"
    if not re.fullmatch(r"[a-z][a-z-]*", name) or not find_spec(module_name):
        return None
    module = import_module(module_name)
    for class_name, cls in inspect.getmembers(module, inspect.isclass):
        is_method = issubclass(cls, SemiSupervisedClassifier) and not inspect.isabstract(cls)
        if is_method and cls.__module__ == module_name:
            summary = str(module.__doc__).partition("\n")[0].rstrip(".")
            return EstimatorSpec(f"{module_name}:{class_name}", {}, summary)
    return None


def built_in(kind: str, name: str) -> EstimatorSpec:
    """The "classifier" or "algorithm" of this name."""
    is_classifier = kind == "classifier"
    if found := CLASSIFIERS.get(name) if is_classifier else _algorithm(name):
        return found
    raise InputError(unknown_name(kind, name, CLASSIFIERS if is_classifier else algorithms()))


def use_of(cls: type) -> str:
    """The value of a config's `use` that names this class."""
    use, name = f"{cls.__module__}:{cls.__qualname__}", cls.__module__.rpartition(".")[2]
    found = _algorithm(name := name.replace("_", "-"))
    return name if found and found.use == use else use


def make_algorithm(name: str, classifier: str | None = None, seed: int = 0) -> Any:
    """A built-in algorithm, unfitted, around a built-in classifier or its own default."""
    algorithm = built_in("algorithm", name)
    base = built_in("classifier", classifier) if classifier else None
    return MethodSpec(algorithm, base, base_parameter(algorithm.load())).build(seed)
