"""What a source holds now, in one shape for folders, tables and arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from farsighted.project.records import LabelNames
from farsighted.project.store.items import Entry


@dataclass
class Listing:
    """``naming`` says where the entries' names come from; ``labels`` is keyed by position."""

    entries: Sequence[Entry]
    kind: Any  # "image", "video", "text" or "vector"
    naming: Literal["paths", "given", "positions"]
    vectors: np.ndarray | None = None
    labels: dict[int, LabelNames] = field(default_factory=dict)
    skipped: list[tuple[str, str]] = field(default_factory=list)

    @property
    def width(self) -> int | None:
        """The length of the vectors that came with the entries, if any did."""
        return None if self.vectors is None else int(self.vectors.shape[1])

    def vectors_at(self, positions: np.ndarray) -> np.ndarray:
        assert self.vectors is not None
        return self.vectors[positions]

    def position_of(self, name: str) -> int | None:
        return self._positions.get(name)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {entry.name: position for position, entry in enumerate(self.entries)}


def overall_kind(entries: Sequence[Entry]) -> Literal["image", "video", "text"]:
    """One word for entries that are all text, or a mixture of images and videos."""
    kinds = {entry.kind for entry in entries}
    return "video" if "video" in kinds else "image" if "image" in kinds else "text"
