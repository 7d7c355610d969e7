"""Writing tables as CSV, JSON Lines or Parquet."""

import json
import math
import os
import re
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Literal

from farsighted.errors import InputError
from farsighted.exchange.cells import escape, guard, join_labels

TableFormat = Literal["csv", "jsonl", "parquet"]

_CHUNK_ROWS = 1 << 16
_SETS = (tuple, list, set, frozenset)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
# Matches in lines joined by newlines, if any of them needs more than copying into a CSV.
_MAY_NEED_CARE = re.compile(r"""[",;\t\r]|\n[\s'=+\-@\0]""")


def write_table(
    columns: Mapping[str, Sequence[Any]],
    destination: str | os.PathLike[str] | BinaryIO,
    format: TableFormat,
) -> None:
    """Write columns of text, numbers or sets of labels. None is blank.

    A file is replaced only once the new one is whole.
    """
    writers = {"csv": _write_csv, "jsonl": _write_json_lines, "parquet": _write_parquet}
    if format not in writers:
        raise InputError(f"there is no table format {format!r}: choose from {', '.join(writers)}")
    lists = {
        name: column.tolist() if hasattr(column, "tolist") else list(column)
        for name, column in columns.items()
    }
    if not isinstance(destination, str | os.PathLike):
        writers[format](lists, destination)
        return
    try:
        _replace(Path(destination), lambda file: writers[format](lists, file))
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"cannot write {destination} ({reason}): choose another place") from error


def _replace(path: Path, write: Callable[[BinaryIO], None]) -> None:
    if path.exists() and not path.is_file():  # A pipe or a device, such as /dev/stdout.
        with path.open("wb") as file:
            write(file)
        return
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            write(file)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _rows(
    columns: dict[str, list[Any]], spell: Callable[[list[Any]], list[str]]
) -> Iterator[Iterator[tuple[str, ...]]]:
    """Chunks of rows of spelt-out cells."""
    for start in range(0, max(map(len, columns.values()), default=0), _CHUNK_ROWS):
        cells = [spell(column[start : start + _CHUNK_ROWS]) for column in columns.values()]
        yield zip(*cells, strict=True)


def _write_csv(columns: dict[str, list[Any]], file: BinaryIO) -> None:
    file.write((",".join(_csv_cells(list(columns))) + "\n").encode())
    for rows in _rows(columns, _csv_cells):
        file.write(("\n".join(map(",".join, rows)) + "\n").encode())


def _csv_cells(values: list[Any]) -> list[str]:
    types = set(map(type, values))
    if types == {str}:
        joined = "\n" + "\n".join(values)
        is_plain = joined.count("\n") == len(values) and not _MAY_NEED_CARE.search(joined)
        if is_plain and escape(joined) == joined:
            return values
    if types <= {str, tuple, frozenset, type(None)}:  # Labels repeat: spell each once.
        spelt = {value: _csv_cell(value) for value in set(values)}
        return [spelt[value] for value in values]
    if _are_finite_numbers(values, types):
        return list(map(repr, values))
    return [_csv_cell(value) for value in values]


def _csv_cell(value: Any) -> str:
    if isinstance(value, _SETS):
        value = join_labels(_in_order(value))
    if not isinstance(value, str):
        value = _plain(value)
        return "" if value is None else str(value).lower()
    text = escape(guard(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _write_json_lines(columns: dict[str, list[Any]], file: BinaryIO) -> None:
    keys = [json.dumps(name, ensure_ascii=False).replace("%", "%%") for name in columns]
    line = "{" + ", ".join(f"{key}: %s" for key in keys) + "}\n"
    for rows in _rows(columns, _json_cells):
        file.write("".join([line % row for row in rows]).encode())


def _json_cells(values: list[Any]) -> list[str]:
    values = _plain_column(values)
    if list in set(map(type, values)):
        return [json.dumps(value, ensure_ascii=False) for value in values]
    # One call for the column. JSON text holds no raw newline, so that can part the cells.
    return json.dumps(values, ensure_ascii=False, separators=("\n", ":"))[1:-1].split("\n")


def _write_parquet(columns: dict[str, list[Any]], file: BinaryIO) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    arrays = {name: pa.array(_plain_column(column)) for name, column in columns.items()}
    text_types = {pa.null(): pa.string(), pa.list_(pa.null()): pa.list_(pa.string())}
    typed = {name: each.cast(text_types.get(each.type, each.type)) for name, each in arrays.items()}
    pq.write_table(pa.table(typed), file)


def _plain_column(values: list[Any]) -> list[Any]:
    types = set(map(type, values))
    if types == {str} and escape(joined := "\n".join(values)) == joined:
        return values
    if _are_finite_numbers(values, types):
        return values
    return [_plain(value) for value in values]


def _are_finite_numbers(values: list[Any], types: set[type]) -> bool:
    return types <= {int, float} and math.isfinite(sum(values))


def _plain(value: Any) -> Any:
    """A cell as a value that JSON and Arrow can hold."""
    if isinstance(value, str):
        return escape(value)
    if isinstance(value, _SETS):
        return [escape(label) for label in _in_order(value)]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _in_order(labels: Any) -> Sequence[str]:
    return sorted(labels) if isinstance(labels, set | frozenset) else labels
