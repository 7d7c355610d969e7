"""A project's embedded items at one moment, as arrays."""

import time
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from farsighted import media
from farsighted.array_store import cached_arrays
from farsighted.errors import DamagedError
from farsighted.project.schema import Schema, View
from farsighted.project.store import Store
from farsighted.project.store.vector_file import VectorFile, rows_in
from farsighted.project.where import Where, matching_keys

_SECONDS_FRESH_WHILE_EMBEDDING = 60


class Snapshot:
    """``views`` holds the vectors, and ``X`` the first view; all arrays have the same rows.

    A row that is not ``usable`` belongs to a missing file, or to no item at all. ``sequences``
    gives each row the key of its sequence's first item. ``idf`` weighs the words view.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._taken_at = store, time.monotonic()
        with store.transaction(write=False):
            self._state = _state_of(store)
            self.schema = Schema.of(store) or Schema(None)
            files = [VectorFile(store, view.name) for view in self.schema.views]
        first = files[0] if files else VectorFile(store)
        self.version, self.file = ":".join(map(str, self._state)), first.name
        self.items_version, self.X = self._state[0], first.read()
        arrays = cached_arrays(
            store.cache / "items",
            [self.items_version, self.file, first.n_rows, "sequences"],
            lambda: _read_placements(store, first.n_rows),
        )
        self.keys = arrays["keys"]
        self.costs = arrays["costs"]
        self.cost_given = arrays["cost_given"]
        self.usable = arrays["usable"]
        self.sequences = arrays["sequences"] if self.schema.has_sequences else None
        self._row_of_key = arrays["row_of_key"]
        self._others = [(file.read(), file.owners()) for file in files[1:]]
        if VectorFile(store).name != self.file:
            raise DamagedError("the embeddings were rewritten while being read: try again")
        if files and self.schema.views[0].is_words and first.n_rows:
            self.X = self.views[first.view]

    @property
    def views(self) -> dict[str, Any]:
        """By name, an array, a CSR matrix or a `PartialView`. One that is not ready is left out."""
        return self._views_and_idf[0]

    @property
    def idf(self) -> np.ndarray | None:
        return self._views_and_idf[1]

    def rows_of(self, keys: Iterable[int]) -> np.ndarray:
        """Each item's row, or -1 where it has none."""
        last = len(self._row_of_key) - 1
        keys = keys if isinstance(keys, np.ndarray) else np.fromiter(keys, dtype=np.int64)
        return self._row_of_key[np.minimum(keys, last)]

    def rows_among(self, keys: Iterable[int]) -> np.ndarray:
        """The rows of those items that have one."""
        rows = self.rows_of(keys)
        return rows[rows >= 0]

    def mask(self, where: Where) -> np.ndarray:
        """Which rows meet the conditions, whether or not they are usable."""
        return matching_keys(self._store, where)[self.keys] if where else np.ones_like(self.usable)

    def will_do(self, store: Store) -> bool:
        """Whether to keep using it. A new one costs the learner's set-up again."""
        now, then = _state_of(store), self._state
        if now == then:
            return True
        if now[1] != then[1] or time.monotonic() - self._taken_at > _SECONDS_FRESH_WHILE_EMBEDDING:
            return False
        n_rows = len(self.keys)
        return now[0] == then[0] or (
            n_rows < now[2] < 1.2 * n_rows and store.items.counts()["pending"] > 0
        )

    @cached_property
    def _views_and_idf(self) -> tuple[dict[str, Any], np.ndarray | None]:
        first, *others = self.schema.views
        views = {first.name: self.X}
        for view, (vectors, owners) in zip(others, self._others, strict=True):
            if (aligned := self._aligned(view, vectors, rows_in(owners, self.keys))) is not None:
                views[view.name] = aligned
        self._others = []
        words = next((v.name for v in self.schema.views if v.is_words and v.name in views), None)
        if words is None:
            return views, None
        counts = views[words]
        idf = media.fit_idf(counts if self.keys.all() else counts[self.keys > 0])
        return views | {words: media.apply_idf(counts, idf)}, idf

    def _aligned(self, view: View, vectors: Any, row_of: np.ndarray) -> Any:
        lacking = (row_of < 0) & (self.keys > 0)
        if (row_of < 0).all() or (view.is_words and (lacking & self.usable).any()):
            return None
        in_order = (row_of == np.arange(len(row_of))) | (self.keys == 0)
        if in_order.all() and vectors.shape[0] >= len(row_of):
            return vectors if vectors.shape[0] == len(row_of) else vectors[: len(row_of)]
        if view.is_words:
            counts = vectors[row_of.clip(min=0)]
            counts.data *= np.repeat(row_of >= 0, np.diff(counts.indptr))
            counts.eliminate_zeros()
            return counts
        if not lacking.any():
            return vectors[row_of.clip(min=0)]
        from farsighted.pool.views import PartialView

        return PartialView(vectors, row_of)


def _state_of(store: Store) -> tuple:
    with store.transaction(write=False):
        rows = [store.views.end(view)[0] for view in store.views.names()]
        return store.items.version, store.views.version, *(rows or [0])


def _read_placements(store: Store, n_rows: int) -> dict[str, np.ndarray]:
    keys, sequences = np.zeros((2, n_rows), dtype=np.int64)
    costs, cost_given, usable = np.ones(n_rows), np.ones(n_rows, bool), np.zeros(n_rows, bool)
    for page in store.items.placements(n_rows):
        key, row, cost, given, missing, sequence = np.array(page).T
        rows = row.astype(np.int64)
        keys[rows], costs[rows], cost_given[rows], usable[rows] = key, cost, given, missing == 0
        sequences[rows] = sequence
    return {
        "keys": keys,
        "costs": costs,
        "cost_given": cost_given,
        "usable": usable,
        "sequences": sequences,
        # The spare last entry answers for items added since.
        "row_of_key": rows_in(keys, np.arange(keys.max(initial=0) + 2)),
    }
