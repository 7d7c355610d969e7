"""The labels taught so far, as arrays."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from farsighted.errors import InputError


@dataclass(frozen=True)
class Labels:
    """Labelled ``rows`` in ascending order; ``members[i, c]`` says that row i has class c."""

    rows: np.ndarray
    members: np.ndarray
    classes: np.ndarray
    multilabel: bool

    @classmethod
    def collect(cls, taught: Mapping[int, frozenset], multilabel: bool) -> Self:
        """Build from each row's set of classes. The order of teaching leaves no trace."""
        rows = sorted(taught)
        classes = _in_order(set().union(*taught.values()))
        column = {name: number for number, name in enumerate(classes)}
        members = np.zeros((len(rows), len(classes)), dtype=bool)
        members[
            [place for place, row in enumerate(rows) for _ in taught[row]],
            [column[name] for row in rows for name in taught[row]],
        ] = True
        return cls(np.array(rows, dtype=np.int64), members, _as_array(classes), multilabel)

    @property
    def codes(self) -> np.ndarray:
        """Each row's class number, for single labels."""
        return self.members.argmax(axis=1)

    @property
    def contrasting(self) -> bool:
        """Whether any two rows differ, so that there is something to learn."""
        return bool((self.members != self.members[:1]).any())

    def column(self, name: Hashable) -> int:
        """The number of a class that has at least one example."""
        known = self.classes.tolist()
        if name not in known:
            shown = ", ".join(map(repr, known[:10])) or "none"
            raise InputError(
                f"no item is labelled {name!r}: label one example first (known classes: {shown})"
            )
        return known.index(name)


def read_labels(labels: Any, rows: np.ndarray, multilabel: bool) -> list[frozenset]:
    """Check a user's labels for ``rows``, and return each as a set of classes."""
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        labels = [labels]
    labels = list(labels)
    if len(labels) != len(rows):
        raise InputError(f"{len(rows)} indices came with {len(labels)} labels: give one for each")
    return [_read_label(label, row, multilabel) for label, row in zip(labels, rows, strict=True)]


def _read_label(label: Any, row: int, multilabel: bool) -> frozenset:
    several = multilabel and isinstance(label, Iterable) and not isinstance(label, str | bytes)
    names = [
        name.item() if isinstance(name, np.generic) else name
        for name in (label if several else [label])
    ]
    try:
        classes = frozenset(names)
    except TypeError as error:
        raise InputError(
            f"the label of row {row} is not hashable ({label!r}): "
            "for several labels on an item, use multilabel=True and give a set of names"
        ) from error
    if any(name is None or name != name for name in classes):
        raise InputError(f"the label of row {row} is missing ({label!r}): leave that row out")
    return classes


def _in_order(classes: set) -> list:
    if all(isinstance(name, int | float) for name in classes):
        return sorted(classes)
    return sorted(classes, key=lambda name: (type(name).__name__, str(name)))


def _as_array(classes: list) -> np.ndarray:
    # NumPy would turn a mixture into text, and tuples into a matrix.
    if {type(name) for name in classes} in ({int}, {float}, {bool}, {str}):
        return np.array(classes)
    return np.fromiter(classes, dtype=object, count=len(classes))
