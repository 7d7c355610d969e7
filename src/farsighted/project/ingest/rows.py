"""Listing the rows of tables, frames and arrays."""

import math
import os
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from farsighted import exchange, media
from farsighted.errors import InputError
from farsighted.project.ingest.listing import Listing, of_files, segment_name
from farsighted.project.store.items import Entry, text_hash
from farsighted.project.store.sources import Source
from farsighted.vectors import check_vectors, row_chunks


class RowNumbers(Sequence[str]):
    """Names that are row numbers, each after its array's prefix. They take no memory."""

    def __init__(self, lengths: dict[str, int]) -> None:
        self._prefixes = list(lengths)
        self.starts = [0, *accumulate(lengths.values())]
        self._spans = dict(
            zip(lengths, zip(self.starts, lengths.values(), strict=False), strict=True)
        )

    def __len__(self) -> int:
        return self.starts[-1]

    def __getitem__(self, position: Any) -> Any:
        part = bisect_right(self.starts, position) - 1
        return f"{self._prefixes[part]}{position - self.starts[part]}"

    def position_of(self, name: str) -> int | None:
        folder, slash, row = name.rpartition("/")
        start, length = self._spans.get(folder + slash, (0, 0))
        is_number = row.isdecimal() and len(row) < 19 and str(int(row)) == row
        return start + int(row) if is_number and int(row) < length else None


@dataclass(kw_only=True)
class RowListing(Listing):
    """Texts, pictures or bare vectors that the source itself holds."""

    texts: list[str] | None = None

    def entries_at(self, positions: np.ndarray) -> list[Entry]:
        places, kind = positions.tolist(), None if self.kind == "vector" else self.kind
        hashes = self.hashes_at(positions)
        nothing = [None] * len(places)
        paths: Sequence[str | None] = nothing
        texts = [self.texts[i] for i in places] if self.texts else nothing
        costs = nothing if self.costs is None else _given(self.costs[positions])
        if self.pictures:
            paths = [
                hash + _suffix(self.pictures[i]) for hash, i in zip(hashes, places, strict=True)
            ]
        return [
            Entry(self.names[i], kind, path, text, None, None, None, None, hash, cost)
            for i, path, text, hash, cost in zip(places, paths, texts, hashes, costs, strict=True)
        ]

    def hashes_at(self, positions: np.ndarray) -> list[str]:
        if self.pictures:
            return [xxh3_64_hexdigest(self.pictures[i]) for i in positions.tolist()]
        if self.texts:
            return [text_hash(self.texts[i]) for i in positions.tolist()]
        return _row_hashes(self.vectors_at(positions))

    def position_of(self, name: str) -> int | None:
        if isinstance(self.names, RowNumbers):
            return self.names.position_of(name)
        return super().position_of(name)


@dataclass(kw_only=True)
class ArrayListing(RowListing):
    """Arrays one after another, never held in memory. ``vectors`` is the first."""

    names: RowNumbers
    arrays: list[np.ndarray]

    def vectors_at(self, positions: np.ndarray) -> np.ndarray:
        return np.concatenate(self._parts(positions))

    def hashes_at(self, positions: np.ndarray) -> list[str]:
        return [hash for part in self._parts(positions) for hash in _row_hashes(part)]

    def _parts(self, positions: np.ndarray) -> list[np.ndarray]:
        starts = self.names.starts
        arrays = np.searchsorted(starts, positions, side="right") - 1
        cuts = np.flatnonzero(np.diff(arrays)) + 1
        return [
            self.arrays[array][run - starts[array]]
            for array, run in zip(arrays[[0, *cuts]], np.split(positions, cuts), strict=True)
        ]


def list_arrays(arrays: dict[str, np.ndarray]) -> Listing:
    """``arrays`` are checked ones, by the prefix of their rows' names."""
    names = RowNumbers({prefix: len(array) for prefix, array in arrays.items()})
    parts = list(arrays.values())
    return ArrayListing(kind="vector", names=names, vectors=parts[0], arrays=parts)


def list_npy_files(files: Sequence[Path], in_folder: bool) -> Listing:
    arrays: dict[str, np.ndarray] = {}
    width = None
    for file in files:
        try:
            array = np.asarray(np.lib.format.open_memmap(file, mode="r"))
        except (ValueError, EOFError) as error:
            raise InputError(
                f"cannot read {file} ({error}): save a matrix of numbers with numpy.save"
            ) from error
        arrays[f"{file.stem}/" if in_folder else ""] = check_storable(array, file.name, width)
        width = array.shape[1]
    return list_arrays(arrays)


