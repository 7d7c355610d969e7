"""Format 1's audits and reservations, in format 2."""

from farsighted.project.store.annotators import Annotators
from farsighted.project.store.database import Database


def copy(database: Database) -> None:
    _copy_audits(database)
    people = Annotators(database)
    held = database.run(
        "SELECT old.*, id FROM old_reservations AS old JOIN items ON items.key = old.item"
        " ORDER BY old.rowid"
    )
    database.run_many(
        "INSERT OR IGNORE INTO reservations VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(item, people.register(name), *rest) for item, name, *rest in held],
    )


def _copy_audits(database: Database) -> None:
    """Format 1 did not note the pool at each draw. It held every source answered from by then."""
    ends = dict(database.run("SELECT source, max(key) FROM items GROUP BY source"))
    newest = 0
    newest_for: dict[int, int] = {}
    query = "SELECT item, source FROM answers JOIN items ON items.key = item ORDER BY answers.key"
    for item, source in database.run(query):
        newest = max(newest, ends[source])
        newest_for.setdefault(item, newest)
    audits = database.run("SELECT * FROM old_audits ORDER BY spent IS NULL, spent")
    labelled = database.value("SELECT count(classes) FROM consensus")
    audits += database.run("SELECT item, NULL, NULL, NULL FROM old_reservations WHERE audit")
    batches: dict[float | None, int] = {}
    database.run_many(
        "INSERT OR IGNORE INTO audits VALUES (?, ?, ?, ?, ?, ?, 0)",
        [
            (
                *(item, predicted, spent, labelled if size is None else size),
                batches.setdefault(spent, len(batches)),
                newest_for.get(item, max(newest, item)),
            )
            for item, predicted, spent, size in audits
        ],
    )
