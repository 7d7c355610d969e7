"""Hash tables over locality-sensitive keys (Indyk and Motwani 1998)."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from farsighted.errors import InputError
from farsighted.hashing.base import BitHash
from farsighted.hashing.lookups import Lookup
from farsighted.vectors import check_count

MOST_ENTRIES = 1 << 30
_LONGEST_KEY = 32


def table_sizes(n_items: int, near: float, far: float, failure: float = 0.05) -> tuple[int, int]:
    """The functions in a key, and the tables, that miss a near item with chance ``failure``.

    ``near`` and ``far`` are the probabilities that one function collides for a near item and for
    a far one.

    Examples
    --------
    >>> table_sizes(1_000_000, near=1 - 30 / 180, far=1 - 90 / 180)
    (20, 114)
    """
    if not (0 < far < near < 1 and 0 < failure < 1):
        raise InputError("the probabilities must have 0 < far < near < 1 and 0 < failure < 1")
    key = max(1, math.ceil(math.log(check_count(n_items, "n_items")) / -math.log(far)))
    return key, math.ceil(math.log(failure) / math.log1p(-(near**key)))


class HashTables(Lookup):
    """Offers the items that share the query's key in any table.

    An item whose bits each agree with probability p is found with probability
    ``1 - (1 - p^key_bits)^n_tables``.

    Parameters
    ----------
    hash : hash object, optional
        `RandomHyperplaneHash` by default. Its ``n_bits`` becomes ``key_bits * n_tables``.
    key_bits, n_tables : int, optional
        By default, what `table_sizes` gives for neighbours at 30 degrees among items at 90.
    """

    def __init__(
        self, hash: BitHash | None = None, key_bits: int | None = None, n_tables: int | None = None
    ) -> None:
        self.hash = hash
        self.key_bits = key_bits
        self.n_tables = n_tables

    def _plan(self, hash: BitHash) -> dict[str, Any]:
        key_bits, n_tables = table_sizes(self.n_items_, near=5 / 6, far=1 / 2)
        key_bits += key_bits % hash.bits_per_function
        self.key_bits_ = key_bits if self.key_bits is None else self.key_bits
        self.n_tables_ = n_tables if self.n_tables is None else self.n_tables
        check_count(self.key_bits_, "key_bits", most=_LONGEST_KEY)
        check_count(self.n_tables_, "n_tables", most=MOST_ENTRIES // 2 // self.n_items_)
        if self.key_bits_ % hash.bits_per_function:
            raise InputError("this hash makes bits in pairs, so key_bits must be even")
        return {"n_bits": self.key_bits_ * self.n_tables_}

    def _keys(self, bits: np.ndarray) -> np.ndarray:
        """Of shape (tables, items)."""
        places = 1 << np.arange(self.key_bits_, dtype=np.uint32)
        return (bits.reshape(len(bits), self.n_tables_, self.key_bits_) @ places).T

    def _arrange(self, bits: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
        keys = np.empty((self.n_tables_, self.n_items_), dtype=np.uint32)
        for some, chunk in zip(self.chunks(), bits, strict=True):
            keys[:, some] = self._keys(chunk)
        rows = np.empty(keys.shape, dtype=np.int32)
        for table, order in zip(keys, rows, strict=True):
            order[:] = np.argsort(table)
            table.sort()
        return {"keys": keys, "rows": rows}

    def _look_up(self, bits: np.ndarray, count: int | None) -> list[np.ndarray]:
        tables = list(zip(self.arrays_["keys"], self._keys(bits), strict=True))
        starts = np.column_stack([keys.searchsorted(asked, "left") for keys, asked in tables])
        stops = np.column_stack([keys.searchsorted(asked, "right") for keys, asked in tables])
        lines = []
        for buckets in zip(starts, stops, strict=True):
            met = [rows[a:b] for rows, a, b in zip(self.arrays_["rows"], *buckets, strict=True)]
            rows, meetings = np.unique(np.concatenate(met), return_counts=True)
            lines.append(rows[np.argsort(-meetings, kind="stable")])
        return lines
