"""Kernels: similarities between items, which need not be vectors."""

from farsighted.similarity.kernels.base import Items, Kernel, take
from farsighted.similarity.kernels.graph import GraphDeformed
from farsighted.similarity.kernels.names import KERNELS, KernelLike, make_kernel
from farsighted.similarity.kernels.pyramid import PyramidMatch
from farsighted.similarity.kernels.vector import (
    RBF,
    ChiSquared,
    Intersection,
    Linear,
    MultiChannelChiSquared,
)

__all__ = [
    "KERNELS",
    "RBF",
    "ChiSquared",
    "GraphDeformed",
    "Intersection",
    "Items",
    "Kernel",
    "KernelLike",
    "Linear",
    "MultiChannelChiSquared",
    "PyramidMatch",
    "make_kernel",
    "take",
]
