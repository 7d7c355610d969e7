"""The time and private memory of one call."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_SECONDS_BETWEEN_READINGS = 0.005


def timed(action: Callable, *arguments, **settings):
    """The seconds that one call takes, and its result."""
    began = time.perf_counter()
    result = action(*arguments, **settings)
    return time.perf_counter() - began, result


def peak_private_gib(action: Callable, *arguments):
    """The most resident memory that no file backs during one call, and its result. Linux only."""
    with ThreadPoolExecutor(1) as worker:
        job, peak = worker.submit(action, *arguments), 0
        while not job.done():
            (kibibytes,) = re.findall(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())
            peak = max(peak, int(kibibytes))
            time.sleep(_SECONDS_BETWEEN_READINGS)
        return peak / 2**20, job.result()
