"""Format 1's sources, items and embeddings, in format 2. No source is read."""

from farsighted import media
from farsighted.project.store.database import Database, from_cell
from farsighted.project.store.items import text_hash
from farsighted.project.store.metadata import FOLDER, Metadata
from farsighted.project.store.sources import Sources

_ROLES = ("path", "text", "vector")


def copy(database: Database) -> None:
    database.run("INSERT INTO sources SELECT * FROM old_sources")
    database.run("INSERT INTO items SELECT *, 0, 0, NULL, NULL FROM old_items")
    # In format 1, a former id was void once another item had taken it.
    database.run(
        "INSERT INTO former_ids SELECT id, item, 0 FROM old_former_ids"
        " WHERE id NOT IN (SELECT id FROM items)"
    )
    database.run(
        "UPDATE items SET name = replace(coalesce(name, id), ' (replaced ' || key || ')', '')"
        " WHERE missing AND id LIKE '% (replaced ' || key || ')'"
    )
    if kind := database.setting("kind"):
        _copy_view(database, kind)
    _note_folders(database)


def _copy_view(database: Database, kind: str) -> None:
    model, layout = database.setting("model"), database.setting("vectors")
    name = media.view_name(media.ModelSpec(**model)) if model else "vectors"
    view = {
        "name": name,
        "model": model and model | {"preprocessing": 1},
        "width": layout["width"] if layout and not model else None,
    }
    options: dict = {}
    for source in Sources(database).all().values():
        options = source.options | options
    reading = {name: value for name, value in options.items() if name in ("kind", "clip")}
    columns = {role: options[f"{role}_column"] for role in _ROLES if f"{role}_column" in options}
    if "text" in columns:
        columns["texts"] = [columns.pop("text")]
    fits = columns and (model or "vector" in columns)
    described = {"views": [view], "reading": reading, "columns": columns if fits else None}
    database.set(schema={"kind": kind, **described})
    database.run("DELETE FROM settings WHERE name = 'vectors'")
    if layout:
        file, width, dtype = layout["file"], layout["width"], layout["dtype"]
        database.run("INSERT INTO vector_files VALUES (?, ?, ?, ?)", name, file, width, dtype)
        database.run(
            "INSERT INTO blocks SELECT ?1, first_row, rows, first_row * ?2, rows * ?2, checksum,"
            " NULL, 0 FROM old_blocks",
            name,
            width * int(dtype[-1]),
        )
    if not model:  # Format 1 hashed a supplied vector, even beside a file or a text.
        database.run("UPDATE items SET hash = NULL WHERE path IS NOT NULL")
        for page in database.pages("SELECT key, text FROM items WHERE text IS NOT NULL"):
            hashes = [(text_hash(from_cell(text)), key) for key, text in page]
            database.run_many("UPDATE items SET hash = ? WHERE key = ?", hashes)


def _note_folders(database: Database) -> None:
    sources = Sources(database).all()
    for page in database.pages("SELECT key, source, path FROM items WHERE path IS NOT NULL"):
        folders = ((key, sources[source].folder_of(from_cell(path))) for key, source, path in page)
        Metadata(database).set(FOLDER, folders)
