"""Embedding in a child process, which keeps PyTorch and crashing decoders away from the caller."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from typing import IO, Any

from farsighted.cluster import Cluster, ThisMachine
from farsighted.errors import FarsightedError, InputError
from farsighted.media.batches import Embedded, batch_from_json, failed_batch, join_batches
from farsighted.media.kinds import Media
from farsighted.media.model_files import ModelSpec

_WORKER = [sys.executable, "-P", "-m", "farsighted.media.worker"]
_REQUEST_ITEMS = 2048
_QUEUED_ITEMS = 8 * _REQUEST_ITEMS
_BATCH_SECONDS = 1.0


def embed(
    items: Sequence[Media], model: ModelSpec, cluster: Cluster | None = None
) -> Iterator[Embedded]:
    """Embed items roughly in order, yielding a batch every second or so.

    Every position comes back exactly once, as a success or as a failure.
    """
    if not items:
        return
    if cluster is not None and not isinstance(cluster, ThisMachine):
        from farsighted.media.ray_embedding import embed_on_ray

        yield from embed_on_ray(items, model, cluster)
        return
    gathered: list[Embedded] = []
    due = 0.0
    with contextlib.closing(_Job(items, model).results()) as results:
        for batch in results:
            gathered.append(batch)
            if time.monotonic() >= due:
                yield join_batches(gathered)
                gathered, due = [], time.monotonic() + _BATCH_SECONDS
    if gathered:
        yield join_batches(gathered)


class _Job:
    """Feeds items to a worker, and to a new one whenever a decoder brings it down."""

    def __init__(self, items: Sequence[Media], model: ModelSpec) -> None:
        self._items = items
        self._model = model
        self._waiting = deque(range(len(items)))
        self._suspects: list[int] = []  # Open during a crash: each is tried again alone.
        self._sent: set[int] = set()
        self._open: set[int] = set()

    def results(self) -> Generator[Embedded, None, None]:
        while self._waiting or self._suspects:
            with tempfile.TemporaryFile() as log, _start_worker(log) as worker:
                yield from self._run(worker)
                if self._sent:
                    yield self._recover(worker.wait(), log)

    def _run(self, worker: Any) -> Iterator[Embedded]:
        """Exchange messages until all is done or the worker dies."""
        _send(worker, [self._items[0].kind, *self._model])
        self._feed(worker)
        while self._sent and (line := worker.stdout.readline()).endswith(b"\n"):
            subject, body = json.loads(line)
            if subject == "opened":
                self._open.add(body)
            elif subject == "closed":
                self._open.discard(body)
            elif subject == "error":
                raise InputError(body)
            else:
                batch = batch_from_json(body)
                done = {*batch.positions.tolist(), *(position for position, _ in batch.failures)}
                self._sent -= done
                self._suspects = [each for each in self._suspects if each not in done]
                self._feed(worker)
                yield batch

    def _feed(self, worker: Any) -> None:
        if self._suspects:
            self._request(worker, self._suspects[:1])
            return
        while self._waiting and len(self._sent) < _QUEUED_ITEMS:
            count = min(_REQUEST_ITEMS, len(self._waiting))
            self._request(worker, [self._waiting.popleft() for _ in range(count)])

    def _request(self, worker: Any, positions: list[int]) -> None:
        items = (self._items[position] for position in positions)
        fields = [(item.kind, item.path, item.text, item.start, item.end) for item in items]
        self._sent.update(positions)
        _send(worker, [positions, fields])

    def _recover(self, status: int, log: IO[bytes]) -> Embedded:
        if not self._open:
            log.seek(0)
            last_words = log.read().decode(errors="replace").strip().splitlines()[-1:]
            cause = ": ".join([f"status {status}", *last_words])
            raise FarsightedError(
                f"the embedding process ended early ({cause}): "
                "if memory ran out, free some; then run the command again to resume"
            )
        failures = []
        if self._suspects:
            failures.append((self._suspects.pop(0), "its decoder crashed"))
        else:
            self._suspects = sorted(self._open)
            self._waiting.extendleft(sorted(self._sent - self._open, reverse=True))
        self._sent, self._open = set(), set()
        return failed_batch(failures)


@contextlib.contextmanager
def _start_worker(log: IO[bytes]) -> Iterator[Any]:
    # Not multiprocessing, which would run the user's script again and pickle the messages.
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "TOKENIZERS_PARALLELISM": "false",
        "MALLOC_TOP_PAD_": str(64 << 20),  # Or glibc returns and refetches memory at every layer.
    }
    worker = subprocess.Popen(
        _WORKER, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=environment
    )
    with contextlib.suppress(BrokenPipeError), worker:
        try:
            yield worker
        finally:
            worker.kill()


def _send(worker: Any, message: Any) -> None:
    with contextlib.suppress(OSError):  # A dead worker is noticed when its replies end.
        worker.stdin.write(json.dumps(message).encode() + b"\n")
        worker.stdin.flush()
