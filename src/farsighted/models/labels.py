"""The labels taught so far, as arrays."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from farsighted.errors import InputError
from farsighted.vectors import check_vectors, is_missing, is_sparse


@dataclass(frozen=True)
class Labels:
    """Labelled ``rows`` in ascending order; ``members[i, c]`` says that row i has class c.

    ``descriptions`` holds, for some views, a vector for each class: zeros where it has none.
    """

    rows: np.ndarray
    members: np.ndarray
    classes: np.ndarray
    multilabel: bool
    descriptions: Mapping[str, np.ndarray] = field(default_factory=dict)
    hunted: int | None = None  # Of two classes, the one that was last looked for.
    turns: np.ndarray | None = None  # Each row's place in the order of teaching.

    @classmethod
    def collect(
        cls,
        taught: Mapping[int, frozenset],
        multilabel: bool,
        described: Mapping[str, Mapping[Hashable, np.ndarray]] | None = None,
    ) -> Self:
        """Build from each row's set of classes, in the order of teaching."""
        given = np.fromiter(taught, dtype=np.int64, count=len(taught))
        turns = np.argsort(given)
        described = described or {}
        distinct = {label: number for number, label in enumerate(dict.fromkeys(taught.values()))}
        classes = _in_order(set().union(*distinct, *described.values()))
        column = {name: number for number, name in enumerate(classes)}
        patterns = np.zeros((len(distinct), len(classes)), dtype=bool)
        for label, number in distinct.items():
            patterns[number, [column[name] for name in label]] = True
        members = patterns[np.fromiter(map(distinct.get, taught.values()), dtype=np.intp)[turns]]
        descriptions = {}
        for view, vectors in sorted(described.items()):
            blank = np.zeros_like(next(iter(vectors.values())))
            descriptions[view] = np.array([vectors.get(name, blank) for name in classes])
        names = class_array(classes)
        return cls(given[turns], members, names, multilabel, descriptions, turns=turns)

    def only(self, mask: np.ndarray) -> Self:
        """Some of the rows, with all of the classes."""
        return replace(self, rows=self.rows[mask], members=self.members[mask], turns=None)

    @property
    def codes(self) -> np.ndarray:
        """Each row's class number, for single labels."""
        return self.members.argmax(axis=1)

    @property
    def contrasting(self) -> bool:
        """Whether any two rows differ, so that there is something to learn."""
        return bool((self.members != self.members[:1]).any())

    @property
    def described(self) -> np.ndarray:
        """A mask of the classes that have a description."""
        masks = [vectors.any(axis=1) for vectors in self.descriptions.values()]
        return np.any([np.zeros(len(self.classes), dtype=bool), *masks], axis=0)

    @property
    def informative(self) -> bool:
        """Whether labels or descriptions give any way to tell items apart."""
        choices = len(self.classes) + self.multilabel
        return self.contrasting or (bool(self.descriptions) and choices > 1)

    def column(self, name: Hashable) -> int:
        """The number of a class that has an example or a description."""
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
    is_plain = isinstance(labels, np.ndarray) and labels.ndim == 1 and labels.dtype.kind in "iuU"
    labels = labels.tolist() if is_plain else list(labels)
    if len(labels) != len(rows):
        raise InputError(f"{len(rows)} indices came with {len(labels)} labels: give one for each")
    if set(map(type, labels)) in ({int}, {str}):  # Most are, and few of them differ.
        sets = {label: frozenset([label]) for label in set(labels)}
        return [sets[label] for label in labels]
    return [_read_label(label, row, multilabel) for label, row in zip(labels, rows, strict=True)]


def read_descriptions(
    vectors: Any, view: str | None, widths: Mapping[str, int | None]
) -> tuple[str, dict[Hashable, np.ndarray]]:
    """Check a user's descriptions, and return their view and each class's vector."""
    view = next(iter(widths)) if view is None and len(widths) == 1 else view
    if view is None or view not in widths:
        raise InputError(f"view must be one of {', '.join(widths)}, not {view!r}")
    if widths[view] is None:
        raise InputError("only vectors can be described: teach an example of each class instead")
    if not isinstance(vectors, Mapping) or any(map(is_missing, vectors)):
        raise InputError("describe takes a dict from each class to its vector")
    checked = {}
    for name, vector in vectors.items():
        title = f"the description of {name!r}"
        row = np.atleast_2d(vector.toarray() if is_sparse(vector) else vector)
        row = check_vectors(row, title, widths[view])
        if len(row) != 1:
            raise InputError(f"{title} must be one vector, not {len(row)}: give their mean")
        checked[_plain(name)] = row[0].astype(np.float64)
    return view, checked


def _plain(name: Any) -> Any:
    """A class's name as a Python value, not a NumPy one."""
    return name.item() if isinstance(name, np.generic) else name


def _read_label(label: Any, row: int, multilabel: bool) -> frozenset:
    several = multilabel and isinstance(label, Iterable) and not isinstance(label, str | bytes)
    names = [_plain(name) for name in (label if several else [label])]
    try:
        classes = frozenset(names)
    except TypeError as error:
        raise InputError(
            f"the label of row {row} is not hashable ({label!r}): "
            "for several labels on an item, use multilabel=True and give a set of names"
        ) from error
    if any(is_missing(name) for name in classes):
        raise InputError(f"the label of row {row} is missing ({label!r}): leave that row out")
    return classes


def _in_order(classes: set) -> list:
    if all(isinstance(name, int | float) for name in classes):
        return sorted(classes)
    return sorted(classes, key=lambda name: (type(name).__name__, str(name)))


def class_array(classes: list) -> np.ndarray:
    # NumPy would turn a mixture into text, and tuples into a matrix.
    if {type(name) for name in classes} in ({int}, {float}, {bool}, {str}):
        return np.array(classes)
    return np.fromiter(classes, dtype=object, count=len(classes))
