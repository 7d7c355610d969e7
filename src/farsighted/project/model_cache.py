"""What a project keeps in memory between calls: its snapshot, learners and index."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from farsighted.cluster import Cluster
from farsighted.errors import DamagedError, InputError
from farsighted.project.batches.selecting import Batcher, Order
from farsighted.project.records import Progress
from farsighted.project.snapshot import Snapshot
from farsighted.project.store import Store
from farsighted.project.store.reservations import Reservation
from farsighted.project.training import Trainer

if TYPE_CHECKING:
    from farsighted.project.results.neighbours import Neighbours


class ModelCache:
    """Learning and searching each take turns, and neither holds up the store."""

    def __init__(self, store: Store, progress: Progress, cluster: Cluster | None) -> None:
        self._store, self.progress, self.cluster = store, progress, cluster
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

    def score_audits(self) -> None:
        with self.learning():
            pass

    @contextmanager
    def learning(self, method: dict[str, Any] | None = None) -> Iterator[Trainer]:
        """A trainer that knows every label so far, for one thread at a time."""
        with self._learning:
            yield self._trainer(method or {})

    @contextmanager
    def searching(self) -> Iterator[Neighbours]:
        from farsighted.project.results.neighbours import Neighbours

        with self._searching:
            snapshot = self.snapshot()
            if self._neighbours is None or self._neighbours.snapshot is not snapshot:
                self._neighbours = Neighbours(self._store, snapshot, self.progress, self.cluster)
            yield self._neighbours

    def _trainer(self, method: dict[str, Any]) -> Trainer:
        """Keeps the default learner, and the last other one asked for."""
        snapshot, trainer = self.snapshot(), self._trainers.get(bool(method))
        if trainer is None or trainer.snapshot is not snapshot or trainer.method != method:
            trainer = Trainer(self._store, snapshot, self.cluster, **method)
            self._trainers[bool(method)] = trainer
        trainer.catch_up()
        return trainer

    def snapshot(self) -> Snapshot:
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

        Ingest(self._store.folder, self.progress, self.cluster).repair()
        return Snapshot(self._store)
