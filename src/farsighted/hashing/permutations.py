"""Nearest codes by binary search in lists sorted under random bit orders (Charikar 2002)."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from farsighted.errors import InputError
from farsighted.hashing.base import BitHash
from farsighted.hashing.lookups import Lookup, pack
from farsighted.hashing.tables import MOST_ENTRIES
from farsighted.vectors import check_count

_BITS_AT_ONCE = 1 << 24


class SortedPermutations(Lookup):
    """Offers the codes on either side of the query's place in each sorted list.

    With ``2 N^(1/(1 + epsilon))`` lists for N items, one of those is probably within
    ``1 + epsilon`` times the least Hamming distance. Asking for more candidates widens the window.

    Parameters
    ----------
    hash : hash object, optional
        `RandomHyperplaneHash` by default.
    epsilon : float, default=1.0
    max_permutations : int, optional
        A cap on the lists, which take four bytes an item each. It forgoes the guarantee.
    random_state : int, RandomState or None, default=0
    """

    def __init__(
        self,
        hash: BitHash | None = None,
        epsilon: float = 1.0,
        max_permutations: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.hash = hash
        self.epsilon = epsilon
        self.max_permutations = max_permutations
        self.random_state = random_state

    def _plan(self, hash: BitHash) -> dict[str, Any]:
        if not self.epsilon > 0:
            raise InputError(f"epsilon must be above zero, not {self.epsilon!r}")
        lists = math.ceil(2 * self.n_items_ ** (1 / (1 + self.epsilon)))
        if self.max_permutations is not None:
            lists = min(lists, check_count(self.max_permutations, "max_permutations"))
        if lists * self.n_items_ > MOST_ENTRIES:
            raise InputError(
                f"{lists} sorted lists of {self.n_items_} items would take over 4 GiB: "
                "raise epsilon or set max_permutations"
            )
        self.n_permutations_ = lists
        return {}

    def _arrange(self, bits: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
        codes = np.concatenate([pack(chunk) for chunk in bits])
        random = check_random_state(self.random_state)
        functions = np.arange(self.hash_.n_bits).reshape(-1, self.hash_.bits_per_function)
        shuffles = (random.permutation(functions) for _ in range(self.n_permutations_))
        orders = np.array([shuffle.ravel() for shuffle in shuffles])
        rows = np.empty((len(orders), len(codes)), dtype=np.int32)
        for order, line in zip(orders, rows, strict=True):
            keys = [_keys(np.unpackbits(codes[some], 1).take(order, 1)) for some in self.chunks()]
            line[:] = np.argsort(np.concatenate(keys))
        return {"codes": codes, "orders": orders, "rows": rows}

    def _look_up(self, bits: np.ndarray, count: int | None) -> list[np.ndarray]:
        rows = self.arrays_["rows"]
        # Lists overlap, so the window is wider than the count alone would need.
        window = 1 if count is None else min(-(-2 * count // len(rows)), self.n_items_)
        if count == self.n_items_:
            return [rows[0]] * len(bits)
        offsets = np.column_stack([np.arange(window), -1 - np.arange(window)]).reshape(-1, 1)
        step, lines = max(1, _BITS_AT_ONCE // self.arrays_["orders"].size), []
        for start in range(0, len(bits), step):
            for places in self._places(bits[start : start + step]):
                around = (places + offsets).clip(0, self.n_items_ - 1)
                met = rows[np.arange(len(rows)), around].ravel()
                lines.append(met[np.sort(np.unique(met, return_index=True)[1])])
        return lines

    def _places(self, bits: np.ndarray) -> np.ndarray:
        """Where each query belongs in each list, by one binary search over all of them."""
        codes, orders, rows = (self.arrays_[name] for name in ("codes", "orders", "rows"))
        lists = np.arange(len(rows))
        wanted = _keys(bits[:, orders])
        in_order = (orders + lists[:, None] * 8 * codes.shape[1]).ravel()
        low = np.zeros(wanted.shape, dtype=np.int64)
        for step in 2 ** np.arange(self.n_items_.bit_length())[::-1]:
            probe = np.minimum(low + step, self.n_items_)
            stored = np.unpackbits(codes[rows[lists, probe - 1]].reshape(len(bits), -1), axis=1)
            permuted = stored.take(in_order, axis=1).reshape(len(bits), *orders.shape)
            low = np.where(_keys(permuted) < wanted, probe, low)
        return low


def _keys(bits: np.ndarray) -> np.ndarray:
    """Byte strings that sort as the bits on the last axis do."""
    packed = np.ascontiguousarray(np.packbits(bits, axis=-1))
    return packed.view(f"S{packed.shape[-1]}")[..., 0]
