"""Opening a table, whose format is told by its content."""

import io
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from farsighted.errors import FarsightedError, InputError
from farsighted.exchange import limits
from farsighted.exchange.json_tables import read_json
from farsighted.exchange.sheets import read_csv, read_excel
from farsighted.exchange.table import Table, name_key

TABLE_SUFFIXES = frozenset(
    {".csv", ".tsv", ".tab", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".pq"}
    | {".xlsx", ".xlsm", ".xls"}
)

_FORMATS = "CSV, JSON Lines, Parquet or .xlsx"
_JSON_START = re.compile(rb'\s*(\{\s*["}]|\[\s*[{\]\["\d])')


def read_table(path: str | os.PathLike[str], header_words: Iterable[str | None]) -> Table:
    """Read a table. ``header_words`` are column names that tell its header from a title."""
    source = os.fspath(path)
    try:
        with Path(source).open("rb") as file:
            words = {name_key(word) for word in header_words if word}
            table = _read(source, file if file.seekable() else _drain(file), words)
    except FarsightedError:
        raise
    except MemoryError as error:
        raise InputError(f"{source} is too large for the free memory: split it") from error
    except Exception as error:  # Each format's library meets damage with errors of its own.
        reason = " ".join(str(getattr(error, "strerror", None) or error).split())[:200]
        raise InputError(f"cannot read {source} ({reason}): give a {_FORMATS} file") from error
    if not table.names:
        raise InputError(f"{source} is empty: give a table with a header and rows")
    return table


def _read(source: str, file: BinaryIO, header_words: set[str]) -> Table:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    signature = file.read(4)
    file.seek(0)
    if signature == b"PAR1":
        from farsighted.exchange.parquet_tables import read_parquet

        return read_parquet(source, file)
    if signature == b"PK\x03\x04":
        return read_excel(source, file, header_words)
    if signature == b"\xd0\xcf\x11\xe0":
        raise ValueError("it is an old or password-protected Excel workbook")
    limits.check_bytes(source, size)
    data = _as_utf8(file.read())
    if _JSON_START.match(data):
        return read_json(source, data)
    return read_csv(source, data, header_words)


def _drain(pipe: BinaryIO) -> BinaryIO:
    copy = io.BytesIO()
    while copy.tell() <= limits.MAX_TEXT_BYTES and (block := pipe.read(1 << 20)):
        copy.write(block)
    return copy


def _as_utf8(data: bytes) -> bytes:
    from bs4 import UnicodeDammit

    return (UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or "").encode()
