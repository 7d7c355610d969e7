"""The cheapest mix of correcting and auditing that is likely to prove a bound on the errors."""

from typing import NamedTuple

import numpy as np

from farsighted.quality.bounds import Draw, Evidence

_BINS = 48
_CLOCK_STEPS = 120
_TILTS = np.geomspace(0.25, 32, 8)
# A model's errors fall about as this power of its labels.
LEARNING_RATE = 0.15


class AuditPlan(NamedTuple):
    """Likely costs and labels still to come. ``tilt`` is for `audit_weights`."""

    correcting: float
    auditing: float
    items: float
    tilt: float

    @property
    def cost(self) -> float:
        return self.correcting + self.auditing


def audit_weights(chances: np.ndarray, costs: np.ndarray, tilt: float | np.ndarray) -> np.ndarray:
    """Close to the weights that gain most evidence for their cost; Neyman's, where large."""
    return 0.5 + np.sqrt(0.25 + np.maximum(tilt * chances / costs, 1e-3))


def cheapest_plan(
    chances: np.ndarray,
    costs: np.ndarray,
    allowed: float,
    evidence: Evidence,
    *,
    scale: float = 1.0,
    taught: int | None = None,
) -> AuditPlan | None:
    """Correct the likeliest errors for their cost, and audit the rest, until the bound is met.

    Parameters
    ----------
    chances, costs : each unlabelled item's chance of being an error, and its cost
    allowed : how many errors may be left
    evidence : what the audits so far come to
    scale : how many items each one stands for, if they are a sample
    taught : the model's labels so far, if corrections will teach it too

    Returns
    -------
    AuditPlan, or None if the items that nobody will label are already too many.
    """
    rejected = allowed + 1 - evidence.unknown
    if rejected <= 0:
        return None
    if not len(chances) or evidence.debt < rejected * evidence.clock:
        return AuditPlan(0.0, 0.0, 0.0, 1.0)
    order = np.argsort(-chances / costs)
    edges = np.unique(np.geomspace(1, len(order) + 1, 2 * _BINS).astype(int)) - 1
    edges = np.union1d(edges[::2], np.linspace(0, len(order), _BINS).astype(int))
    sizes = np.diff(edges)
    p, c = (np.add.reduceat(values[order], edges[:-1]) / sizes for values in (chances, costs))
    count, corrected = scale * sizes, scale * edges[:-1]

    def before(values: np.ndarray) -> np.ndarray:
        return np.cumsum(values * count) - values * count

    def onwards(values: np.ndarray) -> np.ndarray:
        return np.cumsum((values * count)[..., ::-1], axis=-1)[..., ::-1]

    # Axes: the tilt, how long the clock runs, and the first bin that is left to audits.
    tilts = _TILTS * costs.mean() * count.sum() / rejected
    weights = audit_weights(p, c, tilts[:, None, None])
    clock = np.geomspace(0.02 / rejected, min(30, 1000 / rejected), _CLOCK_STEPS)[:, None]
    drawn = -np.expm1(-weights * clock)
    # An error that is drawn costs its stake, and pays back the clock at which it is found.
    repaid = drawn * (evidence.clock + np.log1p(-1 / weights) + 1 / weights) - clock * (1 - drawn)
    kept = 1.0 if taught is None else (1 + corrected / max(taught, 1)) ** -LEARNING_RATE
    debt = evidence.debt - evidence.clock * before(p) - kept * onwards(p * repaid)
    auditing = np.where(debt < rejected * (evidence.clock + clock), onwards(c * drawn), np.inf)
    best = np.unravel_index(np.argmin(before(c) + auditing), auditing.shape)
    tilt, _, cut = best
    items = corrected[cut] + onwards(drawn)[best]
    cost = min(auditing[best], onwards(c)[cut])
    return AuditPlan(float(before(c)[cut]), float(cost), float(items), float(tilts[tilt]))


def draw_weighted(
    rows: np.ndarray,
    chances: np.ndarray,
    costs: np.ndarray,
    tilt: float,
    budget: float,
    rng: np.random.Generator,
) -> list[Draw]:
    """Audits from among ``rows`` that cost about ``budget``. The arrays are theirs.

    Every draw must be kept, affordable or not, or cheap items would be likelier than stated.
    """
    if not len(rows) or budget <= 0:
        return []
    weights = audit_weights(chances, costs, tilt)
    count = min(len(rows), max(1, round(budget / np.average(costs, weights=weights))))
    # Successive draws without replacement, by exponential keys (Efraimidis and Spirakis 2006).
    keys = rng.exponential(size=len(rows)) / weights
    first = np.argpartition(keys, count - 1)[:count]
    first = first[np.argsort(keys[first])]
    steps = 1 / (weights.sum() - np.cumsum(weights[first]) + weights[first])
    columns = rows[first], weights[first], steps
    return list(map(Draw, *(column.tolist() for column in columns)))
