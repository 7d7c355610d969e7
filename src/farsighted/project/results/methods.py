"""`Project`'s methods for what it knows and predicts."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from farsighted.budget import seconds_in
from farsighted.project.base import ProjectBase
from farsighted.project.records import (
    Item,
)
from farsighted.project.results import tables as results
from farsighted.project.results.status import read_status
from farsighted.project.results.table import Table, check_format

if TYPE_CHECKING:
    import numpy as np

    from farsighted.media import Media


class LabelledData(NamedTuple):
    """A project's labelled items as arrays. A label is a name, or a frozen set of names."""

    ids: list[str]
    X: np.ndarray
    labels: list[Any]
    costs: np.ndarray
    media: list[Media | None]


class ResultMethods(ProjectBase):
    def items(self, ids: Iterable[str]) -> list[Item]:
        """The items with these ids, in order."""
        return results.describe_items(self._store, ids)

    def export(self) -> Table:
        """One row for each labelled item: id, label, annotator, seconds and votes."""
        return results.labels_table(self._store)

    def check_output(self, destination: Path | None, format: str | None) -> None:
        """Refuse a destination or format now, before a long job, if writing would refuse it."""
        check_format(destination, format)
        if destination is not None:
            results.check_destination(self._store, destination)

    def predict(
        self, source: str | Path | None = None, *, ids: Iterable[str] | None = None
    ) -> Table:
        """Id, label and confidence for every item, for some ``ids``, or for a new ``source``."""
        return self._models.predict(source, ids)

    def similar(
        self,
        query: str | Path,
        k: int = 10,
        *,
        within: str | float | None = None,
        learned: bool = False,
    ) -> Table:
        """Id and distance of the items most like an id, a file or, among texts, a phrase."""
        return self._models.similar(query, k, seconds_in(within), learned)

    def held_out(self) -> tuple[list[str], list[str], np.ndarray]:
        """Labelled ids, class names, and each item's probabilities had it not been taught."""
        return self._models.held_out()

    def labelled_data(self) -> LabelledData:
        """The labelled items as arrays, for simulations or for a model of your own."""
        return LabelledData(*self._models.labelled_data())

    def status(self) -> dict[str, Any]:
        """The figures that ``farsighted status --json`` prints."""
        return read_status(self._store)
