"""Running the embedding process, and restarting it when a decoder brings it down."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import weakref
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from typing import Any

from farsighted.errors import FarsightedError, InputError
from farsighted.media.batches import (
    Embedded,
    Task,
    batch_from_json,
    failed_batch,
    request_to_json,
)
from farsighted.media.items import Media
from farsighted.media.model_files import resolve_model
from farsighted.media.model_names import ModelSpec

_WORKER = [sys.executable, "-P", "-m", "farsighted.media.worker"]
_REQUEST_ITEMS = 2048
_QUEUED_ITEMS = 8 * _REQUEST_ITEMS


class Worker:
    """The child process, which starts when it is first sent something."""

    def __init__(self) -> None:
        self._process: Any = None
        self._loaded: set[ModelSpec] = set()

    def run(self, task: Task, items: Sequence[Media]) -> Iterator[Embedded]:
        """Every position exactly once, as each is done."""
        return _Job(self, task, items).results()

    def check_models(self, task: Task) -> None:
        """Fetch models here, where a download can be announced, and see that none has changed."""
        for model in task.models:
            if model not in self._loaded:
                resolve_model(task.kind, model.name, model.revision)
                self._loaded.add(model)

    def send(self, message: Any) -> None:
        if self._process is None:
            self._start()
        with contextlib.suppress(OSError):  # A dead worker is noticed when its replies end.
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def receive(self) -> Any:
        """The next message, or None if the process has died."""
        line = self._process.stdout.readline()
        return json.loads(line) if line.endswith(b"\n") else None

    def has_died(self) -> bool:
        return self._process is not None and self._process.poll() is not None

    def cause_of_death(self) -> str:
        status = self._process.wait()
        self._log.seek(0)
        last_line = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join([f"status {status}", *last_line])

    def close(self) -> None:
        if self._process is not None:
            self._process = None
            self._stop()

    def _start(self) -> None:
        # Not multiprocessing, which would run the user's script again and pickle the messages.
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            "OPENBLAS_NUM_THREADS": "1",  # Each of the worker's own threads fills a core.
            "TOKENIZERS_PARALLELISM": "false",
            # Or glibc fetches fresh memory from the system at every layer.
            "MALLOC_TOP_PAD_": str(64 << 20),
            "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
        }
        with contextlib.ExitStack() as stack:
            self._log = stack.enter_context(tempfile.TemporaryFile())
            pipe = subprocess.PIPE
            process = subprocess.Popen(
                _WORKER, stdin=pipe, stdout=pipe, stderr=self._log, env=environment
            )
            stack.enter_context(contextlib.suppress(OSError))  # From closing a broken pipe.
            self._process = stack.enter_context(process)
            stack.callback(process.kill)
            self._stop = weakref.finalize(self, stack.pop_all().close)


class _Job:
    """Feeds items to a worker, and restarts it whenever a decoder brings it down."""

    def __init__(self, worker: Worker, task: Task, items: Sequence[Media]) -> None:
        self._worker, self._task, self._items = worker, task, items
        self._waiting = deque(range(len(items)))
        self._suspects: list[int] = []  # Open during a crash: each is tried again alone.
        self._sent: set[int] = set()
        self._open: set[int] = set()

    def results(self) -> Generator[Embedded, None, None]:
        self._worker.check_models(self._task)
        if self._worker.has_died():  # While it was idle.
            self._worker.close()
        while self._waiting or self._suspects:
            yield from self._run()
            if self._sent:
                yield self._recover()

    def _run(self) -> Iterator[Embedded]:
        """Exchange messages until all is done or the worker dies."""
        self._feed()
        while self._sent and (message := self._worker.receive()):
            subject, body = message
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
                self._feed()
                yield batch

    def _feed(self) -> None:
        if self._suspects:
            self._request(self._suspects[:1])
            return
        while self._waiting and len(self._sent) < _QUEUED_ITEMS:
            count = min(_REQUEST_ITEMS, len(self._waiting))
            self._request([self._waiting.popleft() for _ in range(count)])

    def _request(self, positions: list[int]) -> None:
        self._sent.update(positions)
        self._worker.send(request_to_json(self._task, positions, self._items))

    def _recover(self) -> Embedded:
        if not self._open:
            raise FarsightedError(
                f"the embedding process ended early ({self._worker.cause_of_death()}): "
                "if memory ran out, free some; then run the command again to resume"
            )
        self._worker.close()
        failures = []
        if self._suspects:
            failures.append((self._suspects.pop(0), "its decoder crashed"))
        else:
            self._suspects = sorted(self._open)
            self._waiting.extendleft(sorted(self._sent - self._open, reverse=True))
        self._sent, self._open = set(), set()
        return failed_batch(failures)
