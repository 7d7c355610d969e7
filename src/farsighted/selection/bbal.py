"""Budgeted batch active learning (Vijayanarasimhan, Jain and Grauman 2010)."""

from functools import partial
from typing import Any

import numpy as np

from farsighted.errors import InputError
from farsighted.models.svm import Machines, check_penalty, sides, train_machines
from farsighted.selection.baselines import Cheapest, DoubtPerCost
from farsighted.selection.contract import Picks, Request, take_affordable


class BBAL:
    """Choose the batch that would most lower the SVM's objective, under optimistic labels.

    Alternates between a knapsack over the items' gains and an SVM trained on the labelled items
    plus the knapsack's. Until two classes are known, it takes the cheapest items, or with
    described classes the most uncertain per cost.

    A batch's ``details`` hold ``objective``, the relaxed objective after each iteration, and
    ``fill``, the rows that promised no gain and were added only to use the budget.

    Parameters
    ----------
    C, Cu : float, default=100
        The penalties on labelled and on selected items.
    tolerance : float, default=1e-6
        Stop once the objective falls by less than this share.
    max_iterations : int, default=30
    """

    model = "svm"

    def __init__(
        self, C: float = 100, Cu: float = 100, tolerance: float = 1e-6, max_iterations: int = 30
    ) -> None:
        if max_iterations < 1:
            raise InputError(f"max_iterations must be at least 1, not {max_iterations}")
        self.C = check_penalty(C, "C")
        self.Cu = check_penalty(Cu, "Cu")
        self.tolerance = tolerance
        self.max_iterations = max_iterations

    def select(self, request: Request) -> Picks:
        if not request.labels.contrasting:
            rows = (DoubtPerCost() if request.classifier else Cheapest()).select(request).rows
            return Picks(rows, {"objective": [], "fill": rows})
        problem = _Problem(request, self.C, self.Cu)
        machines, objective = problem.start, []
        # With every new loss starting at zero, an item's gain is all of its old loss.
        chosen, shares = knapsack(problem.old_loss, problem.costs, request.budget)
        while chosen.size:
            guesses = problem.guess(machines, chosen)
            machines = problem.train(chosen, shares, guesses)
            objective.append(problem.objective(machines, chosen, shares))
            if self._settled(objective):
                break
            following = problem.best_batch(machines, len(chosen))
            repeats = all(map(np.array_equal, following, (chosen, shares)))
            if repeats and np.array_equal(problem.guess(machines, chosen), guesses):
                break
            chosen, shares = following
        gainful, fill = problem.round_down(machines, chosen[shares == 1])
        return Picks(np.append(gainful, fill), {"objective": objective, "fill": fill})

    def _settled(self, objective: list[float]) -> bool:
        if len(objective) >= self.max_iterations:
            return True
        fall = objective[-2] - objective[-1] if len(objective) > 1 else np.inf
        return fall < self.tolerance * abs(objective[-1])


def knapsack(gains: np.ndarray, costs: np.ndarray, budget: float) -> tuple[np.ndarray, np.ndarray]:
    """The items, best first, and their shares in (0, 1] that gain most within the budget.

    This solves the paper's linear programme exactly: only the last share can be a fraction.
    """
    ranked = _by_value(gains, costs)
    spent = np.cumsum(np.append(0, costs[ranked]))
    shares = np.where(spent[1:] <= budget, 1, (budget - spent[:-1]) / costs[ranked])
    # A sliver left by rounding is no share, and would upset the SVM's solver.
    return ranked[shares > 1e-9], shares[shares > 1e-9]


