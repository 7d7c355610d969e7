"""Bringing the store up to date with one listing of a source."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from farsighted import media
from farsighted.cluster import Cluster
from farsighted.errors import InputError
from farsighted.project.ingest.listing import Listing
from farsighted.project.ingest.matching import ENTRIES_AT_ONCE, Match, Matcher, Plan
from farsighted.project.labels.importing import take_source_labels
from farsighted.project.records import AddReport, Progress
from farsighted.project.results.status import skipped_files
from farsighted.project.schema import Space
from farsighted.project.store import Store
from farsighted.project.store.items import Entry, StoredItem
from farsighted.project.store.sources import Source
from farsighted.project.store.vector_file import VectorFile
from farsighted.vectors import unit_rows

_log = logging.getLogger(__name__)
# An edited or recompressed item stays above this cosine with its old self.
_SAME_SUBJECT = 0.9
_SECONDS_FOR_A_VECTOR = 3.0


@dataclass
class Update:
    """Each step commits as it goes, and running again carries on from there."""

    store: Store
    source: Source
    listing: Listing
    space: Space
    progress: Progress
    cluster: Cluster | None
    report: AddReport = field(default_factory=AddReport)

    def plan(self, keep_labels: bool) -> Plan:
        plan = Matcher(self.store, self.source, self.listing, self.progress).plan()
        if not keep_labels and self.listing.naming != "given":
            self._part_from_labels(plan)
        self._guard_batches_out(plan)
        return plan

    def carry_out(self, plan: Plan) -> AddReport:
        self._store_items(plan)
        labels = {int(plan.keys[place]): names for place, names in self.listing.labels.items()}
        self.report.labelled = take_source_labels(self.store, labels)
        self._embed_pending()
        if plan.changed:
            VectorFile(self.store).tidy()
        self.report.skipped = skipped_files(self.store, self.source.key)
        return self.report

    def _store_items(self, plan: Plan) -> None:
        if plan.ids_collide and not self.source.key:
            self.source.prefix = self._unused_prefix()
            _log.info("Some ids were taken, so this source's begin with %r.", self.source.prefix)
        self.source.skipped = self.listing.skipped
        with self.store.transaction():
            self.store.sources.save(self.source)
            self.space.save(self.store)
            self._revise(plan)
        file, total = VectorFile(self.store), int((plan.keys == 0).sum())
        for positions in plan.unmatched():
            plan.keys[positions] = self._insert(positions, file)
            self.report.added += len(positions)
            self.progress("Adding", self.report.added, total)

    def _embed_pending(self) -> None:
        items, file = self.store.items.unembedded(self.source.key), VectorFile(self.store)
        if self.listing.width:
            for start in range(0, len(items), ENTRIES_AT_ONCE):
                self._place_supplied(items[start : start + ENTRIES_AT_ONCE], file)
            return
        # Shuffled, so that what is ready at any moment is a fair sample to select from.
        items = [items[i] for i in np.random.default_rng(0).permutation(len(items))]
        contents = [self.source.media_of(item.entry) for item in items]
        for batch in self.space.embed(contents, self.progress, self.cluster):
            self.store.items.mark_unreadable((items[i].key, why) for i, why in batch.failures)
            if len(batch.positions):
                hashes = [
                    items[i].entry.hash or content
                    for i, content in zip(batch.positions, batch.hashes, strict=True)
                ]
                keys = [items[i].key for i in batch.positions]
                costs = np.round(np.asarray(batch.costs, dtype=float), 2).tolist()
                with file.appending(batch.vectors) as rows:
                    self.store.items.place(zip(rows, costs, hashes, keys, strict=True))
                self.report.embedded += len(keys)

    def _insert(self, positions: np.ndarray, file: VectorFile) -> range:
        entries = [self.listing.entries[position] for position in positions.tolist()]
        ids = self._free_ids([entry.name for entry in entries])
        if not self.listing.width:
            return self.store.items.insert(self.source.key, ids, entries)
        with file.appending(self.listing.vectors_at(positions)) as rows:
            placements = list(zip(rows, map(_starting_cost, entries), strict=True))
            return self.store.items.insert(self.source.key, ids, entries, placements)

    def _place_supplied(self, items: list[StoredItem], file: VectorFile) -> None:
        positions = np.array([self.listing.position_of(item.entry.name) for item in items])
        with file.appending(self.listing.vectors_at(positions)) as rows:
            self.store.items.place(
                (row, _starting_cost(item.entry), None, item.key)
                for row, item in zip(rows, items, strict=True)
            )

    def _revise(self, plan: Plan) -> None:
        items = self.store.items
        renamed = [match for match in plan.kept if match.entry.name != match.item.entry.name]
        displaced = [i for i in plan.gone if self.listing.position_of(i.entry.name) is not None]
        moving = [(match.item, match.entry) for match in renamed] + [
            (item, item.entry._replace(name=f"{item.entry.name} (replaced {item.key})"))
            for item in displaced
        ]
        ids = self._free_ids([entry.name for _, entry in moving], {item.id for item, _ in moving})
        items.update([(item, id, entry) for (item, entry), id in zip(moving, ids, strict=True)])
        items.update(
            [
                (item, item.id, entry)
                for item, _, entry in plan.kept + plan.changed
                if entry.name == item.entry.name
            ]
        )
        items.move_rows((None, match.item.key) for match in plan.changed)
        items.mark_missing(item.key for item in plan.gone)
        self.report.renamed, self.report.changed = len(renamed), len(plan.changed)
        self.report.missing = sum(not item.missing for item in plan.gone)

    def _part_from_labels(self, plan: Plan) -> None:
        """Where an old name now holds something else, as on a reused memory card, the label
        stays with the old item and the newcomer becomes an item of its own."""
        consensus = self.store.answers.consensus_of(match.item.key for match in plan.changed)
        labelled = [
            match
            for match in plan.changed
            if match.item.key in consensus and match.item.row is not None
        ]
        strangers = self._unlike_their_old_selves(labelled) if labelled else []
        if not strangers:
            return
        example = strangers[0].item.id
        if self.listing.width:
            raise InputError(
                f"{len(strangers)} labelled item(s), {example!r} for one, now have other vectors: "
                "if they are the same items pass --keep-labels, else save this under a new name"
            )
        _log.warning(
            "%d labelled item(s), %r for one, now show something else. Their labels stay with "
            "the old items, whose ids gain '(replaced)'.",
            len(strangers),
            example,
        )
        parted = {match.item.key for match in strangers}
        plan.changed = [match for match in plan.changed if match.item.key not in parted]
        plan.gone += [match.item for match in strangers]
        plan.keys[[match.position for match in strangers]] = 0

    def _unlike_their_old_selves(self, matches: list[Match]) -> list[Match]:
        if self.listing.width:
            new = self.listing.vectors_at(np.array([match.position for match in matches]))
        else:
            contents = [self.source.media_of(match.entry) for match in matches]
            vectors, _ = self.space.embed_all(contents, self.progress, self.cluster)
            if not vectors:
                return []
            matches, new = [matches[i] for i in vectors], np.array(list(vectors.values()))
        old = VectorFile(self.store).read()[np.array([match.item.row for match in matches])]
        cosines = (unit_rows(old) * unit_rows(new)).sum(axis=1)
        return [m for m, cosine in zip(matches, cosines, strict=True) if cosine < _SAME_SUBJECT]

    def _guard_batches_out(self, plan: Plan) -> None:
        """A label that comes back under an id must not land on another item."""
        reserved = {reservation.item for reservation in self.store.reservations.active()}
        for item in [match.item for match in plan.kept] + plan.gone:
            if item.key in reserved and item.source == self.source.key:
                position = self.listing.position_of(item.entry.name)
                if position is not None and plan.keys[position] != item.key:
                    raise InputError(
                        f"{item.id!r} is out for labelling, and its id would pass to another "
                        "item: import or release that batch first"
                    )

    def _free_ids(self, names: Sequence[str], vacated: set[str] | None = None) -> list[str]:
        """The source's usual ids, except where another source has them."""
        ids = [self.source.prefix + name for name in names]
        if len(self.store.sources.all()) == 1:
            return ids
        taken = set(self.store.items.keys_of(ids, or_former=False)) - (vacated or set())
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
