"""The pyramid match kernel between sets of local features (Grauman and Darrell 2005)."""

from typing import Self

import numpy as np

from farsighted.errors import InputError
from farsighted.similarity.kernels.base import Items, Kernel, sample_of
from farsighted.vectors import check_vectors

_BOUNDS_SAMPLE = 1000
_MAX_LEVELS = 30


class PyramidMatch(Kernel):
    """Counts the features that two sets share, in ever coarser grids and at ever less weight.

    An item is an array of shape (features, width); sets may differ in size.

    Parameters
    ----------
    width : int, optional
        The numbers in one feature, where an item is a flat row of features laid end to end.
        Without it, a flat row is a set of single numbers.
    levels : int, default=8
        The finest grid has ``2**levels`` cells a side.
    bounds : (low, high), optional
        The cube that the grids cover; by default, that of the items fitted.
        A feature outside it falls in the nearest cell.
    """

    def __init__(
        self, width: int | None = None, levels: int = 8, bounds: tuple[float, float] | None = None
    ) -> None:
        self.width = width
        self.levels = levels
        self.bounds = bounds

    def fit(self, items: Items) -> Self:
        if not 0 <= self.levels <= _MAX_LEVELS:
            raise InputError(f"levels must be from 0 to {_MAX_LEVELS}, not {self.levels}")
        features, _ = self._stack(sample_of(items, _BOUNDS_SAMPLE))
        if not len(features):
            raise InputError("the pyramid match kernel needs a set with at least one feature")
        low, high = self.bounds or (features.min(axis=0), features.max(axis=0))
        self.low_ = np.broadcast_to(low, features.shape[1])
        self.cell_ = float(np.max(high - self.low_) or 1) / 2**self.levels
        return self

    def __call__(self, A: Items, B: Items) -> np.ndarray:
        matches, sizes_a, sizes_b = self._match(A, B)
        return matches / np.sqrt(np.outer(sizes_a, sizes_b).clip(min=1))

    def matches(self, A: Items, B: Items) -> np.ndarray:
        """The weighted counts of matches, before they are divided by the sets' sizes."""
        return self._match(A, B)[0]

    def _match(self, A: Items, B: Items) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        from scipy.sparse import csr_array

        features, sizes = self._stack([*A, *B], len(self.low_))
        cells = ((features - self.low_) / self.cell_).clip(0, 2**self.levels - 1).astype(np.uint64)
        owners = np.repeat(np.arange(len(sizes)), sizes)
        sizes_a, sizes_b = sizes[: len(A)], sizes[len(A) :]
        # The top grid is one cell. Below it, the weights of new matches telescope.
        matches = np.minimum.outer(sizes_a, sizes_b) / 2**self.levels
        for level in range(self.levels if len(cells) else 0):
            slots = _slots(cells >> np.uint64(level), owners)
            filled = csr_array(
                (np.ones(len(slots)), (owners, slots)), shape=(len(sizes), slots.max() + 1)
            )
            matches += (filled[: len(A)] @ filled[len(A) :].T).toarray() / 2 ** (level + 1)
        return matches, sizes_a, sizes_b

    def _stack(self, items: Items, width: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """All the sets' features in one matrix, and the size of each set."""
        try:
            sets = [np.asarray(item, dtype=np.float64) for item in items]
            sets = [s if s.ndim > 1 else s.reshape(-1, self.width or 1) for s in sets]
            features = np.concatenate([s for s in sets if len(s)] or [np.empty((0, width or 1))])
        except (TypeError, ValueError) as error:
            raise InputError(
                f"the pyramid match kernel needs sets of features of one width: {error}"
            ) from error
        return check_vectors(features, "the local features", width), np.array(list(map(len, sets)))


def _slots(cells: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Number each (cell, nth feature of its set in that cell).

    Two sets then share as many slots as their histograms' intersection, so one sparse product
    compares every pair. Cells are told apart by a 64-bit hash.
    """
    multipliers = np.random.default_rng(0).integers(2**64, size=cells.shape[1], dtype=np.uint64)
    keys = cells @ (multipliers | np.uint64(1))
    order = np.argsort(keys, kind="stable")
    new_cell = np.r_[True, np.diff(keys[order]) != 0]
    new_run = new_cell | np.r_[True, np.diff(owners[order]) != 0]
    position = np.arange(len(keys))
    cell_start = np.maximum.accumulate(position * new_cell)
    run_start = np.maximum.accumulate(position * new_run)
    slots = np.empty_like(position)
    slots[order] = cell_start + position - run_start
    return slots
