"""Kernels by name."""

from collections.abc import Callable
from copy import copy
from typing import Any

from farsighted.errors import InputError
from farsighted.similarity.kernels.base import Kernel
from farsighted.similarity.kernels.function import FunctionKernel
from farsighted.similarity.kernels.graph import GraphDeformed
from farsighted.similarity.kernels.pyramid import PyramidMatch
from farsighted.similarity.kernels.vector import (
    RBF,
    ChiSquared,
    Intersection,
    Linear,
    MultiChannelChiSquared,
)

KernelLike = str | Kernel | Callable[[Any, Any], Any]

KERNELS: dict[str, Callable[..., Kernel]] = {
    "linear": Linear,
    "rbf": RBF,
    "chi2": ChiSquared,
    "multichannel-chi2": MultiChannelChiSquared,
    "intersection": Intersection,
    "pyramid": PyramidMatch,
    "graph": GraphDeformed,
}

# How to read what follows a colon, as in rbf:0.5.
_SETTINGS: dict[str, Callable[[str], Any]] = {
    "rbf": float,
    "chi2": float,
    "multichannel-chi2": lambda text: [int(width) for width in text.split(",")],
    "pyramid": int,
}


def make_kernel(kernel: KernelLike) -> Kernel:
    """A kernel to be fitted, from a name, a `Kernel` (which is copied) or a function."""
    if isinstance(kernel, Kernel):
        return copy(kernel)
    if callable(kernel):
        return FunctionKernel(kernel)
    name, _, setting = str(kernel).partition(":")
    if name not in KERNELS:
        raise InputError(f"kernel must be one of {', '.join(KERNELS)}, not {kernel!r}")
    if not setting:
        return KERNELS[name]()
    try:
        return KERNELS[name](_SETTINGS[name](setting))
    except (KeyError, ValueError):
        raise InputError(
            f"cannot read the kernel {kernel!r}: settings are written as in rbf:0.5, chi2:0.3, "
            "multichannel-chi2:1000,1000 or pyramid:30"
        ) from None
