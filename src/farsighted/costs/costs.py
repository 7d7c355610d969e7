"""What each item costs to label."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from farsighted.costs.pace import Pace, Timing
from farsighted.errors import InputError
from farsighted.pool.pool import Pool
from farsighted.vectors import as_floats


class Costs:
    """The costs that a user gave, with those that are only estimates corrected by timings."""

    def __init__(self, pool: Pool, costs: Any, learn: Any) -> None:
        self._pool = pool
        self._starting = check_costs(costs, len(pool))
        learn = np.array(learn)
        if learn.dtype != bool or learn.shape not in ((), (len(pool),)):
            raise InputError(
                f"learn_costs must be True, False or a mask of shape ({len(pool)},), "
                f"not {learn.dtype} {learn.shape}"
            )
        self._estimated = np.broadcast_to(learn, len(pool))
        self._all_estimated = bool(learn.all())
        self._timings: dict[int, Timing] = {}
        self._pace: Pace | None = None

    def __copy__(self) -> "Costs":
        twin = object.__new__(Costs)
        vars(twin).update(vars(self), _timings=dict(self._timings))
        return twin

    def record(self, timings: Mapping[int, Timing]) -> None:
        """Take in new timings. A row keeps its first, since a second look is quicker."""
        for row, timing in timings.items():
            if self._estimated[row] and row not in self._timings:
                self._timings[row], self._pace = timing, None

    def forget(self, rows: Iterable[int]) -> None:
        for row in rows:
            if self._timings.pop(row, None):
                self._pace = None

    def expected(self, annotator: Hashable | None) -> np.ndarray:
        """Every row's cost, read-only."""
        if not self._timings:
            return self._starting
        self._pace = self._pace or Pace(self._pool, self._starting, self._timings)
        costs = self._pace.costs(annotator)
        if not self._all_estimated:
            costs = np.where(self._estimated, costs, self._starting)
        return np.broadcast_to(costs, len(costs))


def check_costs(costs: Any, n_rows: int) -> np.ndarray:
    """Return one positive cost a row, read-only, from an array, one number, or None for 1."""
    try:
        costs = as_floats(1.0 if costs is None else costs)
    except (TypeError, ValueError) as error:
        raise InputError(f"costs must be numbers: {error}") from error
    if costs.shape not in ((), (n_rows,)):
        raise InputError(f"costs must have shape ({n_rows},), one an item, not {costs.shape}")
    usable = np.atleast_1d((costs > 0) & (costs < np.inf))
    if not usable.all():
        row = int(np.argmin(usable))
        raise InputError(f"row {row} costs {costs.flat[row]}: costs must be finite and above zero")
    return np.broadcast_to(costs, n_rows)
