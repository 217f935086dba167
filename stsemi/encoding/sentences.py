"""A pretrained sentence model in ONNX format. It needs the extra `text`."""

import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from stsemi.arrays import Floats
from stsemi.errors import InputError

TOKENIZER, NETWORK = "tokenizer.json", "onnx/model.onnx"
MAX_TOKENS = 256
_BATCH = 16
#: The rows that are learned from are asked for first, and several times.
_REMEMBERED = 25_000
_FOLDER = f"a folder with {TOKENIZER} and {NETWORK}"

_log = logging.getLogger(__name__)


class SentenceModel:
    """Gives each text the mean of its tokens' vectors, at unit length."""

    def __init__(self, name: str | Path):
        """`name` is a folder, or else a model on the Hugging Face Hub, which is downloaded once."""
        self._name = str(name)
        self._known: dict[str, Floats] = {}
        self([""])  # a wrong name is refused before any other work

    def __call__(self, texts: Sequence[str]) -> Floats:
        # Texts of similar length need little padding.
        new = sorted(sorted(set(texts) - self._known.keys()), key=len)
        vectors: dict[str, Floats] = {}
        for batch in gen_batches(len(new), _BATCH) if new else ():
            vectors.update(zip(new[batch], self._embed(new[batch]), strict=True))
            if len(new) > _BATCH:
                _log.info("embedding %d texts: %d%%", len(new), 100 * batch.stop / len(new))
        if len(self._known) < _REMEMBERED:
            self._known |= vectors
        return np.array([vectors[t] if t in vectors else self._known[t] for t in texts], np.float64)

    def __getstate__(self) -> dict[str, Any]:
        """A session cannot be pickled, so a copy opens its own."""
        return {"_name": self._name, "_known": {}}

    def _embed(self, texts: list[str]) -> Floats:
        tokenizer, session = self._opened
        encoded = tokenizer.encode_batch(texts)
        given = {
            "input_ids": np.array([text.ids for text in encoded], np.int64),
            "attention_mask": np.array([text.attention_mask for text in encoded], np.int64),
            "token_type_ids": np.array([text.type_ids for text in encoded], np.int64),
        }
        asked = [wanted.name for wanted in session.get_inputs()]
        tokens = set(asked) <= given.keys() and session.run(None, {n: given[n] for n in asked})[0]
        if np.ndim(tokens) != 3:
            raise InputError(f"`text_model`: {self._name} is no model that embeds a text's tokens")
        return normalize((tokens * given["attention_mask"][..., None]).sum(axis=1)).astype("f4")

    @cached_property
    def _opened(self) -> tuple[Any, Any]:
        try:
            import huggingface_hub
            import onnxruntime
            from tokenizers import Padding, Tokenizer, Truncation
        except ImportError as error:
            message = f"`text_model` needs an extra: pip install 'stsemi[text]' ({error})"
            raise InputError(message) from error

        folder = Path(self._name).expanduser()
        try:
            if folder.is_dir():
                paths = [str(folder / file) for file in (TOKENIZER, NETWORK)]
            else:
                paths = [
                    huggingface_hub.hf_hub_download(self._name, f) for f in (TOKENIZER, NETWORK)
                ]
        except Exception as error:  # the Hub's errors have no common base
            raise InputError(
                f"`text_model`: {self._name!r} is no folder, and could not be downloaded. Check "
                f"the name and the connection, or give {_FOLDER}. The Hub's client said: "
                f"{str(error).strip().splitlines()[0]}"
            ) from error
        try:
            tokenizer = Tokenizer.from_file(paths[0])
            session = onnxruntime.InferenceSession(paths[1], providers=["CPUExecutionProvider"])
        except Exception as error:  # nor have onnxruntime's
            raise InputError(f"`text_model`: {self._name} is not {_FOLDER} ({error})") from error
        tokenizer.padding, tokenizer.truncation = Padding(), Truncation(MAX_TOKENS)
        return tokenizer.compile(), session
