"""Class descriptions as evidence: zero-shot guesses, refined on the pool.

As in TransCLIP (Zanella, Gérin and Ben Ayed 2024), class means in every view are fitted to the
guesses while the descriptions keep a say. The guesses are a prior mean for the regression.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from farsighted.models import constants as c
from farsighted.models.anchor_graph import ANCHORS, Encoder
from farsighted.models.calibration import logistic, softmax
from farsighted.models.labels import Labels
from farsighted.models.prototypes import draw_sample, features
from farsighted.pool.pool import Pool, chunks
from farsighted.pool.scaling import EmbeddingScaling, SparseScaling
from farsighted.pool.views import Views, as_views, present
from farsighted.vectors import is_sparse, unit_rows

_FEWEST_TO_CENTRE = 4
_HARD = 5  # A power of the guesses that leaves few items between classes.
# The hypotheses about a description: how often its guesses are as good as they claim to be.
_RELIABILITIES = (0.7, 0.95)


@dataclass(frozen=True)
class Guesses:
    """Each class's probability by the descriptions alone, times its ``height``."""

    slopes: np.ndarray
    shift: np.ndarray
    multilabel: bool
    heights: np.ndarray
    alignment: float  # The pool's variance between the descriptions, over a random direction's.

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """``values`` are the items' `features`."""
        return self.of_logits(values @ self.slopes)

    def of_logits(self, logits: np.ndarray) -> np.ndarray:
        return _chances(logits + self.shift, self.multilabel) * self.heights


def name_scores(pool: Pool, labels: Labels, rows: np.ndarray) -> np.ndarray:
    """How similar rows are to each description, in deviations above the pool's mean.

    It is zero for a class with no description, and for a row that lacks the view.
    """
    return _similarities(pool, labels.descriptions, rows, len(labels.classes), by_class=True)


def guess_from_names(pool: Pool, labels: Labels, partial: tuple[str, ...]) -> Guesses | None:
    """Guesses for the items that have these ``partial`` views. No label has a say in them."""
    described, usable = labels.described, [v for v in labels.descriptions if v in pool.views]
    views = tuple(view for view in pool.partial if view in (*usable, *partial))
    if not usable or not described.any() or not pool.sample(1, views).size:
        return None
    key = tuple(
        (view, labels.descriptions[view][described].astype(float).tobytes()) for view in usable
    )
    exclusive = bool(described.all()) and not labels.multilabel
    trained = pool.keep(_self_train, key, views, partial, exclusive, labels.multilabel)
    found, offsets, alignment = trained
    slopes = np.zeros((len(found), len(described)), dtype=np.float32)
    # Classes with no description share the chance that none of the others fits.
    rest = -30 if labels.multilabel else -np.log(max(1, int((~described).sum())))
    shift = np.full(len(described), rest, dtype=np.float32)
    slopes[:, described], shift[described] = found, offsets
    return Guesses(slopes, shift, labels.multilabel, np.ones_like(shift), alignment)


def weigh_guesses(
    guesses: Guesses, usual: np.ndarray, labelled: np.ndarray, labels: Labels
) -> tuple[Guesses, np.ndarray]:
    """Lower each class's guesses as far as the labels say; and give the trust in each.

    Trust is the posterior chance that the guesses beat the classes' ``usual`` shares. Items that
    the descriptions are unsure of hardly move it, so choosing such items does not bias it.
    """
    chances, usual = guesses(labelled), usual.clip(1e-6, 1 - 1e-6)
    rest = (1 - chances) / (1 - usual)

    def log_ratio(inside: np.ndarray, outside: np.ndarray, axis: int | None) -> np.ndarray:
        """The log likelihood of the labels, against chance, averaged over reliabilities."""
        gains = np.where(labels.members, inside, outside if labels.multilabel else 1) - 1
        logs = [np.log1p(level * gains * labels.described).sum(axis) for level in _RELIABILITIES]
        return np.logaddexp.reduce(logs) - np.log(len(logs))

    # Meaningless names lie along random directions. That counts once labels can stand in for them.
    per_class = len(labelled) / len(usual)
    plausible = c.NAME_ALIGNMENT_POWER * np.log(guesses.alignment / c.NAME_ALIGNMENT + 1e-9)
    prior = np.interp(per_class, [0, 2], [c.NAME_ODDS, np.clip(plausible, -5, 0)])
    right, swapped = log_ratio(chances / usual, rest, None), log_ratio(rest, chances / usual, None)
    together = prior + right - np.logaddexp(0, swapped) + np.log(2)
    # A few labels give faint scores, which even faint guesses would drown: so decide sharply.
    trust = logistic(c.NAME_DECISIVENESS * together) * logistic(
        c.NAME_OWN_ODDS + log_ratio(chances / usual, rest, 0)
    )
    # The more classes, the more is left to their made-up examples.
    heights = trust * c.NAME_HEIGHT / np.sqrt((1 + per_class) * max(2, len(usual)))
    return replace(guesses, heights=heights.astype(np.float32)), trust * labels.described


