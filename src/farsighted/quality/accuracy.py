"""The model's accuracy on unlabelled items, from uniform audits predicted before being taught.

Nothing here needs NumPy, so that `status` can work the figures out afresh each time.
"""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from itertools import product
from statistics import fmean
from typing import NamedTuple

from farsighted.quality.bounds import CONFIDENCE

AUDIT_SHARE = 0.1
WORTHWHILE_GAIN = 0.01

_Z = 1.96
# An audit is stale once the model that it scored had under this share of today's labels,
_FRESH = 0.4
# or once this share of the unlabelled items came after it was drawn.
_MOST_UNSEEN = 0.1
_CURVE_POINTS = 30
_FEWEST_FOR_TREND = 10
# Advice to go on takes less certainty than advice to stop, since the next look can correct it.
_LIKELY = 0.75
# Learning curves ``error = floor + excess * (labels / today's labels) ** -rate``.
_CURVES = list(
    product(
        [(step / 25) ** 2 + 1e-3 for step in range(24)],
        [0.005 * 1.35**step for step in range(17)],
        [0.3, 0.45, 0.7],
    )
)


class Audit(NamedTuple):
    """One item drawn at random. Its classes are collections, so that several labels work alike.

    ``truth`` is None if nobody labelled it. ``labelled`` is how many labels the model had, and
    ``spent`` the total spend, at the time. ``unseen`` is the share of today's unlabelled items
    that could not have been drawn.
    """

    predicted: Collection[Hashable]
    truth: Collection[Hashable] | None
    labelled: int
    spent: float
    unseen: float = 0.0

    @property
    def is_right(self) -> bool:
        return self.truth is not None and set(self.predicted) == set(self.truth)

    def is_fresh(self, labelled: int) -> bool:
        return self.labelled >= _FRESH * labelled and self.unseen <= _MOST_UNSEEN


class Share(NamedTuple):
    """A proportion among so many answered ``audits``, with its 95% interval."""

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
    unanswered: int
    recall: dict[Hashable, Share]
    curve: list[tuple[float, Share]]
    gain: float | None
    pays: bool | None


def estimate_accuracy(
    audits: Sequence[Audit], labelled: int, unlabelled: float = math.inf
) -> Accuracy | None:
    """Sum up audits, oldest first, for a model with ``labelled`` labels.

    An audit with no answer counts as wrong at the low end of each interval, and as right at the
    high end (Manski's bounds), since people skip what is hard.

    Returns
    -------
    Accuracy, or None if no answered audit is fresh.
    """
    fresh = [audit for audit in audits if audit.is_fresh(labelled)]
    answered = [audit for audit in fresh if audit.truth is not None]
    if not answered or unlabelled < 1:
        return None
    unanswered = len(fresh) - len(answered)
    trend = [a for a in audits if a.truth is not None and a.unseen <= _MOST_UNSEEN]
    gain, chance = _outlook(trend, labelled)
    # The audits scored a slightly worse model, on a pool from which labels have since taken
    # items that may all have been right or all wrong, and to which others may have come.
    learned = gain * fmean(max(0, math.log2((labelled + 1) / (a.labelled + 1))) for a in fresh)
    taken = fmean(max(0, labelled - audit.labelled) for audit in fresh) / unlabelled
    unseen = fmean(audit.unseen for audit in fresh)

    def today(share: Share) -> Share:
        low = (share.low - taken * (1 - share.low)) * (1 - unseen)
        high = share.high * (1 + taken) + learned + unseen
        return share._replace(low=max(0.0, low), high=min(1.0, high))

    overall = today(_share(fresh))
    present = Counter(name for audit in answered for name in set(audit.truth or ()))
    found = Counter(name for a in answered for name in set(a.truth or ()) & set(a.predicted))
    recall = {
        name: today(_wilson(found[name], count, unanswered))._replace(value=found[name] / count)
        for name, count in present.items()
    }
    pays = None
    if len(answered) >= _FEWEST_FOR_TREND and unanswered <= _MOST_UNSEEN * len(fresh):
        # Labels also raise the figure by taking errors out of the unlabelled pool.
        is_flat = chance <= 1 - CONFIDENCE and labelled < WORTHWHILE_GAIN * unlabelled
        # A point is one audit in a hundred, so fewer could not tell.
        if (is_flat and len(answered) * WORTHWHILE_GAIN >= 1) or overall.low >= 1 - WORTHWHILE_GAIN:
            pays = False
        elif chance >= _LIKELY:
            pays = True
    curve = _curve(audits) | {max(audit.spent for audit in answered): overall}
    shown = gain if len(trend) >= _FEWEST_FOR_TREND else None
    return Accuracy(overall, unanswered, recall, sorted(curve.items()), shown, pays)


def _curve(audits: Sequence[Audit]) -> dict[float, Share]:
    ends = [place for place, audit in enumerate(audits) if audit.truth is not None]
    curve = {}
    for end in ends[:: -math.ceil(len(ends) / _CURVE_POINTS)][::-1]:
        then = audits[end]
        like = (a for a in audits[: end + 1] if a.unseen <= then.unseen + _MOST_UNSEEN)
        curve[then.spent] = _share([a for a in like if a.labelled >= _FRESH * then.labelled])
    return curve


def _share(audits: Sequence[Audit]) -> Share:
    unanswered = sum(audit.truth is None for audit in audits)
    return _wilson(sum(audit.is_right for audit in audits), len(audits) - unanswered, unanswered)


def _wilson(hits: int, answered: int, unanswered: int) -> Share:
    """With the continuity correction, without which a handful of audits covers too seldom."""
    count = answered + unanswered

    def bound(shifted: float, side: int) -> float:
        if not 0 < shifted < count:
            return float(side > 0)
        reach = _Z * (shifted * (count - shifted) / count + _Z**2 / 4) ** 0.5
        return (shifted + _Z**2 / 2 + side * reach) / (count + _Z**2)

    low, high = bound(hits - 0.5, -1), bound(hits + unanswered + 0.5, 1)
    return Share((hits + unanswered / 2) / count, low, high, answered)


def _outlook(audits: Sequence[Audit], labelled: int) -> tuple[float, float]:
    """The likely gain from doubling the labels, and the chance that it is worthwhile.

    Recent audits alone are too few to show a slope. Old ones, where the curve is steep, bound it.
    """
    # Audits are pooled by half-doublings of the labels, which keeps the cost flat.
    tally = Counter(
        (round(2 * math.log2((audit.labelled + 1) / (labelled + 1))) / 2, audit.is_right)
        for audit in audits
    )

    def log_likelihood(floor: float, excess: float, rate: float) -> float:
        total = 0.0
        for (doublings, is_right), count in tally.items():
            error = min(floor + excess * 2 ** (-rate * doublings), 0.95)
            total += count * math.log(1 - error if is_right else error)
        return total

    fits = [log_likelihood(*curve) for curve in _CURVES]
    best = max(fits)
    belief = [math.exp(fit - best) for fit in fits]
    gains = [excess * (1 - 2**-rate) for _, excess, rate in _CURVES]
    return fmean(gains, belief), fmean([gain >= WORTHWHILE_GAIN for gain in gains], belief)
