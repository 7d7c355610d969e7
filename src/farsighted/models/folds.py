"""Held-out scores for models that have no leave-one-out formula."""

from collections.abc import Callable

import numpy as np

_FOLDS = 5


def assign_folds(members: np.ndarray) -> np.ndarray:
    """Each labelled row's fold, such that every class is shared out evenly."""
    return np.argsort(np.argsort(members.argmax(axis=1), kind="stable")) % _FOLDS


def cross_validated_scores(
    members: np.ndarray, score: Callable[[np.ndarray, np.ndarray], np.ndarray], places: np.ndarray
) -> np.ndarray:
    """Gather ``score(train, test)`` over the folds, at ``places``.

    Both of its arguments are places among the labelled rows. ``train`` may lack a class.
    """
    scores, folds = np.empty(members.shape), assign_folds(members)
    for fold in np.unique(folds):
        scores[folds == fold] = score(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
    return scores[places]
