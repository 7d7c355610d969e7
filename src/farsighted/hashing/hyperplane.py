"""Hashes under which a point is likeliest to collide with a hyperplane that it lies on.

In each law, ``a`` is the angle between the point and the hyperplane. For a hyperplane with a bias,
append 1 to every point and the bias to the normal; `HyperplaneIndex` does so itself.
"""

from abc import abstractmethod
from typing import Any

import numpy as np

from farsighted.errors import InputError
from farsighted.hashing.base import BitHash, gaussians

_MOST_MATRIX_ENTRIES = 1 << 28


class HyperplaneHash(BitHash):
    """`transform` hashes points, and `transform_queries` hashes hyperplanes' normals.

    Parameters
    ----------
    n_bits : int, default=256
    random_state : int, RandomState or None, default=0
    """

    def __init__(self, n_bits: int = 256, *, random_state: Any = 0) -> None:
        self.n_bits = n_bits
        self.random_state = random_state

    def transform_queries(self, Q: Any) -> np.ndarray:
        """The bits to look up for each normal, of shape (hyperplanes, n_bits)."""
        return self._bits(Q, lambda normals: self._project(normals) * self._query_signs())

    @abstractmethod
    def _query_signs(self) -> np.ndarray | int: ...


class HHash(HyperplaneHash):
    """Pairs of bits, ``sign(u'x)`` and ``sign(v'x)`` (Jain, Vijayanarasimhan and Grauman 2010).

    A query negates the second. Both agree with probability ``1/4 - a^2/pi^2``.
    """

    bits_per_function = 2

    def _draw(self, X: Any, random: np.random.RandomState) -> None:
        if self.n_bits % self.bits_per_function:
            raise InputError(f"H-Hash makes bits in pairs, so n_bits cannot be {self.n_bits}")
        self.normals_ = gaussians(random, X.shape[1], self.n_bits)

    def _project(self, X: Any) -> np.ndarray:
        return X @ self.normals_

    def _query_signs(self) -> np.ndarray:
        return np.resize([1, -1], self.n_bits)


class EHHash(HyperplaneHash):
    """``sign(x'Ux)``, negated for a query (Jain, Vijayanarasimhan and Grauman 2010).

    Bits agree with probability ``arccos(sin(a)^2) / pi``. Each takes time quadratic in the
    number of features, so there are only 64 by default.
    """

    def __init__(self, n_bits: int = 64, *, random_state: Any = 0) -> None:
        super().__init__(n_bits, random_state=random_state)

    def _draw(self, X: Any, random: np.random.RandomState) -> None:
        width = X.shape[1]
        if self.n_bits * width**2 > _MOST_MATRIX_ENTRIES:
            raise InputError(
                f"EH-Hash would need over 1 GiB for {self.n_bits} bits of {width} features: "
                "use fewer of either, or the bilinear hash"
            )
        self.matrices_ = np.stack([gaussians(random, width, width) for _ in range(self.n_bits)])

    def _project(self, X: Any) -> np.ndarray:
        X = X.astype(np.promote_types(X.dtype, np.float32), copy=False)
        return np.column_stack([np.einsum("ij,ij->i", X @ U, X) for U in self.matrices_])

    def _query_signs(self) -> int:
        return -1


class BilinearHash(HyperplaneHash):
    """``sign(u'x v'x)``, negated for a query (Liu et al. 2012).

    Bits agree with probability ``1/2 - 2 a^2/pi^2``.
    """

    def _draw(self, X: Any, random: np.random.RandomState) -> None:
        self.normals_ = gaussians(random, 2, X.shape[1], self.n_bits)

    def _project(self, X: Any) -> np.ndarray:
        return (X @ self.normals_[0]) * (X @ self.normals_[1])

    def _query_signs(self) -> int:
        return -1
