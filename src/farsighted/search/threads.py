"""Running compiled loops on several cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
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
    """Run the first job here and the others on waiting threads."""
    others = [(job, _workers().submit(function, job)) for job in jobs[1:]]
    results = [function(job) for job in jobs[:1]]
    # A job that no thread has started is quicker done here, and cannot then deadlock.
    return results + [function(job) if other.cancel() else other.result() for job, other in others]


@cache
def _workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="farsighted-search")


if hasattr(os, "register_at_fork"):  # A child process inherits no threads.
    os.register_at_fork(after_in_child=_workers.cache_clear)
