"""The bookmarking paper's vectors: stop words go, stems stay, and term frequencies have unit length."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import regex
from scipy import sparse

from spam_pipeline.storage import Matrix
from spam_pipeline.text.corpora import item_ids
from spam_pipeline.text.tokens import count_tokens

MAX_WORD = 100  # characters; a longer one is cut
# Scripts written without spaces give a word a character. Elsewhere a lone character is no word.
WORD = regex.compile(
    r"(?V1)[\p{Han}\p{Hiragana}\p{Katakana}]|[[\p{L}\p{N}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}]]{2,}"
)


@cache
def _stemmer_and_stop_words(language: str) -> tuple[Callable[[str], str], frozenset[str]]:
    if language == "none":
        return str, frozenset()
    from nltk.stem import PorterStemmer, SnowballStemmer  # a second to import, so only when needed
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
    from stop_words import get_stop_words

    if language == "english":
        return PorterStemmer(PorterStemmer.ORIGINAL_ALGORITHM).stem, ENGLISH_STOP_WORDS
    return SnowballStemmer(language).stem, frozenset(get_stop_words(language))


def build_vocabulary(corpora: pa.Table, language: str) -> pd.DataFrame:
    """One row for each `token` of the corpora and each `term` that it gives."""
    stem, stop_words = _stemmer_and_stop_words(language)
    stem = cache(stem)
    tokens, terms = [], []
    for token in count_tokens(corpora)[0].to_pylist():
        for word in ([token] * (len(token) > 1)) if token.isascii() else WORD.findall(token.lower()):
            if word not in stop_words:
                tokens.append(token)
                terms.append(stem(word[:MAX_WORD]))
    return pd.DataFrame({"token": tokens, "term": terms}, dtype="str")


def build_tf_matrix(corpora: pa.Table, vocabulary: pd.DataFrame) -> Matrix:
    tokens, counts = count_tokens(corpora)
    columns, terms = vocabulary["term"].factorize(sort=True)
    rows = pc.index_in(pa.array(vocabulary["token"]), tokens).to_numpy()
    ones = np.ones(len(rows), np.float32)
    tf = counts @ sparse.csr_array((ones, (rows, columns.astype(np.int32))), shape=(len(tokens), len(terms)))
    squares = sparse.csr_array((np.square(tf.data, dtype=float), tf.indices, tf.indptr), shape=tf.shape)
    tf.data /= np.repeat(np.sqrt(squares.sum(axis=1)).astype(np.float32), np.diff(tf.indptr))
    return Matrix(item_ids(corpora), terms, tf)
