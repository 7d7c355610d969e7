"""The labelled sets on which label efficiency is measured, and harder versions of them.

The folder holds ``NAME.npz`` for each set: arrays X, y, cost and in_pool; or y and an ``X_MODEL``
for each view, of which the first is used, with all costs 1 and a random 70% as the pool.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from datasets import _read, fashion_1m

from farsighted.simulation import Dataset
from farsighted.vectors import unit_rows


@dataclass(frozen=True)
class LabelSet:
    X: np.ndarray
    y: np.ndarray
    cost: np.ndarray
    in_pool: np.ndarray

    def at(self, rows):
        return LabelSet(self.X[rows], self.y[rows], self.cost[rows], self.in_pool[rows])

    def dataset(self):
        """With costs in items of mean cost."""
        costs = self.cost / self.cost[self.in_pool].mean()
        return Dataset(self.X, self.y, costs, test=~self.in_pool)


def load(folder: Path, name: str) -> LabelSet:
    if name == "digits":
        from sklearn.datasets import load_digits

        X, y = load_digits(return_X_y=True)
        return LabelSet(X, y, np.ones(len(y)), np.random.default_rng(0).random(len(y)) < 0.65)
    if name == "pixels":
        X, y = _read("images-idx3", 16).reshape(-1, 784)[:7000], _read("labels-idx1", 8)[:7000]
        return LabelSet(X, y, np.ones(7000), np.arange(7000) < 4000)
    if name == "fashion-100k":
        X, y = (np.array(part[:102_000]) for part in fashion_1m(folder)[:2])
        return LabelSet(X, y, np.ones(len(y)), np.arange(len(y)) < 100_000)
    saved = np.load(folder / f"{name}.npz")
    X, y = saved[next(key for key in saved if key.startswith("X"))].astype(np.float32), saved["y"]
    in_pool = saved.get("in_pool", np.random.default_rng(0).random(len(y)) < 0.7)
    return LabelSet(X, y, saved.get("cost", np.ones(len(y))), in_pool)


def resampled(data, rng):
    """Three quarters of the pool and half of the test set, so that seeds differ in their data."""
    return data.at(rng.random(len(data.y)) < np.where(data.in_pool, 0.75, 0.5))


def cost_follows_class(data, rng):
    prices = rng.permutation(np.geomspace(1, 10, data.y.max() + 1))
    return replace(data, cost=prices[data.y] * rng.lognormal(0, 0.25, len(data.y)))


def cheap_junk(data, rng):
    """A quarter of the pool becomes a cloud of noise with random labels, at a tenth of the cost."""
    junk = data.in_pool & (rng.random(len(data.y)) < 0.25)
    noise = unit_rows(rng.normal(size=data.X.shape))
    return replace(
        data,
        X=np.where(junk[:, None], noise[0] + noise, unit_rows(data.X)),
        y=np.where(junk, rng.permutation(data.y), data.y),
        cost=np.where(junk, data.cost.mean() / 10, data.cost),
    )


def bursts(data, rng):
    """A quarter of the pool, repeated with a little noise in bursts of very uneven length."""
    pool = np.flatnonzero(data.in_pool)
    shots = pool[: len(pool) // 4]
    lengths = rng.lognormal(0, 1.5, len(shots))
    copies = rng.choice(shots, len(pool) - len(shots), p=lengths / lengths.sum())
    data = data.at(np.concatenate([shots, copies, np.flatnonzero(~data.in_pool)]))
    return replace(data, X=unit_rows(data.X) + 0.1 * unit_rows(rng.normal(size=data.X.shape)))


def wrong_labels(data, rng):
    wrong, count = data.in_pool & (rng.random(len(data.y)) < 0.1), data.y.max() + 1
    return replace(data, y=(data.y + wrong * rng.integers(1, count, len(data.y))) % count)


def rare_class(data, rng, against_the_rest=False):
    """One class is thinned to 1% of the pool. The test set keeps all of it."""
    rare = data.y == rng.choice(np.unique(data.y))
    others = np.count_nonzero(data.in_pool & ~rare)
    data = replace(data, y=rare.astype(int)) if against_the_rest else data
    return data.at(~(rare & data.in_pool) | (np.cumsum(rare & data.in_pool) <= others / 99))


def rare_against_the_rest(data, rng):
    return rare_class(data, rng, against_the_rest=True)
