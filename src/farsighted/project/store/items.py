"""The items, and which row of the first view's vector file holds each."""

import math
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from xxhash import xxh3_64_hexdigest, xxh3_128_digest

from farsighted.project.store.database import Database, from_cell, to_cell


class Entry(NamedTuple):
    """An item as its source describes it. ``name`` is its id within that source."""

    name: str
    kind: Any = None
    path: str | None = None
    text: str | None = None
    start: float | None = None
    end: float | None = None
    size: int | None = None
    modified_ns: int | None = None
    hash: str | None = None
    given_cost: float | None = None


class StoredItem(NamedTuple):
    key: int
    id: str
    source: int
    starting_cost: float | None
    row: int | None
    missing: bool
    removed: bool
    sequence: int | None
    entry: Entry

    @property
    def replaced(self) -> bool:
        """Whether its id has passed to another item."""
        return self.missing and self.id.endswith(_replaced_id("", self.key))

    @property
    def erased(self) -> bool:
        return self.removed and self.id == f"(erased {self.key})"

    @property
    def cost(self) -> float | None:
        return self.entry.given_cost or self.starting_cost


_ENTRY = ", ".join(Entry._fields)
_SELECT = f"SELECT {', '.join(StoredItem._fields[:-1])}, {_ENTRY} FROM items"
_EVERY_ID = "SELECT key, id FROM items WHERE 1"
_NOT_READY = "(row IS NULL OR missing)"
_UNDATED = "NOT dated AND path IS NOT NULL AND NOT missing"
_LABELLED = "key IN (SELECT item FROM consensus WHERE classes IS NOT NULL)"


def text_hash(text: str) -> str:
    return xxh3_64_hexdigest(text.encode(errors="surrogatepass"))


