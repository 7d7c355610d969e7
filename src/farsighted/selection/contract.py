"""What a strategy is given, and what it hands back."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from farsighted.models.interface import margins
from farsighted.models.labels import Labels
from farsighted.models.trained import TrainedModel
from farsighted.pool.pool import Pool

_SCAN_ROWS = 1024


@dataclass(frozen=True)
class Request:
    """One call of ``select``. At least one row is `available`, and nothing here may be changed."""

    pool: Pool
    labels: Labels
    costs: np.ndarray
    budget: float
    available: np.ndarray  # A mask: not labelled, pending or excluded, and within the budget.
    pending: np.ndarray  # Rows being labelled elsewhere, which count as covered.
    rng: np.random.Generator
    search_seconds: float | None  # Counted from the end of training.
    train: Callable[[], TrainedModel | None]

    @property
    def classifier(self) -> TrainedModel | None:
        """Trained on first use; None until labels differ or classes are described."""
        return self.train()

    @cached_property
    def candidates(self) -> np.ndarray:
        """The available rows, ascending."""
        return np.flatnonzero(self.available)

    def sample(self, size: int) -> np.ndarray:
        """At most ``size`` available rows, in random order."""
        return self.rng.choice(self.candidates, min(size, len(self.candidates)), replace=False)

    def scan(self, function: Callable[[Any], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Available rows and ``function(items)``: all, or a random part if time runs out."""
        if self.search_seconds is None:
            return self.candidates, self.pool.apply(function, self.candidates)
        deadline = time.perf_counter() + self.search_seconds
        step = -(-len(self.candidates) // _SCAN_ROWS)
        rows, values = [], []
        for start in self.rng.permutation(step):
            began = time.perf_counter()
            rows.append(self.candidates[start::step])
            values.append(self.pool.apply(function, rows[-1]))
            if 2 * time.perf_counter() - began > deadline:
                break
        return np.concatenate(rows), np.concatenate(values)

    def margins(self) -> tuple[np.ndarray, np.ndarray]:
        """`scan` for the classifier's margins. Without one they tie, and rows come shuffled."""
        if self.classifier is None:
            return self.rng.permutation(self.candidates), np.zeros(len(self.candidates))
        return self.scan(partial(_margins, self.classifier.scores, self.labels.multilabel))


@dataclass(frozen=True)
class Picks:
    """Rows to label, best first, and whatever else the strategy reports."""

    rows: np.ndarray
    details: Mapping[str, Any] = field(default_factory=dict)


class Strategy(Protocol):
    """Chooses a batch. An optional attribute ``model`` names the model it prefers to "ridge"."""

    def select(self, request: Request) -> Picks:
        """Distinct available rows whose costs fit the budget."""


def take_affordable(ranked: np.ndarray, costs: np.ndarray, budget: float) -> np.ndarray:
    """Go down ``ranked`` rows, taking each that still fits. ``costs`` is for the whole pool."""
    taken, spent = [ranked[:0]], 0.0
    while (ranked := ranked[spent + costs[ranked] <= budget]).size:
        totals = np.cumsum(np.append(spent, costs[ranked]))[1:]
        count = int(np.searchsorted(totals, budget, side="right"))
        taken.append(ranked[:count])
        ranked, spent = ranked[count:], totals[count - 1]
    return np.concatenate(taken)


def take_lowest(request: Request, rows: np.ndarray, keys: np.ndarray) -> Picks:
    """Spend the budget on ``rows`` by ascending key; ties keep their order."""
    ranked = rows[np.argsort(keys, kind="stable")]
    return Picks(take_affordable(ranked, request.costs, request.budget))


def _margins(scores: Callable, multilabel: bool, items: Any) -> np.ndarray:
    return margins(scores(items), multilabel)
