"""ITML's solver: cyclic Bregman projections in LogDet divergence (Davis et al. 2007)."""

from typing import NamedTuple

import numpy as np

_PAIRS_AT_ONCE = 48


class Solution(NamedTuple):
    """The metric, the pairs' slackened targets and multipliers, and the sweeps made."""

    metric: np.ndarray
    targets: np.ndarray
    multipliers: np.ndarray
    sweeps: int


def project_cyclically(
    differences: np.ndarray,
    similar: np.ndarray,
    targets: np.ndarray,
    slack: float,
    max_sweeps: int,
    tolerance: float,
) -> Solution:
    """Move A from the identity until each ``v'Av`` is about within its target.

    A projection changes A by rank one. A block's changes are held apart and applied in one matrix
    product, which gives the same result as applying each in turn, several times faster.
    """
    metric = np.eye(differences.shape[1])
    signs = np.where(similar, 1.0, -1.0).tolist()
    inverse_targets, multipliers = (1 / targets).tolist(), [0.0] * len(targets)
    directions, steps = np.empty((_PAIRS_AT_ONCE, len(metric))), np.empty(_PAIRS_AT_ONCE)
    sweeps = 0
    while sweeps < max_sweeps:
        sweeps, before = sweeps + 1, np.array(multipliers)
        for first in range(0, len(differences), _PAIRS_AT_ONCE):
            block, held = differences[first : first + _PAIRS_AT_ONCE], 0
            for pair, (v, stale) in enumerate(zip(block, block @ metric, strict=True), first):
                direction = stale + (directions[:held] @ v * steps[:held]) @ directions[:held]
                p, s = float(direction @ v), signs[pair]
                violation = s * slack / (slack + 1) * (1 / p - inverse_targets[pair])
                if alpha := min(multipliers[pair], violation):
                    multipliers[pair] -= alpha
                    inverse_targets[pair] += s * alpha / slack
                    directions[held], steps[held] = direction, s * alpha / (1 - s * alpha * p)
                    held += 1
            metric += (directions[:held].T * steps[:held]) @ directions[:held]
        if abs(multipliers - before).sum() <= tolerance * before.sum():
            break
    symmetric = (metric + metric.T) / 2
    return Solution(symmetric, 1 / np.array(inverse_targets), np.array(multipliers), sweeps)
