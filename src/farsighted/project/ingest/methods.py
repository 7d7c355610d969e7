"""`Project`'s methods for adding items."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from farsighted.budget import seconds_in
from farsighted.errors import InputError
from farsighted.project.base import ProjectBase
from farsighted.project.records import (
    AddReport,
)

if TYPE_CHECKING:
    from farsighted.project.ingest.adding import Ingest


class IngestMethods(ProjectBase):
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
        from farsighted.project.ingest.adding import Choices

        _check_choice("kind", kind, ("image", "video", "text"))
        _check_choice("cost_unit", cost_unit, ("seconds", "money"))
        reading = {
            "kind": kind,
            "clip": seconds_in(clip),
            "id_column": id_column,
            "path_column": path_column,
            "text_column": text_column,
            "vector_column": vector_column,
            "cost_column": cost_column,
            "label_column": label_column,
        }
        given = {name: value for name, value in reading.items() if value is not None}
        choices = Choices(given, model, labels_from_folders, multilabel, cost_unit, keep_labels)
        return self._ingest().add(source, choices)

    def relocate(self, source: str | Path, *, old: str | Path | None = None) -> AddReport:
        """Point a source at its new place. ``old`` says which, if that is not plain."""
        return self._ingest().relocate(source, old)

    def _ingest(self) -> Ingest:
        from farsighted.project.ingest.adding import Ingest

        return Ingest(self.path, self._progress, self._cluster)


def _check_choice(name: str, value: str | None, allowed: tuple[str, ...]) -> None:
    if value not in (None, *allowed):
        raise InputError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
