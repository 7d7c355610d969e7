"""What a shard may ask of an approximate method."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from farsighted.search.budgets import SearchBudget
from farsighted.search.results import Found

Arrays = dict[str, np.ndarray]


class Finder(ABC):
    """Finds near rows without looking at them all.

    ``tuning`` holds whatever it has learned about recall, as JSON.
    """

    tuning: dict[str, Any]

    @abstractmethod
    def search(
        self, queries: Any, budget: SearchBudget, allowed: np.ndarray | None, deadline: float
    ) -> Found:
        """Exactly ``budget.k`` allowed rows for each query."""

    @abstractmethod
    def too_few(self, k: int) -> int:
        """The number of allowed rows up to which a scan of them is quicker."""

    @abstractmethod
    def wake(self) -> None:
        """Load whatever the first search would otherwise wait for."""

    def tune(self) -> None:
        """Learn now, as the index is built, what most searches will need."""
        self.wake()

    @abstractmethod
    def arrays(self) -> Arrays:
        """What to save, from which the constructor can restore it."""
