"""Arguments packed for Ray, so that each large array travels once, or not at all."""

import io
import pickle
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
import ray
from ray import cloudpickle

from farsighted.array_store import checksum
from farsighted.cluster.mapped import MappedArray

_LARGE_BYTES = 1 << 20
_REMEMBERED = 8


class Payload(NamedTuple):
    """A value, less its large arrays: each is a `MappedArray` or a reference into Ray's store."""

    body: bytes
    arrays: list[Any]

    def unpack(self) -> Any:
        arrays = [a.open() if isinstance(a, MappedArray) else ray.get(a) for a in self.arrays]

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, place: int) -> np.ndarray:
                return arrays[place]

        return Unpickler(io.BytesIO(self.body)).load()


class Packer:
    """Packs values, reusing the last few arrays sent, such as a model's from call to call.

    ``is_shared`` says whether every worker sees a file.
    """

    def __init__(self, is_shared: Callable[[MappedArray], bool]) -> None:
        self._is_shared = is_shared
        self._recent: dict[Hashable, Any] = {}

    def pack(self, value: Any) -> Payload:
        arrays, stand_in = [], self._stand_in

        class Pickler(cloudpickle.CloudPickler):
            def persistent_id(self, part: Any) -> int | None:
                is_array = type(part) in (np.ndarray, np.memmap) and not part.dtype.hasobject
                if not is_array or part.nbytes < _LARGE_BYTES:
                    return None
                arrays.append(stand_in(part))
                return len(arrays) - 1

        body = io.BytesIO()
        Pickler(body, pickle.HIGHEST_PROTOCOL).dump(value)
        return Payload(body.getvalue(), arrays)

    def _stand_in(self, array: np.ndarray) -> Any:
        mapped = MappedArray.of(array)
        # Known by content, not identity: a caller may refill one buffer for each call.
        key = mapped or (array.shape, array.dtype, checksum(array))
        if (sent := self._recent.get(key)) is None:
            sent = mapped if mapped and self._is_shared(mapped) else ray.put(np.asarray(array))
        others = [entry for entry in self._recent.items() if entry[1] is not sent]
        self._recent = dict([*others, (key, sent)][-_REMEMBERED:])
        return sent
