"""A user's own kernel function."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from farsighted.errors import InputError
from farsighted.similarity.kernels.base import Items, Kernel, take


class FunctionKernel(Kernel):
    """Wraps ``function(A, B)``, giving a Gram matrix, or ``function(a, b)``, giving one number.

    `fit` tells which it is, by trying it on a few items.
    """

    def __init__(self, function: Callable[[Any, Any], Any]) -> None:
        self.function = function

    def fit(self, items: Items) -> Self:
        A, B = (take(items, np.arange(size) % len(items)) for size in (2, 3))
        failures = []
        for self.pairwise_ in (False, True):
            try:
                self(A, B)
            except Exception as error:  # Either form may fail in any way on the other's input.
                failures.append(error)
            else:
                return self
        raise InputError(
            f"the kernel function failed on two lists of items ({failures[0]!r}) "
            f"and on two items ({failures[1]!r}): it must take one or the other"
        ) from failures[0]

    def __call__(self, A: Items, B: Items) -> np.ndarray:
        A, B = _widened(A), _widened(B)
        if self.pairwise_:
            values = [[self.function(a, b) for b in B] for a in A]
        else:
            values = self.function(A, B)
        gram = np.array(values, dtype=np.float64)
        if gram.shape != (len(A), len(B)):
            raise InputError(f"the kernel gave shape {gram.shape}, not {(len(A), len(B))}")
        if not np.isfinite(gram).all():
            raise InputError("the kernel function gave NaN or infinity")
        return gram

    def diagonal(self, A: Items) -> np.ndarray:
        if self.pairwise_:
            return np.array([self.function(a, a) for a in _widened(A)], dtype=np.float64)
        return super().diagonal(A)


def _widened(items: Items) -> Items:
    """Half floats suit storage, but overflow in a user's arithmetic."""
    if isinstance(items, np.ndarray) and items.dtype == np.float16:
        return items.astype(np.float32)
    return items
