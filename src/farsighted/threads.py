"""Running loops on several cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_this_thread = threading.local()
_BLAS_LIMITED = threading.Lock()


def thread_count() -> int:
    """BLAS's limit, so that OMP_NUM_THREADS and threadpoolctl govern our threads too."""
    if getattr(_this_thread, "has_one_core", False):
        return 1
    if libraries := _blas().lib_controllers:
        return int(libraries[0].num_threads)
    limit = os.environ.get("OMP_NUM_THREADS", "")  # Apple's Accelerate has no limit to read.
    return int(limit) if limit.isdecimal() and int(limit) else os.cpu_count() or 1


def shares(size: int, parts: int) -> list[slice]:
    """Split ``range(size)`` into at most ``parts`` equal runs."""
    step = max(1, -(-size // max(1, parts)))
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def in_parallel(function: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Run the first job here and the others on waiting threads, each with one core."""
    if len(jobs) < 2:
        return [function(job) for job in jobs]
    run = partial(_on_one_core, function)
    others = [(job, _workers().submit(run, job)) for job in jobs[1:]]
    first = run(jobs[0])
    # A job that no thread has started is quicker done here, and cannot then deadlock.
    return [first, *(run(job) if other.cancel() else other.result() for job, other in others)]


def map_on_cores(
    function: Callable[[Job], Result], jobs: Sequence[Job], threads: bool = True
) -> list[Result]:
    """Work through many jobs that use BLAS, with a core for each in place of BLAS's own threads."""
    cores = min(thread_count(), len(jobs)) if threads else 1
    # The limit is the whole process's, so a second caller must not set it or put it back.
    if cores < 2 or not _BLAS_LIMITED.acquire(blocking=False):
        return [function(job) for job in jobs]
    waiting, results = deque(enumerate(jobs)), {}

    def work(_: int) -> None:
        try:
            while job := _next(waiting):
                results[job[0]] = function(job[1])
        finally:
            waiting.clear()  # After an error or Ctrl-C, the others stop too.

    try:
        with _blas().limit(limits=1):
            in_parallel(work, range(cores))
    finally:
        _BLAS_LIMITED.release()
    return [results[place] for place in range(len(jobs))]


def _next(waiting: deque) -> Any:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def _on_one_core(function: Callable[[Job], Result], job: Job) -> Result:
    before, _this_thread.has_one_core = getattr(_this_thread, "has_one_core", False), True
    try:
        return function(job)
    finally:
        _this_thread.has_one_core = before


@cache
def _blas() -> Any:
    import numpy as np  # noqa: F401 (loads the BLAS)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@cache
def _workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="farsighted")


if hasattr(os, "register_at_fork"):  # A child process inherits no threads.
    os.register_at_fork(after_in_child=_workers.cache_clear)
