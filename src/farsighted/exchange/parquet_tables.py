"""Parquet files as tables."""

from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from farsighted.exchange import limits
from farsighted.exchange.table import Table

_BATCH_ROWS = 1024


def read_parquet(source: str, file: BinaryIO) -> Table:
    """Read a file. Each regular column of vectors becomes one block of float32."""
    parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    facts, schema = parquet.metadata, parquet.schema_arrow
    groups = [facts.row_group(number) for number in range(facts.num_row_groups)]
    parts = [group.column(at) for group in groups for at in range(facts.num_columns)]
    limits.check_shape(source, facts.num_rows, len(schema), sum(part.num_values for part in parts))
    lists = (field.name for field in schema if _holds_float_lists(field.type))
    blocks = {name: block for name in lists if (block := _read_block(parquet, name))}
    rest = parquet.read([name for name in schema.names if name not in blocks])
    names, columns = [*rest.column_names, *blocks], [*rest.columns, *blocks.values()]
    return Table(source, names, columns, range(1, facts.num_rows + 1))


def _holds_float_lists(kind: Any) -> bool:
    return hasattr(kind, "value_field") and pa.types.is_floating(kind.value_type)


def _read_block(parquet: Any, name: str) -> Any:
    """Read in small batches, as all at once takes several times the memory. None if irregular."""
    block, done = None, 0
    for batch in parquet.iter_batches(_BATCH_ROWS, columns=[name], use_threads=False):
        lists = batch.column(0)
        shortest, longest = pc.min_max(pc.list_value_length(lists)).as_py().values()
        if block is None and longest and shortest == longest:
            block = np.empty((parquet.metadata.num_rows, longest), np.float32)
        if block is None or lists.null_count or not shortest == longest == block.shape[1]:
            return None
        values = lists.flatten().cast(pa.float32()).to_numpy(zero_copy_only=False)
        block[done : done + len(lists)] = values.reshape(len(lists), -1)
        done += len(lists)
    return None if block is None else pa.FixedSizeListArray.from_arrays(block.ravel(), longest)
