"""Labelled items, split into a pool to select from and a test set."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from farsighted.costs.costs import check_costs
from farsighted.errors import InputError
from farsighted.models.labels import read_labels
from farsighted.pool.views import check_views
from farsighted.vectors import check_rows, is_sparse

_TEST_SHARE = 0.25
_MAX_TEST_ITEMS = 5000


class Dataset:
    """Items whose labels are known.

    Parameters
    ----------
    X : array of shape (items, features)
        Or a mapping of views, as for `ActiveLearner`, or a list of items that a kernel compares.
    y : one hashable label an item, or one collection of labels with ``multilabel=True``
    costs : array of shape (items,), optional
        What each item costs to label; 1 by default. Those of held-out items are ignored.
    test : row numbers or a mask, optional
        The held-out items. By default a quarter of each class, and at most about 5,000.
    multilabel : bool, default=False
    """

    def __init__(
        self,
        X: Any,
        y: Iterable[Any],
        costs: Any = None,
        *,
        test: Any = None,
        multilabel: bool = False,
    ) -> None:
        is_matrix = isinstance(X, np.ndarray) and X.ndim == 2
        self.X = X = check_views(X) if is_matrix or is_sparse(X) or isinstance(X, Mapping) else X
        self.multilabel = multilabel
        classes = read_labels(y, np.arange(len(X)), multilabel)
        self.y: list[Any] = classes if multilabel else [name for (name,) in classes]
        self.members: dict[Hashable, list[int]] = defaultdict(list)
        for row, names in enumerate(classes):
            for name in sorted(names, key=str):
                self.members[name].append(row)
        if len(self.members) < 2:
            raise InputError(f"a simulation needs at least two classes, not {len(self.members)}")
        self.test = np.unique(
            self._hold_out() if test is None else check_rows(test, len(X), "test")
        )
        self.pool = np.setdiff1d(np.arange(len(X)), self.test)
        if not len(self.test) or not len(self.pool):
            raise InputError(
                f"{len(self.pool)} items are left to select from and {len(self.test)} to test on: "
                "a simulation needs some of each, and so several items of each class"
            )
        if np.shape(costs) == (len(X),):
            costs = np.array(costs, dtype=object)
            costs[self.test] = 1
        self.costs = check_costs(costs, len(X))

    @property
    def mean_cost(self) -> float:
        """The mean cost of an item in the pool."""
        return float(self.costs[self.pool].mean())

    def labels(self, rows: Iterable[int]) -> list[Any]:
        return [self.y[row] for row in rows]

    def _hold_out(self) -> np.ndarray:
        rng = np.random.default_rng(0)
        share = min(_TEST_SHARE, _MAX_TEST_ITEMS / len(self.y))
        groups = [list(range(len(self.y)))] if self.multilabel else self.members.values()
        # A class of one stays in the pool; any other is both learnt and tested.
        sizes = [min(max(1, round(share * len(rows))), len(rows) - 1) for rows in groups]
        return np.concatenate(
            [rng.permutation(rows)[:size] for rows, size in zip(groups, sizes, strict=True)]
        )
