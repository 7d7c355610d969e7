"""Measures a method's candidates exactly, and asks for more until the budget is met."""

import math
import threading
from time import perf_counter
from typing import Any

import numpy as np

from farsighted.search.budgets import SearchBudget
from farsighted.search.candidates import CandidateSource, rerank
from farsighted.search.finder import Arrays, Finder
from farsighted.search.results import NO_ROW, Found, nothing_found
from farsighted.search.scan import improve_by_scan, scan
from farsighted.search.spaces import Space
from farsighted.search.tuning import RECALLS, as_usual, expected_miss, next_count, tune, tuned_k
from farsighted.similarity.kernels import take

# One tuning at a time keeps memory down, and spares a second thread from repeating it.
_TUNING = threading.Lock()
_GREATEST_LEAP = 16
_GREATEST_TUNED_K = 1000
_QUERIES_BEFORE_TUNING = 300


class Reranker(Finder):
    """Turns a source of candidates into a search with a budget."""

    def __init__(self, space: Space, source: CandidateSource, seed: int) -> None:
        self._space, self._source, self._seed = space, source, seed
        self.tuning, self._untuned_queries = {}, 0

    def search(
        self, queries: Any, budget: SearchBudget, allowed: np.ndarray | None, deadline: float
    ) -> Found:
        k = budget.k
        if budget.recall is not None:
            return self._to_recall(queries, k, budget.recall, allowed)
        if budget.candidates is None:
            found = self._to_deadline(queries, k, allowed, deadline)
        else:
            count = min(max(budget.candidates, k), len(self._space))
            found, _ = rerank(self._space, self._source, queries, count, k, k, allowed)
        if len(short := np.flatnonzero(found.rows[:, -1] == NO_ROW)):
            found.replace(short, scan(self._space, take(queries, short), k, allowed, deadline))
        return found

    def too_few(self, k: int) -> int:
        return max(8 * k, math.isqrt(len(self._space)) * 2)

    def wake(self) -> None:
        space = self._space
        queries = space.made_up_queries(1, np.random.default_rng(0))
        rerank(space, self._source, queries[0] if queries else space.items[:1], 1, 1, 1, None)

    def tune(self) -> None:
        if sizes := self._source.tuned_on_fit:
            self.tuning |= tune(self._space, self._source, sizes, self._seed)

    def arrays(self) -> Arrays:
        return self._source.arrays()

    def _to_recall(self, queries: Any, k: int, recall: float, allowed: np.ndarray | None) -> Found:
        """Start with the tuned count, and raise it for each query whose result looks doubtful."""
        found, pending = nothing_found(len(queries), k), np.arange(len(queries))
        level = next((place for place, tuned in enumerate(RECALLS) if tuned >= recall), None)
        judged = tuned_k(k)
        if level is not None and self._worth_tuning(judged, len(queries)):
            tuning = self._tuning_for(judged)
            count, usual_miss, most_miss = tuning["policies"][level]
            while count and len(pending) and self._source.beats_scan(count, judged, len(pending)):
                asked = queries if len(pending) == len(queries) else take(queries, pending)
                best, signs = rerank(self._space, self._source, asked, count, k, judged, allowed)
                found.replace(pending, best)
                misses = expected_miss(signs, tuning["weights"])
                settled = (misses <= most_miss) | as_usual(misses, usual_miss)
                pending = pending[~settled | (best.rows[:, -1] == NO_ROW)]
                count, usual_miss = next_count(tuning["counts"], count), 0
        if len(pending):
            found.replace(pending, scan(self._space, take(queries, pending), k, allowed))
        return found

    def _to_deadline(
        self, queries: Any, k: int, allowed: np.ndarray | None, deadline: float
    ) -> Found:
        """Search again with as many candidates as the last search's pace leaves time for."""
        source, count = self._source, 2 * k
        while True:
            began = perf_counter()
            found, _ = rerank(self._space, source, queries, count, k, k, allowed, compiled=False)
            now = perf_counter()
            # Fixed overheads make this an underestimate, so it is safe.
            affordable = source.cost(count, k) * min(
                (deadline - now) / (now - began), _GREATEST_LEAP
            )
            larger = count
            while source.cost(step := larger + 1 + larger // 4, k) <= affordable:
                larger = step
            if larger == count:
                return found
            if not source.beats_scan(larger, k, len(queries)):
                return improve_by_scan(found, self._space, queries, allowed, deadline)
            count = larger

    def _worth_tuning(self, k: int, n_queries: int) -> bool:
        """Tuning costs as much as hundreds of scans, so a rare ``k`` is scanned until it recurs."""
        if str(k) in self.tuning or not self._source.tuned_on_fit:
            return k <= _GREATEST_TUNED_K
        self._untuned_queries += n_queries
        return k <= _GREATEST_TUNED_K and self._untuned_queries > _QUERIES_BEFORE_TUNING

    def _tuning_for(self, k: int) -> dict[str, Any]:
        if str(k) not in self.tuning:
            with _TUNING:
                if str(k) not in self.tuning:
                    self.tuning |= tune(self._space, self._source, [k], self._seed)
        return self.tuning[str(k)]
