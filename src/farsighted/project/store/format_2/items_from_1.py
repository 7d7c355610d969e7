"""Format 1's sources, items and embeddings, in format 2."""

from farsighted.project.store.database import Database


def copy(database: Database) -> None:
    database.run("INSERT INTO sources SELECT * FROM old_sources")
    database.run("INSERT INTO items SELECT *, 0 FROM old_items")
    # In format 1, a former id was void once another item had taken it.
    database.run(
        "INSERT INTO former_ids SELECT id, item, 0 FROM old_former_ids"
        " WHERE id NOT IN (SELECT id FROM items)"
    )
    database.run("INSERT INTO blocks SELECT * FROM old_blocks")
