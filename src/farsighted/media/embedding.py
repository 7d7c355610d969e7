"""Embedding in a child process, which keeps PyTorch and crashing decoders away from the caller."""

import contextlib
import re
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from farsighted.cluster import Cluster, ThisMachine
from farsighted.errors import InputError
from farsighted.media.batches import (
    Embedded,
    Task,
    join_batches,
)
from farsighted.media.items import Kind, Media
from farsighted.media.kinds import handler_for
from farsighted.media.model_names import WORDS, ModelSpec
from farsighted.media.supervision import Worker
from farsighted.media.words import count_words

_BATCH_SECONDS = 1.0
# A class's vector is the mean over these (Radford et al. 2021).
_TEMPLATES = {"pixels": ["a photo of a {}.", "this is a photo of {}.", "{}"], "text": ["{}"]}


def embed(
    items: Sequence[Media],
    models: Sequence[ModelSpec],
    cluster: Cluster | None = None,
    *,
    encoding: str | None = None,
) -> Iterator[Embedded]:
    """Embed items roughly in order, yielding a batch every second or so.

    Each item is decoded once for all the models. Every position comes back exactly once, as a
    success or as a failure.
    """
    if not items:
        return
    task = Task(items[0].kind, list(models), encoding)
    if cluster is not None and not isinstance(cluster, ThisMachine):
        from farsighted.media.ray_embedding import embed_on_ray

        yield from embed_on_ray(items, task, cluster)
        return
    gathered: list[Embedded] = []
    due = 0.0
    with contextlib.closing(Worker()) as worker:
        for batch in worker.run(task, items):
            gathered.append(batch)
            if time.monotonic() >= due:
                yield join_batches(gathered)
                gathered, due = [], time.monotonic() + _BATCH_SECONDS
    if gathered:
        yield join_batches(gathered)


class Embedder:
    """Embeds a few items or phrases at a time, in a process that keeps its models loaded.

    The process starts at the first call, and ends on `close`. Threads may share an embedder.
    """

    def __init__(self, kind: Kind, encoding: str | None = None) -> None:
        self._kind, self._encoding = kind, encoding
        self._worker = Worker()
        self._lock = threading.Lock()

    def embed(self, items: Sequence[Media], models: Sequence[ModelSpec]) -> Embedded:
        """One batch of all the items, in order."""
        return self._run(Task(self._kind, list(models), self._encoding), items)

    def embed_phrases(self, phrases: Sequence[str], model: ModelSpec) -> Any:
        """A row for each phrase, in the space of the model's items."""
        if not phrases or not all(phrase.strip() for phrase in phrases):
            raise InputError("there is nothing to search for: give a word or more")
        if model.name == WORDS:
            return count_words(phrases)
        items = [Media("text", text=phrase) for phrase in phrases]
        return self._run(Task(self._kind, [model], phrases=True), items).vectors[0]

    def embed_classes(self, classes: Mapping[str, str | None], model: ModelSpec) -> Any:
        """A row for each class, from its name and its description, if it has one."""
        import numpy as np

        from farsighted.vectors import unit_rows

        names = [_as_words(name) for name in classes]
        notes = [(description or "").strip() for description in classes.values()]
        if model.name == WORDS:
            return count_words(map(" ".join, zip(names, notes, strict=True)))
        templates = _TEMPLATES[handler_for(self._kind).modality]
        phrases = [template.format(name) for name in names for template in templates]
        described = [row for row, note in enumerate(notes) if note]
        phrases += [f"{names[row]}: {notes[row]}" for row in described]
        of_names, of_notes = np.split(
            self.embed_phrases(phrases, model), [len(names) * len(templates)]
        )
        vectors = unit_rows(of_names.reshape(len(names), len(templates), -1).sum(axis=1))
        vectors[described] += of_notes
        return unit_rows(vectors)

    def close(self) -> None:
        """End the process. A later call starts another."""
        with self._lock:
            self._worker.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _run(self, task: Task, items: Sequence[Media]) -> Embedded:
        with self._lock:
            try:
                return join_batches(list(self._worker.run(task, items)))
            except BaseException:
                self._worker.close()  # Its late replies must not answer the next call.
                raise


def _as_words(name: str) -> str:
    """``card_arrival`` and ``CardArrival`` as a person would write them."""
    return re.sub(r"_+|(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name).strip() or "?"
