"""What one search may spend."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from farsighted.budget import check_amount
from farsighted.errors import BudgetError
from farsighted.vectors import check_count, check_rows


class SearchBudget(NamedTuple):
    """``k`` and exactly one budget."""

    k: int
    recall: float | None = None
    seconds: float | None = None
    candidates: int | None = None


def check_budget(
    k: Any, recall: Any, seconds: Any, candidates: Any, default: float
) -> SearchBudget:
    """Validate a caller's arguments. With no budget given, recall is ``default``."""
    k = check_count(k, "k")
    candidates = None if candidates is None else check_count(candidates, "candidates")
    given = sum(limit is not None for limit in (recall, seconds, candidates))
    if given > 1:
        raise BudgetError("give only one of recall, seconds and candidates")
    if recall is not None and not (isinstance(recall, Real) and 0 < float(recall) <= 1):
        raise BudgetError(f"recall must be above 0 and at most 1, not {recall!r}")
    recall = None if recall is None else float(recall)
    seconds = None if seconds is None else check_amount(seconds, "seconds")
    return SearchBudget(k, recall if given else default, seconds, candidates)


def check_excluded(exclude: Any, n_rows: int) -> np.ndarray | None:
    """Row numbers or a mask, left in the form given: converting takes longer than a search."""
    if exclude is None:
        return None
    if isinstance(exclude, np.ndarray) and exclude.dtype == bool and exclude.shape == (n_rows,):
        return exclude
    return check_rows(exclude, n_rows, "exclude")


def allowed_rows(excluded: np.ndarray | None, start: int, stop: int) -> np.ndarray | None:
    """A mask of the rows from ``start`` to ``stop`` that may be returned, or None for all."""
    if excluded is None or not len(excluded):
        return None
    if excluded.dtype == bool:
        return ~excluded[start:stop]
    allowed = np.ones(stop - start, dtype=bool)
    allowed[excluded[(excluded >= start) & (excluded < stop)] - start] = False
    return allowed
