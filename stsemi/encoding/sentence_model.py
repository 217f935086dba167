"""Text embeddings from a pretrained sentence model in ONNX format. It needs the extra `text`.

The model is run as its sentence-transformers files say. If an export on the Hugging Face Hub lacks
them, they come from the `base_model` of its model card.

- The maximum length is from `sentence_bert_config.json`, else `tokenizer_config.json`, and at most
  the positions in `config.json`. If none states it, it is 512 tokens.
- The pooling is the network's own output `sentence_embedding`, else that of
  `1_Pooling/config.json`, else the mean.
- The prefix is a prompt from `config_sentence_transformers.json`; see `_prefix`. Without one, only
  E5 and Nomic models get a prefix.

A model is refused if it needs layers that are not in the ONNX file, or does not give embeddings.
"""

import hashlib
import json
import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from stsemi.arrays import Floats, Ints
from stsemi.errors import InputError

TOKENIZER, NETWORK = "tokenizer.json", "onnx/model.onnx"
#: The files in which transformers and sentence-transformers say how to run a model.
_SETTINGS_FILES = [
    "README.md",
    "config.json",
    "tokenizer_config.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "*Pooling/config.json",
]
#: From token vectors of shape (texts, tokens, width) to one vector per text, up to its length.
_POOLINGS: dict[str, Callable[[Floats], Floats]] = {
    "mean": lambda tokens: tokens.mean(axis=1),
    "mean_sqrt_len": lambda tokens: tokens.mean(axis=1),
    "weightedmean": lambda tokens: np.arange(1, tokens.shape[1] + 1) @ tokens,
    "max": lambda tokens: tokens.max(axis=1),
    "cls": lambda tokens: tokens[:, 0],
    "lasttoken": lambda tokens: tokens[:, -1],
}
#: Families of models that need a prefix, but may say so only in their model card.
_PREFIXES = {r"\be5-(small|base|large)": "query: ", r"\bnomic-embed-text": "classification: "}
_DEFAULT_MAX_TOKENS = 512
_TEXTS_PER_STEP, _TOKENS_PER_BATCH = 512, 2048
#: Training rows are embedded first and several times, so the first texts are cached.
_MAX_CACHED = 25_000

_log = logging.getLogger(__name__)


class Settings(NamedTuple):
    """How a model must be run."""

    max_tokens: int
    prefix: str
    lower_case: bool
    #: None if the model has a pooling or a later layer that only its own network can apply.
    pooling: str | None


