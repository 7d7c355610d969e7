"""Writing tables as CSV, JSON Lines or Parquet."""

import codecs
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any, BinaryIO

from farsighted.errors import InputError
from farsighted.exchange import reading as usual
from farsighted.exchange.cells import escape, guard, join_labels, name_key

_IMPORTED = (
    *(*usual.IDS, *usual.KEYS, *usual.LABELS, *usual.SECONDS, *usual.ANNOTATORS, *usual.TIMES),
    *(*usual.SKIPS, "check", "confidence", "labelled_by", "cost", "suggestion"),
    *("annotation_id", "annotations", "predictions", "AssignmentStatus"),
)
_PREFIX = re.compile("^(input|answer|data)")  # What other tools put before a column's name.
_CHUNK_CELLS = 1 << 19
_SETS = (tuple, list, set, frozenset)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
# Matches in lines joined by newlines, if any of them needs more than copying into a CSV.
_MAY_NEED_CARE = re.compile(r"""[",;\t\r]|\n[\s'=+\-@\0]""")


def write_table(
    columns: Mapping[str, Any], destination: str | os.PathLike[str] | BinaryIO, format: str
) -> None:
    """Write columns (lists, or NumPy or Arrow arrays) of text, numbers or sets of labels."""
    writers = {"csv": _write_csv, "jsonl": _write_json_lines, "parquet": _write_parquet}
    if format not in writers:
        raise InputError(f"there is no table format {format!r}: choose from {', '.join(writers)}")
    if not isinstance(destination, str | os.PathLike):
        writers[format](columns, destination)
        return
    # Without a byte-order mark, Excel reads UTF-8 in the system's own encoding.
    mark = codecs.BOM_UTF8 if format == "csv" and not _is_stream(Path(destination)) else b""
    with replace_file(destination) as file:
        file.write(mark)
        writers[format](columns, file)


