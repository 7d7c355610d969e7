"""A recall goal in a project: what has been read, as arrays, and what to read next."""

from functools import partial
from typing import Any

import numpy as np

from farsighted.project.snapshot import Snapshot
from farsighted.project.store import Store
from farsighted.project.store.goals import Goal, Goals
from farsighted.project.training import Trainer
from farsighted.quality.proof import Step
from farsighted.quality.recall import RecallAudit, Screening, assess_recall, plan_reading

_CURVE_POINTS = 100


class Hunt:
    """The hunt for a goal's class, by today's labels. It needs no model."""

    def __init__(self, store: Store, goal: Goal, snapshot: Snapshot) -> None:
        assert goal.find is not None
        self._store, self._goal, self._snapshot = store, goal, snapshot
        self.rows = np.flatnonzero(snapshot.usable)
        with store.transaction(write=False):
            self._labels_version = store.answers.version()
            reading, stored = Goals(store).reading(), Goals(store).recall_audit(goal.find)
            self._stuck = [*store.answers.passed_over(), *Goals(store).tied()]
            self._unseen = max(0, store.items.counts()["items"] - len(self.rows))
        self.audit = RecallAudit.from_bytes(stored) if stored else None
        rows = snapshot.rows_of(item for item, _, _ in reading)
        present = np.append(snapshot.usable, False)[rows]
        found = np.array([goal.find in classes for _, classes, _ in reading], dtype=bool)
        self._spent = np.cumsum([spent for _, _, spent in reading])[present]
        read = np.searchsorted(self.rows, rows[present])
        keys, costs = snapshot.keys[self.rows], snapshot.costs[self.rows]
        self.screening = Screening(keys, read, found[present], costs)

    def note(self) -> None:
        Goals(self._store).note(self._goal, self._snapshot.items_version, self.figures())

    def figures(self) -> dict[str, Any]:
        """Items that are not embedded yet may all be members."""
        screening = self.screening
        state = assess_recall(screening, self._goal.target, self.audit)
        found, most = state.found, state.most_left + self._unseen
        left = None if self._unseen else state.left
        # People skip, and disagree about, what is nearly a member more than other items.
        high = min(most, state.left_high + self._unseen + len(self._stuck))
        needed = screening.unread if state.needed is None else state.needed
        is_stuck = np.isin(screening.keys[needed], self._stuck)
        cost, items = state.cost_left if state.unread and not self._unseen else None, None
        if cost is not None:
            items = max(1, round(cost / screening.costs[screening.unread].mean()))
            if state.read and self._spent[-1]:  # At the pace of the reading so far.
                cost *= float(self._spent[-1] / screening.costs[screening.read].sum())
        ends = np.unique(np.linspace(1, state.read, min(state.read, _CURVE_POINTS)).astype(int))
        finds = np.cumsum(screening.found)
        sampled = np.isin(screening.keys[screening.read], (self.audit or RecallAudit()).keys)
        return {
            "labels_version": self._labels_version,
            "met": bool(state.met and len(self.rows) and not self._unseen),
            "bound": found / (found + most) if most else float(len(self.rows) > 0),
            "estimate": found / (found + left) if found and left is not None else None,
            "cost_left": cost,
            "items_left": items,
            "stage": "auditing" if state.stage == "checking" else "hunting",
            "audits": int(np.sum(sampled)),
            "blocked": bool(not state.met and is_stuck.size and is_stuck.all()),
            "rule": state.rule,
            "read": state.read,
            "found": found,
            "most_left": most,
            "left": {"value": left, "low": state.left_low, "high": high},
            "curve": [
                {"read": end, "spent": float(self._spent[end - 1]), "found": int(finds[end - 1])}
                for end in ends.tolist()
            ],
        }


class RecallGuide:
    """Steers batches towards a recall goal."""

    def __init__(self, store: Store, goal: Goal, trainer: Trainer) -> None:
        self._store, self._goal, self._trainer = store, goal, trainer
        self.snapshot = trainer.snapshot
        # With neither an example nor a name to go by, the usual strategy looks for a first one.
        self.find = goal.find if goal.find in trainer.learner.classes_.tolist() else None

    def step(
        self, prices: np.ndarray, budget: float, free: np.ndarray, audit: bool, rng: Any
    ) -> Step:
        """Store a new sample before it is dealt. Only a batch that may audit starts one."""
        hunt, nothing = Hunt(self._store, self._goal, self.snapshot), np.empty(0, dtype=np.int64)
        step = Step(None, nothing, None, budget)
        if self.find is not None and (audit or (hunt.audit and not hunt.audit.hunting)):
            scores = partial(self._scores, hunt.rows)
            plan = plan_reading(hunt.screening, self._goal.target, hunt.audit, scores, rng)
            if plan.audit is not hunt.audit:
                Goals(self._store).set_recall_audit(self.find, plan.audit.to_bytes())
                hunt.audit = plan.audit
            if plan.rows is not None:
                step = Step(None, hunt.rows[plan.rows], nothing, 0.0, is_waiting=True)
        hunt.note()
        return step

    def _scores(self, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
        return self._trainer.learner.find_scores(self.find, rows[places])
