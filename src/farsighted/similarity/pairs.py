"""Pairs of rows that a learned metric should bring together or keep apart."""

from typing import Any

import numpy as np

from farsighted.errors import InputError
from farsighted.vectors import check_rows


def check_pairs(pairs: Any, n_rows: int, name: str) -> np.ndarray:
    """Return row numbers of shape (pairs, 2)."""
    pairs = np.asarray(pairs)
    if pairs.size and pairs.shape[1:] != (2,):
        raise InputError(f"{name} must be pairs of row numbers, not of shape {pairs.shape}")
    return check_rows(pairs.ravel(), n_rows, name).reshape(-1, 2)


def pairs_from_labels(
    labels: Any, n_rows: int, n_pairs: int, most_rows: int, random: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray]:
    """Up to ``n_pairs`` different pairs, half of them within a class, and which those are."""
    if labels is None:
        raise InputError("learning a metric requires y to be passed, but the target y is None")
    labels = np.asarray(labels).ravel().tolist() if hasattr(labels, "__array__") else list(labels)
    if len(labels) != n_rows:
        raise InputError(f"y has {len(labels)} labels, but X has {n_rows} rows")
    numbers: dict[Any, int] = {}
    classes = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
    if len(numbers) < 2:
        raise InputError("the labels hold only one class: a metric needs at least two")

    rows = random.permutation(n_rows)[:most_rows]
    rows = rows[np.argsort(classes[rows], kind="stable")]
    classes = classes[rows]
    # In class order, a row's own class is one run and every other class lies outside it.
    first = random.randint(len(rows), size=2 * n_pairs)
    start, stop = (classes.searchsorted(classes[first], side) for side in ("left", "right"))
    inside = random.randint(start, stop)
    outside = (stop + random.randint(np.maximum(len(rows) - (stop - start), 1))) % len(rows)

    kinds = []
    for second in (inside, outside):
        distinct = np.unique(np.sort(np.column_stack([first, second])[first != second]), axis=0)
        kinds.append(random.permutation(distinct)[: -(-n_pairs // 2)])
    pairs = np.concatenate(kinds)
    return rows[pairs], classes[pairs[:, 0]] == classes[pairs[:, 1]]
