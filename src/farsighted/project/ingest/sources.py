"""Telling what a source is, listing it by the schema, and whether the project knows it already."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from farsighted import exchange, media
from farsighted.errors import FarsightedError, InputError
from farsighted.project.ingest import rows
from farsighted.project.ingest.folders import list_folder
from farsighted.project.ingest.listing import Listing, of_files
from farsighted.project.records import Progress
from farsighted.project.schema import Schema
from farsighted.project.store import Store
from farsighted.project.store.items import Entry, StoredItem
from farsighted.project.store.sources import FRAME_FILES, Source
from farsighted.vectors import is_sparse

_log = logging.getLogger(__name__)
_FILES_COMPARED = 20
_FOLDER_OPTIONS = ("kind", "clip")


def source_at(place: Any, project: Path) -> Source:
    """The source for a path or a URL. Anything else is in memory, and counts as a frame."""
    if not isinstance(place, str | os.PathLike):
        return Source(str(project / FRAME_FILES), is_folder=True, from_frames=True)
    if str(place).startswith("s3://"):
        return Source(str(place).rstrip("/"), is_folder=True)
    path = Path(place).expanduser().resolve()
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a long name)
        raise InputError(
            f"{place} does not exist: give a folder, a table or a .npy file (in Python, a list too)"
        )
    return Source(str(path), path.is_dir())


def list_source(
    source: Source,
    frame: Any,
    schema: Schema | None,
    progress: Progress,
    *,
    multilabel: bool = False,
    known: Iterable[StoredItem] = (),
) -> Listing:
    """List a source by its own options, then the schema's. ``frame`` is what a user passed."""
    path, asked = Path(source.location), source.options
    if schema and schema.encoding:
        source = replace(source, options={"encoding": schema.encoding} | asked)
    if asked.get("clip") and (source.from_frames or not source.is_folder):
        raise InputError("--clip cuts the videos of a folder: give the folder that holds them")
    if hasattr(frame, "to_pylist") and hasattr(frame, "type"):  # One column, from Arrow.
        frame = frame.to_pylist()
    is_series = len(getattr(frame, "shape", ())) == 1
    if source.from_frames and (is_series or not exchange.is_frame(frame)):
        listing = _list_values(frame, source, schema)
    elif source.from_frames:
        listing = _list_table(frame, source, schema, multilabel)
    elif source.is_folder:
        listing = list_folder(source, schema.kind if schema else None, known, progress)
        if not listing and (shards := sorted(path.glob("[!.]*.npy"))):
            listing = rows.list_npy_files(shards, in_folder=True)
    elif path.suffix.lower() == ".npy":
        listing = rows.list_npy_files([path], in_folder=False)
    elif media.kind_of(source.location) in ("image", "video"):
        raise InputError(f"{path.name} is a single file: give its folder, or a table of paths")
    else:
        listing = _list_table(path, source, schema, multilabel)
    if not listing:
        name = "the source" if source.from_frames else source.location
        detail = "; {} is skipped: {}".format(*listing.skipped[0]) if listing.skipped else ""
        raise InputError(f"{name} holds no images, videos, texts or vectors{detail}")
    return listing


def check_listing(listing: Listing, source: Source, schema: Schema | None) -> None:
    """Refuse a listing whose items cannot stand beside the project's."""
    if schema and listing.kind is None:
        name = "the frame" if source.from_frames else Path(source.location).name
        error = _expected_columns(schema, source).missing_from(name)
        if source.key and not source.from_frames:
            raise error
        raise InputError(f"{error}. Nor do its ids, such as {listing.names[0]!r}, name any item")
    if listing.files and not listing.width and (listing.columns or source.from_frames):
        rows.check_files(listing.files, source)
    if schema:
        schema.check_accepts(listing.kind, listing.width)


def _expected_columns(schema: Schema, source: Source) -> exchange.ItemColumns:
    """A known table is read as it was before, and a new one as the project's first was."""
    is_from_format_1 = source.key and not source.from_frames and not schema.width
    if columns := source.columns or (None if is_from_format_1 else schema.columns):
        return exchange.ItemColumns.from_json(columns)
    if schema.width:
        return exchange.ItemColumns(width=schema.width)
    if schema.kind == "text":
        return exchange.ItemColumns(texts=("text",))
    return exchange.ItemColumns(path="path")


def _list_table(table: Any, source: Source, schema: Schema | None, multilabel: bool) -> Listing:
    found = exchange.read_items(
        table,
        multilabel=multilabel,
        like=_expected_columns(schema, source) if schema else None,
        is_video=lambda path: media.kind_of(source.locate(path)) == "video",
        **{name: value for name, value in source.options.items() if name not in _FOLDER_OPTIONS},
    )
    return rows.list_table(found, source)


def _list_values(values: Any, source: Source, schema: Schema | None) -> Listing:
    """A matrix, or a list of texts, paths or `Media`. Among texts, only a `Path` is a file."""
    if (
        isinstance(values, Mapping | bytes | Set)
        or is_sparse(values)
        or not isinstance(values, Iterable)
    ):
        raise InputError(
            f"cannot read a source of type {type(values).__name__}: "
            "give a path, a frame, a dense matrix, or a list of texts or paths"
        )
    if not (isinstance(values, np.ndarray) and values.ndim == 2):
        values = list(values)
    if not len(values):
        return of_files([])
    if not isinstance(values[0], str | os.PathLike | media.Media):
        return rows.list_arrays({"": rows.check_storable(values, "the matrix")})
    for position, value in enumerate(values):
        if not isinstance(value, str | os.PathLike | media.Media):
            raise InputError(f"item {position} is {value!r}, not a text or a path: leave it out")
    takes_texts = schema.kind == "text" if schema else not all(map(_names_a_file, values[:20]))
    contents = [_as_media(value, takes_texts) for value in values]
    if all(one.path is None for one in contents):
        texts = [one.text or "" for one in contents]
        return rows.RowListing(kind="text", names=rows.RowNumbers({"": len(texts)}), texts=texts)
    if any(one.path is None for one in contents):
        raise InputError("the list mixes texts with files: give one or the other")
    return of_files([rows.file_entry(one.path or "", source, None, _span(one)) for one in contents])


def _names_a_file(value: Any) -> bool:
    return not isinstance(value, str) or media.kind_of(value) is not None


def _as_media(value: Any, takes_texts: bool) -> media.Media:
    if isinstance(value, media.Media):
        return value
    if takes_texts and isinstance(value, str):
        return media.Media("text", text=value)
    return media.Media("image", os.fspath(value))


def _span(content: media.Media) -> Sequence[float] | None:
    return None if content.end is None else (content.start or 0, content.end)


def recognise(store: Store, found: Source) -> Source:
    """The stored source that ``found`` is, in its old place or a new one; else ``found``."""
    sources = store.sources.all().values()
    same = [source for source in sources if source.location == found.location]
    moved = (source for source in sources if _has_moved(store, source, found))
    known = same[0] if same else next(moved, None)
    if known is None:
        return found
    if not same:
        _log.info("These are the files of %s, which are now read from here.", known.location)
    # Each frame is read afresh, since it may be quite unlike the last.
    options = {} if known.from_frames else known.options
    return replace(known, location=found.location, options=options)


def _has_moved(store: Store, old: Source, new: Source) -> bool:
    """Whether the old source's files are at the new place: most, or all if it is a copy."""
    if old.is_folder != new.is_folder or any(s.is_remote or s.from_frames for s in (old, new)):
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
