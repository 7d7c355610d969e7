"""Arguments packed for Ray, so that each large array travels once, or not at all."""

import io
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import ray
from ray import cloudpickle

from farsighted.cluster.mapped import MappedArray

_LARGE_BYTES = 1 << 20


class Parcel(NamedTuple):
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
    """Packs the arguments of one job. ``is_shared`` says whether every worker sees a file."""

    def __init__(self, is_shared: Callable[[MappedArray], bool]) -> None:
        self._is_shared = is_shared
        # Each array is held beside its stand-in, so that no other can take its id.
        self._sent: dict[int, tuple[np.ndarray, Any]] = {}

    def pack(self, value: Any) -> Parcel:
        earlier, sent = self._sent, {}
        stand_in = self._stand_in

        class Pickler(cloudpickle.CloudPickler):
            def persistent_id(self, part: Any) -> int | None:
                if type(part) not in (np.ndarray, np.memmap) or part.dtype.hasobject:
                    return None
                if part.nbytes < _LARGE_BYTES:
                    return None
                if id(part) not in sent:
                    sent[id(part)] = earlier.get(id(part)) or (part, stand_in(part))
                return list(sent).index(id(part))

        body = io.BytesIO()
        Pickler(body, pickle.HIGHEST_PROTOCOL).dump(value)
        self._sent = sent
        return Parcel(body.getvalue(), [reference for _, reference in sent.values()])

    def _stand_in(self, array: np.ndarray) -> Any:
        mapped = MappedArray.of(array)
        return mapped if mapped and self._is_shared(mapped) else ray.put(np.asarray(array))
