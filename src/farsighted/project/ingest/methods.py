"""`Project`'s methods for adding, describing and removing items."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from farsighted import media
from farsighted.budget import seconds_in
from farsighted.errors import InputError
from farsighted.project.base import ProjectBase
from farsighted.project.records import AddReport
from farsighted.project.schema import Schema
from farsighted.project.where import Where, conditions


class IngestMethods(ProjectBase):
    def add(
        self,
        source: Any = None,
        *,
        model: str | Path | Sequence[str | Path] | None = None,
        labels_from_folders: bool | int = False,
        multilabel: bool | None = None,
        cost_unit: str | None = None,
        keep_labels: bool = False,
        sequence_gap: str | float | None = None,
        embed_all: bool = False,
        kind: str | None = None,
        clip: str | float | None = None,
        **reading: Any,
    ) -> AddReport:
        """Add a source, embedding only what is new or changed.

        Parameters
        ----------
        source : path, frame, dataset, matrix or list, optional
            A folder, a table or a ``.npy`` file; a pandas, Polars or Arrow table or a Hugging Face
            dataset; or a matrix, or a list of texts or paths. Without one, the other options
            apply to the items that the project has, and unfinished embedding resumes.
        model : str or list of str, optional
            A new project gets exactly these views, the quickest first. An existing one gains them.
        labels_from_folders : bool or int
            Take each file's folder as its label: the top one, or the one at this level.
        multilabel : bool, optional
            In a new project, allow several labels an item.
        cost_unit : {"seconds", "money"}, optional
            In a new project, the unit of costs.
        keep_labels : bool
            Take whatever an id now holds to be the same item, however much it has changed.
        sequence_gap : str or float, optional
            Join the pictures of one folder taken within this time, as in ``"60s"``.
        embed_all : bool
            Compute the slow views of every item, even in a pool of over 20,000.
        kind : {"image", "video", "text"}, optional
            Take only such files from a folder.
        clip : str or float, optional
            Make each stretch of this length an item, in the videos of a folder.
        **reading
            The other options of ``farsighted add``, such as ``text_column`` or ``encoding``.

        Returns
        -------
        AddReport
        """
        from farsighted.exchange.reading import ItemReading
        from farsighted.project.ingest.adding import AddOptions

        _check_choice("kind", kind, tuple(media.KINDS))
        _check_choice("cost_unit", cost_unit, ("seconds", "money"))
        if not isinstance(labels_from_folders, Integral) or labels_from_folders < 0:
            raise InputError(f"labels_from_folders is a level from 1, not {labels_from_folders!r}")
        given = ItemReading.of(reading).given() | ({"kind": kind} if kind else {})
        if clip is not None:
            given["clip"] = None if clip == "none" else seconds_in(clip)
        models = [model] if isinstance(model, str | Path) else model or ()
        options = AddOptions(
            given,
            tuple(map(str, models)),
            int(labels_from_folders),
            multilabel,
            cost_unit,
            keep_labels,
            seconds_in(sequence_gap),
            embed_all,
        )
        ingest = self._ingest()
        return ingest.resume(options) if source is None else ingest.add(source, options)

    def relocate(self, source: str | Path, *, old: str | Path | None = None) -> AddReport:
        """Point a source at its new place. ``old`` says which, if that is not plain.

        Returns
        -------
        AddReport
        """
        return self._ingest().relocate(source, old)

    def remove(self, ids: Iterable[str] = (), *, where: Where = None, erase: bool = False) -> int:
        """Take items out of selection, training and exports for good.

        They stay out if their source is added again.

        Parameters
        ----------
        ids : list of str
        where : str, list of str or mapping, optional
            Conditions on metadata. With ``ids`` too, an item must be named and meet them.
        erase : bool
            Also leave nothing of their text, name, metadata or vectors in the project's files.

        Returns
        -------
        int
            How many items were removed.
        """
        ids = [str(ids)] if isinstance(ids, str | Integral) else list(ids)
        if not ids and not conditions(where):
            raise InputError("say which items to remove: give their ids, or --where")
        with self._opening:
            if erase and self._warm:  # It holds the items' vectors, and keeps their files open.
                self._warm.close()
                self._warm = None
        removed = self._ingest().remove(ids, where, erase)
        self._labels_changed()
        return removed

    def drop_view(self, name: str) -> None:
        """Delete a view, given its name or its model's. Labels and audits stay."""
        self._ingest().drop_view(name)

    @property
    def schema(self) -> Schema | None:
        """What the project holds, and how it reads its sources."""
        return Schema.of(self._store)

    @property
    def encoding(self) -> str | None:
        """How text files that are not UTF-8 are read, if that was ever given."""
        return self._store.setting("encoding")

    @property
    def views(self) -> list[dict[str, Any]]:
        """Each view's ``name``, ``model`` and ``revision``, and the items it has ``embedded``."""
        return self._store.views.summary()

    @property
    def metadata_columns(self) -> list[str]:
        """The names that ``where`` can test."""
        return self._store.metadata.columns()

    def sequence(self, id: str) -> list[str]:
        """An item with its companions.

        Returns
        -------
        list of str
            Their ids, in order of capture. Only the item's own, if it is in no sequence.
        """
        [item] = self._store.find([id])
        members = [] if item.sequence is None else self._store.items.in_sequence(item.sequence)
        return [each.id for each in members if each.row is not None or each == item] or [item.id]


def _check_choice(name: str, value: str | None, allowed: tuple[str, ...]) -> None:
    if value not in (None, *allowed):
        raise InputError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
