"""`Project`'s methods for answers and classes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from farsighted.project.base import ProjectBase
from farsighted.project.labels import recording
from farsighted.project.labels.classes import ClassNames
from farsighted.project.records import (
    Answer,
    ImportReport,
    Labels,
)
from farsighted.project.results import tables as results

if TYPE_CHECKING:
    pass


class LabelMethods(ProjectBase):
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
        from farsighted.project.labels.importing import import_file

        reading = {
            "id_column": id_column,
            "label_column": label_column,
            "seconds_column": seconds_column,
            "annotator_column": annotator_column,
            "where": where,
        }
        report = import_file(self._store, Path(file), annotator, review, skip_unknown, reading)
        if self._store.answers.any_audits():
            self._models.score_audits()
        return report

    def labels(self) -> dict[str, Labels]:
        """The agreed labels of each labelled item."""
        table, several = results.labels_table(self._store), self.multilabel
        return {row["id"]: row["label"] if several else (row["label"],) for row in table}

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

    @property
    def classes(self) -> list[str]:
        """Class names, oldest first."""
        return list(self._store.answers.classes().values())

    def add_class(self, name: str) -> None:
        """Make a class that has no example yet."""
        with self._store.transaction():
            ClassNames(self._store).add([(name, "the new class")])

    def rename_class(self, old: str, new: str) -> None:
        """Rename a class everywhere, its history included."""
        with self._store.transaction():
            ClassNames(self._store).rename(old, new)
