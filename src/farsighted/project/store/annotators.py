"""People's names. Two spellings that differ only by case or spaces are one person."""

import unicodedata

from farsighted.errors import InputError
from farsighted.project.store.database import Database, to_cell


class Annotators:
    def __init__(self, database: Database) -> None:
        self._database = database

    def spelling(self, name: str) -> str:
        """The name as the project writes it."""
        return self._stored(name) or _tidy(name)

    def register(self, name: str) -> str:
        """Its `spelling`, which is fixed from now on."""
        if _tidy(name) and not self._stored(name):
            query = "INSERT OR IGNORE INTO annotators VALUES (?, ?)"
            self._database.run_many(query, [(_folded(name), _tidy(name))])
        return self.spelling(name)

    def _stored(self, name: str) -> str | None:
        return self._database.value("SELECT name FROM annotators WHERE folded = ?", _folded(name))


def _tidy(name: str) -> str:
    if not isinstance(name, str) or isinstance(to_cell(name), bytes):
        raise InputError(f"an annotator's name must be text, not {name!r}")
    return " ".join(unicodedata.normalize("NFC", name).split())


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", _tidy(name)).casefold()
