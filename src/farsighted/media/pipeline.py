"""Decoding and embedding items in this process, which loads PyTorch if a model needs it."""

import gc
import os
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import joblib
import numpy as np

from farsighted.errors import InputError, UnreadableError
from farsighted.media.batches import Embedded, Task, failed_batch
from farsighted.media.items import Media
from farsighted.media.kinds import DECODE_SIZE, decode, handler_for
from farsighted.media.model_names import WORDS, ModelSpec
from farsighted.media.words import count_words
from farsighted.vectors import unit_rows

_PHRASES_A_JOB = 16


class Pipeline:
    """Decodes each item once for all the models of a task, and keeps the models that it loads.

    Each thread decodes a few items and then runs the models on them. So decoding overlaps
    inference, no core waits for another, and on a GPU every core feeds it. ``watch(position)``
    is entered around the decoding of each file.
    """

    def __init__(
        self,
        threads: int | None = None,
        watch: Callable[[int], AbstractContextManager] = nullcontext,
    ) -> None:
        limit = os.environ.get("OMP_NUM_THREADS", "")
        self._threads = threads or (limit.isdigit() and int(limit)) or joblib.cpu_count()
        self._pool = ThreadPoolExecutor(self._threads)
        self._watch = watch
        self._encoders: dict[tuple, Any] = {}

    def submit(self, task: Task, items: dict[int, Media]) -> list[Future[Embedded]]:
        """Queue items, given by position, without waiting for them."""
        encoders = [self._encoder(task, model) for model in task.models]
        on_gpu = any(getattr(encoder, "device", "cpu") != "cpu" for encoder in encoders)
        jobs, job, share = [], {}, 0.0
        for position, item in items.items():
            job[position] = item
            most = _PHRASES_A_JOB if task.phrases else handler_for(item.kind).job_items[on_gpu]
            share += 1 / most
            if share >= 1:
                jobs.append(job)
                job, share = {}, 0.0
        return [self._pool.submit(self._embed, task, encoders, j) for j in (*jobs, job) if j]

    def _encoder(self, task: Task, model: ModelSpec) -> Any:
        if model.name == WORDS:
            return count_words
        modality = handler_for(task.kind).modality
        key = model.name, model.revision, modality, task.phrases
        if key not in self._encoders:
            gc.disable()  # Collecting while PyTorch is imported finds nothing, and is slow.
            try:
                from farsighted.media.encoders import load_encoder

                self._encoders[key] = load_encoder(task.kind, model, task.phrases)
            finally:
                gc.freeze()
                gc.enable()
        return self._encoders[key]

    def _embed(self, task: Task, encoders: list[Any], items: dict[int, Media]) -> Embedded:
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)  # The setting is each thread's own.
        size = max([DECODE_SIZE, *(getattr(encoder, "size", 0) for encoder in encoders)])
        decoded, hashes, failures = {}, [], []
        for position, item in items.items():
            try:
                with self._watch(position) if item.path else nullcontext():
                    decoded[position], digest = decode(item, size, task.encoding)
                hashes.append(digest)
            except UnreadableError as error:
                failures.append((position, str(error)))
        if not decoded:
            return failed_batch(failures)
        contents, costs, fingerprints = map(list, zip(*decoded.values(), strict=True))
        views = tuple(map(_finish, task.models, (encoder(contents) for encoder in encoders)))
        positions = np.array(list(decoded), np.int64)
        return Embedded(positions, views, np.array(costs), hashes, failures, fingerprints)


def _finish(model: ModelSpec, vectors: Any) -> Any:
    if model.name == WORDS:
        return vectors
    if not np.isfinite(vectors).all():
        raise InputError(f"{model.name} gives NaN or infinity on this device: choose another model")
    return unit_rows(vectors)
