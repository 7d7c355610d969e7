"""Opening a table: a data frame, or a file whose format is told by its content."""

import codecs
import io
import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from farsighted.errors import FarsightedError, InputError
from farsighted.exchange.cells import name_key
from farsighted.exchange.reading import NOT_TEXT, Reading

if TYPE_CHECKING:
    from farsighted.exchange.raw_table import RawTable

_log = logging.getLogger(__name__)

_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*[{\]\["\d])')
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    **dict.fromkeys((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    **dict.fromkeys((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
}


def is_frame(source: object) -> bool:
    """Whether this is a pandas, Polars or Arrow table, or a Hugging Face dataset."""
    return any(hasattr(type(source), name) for name in ("__arrow_c_stream__", "with_format"))


def read_table(source: Any, reading: Reading, usual_names: Iterable[str]) -> "RawTable":
    """Read a table. The names of the columns that are expected tell its header from a title."""
    from farsighted.exchange.arrow_tables import read_frame

    if isinstance(source, str | os.PathLike):
        words = {name_key(name) for name in (*reading.named_columns(), *usual_names)}
        name = os.fspath(source)
        remedy = "give a CSV, JSON Lines, Parquet or .xlsx file"
        with explained(name, remedy), Path(name).open("rb") as file:
            table = _read_file(name, file, words, reading.encoding)
    elif is_frame(source) and isinstance(source, dict):
        raise InputError(f"choose one of the dataset's splits: {', '.join(map(str, source))}")
    elif is_frame(source):
        with explained("the frame", "give a table whose columns each hold one type of value"):
            table = read_frame("the frame", source)
    else:
        raise InputError(f"a {type(source).__name__} is not a table: give a file or a data frame")
    if not table.names:
        raise InputError(f"{table.source} is empty: give a table with a header and rows")
    table.reading = reading
    return table


@contextmanager
def explained(source: str, remedy: str) -> Iterator[None]:
    """Each format's library meets damage with errors of its own: make them ours."""
    try:
        yield
    except FarsightedError:
        raise
    except MemoryError as error:
        raise InputError(f"{source} is too large for the free memory: split it") from error
    except Exception as error:
        reason = " ".join(str(getattr(error, "strerror", None) or error).split())[:200]
        raise InputError(f"cannot read {source} ({reason}): {remedy}") from error


def _read_file(source: str, file: BinaryIO, words: set[str], encoding: str | None) -> "RawTable":
    from farsighted.exchange import arrow_tables, json_tables, raw_table, sheets

    if not file.seekable():
        pipe, file = file, io.BytesIO()
        while file.tell() <= raw_table.MAX_TEXT_BYTES and (block := pipe.read(1 << 20)):
            file.write(block)
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    signature = file.read(4)
    file.seek(0)
    if signature == b"PAR1":
        return arrow_tables.read_parquet(source, file)
    if signature == b"PK\x03\x04":
        return sheets.read_excel(source, file, words)
    if signature == b"\xd0\xcf\x11\xe0":
        raise ValueError("it is an old or password-protected Excel workbook")
    raw_table.check_bytes(source, size)
    data = as_utf8(source, file.read(), encoding)
    if _JSON_START.match(data):
        return json_tables.read_json(source, data)
    return sheets.read_csv(source, data, words)


def as_utf8(source: str, data: bytes, encoding: str | None) -> bytes:
    """Decode strictly: as a byte-order mark says, or as UTF-8, or else as ``encoding``.

    A project remembers its ``encoding``, which must not garble the UTF-8 files that come later.
    """
    marked = [name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)]
    # UTF-16 without its mark is often valid UTF-8, with NULs.
    plain = [] if encoding and b"\0" in data[:1000] else ["utf-8"]
    for name in marked[:1] or [*plain, *filter(None, [encoding])]:
        try:
            text = data if name == "utf-8" and data.isascii() else data.decode(name).encode()
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(name, "replace")
            continue
        if name == encoding != "utf-8" and not marked:
            _log.info("%s is not UTF-8, so it was read as %s.", source, name)
        return text
    if not marked and b"\0" in data[:1000]:
        raise ValueError(NOT_TEXT)
    row = len(re.split(r"\r\n|\r|\n", re.sub(r'"[^"]*("|\Z)', "", before)))
    remedy = "repair it" if marked else "give its encoding, as in --encoding cp1252"
    raise InputError(
        f"{source}, row {row}: the text is not {name.removesuffix('-sig').upper()}: "
        f'save the file as "CSV UTF-8", or {remedy}'
    )
