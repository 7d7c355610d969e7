"""Goals in a project: the stored evidence as arrays, and what it asks of the next batch."""

from collections.abc import Collection
from typing import Any

import numpy as np

from farsighted.project.consensus import ClassKeys
from farsighted.project.store import Store
from farsighted.project.store.goals import Goal, Goals, StoredProof
from farsighted.project.training import Trainer
from farsighted.quality.bounds import errors_allowed
from farsighted.quality.proof import Outlook, Proof, Situation, Step, look_ahead, next_step


def frozen_predictions(
    store: Store, keys: np.ndarray
) -> tuple[list[ClassKeys], np.ndarray, np.ndarray]:
    """The labels that an accuracy goal's bound is about.

    With them come each item's place among them, or -1 where none is frozen, and its confidence.
    """
    goals = Goals(store)
    with store.transaction(write=False):
        goal = goals.get()
        proof = goals.proof() if goal and goal.find is None else None
        if proof is None or (labels := proof.labels) is None:
            return [], np.full(len(keys), -1), np.zeros(len(keys))
        confidence = _at(goals.confidence(), "<f4", keys).astype(float)
    return list(labels), _at(proof.codes, "<i4", keys), confidence


class AccuracyGuide:
    """Steers batches towards an accuracy goal. ``trainer`` holds the model that predicts."""

    find = None

    def __init__(self, store: Store, goal: Goal, trainer: Trainer) -> None:
        self._store, self._goal, self._trainer = store, goal, trainer
        self.snapshot = snapshot = trainer.snapshot
        consensus = trainer.consensus
        given = {key: one.classes for key, one in consensus.items() if one.classes is not None}
        unlabelled, stuck = snapshot.usable.copy(), np.zeros_like(snapshot.usable)
        unlabelled[snapshot.rows_among(given)] = False
        stuck[snapshot.rows_among(k for k, v in consensus.items() if v.tied or v.skipped_by)] = True
        with store.transaction(write=False):
            counts, stored = store.items.counts(), Goals(store).proof()
            proof, removed = stored and self._load(stored), Goals(store).removed_labels()
        unseen = max(0, counts["items"] - int(snapshot.usable.sum()))
        wrong, gone = [], []
        if stored and proof:
            said = given | removed
            wrong = [k for k, keys in said.items() if stored.label_of(k) not in (None, keys)]
            unanswered = {row for row, *_ in proof.draws} - set(self._rows(said))
            gone = [row for row in unanswered if row < 0 or not unlabelled[row]]
        self._now = Situation(
            errors_allowed(goal.target, counts["items"]) - unseen,
            trainer.learner.estimated_costs(),
            unlabelled,
            stuck & unlabelled,
            len(given),
            proof,
            frozenset(self._rows(wrong)),
            frozenset(gone),
        )

    def step(
        self, prices: np.ndarray, budget: float, free: np.ndarray, audit: bool, rng: Any
    ) -> Step:
        """Plan at the batch's own ``prices``, and store any draws before they are dealt."""
        now, learner = self._now._replace(costs=prices), self._trainer.learner
        outlook = look_ahead(learner, now)
        self._note(outlook, prices)
        step = next_step(learner, now, outlook, budget, rng, free=free & ~now.stuck, audit=audit)
        if step.proof and step.proof.draws:
            self._save(step.proof)
            self._now = self._now._replace(proof=step.proof)
            # Somebody else may be able to label what one person skipped.
            step = step._replace(audits=np.append(np.flatnonzero(free & now.stuck), step.audits))
        return step

    def refresh(self) -> None:
        self._note(look_ahead(self._trainer.learner, self._now), self._now.costs)

    def _note(self, outlook: Outlook, prices: np.ndarray) -> None:
        now, plan = self._now, outlook.plan
        figures = {"errors": outlook.errors, "unlabelled": int(now.unlabelled.sum())}
        if plan:
            cost = (plan.cost + prices[outlook.owed].sum()) * now.costs.sum() / prices.sum()
            items = plan.items + len(outlook.owed)
            figures |= {"cost": float(cost or now.costs.mean()), "items": items}
        Goals(self._store).note(self._goal, self.snapshot.items_version, figures)

    def _rows(self, keys: Collection[int]) -> list[int]:
        """Items with no row are given negative ones."""
        rows = self.snapshot.rows_of(keys).tolist()
        return [row if row >= 0 else -key for key, row in zip(keys, rows, strict=True)]

    def _load(self, stored: StoredProof) -> Proof:
        goals, keys = Goals(self._store), self.snapshot.keys
        if stored.labels is None:
            nothing = np.zeros(len(keys), dtype=np.float32)
            return Proof(stored.attempt + 1, [], np.full(len(keys), -1), nothing, nothing)
        # Merging classes can make two frozen labels the same.
        labels = list(dict.fromkeys(stored.labels))
        places = {label: place for place, label in enumerate(labels)}
        recoded = np.array([*map(places.__getitem__, stored.labels), -1], dtype=np.int32)
        exits = goals.exits()
        row_of = dict(zip(exits, self._rows(exits), strict=True))
        return Proof(
            stored.attempt,
            [frozenset(label) if self._store.multilabel else label[0] for label in labels],
            recoded[_at(stored.codes, "<i4", keys)],
            _at(goals.confidence(), "<f4", keys),
            _at(goals.chances(), "<f4", keys),
            [draw._replace(item=row_of[draw.item]) for draw in goals.draws()],
            {row_of[key]: draws for key, draws in exits.items()},
        )

    def _save(self, proof: Proof) -> None:
        goals, keys = Goals(self._store), self.snapshot.keys

        def by_key(values: np.ndarray, dtype: str, blank: int = 0) -> bytes:
            spread = np.full(keys.max() + 1, blank, dtype=dtype)
            spread[keys[proof.codes >= 0]] = values[proof.codes >= 0]
            return spread.tobytes()

        with self._store.transaction():
            if proof is not self._now.proof:
                stored = StoredProof(
                    proof.attempt,
                    self._trainer.labels_version,
                    self._trainer.as_keys(proof.labels),
                    int(np.count_nonzero(proof.codes >= 0)),
                    by_key(proof.codes, "<i4", -1),
                )
                floats = (by_key(values, "<f4") for values in (proof.confidence, proof.chances))
                goals.start_proof(stored, *floats)
            known, new = goals.exits(), proof.draws[len(goals.draws()) :]
            exits = {int(keys[row]): draws for row, draws in proof.exits.items() if row >= 0}
            goals.extend_proof(
                [draw._replace(item=int(keys[draw.item])) for draw in new],
                {key: draws for key, draws in exits.items() if key not in known},
            )


def _at(blob: bytes, dtype: str, keys: np.ndarray) -> np.ndarray:
    """The values stored for these item keys. Key 0 is no item's, so it holds the blank."""
    values = np.frombuffer(blob, dtype)
    return values[np.where(keys < len(values), keys, 0)]
