"""One run of rows and its index. The same code runs on one machine and on a cluster."""

import math
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from farsighted.array_store import load_arrays
from farsighted.errors import DamagedError
from farsighted.search.budgets import SearchBudget, allowed_rows
from farsighted.search.finder import Finder
from farsighted.search.items import fingerprint
from farsighted.search.methods import make_finder
from farsighted.search.results import NO_ROW, Found
from farsighted.search.saving import new_part_name, save_once
from farsighted.search.scan import scan
from farsighted.search.spaces import Space


class Recipe(NamedTuple):
    """How every shard of an index is made."""

    space: Callable[..., Space]
    method: Any
    seed: int


class IndexShard:
    """The rows from ``start`` on. Only its tuning ever changes, and that can be worked out again.

    With ``folder`` it is loaded from there, and otherwise built.
    """

    def __init__(
        self,
        recipe: Recipe,
        items: Any,
        start: int,
        name: str,
        folder: Path | None = None,
        tuning: dict[str, Any] | None = None,
    ) -> None:
        self.start, self.name = start, name
        saved = None
        if folder is not None:
            saved, facts = load_arrays(folder / name)
            if facts["fingerprint"] != fingerprint(items):
                raise DamagedError(
                    f"the index in {folder} was built on other vectors: build and save it again"
                )
            if "faiss" in saved:  # Version 0.1 kept other codes, with their own tuning.
                self.name, saved, tuning = new_part_name(), None, None
        if isinstance(items, np.ndarray):
            items = np.asarray(items)  # Slicing a memmap object costs more than a search can spare.
        self.space = recipe.space(items, saved and saved["terms"])
        self.finder: Finder | None = make_finder(self.space, recipe.method, recipe.seed, saved)
        if self.finder and tuning:
            self.finder.tuning = tuning
        if self.finder and saved is None:
            self.finder.tune()

    def search(self, queries: Any, budget: SearchBudget, excluded: np.ndarray | None) -> Found:
        """The nearest rows, numbered as in the whole pool; fewer than asked if too few remain."""
        deadline = perf_counter() + (budget.seconds or math.inf)
        allowed = allowed_rows(excluded, self.start, self.start + len(self.space))
        n_allowed = len(self.space) if allowed is None else int(np.count_nonzero(allowed))
        k = min(budget.k, n_allowed)
        if k == 0 or len(queries) == 0:
            return Found(np.empty((len(queries), k)), np.full((len(queries), k), NO_ROW))
        if self.finder is None or budget.recall == 1 or n_allowed <= self.finder.too_few(k):
            found = scan(self.space, queries, k, allowed, deadline)
        else:
            found = self.finder.search(queries, budget._replace(k=k), allowed, deadline)
        return Found(self.space.reported(found.distances), found.rows + self.start)

    def wake(self) -> None:
        if self.finder:
            self.finder.wake()

    def describe(self) -> dict[str, Any]:
        """What loading needs besides the arrays."""
        tuning = dict(self.finder.tuning) if self.finder else {}
        stop = self.start + len(self.space)
        return {"name": self.name, "start": self.start, "stop": stop, "tuning": tuning}

    def save(self, folder: Path) -> None:
        save_once(
            folder / self.name,
            lambda: {"terms": self.space.terms, **(self.finder.arrays() if self.finder else {})},
            {"fingerprint": fingerprint(self.space.items)},
        )
