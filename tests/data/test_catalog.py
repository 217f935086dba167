import hashlib
from pathlib import Path

import numpy as np
import pytest

from stsemi.data import catalog
from stsemi.data.catalog import GENERATED, NAMES, describe, load_dataset
from stsemi.errors import InputError
from stsemi.files import DATASETS

WAVEFORM = Path(__file__).parents[3] / "shared/files/waveform-uci.csv"
# Rows, features, nominal features and classes.
SHAPES = {
    "gauss50": (2000, 50, 0, 2),
    "gauss50x": (2000, 50, 0, 2),
    "gauss50x-mixture": (2000, 50, 0, 2),
    "waveform": (5000, 21, 0, 3),
    "moons": (1000, 2, 0, 2),
    "two-bars": (1000, 2, 0, 2),
    "banknote": (1372, 4, 0, 2),
    "iris": (150, 4, 0, 3),
    "bupa": (345, 6, 0, 2),
    "cleveland": (297, 13, 0, 5),
    "dermatology": (358, 34, 0, 6),
    "glass": (214, 9, 0, 6),
    "haberman": (306, 3, 0, 2),
    "ionosphere": (351, 33, 0, 2),
    "pima": (768, 8, 0, 2),
    "yeast": (1484, 8, 0, 10),
    "digits": (1797, 64, 0, 10),
    "wine": (178, 13, 0, 3),
    "australian": (690, 14, 6, 2),
    "balance": (625, 4, 0, 3),
    "contraceptive": (1473, 9, 0, 3),
    "crx": (653, 15, 9, 2),
    "ecoli": (336, 7, 0, 8),
    "mammographic": (830, 5, 0, 2),
    "movement_libras": (360, 90, 0, 15),
    "newthyroid": (215, 5, 0, 3),
    "segment": (2310, 19, 0, 7),
    "spectfheart": (267, 44, 0, 2),
    "vehicle": (846, 18, 0, 4),
    "vowel": (990, 10, 0, 11),
    "wdbc": (569, 30, 0, 2),
    "wisconsin": (683, 9, 0, 2),
    "appendicitis": (106, 7, 0, 2),
    "flare": (1066, 11, 11, 6),
    "german": (1000, 20, 13, 2),
    "hayes-roth": (160, 4, 4, 3),
    "heart": (270, 13, 3, 2),
    "hepatitis": (155, 19, 0, 2),
    "housevotes": (232, 16, 16, 2),
    "led7digit": (500, 7, 0, 10),
    "lymphography": (148, 18, 15, 4),
    "saheart": (462, 9, 1, 2),
    "sonar": (208, 60, 0, 2),
    "tae": (151, 5, 2, 3),
    "tic-tac-toe": (958, 9, 9, 2),
    "zoo": (101, 16, 16, 7),
}


def test_every_file_has_its_checksum_and_its_credit():
    listed = dict(line.split()[::-1] for line in (DATASETS / "SHA256SUMS").read_text().splitlines())
    files = [path for path in DATASETS.rglob("*") if path.suffix in (".csv", ".dat")]
    assert listed == {
        path.relative_to(DATASETS).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in files
    }
    readme = (DATASETS / "README.md").read_text(encoding="utf-8")
    assert all(f"| `{path.name}` |" in readme for path in files if path.parent == DATASETS)


@pytest.mark.parametrize("name", NAMES)
def test_a_data_set_loads_whole(name):
    data = load_dataset(name)
    assert (*data.X.shape, data.nominal.sum(), len(data.classes)) == SHAPES[name]
    assert (~np.isfinite(data.X)).sum() == (167 if name == "hepatitis" else 0)
    assert set(data.y) == set(range(len(data.classes)))
    assert set(data.left_out) == ({"TT", "SpeakerNumber", "Sex"} if name == "vowel" else set())
    assert 0 < len(describe(name)) < 60


def test_values_are_read_exactly():
    table = np.loadtxt(DATASETS / "banknote.csv", delimiter=",")
    data = load_dataset("banknote")
    assert np.array_equal(np.column_stack([data.X, data.y]), table)


@pytest.mark.parametrize("name", GENERATED)
def test_a_generated_set_depends_on_seed_and_repeat(name):
    first = load_dataset(name, seed=1, repeat=2).X
    assert np.array_equal(first, load_dataset(name, seed=1, repeat=2).X)
    for seed, repeat in [(1, 1), (2, 2), (2, 1)]:
        assert not np.array_equal(first, load_dataset(name, seed, repeat).X)


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(InputError, match="did you mean 'banknote'"):
        load_dataset("banknotes")


@pytest.mark.parametrize(
    ("generate", "mean", "variance"),
    [
        (catalog.gauss50, [0.23] * 50, [1] * 50),
        (catalog.gauss50x, [0.25] * 25 + [-0.005] * 25, [0.49**2 + 0.51**2] * 50),
        (catalog.gauss50x_mixture, [0.25] * 25 + [-0.005] * 25, [1] * 25 + [1.0625] * 25),
    ],
)
def test_gaussian_sets_have_the_moments_of_their_formulas(generate, mean, variance):
    X, y = generate(np.random.default_rng(0), 60_000)
    mirrored = X * (1 - 2 * y[:, None])
    assert y.mean() == pytest.approx(0.5, abs=0.01)
    assert mirrored.mean(axis=0) == pytest.approx(mean, abs=0.02)
    assert mirrored.var(axis=0) == pytest.approx(variance, abs=0.025)


def test_two_bars_follow_formula_3():
    X, y = catalog.two_bars(np.random.default_rng(0), 40_000)
    for label, centre in enumerate([(10, 10), (14, 10)]):
        assert X[y == label].mean(axis=0) == pytest.approx(centre, abs=0.05)
        assert X[y == label].var(axis=0) == pytest.approx([0.3, 3], rel=0.05)


@pytest.mark.skipif(not WAVEFORM.exists(), reason="needs the UCI Waveform file")
def test_waveform_matches_the_uci_file():
    uci = np.loadtxt(WAVEFORM, delimiter=",", skiprows=1)
    X, y = catalog.waveform(np.random.default_rng(0), 30_000)
    for label in range(3):
        theirs, ours = uci[uci[:, -1] == label, :-1], X[y == label]
        assert ours.mean(axis=0) == pytest.approx(theirs.mean(axis=0), abs=0.15)
        assert np.cov(ours.T) == pytest.approx(np.cov(theirs.T), abs=0.3)
