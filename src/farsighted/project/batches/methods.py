"""`Project`'s methods for goals, batches and reservations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from farsighted.budget import seconds_in
from farsighted.errors import InputError
from farsighted.project.base import ProjectBase
from farsighted.project.batches.figures import read_goal
from farsighted.project.batches.pricing import allowances
from farsighted.project.labels.classes import ClassNames, negated
from farsighted.project.records import Pick
from farsighted.project.results import tables as results
from farsighted.project.store import Store
from farsighted.project.store.goals import Goal, Goals
from farsighted.project.store.reservations import Reservation
from farsighted.quality.bounds import check_share

if TYPE_CHECKING:
    from farsighted.project.where import Where

DEFAULT_HOLD = "72h"
DEFAULT_RECALL = 0.95


class BatchMethods(ProjectBase):
    def set_goal(
        self,
        *,
        accuracy: float | str | None = None,
        find: str | None = None,
        recall: float | str | None = None,
    ) -> None:
        """Say how good the result must be. `select` then spends towards that, until it is proven.

        With no argument, this clears the goal.

        Parameters
        ----------
        accuracy : float or str, optional
            The share of all that `predict` gives which must be right, as in 0.95 or "95%".
            People's labels count as right.
        find : str, optional
            A class to hunt for. It is made if need be, as is "not NAME" where an item could
            otherwise have no other label.
        recall : float or str, default 0.95
            The share of that class which a person must have labelled.
        """
        if accuracy is not None and (find is not None or recall is not None):
            raise InputError("a goal is either an accuracy, or a class to find and its recall")
        if recall is not None and find is None:
            raise InputError("a recall goal needs the class to find")
        store, goal = self._store, None
        with store.transaction():
            if accuracy is not None:
                goal = Goal(check_share(accuracy, "accuracy"))
            elif find is not None:
                target = check_share(DEFAULT_RECALL if recall is None else recall, "recall")
                classes = ClassNames(store)
                classes.add([(find, "the class to find")])
                _check_misses(store, find)
                if len(classes.keys) == 1 and not store.multilabel:
                    classes.add([(negated(find), "the class for other items")])
                goal = Goal(target, classes.key(find))
            Goals(store).set(goal)
        if goal and (goal.find is not None or store.answers.version()):
            self.score_audits()

    def clear_goal(self) -> None:
        """Go back to spending whole budgets, and to predicting with today's model."""
        self.set_goal()

    def goal(self) -> dict[str, Any] | None:
        """Say where the goal stands, by today's labels and items.

        Returns
        -------
        dict or None
            ``status()["goal"]``: ``met``, the proven ``bound``, the likely ``cost_left`` and more.
        """
        return read_goal(self._store)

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
        where: Where = None,
    ) -> list[Pick]:
        """Choose and reserve the items most worth labelling, best first.

        ``budget`` reads as on the command line, and a number is in the project's cost unit.
        Each of ``annotators`` (a count, names, or names with their own budgets) gets that much.
        The other options are those of ``farsighted select``.

        Returns
        -------
        list of Pick
            Empty if nothing is left, if the goal is met, or if all that it needs is reserved.
            Near a goal, they may cost less than the budget.
        """
        from farsighted.project.batches.selecting import Order, select_batch

        if not 0 <= overlap <= 1:
            raise InputError(f"overlap is a share of the budget, from 0 to 1, not {overlap}")
        store = self._store
        people = [annotator] if annotators is None else annotators
        each = allowances(budget, people, store.cost_unit, rate)
        each = {store.annotators.register(name): own for name, own in each.items()}
        order = Order(each, find, overlap, audit, seconds_in(within), where)
        method = {"model": model, "kernel": kernel}
        method["strategy"] = None if strategy == "farsighted" else strategy
        asked = {name: value for name, value in method.items() if value is not None}
        batch = select_batch(store, self._models, order, asked, seconds_in(hold))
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
            active = store.reservations.active_on(item.key for item in items)
            holders = {(held.item, held.annotator) for held in active}
            out = {key for key, _ in holders}
            granted = [i for i in items if i.key not in out or (i.key, annotator) in holders]
            audits = store.audits.among(item.key for item in granted)
            reservations = [
                Reservation(item.key, annotator, item.cost or 0, audit=item.key in audits)
                for item in granted
            ]
            store.reservations.hold(reservations, seconds_in(hold))
        return [item.id for item in granted]

    def reserved(
        self, annotator: str | None = None, *, ids: Iterable[str] | None = None
    ) -> list[Pick]:
        """What is out with one person, or with anyone, in the order that it was dealt."""
        out, found = self._store.reservations, None if ids is None else self._store.find(ids)
        active = out.active() if found is None else out.active_on(item.key for item in found)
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

    def usual_cost(self, annotator: str = "", rate: float | None = None) -> float:
        """The mean seconds that an item takes this person. Costs in money need a ``rate``."""
        store = self._store
        worth = allowances("1s", [annotator], store.cost_unit, rate)[annotator].worth or 1
        with self._models.learning() as trainer:
            costs = trainer.learner.estimated_costs(store.annotators.spelling(annotator) or None)
            return worth * float(costs.mean(where=trainer.snapshot.usable))

    def score_audits(self) -> None:
        """Bring the figures that take a model up to date. Importing and selecting do so too."""
        store = self._store
        if Goals(store).get() or store.audits.unscored():
            from farsighted.project.batches.selecting import refresh_figures

            counts = store.items.counts()
            if counts["items"] > counts["pending"]:
                refresh_figures(store, self._models)

    def _labels_changed(self) -> None:
        self.score_audits()


def _check_misses(store: Store, find: str) -> None:
    """A "no" to one class is no answer about another, yet its item would count as read."""
    names, counts = store.classes.names(), store.answers.class_counts()
    others = {negated(name) for name in names.values() if name != find}
    for key, name in names.items():
        if name in others and name != find and counts[key]:
            raise InputError(
                f"items labelled {name!r} may be {find!r}, so its recall cannot be proven: hunt "
                f"for it in a new project, or rename {name!r} if none of them is"
            )
