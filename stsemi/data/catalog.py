"""The data sets that a config can ask for by name alone."""

from dataclasses import replace

import numpy as np
from sklearn.datasets import load_digits, load_iris, load_wine

from stsemi.data import generators
from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read import read_dataset
from stsemi.errors import InputError, unknown_name
from stsemi.shipped import DATASETS

_GENERATORS = {
    "gauss50": generators.gauss50,
    "gauss50x": generators.gauss50x,
    "gauss50x-mixture": generators.gauss50x_mixture,
    "waveform": generators.waveform,
    "moons": generators.moons,
    "two-bars": generators.two_bars,
}
_BUNDLED = {"iris": load_iris, "digits": load_digits, "wine": load_wine}
_DESCRIPTIONS = {
    "gauss50": "two Gaussians in 50 dimensions",
    "gauss50x": "a weighted sum of two Gaussians a class",
    "gauss50x-mixture": "a mixture of two Gaussians a class",
    "waveform": "Breiman's noisy blends of triangular waves",
    "moons": "two interleaved half circles",
    "two-bars": "two long, narrow clusters side by side",
    "banknote": "genuine and forged banknotes",
    "iris": "three species of iris",
    "bupa": "blood tests for liver disorders",
    "cleveland": "degrees of heart disease",
    "dermatology": "six skin diseases",
    "glass": "kinds of glass by their oxides",
    "haberman": "survival after breast cancer surgery",
    "ionosphere": "radar returns from the ionosphere",
    "pima": "onset of diabetes",
    "yeast": "where proteins sit in yeast cells",
    "digits": "handwritten digits, 8 by 8 pixels",
    "wine": "three cultivars by their wines' chemistry",
    "australian": "Australian credit applications",
    "balance": "which way a balance scale tips",
    "contraceptive": "choice of contraceptive method",
    "crx": "credit applications, with nominal features",
    "ecoli": "where proteins sit in E. coli cells",
    "mammographic": "benign and malignant masses in mammograms",
    "movement_libras": "hand movements of Brazilian sign language",
    "newthyroid": "thyroid function",
    "segment": "regions of outdoor images",
    "spectfheart": "SPECT images of the heart",
    "vehicle": "silhouettes of four vehicles",
    "vowel": "eleven spoken English vowels",
    "wdbc": "breast cancer by the shape of cell nuclei",
    "wisconsin": "breast cancer by cytology scores",
}
_OPTIONS = {"vowel": ReadOptions(drop=("TT", "SpeakerNumber", "Sex"))}

NAMES = tuple(_DESCRIPTIONS)
#: The data sets that are drawn anew for each repeat.
GENERATED = tuple(_GENERATORS)


def describe(name: str) -> str:
    """Say in a few words what a catalog data set holds."""
    if name not in NAMES:
        raise InputError(unknown_name("data set", name, NAMES))
    return _DESCRIPTIONS[name] + (" (generated)" if name in GENERATED else "")


def load_dataset(name: str, seed: int = 0, repeat: int = 1) -> Dataset:
    """Load one of the data sets that come with stsemi.

    Parameters
    ----------
    name : str
        A name from `stsemi list`.
    seed, repeat : int
        Which draw of a generated data set to give. They do not matter to the others.
    """
    if name not in NAMES:
        raise InputError(unknown_name("data set", name, NAMES))
    if name in GENERATED:
        # The spawn key keeps this stream apart from any other that is seeded by seed and repeat.
        stream = np.random.SeedSequence([seed, repeat], spawn_key=tuple(b"data"))
        X, y = _GENERATORS[name](np.random.default_rng(stream))
        return Dataset.of_numbers(X, y, range(1, y.max() + 2))
    if name in _BUNDLED:
        data = _BUNDLED[name]()
        return Dataset.of_numbers(data.data, data.target, data.target_names, data.feature_names)
    (path,) = DATASETS.glob(f"{name}.*")
    return replace(read_dataset(path, _OPTIONS.get(name, ReadOptions())), notes=())
