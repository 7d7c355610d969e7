"""Writing many people's answers with few commits."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from queue import SimpleQueue
from typing import NamedTuple

from farsighted.errors import InputError
from farsighted.project.consensus import ClassKeys
from farsighted.project.records import Action, Answer


@dataclass(frozen=True)
class PageAnswer:
    """An `Answer` by item key and class keys, with what was on screen when it was given.

    ``seen`` holds the labels that the item was shown with, ``seen_tie`` whether it was shown as
    tied, and ``second_opinion`` whether it came as one. ``queued`` is false in Review and searches.
    """

    token: str
    key: str
    annotator: str
    action: Action = "label"
    classes: ClassKeys = ()
    seconds: float | None = None
    undoes: str | None = None
    seen: ClassKeys | None = None
    seen_tie: bool = False
    second_opinion: bool = False
    queued: bool = True

    def as_answer(self) -> Answer:
        return Answer(
            self.key,
            annotator=self.annotator,
            seconds=self.seconds,
            token=self.token,
            action=self.action,
            undoes=self.undoes,
            class_keys=self.classes,
        )


class Refusal(NamedTuple):
    """Why an answer was not recorded. It is ``stale`` if the item changed after it was shown."""

    problem: str
    stale: bool = False


Refusals = dict[str, Refusal]
"""By the answer's token."""


class Writer:
    """Answers that arrive during one commit share the next.

    ``record`` is given answers about distinct items, and returns those that it refuses.
    """

    def __init__(self, record: Callable[[list[PageAnswer]], Refusals]) -> None:
        self._record = record
        self._waiting: SimpleQueue[tuple[Sequence[PageAnswer], Future[Refusals]]] = SimpleQueue()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="writer")

    def write(self, answers: Sequence[PageAnswer]) -> Future[Refusals]:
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
        refusals: Refusals = {}
        try:
            for run in _distinct_runs([answer for answers, _ in group for answer in answers]):
                refusals |= self._write(run)
        except Exception as error:
            for _, done in group:
                done.set_exception(error)
        else:
            for answers, done in group:
                done.set_result(
                    {a.token: refusals[a.token] for a in answers if a.token in refusals}
                )

    def _write(self, answers: list[PageAnswer]) -> Refusals:
        """One bad answer must not take the others with it, so a refused group is halved."""
        try:
            return self._record(answers)
        except InputError as error:
            if len(answers) == 1:
                return {answers[0].token: Refusal(str(error))}
        half = len(answers) // 2
        return self._write(answers[:half]) | self._write(answers[half:])


def _distinct_runs(answers: list[PageAnswer]) -> Iterator[list[PageAnswer]]:
    """A second answer about an item is checked against the log only once the first is in it."""
    run: dict[str, PageAnswer] = {}
    for answer in answers:
        if answer.key in run:
            yield list(run.values())
            run = {}
        run[answer.key] = answer
    if run:
        yield list(run.values())