class _Problem:
    """One selection. Items are named by their places among the candidates ``rows``."""

    def __init__(self, request: Request, C: float, Cu: float) -> None:
        self.request, self.C, self.Cu = request, C, Cu
        self.known, self.positive = request.labels.rows, sides(request.labels)
        self.start = self._train(self.known, self.positive, np.full(len(self.known), C))
        if request.pending.size:
            # Rows being labelled elsewhere are taken to come back as predicted.
            pending = np.setdiff1d(request.pending, self.known)
            self.known = np.append(self.known, pending)
            guesses = self.start(request.pool.take(self.known))[len(self.positive) :] >= 0
            self.positive = np.vstack([self.positive, guesses])
            self.start = self._train(self.known, self.positive, np.full(len(self.known), C))
        self.rows, found = request.scan(partial(_loss_and_distance, self.start))
        self.old_loss, self.distance = found.T
        self.costs = request.costs[self.rows]
        self.by_bound = _by_value(self.old_loss, self.costs)

    def guess(self, machines: Machines, places: np.ndarray) -> np.ndarray:
        """The optimistic labels: those that the machines already favour."""
        return machines(self.request.pool.take(self.rows[places])) >= 0

    def train(self, places: np.ndarray, shares: np.ndarray, guesses: np.ndarray) -> Machines:
        return self._train(
            np.append(self.known, self.rows[places]),
            np.vstack([self.positive, guesses]),
            np.append(np.full(len(self.known), self.C), self.Cu * shares),
        )

    def objective(self, machines: Machines, places: np.ndarray, shares: np.ndarray) -> float:
        values = machines(self.request.pool.take(self.known))
        loss = _hinge(np.where(self.positive, values, -values)).sum()
        gain = shares @ self._gains(machines, places)[places]
        return float(machines.squared_norm / 2 + self.C * loss - self.Cu * gain)

    def best_batch(self, machines: Machines, expected: int) -> tuple[np.ndarray, np.ndarray]:
        """The knapsack over the whole pool, without scoring the whole pool again.

        No item gains more than its old loss, so scoring can stop, in order of old loss per cost,
        as soon as the rest could not displace the knapsack's last item.
        """
        gains, seen, budget = np.zeros(len(self.rows)), 0, self.request.budget
        while True:
            places = self.by_bound[seen : 4 * max(seen, expected)]
            gains += self._gains(machines, places)
            seen += len(places)
            chosen, shares = knapsack(gains, self.costs, budget)
            if seen == len(self.by_bound):
                return chosen, shares
            if self.costs[chosen].sum() >= budget * (1 - 1e-9):
                last, rival = chosen[-1], self.by_bound[seen]
                if gains[last] / self.costs[last] > self.old_loss[rival] / self.costs[rival]:
                    return chosen, shares

    def round_down(self, machines: Machines, whole: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Spend what ``whole`` leaves: the rows with a gain, then the fill nearest a boundary."""
        left = self.request.budget - self.costs[whole].sum()
        fits = self.costs <= left + 1e-9 * self.request.budget
        fits[whole] = False
        gains = self._gains(machines, np.flatnonzero(fits & (self.old_loss > 0)))
        gainless = np.flatnonzero(fits & (gains <= 0))
        nearest = gainless[np.argsort(self.distance[gainless], kind="stable")]
        ranked = np.concatenate([whole, _by_value(gains, self.costs), nearest])
        taken = take_affordable(ranked, self.costs, self.request.budget)
        is_fill = np.isin(taken, nearest)
        return self.rows[taken[~is_fill]], self.rows[taken[is_fill]]

    def _gains(self, machines: Machines, places: np.ndarray) -> np.ndarray:
        """Old loss less new loss at ``places``, and zero elsewhere."""
        gains = np.zeros(len(self.rows))
        if places.size:
            found = self.request.pool.apply(
                partial(_loss_and_distance, machines), self.rows[places]
            )
            gains[places] = self.old_loss[places] - found[:, 0]
        return gains

    def _train(self, rows: np.ndarray, positive: np.ndarray, penalties: np.ndarray) -> Machines:
        pool = self.request.pool
        return train_machines(pool.kernel, pool.take(rows), positive, penalties)


def _by_value(gains: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The items with a gain, by descending gain per cost."""
    gainful = np.flatnonzero(gains > 0)
    return gainful[np.argsort(-gains[gainful] / costs[gainful], kind="stable")]


def _hinge(values: np.ndarray) -> np.ndarray:
    return np.maximum(0, 1 - values)


def _loss_and_distance(machines: Machines, items: Any) -> np.ndarray:
    """Each item's hinge loss under its optimistic labels, and how near it is to a boundary."""
    distances = np.abs(machines(items))
    return np.column_stack([_hinge(distances).sum(axis=1), distances.min(axis=1)])
