"""The SQLite file: opening it safely, its format version, transactions and settings."""

import json
import sqlite3
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from farsighted.errors import ProjectError

FORMAT_VERSION = 2
_APPLICATION_ID = 0x46415253  # "FARS"
_BUSY_SECONDS = 120
_PAGE_ROWS = 20_000
_MOST_PARAMETERS = 900


class UnwritableError(ProjectError):
    """A store on a disk that is full or read-only."""


class Database:
    """One connection, shared by threads. A commit is on disk when it returns."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._lock = threading.RLock()
        self._why_read_only: str | None = None
        with self._explained():
            self._connect(file)
            self._check_format()
            # WAL can corrupt under several writers on the SQLite versions that many users have.
            self._connection.execute("PRAGMA journal_mode = DELETE")
            self._connection.execute("PRAGMA synchronous = EXTRA")
            self._connection.execute("PRAGMA fullfsync = ON")
            self._connection.execute("PRAGMA cache_size = -65536")

    @property
    def format_version(self) -> int:
        """Zero for a file that has no schema yet."""
        return int(self.value("PRAGMA user_version"))

    def set_format_version(self, version: int) -> None:
        self.run(f"PRAGMA application_id = {_APPLICATION_ID}")
        self.run(f"PRAGMA user_version = {version}")

    @property
    def is_writable(self) -> bool:
        return self._why_read_only is None

    @contextmanager
    def read_only_copy(self, why: str) -> Iterator[None]:
        """Switch to a copy in memory, which can be changed in this block and never after it."""
        with self._lock, self._explained():
            on_disk, close = self._connection, self.close
            self._connect(":memory:")
            on_disk.backup(self._connection)
            close()
            yield
            self._connection.execute("PRAGMA query_only = ON")
            self._why_read_only = why

    def run_script(self, file: Path) -> None:
        """Unlike ``executescript``, this stays inside the open transaction."""
        for statement in _statements(file.read_text(encoding="utf-8")):
            self.run(statement)

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """All or nothing. An inner transaction joins the outer one."""
        with self._lock, self._explained():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                self._connection.commit()
            finally:
                self._connection.rollback()

    def run(self, sql: str, *parameters: Any) -> list[tuple]:
        with self._lock, self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: Any) -> Any:
        rows = self.run(sql, *parameters)
        return rows[0][0] if rows else None

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> int:
        with self.transaction():
            return self._connection.executemany(sql, rows).rowcount

    def run_among(self, sql: str, values: Iterable[Any]) -> Iterator[tuple]:
        """Run a query whose ``{}`` stands for a list of values, however long the list."""
        values = iter(values)
        while some := list(islice(values, _MOST_PARAMETERS)):
            yield from self.run(sql.format(",".join("?" * len(some))), *some)

    def pages(self, sql: str, *parameters: Any) -> Iterator[list[tuple]]:
        """Read a long table in short reads, since a reader holds up every commit.

        The query selects ``key`` first, and ends in a WHERE clause.
        """
        paged = f"{sql} AND key > ? ORDER BY key LIMIT {_PAGE_ROWS}"
        last = 0
        while rows := self.run(paged, *parameters, last):
            yield rows
            last = rows[-1][0]

    def setting(self, name: str, default: Any = None) -> Any:
        value = self.value("SELECT value FROM settings WHERE name = ?", name)
        return default if value is None else json.loads(value)

    def set(self, **settings: Any) -> None:
        self.run_many(
            "INSERT OR REPLACE INTO settings VALUES (?, ?)",
            [(name, json.dumps(value)) for name, value in settings.items()],
        )

    def _connect(self, file: Path | str) -> None:
        self._connection = sqlite3.connect(
            file, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        self.close = weakref.finalize(self, _close, self._connection, self._lock)

    def _check_format(self) -> None:
        with self.transaction(write=False):
            version, owner = self.value("PRAGMA user_version"), self.value("PRAGMA application_id")
            if owner != _APPLICATION_ID and self.value("SELECT count(*) FROM sqlite_master"):
                raise ProjectError(f"{self._file} is not a farsighted store")
        if version > FORMAT_VERSION:
            raise ProjectError(
                f"{self._file.parent} is in format {version}, from a newer farsighted, and this "
                f"one reads up to format {FORMAT_VERSION}: upgrade farsighted"
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if (remedy := _REMEDIES.get(code)) is None:
                raise
            message = self._why_read_only or f"cannot use {self._file} ({error}): {remedy}"
            raise (UnwritableError if code in _UNWRITABLE else ProjectError)(message) from error


def _close(connection: sqlite3.Connection, lock: AbstractContextManager) -> None:
    with lock:  # Closing under another thread's query crashes the process.
        connection.close()


_REMEDIES = {
    sqlite3.SQLITE_BUSY: "wait for the other command to finish, then try again",
    sqlite3.SQLITE_FULL: "free some space and try again; earlier labels are safe",
    sqlite3.SQLITE_IOERR: "check the disk and its free space; earlier labels are safe",
    sqlite3.SQLITE_READONLY: "make the project's folder writable",
    sqlite3.SQLITE_CANTOPEN: "check the folder's permissions and the disk's free space",
    sqlite3.SQLITE_CORRUPT: "restore it from a backup, or try sqlite3's .recover on a copy",
    sqlite3.SQLITE_NOTADB: "restore it from a backup",
}
_UNWRITABLE = {
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
}


# A project has few distinct sets of classes or names, and very many rows that hold them.
@lru_cache(maxsize=4096)
def to_json(values: tuple | None) -> str | None:
    return None if values is None else json.dumps(values)


@lru_cache(maxsize=4096)
def from_json(cell: str | None) -> Any:
    return None if cell is None else tuple(json.loads(cell))


def to_cell(text: str | None) -> str | bytes | None:
    """File names may hold undecodable bytes, which SQLite takes only as a blob."""
    if text is None or text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="surrogatepass")
    return text


def from_cell(cell: Any) -> Any:
    return cell.decode(errors="surrogatepass") if isinstance(cell, bytes) else cell


def _statements(script: str) -> Iterator[str]:
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
