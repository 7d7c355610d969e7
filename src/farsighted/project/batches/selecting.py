"""Choosing one batch for one person or a team, around what is already out."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from filelock import FileLock

from farsighted.errors import BudgetError
from farsighted.project.batches.figures import read_goal, uniform_audits
from farsighted.project.batches.goals import AccuracyGuide
from farsighted.project.batches.hunting import Hunt, RecallGuide
from farsighted.project.batches.pricing import Allowance
from farsighted.project.labels.classes import ClassNames
from farsighted.project.store import Store
from farsighted.project.store.goals import Goals
from farsighted.project.store.reservations import Reservation
from farsighted.project.training import Trainer
from farsighted.project.where import Where
from farsighted.quality.accuracy import AUDIT_SHARE
from farsighted.selection.contract import take_affordable

if TYPE_CHECKING:
    from farsighted.project.model_cache import ModelCache

_PASSES_THAT_RETIRE = 2
# A share that the joint batch leaves this empty gets a selection of its own.
_WORTH_TOPPING_UP = 0.2
_SLACK = 1e-12  # Subtracting costs one by one rounds otherwise than adding them up.
_MOST_GOAL_STEPS = 20
_SPARE = 10
_BLIND = (None, None)  # No suggestion, and no confidence.


class Order(NamedTuple):
    """What to select. ``find`` is a class's name."""

    allowances: Mapping[str, Allowance]
    find: str | None
    overlap: float
    audit: bool
    search_seconds: float | None
    where: Where = None


@dataclass
class _Share:
    """One person's part of the batch. ``blind`` items carry no suggestion."""

    annotator: str
    allowance: Allowance
    left: float
    chosen: list[Reservation] = field(default_factory=list)
    blind: list[Reservation] = field(default_factory=list)
    cheapest: float = np.inf


def select_batch(
    store: Store, models: "ModelCache", order: Order, method: dict[str, Any], hold: float
) -> list[Reservation]:
    """Choose a batch and reserve it. A hunt for another class than the goal's ignores the goal."""
    # Two commands that choose at once would choose alike.
    with FileLock(store.folder / "selecting.lock"):
        goal = Goals(store).get()
        if goal and order.find is not None:
            is_its_hunt = goal.find is not None and ClassNames(store).find(order.find) == goal.find
            goal = goal if is_its_hunt else None
        if goal and (figures := read_goal(store)) and figures["met"]:
            if goal.find is not None:
                refresh_figures(store, models)
            return []
        while True:
            if goal and method:  # A goal is about the model that predicts.
                with models.learning() as trainer:
                    judge = trainer.frozen()
            with models.learning(method) as trainer:
                kind = AccuracyGuide if goal and goal.find is None else RecallGuide
                guide = kind(store, goal, judge if method else trainer) if goal else None
                if guide and guide.snapshot is not trainer.snapshot:
                    continue  # Items came between the two.
                batcher = Batcher(store, trainer, order, guide)
                batch, version = batcher.make(), trainer.labels_version
                if not isinstance(guide, RecallGuide):
                    trainer.note_view_weights()
                break
        with store.transaction():
            # Items can be answered, or reserved by hand, while the batch is being chosen.
            reserved = set(store.reservations.active()) - set(batcher.out_before)
            taken = {*store.answers.consensus(version), *(held.item for held in reserved)}
            batch = [held for held in batch if held.item not in taken]
            store.reservations.hold(batch, hold)
            batcher.store_audits()
    return batch


def refresh_figures(store: Store, models: "ModelCache") -> None:
    """Score new audits, and store the figures that `status` cannot work out by itself."""
    goal = Goals(store).get()
    if goal and goal.find is not None:
        Hunt(store, goal, models.snapshot()).note()
    if (goal and goal.find is None) or store.audits.unscored():
        with models.learning() as trainer:
            if goal and goal.find is None:
                AccuracyGuide(store, goal, trainer).refresh()
            trainer.note_view_weights()


