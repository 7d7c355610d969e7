"""Keeping an `ActiveLearner` in step with the label log."""

from collections.abc import Mapping
from copy import copy
from typing import Any, Self

import numpy as np

from farsighted.cluster import Cluster
from farsighted.learner import ActiveLearner
from farsighted.project.batches.auditing import summarise_audits
from farsighted.project.consensus import ClassKeys, Consensus
from farsighted.project.snapshot import Snapshot
from farsighted.project.store import Store

_SLIGHT_CHANGE = 0.03


class Trainer:
    """One learner over one snapshot. Its classes are the store's class keys."""

    def __init__(
        self, store: Store, snapshot: Snapshot, cluster: Cluster | None, **method: Any
    ) -> None:
        self._store, self.snapshot, self.cluster, self.method = store, snapshot, cluster, method
        self._multilabel = store.multilabel
        self.learner = ActiveLearner(
            snapshot.X,
            snapshot.costs,
            multilabel=self._multilabel,
            learn_costs=~snapshot.cost_given,
            random_state=0,
            cache=None if method.get("kernel") else store.cache / "learner",
            cluster=cluster,
            **method,
        )
        self.consensus: dict[int, Consensus] = {}
        self.labels_version = 0

    @property
    def has_learned(self) -> bool:
        return len(self.learner.classes_) > 0

    def catch_up(self) -> None:
        """Teach what is new. An audit item is scored before it is taught."""
        answers = self._store.answers
        with self._store.transaction(write=False):
            last, changes = answers.version(), answers.consensus(self.labels_version)
            audits = sorted(self._store.audits.unscored())
        self.consensus |= changes
        # Where all the changes together would hardly move the model, one training is enough.
        held_back = changes if len(changes) < _SLIGHT_CHANGE * len(self.consensus) else audits
        waiting = {key: changes.pop(key) for key in list(held_back) if key in changes}
        self._teach(changes)
        if audits and not self.method:  # Accuracy is that of the model that predicts.
            self._score(audits, untaught=len(waiting))
        self._teach(waiting)
        self.labels_version = last
        if not self.method:
            summarise_audits(self._store, last)

    def frozen(self) -> Self:
        """A copy that predicts as this one does now, so that a long pass holds up no teaching."""
        if self.has_learned:
            self.learner.predict_rows([])  # Trains the model, which the copy then shares.
        twin = copy(self)
        twin.learner, twin.consensus = copy(self.learner), dict(self.consensus)
        return twin

    def predict(self, rows: np.ndarray) -> tuple[list[ClassKeys], np.ndarray]:
        labels, confidence = self.learner.predict_rows(rows)
        return self._as_keys(labels), confidence

    def predict_vectors(self, X: np.ndarray) -> tuple[list[ClassKeys], np.ndarray]:
        labels, confidence = self.learner.predict_with_confidence(X)
        return self._as_keys(labels), confidence

    def _as_keys(self, labels: np.ndarray) -> list[ClassKeys]:
        if self._multilabel:
            return [tuple(sorted(label)) for label in labels]
        return [(label,) for label in labels.tolist()]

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
            labels = self.learner.predict(self.snapshot.X[rows])
            predictions.update(zip(keys, self._as_keys(labels), strict=True))
        labelled = sum(agreed.classes is not None for agreed in self.consensus.values())
        self._store.audits.score(predictions, max(0, labelled - untaught))
