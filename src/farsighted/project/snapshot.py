"""A project's embedded items at one moment, as arrays."""

import time
from collections.abc import Iterable
from typing import Any

import numpy as np

from farsighted import media
from farsighted.array_store import cached_arrays, checksum
from farsighted.errors import DamagedError
from farsighted.project.schema import stored_schema
from farsighted.project.store import Store
from farsighted.project.store.vector_file import VectorFile, rows_in, vector_files
from farsighted.project.where import Where, conditions, matching_keys

_SECONDS_FRESH_WHILE_EMBEDDING = 60


class Snapshot:
    """``views`` holds the vectors, and ``X`` the first view; all arrays have the same rows.

    A view is an array, a CSR matrix or a `PartialView`, and is left out until it is ready.
    A row that is not ``usable`` belongs to a missing file, or to no item at all. ``sequences``
    gives each row the key of its sequence's first item. ``idf`` weighs the words view.
    ``fingerprints`` has a text for each view, which changes whenever the view does.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._taken_at = store, time.monotonic()
        with store.transaction(write=False):
            self._state, self.schema = _state_of(store), stored_schema(store)
            files = vector_files(store)
        first = files[0] if files else VectorFile(store)
        self.items_version, self.file = self._state[0], first.name
        self.version = ":".join(map(str, self._state))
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
        self.idf: np.ndarray | None = None
        self.views: dict[str, Any] = {}
        self.fingerprints: dict[str, str] = {}
        for view, file in zip(self.schema.views, files, strict=True):
            if file.n_rows and first.n_rows:
                if file is first and not view.is_words:
                    vectors, order = file.read(), ""
                else:
                    row_of = rows_in(self.keys if file is first else file.owners(), self.keys)
                    read = self._read_words if view.is_words else self._read_dense
                    vectors, order = read(file, row_of), checksum(np.append(row_of, self.keys > 0))
                if vectors is not None:
                    self.views[view.name] = vectors
                    self.fingerprints[view.name] = file.fingerprint + order
        self.X = self.views[first.view] if self.views else first.read()
        if VectorFile(store).name != self.file:
            raise DamagedError("the embeddings were rewritten while being read: try again")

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
        if not conditions(where):
            return np.ones_like(self.usable)
        return matching_keys(self._store, where)[self.keys]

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

    def _read_dense(self, file: VectorFile, row_of: np.ndarray) -> Any:
        vectors = file.read()
        if (row_of < 0).all():
            return None
        if (row_of[self.keys > 0] < 0).any():
            from farsighted.pool.views import PartialView

            return PartialView(vectors, row_of)
        in_order = (row_of == np.arange(len(row_of))) | (self.keys == 0)
        if in_order.all() and len(vectors) >= len(row_of):
            return vectors[: len(row_of)]
        return vectors[row_of.clip(min=0)]

    def _read_words(self, file: VectorFile, row_of: np.ndarray) -> Any:
        from scipy.sparse import csr_matrix

        if (row_of[self.usable] < 0).any():
            return None

        def weigh() -> dict[str, np.ndarray]:
            counts = file.read()[row_of[row_of >= 0]]
            idf = media.fit_idf(counts)
            weighed = media.apply_idf(counts, idf)
            # A row with no item, or whose text is gone, is left empty.
            ends = weighed.indptr[np.append(0, np.cumsum(row_of >= 0))]
            return {"values": weighed.data, "columns": weighed.indices, "ends": ends, "idf": idf}

        stamp = [*self._state[:2], len(row_of), file.name, file.n_rows]
        words = cached_arrays(self._store.cache / "words", stamp, weigh)
        self.idf = words["idf"]
        parts = words["values"], words["columns"], words["ends"]
        return csr_matrix(parts, shape=(len(row_of), media.WORDS_WIDTH))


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