@contextmanager
def replace_file(destination: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of an old one only once it is whole and on disk."""
    try:
        if _is_stream(path := Path(destination)):
            with path.open("wb") as file:
                yield file
            return
        path = path.resolve()
        draft = path.with_name(f".{os.urandom(16).hex()}.part")
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                draft.chmod(path.stat().st_mode)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"cannot write {destination} ({reason}): choose another place") from error


def _is_stream(path: Path) -> bool:
    return path == Path("/dev/stdout") or (path.exists() and not path.is_file())


def metadata_columns(metadata: Mapping[str, Any], taken: Iterable[str] = ()) -> dict[str, Any]:
    """Metadata under headings that are not ``taken``, and that an import does not read."""
    reserved = {name_key(name) for name in (*_IMPORTED, *taken)}
    prefixed = reserved | {name_key(name) for name in (*usual.PATHS, *usual.URLS)}
    columns: dict[str, Any] = {}
    for name, values in metadata.items():
        heading = name
        key = name_key(name)
        if key in reserved or (_PREFIX.match(key) and _PREFIX.sub("", key) in prefixed):
            while heading in metadata or heading in columns:
                heading = f"meta.{heading}"
        columns[heading] = values
    return columns


def as_list(column: Any) -> list[Any]:
    """A column as Python values, with sets of labels as tuples."""
    kind = getattr(column, "type", None)
    if hasattr(kind, "index_type"):  # Arrow reads a dictionary's values one at a time.
        chunks = getattr(column, "chunks", [column])
        return [cell for each in chunks for cell in as_list(each.dictionary.take(each.indices))]
    if hasattr(kind, "value_field"):
        return [cell if cell is None else tuple(cell) for cell in column.to_pylist()]
    if kind is not None:
        return list(column.to_pylist())
    return column if type(column) is list else list(getattr(column, "tolist", lambda: column)())


def as_arrow(columns: Mapping[str, Any]) -> Any:
    """Columns as an Arrow table, with null for NaN."""
    import pyarrow as pa

    text_types = {pa.null(): pa.string(), pa.list_(pa.null()): pa.list_(pa.string())}
    arrays = {}
    for name, column in columns.items():
        if (array := _numbers(column)) is None:
            values = _plain_column(as_list(column))
            try:
                array = pa.array(values)
            except (pa.ArrowException, OverflowError):  # Two sources gave it different types.
                array = pa.array([value if value is None else str(value) for value in values])
        arrays[escape(name)] = array.cast(text_types.get(array.type, array.type))
    return pa.table(arrays)


def _numbers(column: Any) -> Any:
    """A NumPy or Arrow column of numbers in Arrow, with null where not finite. Otherwise None."""
    if not (
        hasattr(column, "type") or getattr(getattr(column, "dtype", None), "kind", "O") in "iuf"
    ):
        return None
    import pyarrow as pa
    import pyarrow.compute as pc

    array = column if hasattr(column, "type") else pa.array(column)
    if pa.types.is_floating(array.type):
        return pc.if_else(pc.is_finite(array), array, None)
    return array if pa.types.is_integer(array.type) else None


def _rows(
    columns: Mapping[str, Any], spell: Callable[[list[Any]], list[str]], blank: str
) -> Iterator[Iterator[tuple[str, ...]]]:
    """Chunks of rows of spelt-out cells."""

    def cells(column: Any) -> list[str]:
        if (numbers := _numbers(column)) is None:
            return spell(as_list(column))
        import pyarrow.compute as pc

        texts = numbers.cast("string")
        if str(numbers.type) in ("float", "double"):  # So that 1.0 reads back as a float.
            texts = pc.replace_substring_regex(texts, r"^(-?\d+)$", r"\1.0")
        return list(texts.fill_null(blank).to_pylist())

    step = max(1, _CHUNK_CELLS // max(1, len(columns)))
    for start in range(0, max(map(len, columns.values()), default=0), step):
        yield zip(*(cells(each[start : start + step]) for each in columns.values()), strict=True)


def _write_csv(columns: Mapping[str, Any], file: BinaryIO) -> None:
    file.write((",".join(_csv_cells(list(columns))) + "\n").encode())
    for rows in _rows(columns, _csv_cells, ""):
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
        return ["" if value is None else repr(value) for value in values]
    return [_csv_cell(value) for value in values]


def _csv_cell(value: Any) -> str:
    if isinstance(value, _SETS):
        value = join_labels(_in_order(value))
    if not isinstance(value, str):
        value = _plain(value)
        return "" if value is None else str(value).lower() if type(value) is bool else str(value)
    text = escape(guard(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _write_json_lines(columns: Mapping[str, Any], file: BinaryIO) -> None:
    keys = [json.dumps(escape(name), ensure_ascii=False).replace("%", "%%") for name in columns]
    line = "{" + ", ".join(f"{key}: %s" for key in keys) + "}\n"
    for rows in _rows(columns, _json_cells, "null"):
        file.write("".join([line % row for row in rows]).encode())


def _json_cells(values: list[Any]) -> list[str]:
    values = _plain_column(values)
    if list in set(map(type, values)):
        return [json.dumps(value, ensure_ascii=False) for value in values]
    # One call for the column. JSON text holds no raw newline, so that can part the cells.
    return json.dumps(values, ensure_ascii=False, separators=("\n", ":"))[1:-1].split("\n")


def _write_parquet(columns: Mapping[str, Any], file: BinaryIO) -> None:
    import pyarrow.parquet as pq

    pq.write_table(as_arrow(columns), file)


def _plain_column(values: list[Any]) -> list[Any]:
    types = set(map(type, values))
    if types <= {str, type(None)} and escape(joined := "\n".join(filter(None, values))) == joined:
        return values
    if _are_finite_numbers(values, types):
        return values
    return [_plain(value) for value in values]


def _are_finite_numbers(values: list[Any], types: set[type]) -> bool:
    return types <= {int, float, type(None)} and math.isfinite(sum(filter(None, values)))


def _plain(value: Any) -> Any:
    """A cell as a value that JSON and Arrow can hold."""
    if isinstance(value, str):
        return escape(value)
    if isinstance(value, _SETS):
        return [escape(label) for label in _in_order(value)]
    if isinstance(value, date):
        return value.isoformat()
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _in_order(labels: Any) -> Sequence[str]:
    return sorted(labels) if isinstance(labels, set | frozenset) else labels
