"""Taking items out of a project for good, and erasing what it holds of them."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from farsighted import media
from farsighted.errors import UnreadableError
from farsighted.project.ingest.embedding import tidy
from farsighted.project.ingest.matching import row_fingerprint
from farsighted.project.ingest.sequences import group_sequences
from farsighted.project.store import Store
from farsighted.project.store.items import StoredItem
from farsighted.project.store.sources import FRAME_FILES
from farsighted.project.store.vector_file import VectorFile, delete_unused_files, vector_files
from farsighted.project.where import Where, conditions, matching_keys


def remove(store: Store, ids: Iterable[str], where: Where, erase: bool) -> int:
    """Remove the items that are named and, given both, also meet the conditions."""
    items = {item.key: item for item in store.find(ids, removed=True)}
    if conditions(where):
        meets = matching_keys(store, where)
        among = items or store.items.by_key(np.flatnonzero(meets).tolist())
        items = {key: item for key, item in among.items() if meets[key]}
    if erase:
        items |= _earlier_versions(store, items.values())
    items = {
        key: item for key, item in items.items() if not (item.erased if erase else item.removed)
    }
    keys = list(items)
    _note_content(store, list(items.values()))
    with store.transaction():
        store.items.mark_removed(keys)
        for file in vector_files(store):
            file.forget(keys)
        store.answers.recount(keys)
        store.reservations.drop(store.reservations.on(keys))
        if erase:
            _erase_records(store, list(items.values()))
        group_sequences(store)
    finish_erasing(store)
    return len(keys)


def finish_erasing(store: Store) -> None:
    """Rewrite or delete every file that may hold a trace. An interrupted run is taken up again."""
    if not store.setting("erasing"):
        return
    tidy(store, thorough=True)
    delete_unused_files(store, must=True)
    if (pictures := store.folder / FRAME_FILES).exists():
        used = {item.entry.path for item in store.items.all()}
        for file in pictures.iterdir():
            if file.name not in used:
                file.unlink()
    if store.cache.exists():
        shutil.rmtree(store.cache)
    store.compact()
    store.set(erasing=False)


def _earlier_versions(store: Store, items: Iterable[StoredItem]) -> dict[int, StoredItem]:
    """What a user's own id named before. A file's name or a row number named unrelated things."""
    sources = store.sources.all()
    names = {
        (i.source, i.entry.name) for i in items if sources[i.source].has_ids and not i.replaced
    }
    return {i.key: i for i in store.items.replaced() if (i.source, i.entry.name) in names}


def _note_content(store: Store, items: list[StoredItem]) -> None:
    """Store the hashes and fingerprints that are lacking, by which `add` will know these again."""
    unread = [item for item in items if item.entry.hash is None and item.entry.size is not None]
    found = []
    for item, content in zip(unread, store.sources.media_of(unread), strict=True):
        with suppress(UnreadableError):
            if content and content.path:
                found.append((item.key, media.content_hash(content.path), b""))
    rows = [item for item in items if item.entry.path is None and item.row is not None]
    has_vectors = any(item.entry.text is None for item in rows)
    X: Any = VectorFile(store).read() if has_vectors else None
    for item in rows:
        mark = row_fingerprint(X[item.row] if item.entry.text is None else item.entry.text)
        found.append((item.key, item.entry.hash or "", mark))
    store.items.keep_appearances(found)


def _erase_records(store: Store, items: list[StoredItem]) -> None:
    keys, paths = [item.key for item in items], {item.entry.path for item in items}
    store.items.erase(keys)
    for column in store.metadata.columns():
        store.metadata.set(column, ((key, None) for key in keys))
    for source in store.sources.all().values():
        source.skipped = [(path, why) for path, why in source.skipped if path not in paths]
        store.sources.save(source)
    store.set(erasing=True)
