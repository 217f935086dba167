import pytest

from stsemi.data.catalog import NAMES
from stsemi.errors import unknown_name


@pytest.mark.parametrize("name", ["sonar", "titanic", "mnist", "adult", "letter", "zoo"])
def test_a_distant_name_is_not_suggested(name):
    assert "did you mean" not in unknown_name("data set", name, set(NAMES) - {name})


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("SVM", "svm"), ("svc", "svm"), ("smv", "svm"), ("stdpcew", "st-dp-cew"), ("stdp", "st-dp")],
)
def test_a_close_name_is_suggested(typed, meant):
    valid = ["svm", "knn", "st-de", "st-dp", "st-dp-cew"]
    assert f"did you mean {meant!r}?" in unknown_name("name", typed, valid)
