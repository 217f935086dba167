"""Text columns: telling them from categories and ids, and encoding them with TF-IDF and SVD."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from stsemi.arrays import Floats
from stsemi.encoding.sentence_model import SentenceModel

#: The most one-hot columns per feature. Infrequent and unseen categories share the last one.
MAX_CATEGORIES = 64
N_SVD_COMPONENTS = 100
#: The L2 norm of a row's SVD components, so that the text weighs as much as several features.
SVD_NORM = 3.0
#: The most rows that TF-IDF and the SVD are fitted on, and the largest vocabulary.
MAX_FIT_ROWS, MAX_TERMS = 10_000, 50_000
#: Character n-grams are taken from the start of a text only. A long text has enough words.
MAX_CHARACTERS = 1_000
_NUMBERED = re.compile(r"(?<![!-~])[!-~]*\d[!-~]*")
WORD = re.compile(r"[^\W\d_]{2,}")
#: Scripts without spaces between words: Thai, Lao, Burmese, Khmer, Japanese and Chinese.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")


def are_ids(values: Sequence[str], n_present: int) -> bool:
    """Whether a column's unique `values`, which fill `n_present` cells, are ids."""
    if not _mostly_differ(values, n_present):
        return False
    sample = sample_evenly(sorted(values))
    words = [tuple(WORD.findall(_NUMBERED.sub(" ", value))) for value in sample]
    n_codes = sum(
        bool(_NUMBERED.search(value)) and len(rest) < 2
        for value, rest in zip(sample, words, strict=True)
    )
    # User names and addresses have no spaces. Nor has Chinese, which is not ASCII.
    n_names = sum(value.isascii() and " " not in value for value in sample)
    n_codes = max(n_codes, n_names * (len(values) >= 0.9 * n_present))
    return 2 * n_codes > len(sample) or len(set(words)) == 1


def are_text(values: Sequence[str], n_present: int) -> bool:
    """Whether a column's unique `values` are too many to be categories, and have words."""
    if len(values) <= MAX_CATEGORIES and not _mostly_differ(values, n_present):
        return False
    has_letters = [any(map(str.isalpha, value)) for value in sample_evenly(sorted(values))]
    return 2 * sum(has_letters) > len(has_letters) and not are_ids(values, n_present)


def _mostly_differ(values: Sequence[str], n_present: int) -> bool:
    return len(values) == n_present or (len(values) >= 10 and 2 * len(values) > n_present)


def sample_evenly(values: Any) -> Any:
    """Up to 200 evenly spaced items of a list or an array."""
    return values[:: len(values) // 200 + 1]


@dataclass(frozen=True)
class Texts:
    """Three representations of all text columns together. A row without text is zero in each."""

    #: TF-IDF of words, and of character 3-grams and 4-grams, with L2 norm 1.
    tfidf: csr_array
    #: The truncated SVD of `tfidf` (latent semantic analysis), with L2 norm `SVD_NORM`.
    svd: Floats
    #: The pretrained model's embedding or, without a model, the SVD, with L2 norm 1.
    embedding: Floats

    def __getitem__(self, rows: slice) -> "Texts":
        return Texts(self.tfidf[rows], self.svd[rows], self.embedding[rows])


class TextEncoder:
    """Computes `Texts`. It is fitted on a random sample of the rows, labeled or not."""

    def __init__(self, columns: list[list[str]], model: SentenceModel | None = None):
        self._model, self._vectorizers = model, []
        order, lengths = np.random.default_rng(0).permutation(len(columns[0])), []
        for texts in columns:
            filled = [texts[row] for row in order if texts[row]][:MAX_FIT_ROWS]
            # Not a FeatureUnion, which fails on sparse output if pandas output is turned on.
            self._vectorizers.append([vectorizer.fit(filled) for vectorizer in _vectorizers()])
            lengths.append(np.mean([len(text) for text in filled]))
        # A message should count for more than the name beside it.
        self._weights = np.array(lengths) ** 0.5
        terms = self._tfidf([[texts[row] for row in order[:MAX_FIT_ROWS]] for texts in columns])
        *_, components = randomized_svd(terms, N_SVD_COMPONENTS, n_iter=4, random_state=0)
        self._components = components.T.copy()

    def __call__(self, columns: list[list[str]]) -> Texts:
        terms = self._tfidf(columns)
        embedding = svd = normalize((terms @ self._components).astype(float))
        if self._model:
            pairs = zip(columns, self._weights, strict=True)
            embedding = normalize(
                np.hstack([self._model(texts) * weight for texts, weight in pairs])
            )
        return Texts(terms, SVD_NORM * svd, embedding)

    def _tfidf(self, columns: list[list[str]]) -> csr_array:
        parts = zip(self._vectorizers, columns, self._weights.tolist(), strict=True)
        blocks = [v.transform(texts) * weight for pair, texts, weight in parts for v in pair]
        return csr_array(normalize(hstack(blocks)))


def _vectorizers() -> list[TfidfVectorizer]:
    shared = {"sublinear_tf": True, "max_features": MAX_TERMS, "dtype": np.float32}
    return [
        TfidfVectorizer(tokenizer=_words, token_pattern=None, **shared),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), preprocessor=_truncate, **shared),
    ]


def _words(text: str) -> list[str]:
    """Where a script has no spaces, its character unigrams and bigrams stand in for words."""
    runs = _UNSPACED.findall(text)
    grams = [run[i : i + n] for run in runs for n in (1, 2) for i in range(len(run) - n + 1)]
    return re.findall(r"\w+", _UNSPACED.sub(" ", text)) + grams


def _truncate(text: str) -> str:
    return text[:MAX_CHARACTERS].lower()
