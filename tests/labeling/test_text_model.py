"""Pretrained sentence models, tested on a tiny network that gives each token a one-hot vector."""

import json
import os
import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stsemi
from stsemi.encoding.sentence_model import SentenceModel
from stsemi.errors import InputError

pytestmark = pytest.mark.skipif(not find_spec("onnxruntime"), reason="needs the extra `text`")

TICKETS = pd.read_csv(Path(__file__).parents[2] / "examples/tickets.csv")
WORDS = ["[UNK]", "a", "b", "c", "query", ":"]
ONE_HOT = np.eye(len(WORDS), dtype="<f4")
POOLING = "1_Pooling/config.json"
PROMPTS = "config_sentence_transformers.json"


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def message(*fields):
    """Protobuf's encoding of (field number, value) pairs, so that `onnx` is not needed."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += varint(number * 8) + varint(value)
        else:
            value = value.encode() if isinstance(value, str) else value
            encoded += varint(number * 8 + 2) + varint(len(value)) + value
    return encoded


def network(weights, external, output, inputs):
    """An ONNX model of one Gather node. The field numbers are those of onnx.proto."""

    def declared(name, element_type):
        return message((1, name), (2, message((1, message((1, element_type))))))

    data = [(9, weights.tobytes())]
    if external:
        data = [(13, message((1, "location"), (2, external))), (14, 1)]
    graph = message(
        (1, message((1, "table"), (1, "input_ids"), (2, output), (4, "Gather"))),
        (2, "tiny"),
        (5, message(*((1, size) for size in weights.shape), (2, 1), (8, "table"), *data)),
        *((11, declared(name, 7)) for name in inputs),
        (12, declared(output, 1)),
    )
    return message((1, 8), (7, graph), (8, message((2, 13))))


def model_files(
    settings=None, weights=ONE_HOT, external=None, output="last_hidden_state", inputs=("input_ids",)
):
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    texts = {"tokenizer.json": tokenizer, **(settings or {})}
    files = {name: json.dumps(content).encode() for name, content in texts.items()}
    files["onnx/model.onnx"] = network(weights, external, output, inputs)
    return files | ({f"onnx/{external}": weights.tobytes()} if external else {})


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def unit(*counts):
    return np.array(counts) / np.linalg.norm(counts)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A stand-in for the Hub: each model's list of revisions. Like its cache, it makes links."""
    models = {}

    def download(name, allow_patterns, revision=None, **_):
        revision = revision or f"r{len(models[name]) - 1}"
        folder = tmp_path / name / revision
        for file, content in models[name][int(revision[1:])].items():
            if any(map(Path(file).match, allow_patterns)) and not (folder / file).exists():
                blob = f"{name}/{revision}/{file}".replace("/", "-")
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                (folder / file).symlink_to(write(tmp_path / "blobs", {blob: content}) / blob)
        return folder

    def download_file(name, file, revision):
        return download(name, [file], revision) / file

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download_file)
    return models


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, (0, 2, 1, 1, 0, 0)),
        (
            {POOLING: {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}},
            ONE_HOT[2],
        ),
        ({POOLING: {"pooling_mode_max_tokens": True}}, (0, 1, 1, 1, 0, 0)),
        ({POOLING: {"pooling_mode": "lasttoken"}}, ONE_HOT[3]),
        ({POOLING: {"pooling_mode_weightedmean_tokens": True}}, (0, 5, 1, 4, 0, 0)),
        ({"sentence_bert_config.json": {"max_seq_length": 2}}, (0, 1, 1, 0, 0, 0)),
        ({"tokenizer_config.json": {"model_max_length": 3}}, (0, 2, 1, 0, 0, 0)),
        ({"config.json": {"max_position_embeddings": 3, "model_type": "roberta"}}, ONE_HOT[2]),
        ({"tokenizer_config.json": {"model_max_length": 1e30}}, (0, 2, 1, 1, 0, 0)),
        ({PROMPTS: {"prompts": {"p": "c "}, "default_prompt_name": "p"}}, (0, 2, 1, 2, 0, 0)),
        ({PROMPTS: {"prompts": {"query": "c ", "Classification": "b "}}}, (0, 2, 2, 1, 0, 0)),
        ({PROMPTS: {"prompts": {"query": "c ", "passage": "b "}}}, (0, 2, 1, 2, 0, 0)),
        ({PROMPTS: {"prompts": {"query": "c ", "document": ""}}}, (0, 2, 1, 1, 0, 0)),
        ({"config.json": {"_name_or_path": "intfloat/e5-small-v2"}}, (0, 2, 1, 1, 1, 1)),
    ],
)
def test_the_models_own_settings_are_followed(tmp_path, settings, expected):
    model = SentenceModel(write(tmp_path, model_files(settings)))
    assert np.allclose(model(["b a a c", "a", "", "c c c c c"])[0], unit(*expected))


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (model_files({"modules.json": [{"type": "models.Dense", "path": "2"}]}), "last layers"),
        (model_files({"modules.json": [{"type": "models.Pooling", "path": "1"}]}), "pooling"),
        (model_files({POOLING: {"pooling_mode": ["cls", "mean"]}}), "pooling"),
        (model_files(output="logits"), "'logits' is not an embedding"),
        (model_files(inputs=["input_ids", "pixels"]), "needs the input 'pixels'"),
        (model_files() | {"config.json": b"{"}, "cannot read the settings"),
        ({}, r"is not a folder with tokenizer\.json"),
    ],
    ids=["dense", "no-pooling-file", "two-poolings", "logits", "input", "broken-json", "empty"],
)
def test_a_model_that_cannot_be_run_correctly_is_refused(tmp_path, files, reason):
    with pytest.raises(InputError, match=reason):
        SentenceModel(write(tmp_path, files))


