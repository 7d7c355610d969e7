"""`Project`'s methods for batches and reservations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from farsighted.budget import seconds_in
from farsighted.errors import InputError
from farsighted.project.base import ProjectBase
from farsighted.project.labels.classes import ClassNames
from farsighted.project.records import (
    Pick,
)
from farsighted.project.results import tables as results
from farsighted.project.store.reservations import Reservation

if TYPE_CHECKING:
    pass


DEFAULT_HOLD = "72h"


class BatchMethods(ProjectBase):
    def select(
        self,
        budget: str | float | None = None,
        *,
        annotator: str = "",
        annotators: int | Sequence[str] | Mapping[str, str | float] | None = None,
        overlap: float = 0.0,
        find: str | None = None,
        strategy: Any = "farsighted",
        model: Any = None,
        kernel: Any = None,
        rate: float | None = None,
        audit: bool = True,
        hold: str | float = DEFAULT_HOLD,
        within: str | float | None = None,
    ) -> list[Pick]:
        """Choose and reserve the items most worth labelling, best first.

        ``budget`` reads as on the command line, and a number is in the project's cost unit.
        Each of ``annotators`` (a count, names, or names with their own budgets) gets that much.
        The other options are those of ``farsighted select``.
        """
        from farsighted.project.batches.pricing import allowances
        from farsighted.project.batches.selecting import Order

        if not 0 <= overlap <= 1:
            raise InputError(f"overlap is a share of the budget, from 0 to 1, not {overlap}")
        store = self._store
        people = [annotator] if annotators is None else annotators
        each = allowances(budget, people, store.cost_unit, rate)
        order = Order(
            {store.annotators.register(name): own for name, own in each.items()},
            None if find is None else ClassNames(store).key_with_example(find),
            overlap,
            audit,
            seconds_in(within),
        )
        method = {"model": model, "kernel": kernel}
        method["strategy"] = None if strategy == "farsighted" else strategy
        asked = {name: value for name, value in method.items() if value is not None}
        batch = self._models.select(order, asked, seconds_in(hold))
        return results.describe_reservations(store, batch)

    def write_batch(
        self,
        picks: Sequence[Pick],
        destination: str | Path | BinaryIO,
        format: str | None = None,
        *,
        document_root: str | Path | None = None,
    ) -> None:
        """Write a batch as a sheet to fill in, or as Label Studio tasks with their config."""
        if format != "label-studio":
            return results.batch_table(self._store, picks).write(destination, format)
        from farsighted.project.batches.label_studio import write_tasks

        return write_tasks(self._store, picks, destination, document_root)

    def reserve(
        self, ids: Iterable[str], annotator: str = "", *, hold: str | float = DEFAULT_HOLD
    ) -> list[str]:
        """Reserve or renew those items that nobody else holds, and return their ids."""
        store = self._store
        with store.transaction():
            items, annotator = store.find(ids), store.annotators.register(annotator)
            holders = {(held.item, held.annotator) for held in store.reservations.active()}
            out = {key for key, _ in holders}
            granted = [i for i in items if i.key not in out or (i.key, annotator) in holders]
            reservations = [Reservation(item.key, annotator, item.cost or 0) for item in granted]
            store.reservations.hold(reservations, seconds_in(hold))
        return [item.id for item in granted]

    def reserved(self, annotator: str | None = None) -> list[Pick]:
        """What is out with one person, or with anyone, in the order that it was dealt."""
        active = self._store.reservations.active()
        annotator = annotator and self._store.annotators.spelling(annotator)
        held = [one for one in active if annotator in (None, one.annotator)]
        return results.describe_reservations(self._store, held)

    def release(self, ids: Iterable[str] | None = None, annotator: str | None = None) -> int:
        """Return reserved items to the pool (all, by default), and say how many."""
        store = self._store
        with store.transaction():
            annotator = annotator and store.annotators.spelling(annotator)
            keys = None if ids is None else {item.key for item in store.find(ids)}
            held = store.reservations.active() if keys is None else store.reservations.on(keys)
            return store.reservations.drop(
                one for one in held if annotator in (None, one.annotator)
            )

    def score_audits(self) -> None:
        """Bring the stored accuracy up to date. Importing and selecting do this by themselves."""
        if self._store.audits.exist():
            self._models.score_audits()

    def _labels_changed(self) -> None:
        self.score_audits()
