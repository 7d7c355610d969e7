"""Which items are out with which annotator."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from farsighted.project.consensus import ClassKeys
from farsighted.project.store.database import Database, from_cell, from_json, to_cell, to_json


class Reservation(NamedTuple):
    item: int
    annotator: str
    cost: float
    suggestion: ClassKeys | None = None
    confidence: float | None = None
    audit: bool = False


_SELECT = f"SELECT {', '.join(Reservation._fields)} FROM reservations"


class Reservations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def active(self) -> list[Reservation]:
        query = f"{_SELECT} WHERE expires_at > ? ORDER BY rowid"
        return _reservations(self._database.run(query, time.time()))

    def active_on(self, items: Iterable[int]) -> list[Reservation]:
        query = f"{_SELECT} WHERE expires_at > {time.time()} AND item IN ({{}}) ORDER BY rowid"
        return _reservations(self._database.run_among(query, items))

    def on(self, items: Iterable[int]) -> list[Reservation]:
        """Expired ones too, since an answer may come back late."""
        return _reservations(self._database.run_among(_SELECT + " WHERE item IN ({})", items))

    def sent_out_as(self, ids: Iterable[str]) -> list[tuple[str, int]]:
        """The items, expired ones too, that had one of these ids when they were reserved."""
        query = "SELECT id, item FROM reservations WHERE id IN ({})"
        rows = self._database.run_among(query, map(to_cell, ids))
        return [(from_cell(id), item) for id, item in rows]

    def hold(self, reservations: Sequence[Reservation], seconds: float) -> None:
        now = time.time()
        with self._database.transaction():
            self._database.run_many(
                "DELETE FROM reservations WHERE item = ? AND expires_at <= ?",
                [(reservation.item, now) for reservation in reservations],
            )
            self._database.run_many(
                "INSERT INTO reservations"
                " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, (SELECT id FROM items WHERE key = ?1))"
                " ON CONFLICT (item, annotator) DO UPDATE SET expires_at = excluded.expires_at",
                [(*r[:3], to_json(r.suggestion), *r[4:], now + seconds) for r in reservations],
            )

    def drop(self, reservations: Iterable[Reservation]) -> int:
        return self._database.run_many(
            "DELETE FROM reservations WHERE item = ? AND annotator = ?",
            [reservation[:2] for reservation in reservations],
        )


def _reservations(rows: Iterable[tuple]) -> list[Reservation]:
    return [
        Reservation(item, annotator, cost, from_json(suggestion), confidence, bool(audit))
        for item, annotator, cost, suggestion, confidence, audit in rows
    ]
