"""What every encoder does with pictures and texts, whichever code runs its model."""

import functools
import itertools
import math
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from PIL import Image

from farsighted.media import motion
from farsighted.media.encoders.precision import best_device, best_float
from farsighted.vectors import unit_rows

MAX_CHARACTERS = 100_000

_EXCERPTS = 50
# E5 (Wang et al. 2022) was trained with a prefix that its files do not record.
_NEEDS_QUERY_PREFIX = re.compile(r"(^|[/\\])(multilingual-)?e5-(small|base|large)(-v2)?$")


@functools.cache
def _gpu_thread() -> ThreadPoolExecutor:
    """Every thread that touches a GPU pays to set it up, so one thread does it for all."""
    return ThreadPoolExecutor(1)


class Encoder:
    """A model that many threads may call."""

    def __init__(self) -> None:
        self.device, self._dtype = best_device(), best_float()

    def _run(self, forward: Callable[..., Any], **inputs: Any) -> np.ndarray:
        def run() -> np.ndarray:
            with torch.inference_mode():
                return (
                    forward(**{k: self._place(v) for k, v in inputs.items()}).float().cpu().numpy()
                )

        return run() if self.device == "cpu" else _gpu_thread().submit(run).result()

    def _place(self, values: Any) -> Any:
        tensor = torch.as_tensor(values, device=self.device)
        return tensor.to(self._dtype) if tensor.is_floating_point() else tensor


class PictureEncoder(Encoder):
    """Embeds images and videos. ``size`` is the longest side that the model is shown."""

    size: int
    _cpu_batch = 2  # These stay in the cache.
    _resizing: tuple = ()  # The model's shape and filter, unless pictures keep their own size.

    def __call__(self, items: list[list[Image.Image]]) -> np.ndarray:
        shots = [motion.shots_of(self._fit(pictures)) for pictures in items]
        seen = self._see([picture for each in shots for picture in each.pixels])
        ends = np.cumsum([len(each.pixels) for each in shots])
        return np.stack(list(map(motion.combine, shots, np.split(np.concatenate(seen), ends[:-1]))))

    def _fit(self, pictures: list[Image.Image]) -> np.ndarray:
        return np.array([each.resize(*self._resizing or [pictures[0].size]) for each in pictures])

    def _see(self, pictures: list[np.ndarray]) -> list[np.ndarray]:
        step = self._cpu_batch if self.device == "cpu" else len(pictures)
        batches = (np.stack(pictures[at : at + step]) for at in range(0, len(pictures), step))
        return [self._run(self._scale_and_forward, pixels=batch) for batch in batches]

    def _set_scaling(self, gain: np.ndarray, offset: np.ndarray) -> None:
        scaling = np.stack([gain, offset])
        self._scaling = torch.tensor(scaling, dtype=torch.float32, device=self.device)

    def _scale_and_forward(self, pixels: Any) -> Any:
        gain, offset = self._scaling
        return self._forward(pixel_values=self._place(pixels.permute(0, 3, 1, 2) * gain + offset))

    def _forward(self, **inputs: Any) -> Any:
        raise NotImplementedError


class TextEncoder(Encoder):
    """Embeds a text as the mean of its windows, each as long as the model reads at most."""

    def _prepare(self, tokenizer: Any, limit: int, prompt: str) -> None:
        # A copy of the tokeniser proper, which unlike its wrapper is safe in threads.
        self._tokenizer = type(tokenizer).from_str(tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._limit, self._prompt = limit, prompt
        self._room = max(1, limit - len(self._tokenizer.encode(prompt.strip())))

    def __call__(self, texts: list[str]) -> np.ndarray:
        cut = [self._windows(_valid(_excerpts(text))) for text in texts]
        windows, lengths = zip(*itertools.chain.from_iterable(cut), strict=True)
        # Batches of like length, so that little of the work is padding.
        order = np.argsort(-np.array(lengths), kind="stable")
        budget = 1024 if self.device == "cpu" else 65536
        batches, done = [], 0
        while done < len(order):
            count = max(1, budget // (lengths[order[done]] + 2))
            batches.append(self._encode([windows[row] for row in order[done : done + count]]))
            done += count
        vectors = unit_rows(np.concatenate(batches)[np.argsort(order)])
        return np.add.reduceat(vectors, np.cumsum([0, *map(len, cut[:-1])]))

    def _windows(self, text: str) -> list[tuple[str, int]]:
        """Parts of nearly equal length, and their tokens."""
        tokens = self._tokenizer.encode(text, add_special_tokens=False)
        if len(tokens) <= self._room:
            return [(text, len(tokens))]
        # A word that is cut in two may take more tokens than it did, so leave some room.
        count = math.ceil(len(tokens) / (0.97 * self._room))
        offsets = tokens.offsets
        starts = [offsets[len(tokens) * number // count][0] for number in range(1, count)]
        edges = itertools.pairwise([0, *starts, len(text)])
        return [(text[start:end], len(tokens) // count) for start, end in edges]

    def _encode(self, windows: list[str]) -> np.ndarray:
        raise NotImplementedError


def as_caption(phrase: str) -> str:
    """In lower case, on which SigLIP was trained."""
    return _valid(phrase[:4096]).lower()


def prefix(name: str) -> str:
    """What a text model expects before every text."""
    return "query: " if _NEEDS_QUERY_PREFIX.search(name) else ""


def _excerpts(text: str) -> str:
    """A text, or past the limit, evenly spaced parts of it from its start to its end."""
    if len(text) <= MAX_CHARACTERS:
        return text
    length = MAX_CHARACTERS // _EXCERPTS
    starts = np.linspace(0, len(text) - length, _EXCERPTS).astype(int)
    return " ".join(text[start : start + length] for start in starts)


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()  # Tokenisers refuse lone surrogates.
