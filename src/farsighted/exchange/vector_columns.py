"""Vectors in a table: a list in each cell, or a number in each of many columns."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa

from farsighted.exchange import notation, reading
from farsighted.exchange.arrow_tables import as_block, holds_floats
from farsighted.exchange.cells import name_key
from farsighted.exchange.raw_table import RawTable, check_shape

# The name of an id: "record_id" and "pubmedID", but not "humid".
ID_NAME = re.compile(r"(?i:(^|[\W_])(u?u?id|pmid)$|^id[\W_])|[a-z]I[Dd]$")

_LABEL_NAME = re.compile(r"(^|[\W_])labels?($|[\W_])", re.I)
_FEWEST_IN_EMBEDDING = 16  # So that x1, y1, x2, y2 beside a path are not taken for one.
_TOTALS = frozenset({"total", "totals", "grandtotal", "sum"})
_NOT_FEATURES = frozenset({"", "index", "unnamed0", "indexlevel0", "start", "end"})


def find_embedding(
    table: RawTable, free: list[str], chosen: str | None, usual: list[str | None]
) -> tuple[str | None, list[str]]:
    """A column of lists; or the prefix of numbered columns, and those; or None."""
    families, taken = _families(free), set(table.names).difference(free)
    for name in usual[:1] if chosen is None else [chosen]:
        if name is not None and name not in table.names and name_key(name) in families:
            return name, families[name_key(name)]
    if name := table.find(chosen, usual, taken):
        return name, []
    prefix = max(families, key=lambda each: len(families[each]), default="")
    fewest = 2 if prefix in reading.VECTORS else _FEWEST_IN_EMBEDDING
    return (prefix, families[prefix]) if len(families.get(prefix, ())) >= fewest else (None, [])


def find_features(table: RawTable, free: list[str], width: int | None) -> list[str]:
    """The columns of numbers, but for ids and labels. ``width`` is how many are expected."""
    names = [name for name in free if name_key(name) not in _NOT_FEATURES]
    family: list[str] = max(_families(names).values(), key=len, default=[])
    if len(names) == len(family) > 1 and width in (None, len(family)):
        return family
    if all(map(notation.numeral, table.names)):
        raise table.error("the first row holds numbers, not column names: add a header row")
    units = {name: unit for name in names if (unit := _unit(table.sample(name))) is not None}
    features = [name for name in units if not (ID_NAME.search(name) or _LABEL_NAME.search(name))]
    if len(plain := [name for name, unit in units.items() if not unit]) == width:
        features = plain  # As format 1 read them: with ids and labels, and without units.
    # By name, so that tables with their columns in another order give comparable vectors.
    is_fit = len(features) == width if width else len(features) > 1
    return sorted(features, key=name_key) if is_fit else []


def _families(names: list[str]) -> dict[str, list[str]]:
    """Numbered columns such as e0, e1, e2, by their prefix and in numeric order."""
    members = defaultdict(list)
    for name in names:
        if match := re.fullmatch(r"(\D*)(\d+)\]?", name):
            members[name_key(match[1])].append((int(match[2]), name))
    # Bare numbers that are out of order and leave gaps are a first row of data.
    bare = [number for number, _ in members.get("", ())]
    if bare and bare != sorted(set(bare)) and sorted(bare) != list(range(min(bare), max(bare) + 1)):
        del members[""]
    return {prefix: [name for _, name in sorted(each)] for prefix, each in members.items()}


def _unit(cells: list[Any]) -> str | None:
    """The unit of a column of numbers, "" for none, or None for another column.

    The majority decides, so that one faulty cell is reported and does not drop its column.
    """
    numerals = [each for cell in cells if (each := notation.numeral(str(cell)))]
    units = {each.unit for each in numerals} - {""}
    is_code = len(units) > 1 and sum(each.unit.isalpha() for each in numerals) > len(cells) / 2
    return max(units, default="") if 0 < len(cells) <= 2 * len(numerals) and not is_code else None


def read_vectors(table: RawTable, vector: str | None, features: tuple[str, ...]) -> np.ndarray:
    """The vectors as float32, from the ``features`` or else from the lists in ``vector``."""
    with np.errstate(over="ignore"):
        vectors = _from_columns(table, features) if features else _from_lists(table, vector or "")
    # A row's extremes show any NaN or infinity in it, without a mask of the whole matrix.
    is_finite = np.isfinite(vectors.min(axis=1)) & np.isfinite(vectors.max(axis=1))
    if not is_finite.all():
        index = int(np.argmin(is_finite))
        name = features[np.argmin(np.isfinite(vectors[index]))] if features else vector
        other = ", or set the column aside with --metadata-column" if vector is None else ""
        problem = f"{name!r} has a blank, NaN or infinity: repair or remove the row{other}"
        raise table.error(problem, index)
    if table.is_sheet and _ends_in_totals(table, vectors):
        raise table.error("this row holds the totals of the others: remove it", len(vectors) - 1)
    return vectors


def _ends_in_totals(table: RawTable, vectors: np.ndarray) -> bool:
    cells = (name_key(str(column[len(vectors) - 1])) for column in table.columns[:3])
    return not _TOTALS.isdisjoint(cells) and np.allclose(
        vectors[-1], vectors[:-1].sum(axis=0, dtype=float), rtol=1e-3, atol=0.01
    )


def _from_columns(table: RawTable, names: tuple[str, ...]) -> np.ndarray:
    if len(set(names)) < len(names):
        raise table.error("some columns of the vector share a name: rename them")
    vectors, mark = np.empty((len(table.rows), len(names)), np.float32), table.decimal_mark(names)
    for first in range(0, len(names), 16):  # Filling one column at a time wastes the cache.
        block = [table.numbers(name, mark, any_unit=True) for name in names[first : first + 16]]
        vectors[:, first : first + 16] = np.array(block, np.float32).T
    return vectors


def _from_lists(table: RawTable, name: str) -> np.ndarray:
    column = table.column(name)
    if isinstance(column, pa.FixedSizeListArray):  # One block, from Parquet.
        return np.asarray(column.flatten()).reshape(len(column), -1)
    chunks = column.chunks if holds_floats(getattr(column, "type", None)) else ()
    if (block := as_block(chunks, len(column))) is not None:
        return block
    vectors = np.empty((0, 0), np.float32)
    for index, cell in enumerate(column):
        try:
            vector = _parse_vector(cell)
        except (TypeError, ValueError, OverflowError) as error:
            problem = f"{name!r} is not a whole list of numbers: write it as in [0.1, 0.2, 0.3]"
            raise table.error(problem, index) from error
        if index == 0:
            check_shape(table.source, len(column), 1, len(column) * len(vector))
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
