"""Choosing the device and the number types that run a model fastest on this machine."""

import functools
import timeit
from typing import Any

import torch

_BFLOAT16_GAIN, _INT8_GAIN = 1.5, 1.2  # Less speed than this is not worth the rounding.
# AVX2 adds pairs of products in 16 bits, which overflows unless one side has only 7.
_LARGEST_WEIGHT = 63
_LEAST_GELU = -0.171


@functools.cache
def best_device() -> str:
    """CUDA or Apple's GPU where there is one."""
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


@functools.cache
def best_float() -> Any:
    """Half precision on a GPU. On a CPU bfloat16 may be far quicker or far slower, so try it."""
    if best_device() != "cpu":
        return torch.float16
    half, full = (_seconds(*_trial(384, dtype)) for dtype in (torch.bfloat16, torch.float32))
    return torch.bfloat16 if half * _BFLOAT16_GAIN < full else torch.float32


@functools.cache
def is_int8_quicker() -> bool:
    """Whether 8-bit products work on this CPU, give the right answer, and beat `best_float`."""
    if best_device() != "cpu":
        return False
    layer, rows = _trial(768, torch.float32)
    try:
        quantised = Int8Linear(layer.weight, layer.bias)
        is_right = torch.cosine_similarity(quantised(rows), layer(rows)).min() > 0.999
    except (AttributeError, RuntimeError):  # Not every build of PyTorch has oneDNN.
        return False
    to_beat = _seconds(*_trial(768, best_float())) / _INT8_GAIN
    return bool(is_right) and _seconds(quantised, rows) < to_beat


class Int8Linear:
    """A scale for each token and each output (vector-wise quantisation; Dettmers et al. 2022).

    So an item's vector does not depend on the others in its batch.
    """

    def __init__(self, weights: Any, bias: Any, follows_gelu: bool = False) -> None:
        self._bias = bias
        self._scales = weights.abs().amax(1).clamp(min=1e-12) / _LARGEST_WEIGHT
        rounded = (weights / self._scales[:, None]).round_().to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._weights = packed, self._scales, torch.zeros(len(weights), dtype=torch.long)
        self._follows_gelu = follows_gelu
        self._zero = 16 if follows_gelu else 128  # GELU's outputs are barely ever negative.

    def __call__(self, inputs: Any) -> Any:
        rows = inputs.flatten(0, -2)
        least = _LEAST_GELU if self._follows_gelu else rows.amin(1, True).clamp_(max=-1e-12)
        steps = (rows.amax(1, True) / (255 - self._zero)).clamp_(min=-least / self._zero)
        levels = (rows * (1 / steps)).add_(self._zero + 0.5)
        levels = levels.to(torch.int16).to(torch.uint8)  # Quicker in two steps than in one.
        products = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, self._zero, *self._weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        torch.addcmul(self._bias, products, steps, out=products)
        return products.unflatten(0, inputs.shape[:-1])


def _trial(width: int, dtype: Any) -> tuple[Any, Any]:
    layer = torch.nn.Linear(width, width, dtype=dtype).requires_grad_(False)
    return layer, torch.randn(196, width, dtype=dtype)


def _seconds(layer: Any, rows: Any) -> float:
    return min(timeit.repeat(lambda: layer(rows), number=1, repeat=7))