class Items:
    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def version(self) -> str:
        """Changes whenever any item does."""
        return str(self._database.setting("items_version", ""))

    def by_key(self, keys: Iterable[int]) -> dict[int, StoredItem]:
        rows = self._database.run_among(_SELECT + " WHERE key IN ({})", keys)
        return {row[0]: _stored(row) for row in rows}

    def all(self) -> Iterator[StoredItem]:
        return self._where("NOT removed")

    def of_source(self, source: int) -> Iterator[StoredItem]:
        return self._where("source = ? AND NOT removed", source)

    def hashes_in(self, source: int) -> Iterator[list[tuple]]:
        """Pages of ``(key, name, hash, missing)``, quicker than `of_source`."""
        return self._database.pages(
            "SELECT key, coalesce(name, id), hash, missing FROM items"
            " WHERE source = ? AND NOT removed",
            source,
        )

    def count_in(self, source: int) -> int:
        return int(self._database.value("SELECT count(*) FROM items WHERE source = ?", source))

    def with_files_outside(self, source: int) -> Iterator[StoredItem]:
        return self._where("source != ? AND path IS NOT NULL AND NOT removed", source)

    def unembedded(self) -> list[StoredItem]:
        """Those that are present, and those that are missing but have a label to teach."""
        return self._not_ready(f"row IS NULL AND NOT removed AND (NOT missing OR {_LABELLED})")

    def removed(self) -> list[StoredItem]:
        return self._not_ready("missing AND removed")

    def replaced(self) -> list[StoredItem]:
        return [item for item in self._not_ready("missing AND NOT removed") if item.replaced]

    def undated(self) -> Iterator[StoredItem]:
        return self._where(_UNDATED)

    def count_undated(self) -> int:
        return int(self._database.value(f"SELECT count(*) FROM items WHERE {_UNDATED}"))

    def without_fingerprints(self) -> Iterator[StoredItem]:
        return self._where(
            "size IS NOT NULL AND row IS NOT NULL AND NOT missing"
            " AND key NOT IN (SELECT item FROM fingerprints)"
        )

    def labelled_keys(self) -> list[int]:
        return [key for (key,) in self._database.run(f"SELECT key FROM items WHERE {_LABELLED}")]

    def fingerprints(self, keys: Iterable[int]) -> dict[int, bytes]:
        return dict(self._database.run_among("SELECT * FROM fingerprints WHERE item IN ({})", keys))

    def in_sequence(self, sequence: int) -> list[StoredItem]:
        rows = self._database.run(f"{_SELECT} WHERE sequence = ? ORDER BY frame", sequence)
        return [_stored(row) for row in rows]

    def sequence_places(self) -> Iterator[list[tuple]]:
        """Pages of ``(key, source, path, missing, sequence, frame)``."""
        return self._database.pages(
            "SELECT key, source, path, missing, sequence, frame FROM items WHERE 1"
        )

    def has_segments(self) -> bool:
        return bool(self._database.run("SELECT 1 FROM items WHERE start IS NOT NULL LIMIT 1"))

    def keys_of(self, ids: Iterable[str], or_former: bool = True) -> dict[str, int]:
        """The keys of those ids that exist, or once did."""
        cells = [to_cell(id) for id in ids]
        queries = ["SELECT id, item FROM former_ids"] * or_former + ["SELECT id, key FROM items"]
        return {
            from_cell(id): key
            for query in queries
            for id, key in self._database.run_among(query + " WHERE id IN ({})", cells)
        }

    def holders_of(self, ids: Iterable[str]) -> dict[str, list[tuple[float, int]]]:
        """For each id, the items that have had it and until when, the earliest first."""
        cells = [to_cell(id) for id in ids]
        holders: dict[str, list[tuple[float, int]]] = {}
        former = "SELECT id, until, item FROM former_ids WHERE id IN ({}) ORDER BY until"
        for id, until, key in self._database.run_among(former, cells):
            holders.setdefault(from_cell(id), []).append((until, key))
        for id, key in self._database.run_among(
            "SELECT id, key FROM items WHERE id IN ({})", cells
        ):
            holders.setdefault(from_cell(id), []).append((math.inf, key))
        return holders

    def removed_among(self, keys: Iterable[int]) -> set[int]:
        query = "SELECT key FROM items WHERE removed AND key IN ({})"
        return {key for (key,) in self._database.run_among(query, keys)}

    def any_id_begins(self, prefix: str) -> bool:
        query = "SELECT 1 FROM items WHERE id >= ? AND id < ? LIMIT 1"
        return bool(self._database.run(query, to_cell(prefix), to_cell(prefix + "\U0010ffff")))

    def ids_of(self, keys: Iterable[int]) -> dict[int, str]:
        rows = self._database.run_among("SELECT key, id FROM items WHERE key IN ({})", keys)
        return {key: from_cell(id) for key, id in rows}

    def ids_in_order(self, keys: Sequence[int]) -> list[str]:
        if len(keys) < self.last_key() / 4:
            ids = self.ids_of(keys)
        else:  # One pass over the table is quicker than looking most of it up.
            ids = {}
            for page in self._database.pages(_EVERY_ID):
                ids.update(page)
        return [from_cell(ids[key]) for key in keys]

    def all_ids(self) -> Iterator[str]:
        for page in self._database.pages(_EVERY_ID):
            yield from (from_cell(id) for _, id in page)

    def placements(self, n_rows: int) -> Iterator[list[tuple]]:
        """Pages of ``(key, row, cost, whether the cost was given, missing, sequence)``."""
        return self._database.pages(
            "SELECT key, row, coalesce(given_cost, starting_cost), given_cost IS NOT NULL, missing,"
            " coalesce(sequence, key) FROM items WHERE row < ?",
            n_rows,
        )

    def counts(self) -> dict[str, int]:
        absent, removed, unreadable, pending = self._database.run(
            "SELECT total(missing), total(missing AND removed),"
            " total(NOT missing AND problem IS NOT NULL),"
            f" total(NOT missing AND problem IS NULL) FROM items WHERE {_NOT_READY}"
        )[0]
        return {
            "items": self.last_key() - int(absent + unreadable),
            "pending": int(pending),
            "missing": int(absent - removed),
            "removed": int(removed),
        }

    def count_embedded(self) -> int:
        """The rows of the first view that belong to an item."""
        query = f"SELECT count(*) FROM items WHERE {_NOT_READY} AND row IS NULL"
        return self.last_key() - int(self._database.value(query))

    def unreadable(self) -> list[tuple[int, str, str]]:
        """The source, id and reason of every item that could not be embedded."""
        rows = self._database.run(
            "SELECT source, id, problem FROM items"
            f" WHERE {_NOT_READY} AND NOT missing AND problem IS NOT NULL"
        )
        return [(source, from_cell(id), from_cell(problem)) for source, id, problem in rows]

    def last_key(self) -> int:
        """Keys run from 1 without gaps, since items are never deleted."""
        return int(self._database.value("SELECT coalesce(max(key), 0) FROM items"))

    def insert(
        self,
        source: int,
        ids: Sequence[str],
        entries: Sequence[Entry],
        placements: Sequence[tuple[int, float]] | None = None,
    ) -> range:
        """Add items, with their row and starting cost if their vectors came with them."""
        rows, costs = zip(*placements, strict=True) if placements else ((), ())
        columns = _columns(ids, entries) | {"row": rows, "starting_cost": costs}
        # Binding a None takes longer than storing a value, and most columns hold nothing else.
        filled = {name: cells for name, cells in columns.items() if cells.count(None) < len(cells)}
        with self._database.transaction():
            first = self.last_key() + 1
            self._write(
                f"INSERT INTO items (source, {', '.join(filled)})"
                f" VALUES ({source:d}{', ?' * len(filled)})",
                zip(*filled.values(), strict=True),
            )
        return range(first, first + len(ids))

    def give_up_ids(self, keys: Sequence[int], when: float) -> None:
        """Free these items' ids, which go on working as former ids. `update` gives new ones."""
        with self._database.transaction():
            self._database.run_many(
                "INSERT INTO former_ids SELECT id, key, ? FROM items WHERE key = ?",
                [(when, key) for key in keys],
            )
            # Ids may change places, so each makes way for one that no file can have.
            self._write("UPDATE items SET id = char(0) || key WHERE key = ?", [(k,) for k in keys])

    def mark_replaced(self, items: Sequence[StoredItem], when: float) -> None:
        """Free the ids of missing items for others."""
        with self._database.transaction():
            self.give_up_ids([item.key for item in items], when)
            self._write(
                "UPDATE items SET id = ?, name = ? WHERE key = ?",
                [
                    (to_cell(_replaced_id(item.id, item.key)), to_cell(item.entry.name), item.key)
                    for item in items
                ],
            )

    def update(
        self, source: int, keys: Sequence[int], ids: Sequence[str], entries: Sequence[Entry]
    ) -> None:
        """Give items that are present in this source an id and details. Given costs are kept."""
        columns = _columns(ids, entries)
        del columns["given_cost"]
        filled = {name: cells for name, cells in columns.items() if cells.count(None) < len(cells)}
        values = ", ".join(f"{name} = {'?' if name in filled else 'NULL'}" for name in columns)
        self._write(
            f"UPDATE items SET missing = 0, source = {source:d}, {values} WHERE key = ?",
            zip(*filled.values(), keys, strict=True),
        )

    def set_costs(self, costs_and_keys: Iterable[tuple[float, int]]) -> None:
        query = "UPDATE items SET given_cost = ?1 WHERE key = ?2 AND given_cost IS NOT ?1"
        self._write(query, costs_and_keys)

    def set_sequences(self, places: Sequence[tuple[int | None, int | None, int]]) -> None:
        """Store each ``(sequence, frame, key)``."""
        self._write("UPDATE items SET sequence = ?, frame = ? WHERE key = ?", places)

    def mark_dated(self, keys: Iterable[int]) -> None:
        self._database.run_many("UPDATE items SET dated = 1 WHERE key = ?", [(k,) for k in keys])

    def keep_appearances(self, found: Sequence[tuple[int, str, bytes]]) -> None:
        """Store each ``(key, hash, fingerprint)`` where the item has none yet."""
        with self._database.transaction():
            self._database.run_many(
                "UPDATE items SET hash = ? WHERE key = ? AND hash IS NULL",
                [(hash, key) for key, hash, _ in found],
            )
            self._database.run_many(
                "INSERT OR IGNORE INTO fingerprints VALUES (?, ?)",
                [(key, fingerprint) for key, _, fingerprint in found if fingerprint],
            )

    def forget_fingerprints(self, keys: Iterable[int]) -> None:
        self._database.run_many("DELETE FROM fingerprints WHERE item = ?", [(k,) for k in keys])

    def mark_removed(self, keys: Iterable[int]) -> None:
        self._write(
            "UPDATE items SET removed = 1, missing = 1, row = NULL, problem = NULL,"
            " sequence = NULL, frame = NULL WHERE key = ?",
            [(key,) for key in keys],
        )

    def erase(self, keys: Sequence[int]) -> None:
        """Keep of removed items only their size and hashes, by which `add` leaves them out."""
        with self._database.transaction():
            self._write(
                "UPDATE items SET id = '(erased ' || key || ')', name = NULL, kind = NULL,"
                " path = NULL, text = NULL, given_cost = NULL, starting_cost = NULL,"
                " modified_ns = iif(hash IS NULL, modified_ns, NULL) WHERE key = ?",
                [(key,) for key in keys],
            )
            list(self._database.run_among("DELETE FROM former_ids WHERE item IN ({})", keys))
            self._database.run_many(
                "UPDATE fingerprints SET fingerprint = ? WHERE item = ?",
                [(erased_form(old), key) for key, old in self.fingerprints(keys).items()],
            )

    def mark_missing(self, keys: Iterable[int]) -> None:
        self._write("UPDATE items SET missing = 1 WHERE key = ?", [(key,) for key in keys])

    def mark_unreadable(self, problems: Iterable[tuple[int, str]]) -> None:
        self._write(
            "UPDATE items SET problem = ? WHERE key = ?",
            [(to_cell(problem), key) for key, problem in problems],
        )

    def place(self, placements: Iterable[tuple[int, float, int]]) -> None:
        """Store each ``(row, starting cost, key)``."""
        self._write(
            "UPDATE items SET row = ?, starting_cost = ?, problem = NULL WHERE key = ?",
            placements,
        )

    def move_rows(self, rows_and_keys: Iterable[tuple[int | None, int]]) -> None:
        self._write("UPDATE items SET row = ? WHERE key = ?", rows_and_keys)

    def _not_ready(self, condition: str, *parameters: Any) -> list[StoredItem]:
        query = f"{_SELECT} WHERE {_NOT_READY} AND {condition}"
        return sorted(map(_stored, self._database.run(query, *parameters)))

    def _where(self, condition: str, *parameters: Any) -> Iterator[StoredItem]:
        for page in self._database.pages(f"{_SELECT} WHERE {condition}", *parameters):
            yield from map(_stored, page)

    def _write(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._database.transaction():
            if self._database.run_many(sql, rows) > 0:
                self._database.set(items_version=uuid.uuid4().hex)


def _columns(ids: Sequence[str], entries: Sequence[Entry]) -> dict[str, Sequence]:
    columns: dict[str, Sequence] = dict(zip(Entry._fields, zip(*entries, strict=True), strict=True))
    names = [None if name == id else name for name, id in zip(columns["name"], ids, strict=True)]
    columns |= {"id": ids, "name": names}
    for name in ("id", "name", "path", "text"):
        if any(columns[name]):
            columns[name] = list(map(to_cell, columns[name]))
    return columns


def _stored(row: tuple) -> StoredItem:
    key, id, source, cost, place, missing, removed, sequence, name, kind, path, text, *rest = row
    id = from_cell(id)
    entry = Entry(from_cell(name) or id, kind, from_cell(path), from_cell(text), *rest)
    return StoredItem(key, id, source, cost, place, bool(missing), bool(removed), sequence, entry)


def _replaced_id(id: str, key: int) -> str:
    return f"{id} (replaced {key})"


def erased_form(fingerprint: bytes) -> bytes:
    """A hash of a fingerprint, which unlike the fingerprint shows nothing of a picture."""
    return xxh3_128_digest(fingerprint)