class Batcher:
    """Chooses once for everyone's budgets together, and deals the picks out, best first."""

    def __init__(
        self,
        store: Store,
        trainer: Trainer,
        order: Order,
        guide: AccuracyGuide | RecallGuide | None = None,
    ) -> None:
        self._store, self._trainer, self._order, self._guide = store, trainer, order, guide
        self._snapshot = snapshot = trainer.snapshot
        self._find = guide.find if guide else None
        if order.find is not None and not guide:
            names = ClassNames(store)
            is_known = names.find(order.find) in trainer.learner.classes_.tolist()
            self._find = names.key(order.find) if is_known else names.key_with_example(order.find)
        self.out_before = store.reservations.active()
        self._out = list(self.out_before)
        self._rng = np.random.default_rng([store.answers.version(), len(self._out)])
        self._passed = {key: v.skipped_by for key, v in trainer.consensus.items() if v.skipped_by}
        self._wanted = snapshot.usable & snapshot.mask(order.where)
        # A sample of part of the pool would say nothing of the rest.
        self._may_audit = order.audit and bool((self._wanted == snapshot.usable).all())
        self._drawn, self._audits_due = np.empty(0, dtype=np.int64), None
        self._free = self._wanted.copy()
        self._take(key for key, agreed in trainer.consensus.items() if agreed.voters)
        self._take(key for key, who in self._passed.items() if len(who) >= _PASSES_THAT_RETIRE)
        self._take(held.item for held in self._out)
        self._sequences = snapshot.sequences
        self._sequences_bought: set[int] = set()

    def make(self) -> list[Reservation]:
        """A budget that buys nothing is an error only if nobody gets anything."""
        order = self._order
        shares = [_Share(name, own, own.amount) for name, own in order.allowances.items()]
        # The first person can overlap only with earlier work; the others, with this batch too.
        held_back = [order.overlap * share.left for share in shares[1:]]
        self._second_opinions(shares[0], order.overlap * shares[0].left)
        for share, amount in zip(shares[1:], held_back, strict=True):
            share.left -= amount
        may_top_up = True
        if self._guide:
            may_top_up = self._follow(self._guide, shares)
        else:
            if self._may_audit and self._find is None:
                self._audit(shares)
            self._choose(shares)
        for share, amount in zip(shares[1:], held_back, strict=True):
            share.left += amount
            self._second_opinions(share, amount)
        for share in shares if len(shares) > 1 and may_top_up else ():
            if share.left >= _WORTH_TOPPING_UP * share.allowance.amount:
                self._choose([share])
        if batch := [held for share in shares for held in self._arranged(share)]:
            return batch
        if (last := shares[-1]).left < last.cheapest < np.inf:
            raise BudgetError(
                f"a budget of {last.allowance.describe(last.allowance.amount)} buys nothing: "
                f"the cheapest item left costs {last.allowance.describe(last.cheapest)}"
            )
        return []

    def store_audits(self) -> None:
        """Every draw is kept, dealt or not, so that none is lost for being hard or dear."""
        store, keys = self._store, self._snapshot.keys
        if self._audits_due is not None:
            store.set(audits_due=self._audits_due)
        if len(self._drawn):
            labelled, pending = store.answers.counts()["labelled"], store.items.counts()["pending"]
            store.audits.draw(keys[self._drawn].tolist(), labelled, int(keys.max()), pending)

    def _joint(self, shares: list[_Share]) -> tuple[np.ndarray, float, np.ndarray]:
        """The first person's prices, everyone's budgets at those, and what someone can take."""
        prices, budget = self._costs(shares[0]), 0.0
        wanted = np.zeros_like(self._free)
        for share in shares:
            costs, free = self._costs(share), self._free_for(share)
            share.cheapest = float(costs.min(where=free, initial=np.inf))
            if share.cheapest <= share.left + _SLACK:
                wanted |= free & (costs <= share.left + _SLACK)
                budget += share.left * (prices.sum() / costs.sum())
        return prices, float(budget) + _SLACK, wanted

    def _follow(self, guide: AccuracyGuide | RecallGuide, shares: list[_Share]) -> bool:
        """Deal what a goal asks for, and say whether it has a use for the whole budget."""
        # Unlike a batch's other choices, a goal's draws must not repeat in a copy of the job.
        rng = np.random.default_rng([*self._store.key_prefix.encode(), self._rng.integers(2**63)])
        for _ in range(_MOST_GOAL_STEPS):  # All that a step draws may be out, skipped or too dear.
            prices, budget, wanted = self._joint(shares)
            if not wanted.any():
                return False
            before = len(self._out)
            step = guide.step(prices, budget, wanted, self._may_audit, rng)
            # More than will fit, since rows that share a sequence are passed over.
            audits = take_affordable(step.audits[wanted[step.audits]], prices, _SPARE * budget)
            self._deal(shares, audits, blind=True)
            if step.corrections is None:
                self._choose(shares, step.budget)
                return step.budget >= budget
            if step.budget:
                self._choose(shares, step.budget, step.corrections)
            if len(self._out) > before or step.is_waiting:
                break
        for share in shares:  # If nothing was dealt, these are what the budget is short of.
            needed = step.audits[self._free_for(share)[step.audits]]
            share.cheapest = float(self._costs(share)[needed].min(initial=np.inf))
        return False

    def _choose(
        self, shares: list[_Share], most: float = np.inf, ranked: np.ndarray | None = None
    ) -> None:
        """One selection, by the strategy or down ``ranked`` rows, that spends up to ``most``."""
        for is_retry in (False, True):
            prices, budget, wanted = self._joint(shares)
            if is_retry:
                wanted &= self._one_of_each_sequence(wanted)
            cheapest = float(prices.min(where=wanted, initial=np.inf))
            if cheapest > (budget := min(budget, most if is_retry else max(most, cheapest))):
                return
            if ranked is not None:
                rows = take_affordable(ranked[wanted[ranked]], prices, budget)
            else:
                rows = self._trainer.learner.select(
                    budget,
                    find=self._find,
                    # Pending rows keep their neighbours from being chosen. Audits must not, or
                    # they would be harder to predict than other items.
                    pending=self._snapshot.rows_among(h.item for h in self._out if not h.audit),
                    exclude=~wanted,
                    search_seconds=self._order.search_seconds,
                    costs=prices,
                ).indices
            dealt = self._deal(shares, rows)
            if self._sequences is None or len(dealt) == len(rows):
                return
            most -= prices[dealt].sum()

    def _one_of_each_sequence(self, wanted: np.ndarray) -> np.ndarray:
        assert self._sequences is not None
        rows = self._rng.permutation(np.flatnonzero(wanted))
        sequences, firsts = np.unique(self._sequences[rows], return_index=True)
        mask = np.zeros_like(wanted)
        mask[rows[firsts]] = ~np.isin(sequences, list(self._sequences_bought))
        return mask

    def _deal(self, shares: list[_Share], rows: np.ndarray, blind: bool = False) -> list[int]:
        """Each row goes to whoever can afford it and has spent the least of their budget."""
        prices = np.array(
            [np.where(self._free_for(s)[rows], self._costs(s)[rows], np.inf) for s in shares]
        )
        suggestions: Iterable[tuple] = [_BLIND] * len(rows)
        # A hunt's labels are too skewed to calibrate on, and a reviewer must judge unaided.
        is_review = isinstance(self._guide, RecallGuide)
        if len(rows) and self._trainer.has_learned and not (blind or is_review):
            classes, confidence = self._trainer.predict(rows, exact=True)
            suggestions = zip(classes, confidence.tolist(), strict=True)
        dealt, cheapest = [], prices.min(initial=np.inf)
        for row, offers, suggestion in zip(rows, prices.T, suggestions, strict=True):
            able = [
                (s, cost) for s, cost in zip(shares, offers, strict=True) if cost <= s.left + _SLACK
            ]
            sequence = row if self._sequences is None else self._sequences[row]
            if able and sequence not in self._sequences_bought:
                share, cost = max(able, key=lambda pair: pair[0].left / pair[0].allowance.amount)
                held = self._reserve(share, row, cost, suggestion, audit=blind)
                (share.blind if blind else share.chosen).append(held)
                self._sequences_bought.add(sequence)
                dealt.append(row)
            elif all(share.left + _SLACK < cheapest for share in shares):
                break
        return dealt

    def _audit(self, shares: list[_Share]) -> None:
        """Spend a share of the budget on audits that are still unanswered, and then on new ones.

        Their number is fixed first, so that a dear item is as likely as a cheap one, and what is
        left of a whole number carries over, so that small batches have their share too.
        """
        store, snapshot, consensus = self._store, self._snapshot, self._trainer.consensus
        prices, budget, wanted = self._joint(shares)
        if not wanted.any():
            return
        given = [key for key, agreed in consensus.items() if agreed.classes is not None]
        unlabelled = snapshot.usable.copy()
        unlabelled[snapshot.rows_among(given)] = False
        items = min(budget / prices.mean(where=unlabelled), np.count_nonzero(wanted))
        due = store.setting("audits_due", 0.0) + AUDIT_SHARE * float(items)
        count = int(due + 1e-9)
        self._audits_due = due - count
        audits = uniform_audits(store, int(unlabelled.sum()), or_untouched=True)
        owed = snapshot.rows_among(key for key, audit in audits if audit.is_fresh(len(given)))
        # Those that cannot be dealt today are in the sample already.
        rest = unlabelled.copy()
        rest[owed] = False
        owed, rest = owed[wanted[owed]][:count], np.flatnonzero(rest)
        self._drawn = self._rng.choice(rest, min(count - len(owed), len(rest)), replace=False)
        self._deal(shares, np.append(owed, self._drawn), blind=True)
        self._free[self._drawn] = False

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
        for row in take_affordable(rows[self._wanted[rows]], costs, budget):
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
        chosen, blind = iter(share.chosen), iter(share.blind)
        turns = self._rng.permutation([False] * len(share.chosen) + [True] * len(share.blind))
        return [next(blind if is_blind else chosen) for is_blind in turns]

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
