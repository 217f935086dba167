"""`{openml: ID}`, with scikit-learn's download function replaced by hand-written replies."""

import hashlib
import io
import json
from urllib.error import HTTPError, URLError
from urllib.parse import urlparse
from urllib.response import addinfourl

import pytest

import stsemi
from stsemi.data.catalog import load_openml
from stsemi.data.options import ReadOptions
from stsemi.experiment.result_files import read_result_files

pytestmark = pytest.mark.filterwarnings("ignore:A network error")

COLUMNS = {"id": "numeric", "kind": "{ill,well}", "size": "numeric", "ward": "{1,2,3}"}
ROWS = [
    f"{n},{'ill' if n % 2 else 'well'},{'?' if n == 5 else n % 2 + n / 16},{n % 3 + 1}"
    for n in range(40)
]
HEADER = ["@relation wards", *(f"@attribute {name} {kind}" for name, kind in COLUMNS.items())]
ARFF = "\n".join([*HEADER, "@data", *ROWS]).encode()


class FakeOpenML:
    """Has one data set, 37, whose target is not its last column."""

    def __init__(self):
        self.is_reachable, self.target, self.format, self.requests = True, "kind", "ARFF", 0

    def urlopen(self, request):
        self.requests += 1
        if not self.is_reachable:
            raise URLError("no route")
        path = urlparse(request.full_url).path
        if not path.endswith("/37"):
            raise HTTPError(request.full_url, 412, "Unknown dataset", {}, io.BytesIO())
        body = ARFF if "download" in path else json.dumps(self.metadata()).encode()
        return addinfourl(io.BytesIO(body), {}, request.full_url)

    def metadata(self):
        """The replies about the description, the features and the qualities, in one."""
        features = [
            {
                "index": str(index),
                "name": name,
                "data_type": "numeric" if kind == "numeric" else "nominal",
                "is_target": json.dumps(name == self.target),
                "is_ignore": "false",
                "is_row_identifier": json.dumps(name == "id"),
                "number_of_missing_values": "0",
            }
            for index, (name, kind) in enumerate(COLUMNS.items())
        ]
        return {
            "data_set_description": {
                "status": "active",
                "format": self.format,
                "description": "",
                "url": "https://openml.invalid/download/37",
                "md5_checksum": hashlib.md5(ARFF).hexdigest(),
            },
            "data_features": {"feature": features},
            "data_qualities": {"quality": [{"name": "NumberOfInstances", "value": "40"}]},
        }


@pytest.fixture(autouse=True)
def openml(monkeypatch, tmp_path):
    fake = FakeOpenML()
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
    monkeypatch.setattr("sklearn.datasets._openml.urlopen", fake.urlopen)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    return fake


def test_columns_keep_their_types():
    data = load_openml(37, ReadOptions())
    assert data.kinds == {"size": "number", "ward": "category"}
    assert list(data.classes) == ["ill", "well"]
    assert data.y.tolist() == [1, 0] * 20
    assert data.X[:3, 0].tolist() == [0, 1.0625, 0.125]


def test_a_second_run_needs_no_network(lab, openml):
    lab.config(datasets=[{"openml": 37, "drop": "ward"}])
    assert lab.run().exit_code == 0
    openml.is_reachable, openml.requests = False, 0
    assert lab.run().exit_code == 0
    assert openml.requests == 0
    assert set(stsemi.read_results("results/c").summary.dataset) == {"openml-37"}


def test_it_is_not_taken_for_a_shipped_set_of_the_same_name(lab):
    lab.config(datasets=[{"openml": 37, "name": "moons"}, "iris"], repeats=2)
    assert lab.run().exit_code == 0
    folds = stsemi.read_results("results/c").folds.query("dataset == 'moons'")
    assert folds.n_labeled.max() < 10  # the generated moons would give over 60
    assert read_result_files(lab.folder / "results/c").catalog_datasets == ["iris"]


def test_other_data_sets_download_nothing(lab, openml):
    lab.config()
    assert lab.run().exit_code == 0
    assert openml.requests == 0


def test_without_a_default_target_the_user_names_one(openml):
    openml.target = None
    with pytest.raises(stsemi.InputError, match="name a column with 'target'"):
        load_openml(37, ReadOptions())
    assert list(load_openml(37, ReadOptions(target="ward")).classes) == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("entry", "state", "message"),
    [
        ({"openml": 37}, {"is_reachable": False}, "Check the connection"),
        ({"openml": 38}, {}, "Check the id"),
        ({"openml": 37}, {"format": "Sparse_ARFF"}, "dense ARFF"),
        ({"openml": 37, "target": "sort"}, {}, "OpenML data set 37"),
        ({"openml": "diabetes"}, {}, "integer"),
        ({"openml": 37, "path": "a.csv"}, {}, "only one of"),
    ],
)
def test_an_error_says_what_to_do(lab, openml, entry, state, message):
    vars(openml).update(state)
    lab.config(datasets=[entry])
    result = lab.run()
    assert result.exit_code != 0
    assert message in " ".join(result.output.split())
