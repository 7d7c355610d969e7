"""Format 1's audits and reservations, in format 2."""

from farsighted.project.store.annotators import Annotators
from farsighted.project.store.database import Database


def copy(database: Database) -> None:
    database.run("INSERT INTO audits SELECT * FROM old_audits")
    people = Annotators(database)
    held = database.run(
        "SELECT old.*, id FROM old_reservations AS old JOIN items ON items.key = old.item"
        " ORDER BY old.rowid"
    )
    database.run_many(
        "INSERT OR IGNORE INTO reservations VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(item, people.register(name), *rest) for item, name, *rest in held],
    )
