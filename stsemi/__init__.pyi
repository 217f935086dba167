from .algorithms.auto import AutoSelfTraining as AutoSelfTraining
from .algorithms.co_forest import CoForest as CoForest
from .algorithms.democratic import Democratic as Democratic
from .algorithms.knn import KNN as KNN
from .algorithms.label_spreading import SafeLabelSpreading as SafeLabelSpreading
from .algorithms.self_labeling import SelfLabeling as SelfLabeling
from .algorithms.self_training import SelfTraining as SelfTraining
from .algorithms.setred import SETRED as SETRED
from .algorithms.st_de import STDE as STDE
from .algorithms.st_dp import STDP as STDP
from .algorithms.st_dp_cew import STDPCEW as STDPCEW
from .algorithms.st_dp_nf import STDPNF as STDPNF
from .algorithms.st_fcm import STFCM as STFCM
from .algorithms.st_opf import STOPF as STOPF
from .algorithms.state import Batch as Batch
from .algorithms.state import State as State
from .algorithms.supervised import Supervised as Supervised
from .algorithms.tri_training import TriTraining as TriTraining
from .data.catalog import load_dataset as load_dataset
from .data.cross_validator import LabeledKFold as LabeledKFold
from .geometry.density import density_peaks as density_peaks
from .report.friedman.outcome import FriedmanTest as FriedmanTest
from .results import Results as Results
from .results import read_results as read_results

__version__: str
