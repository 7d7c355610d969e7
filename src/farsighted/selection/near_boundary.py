"""The items nearest a boundary, for methods whose memory is quadratic in their candidates."""

from typing import NamedTuple, Self

import numpy as np

from farsighted.errors import InputError
from farsighted.models.svm import Gram
from farsighted.selection.contract import Request

SHORTLIST = 2000


class NearBoundary(NamedTuple):
    """Shortlisted ``rows`` by ascending ``distances``, and the ``others`` in the same order."""

    rows: np.ndarray
    distances: np.ndarray  # |f| for two classes; for more, half the gap between the best two.
    others: np.ndarray
    gram: np.ndarray  # Of the shortlisted rows, followed by pending ones.

    @classmethod
    def of(cls, request: Request, kernel: Gram, size: int) -> Self:
        if size < 1:
            raise InputError(f"shortlist must be at least 1, not {size}")
        rows, margins = request.margins()
        order = np.argsort(margins, kind="stable")
        listed = order[:size]
        distances = margins[listed].astype(np.float64) / (1 if request.labels.multilabel else 2)
        items = request.pool.take(np.append(rows[listed], request.pending[:size]))
        gram = np.asarray(kernel(items, items), dtype=np.float64)
        return cls(rows[listed], distances, rows[order[size:]], gram)
