"""Deciding which stored item, if any, each entry of a listing is. Nothing is written here."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from farsighted import media
from farsighted.errors import UnreadableError
from farsighted.project.ingest.listing import Listing
from farsighted.project.records import Progress
from farsighted.project.store import Store
from farsighted.project.store.items import Entry, StoredItem
from farsighted.project.store.sources import Source

ENTRIES_AT_ONCE = 50_000


class Match(NamedTuple):
    item: StoredItem
    position: int
    entry: Entry


@dataclass
class Plan:
    """``keys`` holds the item of each entry, or 0 for a new one.

    ``kept`` items have their old content under new details; ``changed`` ones have new content.
    """

    keys: np.ndarray
    kept: list[Match] = field(default_factory=list)
    changed: list[Match] = field(default_factory=list)
    gone: list[StoredItem] = field(default_factory=list)
    ids_collide: bool = False

    def unmatched(self) -> Iterator[np.ndarray]:
        positions = np.flatnonzero(self.keys == 0)
        for start in range(0, len(positions), ENTRIES_AT_ONCE):
            yield positions[start : start + ENTRIES_AT_ONCE]


class Matcher:
    """Matches by name and content, then by content alone, then by name alone."""

    def __init__(self, store: Store, source: Source, listing: Listing, progress: Progress) -> None:
        self._store, self._source, self._listing = store, source, listing
        self._progress = progress
        self._plan = Plan(np.zeros(len(listing.entries), dtype=np.int64))
        self._hash_of = cache(self._read_hash)

    def plan(self) -> Plan:
        left = self._match_unchanged() if self._source.key else {}
        if left and self._listing.naming != "given":
            self._match_renamed(left)
        for item in left.values():
            position = self._listing.position_of(item.entry.name)
            if position is None or self._plan.keys[position]:
                self._plan.gone.append(item)
            else:
                self._plan.keys[position] = item.key
                self._plan.changed.append(Match(item, position, self._listing.entries[position]))
        if set(self._store.sources.all()) - {self._source.key}:
            self._match_other_sources()
        return self._plan

    def _match_unchanged(self) -> dict[int, StoredItem]:
        left, total = {}, len(self._listing.entries)
        for done, item in enumerate(self._store.items.of_source(self._source.key), 1):
            position = self._listing.position_of(item.entry.name)
            if position is None or not self._keep_if_same(item, position):
                left[item.key] = item
            if done % 256 == 0:
                self._progress("Checking for changes", min(done, total), total)
        return left

    def _match_renamed(self, left: dict[int, StoredItem]) -> None:
        by_content: defaultdict[tuple, list[StoredItem]] = defaultdict(list)
        for item in reversed(left.values()):
            old = item.entry
            # A file that was never read has no hash, but a rename keeps its time.
            if mark := old.hash or old.modified_ns:
                by_content[mark, old.size, old.start, old.end].append(item)
        sizes = {item.entry.size for item in left.values()}
        for position in np.flatnonzero(self._plan.keys == 0).tolist():
            new = self._listing.entries[position]
            if new.size not in sizes:
                continue
            for clue in (new.hash or self._hash_of(new.path), new.modified_ns):
                if items := by_content.get((clue, new.size, new.start, new.end)):
                    self._keep(left.pop(items.pop().key), position, new)
                    break

    def _match_other_sources(self) -> None:
        """An item is in a project once, however many sources name it."""
        store, sources = self._store, self._store.sources.all()
        by_file = {
            (sources[item.source].locate(item.entry.path or ""), item.entry.start): item
            for item in store.items.with_files_outside(self._source.key)
        }
        for positions in self._plan.unmatched():
            entries = [self._listing.entries[position] for position in positions.tolist()]
            keys = store.items.keys_of((entry.name for entry in entries), or_former=False)
            namesakes = {item.id: item for item in store.items.by_key(keys.values()).values()}
            for position, new in zip(positions.tolist(), entries, strict=True):
                item = namesakes.get(new.name)
                if new.path is not None:
                    item = by_file.get((self._source.locate(new.path), new.start))
                elif item and (item.entry.hash != new.hash or item.source == self._source.key):
                    item = None
                if item is None:
                    self._plan.ids_collide |= new.name in namesakes
                else:
                    cost = new.given_cost or item.entry.given_cost
                    self._keep(item, position, item.entry._replace(given_cost=cost))

    def _keep_if_same(self, item: StoredItem, position: int) -> bool:
        old, new = item.entry, self._listing.entries[position]
        if new.hash is not None:
            same = new.hash == old.hash
        elif new.size is None:  # Out of reach just now, which is no reason to embed it again.
            same, new = new.path == old.path, old._replace(given_cost=new.given_cost)
        elif (new.path, new.size, new.modified_ns) == (old.path, old.size, old.modified_ns):
            same = True
        else:
            same = new.size == old.size and bool(old.hash) and self._hash_of(new.path) == old.hash
        if same:
            self._keep(item, position, new)
        return same

    def _keep(self, item: StoredItem, position: int, entry: Entry) -> None:
        self._plan.keys[position] = item.key
        if entry.hash is None:
            entry = entry._replace(hash=item.entry.hash)
        if entry != item.entry or item.missing:
            self._plan.kept.append(Match(item, position, entry))

    def _read_hash(self, path: str | None) -> str | None:
        try:
            return media.content_hash(self._source.locate(path or ""))
        except (OSError, UnreadableError):
            return None
