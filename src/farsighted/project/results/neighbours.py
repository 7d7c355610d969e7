"""The items most like a query, through an index that the project keeps up by itself."""

import os
import shutil
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from farsighted import media
from farsighted.array_store import cached_arrays
from farsighted.cluster import Cluster
from farsighted.errors import DamagedError, InputError
from farsighted.project.records import Progress
from farsighted.project.results.table import Table
from farsighted.project.results.tables import make_table
from farsighted.project.schema import Space
from farsighted.project.snapshot import Snapshot
from farsighted.project.store import Store
from farsighted.search import SimilarityIndex
from farsighted.vectors import unit_rows

# Below this a scan takes a fraction of a second, and an index would not repay its building.
_ROWS_WORTH_INDEXING = 2_000_000
# The learned metric changes with every label, so it reorders a shortlist and needs no index.
_SHORTLIST = 5_000


class Neighbours:
    """Search over one snapshot."""

    def __init__(
        self, store: Store, snapshot: Snapshot, progress: Progress, cluster: Cluster | None
    ) -> None:
        self._store, self.snapshot = store, snapshot
        self._progress, self._cluster = progress, cluster

    def similar(self, query: str | Path, k: int, seconds: float | None, learned: bool) -> Table:
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}")
        vector, exclude = self._read_query(query)
        if learned:
            _, rows = self._search(vector, max(k, _SHORTLIST), seconds, exclude)
            distances, rows = self._reorder(vector, rows, k)
        else:
            distances, rows = self._search(vector, k, seconds, exclude)
        keys = self.snapshot.keys[rows].tolist()
        ids = self._store.items.ids_of(keys)
        distance = distances.astype(float).round(6).tolist()
        return make_table(
            self._store,
            {
                "id": [ids[key] for key in keys],
                "distance": distance,
                "key": list(map(self._store.key_of, keys)),
            },
        )

    def _read_query(self, query: str | Path) -> tuple[np.ndarray, np.ndarray]:
        """Its vector, and a mask of the rows that cannot be an answer."""
        exclude, text = ~self.snapshot.usable, str(query)
        if keys := self._store.items.keys_of([text]):
            (row,) = self.snapshot.rows_of(keys.values())
            if row < 0:
                raise InputError(f"{text!r} is not embedded: see 'farsighted status'")
            exclude[row] = True
            return self.snapshot.X[[row]], exclude
        space = Space.of(self._store)
        assert space is not None
        is_file = os.path.isfile(text)  # noqa: PTH113 (Path raises on a phrase that is too long)
        if space.model is None or not (is_file or space.kind == "text"):
            also = "" if space.model is None else ", and there is no such file"
            raise InputError(f"the project has no item with the id {text!r}{also}")
        if is_file:
            kind: Any = "text" if space.kind == "text" else media.kind_of(text) or "image"
            if (space.kind == "text") != (media.kind_of(text) == "text"):
                raise InputError(f"{text} is not of this project's kind ({space.kind})")
            content = media.Media(kind, path=str(Path(text).resolve()))
        else:
            content = media.Media("text", text=text)
        vectors, failures = space.embed_all([content], self._progress)
        if failures:
            raise InputError(f"cannot search for {text!r}: {failures[0]}")
        return vectors[0][None], exclude

    def _search(
        self, vector: np.ndarray, k: int, seconds: float | None, exclude: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        if seconds is None and len(exclude) < _ROWS_WORTH_INDEXING:
            distances, rows = self._scan.search(vector, k, exclude=exclude)
        else:
            distances, rows = self._index.search(vector, k, seconds=seconds, exclude=exclude)
            if self._index.changed:
                with suppress(OSError):  # A full or read-only disk only slows the next search.
                    self._index.save(self._index_folder, vectors=False)
        return distances[0], rows[0]

    @cached_property
    def _scan(self) -> SimilarityIndex:
        return SimilarityIndex(method="scan", cluster=self._cluster).fit(self.snapshot.X)

    @cached_property
    def _index(self) -> SimilarityIndex:
        try:
            return SimilarityIndex.load(self._index_folder, self.snapshot.X, cluster=self._cluster)
        except DamagedError:
            for stale in self._store.cache.glob("index-of-*"):
                shutil.rmtree(stale, ignore_errors=True)
            return SimilarityIndex(cluster=self._cluster).fit(self.snapshot.X)

    @property
    def _index_folder(self) -> Path:
        # An index holds for one vector file, which only ever grows.
        return self._store.cache / f"index-of-{self.snapshot.file}"

    def _reorder(
        self, vector: np.ndarray, rows: np.ndarray, k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        stamp = [self.snapshot.version, self._store.answers.version()]
        metric = cached_arrays(self._store.cache / "metric", stamp, self._learn_metric)
        offsets = unit_rows(self.snapshot.X[rows]) - unit_rows(vector)
        distances = np.linalg.norm(offsets @ metric["components"].T, axis=1)
        nearest = np.argsort(distances, kind="stable")[:k]
        return distances[nearest], rows[nearest]

    def _learn_metric(self) -> dict[str, np.ndarray]:
        from farsighted.similarity.itml import ITML

        consensus = self._store.answers.consensus()
        rows = self.snapshot.rows_among(k for k, v in consensus.items() if v.classes is not None)
        labels = [str(consensus[key].classes) for key in self.snapshot.keys[rows].tolist()]
        if not 1 < len(set(labels)) < len(labels):
            raise InputError(
                "a learned metric needs two classes, and two labels in one: label more"
            )
        metric = ITML(random_state=0).fit(unit_rows(self.snapshot.X[rows]), labels)
        return {"components": metric.components_.astype(np.float32)}
