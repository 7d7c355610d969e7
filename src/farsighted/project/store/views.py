"""Each view's vector file, and the blocks of rows that have been committed to it."""

import uuid
from collections.abc import Iterable
from typing import Any, NamedTuple

from farsighted.project.store.database import Database
from farsighted.project.store.items import Items


class FileLayout(NamedTuple):
    file: str
    width: int
    dtype: str  # "<f2", "<f4" or "sparse"


class Block(NamedTuple):
    """Rows written together.

    ``items`` holds each row's item key as int64, or 0, and ``used`` counts those that are not 0.
    The first view needs neither, as its rows are in the table of items.
    """

    first_row: int
    rows: int
    first_byte: int
    size: int
    checksum: str
    items: bytes | None = None
    used: int = 0

    @property
    def span(self) -> slice:
        return slice(self.first_row, self.first_row + self.rows)


class VectorFiles:
    def __init__(self, database: Database) -> None:
        self._database = database

    @property
    def version(self) -> str:
        """Changes when a snapshot should be replaced at once, not only when it next suits."""
        return str(self._database.setting("views_version", ""))

    def mark_changed(self) -> None:
        self._database.set(views_version=uuid.uuid4().hex)

    def names(self) -> list[str]:
        """The schema's views, in order."""
        return [view["name"] for view in self._described()]

    def summary(self) -> list[dict[str, Any]]:
        """Each view's name, model and revision, and how many items it has embedded."""
        used = dict(self._database.run("SELECT view, sum(used) FROM blocks GROUP BY view"))
        first = Items(self._database).count_embedded()
        return [
            {
                "name": view["name"],
                "model": view["model"] and view["model"]["name"],
                "revision": view["model"] and view["model"]["revision"],
                "embedded": used.get(view["name"], 0) if place else first,
            }
            for place, view in enumerate(self._described())
        ]

    def layouts(self) -> dict[str, FileLayout]:
        rows = self._database.run("SELECT * FROM vector_files")
        return {view: FileLayout(*layout) for view, *layout in rows}

    def blocks(self, view: str) -> list[Block]:
        query = f"SELECT {', '.join(Block._fields)} FROM blocks WHERE view = ? ORDER BY first_row"
        return [Block(*row) for row in self._database.run(query, view)]

    def end(self, view: str) -> tuple[int, int]:
        """The rows and the bytes committed so far."""
        query = (
            "SELECT first_row + rows, first_byte + size FROM blocks WHERE view = ?"
            " ORDER BY first_row DESC LIMIT 1"
        )
        return next(iter(self._database.run(query, view)), (0, 0))

    def save_blocks(self, view: str, blocks: Iterable[Block]) -> None:
        self._database.run_many(
            f"INSERT OR REPLACE INTO blocks VALUES (?{', ?' * len(Block._fields)})",
            [(view, *block) for block in blocks],
        )

    def start_over(self, view: str, layout: FileLayout | None) -> None:
        """Forget a view's blocks, and give it another file or none."""
        with self._database.transaction():
            self._database.run("DELETE FROM blocks WHERE view = ?", view)
            self._database.run("DELETE FROM vector_files WHERE view = ?", view)
            if layout:
                self._database.run("INSERT INTO vector_files VALUES (?, ?, ?, ?)", view, *layout)
            self.mark_changed()

    def _described(self) -> list[dict[str, Any]]:
        return self._database.setting("schema", {}).get("views", [])
