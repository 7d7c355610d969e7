"""Kernelised locality-sensitive hashing (Kulis and Grauman 2009)."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from farsighted.errors import InputError
from farsighted.hashing.base import BitHash
from farsighted.similarity.kernel_map import KernelMap
from farsighted.similarity.kernels import Items, Kernel, make_kernel, take
from farsighted.similarity.sparse import SparseCosine, SparseDot
from farsighted.vectors import check_count


class KernelHash(BitHash):
    """Random hyperplanes in a kernel's own space, each made from a random subset of a sample.

    Bits agree with probability about ``1 - t/pi``, for the angle t about the sample's mean.

    Parameters
    ----------
    kernel : str, Kernel or function, default="rbf"
        Items may be anything that it takes.
    n_bits : int, default=256
    n_samples : int, default=300
        The items sampled; hashing an item takes this many kernel values.
    subset_size : int, optional
        The samples that make one hyperplane; by default a quarter of them, up to 30.
    rank : int, optional
        Keep only this many kernel principal components (Jiang, Que and Kulis 2015).
    scale : float, optional
        Replace a normalised kernel k by ``exp(scale (k - 1))``, which ranks alike (the same).
    random_state : int, RandomState or None, default=0
    """

    def __init__(
        self,
        kernel: Any = "rbf",
        n_bits: int = 256,
        *,
        n_samples: int = 300,
        subset_size: int | None = None,
        rank: int | None = None,
        scale: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.n_bits = n_bits
        self.n_samples = n_samples
        self.subset_size = subset_size
        self.rank = rank
        self.scale = scale
        self.random_state = random_state

    def _checked(self, X: Any, reset: bool) -> Any:
        if issparse(X) and isinstance(self.kernel, SparseDot | SparseCosine):
            return X
        X = np.asarray(X) if hasattr(X, "__array__") and not hasattr(X, "shape") else X
        is_matrix = len(getattr(X, "shape", ())) == 2
        is_vector = getattr(X, "ndim", 0) == 1 and np.asarray(X).dtype.kind == "f"
        if not (is_matrix or is_vector):
            return list(X)
        floats = super()._checked(X, reset)
        return X if isinstance(X, np.ndarray) and X.dtype.kind in "iub" else floats

    def _draw(self, X: Any, random: np.random.RandomState) -> None:
        if not len(X):
            raise InputError("a kernel hash needs at least one item to sample")
        size = min(check_count(self.n_samples, "n_samples"), len(X))
        subset = max(1, min(size // 4, 30)) if self.subset_size is None else self.subset_size
        check_count(subset, "subset_size", most=size)
        rank = None if self.rank is None else check_count(self.rank, "rank")
        kernel: Any = make_kernel(self.kernel).fit(X)
        if self.scale is not None:
            if not self.scale > 0:
                raise InputError(f"scale must be above zero, not {self.scale!r}")
            kernel = partial(_exponentiated, kernel, self.scale)
        self.map_ = KernelMap(kernel, take(X, random.choice(len(X), size, replace=False)), rank)
        subsets = random.random_sample((size, self.n_bits)).argsort(axis=0) < subset
        self.weights_ = self.map_.whitening @ subsets

    def _project(self, X: Any) -> np.ndarray:
        return self.map_.centred_values(X) @ self.weights_


def _exponentiated(kernel: Kernel, scale: float, A: Items, B: Items) -> np.ndarray:
    return np.exp(scale * (kernel(A, B) - 1))
