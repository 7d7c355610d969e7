"""The items, and which row of the vector file holds each."""

import math
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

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
    entry: Entry

    @property
    def cost(self) -> float | None:
        return self.entry.given_cost or self.starting_cost


_ENTRY = ", ".join(Entry._fields)
_SELECT = f"SELECT key, id, source, starting_cost, row, missing, {_ENTRY} FROM items"
_NOT_READY = "(row IS NULL OR missing)"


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

    def of_source(self, source: int) -> Iterator[StoredItem]:
        return self._where("source = ?", source)

    def with_files_outside(self, source: int) -> Iterator[StoredItem]:
        return self._where("source != ? AND path IS NOT NULL AND NOT missing", source)

    def unembedded(self, source: int) -> list[StoredItem]:
        rows = self._database.run(
            f"{_SELECT} WHERE {_NOT_READY} AND NOT missing AND source = ? ORDER BY key", source
        )
        return [_stored(row) for row in rows]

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

    def all_ids(self) -> Iterator[str]:
        for page in self._database.pages("SELECT key, id FROM items WHERE 1"):
            yield from (from_cell(id) for _, id in page)

    def ready_ids(self, n_rows: int) -> Iterator[list[tuple]]:
        """Pages of ``(key, id)`` for the items present in the first ``n_rows`` rows."""
        return self._database.pages(
            "SELECT key, id FROM items WHERE row < ? AND NOT missing", n_rows
        )

    def placements(self, n_rows: int) -> Iterator[list[tuple]]:
        """Pages of ``(key, row, cost, whether the cost was given, missing)``."""
        return self._database.pages(
            "SELECT key, row, coalesce(given_cost, starting_cost), given_cost IS NOT NULL, missing"
            " FROM items WHERE row < ?",
            n_rows,
        )

    def counts(self) -> dict[str, int]:
        missing, unreadable, pending = self._database.run(
            "SELECT total(missing), total(NOT missing AND problem IS NOT NULL),"
            f" total(NOT missing AND problem IS NULL) FROM items WHERE {_NOT_READY}"
        )[0]
        present = self.last_key() - int(missing + unreadable)
        return {"items": present, "pending": int(pending), "missing": int(missing)}

    def count_embedded(self) -> int:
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
        places: Sequence[tuple] = placements or [(None, None)] * len(ids)
        with self._database.transaction():
            first = self.last_key() + 1
            self._write(
                f"INSERT INTO items (source, row, starting_cost, id, {_ENTRY})"
                f" VALUES (?, ?, ?, ?{', ?' * len(Entry._fields)})",
                [
                    (source, *place, *_cells(id, entry))
                    for id, entry, place in zip(ids, entries, places, strict=True)
                ],
            )
        return range(first, first + len(ids))

    def update(self, changes: Sequence[tuple[StoredItem, str, Entry]]) -> None:
        """Give items a new id and description. Their old ids go on working where still free."""
        renamed = [item for item, id, _ in changes if item.id != id]
        now = time.time()
        with self._database.transaction():
            self._write(
                "INSERT INTO former_ids VALUES (?, ?, ?)",
                [(to_cell(item.id), item.key, now) for item in renamed],
            )
            # Ids may change places, so each is first vacated for one that no file can have.
            self._write(
                "UPDATE items SET id = char(0) || key WHERE key = ?",
                [(item.key,) for item in renamed],
            )
            self._write(
                f"UPDATE items SET missing = 0, (id, {_ENTRY}) ="
                f" (?{', ?' * len(Entry._fields)}) WHERE key = ?",
                [(*_cells(id, entry), item.key) for item, id, entry in changes],
            )

    def mark_missing(self, keys: Iterable[int]) -> None:
        self._write("UPDATE items SET missing = 1 WHERE key = ?", [(key,) for key in keys])

    def mark_unreadable(self, problems: Iterable[tuple[int, str]]) -> None:
        self._write(
            "UPDATE items SET problem = ? WHERE key = ?",
            [(to_cell(problem), key) for key, problem in problems],
        )

    def place(self, placements: Iterable[tuple[int, float, str | None, int]]) -> None:
        """Store each ``(row, starting cost, content hash, key)``."""
        self._write(
            "UPDATE items SET row = ?, starting_cost = ?, hash = coalesce(?, hash), problem = NULL"
            " WHERE key = ?",
            list(placements),
        )

    def move_rows(self, rows_and_keys: Iterable[tuple[int | None, int]]) -> None:
        self._write("UPDATE items SET row = ? WHERE key = ?", list(rows_and_keys))

    def _where(self, condition: str, *parameters: Any) -> Iterator[StoredItem]:
        for page in self._database.pages(f"{_SELECT} WHERE {condition}", *parameters):
            yield from map(_stored, page)

    def _write(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            with self._database.transaction():
                self._database.run_many(sql, rows)
                self._database.set(items_version=uuid.uuid4().hex)


def _cells(id: str, entry: Entry) -> tuple:
    name = None if entry.name == id else to_cell(entry.name)
    return (to_cell(id), name, entry.kind, to_cell(entry.path), to_cell(entry.text), *entry[4:])


def _stored(row: tuple) -> StoredItem:
    key, id, source, starting_cost, vector_row, missing, name, kind, path, text, *rest = row
    id = from_cell(id)
    entry = Entry(from_cell(name) or id, kind, from_cell(path), from_cell(text), *rest)
    return StoredItem(key, id, source, starting_cost, vector_row, bool(missing), entry)
