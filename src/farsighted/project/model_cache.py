"""What a project keeps in memory between calls: its snapshot, learners, index and models."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from farsighted import media
from farsighted.cluster import Cluster
from farsighted.errors import DamagedError, FarsightedError, InputError
from farsighted.pool.views import PartialView
from farsighted.project.records import Progress
from farsighted.project.snapshot import Snapshot
from farsighted.project.store import Store

if TYPE_CHECKING:
    from farsighted.project.learners import ClassVectors
    from farsighted.project.results.neighbours import Neighbours
    from farsighted.project.training import Trainer

_log = logging.getLogger(__name__)

# New vectors in a slow view cost the learner's set-up again, so they are made in lots: once this
# many labelled items, and this share of them, lack one. Each lot also takes in uncertain items.
_FEWEST_LACKING, _SHARE_LACKING = 16, 0.2
_UNCERTAIN_FOR_EACH_LABEL, _MOST_UNCERTAIN, _CANDIDATES = 3, 500, 50_000


class ModelCache:
    """Learning and searching each take turns, and neither holds up the store."""

    def __init__(self, store: Store, progress: Progress, cluster: Cluster | None) -> None:
        self._store, self.progress, self.cluster = store, progress, cluster
        self.embedder = media.Embedder(store.setting("kind"), store.setting("encoding"))
        self._loading, self._learning, self._searching = (threading.Lock() for _ in range(3))
        self._latest: Snapshot | None = None
        self._trainers: dict[bool, Trainer] = {}
        self._class_vectors: ClassVectors | None = None
        self._neighbours: Neighbours | None = None
        self._tried: set[int] = set()

    def close(self) -> None:
        self.embedder.close()

    def snapshot(self) -> Snapshot:
        with self._loading:
            if self._latest is None or not self._latest.will_do(self._store):
                self._latest = self._load()
            if not len(self._latest.keys):
                raise InputError("no item is embedded yet: wait for 'add', or run it again")
            return self._latest

    @contextmanager
    def learning(self, method: dict[str, Any] | None = None) -> Iterator[Trainer]:
        """A trainer that knows every label and class name so far, for one thread at a time."""
        with self._learning:
            trainer = self._trainer(method or {})
            if self._extend_slow_views(trainer):
                trainer = self._trainer(trainer.method)
            hunted = trainer.learner.hunted
            yield trainer
            if trainer.learner.hunted != hunted:  # Every process must predict alike.
                self._store.set(hunted=trainer.learner.hunted)

    @contextmanager
    def searching(self) -> Iterator[Neighbours]:
        from farsighted.project.results.neighbours import Neighbours

        with self._searching:
            snapshot = self.snapshot()
            if self._neighbours is None or self._neighbours.snapshot is not snapshot:
                self._neighbours = Neighbours(self._store, snapshot, self.embedder, self.cluster)
            yield self._neighbours

    def _trainer(self, method: dict[str, Any]) -> Trainer:
        """Keeps the default learner, and the last other one asked for."""
        from farsighted.project.learners import ClassVectors
        from farsighted.project.training import Trainer

        snapshot, trainer = self.snapshot(), self._trainers.get(bool(method))
        if trainer is None or trainer.snapshot is not snapshot or trainer.method != method:
            trainer = Trainer(self._store, snapshot, self.cluster, **method)
            self._trainers[bool(method)] = trainer
        if not method.get("kernel"):
            self._class_vectors = self._class_vectors or ClassVectors(self._store, self.embedder)
            self._class_vectors.describe(trainer.learner, snapshot, is_default=not method)
        trainer.learner.hunted = self._store.setting("hunted")
        trainer.catch_up()
        return trainer

    def _extend_slow_views(self, trainer: Trainer) -> bool:
        """In a large pool, embed the labelled and the most uncertain items with the slow model."""
        snapshot = trainer.snapshot
        gaps = [
            view.row_of < 0 for view in snapshot.views.values() if isinstance(view, PartialView)
        ]
        if not gaps:
            return False
        lacking = np.logical_or.reduce(gaps) & snapshot.usable
        lacking[snapshot.rows_among(self._tried)] = False
        labelled = snapshot.rows_among(
            key for key, agreed in trainer.consensus.items() if agreed.classes is not None
        )
        rows = labelled[lacking[labelled]]
        if len(rows) < max(_FEWEST_LACKING, _SHARE_LACKING * len(labelled)):
            return False
        from farsighted.project.ingest.embedding import complete_views

        lacking[labelled] = False
        others = np.random.default_rng(len(labelled)).permutation(np.flatnonzero(lacking))
        others = np.sort(others[:_CANDIDATES])
        count = min(_UNCERTAIN_FOR_EACH_LABEL * len(rows), _MOST_UNCERTAIN)
        uncertain = others[np.argsort(trainer.learner.predict_rows(others)[1])[:count]]
        keys = snapshot.keys[np.concatenate([rows, uncertain])].tolist()
        self._tried.update(keys)
        try:
            return complete_views(self._store, keys, self.progress, self.cluster) > 0
        except FarsightedError as error:
            _log.warning("The slow view is left as it is for now: %s", error)
            return False

    def _load(self) -> Snapshot:
        for _ in range(2):  # The file may only have been rewritten while it was read.
            with suppress(DamagedError):
                return Snapshot(self._store)
        from farsighted.project.ingest.adding import Ingest

        Ingest(self._store.folder, self.progress, self.cluster).repair()
        return Snapshot(self._store)
