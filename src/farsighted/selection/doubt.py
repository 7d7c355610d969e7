"""How much it matters to cover an item, and how much its own label would tell."""

import numpy as np

from farsighted.models.interface import margins

# Members of a predicted class each weigh its size to minus this power, so that small ones count.
_EVEN_CLASSES = 0.3
_OWN_DOUBT_POWER = 0.7


class Doubt:
    """Weighs items by their scores, on scales set by the anchors' scores (None with no model)."""

    def __init__(self, anchor_scores: np.ndarray | None, multilabel: bool) -> None:
        self._multilabel = multilabel
        if anchor_scores is None:
            return
        self._scale = max(float(np.median(margins(anchor_scores, multilabel))), 1e-6)
        n_classes = anchor_scores.shape[1] + multilabel
        self._sizes = np.bincount(self._predicted(anchor_scores), minlength=n_classes) + 5
        shares = self._sizes / self._sizes.sum()
        evenness = -(shares * np.log(shares)).sum() / np.log(n_classes)
        # Where one class fills the pool, its bulk is not worth covering: keep to the boundary.
        self._power = _OWN_DOUBT_POWER + 1 - evenness

    def __call__(
        self, scores: np.ndarray | None, covered: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each item's appeal as a pick, and its float32 weight as something to cover."""
        if scores is None:  # No second class yet: it is likeliest far from what has been seen.
            novelty = 1.001 - covered
            return np.sqrt(novelty, dtype=float), novelty
        doubt = np.exp(-(margins(scores, self._multilabel) / self._scale).clip(max=20), dtype=float)
        weights = doubt * self._sizes[self._predicted(scores)] ** -_EVEN_CLASSES
        return doubt**self._power, weights.astype(np.float32)

    def _predicted(self, scores: np.ndarray) -> np.ndarray:
        if self._multilabel:  # No class at all is the last.
            return np.where(scores.max(axis=1) > 0, scores.argmax(axis=1), scores.shape[1])
        return scores.argmax(axis=1)
