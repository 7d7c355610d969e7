"""Batches of embedded items, and the JSON in which they pass between processes."""

import base64
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from farsighted.media.items import Kind, Media
from farsighted.media.model_names import ModelSpec

if TYPE_CHECKING:
    import numpy as np


class Task(NamedTuple):
    """How to embed. With ``phrases``, the items are texts to put in the space of ``kind``."""

    kind: Kind
    models: Sequence[ModelSpec]
    encoding: str | None = None
    phrases: bool = False


class Embedded(NamedTuple):
    """Results for some of the items. All but ``failures`` have an entry or row for each success."""

    positions: "np.ndarray"
    vectors: tuple[Any, ...]  # For each model, float32 unit rows; for "words", sparse counts.
    costs: "np.ndarray"  # Starting estimates, in seconds.
    hashes: list[str]
    failures: list[tuple[int, str]]  # Position and reason.
    fingerprints: Sequence[bytes] = ()


def join_batches(batches: Sequence[Embedded]) -> Embedded:
    """One batch that holds them all, in order of position."""
    import numpy as np

    failures = sorted(failure for batch in batches for failure in batch.failures)
    filled = [batch for batch in batches if batch.hashes]
    if not filled:
        return failed_batch(failures)
    positions = np.concatenate([batch.positions for batch in filled])
    order = positions.argsort()
    hashes = [digest for batch in filled for digest in batch.hashes]
    fingerprints = [each for batch in filled for each in batch.fingerprints]
    views = zip(*(batch.vectors for batch in filled), strict=True)
    return Embedded(
        positions[order],
        tuple(_stack(view)[order] for view in views),
        np.concatenate([batch.costs for batch in filled])[order],
        [hashes[row] for row in order],
        failures,
        [fingerprints[row] for row in order] if fingerprints else [],
    )


def failed_batch(failures: list[tuple[int, str]]) -> Embedded:
    """A batch with no successes, and so no matrices."""
    import numpy as np

    return Embedded(np.empty(0, np.int64), (), np.empty(0), [], failures, [])


def request_to_json(task: Task, positions: list[int], items: Sequence[Media]) -> list[Any]:
    """Plain values that ask for the items at ``positions``."""
    chosen = (items[position] for position in positions)
    return [task, positions, [(i.kind, i.path, i.text, i.start, i.end) for i in chosen]]


def request_from_json(fields: list[Any]) -> tuple[Task, dict[int, Media]]:
    """The task, and its items by position."""
    (kind, models, *rest), positions, items = fields
    task = Task(kind, [ModelSpec(*model) for model in models], *rest)
    return task, {position: Media(*item) for position, item in zip(positions, items, strict=True)}


def batch_to_json(batch: Embedded) -> list[Any]:
    """Plain values that `batch_from_json` turns back exactly."""
    views = [
        [
            view.shape,
            *map(_to_text, (view.data, view.indices.astype("i4"), view.indptr.astype("i4"))),
        ]
        if hasattr(view, "indptr")
        else [view.shape, _to_text(view)]
        for view in batch.vectors
    ]
    prints = list(map(_to_text, batch.fingerprints))
    positions, costs = batch.positions.tolist(), batch.costs.tolist()
    return [positions, views, costs, batch.hashes, batch.failures, prints]


def batch_from_json(fields: list[Any]) -> Embedded:
    """Undo `batch_to_json`."""
    import numpy as np

    positions, views, costs, hashes, failures, prints = fields
    return Embedded(
        np.array(positions, np.int64),
        tuple(_matrix(*view) for view in views),
        np.array(costs),
        hashes,
        [(position, reason) for position, reason in failures],
        list(map(base64.b64decode, prints)),
    )


def _to_text(values: Any) -> str:
    return base64.b64encode(values).decode()


def _matrix(shape: list[int], data: str, *structure: str) -> Any:
    import numpy as np

    values = np.frombuffer(base64.b64decode(data), np.float32)
    if not structure:
        return values.reshape(shape)
    from scipy import sparse

    indices, pointers = (np.frombuffer(base64.b64decode(each), np.int32) for each in structure)
    return sparse.csr_matrix((values, indices, pointers), tuple(shape), copy=True)


def _stack(matrices: Sequence[Any]) -> Any:
    import numpy as np

    if isinstance(matrices[0], np.ndarray):
        return np.concatenate(matrices)
    from scipy import sparse

    return sparse.vstack(matrices, format="csr")
