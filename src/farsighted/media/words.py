"""The model "words": hashed counts of words and word pairs (Weinberger et al. 2009), and TF-IDF."""

import functools
import itertools
import re
import unicodedata
import zlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

_BITS = 20
WORDS_WIDTH = 1 << _BITS

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han, in which each character counts as a word.
_UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_ASCII_WORD = re.compile("[a-z0-9]+")
_TEXTS_AT_ONCE = 4096


def split_words(text: str) -> list[str]:
    """A text's words, in lower case."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return _word_pattern().findall(unicodedata.normalize("NFKC", text).casefold())


def count_words(texts: Iterable[str]) -> Any:
    """A float32 CSR matrix, `WORDS_WIDTH` wide, with a row of counts for each text."""
    from scipy import sparse

    remaining = iter(texts)
    blocks = iter(lambda: list(itertools.islice(remaining, _TEXTS_AT_ONCE)), [])
    return sparse.vstack([_count([]), *map(_count, blocks)], format="csr")


def fit_idf(counts: Any) -> "np.ndarray":
    """The smoothed inverse document frequency of each column."""
    import numpy as np

    frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    return (1 + np.log((1 + counts.shape[0]) / (1 + frequencies))).astype(np.float32)


def apply_idf(counts: Any, idf: "np.ndarray") -> Any:
    """Sublinear TF-IDF, in rows of length one. A row with no words stays zero."""
    import numpy as np
    from scipy import sparse

    values = (1 + np.log(counts.data, dtype=np.float32)) * idf[counts.indices]
    sizes = np.diff(counts.indptr)
    lengths = np.sqrt(np.add.reduceat(values**2, counts.indptr[:-1][sizes > 0]))
    values /= np.repeat(lengths, sizes[sizes > 0])
    return sparse.csr_matrix((values, counts.indices, counts.indptr), counts.shape)


def _count(texts: list[str]) -> Any:
    import numpy as np
    from scipy import sparse

    words = [split_words(text) for text in texts]
    rows = np.repeat(np.arange(len(texts)), np.array([len(each) for each in words], int))
    encoded = map(str.encode, itertools.chain.from_iterable(words))
    singles = np.fromiter(map(zlib.crc32, encoded), np.uint64, len(rows))
    in_one_text = rows[:-1] == rows[1:]
    keys = np.concatenate([singles, ((singles[:-1] << 32) | singles[1:])[in_one_text]])
    # The mixing steps of SplitMix64 (Steele, Lea and Flood 2014).
    keys = (keys ^ (keys >> 30)) * 0xBF58476D1CE4E5B9
    keys = (keys ^ (keys >> 27)) * 0x94D049BB133111EB
    places = np.concatenate([rows, rows[1:][in_one_text]]), (keys >> 64 - _BITS).astype(np.int32)
    return sparse.csr_matrix((np.ones(len(keys), np.float32), places), (len(texts), WORDS_WIDTH))


@functools.cache
def _word_pattern() -> re.Pattern[str]:
    # `\w` leaves out combining marks, such as the vowels of Hindi and Thai.
    characters = map(chr, range(0x300, 0x2000))
    marks = "".join(each for each in characters if unicodedata.category(each).startswith("M"))
    letter = rf"[^\W_{_UNSPACED}]"
    return re.compile(rf"{letter}(?:{letter}|[{marks}])*|\w(?<!_)[{marks}]*|[{_EMOJI}]")
