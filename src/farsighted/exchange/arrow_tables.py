"""Parquet files and data frames as tables."""

import json
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from farsighted.exchange.raw_table import RawTable, check_shape

_BATCH_ROWS = 1024


def read_frame(source: str, frame: Any) -> RawTable:
    """Read a frame through the Arrow interface. Its rows are numbered from 0."""
    if hasattr(frame, "with_format"):  # Hugging Face's, whose own table ignores `select`.
        table, described = frame.with_format("arrow")[:], frame.features.arrow_schema
    else:
        table = pa.table(frame.to_frame() if hasattr(frame, "to_frame") else frame)
        described = table.schema
    check_shape(source, table.num_rows, table.num_columns)
    return _table(source, table.column_names, table.columns, described, range(table.num_rows))


def read_parquet(source: str, file: BinaryIO) -> RawTable:
    """Read a file. Each regular column of vectors becomes one block of float32."""
    import pyarrow.parquet as pq

    parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    facts, schema = parquet.metadata, parquet.schema_arrow
    groups = [facts.row_group(number) for number in range(facts.num_row_groups)]
    parts = [group.column(at) for group in groups for at in range(facts.num_columns)]
    check_shape(source, facts.num_rows, len(schema), sum(part.num_values for part in parts))
    blocks = {}
    for name in (field.name for field in schema if holds_floats(field.type)):
        # In small batches, as all at once takes several times the memory.
        batches = parquet.iter_batches(_BATCH_ROWS, columns=[name], use_threads=False)
        if (block := as_block((batch[0] for batch in batches), facts.num_rows)) is not None:
            blocks[name] = pa.FixedSizeListArray.from_arrays(block.ravel(), block.shape[1])
    rest = parquet.read([name for name in schema.names if name not in blocks])
    names, columns = [*rest.column_names, *blocks], [*rest.columns, *blocks.values()]
    return _table(source, names, columns, schema, range(1, facts.num_rows + 1))


def holds_floats(kind: Any) -> bool:
    """Whether this is the type of a column of vectors."""
    return hasattr(kind, "value_field") and pa.types.is_floating(kind.value_type)


def as_block(chunks: Any, n_rows: int) -> np.ndarray | None:
    """Arrow's lists of numbers as a matrix of float32, or None if they are irregular."""
    block, done = None, 0
    for lists in filter(len, chunks):
        shortest, longest = pc.min_max(pc.list_value_length(lists)).as_py().values()
        if block is None and longest and shortest == longest:
            block = np.empty((n_rows, longest), np.float32)
        if block is None or lists.null_count or not shortest == longest == block.shape[1]:
            return None
        values = lists.flatten().to_numpy(zero_copy_only=False)
        with np.errstate(over="ignore"):
            block[done : done + len(lists)] = values.reshape(len(lists), -1)
        done += len(lists)
    return block


def _table(source: str, names: list[str], columns: list[Any], schema: Any, rows: range) -> RawTable:
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = described.get("info", {}).get("features") or {}
    plain = [_plain(each, features.get(name)) for name, each in zip(names, columns, strict=True)]
    return RawTable(source, names, plain, rows)


def _plain(column: Any, feature: Any) -> Any:
    """A column without dictionary encoding, and a Hugging Face ClassLabel by its names."""
    if pa.types.is_dictionary(column.type):
        kind = column.type.value_type
        values = pa.large_string() if pa.types.is_string_view(kind) else kind
        column = column.cast(pa.dictionary(column.type.index_type, values)).cast(values)
    if pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())
    if pa.types.is_timestamp(column.type):  # Python's times have no nanoseconds.
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    if "_view" in str(column.type):  # Arrow cannot take rows of these, which Polars makes.
        column = column.to_pylist()
    feature = feature[0] if isinstance(feature, list) else feature
    feature = feature.get("feature", feature) if isinstance(feature, dict) else None
    if not isinstance(feature, dict) or feature.get("_type") != "ClassLabel":
        return column
    names = dict(enumerate(feature["names"])) | {-1: None}

    def named(cell: Any) -> Any:
        return list(map(named, cell)) if isinstance(cell, list) else names.get(cell, cell)

    return named(column.to_pylist())
