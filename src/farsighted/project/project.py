"""`Project`: everything that the commands and the page do, from Python.

Methods import what they need when called, so that `status` starts without NumPy.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, Self

from farsighted.budget import parse_duration
from farsighted.errors import InputError
from farsighted.project import recording, results
from farsighted.project.classes import ClassNames
from farsighted.project.records import (
    AddReport,
    Answer,
    ImportReport,
    Item,
    Labels,
    Pick,
    Progress,
)
from farsighted.project.status import read_status
from farsighted.project.store import Store
from farsighted.project.store.reservations import Reservation
from farsighted.project.table import Table, check_format

if TYPE_CHECKING:
    import numpy as np

    from farsighted.cluster import Cluster
    from farsighted.media import Media
    from farsighted.project.intake.adding import Intake
    from farsighted.project.workbench import Workbench

DEFAULT_HOLD = "72h"


class LabelledData(NamedTuple):
    """A project's labelled items as arrays. A label is a name, or a frozen set of names."""

    ids: list[str]
    X: np.ndarray
    labels: list[Any]
    costs: np.ndarray
    media: list[Media | None]


class Project:
    """A folder that holds items, their embeddings and their labels.

    It is made by the first `add`. Several threads and processes may use one project at once.

    Parameters
    ----------
    path : path
    progress : callable, optional
        Called with a stage's name, the steps done and the steps in all.
    cluster : Cluster, optional
        Where embedding, search and passes over the pool run. By default, on this machine.
    """

    def __init__(
        self, path: str | Path, *, progress: Progress | None = None, cluster: Cluster | None = None
    ) -> None:
        self.path = Path(path).expanduser().resolve()
        self._progress = progress or (lambda stage, done, total: None)
        self._cluster = cluster
        self._opened: Store | None = None
        self._warm: Workbench | None = None
        self._opening = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Project({str(self.path)!r})"

    def close(self) -> None:
        """Let go of the project's files. Nothing depends on it: labels are saved as they come."""
        with self._opening:
            if self._opened:
                self._opened.close()
            self._opened = self._warm = None

    # Items

    def add(
        self,
        source: str | Path,
        *,
        model: str | None = None,
        kind: str | None = None,
        clip: str | float | None = None,
        labels_from_folders: bool = False,
        multilabel: bool | None = None,
        cost_unit: str | None = None,
        keep_labels: bool = False,
        id_column: str | None = None,
        path_column: str | None = None,
        text_column: str | None = None,
        vector_column: str | None = None,
        cost_column: str | None = None,
        label_column: str | None = None,
    ) -> AddReport:
        """Add a folder, a table or a ``.npy`` file, embedding only what is new or changed.

        The options are those of ``farsighted add``.
        """
        from farsighted.project.intake.adding import Choices

        _check_choice("kind", kind, ("image", "video", "text"))
        _check_choice("cost_unit", cost_unit, ("seconds", "money"))
        reading = {
            "kind": kind,
            "clip": _seconds(clip),
            "id_column": id_column,
            "path_column": path_column,
            "text_column": text_column,
            "vector_column": vector_column,
            "cost_column": cost_column,
            "label_column": label_column,
        }
        given = {name: value for name, value in reading.items() if value is not None}
        choices = Choices(given, model, labels_from_folders, multilabel, cost_unit, keep_labels)
        return self._intake().add(source, choices)

    def relocate(self, source: str | Path, *, old: str | Path | None = None) -> AddReport:
        """Point a source at its new place. ``old`` says which, if that is not plain."""
        return self._intake().relocate(source, old)

    def items(self, ids: Iterable[str]) -> list[Item]:
        """The items with these ids, in order."""
        return results.describe_items(self._store, ids)

    # Batches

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
        from farsighted.project.pricing import allowances
        from farsighted.project.selecting import Order

        if not 0 <= overlap <= 1:
            raise InputError(f"overlap is a share of the budget, from 0 to 1, not {overlap}")
        store = self._store
        order = Order(
            allowances(
                budget, [annotator] if annotators is None else annotators, store.cost_unit, rate
            ),
            None if find is None else ClassNames(store).key_with_example(find),
            overlap,
            audit,
            _seconds(within),
        )
        method = {"model": model, "kernel": kernel}
        method["strategy"] = None if strategy == "farsighted" else strategy
        asked = {name: value for name, value in method.items() if value is not None}
        batch = self._workbench.select(order, asked, _seconds(hold))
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
        from farsighted.project.label_studio import write_tasks

        return write_tasks(self._store, picks, destination, document_root)

    def reserve(
        self, ids: Iterable[str], annotator: str = "", *, hold: str | float = DEFAULT_HOLD
    ) -> list[str]:
        """Reserve or renew those items that nobody else holds, and return their ids."""
        store = self._store
        with store.transaction():
            items = store.find(ids)
            holders = {(held.item, held.annotator) for held in store.reservations.active()}
            out = {key for key, _ in holders}
            granted = [i for i in items if i.key not in out or (i.key, annotator) in holders]
            reservations = [Reservation(item.key, annotator, item.cost or 0) for item in granted]
            store.reservations.hold(reservations, _seconds(hold))
        return [item.id for item in granted]

    def reserved(self, annotator: str | None = None) -> list[Pick]:
        """What is out with one person, or with anyone, in the order that it was dealt."""
        active = self._store.reservations.active()
        held = [one for one in active if annotator in (None, one.annotator)]
        return results.describe_reservations(self._store, held)

    def release(self, ids: Iterable[str] | None = None, annotator: str | None = None) -> int:
        """Return reserved items to the pool (all, by default), and say how many."""
        store = self._store
        with store.transaction():
            keys = None if ids is None else {item.key for item in store.find(ids)}
            held = store.reservations.active() if keys is None else store.reservations.on(keys)
            return store.reservations.drop(
                one for one in held if annotator in (None, one.annotator)
            )

    # Labels

    def record(self, answers: Iterable[Answer]) -> int:
        """Log all of the answers or none, and return how many were new. They are then on disk."""
        return recording.record(self._store, list(answers))

    def import_labels(
        self,
        file: str | Path,
        *,
        annotator: str = "",
        review: bool = False,
        skip_unknown: bool = False,
        id_column: str | None = None,
        label_column: str | None = None,
        seconds_column: str | None = None,
        annotator_column: str | None = None,
        where: Mapping[str, str] | None = None,
    ) -> ImportReport:
        """Record a file's labels, all or none. The options are those of ``farsighted import``."""
        from farsighted.project.importing import import_file

        reading = {
            "id_column": id_column,
            "label_column": label_column,
            "seconds_column": seconds_column,
            "annotator_column": annotator_column,
            "where": where,
        }
        report = import_file(self._store, Path(file), annotator, review, skip_unknown, reading)
        self.score_audits()
        return report

    def labels(self) -> dict[str, Labels]:
        """The agreed labels of each labelled item."""
        table, several = self.export(), self.multilabel
        return {row["id"]: row["label"] if several else (row["label"],) for row in table}

    def export(self) -> Table:
        """One row for each labelled item: id, label, annotator, seconds and votes."""
        return results.labels_table(self._store)

    def check_output(self, destination: Path | None, format: str | None) -> None:
        """Refuse a destination or format now, before a long job, if writing would refuse it."""
        check_format(destination, format)
        if destination is not None:
            results.check_destination(self._store, destination)

    def history(self, id: str) -> list[Answer]:
        """Every answer about an item, as logged."""
        return results.describe_history(self._store, id)

    def disagreements(self) -> list[str]:
        """Ids to review: ties, then items someone was unsure of, then majority decisions."""
        keys = self._store.answers.disagreements()
        ids = self._store.items.ids_of(keys)
        return [ids[key] for key in keys]

    def reviewed(self) -> set[str]:
        """The ids whose last answer is a review."""
        return set(self._store.items.ids_of(self._store.answers.reviewed()).values())

    def set_aside(self) -> dict[str, str]:
        """The unlabelled items that someone passed over, each with "skip" or "unsure"."""
        passed = self._store.answers.passed_over()
        ids = self._store.items.ids_of(passed)
        return {ids[key]: "unsure" if unsure else "skip" for key, unsure in passed.items()}

    def add_class(self, name: str) -> None:
        """Make a class that has no example yet."""
        with self._store.transaction():
            ClassNames(self._store).add([(name, "the new class")])

    def rename_class(self, old: str, new: str) -> None:
        """Rename a class everywhere, its history included."""
        with self._store.transaction():
            ClassNames(self._store).rename(old, new)

    # What the model says

    def predict(
        self, source: str | Path | None = None, *, ids: Iterable[str] | None = None
    ) -> Table:
        """Id, label and confidence for every item, for some ``ids``, or for a new ``source``."""
        return self._workbench.predict(source, ids)

    def similar(
        self,
        query: str | Path,
        k: int = 10,
        *,
        within: str | float | None = None,
        learned: bool = False,
    ) -> Table:
        """Id and distance of the items most like an id, a file or, among texts, a phrase."""
        return self._workbench.similar(query, k, _seconds(within), learned)

    def held_out(self) -> tuple[list[str], list[str], np.ndarray]:
        """Labelled ids, class names, and each item's probabilities had it not been taught."""
        return self._workbench.held_out()

    def labelled_data(self) -> LabelledData:
        """The labelled items as arrays, for simulations or for a model of your own."""
        return LabelledData(*self._workbench.labelled_data())

    def score_audits(self) -> None:
        """Bring the stored accuracy up to date. Importing and selecting do this by themselves."""
        if self._store.answers.any_audits():
            self._workbench.score_audits()

    # Stored facts

    def status(self) -> dict[str, Any]:
        """The figures that ``farsighted status --json`` prints."""
        return read_status(self._store)

    @property
    def classes(self) -> list[str]:
        """Class names, oldest first."""
        return list(self._store.answers.classes().values())

    @property
    def kind(self) -> str:
        """What the items are: "image", "video", "text" or "vector"."""
        return str(self._store.setting("kind"))

    @property
    def multilabel(self) -> bool:
        return self._store.multilabel

    @property
    def cost_unit(self) -> str:
        return self._store.cost_unit

    @property
    def uid(self) -> str:
        """Tells this project from any other that is later served at the same address."""
        return str(self._store.setting("uid"))

    @property
    def revision(self) -> tuple:
        """Changes whenever items, answers or class names do."""
        return self._store.items.version, self._store.answers.last_key(), tuple(self.classes)

    @property
    def _store(self) -> Store:
        with self._opening:
            self._opened = self._opened or Store(self.path)
            return self._opened

    @property
    def _workbench(self) -> Workbench:
        from farsighted.project.workbench import Workbench

        with self._opening:
            self._warm = self._warm or Workbench(self._store, self._progress, self._cluster)
            return self._warm

    def _intake(self) -> Intake:
        from farsighted.project.intake.adding import Intake

        return Intake(self.path, self._progress, self._cluster)


def _seconds(time: str | float | None) -> Any:
    return None if time is None else parse_duration(time if isinstance(time, str) else f"{time:f}s")


def _check_choice(name: str, value: str | None, allowed: tuple[str, ...]) -> None:
    if value not in (None, *allowed):
        raise InputError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
