"""From what a user gives as ``metric`` to the space that measures it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from farsighted.errors import InputError
from farsighted.search import spaces
from farsighted.search.items import check_matrix, check_sequence, is_sparse
from farsighted.search.spaces.histograms import HistogramSpace, check_histograms
from farsighted.similarity.kernels import KERNELS, make_kernel

_SPACES: dict[str, type[spaces.Space]] = {
    "cosine": spaces.CosineSpace,
    "euclidean": spaces.EuclideanSpace,
    "chi2": spaces.ChiSquaredSpace,
    "intersection": spaces.IntersectionSpace,
}


def check_items(metric: Any, X: Any, name: str, width: int | None, known_finite: int) -> Any:
    """Return ``X`` in the form that this metric's space takes."""
    if is_sparse(X):
        from farsighted.similarity.sparse import check_sparse

        return check_sparse(X, name, width)
    space = _SPACES.get(metric) if isinstance(metric, str) else None
    if space is None and not _is_learned(metric):
        return check_sequence(X, name, width, known_finite)
    X = check_matrix(X, name, width, known_finite)
    if space is not None and issubclass(space, HistogramSpace):
        check_histograms(X[known_finite:], name)
    return X


def components_of(metric: Any, items: Any) -> np.ndarray | None:
    """The linear map of a learned metric, if it is to be used on dense rows."""
    if not _is_learned(metric) or is_sparse(items):
        return None
    components = metric if isinstance(metric, np.ndarray) else getattr(metric, "components_", None)
    if components is None:
        raise InputError(
            "the metric has no components_: fit it first, and on sparse rows only if X is sparse"
        )
    return check_matrix(components, "the learned metric", items.shape[1]).astype(np.float64)


def space_maker(
    metric: Any, items: Any, components: np.ndarray | None
) -> Callable[..., spaces.Space]:
    """What makes a shard's space from its items and their saved terms."""
    if is_sparse(items):
        from farsighted.similarity.sparse import sparse_kernel

        euclidean = not (isinstance(metric, str) and metric == "cosine")
        return partial(spaces.KernelSpace, kernel=sparse_kernel(metric), euclidean=euclidean)
    if components is not None:
        return partial(spaces.EuclideanSpace, components=components)
    if isinstance(metric, str) and metric in _SPACES:
        return _SPACES[metric]
    if not callable(metric) and str(metric).partition(":")[0] not in KERNELS:
        raise InputError(
            f"metric must be one of {', '.join({**_SPACES, **KERNELS})}, "
            f"a fitted metric or a kernel function, not {metric!r}"
        )
    return partial(spaces.KernelSpace, kernel=make_kernel(metric).fit(items))


def _is_learned(metric: Any) -> bool:
    return isinstance(metric, np.ndarray) or hasattr(metric, "transform")
