"""What every part of `Project` shares: its folder, its store and its model cache."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Self

from farsighted.project.records import Progress
from farsighted.project.store import Store

if TYPE_CHECKING:
    from farsighted.cluster import Cluster
    from farsighted.project.ingest.adding import Ingest
    from farsighted.project.model_cache import ModelCache


class ProjectBase(ABC):
    def __init__(
        self, path: str | Path, *, progress: Progress | None = None, cluster: Cluster | None = None
    ) -> None:
        self.path = Path(path).expanduser().resolve()
        self._progress = progress or (lambda stage, done, total: None)
        self._cluster = cluster
        self._opened: Store | None = None
        self._warm: ModelCache | None = None
        self._opening = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Project({str(self.path)!r})"

    def close(self) -> None:
        """Let go of the project's files. Nothing depends on it: labels are saved as they come."""
        with self._opening:
            if self._opened:
                self._opened.close()
            if self._warm:
                self._warm.close()
            self._opened = self._warm = None

    @abstractmethod
    def _labels_changed(self) -> None:
        """Bring the stored figures up to date. `BatchMethods` knows how."""

    def _ingest(self) -> Ingest:
        from farsighted.project.ingest.adding import Ingest

        return Ingest(self.path, self._progress, self._cluster)

    @property
    def kind(self) -> str:
        """What the items are: "image", "video", "text" or "vector"."""
        return str(self._store.setting("kind"))

    @property
    def multilabel(self) -> bool:
        return self._store.multilabel

    @property
    def cost_unit(self) -> str:
        return self._store.cost_unit

    @property
    def uid(self) -> str:
        """Tells this project from any other that is later served at the same address."""
        return str(self._store.setting("uid"))

    @property
    def revision(self) -> tuple:
        """Changes whenever items, answers or class names do."""
        return self._store.items.version, self._store.answers.version(), *self._store.classes.all()

    @property
    def _store(self) -> Store:
        with self._opening:
            self._opened = self._opened or Store(self.path)
            return self._opened

    @property
    def _models(self) -> ModelCache:
        from farsighted.project.model_cache import ModelCache

        with self._opening:
            self._warm = self._warm or ModelCache(self._store, self._progress, self._cluster)
            return self._warm
