"""Results on standard output, and messages and progress bars on standard error."""

from __future__ import annotations

import io
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from farsighted.budget import format_duration

if TYPE_CHECKING:
    from farsighted.project.records import Progress

_SECONDS_BETWEEN_LOG_LINES = 10


def printable(text: str) -> str:
    """Users' text with escape codes and undecodable bytes spelled out, for a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def spell_out_unprintable() -> None:
    """Make the console show what its encoding lacks as an escape code, where it would fail."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def show(line: str) -> None:
    print(printable(line), flush=True)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Messages(logging.Handler):
    """Shows the library's notes as plain lines."""

    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage on a terminal; elsewhere, a line now and then."""
    if not sys.stderr.isatty():
        yield _ProgressLines()
        return
    bars = _ProgressBars()
    try:
        yield bars
    finally:
        bars.stop()


class _ProgressBars:
    def __init__(self) -> None:
        self._display: Any = None
        self._stage: str | None = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage:
            self.stop()
            self._start(stage, total)
        self._display.update(self._task, completed=done, total=total)
        if done >= total:
            self.stop()

    def stop(self) -> None:
        if self._stage is not None:
            self._display.stop()
        self._stage = None

    def _start(self, stage: str, total: int) -> None:
        from rich import progress
        from rich.console import Console

        self._display = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("left"),
            console=Console(stderr=True),
            redirect_stdout=False,
            speed_estimate_period=120,
            transient=True,
        )
        self._stage, self._task = stage, self._display.add_task(stage, total=total)
        self._display.start()


class _ProgressLines:
    def __init__(self) -> None:
        self._stage, self._first_done = "", 0
        self._started = self._shown = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        # The pace is taken from the first step on, which leaves out loading a model.
        if stage != self._stage or not 0 < self._first_done <= done:
            self._stage, self._first_done, self._started, self._shown = stage, done, now, now
        elif now - self._shown >= _SECONDS_BETWEEN_LOG_LINES and self._first_done < done < total:
            self._shown = now
            left = (now - self._started) * (total - done) / (done - self._first_done)
            say(f"{stage}: {done:,} of {total:,}, about {format_duration(round(left))} left")
