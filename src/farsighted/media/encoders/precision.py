"""Choosing the device and the number types that run a model fastest on this machine."""

import functools
import timeit
from typing import Any

import torch

_BFLOAT16_GAIN, _INT8_GAIN = 1.5, 1.2  # Less speed than this is not worth the rounding.
_LEAST_GELU = -0.171
_ONE_BY_ONE = [1, 1], [0, 0], [1, 1], 1  # Stride, padding, dilation and groups.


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
        # AVX2 adds neighbouring products in 16 bits, so two weights together must fit in 8.
        pairs = weights[:, ::2] + weights[:, 1::2]
        scales = torch.maximum(_largest(weights), _largest(pairs)).clamp(min=1e-12) / 127
        rounded = (weights / scales[:, None]).round_().to(torch.int8)
        self._follows_gelu = follows_gelu
        self._zero = 16 if follows_gelu else 128  # GELU's outputs are barely ever negative.
        # oneDNN is quickest at a 1 x 1 convolution, and with the zero taken out by its bias.
        packed = torch.ops.onednn.qconv_prepack(
            rounded[..., None, None], scales, 1.0, 0, *_ONE_BY_ONE, None
        )
        offsets = -self._zero * scales * rounded.sum(1)
        self._weights = packed, scales, torch.zeros(len(weights), dtype=torch.long), offsets

    def __call__(self, inputs: Any) -> Any:
        rows = inputs.flatten(0, -2)
        least = _LEAST_GELU if self._follows_gelu else rows.amin(1, True).clamp_(max=-1e-12)
        steps = (rows.amax(1, True) / (255 - self._zero)).clamp_(min=-least / self._zero)
        levels = (rows * (1 / steps)).add_(self._zero + 0.5)
        levels = levels.to(torch.int16).to(torch.uint8)  # Quicker in two steps than in one.
        picture = levels[None, None].permute(0, 3, 1, 2)
        products = torch.ops.onednn.qconv2d_pointwise(
            picture, 1.0, 0, *self._weights, *_ONE_BY_ONE, 1.0, 0, torch.float32, "none", [], ""
        )[0, :, 0].T
        torch.addcmul(self._bias, products, steps, out=products)
        return products.unflatten(0, inputs.shape[:-1])


def _largest(rows: Any) -> Any:
    return torch.maximum(rows.amax(1), -rows.amin(1))


def _trial(width: int, dtype: Any) -> tuple[Any, Any]:
    layer = torch.nn.Linear(width, width, dtype=dtype).requires_grad_(False)
    return layer, torch.randn(196, width, dtype=dtype)


def _seconds(layer: Any, rows: Any) -> float:
    return min(timeit.repeat(lambda: layer(rows), number=1, repeat=7))
