"""Making the vectors that a project's items lack, decoding each item once for all its views."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice
from typing import Any

import numpy as np

from farsighted import media
from farsighted.cluster import Cluster
from farsighted.errors import InputError
from farsighted.project.records import Progress
from farsighted.project.schema import Schema, View, stored_schema
from farsighted.project.store import Store
from farsighted.project.store.database import UnwritableError
from farsighted.project.store.items import StoredItem
from farsighted.project.store.metadata import CAPTURED_AT
from farsighted.project.store.vector_file import VectorFile, vector_files

_log = logging.getLogger(__name__)

# In a larger pool, a slow view covers a sample and the labelled items.
MOST_EMBEDDED_IN_FULL = 20_000
SAMPLE = 5_000


@dataclass
class Embedding:
    """``source`` is the key of one that has just been listed: its unreadable files are retried."""

    store: Store
    progress: Progress
    cluster: Cluster | None = None
    source: int | None = None
    embedder: media.Embedder | None = None

    @property
    def _schema(self) -> Schema:
        return stored_schema(self.store)

    def forget_outdated(self) -> int:
        """Drop the vectors that an earlier release's preprocessing got wrong. Labels stay."""
        return sum(self._forget_outdated(v, v.model) for v in self._schema.views if v.model)

    def _forget_outdated(self, view: View, model: media.ModelSpec) -> int:
        """A vector that cannot be made again is kept, unless the whole view is obsolete."""
        if model.preprocessing == media.PREPROCESSING:
            return 0
        store, schema, sources = self.store, self._schema, self.store.sources.all()
        is_obsolete = view.is_obsolete(schema.kind)
        embedded = [
            i for i in store.items.all() if i.row is not None and (is_obsolete or not i.missing)
        ]
        for source in (
            sources[key] for key in {i.source for i in embedded if i.entry.path and not i.missing}
        ):
            if not (source.is_remote or os.path.exists(source.locate("."))):  # noqa: PTH110
                if not is_obsolete:
                    return 0
                raise InputError(
                    f"{model.name} now gives better vectors, so every item must be embedded again "
                    f"first, but {source.location} is out of reach: connect it, or use 'relocate'"
                )
        outdated = [
            item
            for item in embedded
            if media.is_outdated(model, sources[item.source].media_of(item.entry), schema.encoding)
        ]
        if not is_obsolete:
            outdated = [item for item, _ in self._within_reach(outdated)]
        if outdated:
            _log.info("%d item(s) are now read better, and will be embedded again.", len(outdated))
            # If the model will not load, that is found out while the old vectors are still here.
            trial = [item for item, _ in self._within_reach(outdated)[:1]]
            list(self._batches(trial, [view], "Loading the model"))
        current = view._replace(model=model._replace(preprocessing=media.PREPROCESSING))
        with store.transaction():
            VectorFile(store, view.name).forget([item.key for item in outdated])
            views = tuple(current if other == view else other for other in schema.views)
            replace(schema, views=views).save(store)
        return len(outdated)

    def embed_new_items(self, slow: Sequence[View] = ()) -> None:
        """Give the items with no row yet the quick views, and the ``slow`` ones due to them."""
        store, views = self.store, self._schema.views
        if not views or views[0].model is None:
            return
        quick = (views[0], *(view for view in views[1:] if view.is_words))
        failed = {id for source, id, _ in store.items.unreadable() if source != self.source}
        items = [item for item in store.items.unembedded() if item.id not in failed]
        if not items:
            return
        # Shuffled, so that what is ready at any moment is a fair sample to select from.
        items = [items[i] for i in np.random.default_rng(0).permutation(len(items))]
        pool = np.append(VectorFile(store).owners(), [item.key for item in items])
        lacking = {view: self._lacking(view, self._due(view, pool[pool > 0])) for view in slow}
        for others, group in _by_views(items, lacking):
            self._embed_first(group, (*quick, *others))

    def _embed_first(self, items: Sequence[StoredItem], views: Sequence[View]) -> None:
        store = self.store
        first, *others = (VectorFile(store, view.name) for view in views)
        for keys, batch, failures in self._batches(items, views, "Embedding"):
            store.items.mark_unreadable(failures)
            if keys:
                costs = np.round(batch.costs, 2).tolist()
                with first.appending(batch.vectors[0]) as rows:
                    store.items.place(zip(rows, costs, keys, strict=True))
                    self._keep_appearances(keys, batch)
                    _add(others, batch.vectors[1:], keys)

    def embed_slow_views(self, views: Sequence[View]) -> None:
        """Give these views to the items that have a row, are due them, and lack them."""
        keys = VectorFile(self.store).owners()
        due = {view: self._due(view, keys[keys > 0]) for view in views}
        made = self.complete(due)
        for view, wanted in due.items():
            if len(wanted) >= np.count_nonzero(keys) > MOST_EMBEDDED_IN_FULL and not view.is_words:
                VectorFile(self.store, view.name).sort(keys)  # Or each snapshot would copy it.
        if made:
            self.store.views.mark_changed()

    def _due(self, view: View, keys: np.ndarray) -> np.ndarray:
        """Every item in a small pool; in a large one, the labelled items and a sample."""
        is_small = self.store.items.counts()["items"] <= MOST_EMBEDDED_IN_FULL
        if is_small or self._schema.embed_all or view.is_words:
            return keys
        # An item's priority never changes, so a growing pool keeps most of its sample.
        priority = np.random.default_rng(0).random(keys.max(initial=0) + 1)[keys]
        labelled = keys[np.isin(keys, self.store.items.labelled_keys())]
        return np.concatenate([labelled, keys[np.argsort(priority)[:SAMPLE]]])

    def complete(self, wanted: Mapping[View, np.ndarray]) -> int:
        """Give each view, which is not the first, the vectors that it lacks for these keys."""
        lacking = {view: self._lacking(view, keys) for view, keys in wanted.items()}
        order = list(dict.fromkeys(key for keys in lacking.values() for key in keys))
        found = self.store.items.by_key(order)
        items = [found[key] for key in order if key in found and found[key].row is not None]
        made = 0
        for views, group in _by_views(items, lacking):
            files = [VectorFile(self.store, view.name) for view in views]
            stage = "Embedding with " + " and ".join(view.name for view in views)
            for keys, batch, _ in self._batches(group, views, stage):
                made += _add(files, batch.vectors, keys) if keys else 0
        return made

    def _lacking(self, view: View, keys: np.ndarray) -> list[int]:
        return keys[~np.isin(keys, VectorFile(self.store, view.name).owners())].tolist()

    def take_fingerprints(self) -> None:
        """Examine files that have none: those of format 1, and those beside supplied vectors."""
        if self._schema.kind == "vector":
            return
        items = list(self.store.items.without_fingerprints())
        if self._schema.width and len(items) > MOST_EMBEDDED_IN_FULL:
            labelled = set(self.store.items.labelled_keys())
            items = [item for item in items if item.key in labelled]
        for keys, batch, _ in self._batches(items, [], "Examining files"):
            self._keep_appearances(keys, batch)

    def read_capture_times(self) -> None:
        store = self.store
        if self._schema.kind in ("text", "vector"):
            return
        undated, done, total = store.items.undated(), 0, store.items.count_undated()
        with ThreadPoolExecutor(4) as threads:
            while some := list(islice(undated, 2048)):
                found = self._within_reach(some)
                keys = [item.key for item, _ in found]
                times = list(threads.map(capture_time, (content for _, content in found)))
                with store.transaction():
                    given = store.metadata.column(CAPTURED_AT, keys)
                    values = (old or new for old, new in zip(given, times, strict=True))
                    store.metadata.set(CAPTURED_AT, zip(keys, values, strict=True))
                    store.items.mark_dated(keys)
                self.progress("Reading capture times", done := done + len(some), total)

    def _keep_appearances(self, keys: list[int], batch: media.Embedded) -> None:
        if self._schema.kind == "text":  # A text that the store holds is known by its hash.
            items = self.store.items.by_key(keys)
            is_file = [items[key].entry.path is not None for key in keys]
        else:
            is_file = [True] * len(keys)
        found = zip(keys, batch.hashes, batch.fingerprints, strict=True)
        self.store.items.keep_appearances(
            [one for one, kept in zip(found, is_file, strict=True) if kept]
        )

    def _within_reach(self, items: Sequence[StoredItem]) -> list[tuple[StoredItem, media.Media]]:
        """Those whose content can be had, or whose failure is worth reporting."""
        return [
            (item, content)
            for item, content in zip(items, self.store.sources.media_of(items), strict=True)
            if content
            and (
                (item.source == self.source and not item.missing)
                or content.path is None
                or "://" in content.path
                or os.path.exists(content.path)  # noqa: PTH110 (Path is slow)
            )
        ]

    def _batches(
        self, items: Sequence[StoredItem], views: Sequence[View], stage: str
    ) -> Iterator[tuple[list[int], media.Embedded, list[tuple[int, str]]]]:
        """Each batch, with the keys of its successes and those of its failures."""
        found = self._within_reach(items)
        contents, models = [content for _, content in found], [v.model for v in views if v.model]
        if self.embedder and contents:
            batches: Iterable[media.Embedded] = [self.embedder.embed(contents, models)]
        else:
            batches = embed(contents, models, self._schema, self.progress, self.cluster, stage)
        for batch in batches:
            failures = [(found[i][0].key, reason) for i, reason in batch.failures]
            done = [found[i][0] for i in batch.positions.tolist()]
            same = [
                item.entry.size is None or item.entry.hash in (None, hash) or self._is_current(item)
                for item, hash in zip(done, batch.hashes, strict=True)
            ]
            if not all(same):
                failures += [
                    (item.key, "it changed while it was being read")
                    for item, kept in zip(done, same, strict=True)
                    if not kept
                ]
                batch = _only(batch, np.flatnonzero(same))
            yield [item.key for item, kept in zip(done, same, strict=True) if kept], batch, failures

    def _is_current(self, item: StoredItem) -> bool:
        return self.store.sources.media_of([item]) != [None]


