"""Several embeddings of the same rows: dense, sparse, or known for only some rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from farsighted.errors import InputError
from farsighted.vectors import check_vectors, is_sparse

LONE = "X"  # The name of a view that came without one.


class PartialView:
    """A view in which row ``i`` is ``vectors[row_of[i]]``, or is missing if ``row_of[i] == -1``.

    Rows may share a vector, as the frames of a sequence share its mean.
    """

    def __init__(self, vectors: Any, row_of: Any) -> None:
        self.vectors, self.row_of = vectors, np.asarray(row_of)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_of), self.vectors.shape[1]

    def __getitem__(self, rows: Any) -> "PartialView":
        return PartialView(self.vectors, self.row_of[rows])

    def compact(self) -> "PartialView":
        """The same rows, without the vectors that none of them uses."""
        present = self.row_of >= 0
        row_of = np.where(present, np.cumsum(present) - 1, -1)
        return PartialView(self.vectors[self.row_of[present]], row_of)


class CheckedViews(dict):
    """Views that are known to be finite, with a fingerprint that changes whenever one does."""

    def __init__(self, views: Mapping[str, Any], fingerprints: Mapping[str, str]) -> None:
        super().__init__(views)
        self.fingerprints = dict(fingerprints)


class Views:
    """Named matrices with the same rows, which are counted and indexed together."""

    def __init__(self, views: Mapping[Any, Any]) -> None:
        self.views = dict(views)

    def __len__(self) -> int:
        return next(iter(self.views.values())).shape[0]

    def __getitem__(self, rows: Any) -> "Views":
        return Views({name: view[rows] for name, view in self.views.items()})

    def __iter__(self) -> Iterator[Any]:
        raise TypeError("views cannot be iterated: use .views")

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """The rows of all the parts, in order."""
        return cls({name: stack([part.views[name] for part in parts]) for name in parts[0].views})


def stack(blocks: Sequence[Any]) -> Any:
    """The rows of dense or sparse blocks, in order."""
    if not is_sparse(blocks[0]):
        return np.concatenate(blocks)
    from scipy.sparse import vstack

    return vstack(blocks, format="csr")


def as_views(items: Any) -> dict[Any, Any]:
    """Items by view, however they were given."""
    return items.views if isinstance(items, Views) else {LONE: items}


def take(items: Any, rows: Any) -> Any:
    """The items at ``rows`` of a matrix, of `Views` or of a list."""
    if isinstance(items, list) and not isinstance(rows, slice):
        return [items[row] for row in rows]
    return items[rows]


def present(view: Any) -> np.ndarray:
    """A mask of the rows that a view has."""
    if isinstance(view, PartialView):
        return view.row_of >= 0
    return np.ones(len(view) if isinstance(view, list) else view.shape[0], dtype=bool)


def vectors_of(view: Any) -> Any:
    """The vectors of the rows that a view has."""
    return view.compact().vectors if isinstance(view, PartialView) else view


def check_views(X: Any) -> Any:
    """One dense matrix as an array; a sparse one, or a mapping of matrices, as `Views`."""
    if not isinstance(X, Mapping | Views):
        return Views({LONE: _check_view(X, LONE)}) if is_sparse(X) else check_vectors(X)
    given = X.views if isinstance(X, Views) else X
    if not given or not all(isinstance(name, str) for name in given):
        raise InputError("X must map each view's name, as text, to its matrix")
    views = {
        name: view
        if isinstance(X, CheckedViews) and isinstance(view, np.ndarray)
        else _check_view(view, f"view {name!r}")
        for name, view in given.items()
    }
    counts = {name: view.shape[0] for name, view in views.items()}
    if len(set(counts.values())) > 1:
        raise InputError(f"every view must have one row an item, but they have {counts}")
    return Views(views)


def _check_view(view: Any, name: str) -> Any:
    if isinstance(view, PartialView):
        vectors, row_of = _check_view(view.vectors, name), view.row_of
        whole = row_of.ndim == 1 and (row_of.dtype.kind in "iu" or not row_of.size)
        if not whole or ((row_of < -1) | (row_of >= vectors.shape[0])).any():
            raise InputError(
                f"row_of of {name} must give each row one of {vectors.shape[0]} vectors, or -1"
            )
        return PartialView(vectors, row_of.astype(np.int64, copy=False))
    if not is_sparse(view):
        return check_vectors(view, name)
    from scipy.sparse import csr_array

    if view.ndim != 2 or view.shape[1] == 0 or view.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold real numbers in the shape (items, features)")
    view = view if isinstance(view, csr_array) else csr_array(view)
    if not (finite := np.isfinite(view.data)).all():
        row = np.searchsorted(view.indptr, finite.argmin(), side="right") - 1
        raise InputError(f"row {row} of {name} holds NaN or infinity: remove or repair it")
    return view
