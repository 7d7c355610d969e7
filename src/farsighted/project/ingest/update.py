"""Bringing the store up to date with one listing of a source."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np

from farsighted import media
from farsighted.project.ingest.embedding import capture_time
from farsighted.project.ingest.file_matching import FileMatcher
from farsighted.project.ingest.listing import Listing, in_runs
from farsighted.project.ingest.matching import LEFT_OUT, NEW, Matching, RowMatcher, same_vectors
from farsighted.project.ingest.rows import RowListing
from farsighted.project.labels.importing import gave_since, take_source_labels
from farsighted.project.records import AddReport, Progress
from farsighted.project.store import Store
from farsighted.project.store.items import Entry
from farsighted.project.store.metadata import CAPTURED_AT, FOLDER
from farsighted.project.store.sources import FRAME_FILES, Source
from farsighted.project.store.vector_file import VectorFile, vector_files

_log = logging.getLogger(__name__)
_SECONDS_FOR_A_VECTOR = 3.0
_FILE_CLOCK_TICK_NS = 2 * 10**9  # FAT's, the coarsest.


@dataclass
class Update:
    """Each step commits as it goes, and running again carries on from there."""

    store: Store
    source: Source
    listing: Listing
    progress: Progress
    report: AddReport = field(default_factory=AddReport)
    began_ns: int = field(default_factory=time.time_ns)

    def plan(self, keep_labels: bool) -> Matching:
        if isinstance(self.listing, RowListing):
            return RowMatcher(self.store, self.source, self.listing).plan(keep_labels)
        return FileMatcher(self.store, self.source, self.listing, self.progress).plan(keep_labels)

    def carry_out(self, plan: Matching) -> AddReport:
        store, source, report = self.store, self.source, self.report
        if plan.ids_collide and not source.key and not self._numbers_on:
            source.prefix = self._unused_prefix()
            _log.info("Some ids were taken, so this source's begin with %r.", source.prefix)
        source.skipped, source.has_ids = self.listing.skipped, self.listing.has_ids
        if self.listing.columns and not source.from_frames:
            source.columns = self.listing.columns.to_json()
        if not (source.from_frames and source.checked_ns):  # A frame names only some of them.
            source.checked_ns = self.began_ns - _FILE_CLOCK_TICK_NS
        self._ids_may_be_taken = store.items.last_key() > 0
        new, known = plan.new_positions(), np.flatnonzero(plan.keys > NEW)
        self._warn_of_replaced(plan)
        self._note_new_times(plan)
        with store.transaction():
            # Ids all change hands at one moment, so that an import is either before it or after.
            self._now = time.time()
            store.sources.save(source)
            self._revise(plan)
        if self.listing.width:
            self._renew_supplied(plan, known)
        report.changed += int(plan.succeeding[new].sum())
        report.added = int((~plan.succeeding[new]).sum())
        report.left_out = int((plan.keys == LEFT_OUT).sum())
        report.missing = len(plan.gone) - int(plan.succeeding[new].sum())
        file, done = VectorFile(store), 0
        for positions in in_runs(new):
            plan.keys[positions] = self._insert(positions, file)
            self.progress("Adding", done := done + len(positions), len(new))
        self.describe(plan.keys)
        return report

    def describe(self, keys: np.ndarray) -> None:
        """Store the listing's metadata, costs and labels for the item at each position."""
        store, listing = self.store, self.listing
        for positions in in_runs(np.flatnonzero(keys > NEW)) if listing.metadata else ():
            places = list(zip(keys[positions].tolist(), positions.tolist(), strict=True))
            with store.transaction():
                for name, values in listing.metadata.items():
                    store.metadata.set(name, ((key, values[i]) for key, i in places))
        if listing.costs is not None:
            for positions in in_runs(np.flatnonzero((keys > NEW) & ~np.isnan(listing.costs))):
                costs = listing.costs[positions].tolist()
                store.items.set_costs(zip(costs, keys[positions].tolist(), strict=True))
        stale = self._stale_labels()
        rows = (i for i in listing.labels if keys[i] > NEW and i not in stale)
        labels = {int(keys[i]): listing.labels[i] for i in rows}
        self.report.labelled = take_source_labels(store, labels)

    def _stale_labels(self) -> set[int]:
        """The rows of a table whose file was overwritten after the table last labelled it."""
        listing, source = self.listing, self.source
        if source.is_folder or not (listing.files and listing.labels):
            return set()
        earlier = [item for item in self.store.items.replaced() if item.source == source.key]
        histories = self.store.answers.histories(item.key for item in earlier)
        saved = Path(source.location).stat().st_mtime
        rows = ((listing.position_of(item.entry.name), histories[item.key]) for item in earlier)
        stale = {
            row
            for row, history in rows
            if row is not None
            and row in listing.labels
            and gave_since(history, listing.labels[row], saved)
        }
        if stale:
            _log.warning(
                "Left out %d label(s) that the table gave to files since overwritten, %r for one. "
                "If they hold for the new files, save the table again and add it.",
                len(stale),
                listing.names[min(stale)],
            )
        return stale

    @property
    def _numbers_on(self) -> bool:
        """Whether new rows are numbered on from earlier ones, as in frames with no ids."""
        return self.source.from_frames and not self.listing.has_ids and self.listing.files is None

    def _revise(self, plan: Matching) -> None:
        items, report = self.store.items, self.report
        revised = np.flatnonzero(plan.revised)
        for keys in in_runs(plan.gone):
            items.mark_missing(keys.tolist())
        # Ids can change places, so all are given up before any is taken.
        renamed = np.zeros(len(plan.keys), dtype=bool)
        for positions in in_runs(revised):
            stored = items.by_key(plan.keys[positions].tolist())
            for position, key in zip(
                positions.tolist(), plan.keys[positions].tolist(), strict=True
            ):
                item = stored[key]
                name = item.entry.name if self._numbers_on else self.listing.names[position]
                moved = item.source != self.source.key or item.replaced
                renamed[position] = moved or name != item.entry.name
            items.give_up_ids(plan.keys[positions[renamed[positions]]].tolist(), self._now)
        for positions in in_runs(revised):
            keys, entries = plan.keys[positions].tolist(), self.listing.entries_at(positions)
            stored = items.by_key(keys)
            if self._numbers_on:
                entries = [
                    e._replace(name=stored[k].entry.name)
                    for e, k in zip(entries, keys, strict=True)
                ]
            ids = [stored[key].id for key in keys]
            moving = np.flatnonzero(renamed[positions]).tolist()
            for i, id in zip(
                moving, self._take_ids([entries[i].name for i in moving]), strict=True
            ):
                ids[i] = id
            items.update(self.source.key, keys, ids, entries)
            self._note_folders(keys, entries)
        self._free_succeeded_ids(plan)
        outdated = plan.keys[plan.outdated].tolist()
        items.forget_fingerprints(plan.redrawn)
        for file in vector_files(self.store):
            file.forget(outdated)
        if len(plan.gone):
            self.store.views.mark_changed()
        report.renamed, report.changed = int(renamed.sum()), len(outdated)

    def _free_succeeded_ids(self, plan: Matching) -> None:
        """An item gives up its id as soon as its name holds anything else."""
        for keys in in_runs(plan.gone):
            gone = self.store.items.by_key(keys.tolist()).values()
            self.store.items.mark_replaced(
                [
                    item
                    for item in gone
                    if not item.replaced
                    and (
                        item.source != self.source.key
                        or self.listing.position_of(item.entry.name) is not None
                    )
                ],
                self._now,
            )

    def _warn_of_replaced(self, plan: Matching) -> None:
        replaced = np.flatnonzero(plan.succeeding & (plan.keys == NEW))
        if not len(replaced) or not np.isin(plan.gone, self.store.items.labelled_keys()).any():
            return
        _log.warning(
            "%d id(s), %r for one, now name something else, and so new items. Labels stay with "
            "the old items, whose ids gain '(replaced)'. If they are the same items, add the "
            "source as it was, then as it is with --keep-labels.",
            len(replaced),
            self.source.prefix + self.listing.names[int(replaced[0])],
        )

    def _renew_supplied(self, plan: Matching, known: np.ndarray) -> None:
        """Store the vectors that known items lack, or that have changed beside a text or file."""
        store, file = self.store, VectorFile(self.store)
        if self.listing.kind == "vector":
            lacking = [item.key for item in store.items.unembedded()]
            known = known[np.isin(plan.keys[known], lacking)]
        if not len(known):
            return
        file.widen_for(self.listing.vectors_at(known[:1]))
        X = file.read()
        for positions in in_runs(known):
            items = store.items.by_key(keys := plan.keys[positions].tolist())
            rows = np.array([-1 if items[key].row is None else items[key].row for key in keys])
            vectors, stale = self.listing.vectors_at(positions), rows < 0
            if not stale.all():
                stale[rows >= 0] = ~same_vectors(X[rows[rows >= 0]], vectors[rows >= 0])
            if stale.any():
                renewed = [items[keys[i]] for i in np.flatnonzero(stale)]
                with file.appending(vectors[stale]) as new_rows:
                    store.items.place(
                        (row, _starting_cost(item.entry), item.key)
                        for row, item in zip(new_rows, renewed, strict=True)
                    )
                self.report.changed += int((stale & (rows >= 0)).sum())

    def _insert(self, positions: np.ndarray, file: VectorFile) -> range:
        items, entries = self.store.items, self.listing.entries_at(positions)
        if self._numbers_on:
            numbers = count(items.count_in(self.source.key))
            entries = [entry._replace(name=str(next(numbers))) for entry in entries]
        if self.listing.pictures:
            self.listing.write_pictures(positions, self.store.folder / FRAME_FILES)
        vectors = self.listing.vectors_at(positions) if self.listing.width else None
        with self.store.transaction() if vectors is None else file.appending(vectors) as rows:
            ids = self._take_ids([entry.name for entry in entries])
            placements = list(zip(rows or (), map(_starting_cost, entries), strict=False))
            keys = items.insert(self.source.key, ids, entries, placements)
            self._note_folders(keys, entries)
        return keys

    def _note_folders(self, keys: Sequence[int], entries: list[Entry]) -> None:
        if self.listing.files is not None:
            folders = (self.source.folder_of(entry.path or "", entry.name) for entry in entries)
            self.store.metadata.set(FOLDER, zip(keys, folders, strict=True))

    def _note_new_times(self, plan: Matching) -> None:
        """A camera's clock may have been corrected. A time that was stripped is kept."""
        positions = np.flatnonzero(plan.outdated)
        entries = self.listing.entries_at(positions) if self.listing.files else []
        times = (capture_time(self.source.media_of(entry)) for entry in entries)
        pairs = zip(plan.keys[positions].tolist(), times, strict=False)
        self.store.metadata.set(CAPTURED_AT, [(key, time) for key, time in pairs if time])

    def _take_ids(self, names: Sequence[str]) -> list[str]:
        """The source's usual ids, taken from its missing items, but not from another source."""
        items, ids = self.store.items, [self.source.prefix + name for name in names]
        if not self._ids_may_be_taken:
            return ids
        holders = items.by_key(items.keys_of(ids, or_former=False).values()).values()
        displaced = [item for item in holders if item.missing and item.source == self.source.key]
        items.mark_replaced(displaced, self._now)
        taken = {item.id for item in holders} - {item.id for item in displaced}
        return [self._spare_id(id) if id in taken else id for id in ids]

    def _spare_id(self, id: str) -> str:
        spares = (prefix + id for prefix in self._prefixes())
        return next(spare for spare in spares if not self.store.items.keys_of([spare]))

    def _unused_prefix(self) -> str:
        return next(p for p in self._prefixes() if not self.store.items.any_id_begins(p))

    def _prefixes(self) -> Iterator[str]:
        yield f"{self.source.name}/"
        yield from (f"{self.source.name}~{number}/" for number in count(2))


def _starting_cost(entry: Entry) -> float:
    if entry.text is None:
        return _SECONDS_FOR_A_VECTOR
    return round(media.reading_cost(entry.text), 2)
