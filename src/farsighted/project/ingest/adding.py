"""The whole of `add`, in an order that refuses bad input before anything is written."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from farsighted import exchange, media
from farsighted.cluster import Cluster
from farsighted.errors import FarsightedError, InputError, ProjectError
from farsighted.project.ingest import removing, views
from farsighted.project.ingest.embedding import Embedding, tidy
from farsighted.project.ingest.folders import folder_labels
from farsighted.project.ingest.listing import Listing
from farsighted.project.ingest.matching import LEFT_OUT, NEW
from farsighted.project.ingest.sequences import group_sequences
from farsighted.project.ingest.sources import check_listing, list_source, recognise, source_at
from farsighted.project.ingest.update import Update
from farsighted.project.labels.classes import ClassNames
from farsighted.project.records import AddReport, Progress
from farsighted.project.schema import SUPPLIED, Schema, View, stored_schema
from farsighted.project.store import FILE_NAME, Store
from farsighted.project.store.metadata import CAPTURED_AT, FOLDER
from farsighted.project.store.sources import Source
from farsighted.project.where import Where

_log = logging.getLogger(__name__)
_SHARED_READING = ("kind", "clip", "encoding")


@dataclass(frozen=True)
class AddOptions:
    """``label_level`` is that of the folders that are classes, from 1, or 0 if none are."""

    reading: dict[str, Any] = field(default_factory=dict)
    models: tuple[str, ...] = ()
    label_level: int = 0
    multilabel: bool | None = None
    cost_unit: str | None = None
    keep_labels: bool = False
    sequence_gap: float | None = None
    embed_all: bool = False


class Ingest:
    """Changes the items of the project in ``folder``; ``store`` is None until there is one."""

    def __init__(self, folder: Path, progress: Progress, cluster: Cluster | None) -> None:
        self.folder, self.progress, self.cluster = folder, progress, cluster
        self.store = Store(folder, create=True) if (folder / FILE_NAME).exists() else None

    def add(self, place: Any, options: AddOptions) -> AddReport:
        source = source_at(place, self.folder)
        self._check_folder(source)
        # A first source that is refused leaves no project behind.
        first = None if self.store else self._read(source, place, options)
        self.store = self.store or Store(self.folder, create=True)
        with self._locked() as store:
            if first is None or Schema.of(store) is not None:
                if Schema.of(store):
                    self._with_columns(store)
                source = recognise(store, source)
                first = self._read(source, place, options)
            return self._take(store, source, *first, options)

    def resume(self, options: AddOptions) -> AddReport:
        """Apply the options that need no source, and embed whatever is still lacking."""
        with self._locked() as store:
            schema = self._schema_with(Schema.of(store), None, None, options)
            tidy(store)
            schema.save(store)
            return self._embed(store, None, AddReport())

    def relocate(self, place: str | Path, old: str | Path | None) -> AddReport:
        new = source_at(place, self.folder)
        with self._locked() as store:
            source = replace(_source_to_move(store, old), location=new.location)
            if source.is_folder != new.is_folder:
                raise InputError(f"{place} must be a {'folder' if source.is_folder else 'file'}")
            listing, schema = self._read(source, place, AddOptions())
            return self._take(store, source, listing, schema, AddOptions(), must_match=True)

    def repair(self) -> None:
        """Drop damaged embeddings, and make them again from those sources that are in reach."""
        with self._locked() as store:
            if not (lost := tidy(store)):
                return
            _log.warning("%d embedding(s) were damaged; making them again.", lost)
            lacking = {item.source for item in store.items.unembedded()}
            supplied = stored_schema(store).width
            for source in store.sources.all().values():
                if supplied and source.key in lacking:
                    with _only_warning():
                        if source.from_frames:
                            raise InputError("their vectors came from a frame")
                        listing, schema = self._read(source, source.location, AddOptions())
                        self._take(store, source, listing, schema, AddOptions())
            with _only_warning():
                self._embed(store, None, AddReport())

    def schema_for_reading(self) -> Schema:
        """The schema, once what format 1 stored is fit to compare with a newly read source."""
        store = self.store = self.store or Store(self.folder)
        schema = stored_schema(store)
        if any(view.is_obsolete(schema.kind) for view in schema.views):
            self.resume(AddOptions())
        return self._with_columns(store)

    def remove(self, ids: Iterable[str], where: Where, erase: bool) -> int:
        with self._locked() as store:
            return removing.remove(store, ids, where, erase)

    def drop_view(self, name: str) -> None:
        with self._locked() as store:
            views.drop_view(store, name)
            Embedding(store, self.progress, self.cluster).embed_new_items()

    def _read(self, source: Source, place: Any, options: AddOptions) -> tuple[Listing, Schema]:
        store, current, settings = self.store, Schema.of(self.store), self._settings(options)
        if not source.key and source.is_folder and current and "clip" in current.reading:
            source.options = {} if source.from_frames else {"clip": current.reading["clip"]}
        reading = source.options | options.reading
        known = store.items.of_source(source.key) if store and reading == source.options else ()
        source.options = reading
        listing = list_source(
            source, place, current, self.progress, multilabel=settings["multilabel"], known=known
        )
        if options.label_level:
            listing.labels = folder_labels(listing, options.label_level)
        is_known_table = bool(source.key) and not source.from_frames
        if store and not is_known_table:
            _refuse_own_sheet(store, listing)
        if is_known_table or not self._only_describes(listing):
            check_listing(listing, source, current)
            _check_costs(listing, settings["cost_unit"])
        elif listing.columns and listing.columns.label and "label_column" not in reading:
            # It may be an old sheet or the model's own output, which only `import` can tell.
            _log.info("To take %r as labels, use 'import'.", listing.columns.label)
            aside = [*reading.get("metadata_column", ()), listing.columns.label]
            return self._read(
                source, place, replace(options, reading=reading | {"metadata_column": aside})
            )
        uses = (
            (name, repr(listing.names[i])) for i, names in listing.labels.items() for name in names
        )
        ClassNames(store).new_among(uses)
        if listing.columns:
            _log.info("%s", listing.columns.describe())
        return listing, self._schema_with(current, listing, source, options)

    def _only_describes(self, listing: Listing) -> bool:
        """Whether this is a table of more columns for items that the project has.

        A column of file names serves as ids if they lead to no file from where the table is.
        """
        if self.store is None or not listing.columns:
            return False
        if listing.files and not listing.width and all(e.size is None for e in listing.files):
            local = not any("://" in (entry.path or "") for entry in listing.files)
            if local and self.store.items.keys_of(listing.names):
                listing.kind = None
        return listing.kind is None and bool(_keys_by_id(self.store, listing).any())

    def _schema_with(
        self,
        schema: Schema | None,
        listing: Listing | None,
        source: Source | None,
        options: AddOptions,
    ) -> Schema:
        """The schema once this listing, if any, and these options have joined it."""
        if schema is None:
            if listing is None:
                raise InputError("the project is empty: name a source to add")
            if listing.width and options.models:
                raise InputError("this source brings its own vectors, so leave out --model")
            supplied = (View(SUPPLIED, width=listing.width),) if listing.width else ()
            schema = Schema(listing.kind, supplied)
        elif options.models and not schema.width and self.store and not self.store.views.layouts():
            schema = replace(schema, views=())  # Nothing has been embedded, so nothing is fixed.
        columns = listing.columns if listing else None
        if listing and (schema.kind, listing.kind) == ("image", "video"):
            schema = replace(schema, kind="video")
        is_first_table = schema.columns in (None, source and source.columns)
        if listing and listing.kind and columns and is_first_table:
            schema = replace(schema, columns=columns.to_json())
        schema = replace(
            self._with_sequences(schema, listing, options),
            reading=schema.reading | self._shared_reading(schema, listing, options),
            embed_all=schema.embed_all or options.embed_all,
        )
        sample = [] if schema.views else self._sample(listing, source)
        return views.with_models(schema, options.models, sample)

    def _with_sequences(
        self, schema: Schema, listing: Listing | None, options: AddOptions
    ) -> Schema:
        asked = options.reading.get("sequence_column")
        found = listing.columns.sequence if listing and listing.columns else None
        if options.sequence_gap is not None:
            if asked:
                raise InputError("sequences come from a gap or from a column: give only one")
            return replace(schema, sequence_gap=options.sequence_gap, sequence_column=None)
        if asked or (found and not schema.has_sequences):
            known = [FOLDER, *(self.store.metadata.columns() if self.store else ())]
            if not found and asked not in known:
                raise InputError(f"the items have no column {asked!r}: add a table that has it")
            return replace(schema, sequence_gap=None, sequence_column=found or asked)
        if listing and found and schema.sequence_column:
            listing.metadata.setdefault(schema.sequence_column, listing.metadata[found])
        return schema

    def _shared_reading(
        self, schema: Schema, listing: Listing | None, options: AddOptions
    ) -> dict[str, Any]:
        """A table keeps an encoding of its own, but all text files are shown in the project's."""
        shared = {name: v for name, v in options.reading.items() if name in _SHARED_READING}
        if self.store is None or schema.encoding in (None, shared.get("encoding", schema.encoding)):
            return shared
        in_use = {
            item.source for item in self.store.items.with_files_outside(0) if item.row is not None
        }
        if schema.kind != "text" or not in_use:
            return shared
        if listing and listing.files is None:
            return shared | {"encoding": schema.encoding}
        raise InputError(
            f"this project reads text files that are not UTF-8 as {schema.encoding}: "
            "save these as UTF-8, or start a new project"
        )

    def _sample(self, listing: Listing | None, source: Source | None) -> list[media.Media]:
        if listing and listing.kind and source:
            positions = np.unique(np.linspace(0, len(listing) - 1, views.TEXTS_SAMPLED).astype(int))
            return [source.media_of(entry) for entry in listing.entries_at(positions)]
        assert self.store is not None
        step = self.store.items.last_key() // views.TEXTS_SAMPLED + 1
        items = list(islice(self.store.items.all(), 0, None, step))
        return [content for content in self.store.sources.media_of(items) if content]

    def _take(
        self,
        store: Store,
        source: Source,
        listing: Listing,
        schema: Schema,
        options: AddOptions,
        must_match: bool = False,
    ) -> AddReport:
        update = Update(store, source, listing, self.progress)
        tidy(store)
        plan = update.plan(options.keep_labels) if listing.kind else None
        if must_match and (plan is None or not (plan.keys > NEW).any()):
            raise InputError(f"{source.location} holds none of that source's items")
        with store.transaction():
            store.set(**self._settings(options))
            schema.save(store)
        if plan is None:
            update.describe(keys := _keys_by_id(store, listing))
            update.report.described = int((keys > NEW).sum())
            unknown = [
                (listing.names[i], "no item has this id")
                for i in np.flatnonzero(keys == NEW).tolist()
            ]
            return replace(self._embed(store, None, update.report), skipped=unknown)
        report = self._embed(store, source, update.carry_out(plan))
        return replace(report, skipped=store.sources.skipped(source.key))

    def _embed(self, store: Store, source: Source | None, report: AddReport) -> AddReport:
        """Every other command works meanwhile with what is ready."""
        job = Embedding(store, self.progress, self.cluster, source.key if source else None)
        if job.forget_outdated() or report.changed:
            tidy(store)
        if (schema := stored_schema(store)).has_sequences:
            job.read_capture_times()
            if not group_sequences(store) and schema.sequence_gap:
                _log.warning(
                    "No two items were captured within the gap. If the files hold no times, add "
                    "a table of ids and %r, or use --sequence-column.",
                    CAPTURED_AT,
                )
        report.embedded = views.embed_new_items(job)
        job.read_capture_times()
        job.take_fingerprints()
        views.embed_slow_views(job)
        return report

    def _with_columns(self, store: Store) -> Schema:
        """Format 1 did not store its feature columns, so take them from a table that it read."""
        schema = stored_schema(store)
        for source in store.sources.all().values() if schema.width and not schema.columns else ():
            if not source.is_folder and Path(source.location).suffix.lower() != ".npy":
                with suppress(FarsightedError, OSError):
                    listing = list_source(source, None, schema, self.progress, multilabel=True)
                    if listing.columns and listing.width == schema.width:
                        schema = replace(schema, columns=listing.columns.to_json())
                        with store.transaction():  # A read-only project looks again next time.
                            replace(stored_schema(store), columns=schema.columns).save(store)
                        break
        return schema

    def _settings(self, options: AddOptions) -> dict[str, Any]:
        """Settings that are fixed when a project is made."""
        settings: dict[str, Any] = {"multilabel": False, "cost_unit": "seconds"}
        for name, asked in (("multilabel", options.multilabel), ("cost_unit", options.cost_unit)):
            fixed = self.store.setting(name) if self.store and Schema.of(self.store) else None
            if None not in (asked, fixed) and asked != fixed:
                raise InputError(f"this project was made with {name}={fixed}: start a new one")
            settings[name] = next(v for v in (asked, fixed, settings[name]) if v is not None)
        return settings

    def _check_folder(self, source: Source) -> None:
        if source.location == str(self.folder):
            raise InputError("a source cannot be its own project: give the project a new folder")
        occupied = self.folder.is_file() or any(self.folder.glob("[!.]*"))
        if occupied and not (self.folder / FILE_NAME).exists():
            raise ProjectError(
                f"{self.folder} is not a project and is not empty: "
                "name a new folder first, then the source"
            )

    @contextmanager
    def _locked(self) -> Iterator[Store]:
        store = self.store = self.store or Store(self.folder)
        lock = FileLock(store.folder / "adding.lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            _log.info("Waiting for another command that is adding to this project.")
            lock.acquire(timeout=-1)
        try:
            removing.finish_erasing(store)
            yield store
        finally:
            lock.release()


@contextmanager
def _only_warning() -> Iterator[None]:
    try:
        yield
    except (FarsightedError, OSError) as error:
        _log.warning("Some items are left out until you add their source again: %s", error)


def _refuse_own_sheet(store: Store, listing: Listing) -> None:
    """Its labels may be stale or the model's, and its costs are those of one batch."""
    keys = listing.metadata.get("key") or listing.names
    if "check" in listing.metadata and store.item_of(str(keys[0])) is not None:
        raise InputError(
            "this table was written by the project: record its labels with 'import'; "
            "to add columns to the items, keep only those and 'key'"
        )


def _keys_by_id(store: Store, listing: Listing) -> np.ndarray:
    by_key = {name: key for name in listing.names if (key := store.item_of(name))}
    existing = store.items.ids_of(by_key.values())
    keys = store.items.keys_of(listing.names) | {n: k for n, k in by_key.items() if k in existing}
    if strays := [name for name in listing.names if name not in keys]:
        matcher = exchange.IdMatcher(store.items.all_ids())
        meant = {name: id for name in strays if (id := matcher.match(name)) is not None}
        known = store.items.keys_of(meant.values())
        keys |= {name: known[id] for name, id in meant.items()}
    removed = store.items.removed_among(keys.values())
    found = (keys.get(name, NEW) for name in listing.names)
    return np.array([LEFT_OUT if key in removed else key for key in found], dtype=np.int64)


def _check_costs(listing: Listing, cost_unit: str) -> None:
    lacking = [0] if listing.costs is None else np.flatnonzero(np.isnan(listing.costs))
    if cost_unit == "money" and len(lacking):
        raise InputError(
            f"{listing.names[int(lacking[0])]!r} has no cost, and costs in money cannot be "
            "estimated: add a table with a cost for every item"
        )


def _source_to_move(store: Store, old: str | Path | None) -> Source:
    sources = [source for source in store.sources.all().values() if not source.from_frames]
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
