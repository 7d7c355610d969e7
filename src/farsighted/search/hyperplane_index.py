"""The rows nearest a hyperplane."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import Any, Self

import numpy as np

from farsighted.cluster import Cluster
from farsighted.errors import InputError
from farsighted.search.budgets import check_budget
from farsighted.search.index import BudgetedIndex
from farsighted.search.items import check_matrix
from farsighted.search.methods import HYPERPLANE_METHODS
from farsighted.search.spaces import HyperplaneSpace, Space


class HyperplaneIndex(BudgetedIndex):
    """Finds the rows nearest a linear classifier's boundary, to a given recall or time.

    Parameters
    ----------
    method : str or hash object, optional
        ``"partitions"`` (the default), ``"scan"``, ``"h-hash"``, ``"eh-hash"``, ``"bilinear"``,
        or a hyperplane hash from `farsighted.hashing`, alone or inside a lookup.
    random_state : int or None, default=0
    cluster : Cluster, optional
        Where the shards live; by default, in this process.

    Examples
    --------
    >>> index = HyperplaneIndex().fit([[0.0, 1.0], [0.0, 5.0], [0.0, 2.5]])
    >>> index.search([0.0, 1.0], -2.0, k=2)
    (array([0.5, 1. ]), array([2, 0]))
    """

    _methods = HYPERPLANE_METHODS

    def __init__(
        self, *, method: Any = None, random_state: int | None = 0, cluster: Cluster | None = None
    ) -> None:
        super().__init__(method, random_state, cluster)

    def search(
        self,
        w: Any,
        b: Any = 0.0,
        k: int = 100,
        *,
        recall: float | None = None,
        seconds: float | None = None,
        candidates: int | None = None,
        exclude: Any = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ``k`` rows with the least ``|w'x + b| / |w|``, nearest first.

        Parameters
        ----------
        w : array of shape (features,) or (hyperplanes, features)
        b : float or array of shape (hyperplanes,)
        k : int, default=100
            Fewer come back if fewer rows remain.
        recall, seconds, candidates : optional
            One budget: the mean share of the true ``k`` to find (0.9 if none is given), the time
            for the whole call, or the rows to examine for each hyperplane in each shard.
        exclude : row numbers or a mask, optional

        Returns
        -------
        distances, indices : arrays of shape (k,) or (hyperplanes, k), as ``w`` is
        """
        began = perf_counter()
        budget = check_budget(k, recall, seconds, candidates, default=0.9)
        single = np.ndim(w) == 1
        planes = self._unit_planes([w] if single else w, b)
        distances, rows = self._search(planes, budget, exclude, began)
        return (distances[0], rows[0]) if single else (distances, rows)

    @classmethod
    def load(
        cls,
        folder: str | PathLike[str],
        X: Any = None,
        *,
        method: Any = None,
        cluster: Cluster | None = None,
    ) -> Self:
        """Map a saved index into memory, or raise `DamagedError`.

        ``X`` is the pool, needed if it was not saved; new rows at its end are added.
        ``method`` is needed only for a hash class of your own, since code is never saved.
        """
        _, facts = cls._read_manifest(Path(folder))
        return cls(method=method, cluster=cluster)._restore(Path(folder), facts, X)

    def _unit_planes(self, w: Any, b: Any) -> np.ndarray:
        normals = check_matrix(w, "w", self._width)
        planes = np.empty((len(normals), normals.shape[1] + 1))
        planes[:, :-1] = normals
        try:
            planes[:, -1] = b
        except (TypeError, ValueError):
            raise InputError("b must be a number, or one number for each row of w") from None
        lengths = np.sqrt(np.einsum("ij,ij->i", planes[:, :-1], planes[:, :-1]))
        if not lengths.all():
            raise InputError("w is all zeros, so it is no hyperplane: train the classifier first")
        if not np.isfinite(planes[:, -1]).all():
            raise InputError("b holds NaN or infinity: give finite numbers")
        planes /= lengths[:, None]
        return planes

    def _check_items(self, X: Any, name: str, width: int | None, known_finite: int = 0) -> Any:
        return check_matrix(X, name, width, known_finite)

    def _fit_space(self, items: Any) -> Callable[..., Space]:
        return HyperplaneSpace
