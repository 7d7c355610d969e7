"""Items' metadata, stored by column so that a filter reads only the columns that it names."""

import json
import math
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from farsighted.project.store.database import Database

FOLDER = "folder"
CAPTURED_AT = "captured_at"

# One row of the table holds one column's values for this many consecutive item keys.
_CHUNK = 1024
_BLANK: list[Any] = [None] * _CHUNK
_FLOATS = struct.Struct(f"<{_CHUNK}d")


class Metadata:
    def __init__(self, database: Database) -> None:
        self._database = database

    def columns(self) -> list[str]:
        """In the order in which they were first added."""
        query = "SELECT name FROM metadata GROUP BY name ORDER BY min(rowid)"
        return [name for (name,) in self._database.run(query)]

    def of(self, keys: Iterable[int]) -> dict[int, dict[str, Any]]:
        """Each item's values, without the blank ones."""
        keys = list(keys)
        table = self.table(keys)
        return {
            key: {name: values[i] for name, values in table.items() if values[i] is not None}
            for i, key in enumerate(keys)
        }

    def table(self, keys: Sequence[int]) -> dict[str, list[Any]]:
        """Every column, with a value or None for each key."""
        return {name: self.column(name, keys) for name in self.columns()}

    def column(self, name: str, keys: Sequence[int]) -> list[Any]:
        chunks = {chunk: self._read(name, chunk) for chunk in {key // _CHUNK for key in keys}}
        return [chunks[key // _CHUNK][key % _CHUNK] for key in keys]

    def runs(self, name: str) -> Iterator[tuple[int, list[Any]]]:
        """A whole column as ``(first key, values)``. Keys in no run are blank."""
        for (chunk,) in self._database.run("SELECT chunk FROM metadata WHERE name = ?", name):
            yield chunk * _CHUNK, self._read(name, chunk)

    def set(self, name: str, values: Iterable[tuple[int, Any]]) -> None:
        """Store each ``(key, value)``. None clears a value."""
        by_chunk = defaultdict(list)
        for pair in values:
            by_chunk[pair[0] // _CHUNK].append(pair)
        with self._database.transaction():
            for chunk, pairs in by_chunk.items():
                old = self._read(name, chunk)
                cells = old.copy()
                for key, value in pairs:
                    cells[key % _CHUNK] = value
                if cells != old:
                    self._write(name, chunk, cells)

    def _read(self, name: str, chunk: int) -> list[Any]:
        query = "SELECT cells FROM metadata WHERE name = ? AND chunk = ?"
        cells = self._database.value(query, name, chunk)
        if isinstance(cells, bytes):
            return [None if math.isnan(cell) else cell for cell in _FLOATS.unpack(cells)]
        return _BLANK if cells is None else json.loads(cells)

    def _write(self, name: str, chunk: int, cells: list[Any]) -> None:
        if cells == _BLANK:
            self._database.run("DELETE FROM metadata WHERE name = ? AND chunk = ?", name, chunk)
            return
        self._database.run(
            "INSERT INTO metadata VALUES (?, ?, ?)"
            " ON CONFLICT (name, chunk) DO UPDATE SET cells = excluded.cells",
            name,
            chunk,
            _encode(cells),
        )


def _encode(cells: list[Any]) -> str | bytes:
    if set(map(type, cells)) <= {float, type(None)}:  # These are slow to parse from JSON.
        return _FLOATS.pack(*(math.nan if cell is None else cell for cell in cells))
    return json.dumps(cells, separators=(",", ":"))
