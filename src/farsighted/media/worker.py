"""The embedding process. It reads items and writes results as JSON, one message a line."""

import json
import os
import queue
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from farsighted.errors import FarsightedError
from farsighted.media.batches import Embedded, batch_to_json, request_from_json
from farsighted.media.files import reason_for
from farsighted.media.pipeline import Pipeline


class _Parent:
    """The pipes to the process that started this one."""

    def __init__(self) -> None:
        self.requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        # Libraries must neither print among the replies nor touch the pipe that is being read.
        self._input = os.fdopen(os.dup(0), "rb")
        self._replies = os.fdopen(os.dup(1), "w", encoding="ascii")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._lock = threading.Lock()

    def listen(self) -> None:
        """Queue requests until the pipe closes, as it does however the parent ends."""
        try:
            for line in self._input:
                self.requests.put(json.loads(line))
        finally:
            os._exit(0)

    def send(self, subject: str, body: Any) -> None:
        line = json.dumps([subject, body])
        with self._lock:
            print(line, file=self._replies, flush=True)

    def send_error(self, error: Exception) -> None:
        is_expected = isinstance(error, FarsightedError)
        advice = f"embedding failed ({reason_for(error)[:300]}): try again, or try another model"
        self.send("error", str(error) if is_expected else advice)

    def send_result(self, job: Future[Embedded]) -> None:
        try:
            self.send("embedded", batch_to_json(job.result()))
        except Exception as error:
            self.send_error(error)

    @contextmanager
    def watch(self, position: int) -> Iterator[None]:
        """Tell the parent which file to suspect if this process dies."""
        self.send("opened", position)
        try:
            yield
        finally:
            self.send("closed", position)


def main() -> None:
    """Embed whatever the parent sends, until it goes away."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    parent = _Parent()
    threading.Thread(target=parent.listen, daemon=True).start()
    pipeline = Pipeline(watch=parent.watch)
    while True:
        try:
            for job in pipeline.submit(*request_from_json(parent.requests.get())):
                job.add_done_callback(parent.send_result)
        except Exception as error:
            parent.send_error(error)


if __name__ == "__main__":
    main()
