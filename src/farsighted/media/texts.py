"""Reading texts, and how long people take to."""

from typing import BinaryIO

from farsighted.errors import UnreadableError
from farsighted.media.files import open_file
from farsighted.media.kinds import Media

MAX_TEXT_BYTES = 64 << 20
GLANCE_SECONDS = 3.0

_WORDS_A_SECOND = 4
_WORDS_READ = 2_000  # Nobody reads further to choose a label.
_LONGEST_MEAN_WORD = 8  # Bounds the count for scripts that put no spaces between words.


def read_text(media: Media) -> str:
    """The text of an item, whether it came in a table or in a file."""
    if media.path is None or media.text is not None:
        return media.text or ""
    with open_file(media.path) as file:
        return decode_text(file)


def decode_text(file: BinaryIO) -> str:
    """`read_text` for a file that is already open."""
    from bs4 import UnicodeDammit

    data = file.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise UnreadableError(f"over the limit of {MAX_TEXT_BYTES >> 20} MiB for a text: split it")
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise UnreadableError("not text: it holds binary data")
    return text.replace("\r\n", "\n")


def reading_cost(text: str) -> float:
    """Starting estimate of the seconds that labelling a text takes."""
    words = text[: _WORDS_READ * 100].split(maxsplit=_WORDS_READ)[:_WORDS_READ]
    count = max(len(words), sum(map(len, words)) // _LONGEST_MEAN_WORD)
    return GLANCE_SECONDS + min(count, _WORDS_READ) / _WORDS_A_SECOND
