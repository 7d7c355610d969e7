"""Honest accuracy, from random audit items that were predicted before they were taught."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

AUDIT_SHARE = 0.1
WORTHWHILE_GAIN = 0.01

_Z = 1.96
# An audit is stale once the model that it scored had under this share of today's labels.
_FRESH = 0.4
_CURVE_POINTS = 30
_FEWEST_FOR_TREND = 10
_CONVINCED = 0.75


class Audit(NamedTuple):
    """One scored item. Its classes are collections, so that several labels work alike.

    ``labelled`` is how many labels the model had, and ``spent`` the total spend, at the time.
    """

    predicted: Collection[Hashable]
    truth: Collection[Hashable]
    labelled: int
    spent: float


class Share(NamedTuple):
    """A proportion among so many ``audits``, with its 95% interval."""

    value: float
    low: float
    high: float
    audits: int


class Accuracy(NamedTuple):
    """How often today's model gets an unlabelled item exactly right, and where that is heading.

    ``curve`` pairs each spend with the estimate as it stood then. ``gain`` is the accuracy that
    doubling the labels is expected to add, and ``pays`` says whether that is at least a point.
    Both are None while the audits cannot tell.
    """

    overall: Share
    recall: dict[Hashable, Share]
    curve: list[tuple[float, Share]]
    gain: float | None
    pays: bool | None


def draw_audits(
    candidates: np.ndarray,
    costs: np.ndarray,
    budget: float,
    rng: np.random.Generator,
    share: float = AUDIT_SHARE,
) -> np.ndarray:
    """Random ``candidates`` that cost ``share`` of the budget on average, and never all of it.

    The number is fixed before the rows are drawn, so a dear item is as likely as a cheap one.
    It is rounded at random, so small budgets get their share too. ``rng`` must differ by call.
    Give the rows to ``select`` as ``exclude``: as ``pending``, the batch would shun their like,
    and they would be harder to predict than other items.
    """
    candidates = candidates[costs[candidates] <= budget]
    if not candidates.size:
        return candidates
    count = int(share * budget / costs[candidates].mean() + rng.random())
    drawn = rng.choice(candidates, min(count, len(candidates)), replace=False)
    return drawn[np.cumsum(costs[drawn]) <= budget]


def estimate_accuracy(audits: Sequence[Audit], labelled: int) -> Accuracy | None:
    """Sum up audits, oldest first, for a model with ``labelled`` labels. None if all are stale."""
    right = np.array([set(audit.predicted) == set(audit.truth) for audit in audits], dtype=bool)
    sizes = np.array([audit.labelled for audit in audits])
    fresh = sizes >= _FRESH * labelled
    if not fresh.any():
        return None
    found: Counter[Hashable] = Counter()
    present: Counter[Hashable] = Counter()
    for audit in compress(audits, fresh):
        present.update(set(audit.truth))
        found.update(set(audit.truth) & set(audit.predicted))
    gain, pays = _outlook(right, sizes, labelled)
    overall = _share(right[fresh])
    # Even fresh audits scored a slightly worse model, so today's may lie a little higher.
    doublings = float(np.log2((labelled + 1) / (sizes[fresh] + 1)).clip(0).mean())
    overall = overall._replace(high=min(1.0, overall.high + gain * doublings))
    curve = {}
    for end in np.unique(np.linspace(1, len(audits), _CURVE_POINTS).round().astype(int)):
        curve[audits[end - 1].spent] = _share(right[:end][sizes[:end] >= _FRESH * sizes[end - 1]])
    curve[audits[-1].spent] = overall
    recall = {name: _wilson(found[name], count) for name, count in present.items()}
    outlook = (gain, pays) if len(audits) >= _FEWEST_FOR_TREND else (None, None)
    return Accuracy(overall, recall, list(curve.items()), *outlook)


def _share(right: np.ndarray) -> Share:
    return _wilson(int(right.sum()), len(right))


def _wilson(hits: int, count: int) -> Share:
    """With the continuity correction, without which a handful of audits covers too seldom."""

    def bound(side: int) -> float:
        shifted = hits + side / 2
        if not 0 < shifted < count:
            return float(side > 0)
        reach = _Z * (shifted * (count - shifted) / count + _Z**2 / 4) ** 0.5
        return (shifted + _Z**2 / 2 + side * reach) / (count + _Z**2)

    return Share(hits / count, bound(-1), bound(1), count)


def _outlook(right: np.ndarray, sizes: np.ndarray, labelled: int) -> tuple[float, bool | None]:
    """Weigh learning curves ``error = floor + excess * (labels / labelled) ** -rate``.

    Recent audits alone are too few to show a slope. Old ones, where the curve is steep, bound it.
    """
    floor, excess, rate = np.meshgrid(
        np.linspace(0, 0.95, 40) ** 2 + 1e-3, np.geomspace(0.002, 0.6, 25), [0.3, 0.45, 0.7]
    )
    # Audits are pooled by half-doublings of the labels, which keeps the cost flat.
    steps = np.round(2 * np.log2((sizes + 1) / (labelled + 1)))
    evidence = np.zeros(floor.shape)
    for step in np.unique(steps):
        error = np.minimum(floor + excess * 2 ** (-rate * step / 2), 0.95)
        here = right[steps == step]
        evidence += here.sum() * np.log1p(-error) + (~here).sum() * np.log(error)
    belief = np.exp(evidence - evidence.max())
    belief /= belief.sum()
    gain = excess * (1 - 2**-rate)
    chance = belief[gain >= WORTHWHILE_GAIN].sum()
    pays = bool(chance > 0.5) if max(chance, 1 - chance) >= _CONVINCED else None
    return float((belief * gain).sum()), pays
