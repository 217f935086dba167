"""Self-training semi-supervised classification."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Imported on first use, so that `stsemi --help` does not wait for scikit-learn.
_HOMES = {
    "AutoSelfTraining": "algorithms.auto",
    "Batch": "algorithms.state",
    "CoForest": "algorithms.co_forest",
    "Democratic": "algorithms.democratic",
    "KNN": "algorithms.knn",
    "LabeledKFold": "data.cross_validator",
    "SETRED": "algorithms.setred",
    "STDE": "algorithms.st_de",
    "STDP": "algorithms.st_dp",
    "STDPCEW": "algorithms.st_dp_cew",
    "STDPNF": "algorithms.st_dp_nf",
    "STFCM": "algorithms.st_fcm",
    "STOPF": "algorithms.st_opf",
    "SafeLabelSpreading": "algorithms.label_spreading",
    "SelfLabeling": "algorithms.self_labeling",
    "SelfTraining": "algorithms.self_training",
    "State": "algorithms.state",
    "Supervised": "algorithms.supervised",
    "TriTraining": "algorithms.tri_training",
    "density_peaks": "geometry.density",
    "load_dataset": "data.catalog",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'stsemi' has no attribute {name!r}")
    return getattr(import_module(f"stsemi.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


if TYPE_CHECKING:
    from stsemi.algorithms.auto import AutoSelfTraining as AutoSelfTraining
    from stsemi.algorithms.co_forest import CoForest as CoForest
    from stsemi.algorithms.democratic import Democratic as Democratic
    from stsemi.algorithms.knn import KNN as KNN
    from stsemi.algorithms.label_spreading import SafeLabelSpreading as SafeLabelSpreading
    from stsemi.algorithms.self_labeling import SelfLabeling as SelfLabeling
    from stsemi.algorithms.self_training import SelfTraining as SelfTraining
    from stsemi.algorithms.setred import SETRED as SETRED
    from stsemi.algorithms.st_de import STDE as STDE
    from stsemi.algorithms.st_dp import STDP as STDP
    from stsemi.algorithms.st_dp_cew import STDPCEW as STDPCEW
    from stsemi.algorithms.st_dp_nf import STDPNF as STDPNF
    from stsemi.algorithms.st_fcm import STFCM as STFCM
    from stsemi.algorithms.st_opf import STOPF as STOPF
    from stsemi.algorithms.state import Batch as Batch
    from stsemi.algorithms.state import State as State
    from stsemi.algorithms.supervised import Supervised as Supervised
    from stsemi.algorithms.tri_training import TriTraining as TriTraining
    from stsemi.data.catalog import load_dataset as load_dataset
    from stsemi.data.cross_validator import LabeledKFold as LabeledKFold
    from stsemi.geometry.density import density_peaks as density_peaks
