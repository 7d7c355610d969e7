"""A pool of items together with a way to measure distance to them."""

from farsighted.search.spaces.base import Space
from farsighted.search.spaces.histograms import ChiSquaredSpace, IntersectionSpace
from farsighted.search.spaces.kernel import KernelSpace
from farsighted.search.spaces.products import CosineSpace, EuclideanSpace, HyperplaneSpace

__all__ = [
    "ChiSquaredSpace",
    "CosineSpace",
    "EuclideanSpace",
    "HyperplaneSpace",
    "IntersectionSpace",
    "KernelSpace",
    "Space",
]
