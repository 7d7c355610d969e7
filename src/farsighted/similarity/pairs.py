"""Pairs of rows that a learned metric should bring together or keep apart."""

from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances_chunked

from farsighted.errors import InputError
from farsighted.similarity.sparse import used_columns
from farsighted.vectors import check_rows

_NEIGHBOURS = 20
_MOST_ANCHORS = 4000
_MEGABYTES_AT_ONCE = 64


def check_pairs(pairs: Any, n_rows: int, name: str) -> np.ndarray:
    """Return row numbers of shape (pairs, 2)."""
    pairs = np.asarray(pairs)
    if pairs.size and pairs.shape[1:] != (2,):
        raise InputError(f"{name} must be pairs of row numbers, not of shape {pairs.shape}")
    return check_rows(pairs.ravel(), n_rows, name).reshape(-1, 2)


def check_classes(labels: Any, n_rows: int) -> np.ndarray:
    """Return a number for each row's label, which may be anything hashable."""
    if labels is None:
        raise InputError("learning a metric requires y to be passed, but the target y is None")
    labels = np.asarray(labels).ravel().tolist() if hasattr(labels, "__array__") else list(labels)
    if len(labels) != n_rows:
        raise InputError(f"y has {len(labels)} labels, but X has {n_rows} rows")
    numbers: dict[Any, int] = {}
    classes = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
    if len(numbers) < 2:
        raise InputError("the labels hold only one class: a metric needs at least two")
    return classes


def random_pairs(classes: np.ndarray, count: int, random: np.random.RandomState) -> np.ndarray:
    """Up to ``count`` different pairs within a class, and as many between classes."""
    rows = np.argsort(classes)
    ordered = classes[rows]
    # In class order, a row's own class is one run and every other class lies outside it.
    first = random.randint(len(rows), size=4 * count)
    start, stop = (ordered.searchsorted(ordered[first], side) for side in ("left", "right"))
    inside = random.randint(start, stop)
    outside = (stop + random.randint(np.maximum(len(rows) - (stop - start), 1))) % len(rows)
    return rows[np.vstack([_some(first, second, count, random) for second in (inside, outside)])]


def near_pairs(
    X: Any, classes: np.ndarray, count: int, random: np.random.RandomState
) -> np.ndarray:
    """The same, but each joins a row to one of its nearest inside or outside its class."""
    X = used_columns(X)[1] if hasattr(X, "tocsr") else X.astype(np.float64)
    anchors = random.permutation(len(classes))[:_MOST_ANCHORS]
    n_near = int(np.clip(len(classes) // 4, 1, _NEIGHBOURS))

    def nearest(distances: np.ndarray, start: int) -> tuple[np.ndarray, ...]:
        own = anchors[start : start + len(distances), None]
        alike, lines, kinds = classes[own] == classes, np.arange(len(own))[:, None], []
        for wanted in (alike, ~alike):
            near = np.argpartition(np.where(wanted, distances, np.inf), n_near)[:, : n_near + 1]
            kinds.append(np.where(wanted[lines, near], near, own))
        return tuple(kinds)

    chunks = pairwise_distances_chunked(
        X[anchors], X, reduce_func=nearest, working_memory=_MEGABYTES_AT_ONCE, squared=True
    )
    first = np.repeat(anchors, n_near + 1)
    kinds = (np.vstack(kind).ravel() for kind in zip(*chunks, strict=True))
    return np.vstack([_some(first, second, count, random) for second in kinds])


def _some(
    first: np.ndarray, second: np.ndarray, count: int, random: np.random.RandomState
) -> np.ndarray:
    distinct = np.unique(np.sort(np.column_stack([first, second])[first != second]), axis=0)
    return distinct[random.permutation(len(distinct))[:count]]
