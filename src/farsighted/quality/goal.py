"""An accuracy goal on arrays: the loop that a project runs, without the project."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from farsighted.budget import check_amount
from farsighted.errors import BudgetError
from farsighted.learner import ActiveLearner
from farsighted.models.labels import read_labels
from farsighted.quality.bounds import check_share, errors_allowed, most_errors, risk_of, weigh
from farsighted.quality.proof import Proof, Situation, look_ahead, next_step
from farsighted.selection.contract import take_affordable
from farsighted.vectors import check_rows

_FIRST_ROUND_ITEMS = 25
_GROWTH = 0.2


class Round(NamedTuple):
    """Running totals after a round, and the accuracy that was proven by then."""

    spent: float
    labelled: int
    bound: float


class AccuracyGoal:
    """Labels a pool until a stated share of it is proven right, at 95% confidence.

    Parameters
    ----------
    learner : ActiveLearner
        With no labels yet. Teach it only through the goal.
    accuracy : float or str
        As in 0.95 or "95%". Labels that were taught count as right.
    random_state : int or NumPy generator, optional
        For the audits.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> goal = AccuracyGoal(ActiveLearner(X, random_state=0), 0.9, random_state=0)
    >>> while len(rows := goal.select(budget=25)):
    ...     goal = goal.teach(rows, X[rows, 0] > 0)
    >>> goal.met, bool(np.mean(goal.predict() == (X[:, 0] > 0)) >= goal.bound >= 0.9)
    (True, True)
    """

    def __init__(self, learner: ActiveLearner, accuracy: float | str, random_state: Any = None):
        self.learner, self.accuracy = learner, check_share(accuracy, "accuracy")
        self.proof: Proof | None = None
        self._rng = np.random.default_rng(random_state)
        self._given: dict[int, Any] = {}
        self._unlabelled = np.ones(len(learner.estimated_costs()), dtype=bool)
        self._skipped = ~self._unlabelled
        self._allowed = errors_allowed(self.accuracy, len(self._unlabelled))

    @property
    def bound(self) -> float:
        """The proven share of `predict`'s labels that are right. Read it as often as you like."""
        return 1 - self._most_errors() / len(self._unlabelled)

    @property
    def met(self) -> bool:
        return self._most_errors() <= self._allowed

    @property
    def cost_left(self) -> float | None:
        """What finishing is likely to cost; None while there is no telling."""
        if self.met:
            return 0.0
        now = self._situation()
        outlook = look_ahead(self.learner, now)
        return outlook.plan and outlook.plan.cost + float(now.costs[outlook.owed].sum())

    def select(self, budget: float) -> np.ndarray:
        """Choose rows to label next, in order, that cost at most ``budget``.

        Returns
        -------
        array of row numbers
            Empty once the goal is met. Audits that were not answered come again.
        """
        budget, now = check_amount(budget, "budget"), self._situation()
        wanted = now.unlabelled & ~now.stuck
        free = wanted & (now.costs <= budget)
        while not self.met and wanted.any():
            outlook = look_ahead(self.learner, now)
            if not free.any() or (outlook.is_waiting and not free[outlook.owed].any()):
                cheapest = now.costs[outlook.owed if outlook.is_waiting else wanted].min()
                raise BudgetError(
                    f"a budget of {budget:g} buys nothing that the goal needs: "
                    f"allow at least {cheapest:g}"
                )
            step = next_step(self.learner, now, outlook, budget, self._rng, free=free)
            self.proof = step.proof
            if step.corrections is None:
                amount = max(step.budget, now.costs[free].min())
                return self.learner.select(amount, exclude=now.stuck).indices
            audits = take_affordable(step.audits, now.costs, budget)
            left = min(step.budget, budget - now.costs[audits].sum())
            if len(rows := np.append(audits, take_affordable(step.corrections, now.costs, left))):
                return rows
            now = self._situation()  # Every draw was too dear, or had been skipped.
        return np.empty(0, dtype=np.int64)

    def teach(self, indices: Any, labels: Any, **options: Any) -> Self:
        """Record labels for any rows. The arguments are those of `ActiveLearner.teach`."""
        rows, several = check_rows(indices, len(self._unlabelled)), self.learner.multilabel
        classes = read_labels(labels, rows, several)
        given = classes if several else [name for (name,) in classes]
        self.learner.teach(rows, given, **options)
        self._given.update(zip(rows.tolist(), given, strict=True))
        self._unlabelled[rows] = self._skipped[rows] = False
        return self

    def skip(self, indices: Any) -> Self:
        """Never offer these rows again. Audits among them count as wrong."""
        rows = check_rows(indices, len(self._unlabelled))
        self._skipped[rows] = self._unlabelled[rows]
        return self

    def predict(self) -> np.ndarray:
        """The labels that `bound` is about.

        Returns
        -------
        array of shape (items,)
            Each row's taught label, or else the frozen one, or else the model's.
        """
        labels, proof = np.empty(len(self._unlabelled), dtype=object), self.proof
        rows = np.flatnonzero(self._unlabelled)
        if proof and proof.draws:
            labels[rows] = np.fromiter(proof.labels, dtype=object)[proof.codes[rows]]
        else:
            labels[rows] = self.learner.predict_rows(rows)[0]
        labels[list(self._given)] = np.fromiter(self._given.values(), dtype=object)
        return labels

    def run(
        self,
        answer: Callable[[np.ndarray], Iterable],
        budget: float | None = None,
        most_labels: float = np.inf,
    ) -> list[Round]:
        """Select and teach until the goal is met.

        Parameters
        ----------
        answer : callable
            Gives the labels of an array of rows.
        budget : float, optional
            For each round. By default a fifth of the spend so far, and 25 items of mean cost
            at least. It is raised where it would buy nothing.
        most_labels : int, optional
            Give up after the round that reaches this many.

        Returns
        -------
        list of Round
        """
        rounds, spent, costs = [], 0.0, self.learner.estimated_costs()
        while not self.met and (self._unlabelled & ~self._skipped).any():
            if len(self._given) >= most_labels:
                break
            amount = budget or max(_FIRST_ROUND_ITEMS * costs.mean(), _GROWTH * spent)
            try:
                rows = self.select(amount)
            except BudgetError:
                rows = self.select(costs[self._unlabelled].max())
            self.teach(rows, answer(rows))
            spent += float(costs[rows].sum())
            rounds.append(Round(spent, len(self._given), self.bound))
        return rounds

    def _wrong(self) -> frozenset[int]:
        if (proof := self.proof) is None:
            return frozenset()
        frozen = ((row, proof.codes[row], label) for row, label in self._given.items())
        return frozenset(
            r for r, code, label in frozen if code >= 0 and proof.labels[code] != label
        )

    def _most_errors(self) -> int:
        unlabelled = int(self._unlabelled.sum())
        if (proof := self.proof) is None:
            return unlabelled
        unknown = [row for row in proof.exits if self._unlabelled[row]]
        history = weigh(proof.draws, proof.exits, self._wrong(), unknown, risk_of(proof.attempt))
        return most_errors(history, unlabelled)

    def _situation(self) -> Situation:
        costs, taught = self.learner.estimated_costs(), len(self._given)
        masks = self._unlabelled, self._skipped
        return Situation(self._allowed, costs, *masks, taught, self.proof, self._wrong())