def test_a_copy_keeps_the_revision_and_fetches_external_weights(hub):
    hub["x/tiny"] = [model_files(external="weights.bin")]
    stored = pickle.dumps(SentenceModel("x/tiny"))
    hub["x/tiny"].append(model_files(weights=ONE_HOT[::-1]))
    assert np.allclose(pickle.loads(stored)(["a"]), ONE_HOT[1])
    assert np.allclose(SentenceModel("x/tiny")(["a"]), ONE_HOT[-2])


def test_an_export_takes_the_settings_of_its_original(hub):
    hub["x/original"] = [model_files({POOLING: {"pooling_mode_cls_token": True}})]
    hub["x/export"] = [model_files() | {"README.md": b"---\nbase_model: x/original\n---\n"}]
    assert np.allclose(SentenceModel("x/export")(["b a"]), ONE_HOT[2])


@pytest.mark.parametrize("external", [None, "model.onnx_data"])
def test_a_copy_finds_its_folder_and_refuses_changed_weights(tmp_path, monkeypatch, external):
    monkeypatch.chdir(tmp_path)
    stored = pickle.dumps(SentenceModel(write(Path("tiny"), model_files(external=external))))
    monkeypatch.chdir(tmp_path.parent)
    assert np.allclose(pickle.loads(stored)(["a"]), ONE_HOT[1])
    write(tmp_path / "tiny", model_files(weights=ONE_HOT[::-1], external=external))
    with pytest.raises(InputError, match="changed since the fit"):
        pickle.loads(stored)(["a"])


def test_a_fitted_classifier_survives_pickling(tmp_path):
    X, y = TICKETS[["message"]][:100], TICKETS["team"][:100].astype(object).fillna(-1)
    model = stsemi.AutoSelfTraining(0, text_model=write(tmp_path, model_files())).fit(X, y)
    assert np.allclose(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))


def test_telemetry_is_off_before_onnxruntime_is_imported(tmp_path):
    stub = b"import os, sys; sys.exit(os.environ.get('ORT_DISABLE_TELEMETRY', 'unset'))"
    write(tmp_path, {"onnxruntime.py": stub})
    code = "from stsemi.encoding.sentence_model import SentenceModel; SentenceModel('.')"
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True)
    assert done.stderr.strip() == b"1"


def test_a_text_model_that_cannot_be_used_says_what_to_do(hub, monkeypatch):
    with pytest.raises(InputError, match="no column holds text"):
        stsemi.label(TICKETS, "team", text_model="x/tiny", drop="message")
    with pytest.raises(InputError, match="leave out `algorithm`"):
        stsemi.label(TICKETS, "team", text_model="x/tiny", algorithm="st-dp")
    with pytest.raises(InputError, match=r"could not be downloaded.*or give a folder"):
        stsemi.label(TICKETS, "team", text_model="x/tiny")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"In your clone of stsemi, run: pip install '\.\[text\]'"):
        stsemi.label(TICKETS, "team", text_model="x/tiny")


@pytest.mark.skipif(
    not os.environ.get("STSEMI_TEST_DOWNLOADS"), reason="set STSEMI_TEST_DOWNLOADS=1 to fetch 90 MB"
)
def test_a_pretrained_model_knows_words_that_the_table_lacks():
    X, y = TICKETS[["message"]][:200], TICKETS["team"][:200].astype(object).fillna(-1)
    model = stsemi.AutoSelfTraining(0, text_model="Xenova/all-MiniLM-L6-v2").fit(X, y)
    new = ["Overpriced bill", "Postman lost a crate", "Forgot credentials"]
    answers = pickle.loads(pickle.dumps(model)).predict(pd.DataFrame({"message": new}))
    assert answers.tolist() == ["billing", "delivery", "login"]
