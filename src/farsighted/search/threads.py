"""Running compiled loops on several cores."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_this_thread = threading.local()


def thread_count() -> int:
    """BLAS's limit, so that OMP_NUM_THREADS and threadpoolctl govern our threads too.

    Asking OpenMP would load FAISS's runtime, which can clash with scikit-learn's on macOS.
    """
    if getattr(_this_thread, "has_one_core", False):
        return 1
    if libraries := _blas_libraries():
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


def _on_one_core(function: Callable[[Job], Result], job: Job) -> Result:
    before, _this_thread.has_one_core = getattr(_this_thread, "has_one_core", False), True
    try:
        return function(job)
    finally:
        _this_thread.has_one_core = before


@cache
def _blas_libraries() -> list[Any]:
    import numpy as np  # noqa: F401 (loads the BLAS)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


@cache
def _workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="farsighted-search")


if hasattr(os, "register_at_fork"):  # A child process inherits no threads.
    os.register_at_fork(after_in_child=_workers.cache_clear)
