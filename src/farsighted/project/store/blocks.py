"""The runs of rows that have been committed to the vector file, each with its checksum."""

from collections.abc import Iterable
from typing import NamedTuple

from farsighted.project.store.database import Database


class Block(NamedTuple):
    first_row: int
    rows: int
    checksum: str

    @property
    def span(self) -> slice:
        return slice(self.first_row, self.first_row + self.rows)


class Blocks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Block]:
        return [Block(*row) for row in self._database.run("SELECT * FROM blocks ORDER BY 1")]

    def n_rows(self) -> int:
        query = "SELECT first_row + rows FROM blocks ORDER BY first_row DESC LIMIT 1"
        return int(self._database.value(query) or 0)

    def append(self, blocks: Iterable[Block]) -> None:
        self._database.run_many("INSERT INTO blocks VALUES (?, ?, ?)", blocks)

    def clear(self) -> None:
        self._database.run("DELETE FROM blocks")
