"""Running compiled loops on several cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def thread_count() -> int:
    """OpenMP's limit, so that OMP_NUM_THREADS and threadpoolctl govern our threads too."""
    import faiss

    return faiss.omp_get_max_threads()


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
    import faiss

    limit = thread_count()
    faiss.omp_set_num_threads(1)  # OpenMP keeps a limit for each thread.
    try:
        return function(job)
    finally:
        faiss.omp_set_num_threads(limit)


@cache
def _workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="farsighted-search")


if hasattr(os, "register_at_fork"):  # A child process inherits no threads.
    os.register_at_fork(after_in_child=_workers.cache_clear)
