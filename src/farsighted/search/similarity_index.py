"""The items most like a query."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import Any, Self

import numpy as np

from farsighted.cluster import Cluster
from farsighted.errors import InputError
from farsighted.search import metrics
from farsighted.search.budgets import check_budget
from farsighted.search.finder import Arrays
from farsighted.search.index import BudgetedIndex
from farsighted.search.items import is_sparse
from farsighted.search.methods import SIMILARITY_METHODS
from farsighted.search.spaces import Space


class SimilarityIndex(BudgetedIndex):
    """Finds nearest neighbours under any metric or kernel, to a given recall or time.

    Parameters
    ----------
    metric : str, fitted metric or kernel, default="cosine"
        ``"cosine"``, ``"euclidean"``, ``"chi2"``, ``"intersection"``, a fitted `ITML`, or a
        kernel, as a name, object or function. With a kernel, items need not be vectors.
    method : str or hash object, optional
        ``"partitions"`` (the default), ``"scan"``, ``"lsh"``, ``"lsh-tables"``,
        ``"lsh-permutations"``, ``"klsh"``, or a hash from `farsighted.hashing`, alone or inside
        a lookup.
    random_state : int or None, default=0
    cluster : Cluster, optional
        Where the shards live; by default, in this process.

    Examples
    --------
    >>> index = SimilarityIndex("euclidean").fit([[0.0, 0.0], [3.0, 4.0], [9.0, 9.0]])
    >>> index.search([[3.0, 4.0]], k=2)
    (array([[0., 5.]]), array([[1, 0]]))
    """

    _methods = SIMILARITY_METHODS

    def __init__(
        self,
        metric: Any = "cosine",
        *,
        method: Any = None,
        random_state: int | None = 0,
        cluster: Cluster | None = None,
    ) -> None:
        super().__init__(method, random_state, cluster)
        self.metric = metric

    def search(
        self,
        Q: Any,
        k: int = 10,
        *,
        recall: float | None = None,
        seconds: float | None = None,
        candidates: int | None = None,
        exclude: Any = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ``k`` nearest items to each query, nearest first, with their exact distances.

        Parameters
        ----------
        Q : array of shape (queries, features) or (features,), or a list of items
        k : int, default=10
            Fewer come back if fewer rows remain.
        recall, seconds, candidates : optional
            One budget: the mean share of the true ``k`` to find (0.95 if none is given), the time
            for the whole call, or the rows to measure exactly for each query in each shard.
        exclude : row numbers or a mask, optional

        Returns
        -------
        distances, indices : arrays of shape (queries, k), or (k,) for one vector
        """
        began = perf_counter()
        budget = check_budget(k, recall, seconds, candidates, default=0.95)
        pool = self._fitted_runs()[0].items
        single = self._width is not None and _is_one_vector(Q)
        if single:
            Q = Q.reshape(1, -1) if is_sparse(Q) else [Q]
        queries = self._check_like(pool, Q, "Q")
        distances, rows = self._search(queries, budget, exclude, began)
        return (distances[0], rows[0]) if single else (distances, rows)

    def add(self, rows: Any) -> Self:
        """Append rows, which take the next row numbers."""
        if self._runs and is_sparse(pool := self._runs[0].items) != is_sparse(rows):
            rows = self._check_like(pool, rows, "rows")
        return super().add(rows)

    @classmethod
    def load(
        cls,
        folder: str | PathLike[str],
        X: Any = None,
        *,
        metric: Any = None,
        method: Any = None,
        cluster: Cluster | None = None,
    ) -> Self:
        """Map a saved index into memory, or raise `DamagedError`.

        ``X`` is the pool, needed if it was not saved; new rows at its end are added. Code is
        never saved, so a kernel function or a hash built on one must be given again.
        """
        arrays, facts = cls._read_manifest(Path(folder))
        saved = arrays.get("components", facts["metric"])
        if saved is None and metric is None:
            raise InputError(f"the metric of {folder} could not be saved: pass it to load again")
        index = cls(metric if saved is None else saved, method=method, cluster=cluster)
        return index._restore(Path(folder), facts, X)

    def _check_like(self, pool: Any, items: Any, name: str) -> Any:
        """Check ``items``, and make them sparse or dense as the pool is."""
        if is_sparse(pool):
            from farsighted.similarity.sparse import check_sparse

            return check_sparse(items, name, self._width)
        return self._check_items(items.toarray() if is_sparse(items) else items, name, self._width)

    def _check_items(self, X: Any, name: str, width: int | None, known_finite: int = 0) -> Any:
        return metrics.check_items(self.metric, X, name, width, known_finite)

    def _fit_space(self, items: Any) -> Callable[..., Space]:
        self._fitted_rows = len(items)
        self._components = metrics.components_of(self.metric, items)
        return metrics.space_maker(self.metric, items, self._components)

    def _describe_metric(self) -> tuple[Arrays, dict[str, Any]]:
        arrays = {} if self._components is None else {"components": self._components}
        name = self.metric if isinstance(self.metric, str) else None
        return arrays, {"metric": name, "fitted_rows": self._fitted_rows}


def _is_one_vector(Q: Any) -> bool:
    if hasattr(Q, "ndim"):
        return Q.ndim == 1
    return isinstance(Q, list | tuple) and len(Q) > 0 and np.isscalar(Q[0])
