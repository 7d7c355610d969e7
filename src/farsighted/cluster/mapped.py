"""Naming a memory-mapped array, so that another machine can map the same file."""

import mmap
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from farsighted.array_store import checksum

_SAMPLED_VALUES = 256


class MappedArray(NamedTuple):
    """Where an array lies in its file, and enough to tell that a path leads to that file."""

    path: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype
    modified: int
    sample: str

    @classmethod
    def of(cls, array: np.ndarray) -> Self | None:
        """None unless the array is a view of a file that still exists."""
        whole: Any = array
        while isinstance(whole, np.ndarray) and not isinstance(whole.base, mmap.mmap):
            whole = whole.base
        # Changes to a copy-on-write map are not in its file.
        if not isinstance(whole, np.memmap) or whole.filename is None or whole.mode == "c":
            return None
        try:
            modified = Path(whole.filename).stat().st_mtime_ns
        except OSError:
            return None
        offset = whole.offset + array.ctypes.data - whole.ctypes.data
        layout = array.shape, array.strides, array.dtype
        return cls(str(whole.filename), offset, *layout, modified, _sample(array))

    def open(self) -> np.ndarray:
        """The array, read-only."""
        contents = np.memmap(self.path, mode="r")
        return np.ndarray(self.shape, self.dtype, contents, self.offset, self.strides)

    def is_here(self) -> bool:
        """Whether this machine sees the same file at that path."""
        try:
            unchanged = Path(self.path).stat().st_mtime_ns == self.modified
            return unchanged and _sample(self.open()) == self.sample
        except (OSError, TypeError, ValueError):  # Missing, or too short.
            return False


def _sample(array: np.ndarray) -> str:
    return checksum(array.flat[np.linspace(0, array.size - 1, _SAMPLED_VALUES).astype(np.int64)])