def embed(
    contents: Sequence[media.Media],
    models: Sequence[media.ModelSpec],
    schema: Schema,
    progress: Progress,
    cluster: Cluster | None,
    stage: str = "Embedding",
) -> Iterator[media.Embedded]:
    """`media.embed`, with its progress reported."""
    if not contents:
        return
    progress(stage, done := 0, len(contents))
    for batch in media.embed(contents, models, cluster, encoding=schema.encoding):
        yield batch
        progress(stage, done := done + len(batch.positions) + len(batch.failures), len(contents))


def complete_views(
    store: Store,
    keys: Iterable[int],
    progress: Progress | None = None,
    cluster: Cluster | None = None,
    embedder: media.Embedder | None = None,
) -> int:
    """Compute these items' slow views, without waiting for `add`. Returns the vectors made.

    A view that `add` has not begun is left to it, and a read-only project is left as it is.
    """
    schema, wanted, made = Schema.of(store), np.fromiter(keys, np.int64), 0
    if schema is None or not (store.is_writable and os.access(store.folder, os.W_OK)):
        return 0
    job = Embedding(store, progress or (lambda *_: None), cluster, embedder=embedder)
    with suppress(UnwritableError):
        begun = (v for v in schema.views[1:] if not v.is_words and store.views.end(v.name)[0])
        made = job.complete(dict.fromkeys(begun, wanted))
        if made:
            store.views.mark_changed()
    return made


