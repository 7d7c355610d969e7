"""One training of the default model: kernel ridge around a first guess made from the pool."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from farsighted.models import constants as c
from farsighted.models.anchor_graph import RAW, build_graph
from farsighted.models.calibration import Unseen, softmax
from farsighted.models.expansion import Expansion, fold_sparse, sparse_scores
from farsighted.models.folds import assign_folds
from farsighted.models.labels import Labels
from farsighted.models.mixture import learn_kernel
from farsighted.models.names import class_means, guess_from_names, weigh_guesses
from farsighted.models.prototypes import Sample, features
from farsighted.models.ridge import Ridge, class_sizes
from farsighted.models.update import Posterior, sparse_parts
from farsighted.pool.pool import Pool
from farsighted.pool.views import PartialView, Views

_PROBES = 384


class Fit:
    """One training, for the items that have the sample's views."""

    def __init__(self, pool: Pool, sample: Sample, points: Views, labels: Labels) -> None:
        self._graph, self._sample, self._labels = pool.keep(build_graph), sample, labels
        self._points, self._members = points, labels.members.astype(np.float32)
        apart = _one_of_each_group(pool, labels)
        self.kernel = learn_kernel(self._graph, points, self._members, sample.partial, apart)
        sizes = class_sizes(labels)
        ridges = self.kernel.noise * sizes**c.BALANCE

        self._guesses, self.name_trust = guess_from_names(pool, labels, sample.partial), 0.0
        if self._guesses:
            shares, values = self._guesses(sample.features), features(points, sample.views)
            self._guesses, trust = weigh_guesses(self._guesses, shares.mean(axis=0), values, labels)
            self.name_trust = float(trust[labels.described].mean())
            # Each trusted class gets one more example, which a nearer label can outweigh.
            named = np.flatnonzero(trust > 0.05)
            points = Views.concatenate([points, class_means(sample.points, shares[:, named])])
            self._members = np.vstack([self._members, np.eye(len(trust), dtype=np.float32)[named]])
            ridges = np.append(ridges, c.NOISE / trust[named])
            sizes = np.append(sizes, np.full(len(named), 1e-3))
        self._ridge = Ridge(self.kernel, points, ridges.astype(np.float32), sizes)
        self._features = features(points, sample.views)
        self._lopsided = self._lopsidedness()
        self.sample_gram: np.ndarray | None = None  # With the centres, if prototypes need it.
        self._background = self._lopsided * self._sides()
        self._targets = self._members - self._background
        if self._guesses:
            self._targets -= self._guesses(self._features)
        self.expansion, self.held_out, self.posterior = self._solve()

    def _solve(self) -> tuple[Expansion, np.ndarray, Posterior]:
        ridge, labels, kernel = self._ridge, self._labels, self.kernel.dense
        count, n_classes = self._members.shape
        # Prototypes depend on the labels, so an honest held-out score needs its fold's own.
        folds, slopes = self._prototypes()
        linear = np.tensordot(self._features, slopes, 1)
        residuals = (self._targets[:, None] - linear).reshape(count, slopes.shape[1] * n_classes)
        weights, held_out_rest = ridge.fit(residuals)
        held_out = held_out_rest(np.arange(count)).reshape(linear.shape) + linear
        held_out = held_out[np.arange(count), folds] + self._members - self._targets
        held_out = held_out[: len(labels.rows)]
        weights, slopes = weights[:, :n_classes], slopes[:, 0]

        some = slice(None, None, len(self._sample.rows) // _PROBES + 1)
        probes = self._sample.points[some]
        reach = kernel(probes, ridge.centres)
        if labels.multilabel:
            scale, shift = _between_sides(held_out, labels.members)
        else:
            scale, shift = np.full((2, n_classes), [[2], [-1]], dtype=np.float32)
            # Classes are evened out as in the guesses, for as long as prototypes count.
            power = c.EVEN_SPREAD * self._prototype_weight() / c.PROTOTYPE_WEIGHT
            scores = reach @ weights + self._sample.features[some] @ slopes
            spreads = (scores.std(axis=0) + 1e-3) ** power
            scale *= spreads.mean() / spreads
        parts = {(term.view, term.kind) for term in kernel.terms}
        centres = Views({key: part for key, part in ridge.centres.views.items() if key in parts})
        unseen = Unseen.fit(reach, self._members, ridge.places, labels)
        expansion = Expansion(
            self._sample.partial, kernel, centres, weights * scale,
            fold_sparse(self.kernel, ridge.centres, weights * scale),
            self._sample.views, slopes * scale,
            self._guesses and replace(self._guesses, heights=self._guesses.heights * scale),
            shift + self._background * scale, unseen,
        )  # fmt: skip
        words = sparse_parts(self.kernel, ridge.centres)
        root = ridge.root.astype(np.float32, copy=False)
        posterior = Posterior(self.kernel, words, root, ridge.is_sampled, scale, shift)
        return expansion, (held_out * scale + shift).astype(np.float32), posterior

    def _prototypes(self) -> tuple[np.ndarray, np.ndarray]:
        """Slopes towards each class's mean in the sample, from guessing its classes in turns.

        Their shape is (features, fits, classes). The first fit has every label, and each label
        comes with the number of a fit that went without it.
        """
        sample, ridge, weight = self._sample, self._ridge, self._prototype_weight()
        (count, n_classes), width = self._members.shape, self._features.shape[1]
        if weight < c.LEAST_PROTOTYPE_WEIGHT:
            return np.zeros(count, dtype=int), np.zeros((width, 1, n_classes), dtype=np.float32)
        folds = 1 + assign_folds(self._labels.members)
        folds = np.append(folds, np.zeros(count - len(folds), dtype=int))
        left_out = (folds[:, None] == np.arange(folds.max() + 1)) & (folds[:, None] > 0)
        slopes = np.zeros((width, left_out.shape[1], n_classes), dtype=np.float32)
        known = np.tensordot(self._features.T, self._members[:, None] * ~left_out[..., None], 1)
        reach = self.sample_gram = self.kernel.dense(sample.points, ridge.centres)
        spread = None
        guessed: Any = self._guesses(sample.features)[:, None] if self._guesses else 0
        linear = np.zeros((len(reach), *slopes.shape[1:]), dtype=np.float32)
        for _ in range(c.GUESSES):
            residuals = self._targets[:, None] - np.tensordot(self._features, slopes, 1)
            weights = ridge.fit_without(residuals, left_out).reshape(count, -1)
            words = sparse_scores(sample.points, fold_sparse(self.kernel, ridge.centres, weights))
            scores = (reach @ weights + words).reshape(linear.shape) + linear + guessed
            # Ridge shrinks the scores of a class with few labels. This partly undoes that.
            spreads = (scores.std(axis=0) + 1e-3) ** c.EVEN_SPREAD
            scores *= spreads.mean(axis=1, keepdims=True) / spreads
            spread = spread or scores[:, 0].std()
            sums = np.tensordot(sample.features.T, softmax(c.GUESS_GAMMA * scores), 1) + known
            slopes = sample.prototypes(sums.reshape(width, -1), self.kernel.view_weights)
            linear = (sample.features @ slopes).reshape(linear.shape)
            scale = weight * spread / (linear[:, 0].std() + 1e-6)
            slopes, linear = scale * slopes.reshape(sums.shape), scale * linear
        return folds, slopes

    def _lopsidedness(self) -> float:
        """Near 1 if the labels come from one corner of the pool, as after a hunt for one class."""
        if not self._labels.contrasting:
            return 0.0
        offset = self._offsets.mean(axis=0)
        excess = max(0, offset @ offset - 1 / len(self._offsets))
        return float(1 - 1 / (1 + (excess / c.LOPSIDED) ** 2))

    def _sides(self) -> np.ndarray:
        """Of two classes, -0.5 for the one that was hunted, and 0.5 for the rest of the pool."""
        members = self._labels.members
        if members.shape[1] != 2 or self._labels.multilabel or not self._labels.contrasting:
            return np.zeros(members.shape[1], dtype=np.float32)
        if self._labels.hunted is not None:
            return np.where(np.arange(2) == self._labels.hunted, -0.5, 0.5).astype(np.float32)
        # Failing that, it is the class that draws the labels away from the pool's centre.
        along = self._offsets @ self._offsets.mean(axis=0) @ members / members.sum(axis=0)
        lead = np.clip(4 * (along[::-1] - along) / (np.abs(along).max() + 1e-9), -1, 1)
        return (lead / 2).astype(np.float32)

    @cached_property
    def _offsets(self) -> np.ndarray:
        part = self._graph.main_view, RAW
        return self._points.views[part] - self._graph.anchors.views[part].mean(axis=0)

    def _prototype_weight(self) -> float:
        count, n_classes = self._labels.members.shape
        if self._labels.multilabel or not self._labels.contrasting or self._ridge.is_sampled:
            return 0.0
        fade = 1 - count / min(c.PROTOTYPE_LABELS, c.PROTOTYPE_LABELS_A_CLASS * n_classes)
        # Class means help just where smoothing does: where classes follow clusters.
        trust = min(1, self.kernel.smooth_share / c.TRUSTED_SHARE) ** 2
        trust *= sum(self.kernel.dense.view_weights.values())
        trust *= 1 - self._lopsided
        if self._guesses:  # They come from class means already.
            trust *= 1 - self.name_trust
        # In few dimensions, a line is a poor first guess.
        return float(c.PROTOTYPE_WEIGHT * fade * trust / self._graph.gamma(count))


def _one_of_each_group(pool: Pool, labels: Labels) -> np.ndarray:
    """The places of the labels, less those that repeat another's class and shared vector.

    A burst of photos is labelled at once. Counted apart, its labels would seem to prove that the
    view which they share is perfect.
    """
    kept = np.ones(len(labels.rows), dtype=bool)
    for view in pool.views.values():
        if isinstance(view, PartialView):
            groups = np.column_stack([view.row_of[labels.rows], np.packbits(labels.members, 1)])
            firsts = np.unique(groups, axis=0, return_index=True)[1]
            kept &= (groups[:, 0] < 0) | np.isin(np.arange(len(kept)), firsts)
    return np.flatnonzero(kept)


def _between_sides(held_out: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A scale and shift that put a class's typical member at 1 and a typical other at -1."""
    inside = ((held_out * members).sum(axis=0) + 0.7) / (members.sum(axis=0) + 1)
    outside = (held_out * ~members).sum(axis=0) / ((~members).sum(axis=0) + 1)
    scale = 2 / np.maximum(inside - outside, 0.2)
    return scale.astype(np.float32), (-1 - outside * scale).astype(np.float32)
