"""What a project keeps in memory between calls: its snapshot, learners and index."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock

from farsighted.cluster import Cluster
from farsighted.errors import DamagedError, InputError
from farsighted.project.batches.selecting import Batcher, Order
from farsighted.project.labels.classes import ClassNames
from farsighted.project.records import Progress
from farsighted.project.results.table import Table
from farsighted.project.results.tables import describe_items
from farsighted.project.snapshot import Snapshot
from farsighted.project.store import Store
from farsighted.project.store.reservations import Reservation
from farsighted.project.training import Trainer

if TYPE_CHECKING:
    from farsighted.project.results.neighbours import Neighbours


class ModelCache:
    """Learning and searching each take turns, and neither holds up the store."""

    def __init__(self, store: Store, progress: Progress, cluster: Cluster | None) -> None:
        self._store, self._progress, self._cluster = store, progress, cluster
        self._loading, self._learning, self._searching = (threading.Lock() for _ in range(3))
        self._latest: Snapshot | None = None
        self._trainers: dict[bool, Trainer] = {}
        self._neighbours: Neighbours | None = None

    def select(self, order: Order, method: dict[str, Any], hold: float) -> list[Reservation]:
        store = self._store
        # Two commands that choose at once would choose alike.
        with self._learning, FileLock(store.folder / "selecting.lock"):
            trainer = self._trainer(method)
            batcher = Batcher(store, trainer, order)
            batch = batcher.make()
            with store.transaction():
                # Items can be answered, or reserved by hand, while the batch is being chosen.
                reserved = set(store.reservations.active()) - set(batcher.out_before)
                taken = {
                    *store.answers.consensus(trainer.labels_version),
                    *(r.item for r in reserved),
                }
                batch = [held for held in batch if held.item not in taken]
                store.reservations.hold(batch, hold)
        return batch

    def predict(self, source: str | Path | None, ids: Iterable[str] | None) -> Table:
        from farsighted.project.results.predicting import predict_items, predict_source

        with self._learning:
            trainer = self._trainer({}).frozen()
        if source is None:
            return predict_items(self._store, trainer, ids, self._progress)
        return predict_source(self._store, trainer, source, self._progress)

    def held_out(self) -> tuple[list[str], list[str], np.ndarray]:
        with self._learning:
            trainer = self._trainer({})
            if not trainer.has_learned:
                return [], [], np.empty((0, 0))
            rows, probabilities = trainer.learner.held_out_proba()
            classes = ClassNames(self._store).decode(tuple(trainer.learner.classes_.tolist()))
        keys = trainer.snapshot.keys[rows].tolist()
        ids = self._store.items.ids_of(keys)
        return [ids[key] for key in keys], list(classes), probabilities

    def score_audits(self) -> None:
        with self._learning:
            self._trainer({})

    def labelled_data(self) -> tuple:
        store, snapshot = self._store, self._snapshot()
        labelled = [key for key, v in store.answers.consensus().items() if v.classes is not None]
        rows = snapshot.rows_among(sorted(labelled))
        keys = snapshot.keys[rows].tolist()
        items = describe_items(store, map(store.items.ids_of(keys).__getitem__, keys))
        as_label: Any = frozenset if store.multilabel else lambda labels: labels[0]
        return (
            [item.id for item in items],
            snapshot.X[rows],
            [as_label(item.labels) for item in items],
            snapshot.costs[rows],
            [item.media for item in items],
        )

    def similar(self, query: str | Path, k: int, seconds: float | None, learned: bool) -> Table:
        from farsighted.project.results.neighbours import Neighbours

        with self._searching:
            snapshot = self._snapshot()
            if self._neighbours is None or self._neighbours.snapshot is not snapshot:
                self._neighbours = Neighbours(self._store, snapshot, self._progress, self._cluster)
            return self._neighbours.similar(query, k, seconds, learned)

    def _trainer(self, method: dict[str, Any]) -> Trainer:
        """Keeps the default learner, and the last other one asked for."""
        snapshot, trainer = self._snapshot(), self._trainers.get(bool(method))
        if trainer is None or trainer.snapshot is not snapshot or trainer.method != method:
            trainer = Trainer(self._store, snapshot, self._cluster, **method)
            self._trainers[bool(method)] = trainer
        trainer.catch_up()
        return trainer

    def _snapshot(self) -> Snapshot:
        with self._loading:
            if self._latest is None or not self._latest.will_do(self._store):
                self._latest = self._load()
            if not len(self._latest.X):
                raise InputError("no item is embedded yet: wait for 'add', or run it again")
            return self._latest

    def _load(self) -> Snapshot:
        for _ in range(2):  # The file may only have been rewritten while it was read.
            with suppress(DamagedError):
                return Snapshot(self._store)
        from farsighted.project.ingest.adding import Ingest

        Ingest(self._store.folder, self._progress, self._cluster).repair()
        return Snapshot(self._store)
