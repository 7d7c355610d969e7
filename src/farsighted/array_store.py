"""Named arrays in a folder: saved atomically, checksummed, and loaded memory-mapped."""

import json
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from filelock import FileLock

from farsighted.errors import DamagedError

_MANIFEST = "manifest.json"
_SUFFIX = ".saved.npy"


def checksum(array: np.ndarray) -> str:
    """A fast hash of an array's bytes."""
    return xxhash.xxh3_64_hexdigest(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def save_arrays(folder: Path, arrays: Mapping[str, np.ndarray], facts: Mapping[str, Any]) -> None:
    """Replace the arrays saved in ``folder``. ``facts`` is any JSON to keep with them."""
    folder.mkdir(parents=True, exist_ok=True)
    # Fresh names leave the old files whole for any process that has them mapped.
    version = uuid.uuid4().hex[:8]
    files = {name: f"{name}.{version}{_SUFFIX}" for name in arrays}
    with FileLock(folder / "lock"):
        for name, array in arrays.items():
            np.save(folder / files[name], array, allow_pickle=False)
        contents = {name: [files[name], *_describe(array)] for name, array in arrays.items()}
        body = json.dumps({"facts": facts, "arrays": contents})
        draft = folder / f"{_MANIFEST}.part"
        draft.write_text(
            json.dumps({"body": body, "checksum": xxhash.xxh3_64_hexdigest(body.encode())})
        )
        draft.replace(folder / _MANIFEST)
        for old in folder.glob(f"*{_SUFFIX}"):
            if old.name not in files.values():
                with suppress(PermissionError):  # Windows keeps a file that is mapped.
                    old.unlink()


def load_arrays(folder: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Return read-only arrays and their facts, or raise `DamagedError`."""
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        if xxhash.xxh3_64_hexdigest(manifest["body"].encode()) != manifest["checksum"]:
            raise ValueError("the manifest fails its checksum")
        body = json.loads(manifest["body"])
        arrays = {}
        for name, (file, *expected) in body["arrays"].items():
            arrays[name] = np.asarray(np.lib.format.open_memmap(folder / file, mode="r"))
            if _describe(arrays[name]) != expected:
                raise ValueError(f"{file} fails its checksum")
    except Exception as error:  # A damaged header can fail in NumPy's parser in many ways.
        raise DamagedError(f"cannot load {folder} ({error}): build and save it again") from error
    return arrays, body["facts"]


def cached_arrays(
    folder: Path, stamp: list[Any], build: Callable[[], dict[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    """The arrays saved under this ``stamp`` (a JSON list), built again if stale or damaged."""
    with suppress(DamagedError):
        arrays, facts = load_arrays(folder)
        if facts["stamp"] == stamp:
            return arrays
    arrays = build()
    with suppress(OSError):  # A full or read-only disk makes the next call slower, no more.
        save_arrays(folder, arrays, {"stamp": stamp})
    return arrays


def _describe(array: np.ndarray) -> list[Any]:
    return [array.dtype.str, list(array.shape), checksum(array)]
