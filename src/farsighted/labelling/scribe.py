"""Writing many people's answers with few commits."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

from farsighted.errors import InputError
from farsighted.project.records import Answer

Refusals = dict[str | None, str]
"""Why each answer that could not be recorded was refused, by its token."""


class Scribe:
    """Answers that arrive during one commit share the next."""

    def __init__(self, record: Callable[[list[Answer]], None]) -> None:
        self._record = record
        self._waiting: SimpleQueue[tuple[Sequence[Answer], Future[Refusals]]] = SimpleQueue()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="scribe")

    def write(self, answers: Sequence[Answer]) -> Future[Refusals]:
        """The result comes once the answers are on disk. After an exception, send them again."""
        done: Future[Refusals] = Future()
        done.set_running_or_notify_cancel()  # A caller that hangs up does not stop the write.
        self._waiting.put((answers, done))
        self._thread.submit(self._write_waiting)
        return done

    def close(self) -> None:
        self._thread.shutdown()

    def _write_waiting(self) -> None:
        group = [self._waiting.get() for _ in range(self._waiting.qsize())]
        try:
            refusals = self._write([answer for answers, _ in group for answer in answers])
        except Exception as error:
            for _, done in group:
                done.set_exception(error)
        else:
            for answers, done in group:
                done.set_result(
                    {a.token: refusals[a.token] for a in answers if a.token in refusals}
                )

    def _write(self, answers: list[Answer]) -> Refusals:
        """One bad answer must not take the others with it, so a refused group is halved."""
        try:
            if answers:
                self._record(answers)
        except InputError as error:
            if len(answers) == 1:
                return {answers[0].token: str(error)}
            half = len(answers) // 2
            return self._write(answers[:half]) | self._write(answers[half:])
        return {}
