"""The likely number of members that a hunt has left, from how its finds fall off."""

from typing import NamedTuple

import numpy as np

_BINS = 60
_FEWEST_READ = 50
_EXPONENTS = np.geomspace(1.25, 6, 10)
_LEVELS = np.geomspace(0.01, 30, 36)  # The rate of finds at the start, over the mean rate before.
# Members that the ranking cannot see, per member found. The prior falls off past the usual share.
_SCATTERED, _USUAL_SCATTER = np.geomspace(0.001, 1, 10), 0.02
_BLUR = 0.7


class Estimate(NamedTuple):
    """The median number left, its 95% interval, and each unread item's chance of being one."""

    left: int
    low: int
    high: int
    chances: np.ndarray


def estimate_left(members: np.ndarray, unread: np.ndarray) -> Estimate | None:
    """Extrapolate from two masks over the items, best first. None until finds fall off.

    Finds are a Poisson process whose rate is a power of the rank, plus a constant for members that
    the ranking cannot see. The posterior is worked out on a grid.
    """
    read, finds = len(unread) - np.count_nonzero(unread), np.flatnonzero(members)
    if read < _FEWEST_READ or not finds.size or 4 * np.sum(finds >= read / 2) > len(finds):
        return None
    # A hunt's first finds come at a steady rate, so the fit starts after most of them.
    start = int(finds[(len(finds) - 1) * 3 // 4]) + 1
    edges = np.unique(np.geomspace(start, len(unread), _BINS).round().astype(int))
    bins = np.searchsorted(edges, np.arange(len(unread)), side="right")
    hits, seen, unseen = (np.bincount(bins, mask)[1:] for mask in (members, ~unread, unread))
    ranks = (edges[:-1] + edges[1:]) / 2 / start
    exponent, level, scattered = (
        grid.reshape(-1, 1) for grid in np.meshgrid(_EXPONENTS, _LEVELS, _SCATTERED)
    )
    rates = len(finds) * (level / start * ranks**-exponent + scattered / len(unread))
    evidence = np.log(rates) @ hits - rates @ seen
    belief = np.exp(evidence - evidence.max()) / (1 + scattered[:, 0] / _USUAL_SCATTER)
    belief /= belief.sum()

    from scipy.special import pdtr

    # No hunt follows the curve exactly, so the expected number left is blurred on a log scale.
    means = np.geomspace(0.01, len(unread), 100)
    blur = np.exp(-0.5 * (np.log(means / (rates @ unseen + 0.01)[:, None]) / _BLUR) ** 2)
    counts = np.unique(np.geomspace(1, len(unread) + 1, 400).astype(int)) - 1
    below = pdtr(counts[:, None], means) @ ((belief / blur.sum(axis=1)) @ blur)
    left, low, high = counts[np.searchsorted(below[:-1], [0.5, 0.025, 0.975])].tolist()
    by_bin = belief @ rates
    return Estimate(left, low, high, np.append(members[:start].mean(), by_bin)[bins] * unread)
