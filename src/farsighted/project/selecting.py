"""Choosing one batch for one person or a team, around what is already out."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from farsighted.errors import BudgetError
from farsighted.models.accuracy import draw_audits
from farsighted.project.pricing import Allowance
from farsighted.project.store import Store
from farsighted.project.store.reservations import Reservation
from farsighted.project.training import Trainer
from farsighted.selection.contract import take_affordable

_PASSES_THAT_RETIRE = 2


class Order(NamedTuple):
    """What to select. ``find`` is a class key."""

    allowances: Mapping[str, Allowance]
    find: int | None
    overlap: float
    audit: bool
    search_seconds: float | None


class Dealer:
    """Deals shares in turn. Each counts all earlier ones as covered, so they form one batch."""

    def __init__(self, store: Store, trainer: Trainer, order: Order) -> None:
        self._trainer, self._snapshot, self._order = trainer, trainer.snapshot, order
        self._out = store.reservations.active()
        self._rng = np.random.default_rng([store.answers.last_key(), len(self._out)])

    def deal(self) -> list[Reservation]:
        """A budget that buys nothing is an error only if nobody gets anything."""
        batch, refusal = [], None
        for annotator, allowance in self._order.allowances.items():
            try:
                share = self._share(annotator, allowance)
            except BudgetError as error:
                refusal = error
                continue
            self._out += share
            batch += share
        if refusal and not batch:
            raise refusal
        return batch

    def _share(self, annotator: str, allowance: Allowance) -> list[Reservation]:
        snapshot, costs = self._snapshot, self._costs(annotator, allowance)
        free = self._free_for(annotator)
        shared = self._second_opinions(annotator, costs, self._order.overlap * allowance.amount)
        left = allowance.amount - costs[shared].sum()
        audits = np.empty(0, dtype=np.int64)
        if self._order.audit and self._order.find is None:
            audits = draw_audits(np.flatnonzero(free), costs, left, self._rng)
            left -= costs[audits].sum()
            free[audits] = False
        chosen = np.empty(0, dtype=np.int64)
        if free.any() and (cheapest := costs[free].min()) <= left:
            pending = snapshot.rows_among(held.item for held in self._out)
            chosen = self._trainer.learner.select(
                float(left),
                find=self._order.find,
                pending=np.concatenate([pending, audits]),
                exclude=~free,
                search_seconds=self._order.search_seconds,
                costs=costs,
            ).indices
        elif free.any() and not len(shared) + len(audits):
            raise BudgetError(
                f"a budget of {allowance.describe(allowance.amount)} buys nothing: "
                f"the cheapest item left costs {allowance.describe(cheapest)}"
            )
        return self._reservations(annotator, costs, chosen, audits, shared)

    def _costs(self, annotator: str, allowance: Allowance) -> np.ndarray:
        if allowance.worth is None:
            return np.ones(len(self._snapshot.X))
        return self._trainer.learner.estimated_costs(annotator or None) * allowance.worth

    def _free_for(self, annotator: str) -> np.ndarray:
        taken = [
            key
            for key, verdict in self._trainer.verdicts.items()
            if verdict.voters
            or annotator in verdict.passers
            or len(verdict.passers) >= (_PASSES_THAT_RETIRE if annotator else 1)
        ]
        free = self._snapshot.usable.copy()
        free[self._snapshot.rows_among(taken + [held.item for held in self._out])] = False
        return free

    def _second_opinions(self, annotator: str, costs: np.ndarray, budget: float) -> np.ndarray:
        """Items that exactly one other person holds or has labelled, those still out first."""
        if budget <= 0:
            return np.empty(0, dtype=np.int64)
        verdicts = self._trainer.verdicts
        holders = [(held.item, held.annotator) for held in self._out]
        holders += [(key, voter) for key in reversed(verdicts) for voter in verdicts[key].voters]
        own = {key for key, who in holders if who == annotator}
        own |= {key for key, verdict in verdicts.items() if annotator in verdict.passers}
        people = Counter(key for key, _ in holders)
        rows = self._snapshot.rows_among(k for k, n in people.items() if n == 1 and k not in own)
        return take_affordable(rows[self._snapshot.usable[rows]], costs, budget)

    def _reservations(
        self,
        annotator: str,
        costs: np.ndarray,
        chosen: np.ndarray,
        audits: np.ndarray,
        shared: np.ndarray,
    ) -> list[Reservation]:
        def plain(row: int, audit: bool = False) -> Reservation:
            return Reservation(
                int(self._snapshot.keys[row]), annotator, float(costs[row]), audit=audit
            )

        share = [plain(row) for row in chosen.tolist()]
        if share and self._trainer.has_learned:
            suggestions, confidences = self._trainer.predict(chosen)
            share = [
                held._replace(suggestion=suggestion, confidence=float(confidence))
                for held, suggestion, confidence in zip(
                    share, suggestions, confidences, strict=True
                )
            ]
        # These carry no suggestion, and are spread out so that a batch left half done has some.
        audited = {held.item for held in self._out if held.audit}
        blind = [plain(row, audit=True) for row in audits.tolist()]
        blind += [plain(row, self._snapshot.keys[row] in audited) for row in shared.tolist()]
        for held in blind:
            share.insert(int(self._rng.integers(len(share) + 1)), held)
        return share
