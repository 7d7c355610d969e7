"""Reading texts, telling whether they are English, and how long people take over them."""

import codecs
from collections.abc import Sequence
from typing import BinaryIO

from farsighted.errors import InputError, UnreadableError
from farsighted.media.files import open_file
from farsighted.media.items import GLANCE_SECONDS, Media
from farsighted.media.words import split_words

MAX_TEXT_BYTES = 64 << 20

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",  # Before UTF-16's, with which it begins.
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_WORDS_A_SECOND = 4
_WORDS_READ = 2_000  # Nobody reads further to choose a label.
_LONGEST_MEAN_WORD = 8  # Bounds the count for scripts that put no spaces between words.

_ENGLISH = (
    "the of and to is that it for with this was are be have has not you my your can how what why "
    "when where who which from or but at by they we he she his her been will would there about"
)
# Frequent words of other languages in the Latin alphabet, less those that English has too.
_OTHER = (
    "le la les des une est pas pour dans je vous avec sur du ne ce mon que qui de un en el los las "
    "una por para con es mi se lo su uma os em meu di che il non sono della gli der das und ist "
    "nicht ich ein eine mit zu den auf mein meine het een niet ik zijn voor och att det som jag "
    "ikke og er jeg til ja ei ole nie jest na nu ve bir bu yang dan ini tidak saya untuk dengan "
    "ang ng mga sa wa kwa ya ni"
)
_MOST_FOREIGN_SHARE = 0.1


def read_text(item: Media, encoding: str | None = None) -> str:
    """The text of an item, whether it came in a table or in a file."""
    if item.path is None or item.text is not None:
        return item.text or ""
    with open_file(item.path) as file:
        return decode_text(file, encoding)


def decode_text(file: BinaryIO, encoding: str | None = None) -> str:
    """Decode strictly, as a byte-order mark says, or as UTF-8, or else as ``encoding``."""
    data = file.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise UnreadableError(f"over the limit of {MAX_TEXT_BYTES >> 20} MiB for a text: split it")
    marked = (name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark))
    encoding = next(marked, "utf-8" if not encoding or _is_utf8(data) else encoding)
    try:
        text = data.decode(encoding)
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}: give one such as cp1252") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise UnreadableError(
            f"line {line} is not {encoding.removesuffix('-sig').upper()}: save the file as UTF-8, "
            "or name its encoding, as in --encoding cp1252"
        ) from None
    if "\0" in text:
        raise UnreadableError(
            "not text, or UTF-16 with no byte-order mark: save the file as UTF-8, or name its "
            "encoding, as in --encoding utf-16-le"
        )
    return text.replace("\r\n", "\n")


def _is_utf8(data: bytes) -> bool:
    """So that a project's older encoding does not garble the UTF-8 files that join it."""
    try:
        return not data.decode().isascii()
    except UnicodeDecodeError:
        return False


def is_english(sample: Sequence[str]) -> bool:
    """Whether nine in ten of the texts show no more signs of another language than of English."""
    english, other = set(_ENGLISH.split()), set(_OTHER.split())
    foreign = 0
    for text in sample:
        words = [word for word in split_words(text[:2000]) if word[0].isalpha()]
        # An accent counts for half, as English borrows such words. Greek is the next alphabet.
        signs = sum(w in other or max(w) >= "\u0370" or (not w.isascii()) / 2 for w in words)
        foreign += signs > max(len(words) / 10, sum(word in english for word in words))
    return foreign <= _MOST_FOREIGN_SHARE * len(sample)


def reading_cost(text: str) -> float:
    """Starting estimate of the seconds that labelling a text takes."""
    words = text[: _WORDS_READ * 100].split(maxsplit=_WORDS_READ)[:_WORDS_READ]
    count = max(len(words), sum(map(len, words)) // _LONGEST_MEAN_WORD)
    return GLANCE_SECONDS + min(count, _WORDS_READ) / _WORDS_A_SECOND
