"""Deciding which stored item, if any, each row of a listing is. Nothing is written here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from xxhash import xxh3_128_digest

from farsighted import media
from farsighted.errors import UnreadableError
from farsighted.project.ingest.listing import in_runs
from farsighted.project.ingest.rows import RowListing
from farsighted.project.store import Store
from farsighted.project.store.database import from_cell
from farsighted.project.store.items import erased_form
from farsighted.project.store.sources import Source
from farsighted.project.store.vector_file import VectorFile

NEW, LEFT_OUT = 0, -1


@dataclass
class Matching:
    """``keys`` holds the item at each position, `NEW`, or `LEFT_OUT` for one that was removed.

    The other masks are over positions too: where the item is to take the entry's name and
    details, where its vectors are to be made again, and where a name has passed to new content.
    ``gone`` are the keys of items that the source has just ceased to hold.
    """

    keys: np.ndarray
    revised: np.ndarray
    outdated: np.ndarray
    succeeding: np.ndarray
    gone: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    redrawn: list[int] = field(default_factory=list)  # Keys whose fingerprints no longer hold.
    ids_collide: bool = False

    @classmethod
    def of_new(cls, n_entries: int) -> "Matching":
        return cls(np.zeros(n_entries, np.int64), *np.zeros((3, n_entries), bool))

    def new_positions(self) -> np.ndarray:
        return np.flatnonzero(self.keys == NEW)


class RowMatcher:
    """Matches texts and vectors by name and content, then by content alone.

    It works on arrays of hashes, as millions of rows may all have shifted.
    """

    def __init__(self, store: Store, source: Source, listing: RowListing) -> None:
        self._store, self._source, self._listing = store, source, listing
        self._plan = Matching.of_new(len(listing))
        # A frame's row numbers say nothing about those of the frame before.
        self._names_count = listing.has_ids or not source.from_frames

    def plan(self, keep_labels: bool) -> Matching:
        plan, listing = self._plan, self._listing
        if not self._store.items.last_key():
            return plan
        runs = in_runs(np.arange(len(listing)))
        self._hashes = np.concatenate([_as_numbers(listing.hashes_at(run)) for run in runs])
        self._read_stored()
        present = ~self._missing
        self._match_content(present)
        renewed = self._match_names(
            present if keep_labels else self._only_saved_differently(present)
        )
        # A vector that was only saved at another precision stays as it is stored.
        plan.outdated[renewed] = keep_labels or listing.kind != "vector"
        self._match_content(self._missing)
        self._match_other_sources()
        self._leave_out_removed(keep_labels)
        gone = self._left & present
        if self._source.from_frames:  # A frame adds items, and takes none away.
            gone &= self._places >= 0
        plan.gone = self._keys[gone]
        plan.succeeding[self._places[gone & (self._places >= 0)]] = True
        return plan

    def _read_stored(self) -> None:
        pages = list(self._stored_pages()) or [[np.empty(0, kind) for kind in "qqQ?"]]
        columns = map(np.concatenate, zip(*pages, strict=True))
        self._keys, self._places, self._stored_hashes, self._missing = columns
        self._left = np.ones(len(self._keys), dtype=bool)

    def _stored_pages(self) -> Iterator[list[np.ndarray]]:
        position_of = self._listing.position_of if self._names_count else lambda name: None
        for page in self._store.items.hashes_in(self._source.key):
            keys, names, hashes, missing = zip(*page, strict=True)
            places = np.array([position_of(from_cell(name)) for name in names], dtype=float)
            yield [
                np.array(keys),
                np.nan_to_num(places, nan=-1).astype(np.int64),
                _as_numbers(hashes),
                np.array(missing, dtype=bool),
            ]

    def _match_content(self, among: np.ndarray) -> None:
        named = self._with_free_names(among & (self._hashes[self._places] == self._stored_hashes))
        self._match(named, self._places[named])
        anywhere = np.ones(len(self._hashes), dtype=bool)
        if not self._listing.has_ids:
            self._match_hashes(among, anywhere)
            return
        # Equal rows under unrelated ids are different items. So content is followed only where
        # an id has passed to other content, as when ids are row numbers.
        displaced = self._left & (self._places >= 0)
        self._match_hashes(among & displaced, anywhere)
        if not self._source.from_frames:
            self._match_hashes(among, np.isin(np.arange(len(anywhere)), self._places[displaced]))

    def _match_hashes(self, among: np.ndarray, allowed: np.ndarray) -> None:
        stored = np.flatnonzero(among & self._left)
        positions = np.flatnonzero(allowed & (self._plan.keys == NEW))
        old, new = _pair_equals(self._stored_hashes[stored], self._hashes[positions])
        self._match(stored[old], positions[new])

    def _match_names(self, among: np.ndarray) -> np.ndarray:
        named = self._with_free_names(among)
        positions = self._places[named]
        self._match(named, positions)
        self._plan.revised[positions] = True
        return positions

    def _with_free_names(self, among: np.ndarray) -> np.ndarray:
        """Those unmatched items whose name is unmatched too, the newest for each name."""
        free = among & self._left & (self._places >= 0) & (self._plan.keys[self._places] == NEW)
        stored = np.flatnonzero(free)[::-1]
        return stored[np.unique(self._places[stored], return_index=True)[1]]

    def _match(self, stored: np.ndarray, positions: np.ndarray) -> None:
        plan = self._plan
        self._left[stored] = False
        plan.keys[positions] = self._keys[stored]
        moved = (self._places[stored] != positions) & self._names_count
        plan.revised[positions] = moved | self._missing[stored]

    def _only_saved_differently(self, among: np.ndarray) -> np.ndarray:
        """Which texts differ only in their spacing, and which vectors only in their precision."""
        same, texts = np.zeros_like(among), self._listing.texts
        named = self._with_free_names(among)
        if self._listing.pictures or not len(named):
            return same
        X: Any = None if texts else VectorFile(self._store).read()
        for run in in_runs(named):
            found = self._store.items.by_key(keys := self._keys[run].tolist())
            items, places = [found[key] for key in keys], self._places[run]
            if texts:
                pairs = zip(items, places.tolist(), strict=True)
                same[run] = [
                    row_fingerprint(item.entry.text) == row_fingerprint(texts[i])
                    for item, i in pairs
                ]
            elif (stored := np.array([item.row is not None for item in items])).any():
                old = X[[item.row for item in items if item.row is not None]]
                same[run[stored]] = same_vectors(old, self._listing.vectors_at(places[stored]))
        return same

    def _match_other_sources(self) -> None:
        """An item is in a project once, however many sources have its id and its content."""
        store, plan = self._store, self._plan
        if not set(store.sources.all()) - {self._source.key}:
            return
        for positions in in_runs(plan.new_positions()):
            entries = self._listing.entries_at(positions)
            keys = store.items.keys_of((entry.name for entry in entries), or_former=False)
            namesakes = {item.id: item for item in store.items.by_key(keys.values()).values()}
            for position, entry in zip(positions.tolist(), entries, strict=True):
                item = namesakes.get(entry.name)
                if item is None or item.source == self._source.key:
                    continue
                if item.entry.hash != entry.hash:
                    plan.ids_collide = True
                elif not item.removed:
                    plan.keys[position], plan.revised[position] = item.key, item.missing

    def _leave_out_removed(self, keep_labels: bool) -> None:
        keys, removed = self._plan.keys, self._store.items.removed()
        unwanted = np.isin(self._hashes, _as_numbers([item.entry.hash for item in removed]))
        for item in removed if keep_labels and self._names_count else ():
            position = self._listing.position_of(item.entry.name)
            if position is not None and item.source == self._source.key and not item.replaced:
                unwanted[position] = True
        keys[unwanted & (keys == NEW)] = LEFT_OUT
        marks = set(self._store.items.fingerprints(item.key for item in removed).values())
        texts = self._listing.texts
        for run in (
            in_runs(self._plan.new_positions()) if marks and not self._listing.pictures else ()
        ):
            contents = [texts[i] for i in run.tolist()] if texts else self._listing.vectors_at(run)
            found = map(row_fingerprint, contents)
            keys[run[[mark in marks or erased_form(mark) in marks for mark in found]]] = LEFT_OUT


def same_vectors(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Which rows are equal at the lower of the two precisions."""
    dtype = np.float16 if np.float16 in (old.dtype, new.dtype) else np.float32
    with np.errstate(over="ignore"):
        old, new = old.astype(dtype), new.astype(dtype)
    return ((old == new) & np.isfinite(old)).all(axis=1)


def row_fingerprint(content: str | np.ndarray | None) -> bytes:
    """The same for a text however it is spaced, and for a vector in single or double precision."""
    if isinstance(content, np.ndarray):
        return xxh3_128_digest(content.astype("<f4").tobytes())
    try:
        return media.fingerprint(media.Media("text", text=content))
    except UnreadableError:
        return b""


def _as_numbers(hashes: Sequence[str | None]) -> np.ndarray:
    digits = "".join([hash[:16] if hash else "0" * 16 for hash in hashes])
    return np.frombuffer(bytes.fromhex(digits), np.uint64)


def _pair_equals(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Places in ``a`` and ``b`` with equal values. A value's nth copy goes with its nth copy."""
    order_a, order_b = np.argsort(a, kind="stable"), np.argsort(b, kind="stable")
    a, b = a[order_a], b[order_b]
    places = np.searchsorted(b, a) + np.arange(len(a)) - np.searchsorted(a, a)
    found = places < np.searchsorted(b, a, side="right")
    return order_a[found], order_b[places[found]]
