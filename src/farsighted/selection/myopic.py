"""Margin sampling: the myopic active baseline of Vijayanarasimhan, Jain and Grauman (2010)."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from farsighted.errors import InputError
from farsighted.models.interface import margins
from farsighted.models.trained import TrainedModel
from farsighted.pool.pool import Pool
from farsighted.selection.baselines import Random
from farsighted.selection.contract import Picks, Request, take_lowest
from farsighted.selection.shortlist import probe

if TYPE_CHECKING:
    from farsighted.search import HyperplaneIndex


class Myopic:
    """Take the items nearest a decision boundary, whatever they cost.

    Parameters
    ----------
    method : str or hash object, optional
        Look them up in a `HyperplaneIndex` of this kind ("partitions", "h-hash", "eh-hash" or
        "bilinear") instead of scoring every item, as in Jain, Vijayanarasimhan and Grauman
        (2010). The model must then be linear, and is a linear SVM unless you give another.
    **search : ``recall`` or ``candidates``, optional
        The index's budget for each search, unless ``select`` is given ``search_seconds``.
    """

    def __init__(self, method: Any = None, **search: Any) -> None:
        self.method, self.search = method, search

    @property
    def model(self) -> Any:
        if self.method is None:
            return "ridge"
        from sklearn.svm import LinearSVC

        return LinearSVC(C=10)

    def select(self, request: Request) -> Picks:
        if self.method is None:
            return take_lowest(request, *request.margins())
        if not request.pool.holds_vectors:
            raise InputError("a hyperplane index needs one dense matrix: use Myopic() alone")
        classifier = request.classifier
        if classifier is None or not request.labels.contrasting:  # Names give no hyperplane.
            return take_lowest(request, *request.margins())
        normals, offsets = _hyperplanes(classifier, request)
        if not len(normals):
            return Random().select(request)
        wanted = request.budget / request.costs[probe(request, 1000)].mean()
        seconds = request.search_seconds
        found = request.pool.keep(self._build_index).search(
            normals,
            offsets,
            k=min(len(request.pool), math.ceil(2 * wanted / len(normals)) + 10),
            exclude=~request.available,
            **({"seconds": seconds} if seconds else self.search),
        )[1]
        rows = np.unique(found)
        scores = classifier.score_rows(rows)
        return take_lowest(request, rows, margins(scores, request.labels.multilabel))

    def _build_index(self, pool: Pool) -> "HyperplaneIndex":
        from farsighted.search import HyperplaneIndex

        seed = pool.seed % 2**31
        index = HyperplaneIndex(method=self.method, random_state=seed, cluster=pool.cluster)
        return index.fit(pool.items)


def _hyperplanes(classifier: TrainedModel, request: Request) -> tuple[np.ndarray, np.ndarray]:
    """Each class's boundary, read off the scores of the origin and of the unit vectors."""
    items = request.pool.take(request.labels.rows[:20]).astype(float)
    corners = classifier.scores(np.eye(items.shape[1] + 1, items.shape[1]))
    normals, offsets = (corners[:-1] - corners[-1]).T, corners[-1]
    if not np.allclose(items @ normals.T + offsets, classifier.scores(items), atol=1e-2):
        raise InputError(
            "selecting through a hyperplane index needs a linear model: "
            "leave out model=, or give one such as LinearSVC()"
        )
    distinct = normals.any(axis=1)
    if len(normals) == 2 and not request.labels.multilabel:  # One boundary, seen from both sides.
        distinct[0] = False
    return normals[distinct], offsets[distinct]
