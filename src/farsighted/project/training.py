"""Keeping an `ActiveLearner` in step with the label log."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from typing import Any, Self

import numpy as np

from farsighted.cluster import Cluster
from farsighted.project.consensus import ClassKeys, Consensus
from farsighted.project.learners import make_learner
from farsighted.project.snapshot import Snapshot
from farsighted.project.store import Store
from farsighted.project.store.database import UnwritableError

_SLIGHT_CHANGE = 0.03


class Trainer:
    """One learner over one snapshot. Its classes are the store's class keys."""

    def __init__(
        self, store: Store, snapshot: Snapshot, cluster: Cluster | None, **method: Any
    ) -> None:
        self._store, self.snapshot, self.cluster, self.method = store, snapshot, cluster, method
        self._multilabel = store.multilabel
        self.learner = make_learner(store, snapshot, cluster, **method)
        self.consensus: dict[int, Consensus] = {}
        self.labels_version = 0

    @property
    def has_learned(self) -> bool:
        return self.learner.can_predict

    def catch_up(self) -> None:
        """Teach what is new. An audit item is scored before it is taught."""
        answers = self._store.answers
        with self._store.transaction(write=False):
            last, changes = answers.version(), answers.consensus(self.labels_version)
            # Accuracy is that of the model that predicts.
            audits = [] if self.method else self._store.audits.unscored()
        self.consensus |= changes
        # Where all the changes together would hardly move the model, one training is enough.
        is_slight = len(changes) < _SLIGHT_CHANGE * len(self.consensus)
        held_back = list(changes) if is_slight else self._with_companions(audits, changes)
        if audits:
            waiting = changes.keys() & set(held_back)
            self._teach({key: agreed for key, agreed in changes.items() if key not in waiting})
            self._score(audits, untaught=len(waiting))
        # Every process must teach in the log's order, to have the same model.
        self._teach(changes)
        self.labels_version = last

    def note_view_weights(self) -> None:
        """Store them, so that `status` only has to read them."""
        if self.has_learned and not self.method and len(self.snapshot.views) > 1:
            weights = self.learner.view_weights_
            if weights != self._store.setting("view_weights"):
                with suppress(UnwritableError):
                    self._store.set(view_weights=weights)

    def frozen(self) -> Self:
        """A copy that predicts as this one does now, so that a long pass holds up no teaching."""
        if self.has_learned:
            self.learner.predict_rows([])  # Trains the model, which the copy then shares.
        self.note_view_weights()
        twin = copy(self)
        twin.learner, twin.consensus = copy(self.learner), dict(self.consensus)
        return twin

    def predict(self, rows: np.ndarray, exact: bool = False) -> tuple[list[ClassKeys], np.ndarray]:
        labels, confidence = self.learner.predict_rows(rows, exact)
        return self.as_keys(labels), confidence

    def as_keys(self, labels: np.ndarray | list) -> list[ClassKeys]:
        if self._multilabel:
            return [tuple(sorted(label)) for label in labels]
        return [(label,) for label in np.asarray(labels).tolist()]

    def _teach(self, changes: Mapping[int, Consensus]) -> None:
        rows, labels, seconds, annotators, withdrawn = [], [], [], [], []
        for row, agreed in zip(
            self.snapshot.rows_of(changes).tolist(), changes.values(), strict=True
        ):
            if row < 0:
                continue
            if agreed.classes is None:
                withdrawn.append(row)
                continue
            rows.append(row)
            labels.append(set(agreed.classes) if self._multilabel else agreed.classes[0])
            seconds.append(agreed.seconds or None)
            annotators.append(agreed.annotator or None)
        if withdrawn:
            self.learner.forget(withdrawn)
        if rows:
            self.learner.teach(rows, labels, seconds=seconds, annotator=annotators)

    def _score(self, audits: list[int], untaught: int) -> None:
        predictions: dict[int, ClassKeys | None] = dict.fromkeys(audits)
        if self.has_learned:
            rows = self.snapshot.rows_among(audits)
            keys = self.snapshot.keys[rows].tolist()
            predictions.update(zip(keys, self.predict(rows)[0], strict=True))
        labelled = sum(agreed.classes is not None for agreed in self.consensus.values())
        with suppress(UnwritableError):
            self._store.audits.score(predictions, max(0, labelled - untaught))

    def _with_companions(self, audits: list[int], changes: Iterable[int]) -> list[int]:
        """A sequence that was labelled at once would give its audit item away."""
        if not audits or (sequences := self.snapshot.sequences) is None:
            return audits
        rows, audited = self.snapshot.rows_among(changes), self.snapshot.rows_among(audits)
        return self.snapshot.keys[rows[np.isin(sequences[rows], sequences[audited])]].tolist()