def list_table(table: "exchange.ItemTable", source: Source) -> Listing:
    """The listing of a table that has been read. Without items, its kind is None."""
    name = "the frame" if source.from_frames else Path(source.location).name
    details: dict[str, Any] = {
        "has_ids": table.ids is not None,
        "vectors": None if table.vectors is None else check_storable(table.vectors, name),
        "costs": None if table.costs is None else np.asarray(table.costs, dtype=float),
        "labels": {i: names for i, names in enumerate(table.labels or ()) if names is not None},
        "metadata": table.metadata,
        "columns": table.columns,
    }
    if table.paths is None:
        kind = "image" if table.files else "text" if table.texts else "vector"
        return RowListing(
            kind=kind if table.columns.has_items else None,
            names=table.ids or RowNumbers({"": len(table.rows)}),
            texts=table.texts,
            pictures=table.files,
            **details,
        )
    nothing = [None] * len(table.paths)
    costs = nothing if table.costs is None else _given(details["costs"])
    entries = [
        file_entry(path, source, id, segment)._replace(given_cost=cost)
        for path, id, segment, cost in zip(
            table.paths, table.ids or nothing, table.segments or nothing, costs, strict=True
        )
    ]
    first_rows: dict[str, int] = {}
    for entry, row in zip(entries, table.rows, strict=True):
        if first_rows.setdefault(entry.name, row) != row:
            raise InputError(
                f"{name}: rows {first_rows[entry.name]} and {row} both name {entry.name!r}: "
                "give each item one row"
            )
    return of_files(entries, **details)


def file_entry(
    path: str, source: Source, id: str | None = None, segment: Sequence[float] | None = None
) -> Entry:
    """The entry of a file that a table or a list names."""
    name = id or (segment_name(path, *segment) if segment else path)
    if source.from_frames and "://" not in path:
        path = Path(os.path.abspath(path)).as_posix()  # noqa: PTH100 (links keep their names)
    start, end = segment or (None, None)
    entry = Entry(name, media.kind_of(source.locate(path)) or "image", path, None, start, end)
    try:
        status = Path(source.locate(path)).stat()
    except (OSError, ValueError):  # Remote or missing: embedding will list it if it is unreadable.
        return entry
    return entry._replace(size=status.st_size, modified_ns=status.st_mtime_ns)


def check_files(entries: list[Entry], source: Source) -> None:
    """Refuse named files that cannot be embedded together, or at all."""
    first = source.locate(entries[0].path or "")
    if "://" not in first and all(entry.size is None for entry in entries):
        base = "the working folder" if source.from_frames else "the table's folder"
        raise InputError(
            f"none of the files exists, {first} for one: write paths in full, or relative to "
            f"{base}; if they are not the items, pass --text-column or --vector-column"
        )
    if len({media.handler_for(kind).modality for kind in {entry.kind for entry in entries}}) > 1:
        raise InputError("the table mixes text files with pictures: give each kind its own project")


def check_storable(vectors: Any, name: str, width: int | None = None) -> np.ndarray:
    """Check vectors that are to be stored in single precision."""
    vectors = check_vectors(vectors, name, width)
    if vectors.dtype.itemsize > 4:
        for rows in row_chunks(vectors):
            too_large = np.abs(vectors[rows]).max(axis=1) > np.finfo(np.float32).max
            if too_large.any():
                row = rows.start + int(too_large.argmax())
                raise InputError(f"row {row} of {name} is too large for float32: scale it down")
    return vectors


def _given(costs: np.ndarray) -> list[float | None]:
    return [None if math.isnan(cost) else cost for cost in costs.tolist()]


def _row_hashes(vectors: np.ndarray) -> list[str]:
    data, size = memoryview(vectors.tobytes()), vectors[0].nbytes
    return [xxh3_64_hexdigest(data[i : i + size]) for i in range(0, len(data), size)]


def _suffix(picture: bytes) -> str:
    """Readers go by a picture's first bytes, but other programs go by its name."""
    marks = {
        b"\x89PNG": ".png",
        b"GIF8": ".gif",
        b"RIFF": ".webp",
        b"II*\0": ".tif",
        b"MM\0*": ".tif",
    }
    return marks.get(picture[:4], ".jpg")
