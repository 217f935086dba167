"""Public data sets: those that come with stsemi, and those that are downloaded from OpenML.

The first kind are files, scikit-learn's sets, and generators of synthetic data.
Each generator draws the features and the class codes from `rng`.
"""

from dataclasses import replace
from http.client import HTTPException
from pathlib import Path

import numpy as np
from numpy.random import Generator
from sklearn.datasets import fetch_openml, load_digits, load_iris, load_wine, make_moons

from stsemi.arrays import Floats, Ints
from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read import read_dataset
from stsemi.data.read.frames import frame_table
from stsemi.data.read.to_dataset import to_dataset
from stsemi.errors import InputError, check_choice
from stsemi.files import DATASETS

# Formula 7 of Wu et al. 2018: two components, their weights and their means for the first class.
_WEIGHTS = (0.49, 0.51)
_MEANS = np.array([[0.25] * 50, [0.25] * 25 + [-0.25] * 25])


def _two_classes(rng: Generator, rows: int) -> tuple[Ints, Floats]:
    """Draw equally likely classes, and a column of their signs: +1 for the first, else -1."""
    y = rng.integers(2, size=rows).astype(np.intp)
    return y, 1.0 - 2.0 * y[:, None]


def gauss50(rng: Generator, rows: int = 2000) -> tuple[Floats, Ints]:
    """Two unit Gaussians in 50 dimensions, centered at +0.23 and -0.23 in each."""
    y, sign = _two_classes(rng, rows)
    return rng.normal(0.23 * sign, size=(rows, 50)), y


def gauss50x(rng: Generator, rows: int = 2000) -> tuple[Floats, Ints]:
    """Formula 7 as the weighted sum of one draw from each component."""
    y, sign = _two_classes(rng, rows)
    first, second = (rng.normal(sign * mean) for mean in _MEANS)
    return _WEIGHTS[0] * first + _WEIGHTS[1] * second, y


def gauss50x_mixture(rng: Generator, rows: int = 2000) -> tuple[Floats, Ints]:
    """Formula 7 as a mixture: each row comes from one component."""
    y, sign = _two_classes(rng, rows)
    component = rng.choice(2, size=rows, p=_WEIGHTS)
    return rng.normal(sign * _MEANS[component]), y


def waveform(rng: Generator, rows: int = 5000) -> tuple[Floats, Ints]:
    """Breiman et al. 1984: a convex combination of two of three triangular waves, plus noise."""
    peaks = np.array([[7, 15], [7, 11], [11, 15]])  # by class, in the UCI file's order
    waves = np.maximum(6 - np.abs(np.arange(1, 22) - peaks[..., None]), 0)
    y = rng.integers(3, size=rows).astype(np.intp)
    share = rng.random((rows, 1))
    return rng.normal(share * waves[y, 0] + (1 - share) * waves[y, 1]), y


def moons(rng: Generator, rows: int = 1000) -> tuple[Floats, Ints]:
    """Two interleaved half circles, with noise of standard deviation 0.1."""
    X, y = make_moons(rows, noise=0.1, random_state=int(rng.integers(2**32)))
    return X, y.astype(np.intp)


def two_bars(rng: Generator, rows: int = 1000) -> tuple[Floats, Ints]:
    """Formula 3 of Wu et al. 2018: two upright bars of equal size, with variances 0.3 and 3."""
    y = (np.arange(rows) >= rows // 2).astype(np.intp)
    centers = np.array([[10.0, 10.0], [14.0, 10.0]])
    return rng.normal(centers[y], np.sqrt([0.3, 3.0])), y


_GENERATORS = {
    "gauss50": gauss50,
    "gauss50x": gauss50x,
    "gauss50x-mixture": gauss50x_mixture,
    "waveform": waveform,
    "moons": moons,
    "two-bars": two_bars,
}
_BUNDLED = {"iris": load_iris, "digits": load_digits, "wine": load_wine}
_DESCRIPTIONS = {
    "gauss50": "two Gaussians in 50 dimensions",
    "gauss50x": "a weighted sum of two Gaussians per class",
    "gauss50x-mixture": "a mixture of two Gaussians per class",
    "waveform": "Breiman's noisy mixtures of triangular waves",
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
    "appendicitis": "laboratory tests for appendicitis",
    "flare": "classes of sunspot groups, with their solar flares",
    "german": "good and bad credit risks in Germany",
    "hayes-roth": "invented persons from a study of concept learning",
    "heart": "presence of heart disease",
    "hepatitis": "survival of hepatitis, with missing values",
    "housevotes": "parties by their votes in the US Congress",
    "led7digit": "digits on a faulty seven-segment display",
    "lymphography": "findings in images of lymph nodes",
    "saheart": "coronary heart disease in South Africa",
    "sonar": "sonar echoes from metal cylinders and rocks",
    "tae": "ratings of teaching assistants",
    "tic-tac-toe": "final boards of tic-tac-toe, won by x or not",
    "zoo": "seven types of animal",
}
# The nominal features here are categories that the files store as numbers.
_OPTIONS = {
    "hayes-roth": ReadOptions(nominal=("Hobby", "Age", "EducationalLevel", "MaritalStatus")),
    "heart": ReadOptions(nominal=("chest_pain", "resting_ecg", "thal")),
    "tae": ReadOptions(nominal=("Instructor", "Course")),
    "vowel": ReadOptions(drop=("TT", "SpeakerNumber", "Sex")),
}

NAMES = tuple(_DESCRIPTIONS)
#: The data sets that are drawn anew for each repeat.
GENERATED = tuple(_GENERATORS)


def describe(name: str) -> str:
    """Say in a few words what a catalog data set holds."""
    check_choice("data set", name, NAMES)
    return _DESCRIPTIONS[name] + (" (generated)" if name in GENERATED else "")


def load_dataset(name: str, seed: int = 0, repeat: int = 1) -> Dataset:
    """Load one of the data sets that come with stsemi.

    Parameters
    ----------
    name : str
        A name from `stsemi list`.
    seed, repeat : int
        Which random sample of a generated data set to return. Other data sets ignore them.

    Returns
    -------
    Dataset
    """
    check_choice("data set", name, NAMES)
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


def load_openml(data_id: int, options: ReadOptions) -> Dataset:
    """Load a data set from scikit-learn's cache, or else from OpenML, as a DataFrame is read."""
    name, page = f"OpenML data set {data_id}", f"https://www.openml.org/d/{data_id}"
    use_a_file = f"save the data from {page} as a CSV or dense ARFF file, and give its 'path'"
    try:
        # The default parser fails on numeric categories with pandas 3.1.
        data = fetch_openml(data_id=data_id, as_frame=True, parser="liac-arff")
    except (OSError, HTTPException) as error:
        raise InputError(
            f"cannot download {name} ({error}). Check the connection and run again, or {use_a_file}"
        ) from error
    except ValueError as error:  # an unknown id, a damaged reply, or sparse data
        raise InputError(f"cannot load {name} ({error}). Check the id, or {use_a_file}") from error
    if options.target is None:
        if len(data.target_names) != 1:
            raise InputError(f"{name} has no single default target; name a column with 'target'")
        options = options.model_copy(update={"target": data.target_names[0]})
    return to_dataset(replace(frame_table(data.frame, options), path=Path(name)), options)
