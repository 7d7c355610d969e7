"""The whole of `add`, in an order that refuses bad input before anything is written."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from farsighted.cluster import Cluster
from farsighted.errors import FarsightedError, InputError, ProjectError
from farsighted.project.ingest.folders import folder_labels
from farsighted.project.ingest.listing import Listing
from farsighted.project.ingest.sources import list_source, recognise, source_at
from farsighted.project.ingest.update import Update
from farsighted.project.labels.classes import ClassNames
from farsighted.project.records import AddReport, Progress
from farsighted.project.schema import Space
from farsighted.project.store import FILE_NAME, Store
from farsighted.project.store.sources import Source
from farsighted.project.store.vector_file import VectorFile

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choices:
    """What the user asked of one `add`. ``reading`` is remembered with the source."""

    reading: dict[str, Any] = field(default_factory=dict)
    model: str | None = None
    labels_from_folders: bool = False
    multilabel: bool | None = None
    cost_unit: str | None = None
    keep_labels: bool = False


class Ingest:
    """Adds sources to the project in ``folder``; ``store`` is None until there is one."""

    def __init__(self, folder: Path, progress: Progress, cluster: Cluster | None) -> None:
        self.folder, self.progress, self.cluster = folder, progress, cluster
        self.store = Store(folder, create=True) if (folder / FILE_NAME).exists() else None

    def add(self, place: str | Path, choices: Choices) -> AddReport:
        source = source_at(place)
        self._check_folder(source)
        # A first source that is refused leaves no project behind.
        first = None if self.store else self._read(source, choices)
        store = self.store = self.store or Store(self.folder, create=True)
        with _adding_lock(store):
            if first is None or Space.of(store) is not None:
                source = recognise(store, source)
                first = self._read(source, choices)
            update = Update(store, source, *first, self.progress, self.cluster)
            VectorFile(store).tidy()
            plan = update.plan(choices.keep_labels)
            store.set(**self._settings(choices))
            return update.carry_out(plan)

    def relocate(self, place: str | Path, old: str | Path | None) -> AddReport:
        self.store = self.store or Store(self.folder)
        new = source_at(place)
        with _adding_lock(self.store):
            source = replace(_source_to_move(self.store, old), location=new.location)
            if source.is_folder != new.is_folder:
                raise InputError(f"{place} must be a {'folder' if source.is_folder else 'file'}")
            listing, space = self._read(source, Choices())
            update = Update(self.store, source, listing, space, self.progress, self.cluster)
            VectorFile(self.store).tidy()
            plan = update.plan(keep_labels=False)
            if (plan.keys != 0).sum() <= len(plan.changed):
                raise InputError(f"{place} holds none of that source's items")
            return update.carry_out(plan)

    def repair(self) -> None:
        """Drop damaged embeddings, and make them again from those sources that are in reach."""
        self.store = self.store or Store(self.folder)
        with _adding_lock(self.store):
            lost = VectorFile(self.store).tidy()
        if lost:
            _log.warning("The embeddings of %d item(s) were damaged; making them again.", lost)
        for source in self.store.sources.all().values():
            try:
                if lost and self.store.items.unembedded(source.key):
                    self.add(source.location, Choices())
            except FarsightedError as error:
                _log.warning("Its items are left out until you add this source again: %s", error)

    def _read(self, source: Source, choices: Choices) -> tuple[Listing, Space]:
        settings, current = self._settings(choices), Space.of(self.store)
        options = source.options | choices.reading
        same_reading = options == source.options
        source.options = options
        listing = list_source(
            source,
            self.progress,
            multilabel=settings["multilabel"],
            usual_kind=current.kind if current else None,
            known=self.store.items.of_source(source.key) if self.store and same_reading else (),
        )
        if choices.labels_from_folders:
            listing.labels = folder_labels(listing)
        self._check_listing(listing, settings["cost_unit"])
        return listing, Space.for_listing(listing, current, choices.model)

    def _settings(self, choices: Choices) -> dict[str, Any]:
        """Settings that are fixed when a project is made."""
        settings: dict[str, Any] = {"multilabel": False, "cost_unit": "seconds"}
        for name, asked in (("multilabel", choices.multilabel), ("cost_unit", choices.cost_unit)):
            fixed = self.store.setting(name) if self.store and Space.of(self.store) else None
            if None not in (asked, fixed) and asked != fixed:
                raise InputError(f"this project was made with {name}={fixed}: start a new one")
            settings[name] = next(v for v in (asked, fixed, settings[name]) if v is not None)
        return settings

    def _check_listing(self, listing: Listing, cost_unit: str) -> None:
        uses = (
            (name, repr(listing.entries[position].name))
            for position, names in listing.labels.items()
            for name in names
        )
        ClassNames(self.store).new_among(uses)
        if cost_unit == "money":
            for entry in listing.entries:
                if entry.given_cost is None:
                    raise InputError(
                        f"{entry.name!r} has no cost, and costs in money cannot be estimated: "
                        "add a table with a cost for every item"
                    )

    def _check_folder(self, source: Source) -> None:
        if source.location == str(self.folder):
            raise InputError("a source cannot be its own project: give the project a new folder")
        occupied = self.folder.is_file() or any(self.folder.glob("[!.]*"))
        if occupied and not (self.folder / FILE_NAME).exists():
            raise ProjectError(
                f"{self.folder} is not a project and is not empty: "
                "name a new folder first, then the source"
            )


def _source_to_move(store: Store, old: str | Path | None) -> Source:
    sources = list(store.sources.all().values())
    if old is not None:
        spellings = (str(old).rstrip("/\\"), str(Path(old).resolve()))
        fitting = [source for source in sources if source.location in spellings]
    else:
        lost = [s for s in sources if not s.is_remote and not Path(s.location).exists()]
        fitting = lost or sources
    if len(fitting) != 1:
        places = ", ".join(source.location for source in sources)
        raise InputError(f"say with --from which source has moved: {places}")
    return fitting[0]


@contextmanager
def _adding_lock(store: Store) -> Iterator[None]:
    lock = FileLock(store.folder / "adding.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        _log.info("Waiting for another command that is adding to this project.")
        lock.acquire(timeout=-1)
    try:
        yield
    finally:
        lock.release()