def class_means(points: Views, shares: np.ndarray) -> Views:
    """A made-up example for each column of ``shares``: its weighted mean, without sparse views."""
    return Views(
        {
            key: type(part)((shares.shape[1], part.shape[1]), dtype=np.float32)
            if is_sparse(part)
            else unit_rows(shares.T**_HARD @ part)
            for key, part in points.views.items()
        }
    )


def _self_train(
    pool: Pool,
    descriptions: tuple[tuple[str, bytes], ...],
    views: tuple[str, ...],
    partial: tuple[str, ...],
    exclusive: bool,
    multilabel: bool,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Logits that are linear in the ``partial`` model's features, from the rows with ``views``."""
    sample = pool.keep(draw_sample, views)
    vectors = {
        view: np.frombuffer(data).reshape(-1, pool.views[view].shape[1])
        for view, data in descriptions
    }
    count = len(next(iter(vectors.values())))

    def standard(scores: np.ndarray) -> np.ndarray:
        scores = scores - scores.mean(axis=0)
        if exclusive or count >= _FEWEST_TO_CENTRE:
            scores -= scores.mean(axis=1, keepdims=True)
        return scores / (scores.std() + 1e-9)

    def logits(scores: np.ndarray) -> np.ndarray:
        """Beside a logit of zero for none of the described classes, where that can be."""
        return c.NAME_GAMMA * (1 + multilabel) * (scores - (0 if exclusive else c.NAME_BAR))

    named = standard(_similarities(pool, vectors, sample.rows, count, by_class=False))
    none = np.full((len(named), 1), -np.inf if exclusive else 0, dtype=np.float32)
    shares = _chances(_HARD * np.hstack([logits(named), none]), multilabel)[:, :-1]
    sums = sample.features.T @ shares
    # Whitened means suit views that differ in quality; plain ones suit many similar classes.
    both = sample.prototypes(sums, pool.priors), unit_rows(sums.T).T
    means = standard(np.add(*(standard(sample.features @ own) for own in both)))
    wanted = logits(c.NAME_SHARE * named + (1 - c.NAME_SHARE) * means)

    values = features(sample.points, pool.keep(draw_sample, partial).views)
    centred = values - (centre := values.mean(axis=0))
    normal = centred.T @ centred + np.eye(len(centre), dtype=np.float32) * 0.3
    slopes = np.linalg.solve(normal, centred.T @ wanted)
    alignment = max(_alignment(pool, view, vectors[view]) for view in vectors)
    return slopes, wanted.mean(axis=0) - centre @ slopes, alignment


def _similarities(
    pool: Pool, descriptions: Mapping[str, np.ndarray], rows: np.ndarray, count: int, by_class: bool
) -> np.ndarray:
    scores, counts = np.zeros((2, len(rows), count), dtype=np.float32)
    scale = Encoder(pool.scalings, {}).scale
    for view in sorted(descriptions.keys() & pool.views.keys()):
        vectors = descriptions[view]
        directions = _directions(pool, view, vectors)
        usual = pool.keep(_typical, view) @ directions
        spread = (usual - usual.mean(axis=0)).std(axis=0 if by_class else None) + 1e-9
        for run in chunks(len(rows)):
            items = pool.take(rows[run])
            known = present(as_views(items)[view])[:, None] & vectors.any(axis=1)
            scores[run] += known * (scale(view, items) @ directions - usual.mean(axis=0)) / spread
            counts[run] += known
    return scores / counts.clip(1)


def _directions(pool: Pool, view: str, vectors: np.ndarray) -> np.ndarray:
    # Words and pictures lie apart in a joint space, so the pool's centre is not the names'.
    directional = isinstance(scaling := pool.scalings[view], EmbeddingScaling | SparseScaling)
    return (unit_rows if directional else scaling)(vectors).T


def _typical(pool: Pool, view: str) -> Any:
    return Encoder(pool.scalings, {}).scale(view, pool.take(pool.sample(ANCHORS // 4, (view,))))


def _alignment(pool: Pool, view: str, vectors: np.ndarray) -> float:
    directions = _directions(pool, view, vectors[vectors.any(axis=1)])
    if directions.shape[1] < 2:
        return c.NAME_ALIGNMENT
    directions = directions - directions.mean(axis=1, keepdims=True)
    variance = (pool.keep(_typical, view) @ directions).var(axis=0).sum()
    return float(variance * len(directions) / ((directions**2).sum() + 1e-9))


def _chances(logits: np.ndarray, multilabel: bool) -> np.ndarray:
    return logistic(logits) if multilabel else softmax(logits)
