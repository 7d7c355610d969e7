"""Support vector machines, one for each class against the rest."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from farsighted.errors import InputError
from farsighted.models.folds import cross_validated_scores
from farsighted.models.labels import Labels
from farsighted.pool.pool import Pool
from farsighted.pool.scaling import Gram
from farsighted.pool.views import take
from farsighted.similarity.kernels import GraphDeformed

MAX_TRAINING_ITEMS = 10_000
# A hundredth of LIBSVM's usual tolerance, since BBAL's objective multiplies each slip by C.
_TOLERANCE = 1e-5
_MAX_SOLVER_STEPS = 2_000_000


class Machines(NamedTuple):
    """SVMs that share their support vectors; ``duals`` has one signed column a machine."""

    kernel: Gram
    support: Any
    duals: np.ndarray
    intercepts: np.ndarray
    squared_norm: float  # |w|^2, summed over machines.

    def __call__(self, items: Any) -> np.ndarray:
        """Decision values, of shape (items, machines)."""
        return self.kernel(items, self.support) @ self.duals + self.intercepts


def train_machines(
    kernel: Gram, items: Any, positive: np.ndarray, penalties: np.ndarray
) -> Machines:
    """One SVM for each column of the mask ``positive``, with a penalty C for each item."""
    from sklearn import config_context
    from sklearn.svm import SVC

    if len(items) > MAX_TRAINING_ITEMS:
        raise InputError(
            f"an SVM trains on at most {MAX_TRAINING_ITEMS:,} items, not {len(items):,}: "
            "use the default strategy and model, or a smaller budget"
        )
    gram = np.ascontiguousarray(kernel(items, items), dtype=np.float64)
    duals = np.zeros(positive.shape)
    intercepts = np.where(positive[0], 1.0, -1.0)  # Kept by a machine that sees one side only.
    svc = SVC(kernel="precomputed", C=1, tol=_TOLERANCE, max_iter=_MAX_SOLVER_STEPS, random_state=0)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for machine in np.flatnonzero((positive != positive[0]).any(axis=0)):
            svc.fit(gram, positive[:, machine], sample_weight=penalties)
            duals[svc.support_, machine] = svc.dual_coef_[0]
            intercepts[machine] = svc.intercept_[0]
    used = np.union1d(np.flatnonzero(duals.any(axis=1)), [0])  # Kernels refuse an empty list.
    squared_norm = float(np.sum(duals * (gram @ duals)))
    return Machines(kernel, take(items, used), duals[used], intercepts, squared_norm)


def sides(labels: Labels) -> np.ndarray:
    """Each machine's positive rows. Two exclusive classes need one machine, for the second."""
    two = labels.members.shape[1] == 2 and not labels.multilabel
    return labels.members[:, 1:] if two else labels.members


def deformed_kernel(pool: Pool) -> Gram:
    """The pool's kernel, deformed by its neighbour graph. Ask through `Pool.keep`."""
    if isinstance(pool.kernel, GraphDeformed):
        return pool.kernel
    deformed = GraphDeformed()
    return deformed.deform(pool.kernel, pool.take(pool.sample(deformed.max_points)))


def check_penalty(penalty: float, name: str) -> float:
    if not 0 < penalty < np.inf:
        raise InputError(f"{name} must be a finite number above zero, not {penalty}")
    return float(penalty)


class SVM:
    """The model of Vijayanarasimhan, Jain and Grauman (2010), on the learner's kernel.

    Parameters
    ----------
    C : float, default=100
        The penalty on each labelled item's hinge loss.
    """

    def __init__(self, C: float = 100) -> None:
        self.C = check_penalty(C, "C")

    def train(self, pool: Pool, labels: Labels) -> "SVMScorer":
        items, penalties = pool.take(labels.rows), np.full(len(labels.rows), self.C)
        machines = train_machines(self._kernel(pool), items, sides(labels), penalties)
        return SVMScorer(machines, items, labels, penalties)

    def _kernel(self, pool: Pool) -> Gram:
        return pool.kernel


class DeformedSVM(SVM):
    """The semi-supervised SVM of Hoi, Jin, Zhu and Lyu (2009), on the graph-deformed kernel."""

    def _kernel(self, pool: Pool) -> Gram:
        return pool.keep(deformed_kernel)


@dataclass(frozen=True)
class SVMScorer:
    machines: Machines
    items: Any
    labels: Labels
    penalties: np.ndarray

    def scores(self, items: Any) -> np.ndarray:
        return self._by_class(self.machines(items))

    def held_out_scores(self, places: np.ndarray) -> np.ndarray:
        def score(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            seen = take(self.items, train), sides(self.labels)[train], self.penalties[train]
            machines = train_machines(self.machines.kernel, *seen)
            return self._by_class(machines(take(self.items, test)))

        return cross_validated_scores(self.labels.members, score, places)

    def _by_class(self, values: np.ndarray) -> np.ndarray:
        mirrored = values.shape[1] < len(self.labels.classes)
        return np.hstack([-values, values]) if mirrored else values
