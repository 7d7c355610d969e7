"""Choosing one batch for one person or a team, around what is already out."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from farsighted.errors import BudgetError
from farsighted.project.batches.pricing import Allowance
from farsighted.project.store import Store
from farsighted.project.store.reservations import Reservation
from farsighted.project.training import Trainer
from farsighted.quality.accuracy import draw_audits
from farsighted.selection.contract import take_affordable

_PASSES_THAT_RETIRE = 2
# A share that the joint batch leaves this empty gets a selection of its own.
_WORTH_TOPPING_UP = 0.2
_SLACK = 1e-12  # Subtracting costs one by one rounds otherwise than adding them up.
_BLIND = (None, None)  # No suggestion, and no confidence.


class Order(NamedTuple):
    """What to select. ``find`` is a class key."""

    allowances: Mapping[str, Allowance]
    find: int | None
    overlap: float
    audit: bool
    search_seconds: float | None


@dataclass
class _Share:
    """One person's part of the batch. ``blind`` items carry no suggestion."""

    annotator: str
    allowance: Allowance
    left: float
    chosen: list[Reservation] = field(default_factory=list)
    blind: list[Reservation] = field(default_factory=list)
    cheapest: float = np.inf


class Batcher:
    """Chooses once for everyone's budgets together, and deals the picks out, best first."""

    def __init__(self, store: Store, trainer: Trainer, order: Order) -> None:
        self._trainer, self._snapshot, self._order = trainer, trainer.snapshot, order
        self.out_before = store.reservations.active()
        self._out = list(self.out_before)
        self._rng = np.random.default_rng([store.answers.version(), len(self._out)])
        self._passed = {key: v.skipped_by for key, v in trainer.consensus.items() if v.skipped_by}
        self._free = self._snapshot.usable.copy()
        self._take(key for key, agreed in trainer.consensus.items() if agreed.voters)
        self._take(key for key, who in self._passed.items() if len(who) >= _PASSES_THAT_RETIRE)
        self._take(held.item for held in self._out)

    def make(self) -> list[Reservation]:
        """A budget that buys nothing is an error only if nobody gets anything."""
        order = self._order
        shares = [_Share(name, own, own.amount) for name, own in order.allowances.items()]
        # The first person can overlap only with earlier work; the others, with this batch too.
        held_back = [order.overlap * share.left for share in shares[1:]]
        self._second_opinions(shares[0], order.overlap * shares[0].left)
        for share, amount in zip(shares[1:], held_back, strict=True):
            share.left -= amount
        if order.audit and order.find is None:
            for share in shares:
                self._audit(share)
        self._choose(shares)
        for share, amount in zip(shares[1:], held_back, strict=True):
            share.left += amount
            self._second_opinions(share, amount)
        for share in shares if len(shares) > 1 else ():
            if share.left >= _WORTH_TOPPING_UP * share.allowance.amount:
                self._choose([share])
        if batch := [held for share in shares for held in self._arranged(share)]:
            return batch
        if (last := shares[-1]).cheapest < np.inf:
            raise BudgetError(
                f"a budget of {last.allowance.describe(last.allowance.amount)} buys nothing: "
                f"the cheapest item left costs {last.allowance.describe(last.cheapest)}"
            )
        return []

    def _choose(self, shares: list[_Share]) -> None:
        """One selection, priced at the first person's pace."""
        prices, budget = self._costs(shares[0]), 0.0
        wanted = np.zeros_like(self._free)
        for share in shares:
            costs, free = self._costs(share), self._free_for(share)
            share.cheapest = float(costs.min(where=free, initial=np.inf))
            if share.cheapest <= share.left:
                wanted |= free & (costs <= share.left)
                budget += share.left * (prices.sum() / costs.sum())
        if prices.min(where=wanted, initial=np.inf) <= budget:
            batch = self._trainer.learner.select(
                float(budget),
                find=self._order.find,
                # Were the like of audit items shunned, they would be harder than other items.
                pending=self._snapshot.rows_among(h.item for h in self._out if not h.audit),
                exclude=~wanted,
                search_seconds=self._order.search_seconds,
                costs=prices,
            )
            self._deal(shares, batch.indices)

    def _deal(self, shares: list[_Share], rows: np.ndarray) -> None:
        """Each pick goes to whoever can afford it and has spent the least of their budget."""
        prices = np.array(
            [np.where(self._free_for(s)[rows], self._costs(s)[rows], np.inf) for s in shares]
        )
        suggestions: Iterable[tuple] = [_BLIND] * len(rows)
        if len(rows) and self._trainer.has_learned:
            classes, confidence = self._trainer.predict(rows)
            suggestions = zip(classes, confidence.tolist(), strict=True)
        for row, offers, suggestion in zip(rows, prices.T.tolist(), suggestions, strict=True):
            able = [
                (s, cost) for s, cost in zip(shares, offers, strict=True) if cost <= s.left + _SLACK
            ]
            if able:
                share, cost = max(able, key=lambda pair: pair[0].left / pair[0].allowance.amount)
                share.chosen.append(self._reserve(share, row, cost, suggestion))

    def _audit(self, share: _Share) -> None:
        costs, free = self._costs(share), np.flatnonzero(self._free_for(share))
        for row in draw_audits(free, costs, share.left, self._rng):
            share.blind.append(self._reserve(share, row, costs[row], audit=True))

    def _second_opinions(self, share: _Share, budget: float) -> None:
        """Items that exactly one other person holds or has labelled, those still out first."""
        if budget <= 0:
            return
        consensus, costs = self._trainer.consensus, self._costs(share)
        holders = [(held.item, held.annotator) for held in self._out]
        holders += [(key, voter) for key in reversed(consensus) for voter in consensus[key].voters]
        own = {key for key, who in holders if who == share.annotator}
        own |= {key for key, agreed in consensus.items() if agreed.reviewed}
        own |= {key for key, who in self._passed.items() if share.annotator in who}
        people = Counter(key for key, _ in holders)
        rows = self._snapshot.rows_among(k for k, n in people.items() if n == 1 and k not in own)
        audits = {held.item for held in self._out if held.audit}
        for row in take_affordable(rows[self._snapshot.usable[rows]], costs, budget):
            audit = self._snapshot.keys[row] in audits
            share.blind.append(self._reserve(share, row, costs[row], audit=audit))

    def _reserve(
        self, share: _Share, row: int, cost: float, guess: tuple = _BLIND, audit: bool = False
    ) -> Reservation:
        key = int(self._snapshot.keys[row])
        self._out.append(Reservation(key, share.annotator, float(cost), guess[0], guess[1], audit))
        self._free[row] = False
        share.left -= float(cost)
        return self._out[-1]

    def _arranged(self, share: _Share) -> list[Reservation]:
        """Blind items are spread out, so that a batch left half done has its part of them."""
        arranged = list(share.chosen)
        for held in share.blind:
            arranged.insert(int(self._rng.integers(len(arranged) + 1)), held)
        return arranged

    def _costs(self, share: _Share) -> np.ndarray:
        if share.allowance.worth is None:
            return np.ones(len(self._free))
        seconds = self._trainer.learner.estimated_costs(share.annotator or None)
        return seconds if share.allowance.worth == 1 else seconds * share.allowance.worth

    def _free_for(self, share: _Share) -> np.ndarray:
        # A batch for nobody in particular may reach anyone who has skipped an item.
        name = share.annotator
        passed = (key for key, who in self._passed.items() if not name or name in who)
        free = self._free.copy()
        free[self._snapshot.rows_among(passed)] = False
        return free

    def _take(self, keys: Iterable[int]) -> None:
        self._free[self._snapshot.rows_among(keys)] = False