class SentenceModel:
    """Embeds texts with L2 norm 1, with the model's own maximum length, prefix and pooling.

    A pickled copy opens the same revision of the model, and refuses files that have changed.
    """

    def __init__(self, name: str | Path):
        """`name` is a folder, or else a model on the Hugging Face Hub, which is downloaded once."""
        _import_extra()
        self._name, self._cache = str(name), dict[str, Floats]()
        self._revision: str | None = None
        self._checksums: list[str] | None = None
        if (folder := Path(name).expanduser()).is_dir():
            self._name = str(folder.resolve())
        else:
            folder = _download_settings(self._name)
            self._revision = folder.name
        try:
            self.settings = _read_settings(*self._source_of_settings(folder))
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            message = f"`text_model`: cannot read the settings of {name}: {error}"
            raise InputError(message) from error
        self([""])  # a model that cannot run is refused before any other work

    def __call__(self, texts: Sequence[str]) -> Floats:
        # Sorted by length, more texts of one step have the same number of tokens.
        new = sorted(sorted(set(texts) - self._cache.keys()), key=len)
        vectors: dict[str, Floats] = {}
        for step in gen_batches(len(new), _TEXTS_PER_STEP) if new else ():
            vectors |= self._embed(new[step])
            if len(new) > _TEXTS_PER_STEP:
                _log.info("embedding %d texts: %d%%", len(new), 100 * step.stop / len(new))
        if len(self._cache) < _MAX_CACHED:
            self._cache |= vectors
        return np.array([vectors[t] if t in vectors else self._cache[t] for t in texts], np.float64)

    def __getstate__(self) -> dict[str, Any]:
        """A session cannot be pickled, so a copy opens its own."""
        return {key: v for key, v in vars(self).items() if key != "_loaded"} | {"_cache": {}}

    def _source_of_settings(self, folder: Path) -> tuple[Path, str]:
        """The folder with the settings, and the model's names, to look up its prefix."""
        names = f"{Path(self._name).name} {_json(folder / 'config.json').get('_name_or_path')}"
        card = folder / "README.md"
        if self._revision and not (folder / "modules.json").exists() and card.exists():
            from huggingface_hub import metadata_load

            # An ONNX export often leaves the settings with the original, which its card names.
            for original in np.ravel((metadata_load(card) or {}).get("base_model") or [])[:1]:
                return _download_settings(str(original)), f"{names} {original}"
        return folder, names

    def _embed(self, texts: list[str]) -> dict[str, Floats]:
        tokenizer, _ = self._loaded
        prepared = [self.settings.prefix + text for text in texts]
        if self.settings.lower_case:
            prepared = [text.lower() for text in prepared]
        # A network needs at least one token.
        ids = [list(encoding.ids) or [0] for encoding in tokenizer.encode_batch(prepared)]
        vectors: dict[str, Floats] = {}
        # Only texts of equal length share a batch, so no padding can affect a vector.
        pairs = sorted(zip(texts, ids, strict=True), key=lambda pair: len(pair[1]))
        for length, group in groupby(pairs, key=lambda pair: len(pair[1])):
            equal, tokens = zip(*group, strict=True)
            for batch in gen_batches(len(equal), max(1, _TOKENS_PER_BATCH // length)):
                embedded = normalize(self._run(np.array(tokens[batch], np.int64))).astype("f4")
                vectors.update(zip(equal[batch], embedded, strict=True))
        return vectors

    def _run(self, ids: Ints) -> Floats:
        _, session = self._loaded
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        inputs = [entry.name for entry in session.get_inputs()]
        outputs = [entry.name for entry in session.get_outputs()]
        if unknown := [name for name in inputs if name not in known]:
            raise self._unsupported(f"it needs the input {unknown[0]!r}")
        try:
            results = session.run(None, {name: known[name] for name in inputs})
        except Exception as error:  # onnxruntime's errors have no common base
            raise self._unsupported(f"it fails on {ids.shape[1]} tokens ({error})") from error
        if "sentence_embedding" in outputs:
            return results[outputs.index("sentence_embedding")]
        if self.settings.pooling is None:
            raise self._unsupported("its pooling or its last layers are not in the ONNX file")
        if "logits" in outputs[0] or np.ndim(results[0]) != 3:
            raise self._unsupported(f"its output {outputs[0]!r} is not an embedding of each token")
        return _POOLINGS[self.settings.pooling](results[0])

    def _unsupported(self, reason: str) -> InputError:
        return InputError(f"`text_model`: cannot run {self._name}: {reason}. Choose another model.")

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        onnxruntime, tokenizers = _import_extra()
        try:
            network, vocabulary = self._fetch(NETWORK), self._fetch(TOKENIZER)
            weights = map(self._fetch, _external_weights(network))
            checksums = [_checksum(file) for file in (network, vocabulary, *weights)]
            description = _json(vocabulary) | {"padding": None}
            description["truncation"] = {
                "max_length": self.settings.max_tokens,
                "direction": "Right",
                "strategy": "LongestFirst",
                "stride": 0,
            }
            tokenizer = tokenizers.Tokenizer.from_str(json.dumps(description))
            if hasattr(tokenizer, "compile"):  # tokenizers 1.0 and later
                tokenizer = tokenizer.compile()
            session = onnxruntime.InferenceSession(str(network), providers=["CPUExecutionProvider"])
        except InputError:
            raise
        except Exception as error:  # neither library's errors have a common base
            raise InputError(
                f"`text_model`: {self._name} is not a folder with {TOKENIZER} and {NETWORK} "
                f"that can be opened ({error})"
            ) from error
        if self._checksums not in (None, checksums):
            raise InputError(
                f"`text_model`: the files of {self._name} have changed since the fit. "
                "Restore them, or fit again."
            )
        self._checksums = checksums
        return tokenizer, session

    def _fetch(self, file: str) -> Path:
        if self._revision is None:
            return Path(self._name, file)
        with _hub(self._name) as hub:
            return Path(hub.hf_hub_download(self._name, file, revision=self._revision))


def _import_extra() -> tuple[Any, Any]:
    # onnxruntime reads this as it is imported, and otherwise starts to report its use to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import huggingface_hub  # noqa: F401
        import onnxruntime
        import tokenizers
    except ImportError as error:
        raise InputError(
            f"`text_model` needs the extra `text` ({error}). In your clone of stsemi, run: "
            "pip install '.[text]'"
        ) from error
    onnxruntime.disable_telemetry_events()  # for Windows builds that ignore the variable
    return onnxruntime, tokenizers


@contextmanager
def _hub(name: str) -> Iterator[Any]:
    """The Hub's client, with its errors turned into advice."""
    import huggingface_hub

    try:
        yield huggingface_hub
    except Exception as error:  # the Hub's errors have no common base
        detail = str(error).strip().partition("\n")[0]
        raise InputError(
            f"`text_model`: {name!r} is not a folder, and could not be downloaded. Check the "
            f"connection, and that the model has {TOKENIZER} and {NETWORK}, or give a folder with "
            f"those files. The Hub's client said: {detail}"
        ) from error


def _download_settings(name: str) -> Path:
    """The folder in the Hub's cache with the latest settings. It is named after the revision."""
    from huggingface_hub.utils import tqdm

    class Silent(tqdm):  # otherwise a bar is shown even when every file is in the cache
        def __init__(self, *args: Any, **options: Any):
            super().__init__(*args, **options | {"disable": True})

    with _hub(name) as hub:
        return Path(hub.snapshot_download(name, allow_patterns=_SETTINGS_FILES, tqdm_class=Silent))


def _external_weights(network: Path) -> list[str]:
    """The files in which a large network keeps its weights, relative to the model's folder."""
    content = network.read_bytes()
    # In protobuf's encoding: the key "location", then the length of its value, then the value.
    found = re.finditer(rb"\x0a\x08location\x12([\x01-\x7f])", content)
    names = {content[entry.end() : entry.end() + ord(entry[1])].decode() for entry in found}
    return [(Path(NETWORK).parent / name).as_posix() for name in sorted(names)]


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _read_settings(folder: Path, names: str) -> Settings:
    """Read the settings as sentence-transformers does, whose default pooling is the mean."""
    network, sentence = _json(folder / "config.json"), _json(folder / "sentence_bert_config.json")
    positions = network.get("max_position_embeddings")
    if positions and re.search("roberta|camembert|mpnet", network.get("model_type", "")):
        positions -= 2  # these number their positions from 2
    tokenizer_limit = _json(folder / "tokenizer_config.json").get("model_max_length")
    limits = [sentence.get("max_seq_length") or tokenizer_limit, positions]
    # transformers writes 1e30 for "no limit".
    max_tokens = min((int(n) for n in limits if n and n < 1e9), default=_DEFAULT_MAX_TOKENS)

    prefix = _prefix(_json(folder / "config_sentence_transformers.json"), names)
    modules = {m["type"].rpartition(".")[2]: m["path"] for m in _json(folder / "modules.json")}
    pooling = _json(folder / modules.get("Pooling", "1_Pooling") / "config.json")
    flags = [key for key, value in pooling.items() if key.startswith("pooling_mode_") and value]
    modes = np.ravel(pooling.get("pooling_mode") or flags or "mean").tolist()
    mode = re.sub("^pooling_mode_|_tokens?$", "", modes[0])
    is_supported = (
        modules.keys() <= {"Transformer", "Pooling", "Normalize"}
        and (bool(pooling) or "Pooling" not in modules)
        and len(modes) == 1
        and mode in _POOLINGS
        and (pooling.get("include_prompt", True) or not prefix)
    )
    lower_case = bool(sentence.get("do_lower_case"))
    return Settings(max_tokens, prefix, lower_case, mode if is_supported else None)


def _prefix(config: dict[str, Any], names: str) -> str:
    """The default prompt, else that for classification, else that of queries if all need one."""
    prompts = {name.lower(): text for name, text in (config.get("prompts") or {}).items()}
    if default := config.get("default_prompt_name"):
        return prompts[default.lower()]
    if "classification" in prompts:
        return prompts["classification"]
    if "query" in prompts and (prompts.get("document") or prompts.get("passage")):
        return prompts["query"]
    return next((text for family, text in _PREFIXES.items() if re.search(family, names)), "")
