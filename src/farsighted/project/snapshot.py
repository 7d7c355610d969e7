"""A project's embedded items at one moment, as arrays."""

import time
from collections.abc import Iterable

import numpy as np

from farsighted.array_store import cached_arrays
from farsighted.errors import DamagedError
from farsighted.project.store import Store
from farsighted.project.store.vector_file import VectorFile

_SECONDS_FRESH_WHILE_EMBEDDING = 60


class Snapshot:
    """``X`` holds the vectors; the other arrays have one entry for each of its rows.

    A row that is not ``usable`` belongs to a missing file, or to no item at all.
    """

    def __init__(self, store: Store) -> None:
        self.version = store.items.version
        self._taken_at = time.monotonic()
        vectors = VectorFile(store)
        self.X = vectors.read()
        self.file = vectors.name
        arrays = cached_arrays(
            store.cache / "items",
            [self.version, self.file, len(self.X)],
            lambda: _read_placements(store, len(self.X)),
        )
        if store.setting("vectors", {}).get("file") != self.file:
            raise DamagedError("the embeddings were rewritten while being read: try again")
        self.keys = arrays["keys"]
        self.costs = arrays["costs"]
        self.cost_given = arrays["cost_given"]
        self.usable = arrays["usable"]
        self._row_of_key = arrays["row_of_key"]

    def rows_of(self, keys: Iterable[int]) -> np.ndarray:
        """Each item's row, or -1 where it has none."""
        last = len(self._row_of_key) - 1
        return self._row_of_key[np.minimum(np.fromiter(keys, dtype=np.int64), last)]

    def rows_among(self, keys: Iterable[int]) -> np.ndarray:
        """The rows of those items that have one."""
        rows = self.rows_of(keys)
        return rows[rows >= 0]

    def will_do(self, store: Store) -> bool:
        """Whether to keep using it. A new one costs the learner's set-up again."""
        if store.items.version == self.version:
            return True
        return (
            time.monotonic() - self._taken_at < _SECONDS_FRESH_WHILE_EMBEDDING
            and len(self.X) < store.blocks.n_rows() < 1.2 * len(self.X)
            and store.items.counts()["pending"] > 0
        )


def _read_placements(store: Store, n_rows: int) -> dict[str, np.ndarray]:
    keys, costs = np.zeros(n_rows, dtype=np.int64), np.ones(n_rows)
    cost_given, usable = np.ones(n_rows, dtype=bool), np.zeros(n_rows, dtype=bool)
    for page in store.items.placements(n_rows):
        key, row, cost, given, missing = np.array(page).T
        rows = row.astype(np.int64)
        keys[rows], costs[rows], cost_given[rows], usable[rows] = key, cost, given, missing == 0
    # The spare last entry answers for items added since.
    row_of_key = np.full(keys.max(initial=0) + 2, -1, dtype=np.int64)
    row_of_key[keys] = np.arange(n_rows)
    return {
        "keys": keys,
        "costs": costs,
        "cost_given": cost_given,
        "usable": usable,
        "row_of_key": row_of_key,
    }
