"""The append-only file of embeddings. The store says how much of it counts."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from farsighted.array_store import checksum
from farsighted.errors import DamagedError
from farsighted.project.store import Store
from farsighted.project.store.blocks import Block
from farsighted.vectors import row_chunks


class VectorFile:
    """The file as the store describes it now. Writers must hold the project's adding lock."""

    def __init__(self, store: Store) -> None:
        self._store = store
        with store.transaction(write=False):
            self._layout = store.setting("vectors")
            self._blocks = store.blocks.all()

    @property
    def width(self) -> int | None:
        return self._layout["width"] if self._layout else None

    @property
    def name(self) -> str | None:
        return self._layout["file"] if self._layout else None

    @property
    def n_rows(self) -> int:
        return self._blocks[-1].span.stop if self._blocks else 0

    def read(self) -> np.ndarray:
        """Every row, memory-mapped and checked."""
        X = self._map()
        if self._damaged(X):
            raise DamagedError(f"the embeddings in {self._store.folder} fail their checksums")
        return X

    @contextmanager
    def appending(self, vectors: np.ndarray) -> Iterator[range]:
        """Write rows, and commit them together with whatever the caller stores meanwhile."""
        dtype = "<f2" if vectors.dtype == np.float16 else "<f4"
        if not self._layout:
            self._layout = _new_layout(vectors.shape[1], dtype)
            self._store.set(vectors=self._layout)
        elif np.dtype(dtype).itemsize > np.dtype(self._layout["dtype"]).itemsize:
            self._rewrite(dtype)
        block = self._write(self._layout, self.n_rows, vectors)
        with self._store.transaction():
            self._store.blocks.append([block])
            yield range(block.span.start, block.span.stop)
        self._blocks.append(block)

    def tidy(self) -> int:
        """Drop damaged rows, and unused ones if many. Returns how many items lost their row."""
        unused = self.n_rows - self._store.items.count_embedded()
        if unused > 0.1 * self.n_rows or self._damaged(self._map()):
            return self._rewrite(self._layout["dtype"])
        return 0

    def _rewrite(self, dtype: str) -> int:
        X, store = self._map(), self._store
        owners = np.zeros(self.n_rows, dtype=np.int64)
        for page in store.items.placements(self.n_rows):
            keys, rows, *_ = zip(*page, strict=True)
            owners[list(rows)] = keys
        sound = np.ones(self.n_rows, dtype=bool)
        for block in self._damaged(X):
            sound[block.span] = False
        kept, lost = np.flatnonzero(sound & (owners > 0)), owners[~sound & (owners > 0)]
        layout = _new_layout(self._layout["width"], dtype)
        blocks = [
            self._write(layout, run.start, X[kept[run]]) for run in row_chunks(X[: len(kept)])
        ]
        with store.transaction():
            store.items.move_rows((None, key) for key in lost.tolist())
            store.items.move_rows(enumerate(owners[kept].tolist()))
            store.blocks.clear()
            store.blocks.append(blocks)
            store.set(vectors=layout)
        self._layout, self._blocks = layout, blocks
        for old in store.folder.glob("vectors-*.bin"):
            if old.name != self.name:
                with suppress(PermissionError):  # Windows keeps a file that is mapped.
                    old.unlink()
        return len(lost)

    def _write(self, layout: dict, first_row: int, vectors: np.ndarray) -> Block:
        vectors = np.ascontiguousarray(vectors, dtype=layout["dtype"])
        path = self._path(layout)
        path.touch()
        with path.open("r+b") as file:
            file.seek(first_row * vectors[0].nbytes)
            file.write(vectors.data)
            file.flush()
            os.fsync(file.fileno())
        return Block(first_row, len(vectors), checksum(vectors))

    def _map(self) -> np.ndarray:
        """As many of the committed rows as the file still has."""
        if not self._layout:
            return np.empty((0, 1), dtype=np.float32)
        path, width = self._path(self._layout), self._layout["width"]
        dtype = np.dtype(self._layout["dtype"])
        size = path.stat().st_size if path.exists() else 0
        n_rows = min(self.n_rows, size // (width * dtype.itemsize))
        if n_rows == 0:
            return np.empty((0, width), dtype=dtype)
        return np.memmap(path, dtype=dtype, mode="r", shape=(n_rows, width))

    def _damaged(self, X: np.ndarray) -> list[Block]:
        return [block for block in self._blocks if checksum(X[block.span]) != block.checksum]

    def _path(self, layout: dict) -> Path:
        return self._store.folder / Path(layout["file"]).name


def _new_layout(width: int, dtype: str) -> dict:
    return {"file": f"vectors-{uuid.uuid4().hex[:8]}.bin", "width": width, "dtype": dtype}