def tidy(store: Store, thorough: bool = False) -> int:
    """Drop every view's damaged and unused rows. Returns how many vectors were lost."""
    return sum(file.tidy(thorough) for file in vector_files(store))


def _by_views(
    items: Iterable[StoredItem], lacking: Mapping[View, list[int]]
) -> list[tuple[tuple[View, ...], list[StoredItem]]]:
    """The items, grouped by the views that they lack. Those that lack the most come first."""
    sets = {view: set(keys) for view, keys in lacking.items()}
    groups = defaultdict(list)
    for item in items:
        groups[tuple(view for view, keys in sets.items() if item.key in keys)].append(item)
    return sorted(groups.items(), key=lambda group: -len(group[0]))


def _add(files: Sequence[VectorFile], matrices: Sequence[Any], keys: list[int]) -> int:
    return sum(file.add(vectors, keys) for file, vectors in zip(files, matrices, strict=True))


def _only(batch: media.Embedded, kept: np.ndarray) -> media.Embedded:
    return batch._replace(
        positions=batch.positions[kept],
        vectors=tuple(vectors[kept] for vectors in batch.vectors),
        costs=batch.costs[kept],
        hashes=[batch.hashes[i] for i in kept],
        fingerprints=[batch.fingerprints[i] for i in kept],
    )


def capture_time(content: media.Media) -> str | None:
    """As ISO text. That of a clip is when it starts."""
    if (moment := media.capture_time(content.path or "")) is None:
        return None
    moment += timedelta(seconds=content.start or 0)
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds")
