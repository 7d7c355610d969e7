"""Held-out scores for models that have no leave-one-out formula."""

from collections.abc import Callable

import numpy as np

_FOLDS = 5


def cross_validated_scores(
    members: np.ndarray, score: Callable[[np.ndarray, np.ndarray], np.ndarray], places: np.ndarray
) -> np.ndarray:
    """Gather ``score(train, test)`` over folds that share out each class evenly, at ``places``.

    Both of its arguments are places among the labelled rows. ``train`` may lack a class.
    """
    by_class = np.argsort(members.argmax(axis=1), kind="stable")
    scores = np.empty(members.shape)
    for fold in range(min(_FOLDS, len(members))):
        test = by_class[fold::_FOLDS]
        scores[test] = score(np.setdiff1d(by_class, test), test)
    return scores[places]
