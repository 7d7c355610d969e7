"""Tables of items: paths, texts or vectors, with optional ids, costs and labels."""

import math
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from farsighted.exchange import column_names as usual
from farsighted.exchange.table import Table
from farsighted.exchange.table_reading import read_table

if TYPE_CHECKING:
    import numpy as np


class ItemTable(NamedTuple):
    """A table's columns, each None if absent. ``rows`` holds the file's row numbers."""

    ids: list[str] | None
    paths: list[str] | None
    texts: list[str] | None  # "" where blank
    vectors: "np.ndarray | None"
    costs: "np.ndarray | None"  # NaN where blank
    labels: list[tuple[str, ...] | None] | None
    rows: Sequence[int]


def read_items(
    path: str | os.PathLike[str],
    *,
    id_column: str | None = None,
    path_column: str | None = None,
    text_column: str | None = None,
    vector_column: str | None = None,
    cost_column: str | None = None,
    label_column: str | None = None,
    multilabel: bool = False,
) -> ItemTable:
    """Read a table of items. Columns that are not named are found by their usual names."""
    from farsighted.exchange.vector_columns import read_vectors

    chosen = [id_column, path_column, text_column, vector_column, cost_column, label_column]
    words = [*usual.IDS, *usual.PATHS, *usual.TEXTS, *usual.VECTORS, *usual.COSTS, *usual.LABELS]
    table = read_table(path, [*chosen, *words])
    if not table.rows:
        raise table.error("there are no rows under the header: add some items")

    def find(choice: str | None, names: Sequence[str]) -> str | None:
        found = table.find(choice, names)
        return None if choice is None and found in chosen else found

    ids = find(id_column, usual.IDS)
    texts = None if path_column and not text_column else find(text_column, usual.TEXTS)
    paths = None if text_column and not path_column else find(path_column, usual.PATHS)
    costs = find(cost_column, usual.COSTS)
    labels = find(label_column, usual.LABELS)
    has_content = paths is not None or texts is not None
    vectors = read_vectors(table, vector_column, {ids, texts, paths, costs, labels}, has_content)
    if vectors is None and not has_content:
        raise table.error(
            f"no column of paths, text or vectors is among {table.listing()}: "
            "name one with --path-column, --text-column or --vector-column"
        )
    return ItemTable(
        None if ids is None else _read_ids(table, ids),
        None if paths is None else [each.replace("\\", "/") for each in _filled(table, paths)],
        None if texts is None else [text or "" for text in table.texts(texts)],
        vectors,
        None if costs is None else _read_costs(table, costs),
        None if labels is None else table.labels(labels, multilabel),
        table.rows,
    )


def _filled(table: Table, name: str) -> list[str]:
    texts = table.texts(name)
    if None in texts:
        raise table.error(f"{name!r} is blank: fill it in, or remove the row", texts.index(None))
    return texts  # type: ignore[return-value]


def _read_ids(table: Table, name: str) -> list[str]:
    ids = _filled(table, name)
    if len(set(ids)) < len(ids):
        first: dict[str, int] = {}
        for index, each in enumerate(ids):
            if first.setdefault(each, index) != index:
                raise table.error(
                    f"the id {each!r} is also in {table.place(first[each])}: make ids unique",
                    index,
                )
    return ids


def _read_costs(table: Table, name: str) -> "np.ndarray":
    import numpy as np

    costs = np.array(table.numbers(name))
    for index in np.flatnonzero((costs <= 0) | (costs == math.inf))[:1].tolist():
        raise table.error(f"{name!r} is {costs[index]:g}: give seconds above zero, or none", index)
    return costs
