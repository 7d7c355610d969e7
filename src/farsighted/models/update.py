"""Adding a few labels to a trained model, by conditioning its Gaussian process on them.

In a large pool, training in full for each batch would take most of a round. So the kernel and
the centres come from the labels up to the last round number, and the later ones are added exactly.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from farsighted.models import constants as c
from farsighted.models.anchor_graph import SPARSE
from farsighted.models.expansion import Expansion, fold_sparse
from farsighted.models.labels import Labels
from farsighted.models.mixture import Mixture
from farsighted.models.ridge import MAX_CENTRES, invert
from farsighted.pool.views import Views


def early_labels(labels: Labels) -> np.ndarray:
    """A mask of the labels to train on in full. It stays the same while a few more are taught."""
    count = len(labels.rows)
    if labels.turns is None:
        return np.ones(count, dtype=bool)
    cut = count - count % (c.UPDATE_STEP if count < MAX_CENTRES else 2 * c.UPDATE_STEP)
    earlier, later = np.split(labels.members[np.argsort(labels.turns)], [cut])
    # A class that is small, or has grown much, changes the kernel, the ridges and the centres.
    sizes = earlier.sum(axis=0) + np.vstack([np.zeros_like(earlier[:1]), later]).cumsum(axis=0)
    added = 1 + np.flatnonzero((later & (sizes[1:] <= c.UPDATE_RARE)).any(axis=1)).max(initial=-1)
    while (grown := (sizes[added:] > c.UPDATE_GROWTH * sizes[added]).any(axis=1)).any():
        added += grown.argmax()
    return labels.turns < cut + added


class Posterior(NamedTuple):
    """What an `Expansion` leaves out, and adding labels to it needs.

    ``root`` is `Ridge.root`. Scores are ``scale`` times membership, plus ``shift``.
    """

    kernel: Mixture
    words: dict[str, tuple]  # The centres' sparse views, as the parts of a CSR matrix.
    root: np.ndarray
    is_sampled: bool
    scale: np.ndarray
    shift: np.ndarray

    def update(
        self, old: Expansion, points: Views, members: np.ndarray, sizes: np.ndarray
    ) -> tuple[Expansion, np.ndarray]:
        """The expansion that also knows these labels, and their leave-one-out scores.

        See Rasmussen and Williams (2006), sections 2.2 and 8.3.1. ``sizes`` is `class_sizes`.
        """
        centres = Views(old.centres.views | self._sparse_centres())
        targets = members * self.scale + self.shift
        whitened = self.kernel(points, centres) @ self.root.T
        covariance = whitened @ whitened.T
        if not self.is_sampled:
            covariance = self.kernel(points, points) - covariance
        covariance[np.diag_indices(len(points))] += self.kernel.noise * sizes**c.BALANCE
        inverse = invert(covariance)
        own = (inverse @ (targets - old(points)[:, :-1])).astype(np.float32)
        change = self.root.T @ (whitened.T @ own)
        if self.is_sampled:
            weights = old.weights + change
        else:
            weights = np.vstack([old.weights - change, own])
            centres = Views.concatenate([centres, points])
        new = replace(
            old,
            centres=Views({key: centres.views[key] for key in old.centres.views}),
            weights=weights,
            sparse=fold_sparse(self.kernel, centres, weights),
        )
        return new, (targets - own / inverse.diagonal()[:, None]).astype(np.float32)

    def _sparse_centres(self) -> dict[tuple[str, str], Any]:
        if not self.words:
            return {}
        from scipy.sparse import csr_array

        return {(view, SPARSE): csr_array(*parts) for view, parts in self.words.items()}


def sparse_parts(kernel: Mixture, centres: Views) -> dict[str, tuple]:
    """`Posterior.words`."""
    views = {t.view: centres.views[t.view, SPARSE] for t in kernel.terms if t.kind == SPARSE}
    return {view: ((m.data, m.indices, m.indptr), m.shape) for view, m in views.items()}
