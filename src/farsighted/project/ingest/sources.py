"""Telling what a source is, and whether the project already knows it."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from farsighted import media
from farsighted.errors import FarsightedError, InputError
from farsighted.project.ingest.arrays import ArrayListing
from farsighted.project.ingest.folders import list_folder
from farsighted.project.ingest.listing import Listing
from farsighted.project.ingest.tables import list_table
from farsighted.project.records import Progress
from farsighted.project.store import Store
from farsighted.project.store.items import Entry, StoredItem
from farsighted.project.store.sources import Source

_FILES_COMPARED = 20


def source_at(place: str | Path) -> Source:
    if str(place).startswith("s3://"):
        return Source(str(place).rstrip("/"), is_folder=True)
    path = Path(place).expanduser().resolve()
    if not path.exists():
        raise InputError(f"{place} does not exist: give a folder, a table or a .npy file")
    return Source(str(path), path.is_dir())


def list_source(
    source: Source,
    progress: Progress,
    *,
    multilabel: bool = False,
    usual_kind: str | None = None,
    known: Iterable[StoredItem] = (),
) -> Listing:
    path = Path(source.location)
    if source.is_folder:
        listing = list_folder(source, usual_kind, known, progress)
        if not listing.entries and (shards := sorted(path.glob("[!.]*.npy"))):
            listing = ArrayListing(shards, in_folder=True)
    elif source.options.get("clip"):
        raise InputError("--clip cuts the videos of a folder: give the folder that holds them")
    elif path.suffix.lower() == ".npy":
        listing = ArrayListing([path], in_folder=False)
    else:
        listing = list_table(source, multilabel)
    if not listing.entries:
        detail = "; {} is skipped: {}".format(*listing.skipped[0]) if listing.skipped else ""
        raise InputError(f"{source.location} holds no images, videos, texts or vectors{detail}")
    return listing


def recognise(store: Store, found: Source) -> Source:
    """The stored source that ``found`` is, in its old place or a new one; else ``found``."""
    sources = store.sources.all().values()
    same = [source for source in sources if source.location == found.location]
    moved = (source for source in sources if _has_moved(store, source, found))
    known = same[0] if same else next(moved, None)
    return found if known is None else replace(known, location=found.location)


def _has_moved(store: Store, old: Source, new: Source) -> bool:
    """Whether the old source's files are at the new place: most, or all if it is a copy."""
    if old.is_folder != new.is_folder or old.is_remote or new.is_remote:
        return False
    is_copy = Path(old.location).exists()
    if is_copy and not old.is_folder:
        return False

    def files() -> Iterable[Entry]:
        return (item.entry for item in store.items.of_source(old.key) if not item.missing)

    sample = [entry for entry in islice(files(), _FILES_COMPARED) if entry.path]
    found = sum(_is_at(entry, new) for entry in sample)
    if not is_copy:
        return 2 * found > len(sample) and (old.is_folder or old.name == new.name)
    return 0 < found == len(sample) and all(
        Path(new.locate(entry.path or "")).exists() for entry in files()
    )


def _is_at(entry: Entry, source: Source) -> bool:
    path = source.locate(entry.path or "")
    try:
        status = Path(path).stat()
        if entry.hash is None:
            return status.st_size == entry.size
        return status.st_size == entry.size and media.content_hash(path) == entry.hash
    except (OSError, FarsightedError):
        return False
