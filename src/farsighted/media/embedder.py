"""Decoding and embedding batches of items in this process, which loads PyTorch to do so."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import joblib
import numpy as np
import torch
import xxhash
from PIL import Image

from farsighted.errors import InputError, UnreadableError
from farsighted.media.batches import Embedded, join_batches
from farsighted.media.encoders import ImageEncoder, TextEncoder
from farsighted.media.files import hash_open_file, open_file, reason_for
from farsighted.media.hardware import best_device
from farsighted.media.kinds import Kind, Media
from farsighted.media.model_files import ModelSpec, model_folder
from farsighted.media.motion import combine, moment_times, view_of
from farsighted.media.pictures import sample_pictures
from farsighted.media.texts import GLANCE_SECONDS, decode_text, reading_cost
from farsighted.vectors import unit_rows

_RESAMPLING = Image.Resampling.BICUBIC
# Items in one thread's job.
_JOB_ITEMS_ON_CPU: dict[Kind, int] = {"image": 2, "video": 1, "text": 128}
_JOB_ITEMS_ON_GPU: dict[Kind, int] = {"image": 64, "video": 4, "text": 1024}


class _Decoded(NamedTuple):
    content: Any  # A text, or a `View`.
    cost: float
    hash: str


class Embedder:
    """Embeds texts, or else images and videos, with one model.

    Each thread decodes a few items and then runs the model on them. So decoding overlaps
    inference, no core waits for another, and on a GPU every core feeds it. ``watch(position)``
    is entered around the decoding of each file.
    """

    def __init__(
        self,
        model: ModelSpec,
        kind: Kind,
        threads: int | None = None,
        watch: Callable[[int], AbstractContextManager] = nullcontext,
    ) -> None:
        folder = model_folder(kind, *model)
        device = best_device()
        cores = joblib.cpu_count()
        self.threads = threads or (
            min(cores, torch.get_num_threads()) if device == "cpu" else cores
        )
        torch.set_num_threads(1)
        try:
            self._encoder: Any = (TextEncoder if kind == "text" else ImageEncoder)(folder, device)
        except Exception as error:  # Transformers has no one type for a model that it cannot load.
            raise InputError(
                f"cannot load the model {model.name} ({reason_for(error)[:200]}): "
                "download it again, or choose another"
            ) from error
        self._is_text = kind == "text"
        self._job_items = _JOB_ITEMS_ON_CPU if device == "cpu" else _JOB_ITEMS_ON_GPU
        self._watch = watch
        self._pool = ThreadPoolExecutor(
            self.threads, initializer=torch.set_num_threads, initargs=(1,)
        )

    def __call__(self, items: Sequence[Media], positions: Sequence[int] | None = None) -> Embedded:
        """Embed items, which are known by ``positions``, or else counted from zero."""
        jobs = self.submit(items, range(len(items)) if positions is None else positions)
        return join_batches([job.result() for job in jobs])

    def submit(self, items: Sequence[Media], positions: Sequence[int]) -> list[Future[Embedded]]:
        """Queue items without waiting for them."""
        jobs, job, share = [], {}, 0.0
        for position, item in zip(positions, items, strict=True):
            job[int(position)] = item
            share += 1 / self._job_items[item.kind]
            if share >= 1:
                jobs.append(job)
                job, share = {}, 0.0
        return [self._pool.submit(self._embed, each) for each in (*jobs, job) if each]

    def _embed(self, items: dict[int, Media]) -> Embedded:
        decoded, failures = {}, []
        for position, item in items.items():
            try:
                decoded[position] = self._decode(position, item)
            except UnreadableError as error:
                failures.append((position, str(error)))
        contents = [each.content for each in decoded.values()]
        return Embedded(
            np.array(list(decoded), dtype=np.int64),
            self._encode(contents) if contents else np.empty((0, 0), np.float32),
            np.array([each.cost for each in decoded.values()]),
            [each.hash for each in decoded.values()],
            failures,
        )

    def _decode(self, position: int, item: Media) -> _Decoded:
        if item.path is None or item.text is not None:
            text = item.text or ""
            return self._from_text(text, xxhash.xxh3_128_hexdigest(text.encode(errors="replace")))
        with self._watch(position), open_file(item.path) as file:
            digest = hash_open_file(file, item.path)
            if self._is_text:
                return self._from_text(decode_text(file), digest)
            size = self._encoder.size
            pictures, seconds = sample_pictures(file, item, size, moment_times)
            # Squeezed, not cropped: what is to be labelled may stand at the edge of the frame.
            squares = [np.asarray(each.resize((size, size), _RESAMPLING)) for each in pictures]
        return _Decoded(view_of(np.stack(squares)), GLANCE_SECONDS + seconds, digest)

    def _from_text(self, text: str, digest: str) -> _Decoded:
        if not (head := self._encoder.head(text)):
            raise UnreadableError("empty text")
        return _Decoded(head, reading_cost(text), digest)

    def _encode(self, contents: list[Any]) -> np.ndarray:
        if self._is_text:
            vectors = self._encoder(contents)
        else:
            seen = self._encoder(np.concatenate([view.pixels for view in contents]))
            ends = np.cumsum([len(view.pixels) for view in contents])
            vectors = np.stack(list(map(combine, contents, np.split(seen, ends[:-1]))))
        if not np.isfinite(vectors).all():
            raise InputError("the model gives NaN or infinity on this device: choose another model")
        return unit_rows(vectors)
