"""An index's folder: a manifest, and one subfolder for each part, which never changes."""

import shutil
import uuid
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from farsighted.array_store import load_arrays, save_arrays
from farsighted.errors import DamagedError

_PART = "part-"
_NAME_DIGITS = 16


def new_part_name() -> str:
    return _PART + uuid.uuid4().hex[:_NAME_DIGITS]


def save_once(
    folder: Path, arrays: Callable[[], Mapping[str, np.ndarray]], facts: Mapping[str, Any]
) -> None:
    """Write a part, unless a sound copy is there already."""
    try:
        load_arrays(folder)
    except DamagedError:
        save_arrays(folder, arrays(), facts)


def remove_other_parts(folder: Path, names: Collection[str]) -> None:
    for part in folder.glob(_PART + "[0-9a-f]" * _NAME_DIGITS):
        if part.name not in names:
            shutil.rmtree(part, ignore_errors=True)  # Windows keeps mapped files until next time.
