"""Listing a .npy file, or a folder of them, without holding its rows in memory."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from farsighted.errors import InputError
from farsighted.project.ingest.listing import Listing
from farsighted.project.store.items import Entry
from farsighted.vectors import check_vectors, row_chunks


class ArrayListing(Listing):
    """An item's name is its row number, after the file's name when there are several files."""

    def __init__(self, files: Sequence[Path], in_folder: bool) -> None:
        self._arrays = [_open(files[0])]
        self._arrays += [_open(file, self.width) for file in files[1:]]
        self._prefixes = [f"{file.stem}/" if in_folder else "" for file in files]
        self._file_numbers = {prefix: number for number, prefix in enumerate(self._prefixes)}
        self._starts = [0, *accumulate(map(len, self._arrays))]
        super().__init__(_Rows(self), "vector", "positions")

    @property
    def width(self) -> int:
        return int(self._arrays[0].shape[1])

    def __len__(self) -> int:
        return self._starts[-1]

    def entry_at(self, position: int) -> Entry:
        file = bisect_right(self._starts, position) - 1
        row = position - self._starts[file]
        content = xxh3_64_hexdigest(self._arrays[file][row].tobytes())
        return Entry(f"{self._prefixes[file]}{row}", hash=content)

    def vectors_at(self, positions: np.ndarray) -> np.ndarray:
        files = np.searchsorted(self._starts, positions, side="right") - 1
        vectors = np.empty((len(positions), self.width), dtype=np.result_type(*self._arrays))
        for file in np.unique(files):
            here = files == file
            vectors[here] = self._arrays[file][positions[here] - self._starts[file]]
        return vectors

    def position_of(self, name: str) -> int | None:
        folder, slash, row = name.rpartition("/")
        file = self._file_numbers.get(folder + slash)
        if file is None or not row.isdecimal() or int(row) >= len(self._arrays[file]):
            return None
        return self._starts[file] + int(row)


class _Rows(Sequence[Entry]):
    def __init__(self, listing: ArrayListing) -> None:
        self._listing = listing

    def __len__(self) -> int:
        return len(self._listing)

    def __getitem__(self, position: Any) -> Any:
        return self._listing.entry_at(position)


def check_storable(vectors: np.ndarray, name: str, width: int | None = None) -> np.ndarray:
    """Check vectors that are to be stored in single precision."""
    vectors = check_vectors(vectors, name, width)
    if vectors.dtype.itemsize > 4:
        for rows in row_chunks(vectors):
            too_large = np.abs(vectors[rows]).max(axis=1) > np.finfo(np.float32).max
            if too_large.any():
                row = rows.start + int(too_large.argmax())
                raise InputError(f"row {row} of {name} is too large for float32: scale it down")
    return vectors


def _open(file: Path, width: int | None = None) -> np.ndarray:
    try:
        array = np.asarray(np.lib.format.open_memmap(file, mode="r"))
    except (ValueError, EOFError) as error:
        raise InputError(
            f"cannot read {file} ({error}): save a matrix of numbers with numpy.save"
        ) from error
    return check_storable(array, file.name, width)
