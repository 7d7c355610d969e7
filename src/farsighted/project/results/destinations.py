"""Where a project's results may be written."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import xxhash

from farsighted.errors import InputError
from farsighted.project.labels.importing import first_unimported
from farsighted.project.store import Store

_SLOW_TO_READ = 1 << 20  # Bytes.


def check_destination(store: Store, destination: Path) -> None:
    """Results never go into a source, over the project's files, or over labels not imported."""
    place = destination.resolve()
    if place.is_relative_to(store.folder):
        if place.suffix in (".db", ".bin", ".lock") or place == store.folder:
            raise InputError(f"{destination} belongs to the project: choose another name")
    elif any(place.is_relative_to(source.location) for source in store.sources.all().values()):
        raise InputError(
            f"{destination} is in a source, and sources are only read: write elsewhere"
        )
    if not place.parent.is_dir():
        raise InputError(f"there is no folder {destination.parent}: make it first")
    if (
        place.is_file()
        and not _is_as_written(store, place)
        and (row := first_unimported(store, place))
    ):
        raise InputError(
            f"{destination} holds labels that were never imported ({row}): "
            "import it first, or choose another name"
        )


def note_written(store: Store, file: Path) -> None:
    """Remember a large table's checksum, so that writing over it need not look for labels."""
    with suppress(OSError):
        if file.is_file() and file.stat().st_size >= _SLOW_TO_READ:
            note = _note_for(store, file.resolve())
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_bytes(_checksum(file))


def _is_as_written(store: Store, file: Path) -> bool:
    with suppress(OSError):
        return _note_for(store, file).read_bytes() == _checksum(file)
    return False


def _note_for(store: Store, file: Path) -> Path:
    return store.cache / "written" / xxhash.xxh3_64_hexdigest(os.fsencode(file))


def _checksum(file: Path) -> bytes:
    hasher: Any = xxhash.xxh3_128
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, hasher).digest()
