"""The tables of format 2, and the step to it from format 1."""

import time
from pathlib import Path

from farsighted.project.store.database import Database
from farsighted.project.store.format_2 import batches_from_1, items_from_1, labels_from_1


def create_tables(database: Database) -> None:
    for group in ("items", "labels", "batches"):
        database.run_script(Path(__file__).with_name(f"{group}.sql"))


def upgrade(database: Database) -> None:
    """Set each table aside as ``old_<name>``, and fill the new tables from those."""
    query = "SELECT type, name FROM sqlite_master"
    parts = [part for part in database.run(query) if part[1] in _FORMAT_1]
    tables = [name for kind, name in parts if kind == "table"]
    for kind, name in parts:
        if kind != "table":
            database.run(f"DROP {kind} {name}")
    for name in tables:
        database.run(f"ALTER TABLE {name} RENAME TO old_{name}")
    create_tables(database)
    for group in (items_from_1, labels_from_1, batches_from_1):
        group.copy(database)
    for name in tables:
        database.run(f"DROP TABLE old_{name}")
    database.set(keys_since=time.time())


_FORMAT_1 = {
    *("sources", "items", "items_not_ready", "former_ids", "blocks", "classes"),
    *("answers", "answers_by_item", "answers_are_never_changed", "answers_are_never_removed"),
    *("verdicts", "verdicts_by_change", "audits", "reservations"),
}
