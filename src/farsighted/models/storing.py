"""A model's parts as JSON and plain arrays, so that nothing is ever unpickled.

The tags below and their classes' field names are stored in users' files, so they must not change.
"""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from farsighted.models.anchor_graph import Encoder, ViewGraph
from farsighted.models.calibration import Calibration, Unseen
from farsighted.models.expansion import Expansion, GraphScores
from farsighted.models.mixture import Mixture, Term
from farsighted.models.names import Guesses
from farsighted.models.predictor import Predictor
from farsighted.models.screen import Screen
from farsighted.pool.layout import Layout
from farsighted.pool.scaling import EmbeddingScaling, SparseScaling, TableScaling
from farsighted.pool.views import Views

_PARTS: dict[str, Any] = {
    "calibration": Calibration,
    "embedding-scaling": EmbeddingScaling,
    "encoder": Encoder,
    "expansion": Expansion,
    "graph": ViewGraph,
    "guesses": Guesses,
    "layout": Layout,
    "mixture": Mixture,
    "predictor": Predictor,
    "scores": GraphScores,
    "screen": Screen,
    "sparse-scaling": SparseScaling,
    "table-scaling": TableScaling,
    "term": Term,
    "unseen": Unseen,
}
_TAGS = {part: tag for tag, part in _PARTS.items()}
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": frozenset, "dict": dict, "views": Views}


def flatten(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """``value`` as JSON, with its arrays put in ``arrays``. Raises `TypeError` for other types."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiubU":
        arrays[name := str(len(arrays))] = value
        return {"array": name}
    if type(value) in _TAGS:
        parts = {part.name: flatten(getattr(value, part.name), arrays) for part in fields(value)}
        return {_TAGS[type(value)]: parts}
    for tag, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            entries = getattr(value, "views", value)
            entries = entries.items() if isinstance(entries, dict) else entries
            return {tag: [flatten(entry, arrays) for entry in entries]}
    raise TypeError(type(value).__name__)


def restore(flat: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """The value that `flatten` was given."""
    if not isinstance(flat, dict):
        return flat
    ((tag, content),) = flat.items()
    if tag == "array":
        return arrays[content]
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](restore(entry, arrays) for entry in content)
    return _PARTS[tag](**{name: restore(part, arrays) for name, part in content.items()})
