"""Vectors in a table: a list in each cell, or a number in each of many columns."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from farsighted.exchange import column_names as usual
from farsighted.exchange import limits
from farsighted.exchange.table import Table, name_key

_FEWEST_BESIDE_CONTENT = 16  # So that x1, y1, x2, y2 beside a path are not taken for a vector.
_BARE_VECTORS = (*usual.VECTORS, "features")  # Beside a text, "features" may be words.
_TOTALS = frozenset({"total", "totals", "grandtotal", "sum"})
_NOT_FEATURES = frozenset({"", "index", "unnamed0", "indexlevel0", "start", "end"})


def read_vectors(
    table: Table, chosen: str | None, taken: set[str | None], has_content: bool
) -> np.ndarray | None:
    """The table's vectors as float32, or None. ``chosen`` names a column, or a family's prefix."""
    free = [name for name in table.names if name not in taken]
    families = _families(free)
    with np.errstate(over="ignore"):
        if chosen is not None and chosen not in table.names and name_key(chosen) in families:
            vectors = _from_columns(table, families[name_key(chosen)])
        elif name := table.find(chosen, usual.VECTORS if has_content else _BARE_VECTORS):
            vectors = _from_lists(table, name)
        elif names := _feature_columns(table, free, families, has_content):
            vectors = _from_columns(table, names)
        else:
            return None
    # A row's extremes show any NaN or infinity in it, without a mask of the whole matrix.
    is_finite = np.isfinite(vectors.min(axis=1)) & np.isfinite(vectors.max(axis=1))
    if not is_finite.all():
        problem = "the vector has a blank, NaN or infinity: repair or remove the row"
        raise table.error(problem, int(np.argmin(is_finite)))
    if table.is_sheet and _ends_in_totals(table, vectors):
        raise table.error("this row holds the totals of the others: remove it", len(vectors) - 1)
    return vectors


def _ends_in_totals(table: Table, vectors: np.ndarray) -> bool:
    cells = (name_key(str(column[len(vectors) - 1])) for column in table.columns[:3])
    return not _TOTALS.isdisjoint(cells) and np.allclose(
        vectors[-1], vectors[:-1].sum(axis=0, dtype=float), rtol=1e-3, atol=0.01
    )


def _families(names: list[str]) -> dict[str, list[str]]:
    """Numbered columns such as e0, e1, e2, by their prefix and in numeric order."""
    members = defaultdict(list)
    for name in names:
        if match := re.fullmatch(r"(\D*)(\d+)\]?", name):
            members[name_key(match[1])].append((int(match[2]), name))
    return {prefix: [name for _, name in sorted(each)] for prefix, each in members.items()}


def _feature_columns(
    table: Table, free: list[str], families: dict[str, list[str]], has_content: bool
) -> list[str]:
    largest: list[str] = max(families.values(), key=len, default=[])
    if len(largest) >= _FEWEST_BESIDE_CONTENT or (
        len(largest) > 1 and name_key(largest[0]).rstrip("0123456789") in usual.VECTORS
    ):
        return largest
    if has_content:
        return []
    names = [name for name in free if name_key(name) not in _NOT_FEATURES]
    if len(names) == len(largest) > 1:
        return largest
    if all(map(_is_number, table.names)):
        raise table.error("the first row holds numbers, not column names: add a header row")
    numeric = [name for name in names if _holds_numbers(table.column(name))]
    # By name, so that tables with their columns in another order give comparable vectors.
    return sorted(numeric, key=name_key) if len(numeric) > 1 else []


def _holds_numbers(column: Any) -> bool:
    """Judged by the majority, so that one faulty cell is reported and does not drop its column."""
    head = column[:100] if isinstance(column, list) else column[:100].to_pylist()
    filled = [cell for cell in head if cell not in (None, "")]
    return bool(filled) and 2 * sum(map(_is_number, filled)) >= len(filled)


def _is_number(cell: Any) -> bool:
    return bool(re.fullmatch(r"\s*[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)?\s*", str(cell), re.I))


def _from_columns(table: Table, names: list[str]) -> np.ndarray:
    if len(set(names)) < len(names):
        raise table.error("some columns of the vector share a name: rename them")
    vectors = np.empty((len(table.rows), len(names)), np.float32)
    for first in range(0, len(names), 16):  # Filling one column at a time wastes the cache.
        block = [_numbers(table, name) for name in names[first : first + 16]]
        vectors[:, first : first + 16] = np.array(block, np.float32).T
    return vectors


def _numbers(table: Table, name: str) -> Any:
    column = table.column(name)
    if not isinstance(column, list):
        import pyarrow as pa
        import pyarrow.compute as pc

        try:
            if table.delimiter == ";":
                column = pc.replace_substring(column, ",", ".")
            return column.cast(pa.float32(), safe=False).to_numpy()
        except pa.ArrowException:  # The slow way reads other spellings, or names the row.
            pass
    return table.numbers(name)


def _from_lists(table: Table, name: str) -> np.ndarray:
    column = table.column(name)
    if hasattr(column, "values"):  # One block, from Parquet.
        return np.asarray(column.values).reshape(len(column), -1)
    vectors = np.empty((0, 0), np.float32)
    for index, cell in enumerate(column):
        try:
            vector = _parse_vector(cell)
        except (TypeError, ValueError, OverflowError) as error:
            problem = f"{name!r} is not a whole list of numbers: write it as in [0.1, 0.2, 0.3]"
            raise table.error(problem, index) from error
        if index == 0:
            limits.check_shape(table.source, len(column), 1, len(column) * len(vector))
            vectors = np.empty((len(column), len(vector)), np.float32)
        if len(vector) != vectors.shape[1]:
            raise table.error(
                f"{name!r} has {len(vector)} numbers, but {vectors.shape[1]} in {table.place(0)}: "
                "give vectors of one length",
                index,
            )
        vectors[index] = vector
    return vectors


def _parse_vector(cell: Any) -> np.ndarray:
    if hasattr(cell, "as_py"):  # Arrow's lists reach NumPy quicker than they reach Python.
        cell = cell.values if hasattr(cell, "values") else cell.as_py()
    if isinstance(cell, str):  # JSON, or the way that NumPy or PostgreSQL prints an array.
        inside = cell.strip().strip("[](){}")
        cell = inside.split("," if "," in inside else None)
    vector = np.array(cell, np.float32)
    if vector.ndim != 1 or not vector.size:
        raise ValueError("not a vector")
    return vector
