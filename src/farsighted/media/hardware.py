"""Choosing the device and the number type that run a model fastest on this machine."""

import timeit
from typing import Any

import torch

_WORTHWHILE_GAIN = 1.5


def best_device() -> str:
    """CUDA or Apple's GPU where there is one."""
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def best_precision(device: str) -> Any:
    """Half precision on a GPU. On a CPU bfloat16 may be far quicker or far slower, so try it."""
    if device != "cpu":
        return torch.float16
    is_quicker = _trial_seconds(torch.bfloat16) * _WORTHWHILE_GAIN < _trial_seconds(torch.float32)
    return torch.bfloat16 if is_quicker else torch.float32


def _trial_seconds(dtype: Any) -> float:
    rows, weights = torch.ones(256, 384, dtype=dtype), torch.ones(384, 384, dtype=dtype)
    return min(timeit.repeat(lambda: torch.nn.functional.linear(rows, weights), number=1))
