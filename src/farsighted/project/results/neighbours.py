"""The items most like an item, a file or a phrase, through an index that is kept up by itself."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from farsighted import media
from farsighted.array_store import cached_arrays
from farsighted.cluster import Cluster
from farsighted.errors import DamagedError, InputError
from farsighted.pool.views import PartialView
from farsighted.project.results.table import Table
from farsighted.project.results.tables import item_table
from farsighted.project.schema import Schema, View
from farsighted.project.snapshot import Snapshot
from farsighted.project.store import Store
from farsighted.project.where import Where
from farsighted.search import SimilarityIndex
from farsighted.vectors import check_count, is_sparse, row_chunks, unit_rows

# Below this a scan takes a fraction of a second, and an index would not repay its building.
_ROWS_WORTH_INDEXING = 2_000_000
# The learned metric changes with every label, so it reorders a shortlist and needs no index.
_SHORTLIST = 5_000
_MOST_EMBEDDED_FOR_A_PHRASE = 100

Found = tuple[np.ndarray, np.ndarray]


def phrase_view(schema: Schema) -> View | None:
    """The first view that can embed words."""
    return next(
        (v for v in schema.views if v.model and media.can_embed_phrases(v.model, schema.kind)), None
    )


class Neighbours:
    """Search over one snapshot. Distances are by the first view, unless a metric is learned."""

    def __init__(
        self, store: Store, snapshot: Snapshot, embedder: media.Embedder, cluster: Cluster | None
    ) -> None:
        self._store, self.snapshot, self._schema = store, snapshot, snapshot.schema
        self._embedder, self._cluster = embedder, cluster

    def similar(
        self,
        query: str,
        k: int,
        seconds: float | None,
        where: Where,
        view_weights: Mapping[str, float] | None = None,
        is_phrase: bool = False,
    ) -> Table:
        """With ``view_weights``, the metric is learned in each of those views."""
        k = check_count(k, "k")
        exclude, first = ~(self.snapshot.usable & self.snapshot.mask(where)), self._schema.views[0]
        views = [first] if view_weights is None else self._complete_views()
        if is_phrase:
            vectors = self._embed_phrase(query, views)
        else:
            vectors = self._read_query(query, views, exclude)
        if first.name not in vectors:
            if view_weights is not None:
                raise InputError("a learned metric compares two pictures: give an id or a file")
            ((name, vector),) = vectors.items()
            distances, rows = self._search_other_view(name, vector, k, exclude)
        elif view_weights is None:
            distances, rows = self._search(vectors[first.name], k, seconds, exclude)
        else:
            _, rows = self._search(vectors[first.name], max(k, _SHORTLIST), seconds, exclude)
            distances, rows = _nearest(
                self._learned_distances(vectors, rows, view_weights), rows, k
            )
        keys = self.snapshot.keys[rows].tolist()
        return item_table(self._store, keys, {"distance": distances.astype(float).round(6)})

    def _complete_views(self) -> list[View]:
        ready = {n for n, view in self.snapshot.views.items() if not isinstance(view, PartialView)}
        return [view for view in self._schema.views if view.name in ready]

    def _read_query(self, text: str, views: list[View], exclude: np.ndarray) -> dict[str, Any]:
        """Its vector in each view, as a matrix of one row. An item excludes itself."""
        store, kind = self._store, self._schema.kind
        if store.item_of(text) or store.items.keys_of([text]):
            (row,) = self.snapshot.rows_of([store.find([text])[0].key])
            if row < 0:
                raise InputError(f"{text!r} is not embedded: see 'farsighted status'")
            exclude[row] = True
            if len(views) == 1:
                return {views[0].name: self.snapshot.X[[row]]}
            return {view.name: self.snapshot.views[view.name][[row]] for view in views}
        absent = f"the project has no item with the id {text!r}"
        if self._schema.width:
            raise InputError(absent)
        if os.path.isfile(text):  # noqa: PTH113 (Path raises on a phrase that is too long)
            content = media.Media(media.kind_of(text) or kind, path=str(Path(text).resolve()))
            if media.handler_for(content.kind).modality != media.handler_for(kind).modality:
                raise InputError(f"{text} is not of this project's kind ({kind})")
            batch = self._embedder.embed([content], [view.model for view in views if view.model])
            if batch.failures:
                raise InputError(f"cannot search for {text!r}: {batch.failures[0][1]}")
            return {
                v.name: v.weigh(X, self.snapshot.idf)
                for v, X in zip(views, batch.vectors, strict=True)
            }
        if media.kind_of(text):  # A mistyped id is not a description.
            raise InputError(f"{absent}, and there is no such file")
        return self._embed_phrase(text, views)

    def _embed_phrase(self, text: str, views: list[View]) -> dict[str, Any]:
        kind = self._schema.kind
        if not text.strip():
            raise InputError("there is nothing to search for: give a few words")
        if self._schema.width:
            raise InputError("vectors that you supplied cannot be searched by words: give an id")
        if (able := phrase_view(self._schema)) is None:
            raise InputError(
                f"{text!r} is no id or file, and none of the project's models reads words: "
                f"add its source again with --model {media.default_models(kind)[-1]}"
            )
        return {
            view.name: view.weigh(
                self._embedder.embed_phrases([text], view.model), self.snapshot.idf
            )
            for view in (views if able == views[0] else [able])
            if view.model and media.can_embed_phrases(view.model, kind)
        }

    def _search(self, vector: Any, k: int, seconds: float | None, exclude: np.ndarray) -> Found:
        if is_sparse(vector):
            rows = np.flatnonzero(~exclude)
            return _nearest(1 - (self.snapshot.X @ vector.T).toarray()[rows, 0], rows, k)
        if seconds is None and len(exclude) < _ROWS_WORTH_INDEXING:
            distances, rows = self._scan.search(vector, k, exclude=exclude)
        else:
            distances, rows = self._index.search(vector, k, seconds=seconds, exclude=exclude)
            if self._index.changed:
                with suppress(OSError):  # A full or read-only disk only slows the next search.
                    self._index.save(self._index_folder, vectors=False)
        return distances[0], rows[0]

    def _search_other_view(self, name: str, vector: Any, k: int, exclude: np.ndarray) -> Found:
        """Where the view lacks items, those likeliest to match are embedded for this search."""
        if (view := self.snapshot.views.get(name)) is None:
            raise InputError(f"searching by words needs {name}: wait for 'add', or run it again")
        if not isinstance(view, PartialView):
            rows = np.flatnonzero(~exclude)
            return _nearest(1 - _products(view, vector[0])[rows], rows, k)
        known = np.flatnonzero(view.row_of >= 0)
        cosines = _products(view.vectors, vector[0])[view.row_of[known]]
        # Ridge regression from the first view, on the items that have both.
        X = self.snapshot.X[known].astype(np.float64)
        X -= X.mean(axis=0)
        gram = X.T @ X
        weights = np.linalg.solve(
            gram + np.eye(len(gram)) * gram.trace() / len(gram), X.T @ cosines
        )
        others = np.flatnonzero((view.row_of < 0) & ~exclude)
        count = min(2 * k, _MOST_EMBEDDED_FOR_A_PHRASE)
        _, likely = _nearest(-_products(self.snapshot.X, weights)[others], others, count)
        items = self._store.find(map(self._store.key_of, self.snapshot.keys[likely].tolist()))
        contents = self._store.sources.media_of(items)
        likely = likely[np.array([content is not None for content in contents], dtype=bool)]
        rows, cosines = known[~exclude[known]], cosines[~exclude[known]]
        if len(likely):
            models = [one.model for one in self._schema.views if one.name == name and one.model]
            batch = self._embedder.embed([content for content in contents if content], models)
            if len(batch.positions):
                rows = np.append(rows, likely[batch.positions])
                cosines = np.append(cosines, batch.vectors[0] @ vector[0])
        return _nearest(1 - cosines, rows, k)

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

    def _learned_distances(
        self, vectors: Mapping[str, Any], rows: np.ndarray, weights: Mapping[str, float]
    ) -> np.ndarray:
        """ITML in each dense view and the cosine in words, mixed as the learner mixes them."""
        stamp = [self.snapshot.version, self._store.answers.version()]
        total, squares = sum(weights.get(name, 0) for name in vectors), np.zeros(len(rows))
        for number, (name, vector) in enumerate(vectors.items()):
            X = self.snapshot.views[name]
            if is_sparse(X):
                own = 2 - 2 * (X[rows] @ vector.T).toarray()[:, 0]
            else:
                folder, learn = self._store.cache / f"metric-{number}", partial(self._learn, X)
                components = cached_arrays(folder, [*stamp, name], learn)["components"]
                own = np.square((unit_rows(X[rows]) - unit_rows(vector)) @ components.T).sum(axis=1)
            if len(vectors) > 1:  # Each view has its own scale.
                own *= weights.get(name, 0) / (total or 1) / (own.mean() or 1)
            squares += own
        return np.sqrt(squares.clip(min=0))

    def _learn(self, X: np.ndarray) -> dict[str, np.ndarray]:
        from farsighted.similarity.itml import ITML

        consensus = self._store.answers.consensus()
        rows = self.snapshot.rows_among(k for k, v in consensus.items() if v.classes is not None)
        labels = [str(consensus[key].classes) for key in self.snapshot.keys[rows].tolist()]
        if not 1 < len(set(labels)) < len(labels):
            raise InputError(
                "a learned metric needs two classes, and two labels in one: label more"
            )
        metric = ITML(random_state=0).fit(unit_rows(X[rows]), labels)
        return {"components": metric.components_.astype(np.float32)}


def _products(X: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return np.concatenate([X[rows] @ vector.astype(np.float32) for rows in row_chunks(X)])


def _nearest(distances: np.ndarray, rows: np.ndarray, k: int) -> Found:
    kept = np.argpartition(distances, k)[:k] if k < len(rows) else np.arange(len(rows))
    kept = kept[np.lexsort((rows[kept], distances[kept]))]
    return distances[kept], rows[kept]
