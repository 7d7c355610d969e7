"""Deciding which stored item, if any, each file of a listing is. Nothing is written here."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from posixpath import splitext

import numpy as np

from farsighted import media
from farsighted.errors import UnreadableError
from farsighted.project.ingest.listing import Listing, in_runs
from farsighted.project.ingest.matching import LEFT_OUT, NEW, Matching, same_vectors
from farsighted.project.records import Progress
from farsighted.project.store import Store
from farsighted.project.store.items import Entry, StoredItem, erased_form
from farsighted.project.store.sources import Source
from farsighted.project.store.vector_file import VectorFile


class FileMatcher:
    """Matches by name, size and time; then by bytes; then by how the file looks or reads.

    The listing's entries gain the hashes that become known.
    """

    def __init__(self, store: Store, source: Source, listing: Listing, progress: Progress) -> None:
        assert listing.files is not None
        self._store, self._source, self._listing = store, source, listing
        self._entries, self._progress = listing.files, progress
        self._plan = Matching.of_new(len(listing))
        self._left: dict[int, StoredItem] = {}
        self._overwritten: list[int] = []
        self._hash_of = cache(self._read_hash)
        self._stored_vectors = cache(lambda: VectorFile(store).read())

    def plan(self, keep_labels: bool) -> Matching:
        plan = self._plan
        self._match_unchanged()
        elsewhere = self._match_other_sources()
        removed = self._store.items.removed()
        self._match_bytes([*self._left.values(), *elsewhere])
        self._leave_out_by_bytes(removed)
        self._match_appearance(removed)
        gone = self._overwritten
        for item in sorted(self._left.values(), key=lambda item: item.missing):
            position = self._listing.position_of(item.entry.name)
            is_free = position is not None and plan.keys[position] == NEW and not item.replaced
            if (
                position is not None
                and is_free
                and (keep_labels or self._is_unread(item, position))
            ):
                self._match(item, position, same_bytes=False)
                plan.redrawn.append(item.key)
            elif not item.missing:
                gone.append(item.key)
                if position is not None:
                    plan.succeeding[position] = True
        plan.gone = np.array(gone, dtype=np.int64)
        return plan

    def _match_unchanged(self) -> None:
        for done, item in enumerate(self._store.items.of_source(self._source.key), 1):
            position = self._listing.position_of(item.entry.name)
            if position is None and self._source.from_frames:
                continue  # A frame adds items, and takes none away.
            if position is not None and not item.replaced and self._is_unchanged(item, position):
                self._match(item, position)
            else:
                self._left[item.key] = item
            if done % 256 == 0:
                total = len(self._entries)
                self._progress("Checking for changes", min(done, total), total)

    def _is_unchanged(self, item: StoredItem, position: int) -> bool:
        old, new = item.entry, self._entries[position]
        if (old.start, old.end) != (new.start, new.end):
            return False
        if new.size is None or old.size is None:  # Out of reach, which is no sign of a change.
            if new.size is None and new.path == old.path:
                self._entries[position] = old._replace(given_cost=new.given_cost)
            return new.path == old.path
        is_alike = (new.path, new.size, new.modified_ns) == (old.path, old.size, old.modified_ns)
        if is_alike and not (old.hash and self._source.was_touched(new.path or "")):
            return True
        return new.size == old.size and bool(old.hash) and self._hash_of(new.path) == old.hash

    def _match_other_sources(self) -> list[StoredItem]:
        """A file is in a project once, however many sources name it.

        Returns the items that other sources have lost, since they may have come here.
        """
        store, plan, sources = self._store, self._plan, self._store.sources.all()
        if not set(sources) - {self._source.key} or not len(plan.new_positions()):
            return []
        by_file, lost = {}, []
        for item in store.items.with_files_outside(self._source.key):
            if item.missing:
                lost.append(item)
            else:
                by_file[_place_of(item.entry, sources[item.source])] = item
        for positions in in_runs(plan.new_positions()):
            entries = self._listing.entries_at(positions)
            found = {
                position: by_file.pop(place)
                for position, entry in zip(positions.tolist(), entries, strict=True)
                if (place := _place_of(entry, self._source)) in by_file
            }
            shown = store.sources.media_of(list(found.values()))
            for (position, item), content in zip(found.items(), shown, strict=True):
                if content is None:
                    self._overwritten.append(item.key)
                else:
                    plan.keys[position] = item.key
            names = [self._entries[p].name for p in positions.tolist() if p not in found]
            holders = store.items.by_key(store.items.keys_of(names, or_former=False).values())
            plan.ids_collide |= any(item.source != self._source.key for item in holders.values())
        return lost

    def _match_bytes(self, items: list[StoredItem]) -> None:
        by_content = _by_content(sorted(items, key=lambda item: (item.missing, item.key)))
        for position, twins in self._twins(by_content):
            name = self._entries[position].name
            item = min(twins, key=lambda item: (item.missing, item.entry.name != name))
            twins.remove(item)
            self._match(item, position)

    def _leave_out_by_bytes(self, removed: list[StoredItem]) -> None:
        for position, _ in self._twins(_by_content(removed)):
            self._plan.keys[position] = LEFT_OUT
        unreachable = {item.entry[2:6] for item in removed if item.entry.size is None}
        for position in self._plan.new_positions().tolist() if unreachable else ():
            if self._entries[position][2:6] in unreachable:
                self._plan.keys[position] = LEFT_OUT

    def _twins(self, by_content: dict[tuple, list[StoredItem]]) -> Iterable[tuple[int, list]]:
        """Each new file that has the bytes of some of these items."""
        sizes = {size for _, size, _, _ in by_content}
        for position in self._plan.new_positions().tolist():
            new = self._entries[position]
            if new.size is not None and new.size in sizes:
                for clue in (self._hash_of(new.path), new.modified_ns):
                    if twins := by_content.get((clue, new.size, new.start, new.end)):
                        yield position, twins
                        break

    def _match_appearance(self, removed: list[StoredItem]) -> None:
        """Match files that were tagged, turned or re-encoded, and perhaps renamed as well."""
        candidates = [
            item
            for item in self._left.values()
            if not item.missing or self._listing.position_of(item.entry.name) is not None
        ]
        items = {item.key: item for item in candidates + removed}
        old = self._store.items.fingerprints(items)
        new = self._fingerprints_of_new_files() if old else {}
        erased = {old.pop(key) for key in list(old) if items[key].erased}
        by_stem = defaultdict(list)
        for key in sorted(old, key=lambda key: items[key].missing):
            by_stem[_stem(items[key].entry)].append(key)
        for position, fingerprint in new.items():
            if erased_form(fingerprint) in erased:
                self._plan.keys[position] = LEFT_OUT
            for key in by_stem.get(_stem(self._entries[position]), ()):
                if media.same_appearance(old[key], fingerprint):
                    self._claim(items[key], position, old[key] == fingerprint)
        positions = [position for position in new if self._plan.keys[position] == NEW]
        keys = [key for key in old if key in self._left or items[key].removed]
        if not (positions and keys):
            return
        matches = media.match_appearances([new[p] for p in positions], [old[k] for k in keys])
        claims = Counter(place for places in matches for place in places)
        for position, places in zip(positions, matches, strict=True):
            # Under another name, each must be the only one that looks like the other.
            if len(places) == 1 and claims[places[0]] == 1:
                key = keys[places[0]]
                self._claim(items[key], position, old[key] == new[position])

    def _claim(self, item: StoredItem, position: int, only_tagged: bool) -> None:
        old, new = item.entry, self._entries[position]
        if self._plan.keys[position] != NEW or (old.start, old.end) != (new.start, new.end):
            return
        if item.removed:
            self._plan.keys[position] = LEFT_OUT
        elif item.key in self._left:
            self._match(item, position, same_bytes=False)
            self._plan.outdated[position] = not only_tagged

    def _fingerprints_of_new_files(self) -> dict[int, bytes]:
        positions = [p for p in self._plan.new_positions().tolist() if self._entries[p].size]
        contents = [self._source.media_of(self._entries[position]) for position in positions]
        found, done = {}, 0
        for batch in media.embed(contents, [], encoding=self._store.setting("encoding")):
            for i, hash, fingerprint in zip(
                batch.positions.tolist(), batch.hashes, batch.fingerprints, strict=True
            ):
                found[positions[i]] = fingerprint
                self._entries[positions[i]] = self._entries[positions[i]]._replace(hash=hash)
            done += len(batch.positions) + len(batch.failures)
            self._progress("Comparing with earlier files", done, len(positions))
        return dict(sorted(found.items()))

    def _is_unread(self, item: StoredItem, position: int) -> bool:
        """Whether an item whose file was never read is still the one with its name."""
        if item.entry.hash is not None:
            return False
        same_size = item.entry.size == self._entries[position].size
        if item.row is None:
            return same_size or not self._store.answers.consensus_of([item.key])
        if not (same_size and self._listing.width):
            return False
        new = self._listing.vectors_at(np.array([position]))
        return bool(same_vectors(self._stored_vectors()[[item.row]], new)[0])

    def _match(self, item: StoredItem, position: int, same_bytes: bool = True) -> None:
        plan, entry = self._plan, self._entries[position]
        self._left.pop(item.key, None)
        if same_bytes:
            entry = entry._replace(hash=item.entry.hash)
        self._entries[position] = entry
        plan.keys[position] = item.key
        plan.revised[position] = item.missing or entry[:-1] != item.entry[:-1]  # But for the cost.
        plan.outdated[position] = not same_bytes

    def _read_hash(self, path: str | None) -> str | None:
        try:
            return media.content_hash(self._source.locate(path or ""))
        except (OSError, UnreadableError):
            return None


def _by_content(items: list[StoredItem]) -> dict[tuple, list[StoredItem]]:
    by_content = defaultdict(list)
    for item in items:
        old = item.entry
        # A file that was never read has no hash, but a rename keeps its time.
        if old.size is not None:
            by_content[old.hash or old.modified_ns, old.size, old.start, old.end].append(item)
    return by_content


def _place_of(entry: Entry, source: Source) -> tuple:
    return source.locate(entry.path or ""), entry.start, entry.end


def _stem(entry: Entry) -> tuple:
    return splitext(entry.path or "")[0], entry.start
