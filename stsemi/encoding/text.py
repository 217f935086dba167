"""Which columns of strings are text, and the numbers that stand for a text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from stsemi.arrays import Floats
from stsemi.encoding.sentence_model import SentenceModel

#: A nominal column's rarer values, and so unseen ones, share one indicator. This bounds the width.
MAX_CATEGORIES = 64
N_SVD_COMPONENTS = 100
#: The length of a row's axes. Beside standardized columns, the text then counts as several.
TEXT_LENGTH = 3.0
#: The rows that terms and axes are learned from, and the terms of each kind, at most.
MAX_FITTED, MAX_TERMS = 10_000, 50_000
#: Runs of letters are taken from a text's start. They are many, and a long text has words enough.
MAX_LETTERS = 1_000
_NUMBERED = re.compile(r"(?<![!-~])[!-~]*\d[!-~]*")
WORD = re.compile(r"[^\W\d_]{2,}")
#: Scripts without spaces between words: Thai, Lao, Burmese, Khmer, Japanese and Chinese.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")


def are_ids(values: Sequence[str], present: int) -> bool:
    """Whether a column's different `values`, which fill `present` cells, only name its rows."""
    if not _mostly_differ(values, present):
        return False
    some = _some(values)
    words = [tuple(WORD.findall(_NUMBERED.sub(" ", value))) for value in some]
    codes = sum(
        bool(_NUMBERED.search(value)) and len(rest) < 2
        for value, rest in zip(some, words, strict=True)
    )
    # User names and addresses have no spaces. Nor has Chinese, which is not ASCII.
    handles = sum(value.isascii() and " " not in value for value in some)
    codes = max(codes, handles * (len(values) >= 0.9 * present))
    return 2 * codes > len(some) or len(set(words)) == 1


def are_text(values: Sequence[str], present: int) -> bool:
    """Whether a column's different `values` are too many to be categories, and have words."""
    if len(values) <= MAX_CATEGORIES and not _mostly_differ(values, present):
        return False
    has_letters = [any(map(str.isalpha, value)) for value in _some(values)]
    return 2 * sum(has_letters) > len(has_letters) and not are_ids(values, present)


def _mostly_differ(values: Sequence[str], present: int) -> bool:
    return len(values) == present or (len(values) >= 10 and 2 * len(values) > present)


def _some(values: Sequence[str]) -> list[str]:
    return sorted(values)[:: len(values) // 200 + 1]


@dataclass(frozen=True)
class Texts:
    """The text columns of some rows, together. Terms and meaning have unit length, or none."""

    #: TF-IDF of words, and of runs of three and four letters.
    tfidf: csr_array
    #: The terms along their main singular axes, at `TEXT_LENGTH`.
    svd: Floats
    #: The pretrained model's vectors, or without one the axes' direction.
    embedding: Floats

    def __getitem__(self, rows: slice) -> "Texts":
        return Texts(self.tfidf[rows], self.svd[rows], self.embedding[rows])


class TextEncoder:
    """Learns from a random sample of the rows, so labeled and unlabeled ones are treated alike."""

    def __init__(self, columns: list[list[str]], model: SentenceModel | None = None):
        self._model, self._vectorizers = model, []
        order, lengths = np.random.default_rng(0).permutation(len(columns[0])), []
        for texts in columns:
            filled = [texts[row] for row in order if texts[row]][:MAX_FITTED]
            # Not a FeatureUnion, which fails on sparse output if pandas output is turned on.
            self._vectorizers.append([vectorizer.fit(filled) for vectorizer in _vectorizers()])
            lengths.append(np.mean([len(text) for text in filled]))
        # A message should count for more than the name beside it.
        self._weights = np.array(lengths) ** 0.5
        terms = self._terms([[texts[row] for row in order[:MAX_FITTED]] for texts in columns])
        self._directions = randomized_svd(terms, N_SVD_COMPONENTS, n_iter=4, random_state=0)[
            2
        ].T.copy()

    def __call__(self, columns: list[list[str]]) -> Texts:
        terms = self._terms(columns)
        meaning = axes = normalize((terms @ self._directions).astype(float))
        if self._model:
            pairs = zip(columns, self._weights, strict=True)
            meaning = normalize(np.hstack([self._model(texts) * weight for texts, weight in pairs]))
        return Texts(terms, TEXT_LENGTH * axes, meaning)

    def _terms(self, columns: list[list[str]]) -> csr_array:
        parts = zip(self._vectorizers, columns, self._weights.tolist(), strict=True)
        blocks = [v.transform(texts) * weight for pair, texts, weight in parts for v in pair]
        return csr_array(normalize(hstack(blocks)))


def _vectorizers() -> list[TfidfVectorizer]:
    shared = {"sublinear_tf": True, "max_features": MAX_TERMS, "dtype": np.float32}
    return [
        TfidfVectorizer(tokenizer=_words, token_pattern=None, **shared),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), preprocessor=_start, **shared),
    ]


def _words(text: str) -> list[str]:
    """Where a script has no spaces, its character unigrams and bigrams stand in for words."""
    runs = _UNSPACED.findall(text)
    grams = [run[i : i + n] for run in runs for n in (1, 2) for i in range(len(run) - n + 1)]
    return re.findall(r"\w+", _UNSPACED.sub(" ", text)) + grams


def _start(text: str) -> str:
    return text[:MAX_LETTERS].lower()
