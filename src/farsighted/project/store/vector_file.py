"""A view's append-only file of vectors. The store says how much of it counts."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np

from farsighted.array_store import checksum
from farsighted.errors import DamagedError
from farsighted.project.store import Store
from farsighted.project.store.views import Block, FileLayout

_SPARSE = "sparse"
_BYTES_AT_ONCE = 1 << 23


class VectorFile:
    """The file of a view, by default the first, as the store describes it now.

    Appending takes the store's write lock. Any other change needs the project's adding lock.
    """

    def __init__(self, store: Store, view: str | None = None) -> None:
        self._store = store
        with store.transaction(write=False):
            first = next(iter(store.views.names()), "")
            self.view = view or first
            self._is_first = self.view == first
            self._layout = store.views.layouts().get(self.view)
            self._blocks = store.views.blocks(self.view)

    @property
    def name(self) -> str | None:
        return self._layout and self._layout.file

    @property
    def n_rows(self) -> int:
        return self._blocks[-1].span.stop if self._blocks else 0

    @property
    def fingerprint(self) -> str:
        """Stands for what `read` gives, without another pass over it."""
        shape = self._layout and self._layout[1:]
        return checksum(np.array([str(shape), *(block.checksum for block in self._blocks)]))

    def read(self) -> Any:
        """Every row, checked: a memory-mapped array, or a CSR matrix."""
        if self._damaged():
            raise DamagedError(f"the embeddings in {self._store.folder} fail their checksums")
        return self._matrix(self._blocks)

    def owners(self) -> np.ndarray:
        """The key of each row's item, or 0."""
        if not self._is_first:
            return np.frombuffer(b"".join(block.items or b"" for block in self._blocks), "<i8")
        owners = np.zeros(self.n_rows, dtype=np.int64)
        for page in self._store.items.placements(self.n_rows):
            keys, rows, *_ = zip(*page, strict=True)
            owners[list(rows)] = keys
        return owners

    @contextmanager
    def appending(self, vectors: Any, keys: np.ndarray | None = None) -> Iterator[range]:
        """Write rows, and commit them together with whatever the caller stores meanwhile.

        Any view but the first needs the ``keys`` of the rows' items.
        """
        self.widen_for(vectors)
        store = self._store
        with store.transaction():
            layout = store.views.layouts().get(self.view)
            if layout is None:
                layout = _new_layout(vectors.shape[1], _dtype_for(vectors))
                store.views.start_over(self.view, layout)
            block = self._write(layout, store.views.end(self.view), vectors, keys)
            store.views.save_blocks(self.view, [block])
            yield range(block.span.start, block.span.stop)
        self._layout = layout
        self._blocks.append(block)

    def widen_for(self, vectors: Any) -> None:
        """Rewrite a file of half precision if these need more. Never call it in a transaction."""
        if self._layout and (self._layout.dtype, _dtype_for(vectors)) == ("<f2", "<f4"):
            self._rewrite("<f4")

    def add(self, vectors: Any, keys: Sequence[int]) -> int:
        """Append to a view other than the first, which another process may be filling too."""
        store = self._store
        with store.transaction():
            if self.view not in store.views.names()[1:]:
                return 0
            self._blocks = store.views.blocks(self.view)
            unwanted = np.append(self.owners(), np.fromiter(store.items.removed_among(keys), int))
            new = np.flatnonzero(~np.isin(keys, unwanted))
            if len(new):
                with self.appending(vectors[new], np.asarray(keys)[new]):
                    pass
        return len(new)

    def forget(self, keys: Sequence[int]) -> None:
        """Take these items' rows from them, so that they are made again if need be."""
        if not len(keys):
            return
        store = self._store
        with store.transaction():
            store.views.mark_changed()
            if self._is_first:
                store.items.move_rows((None, key) for key in keys)
                return
            self._blocks = store.views.blocks(self.view)
            lost, owners = np.isin(self.owners(), keys), self.owners().copy()
            owners[lost] = 0
            touched = [block for block in self._blocks if lost[block.span].any()]
            store.views.save_blocks(self.view, [_owned(b, owners[b.span]) for b in touched])
            self._blocks = store.views.blocks(self.view)

    def make_first(self) -> None:
        """Hand this view's rows to the table of items, in place of the first view's."""
        store = self._store
        with store.transaction():
            first = VectorFile(store)
            first.forget(first.owners().tolist())
            store.items.move_rows((row, k) for row, k in enumerate(self.owners().tolist()) if k)
            store.views.save_blocks(self.view, [_owned(block, None) for block in self._blocks])

    def tidy(self, thorough: bool = False) -> int:
        """Drop damaged rows, and unused ones if they are many or this is to be ``thorough``.

        Returns how many items lost their row.
        """
        if self._layout is None:
            return 0
        if self._is_first:
            used = self._store.items.count_embedded()
        else:
            used = sum(block.used for block in self._blocks)
        if thorough or used < 0.9 * self.n_rows or self._damaged():
            return self._rewrite(self._layout.dtype)
        return 0

    def sort(self, keys: np.ndarray) -> None:
        """Put the rows in the order of the first view's ``keys``, if every item has one."""
        row_of = rows_in(self.owners(), keys)
        is_sorted = np.array_equal(row_of[keys > 0], np.flatnonzero(keys))
        if self._layout and not is_sorted and (row_of[keys > 0] >= 0).all():
            self._rewrite(self._layout.dtype, row_of.clip(min=0), keys)

    def _rewrite(
        self, dtype: str, rows: np.ndarray | None = None, keys: np.ndarray | None = None
    ) -> int:
        assert self._layout is not None
        store, owners, damaged = self._store, self.owners(), self._damaged()
        sound = np.ones(self.n_rows, dtype=bool)
        for block in damaged:
            sound[block.span] = False
        if rows is None or keys is None or damaged:
            rows = np.flatnonzero(sound & (owners > 0))
            keys = owners[rows]
        if dtype == _SPARSE:
            X = self._matrix([block for block in self._blocks if block not in damaged])
            rows = (np.cumsum(sound) - 1)[rows]
        else:
            X = self._matrix(self._blocks)
        layout, blocks, end = _new_layout(self._layout.width, dtype), [], (0, 0)
        step = max(1, _BYTES_AT_ONCE * self.n_rows // max(1, sum(b.size for b in self._blocks)))
        for start in range(0, len(rows), step):
            run = slice(start, start + step)
            block = self._write(layout, end, X[rows[run]], None if self._is_first else keys[run])
            blocks.append(block)
            end = block.span.stop, block.first_byte + block.size
        lost = owners[~sound & (owners > 0)].tolist()
        with store.transaction():
            if self._is_first:
                store.items.move_rows((None, key) for key in lost)
                store.items.move_rows(enumerate(keys.tolist()))
            # With no row left, the next vectors may have any width.
            store.views.start_over(self.view, layout if blocks else None)
            store.views.save_blocks(self.view, blocks)
        self._layout, self._blocks = layout if blocks else None, blocks
        delete_unused_files(store)
        return len(lost)

    def _write(
        self, layout: FileLayout, end: tuple[int, int], vectors: Any, keys: np.ndarray | None
    ) -> Block:
        if layout.dtype == _SPARSE:
            parts = (
                np.diff(vectors.indptr),
                vectors.indices,
                vectors.data.astype("<f4").view("<i4"),
            )
            data = np.concatenate(parts).astype("<i4")
        else:
            data = np.ascontiguousarray(vectors, dtype=layout.dtype)
        path = self._path(layout)
        path.touch()
        with path.open("r+b") as file:
            file.seek(end[1])
            file.write(data.data)
            file.flush()
            os.fsync(file.fileno())
        return _owned(Block(end[0], vectors.shape[0], end[1], data.nbytes, checksum(data)), keys)

    def _matrix(self, blocks: list[Block]) -> Any:
        """For a dense view, as many of the committed rows as the file still has."""
        if self._layout is None:
            return np.empty((0, 1), dtype=np.float32)
        data, (_, width, dtype) = self._bytes(), self._layout
        if dtype != _SPARSE:
            n_rows = min(self.n_rows, len(data) // (width * np.dtype(dtype).itemsize))
            if n_rows == 0:
                return np.empty((0, width), dtype=dtype)
            return np.memmap(self._path(self._layout), dtype, mode="r", shape=(n_rows, width))
        from scipy.sparse import csr_matrix

        parts: list[list[np.ndarray]] = [
            [np.zeros(1, "<i4")],
            [np.empty(0, "<i4")],
            [np.empty(0, "<i4")],
        ]
        for block in blocks:
            words = data[block.first_byte : block.first_byte + block.size].view("<i4")
            pieces = np.split(words, [block.rows, (len(words) + block.rows) // 2])
            for part, piece in zip(parts, pieces, strict=True):
                part.append(piece)
        lengths, columns, values = map(np.concatenate, parts)
        return csr_matrix(
            (values.view("<f4"), columns, np.cumsum(lengths)), shape=(len(lengths) - 1, width)
        )

    def _bytes(self) -> np.ndarray:
        path = self._layout and self._path(self._layout)
        if not path or not path.exists() or not path.stat().st_size:
            return np.empty(0, np.uint8)
        return np.asarray(np.memmap(path, np.uint8, mode="r"))

    def _damaged(self) -> list[Block]:
        data = self._bytes()
        return [
            block
            for block in self._blocks
            if checksum(data[block.first_byte : block.first_byte + block.size]) != block.checksum
        ]

    def _path(self, layout: FileLayout) -> Path:
        return self._store.folder / Path(layout.file).name


def vector_files(store: Store) -> list[VectorFile]:
    return [VectorFile(store, view) for view in store.views.names()]


def delete_unused_files(store: Store, must: bool = False) -> None:
    used = {layout.file for layout in store.views.layouts().values()}
    for file in store.folder.glob("vectors-*.bin"):
        if file.name not in used:
            # Windows keeps a file that is mapped.
            with nullcontext() if must else suppress(PermissionError):
                file.unlink()


def rows_in(owners: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each key's place among ``owners``, or -1."""
    row_of_key = np.full(max(owners.max(initial=0), keys.max(initial=0)) + 1, -1)
    row_of_key[owners] = np.arange(len(owners))
    row_of_key[0] = -1
    return row_of_key[keys]


def _owned(block: Block, keys: np.ndarray | None) -> Block:
    if keys is None:
        return block._replace(items=None, used=0)
    return block._replace(items=keys.astype("<i8").tobytes(), used=int(np.count_nonzero(keys)))


def _dtype_for(vectors: Any) -> str:
    if not isinstance(vectors, np.ndarray):
        return _SPARSE
    return "<f2" if vectors.dtype == np.float16 else "<f4"


def _new_layout(width: int, dtype: str) -> FileLayout:
    return FileLayout(f"vectors-{uuid.uuid4().hex[:8]}.bin", width, dtype)
