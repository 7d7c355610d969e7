"""What the search benchmarks share: their data sets, timing and recall."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from measures import timed


def time_each(action: Callable, queries: Iterable) -> tuple[np.ndarray, list]:
    """The seconds and result of ``action`` on each query, after one call to warm up."""
    queries = list(queries)
    action(queries[-1])
    seconds, results = zip(*(timed(action, query) for query in queries), strict=True)
    return np.array(seconds), list(results)


def recall_of(rows, truth: np.ndarray) -> float:
    return float(np.mean([np.isin(line, found) for found, line in zip(rows, truth, strict=True)]))


def remembered(path: Path, work_out: Callable[[], np.ndarray]) -> np.ndarray:
    if not path.exists():
        np.save(path, work_out())
    return np.load(path)
