"""Batches of embedded items, and the JSON in which they pass between processes."""

import base64
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import numpy as np


class Embedded(NamedTuple):
    """Results for some of the items. The first four fields have one entry for each success."""

    positions: "np.ndarray"
    vectors: "np.ndarray"  # float32 rows of length one
    costs: "np.ndarray"  # starting estimates, in seconds
    hashes: list[str]
    failures: list[tuple[int, str]]  # position and reason


def join_batches(batches: Sequence[Embedded]) -> Embedded:
    """One batch that holds them all."""
    import numpy as np

    failures = [failure for batch in batches for failure in batch.failures]
    filled = [batch for batch in batches if batch.hashes]
    if not filled:
        return failed_batch(failures)
    return Embedded(
        np.concatenate([batch.positions for batch in filled]),
        np.concatenate([batch.vectors for batch in filled]),
        np.concatenate([batch.costs for batch in filled]),
        [digest for batch in filled for digest in batch.hashes],
        failures,
    )


def failed_batch(failures: list[tuple[int, str]]) -> Embedded:
    """A batch with no successes."""
    import numpy as np

    return Embedded(np.empty(0, np.int64), np.empty((0, 0), np.float32), np.empty(0), [], failures)


def batch_to_json(batch: Embedded) -> list[Any]:
    """Plain values that `batch_from_json` turns back exactly."""
    vectors = base64.b64encode(batch.vectors.tobytes()).decode()
    return [batch.positions.tolist(), vectors, batch.costs.tolist(), batch.hashes, batch.failures]


def batch_from_json(fields: list[Any]) -> Embedded:
    """Undo `batch_to_json`."""
    import numpy as np

    positions, vectors, costs, hashes, failures = fields
    failures = [(position, reason) for position, reason in failures]
    if not positions:
        return failed_batch(failures)
    rows = np.frombuffer(base64.b64decode(vectors), np.float32).reshape(len(positions), -1)
    return Embedded(np.array(positions, np.int64), rows, np.array(costs), hashes, failures)
