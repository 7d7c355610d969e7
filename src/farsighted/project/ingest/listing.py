"""What a source holds now, in one shape for folders, tables, frames and arrays."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from farsighted.project.records import LabelNames
from farsighted.project.store.items import Entry

if TYPE_CHECKING:
    from farsighted.exchange import ItemColumns

ENTRIES_AT_ONCE = 50_000


@dataclass(kw_only=True)
class Listing:
    """Entries by position. ``has_ids`` says that the user named them.

    ``files`` holds the entries if they are files, which must be read to be told apart. Other
    listings make their entries on demand, each with the hash of its content.
    """

    kind: Any  # A kind of media, or "vector".
    names: Sequence[str]
    has_ids: bool = False
    files: list[Entry] | None = None
    vectors: np.ndarray | None = None
    costs: np.ndarray | None = None  # NaN where none was given
    labels: dict[int, LabelNames] = field(default_factory=dict)
    metadata: dict[str, list] = field(default_factory=dict)
    columns: ItemColumns | None = None
    pictures: list[bytes] | None = None  # Held in the table itself, so the project keeps a copy.
    skipped: list[tuple[str, str]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def width(self) -> int | None:
        """The length of the vectors that came with the entries, if any did."""
        return None if self.vectors is None else int(self.vectors.shape[1])

    def entries_at(self, positions: np.ndarray) -> list[Entry]:
        assert self.files is not None
        return [self.files[position] for position in positions.tolist()]

    def vectors_at(self, positions: np.ndarray) -> np.ndarray:
        assert self.vectors is not None
        return self.vectors[positions]

    def write_pictures(self, positions: np.ndarray, folder: Path) -> None:
        """Write the pictures that the table holds, under the paths that their entries give."""
        assert self.pictures is not None
        folder.mkdir(exist_ok=True)
        for position, entry in zip(positions.tolist(), self.entries_at(positions), strict=True):
            with (folder / str(entry.path)).open("wb") as file:
                file.write(self.pictures[position])
                file.flush()
                os.fsync(file.fileno())

    def position_of(self, name: str) -> int | None:
        return self._positions.get(name)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}


def of_files(entries: list[Entry], **details: Any) -> Listing:
    kinds = {entry.kind for entry in entries}
    kind = "video" if "video" in kinds else next(iter(kinds), "image")
    return Listing(kind=kind, names=[entry.name for entry in entries], files=entries, **details)


def in_runs(values: np.ndarray) -> Iterator[np.ndarray]:
    """Pieces small enough to hold as Python objects."""
    return (values[i : i + ENTRIES_AT_ONCE] for i in range(0, len(values), ENTRIES_AT_ONCE))


def segment_name(path: str, start: float, end: float) -> str:
    return f"{path}#t=" + ",".join(f"{t:.3f}".rstrip("0").rstrip(".") for t in (start, end))
