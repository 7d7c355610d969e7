"""JSON and JSON Lines as tables."""

import json
import re
from array import array
from collections.abc import Iterator
from typing import Any

from farsighted.errors import InputError
from farsighted.exchange.raw_table import RawTable, check_shape

_SPACE = re.compile(r"\s*")
_SHORTEST_VECTOR = 16


def read_json(source: str, data: bytes) -> RawTable:
    """Read a list of objects, or objects one after another."""
    text = data.decode()
    columns: dict[str, list[Any]] = {}
    rows: list[int] = []
    row_word = "record" if data[:1000].lstrip().startswith(b"[") else "line"
    for row, record in _records(source, text):
        if not isinstance(record, dict):
            raise InputError(f'{source}, {row_word} {row}: expected an object such as {{"id": 1}}')
        for name, value in record.items():
            if name not in columns:
                check_shape(source, len(rows), len(columns) + 1)
            column = columns.setdefault(name, [])
            column.extend([None] * (len(rows) - len(column)))
            column.append(value)
        rows.append(row)
    check_shape(source, len(rows), len(columns))
    for column in columns.values():
        column.extend([None] * (len(rows) - len(column)))
    return RawTable(source, list(columns), list(columns.values()), rows, row_word=row_word)


def _records(source: str, text: str) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder(object_hook=_pack_vectors)
    line, start, end = 1, 0, 0
    while (following := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", start, following)
        start = following
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{source}, line {error.lineno}: broken JSON at column {error.colno} "
                f"({error.msg}): repair it, or export it again"
            ) from error
        yield from enumerate(value, 1) if isinstance(value, list) else [(line, value)]


def _pack_vectors(record: dict[str, Any]) -> dict[str, Any]:
    """Python's own numbers would take eight times the memory."""
    for name, value in record.items():
        if type(value) is list and len(value) >= _SHORTEST_VECTOR and type(value[0]) is float:
            try:
                record[name] = array("f", value)
            except (TypeError, OverflowError):
                continue
    return record
