"""What each constant of the default model is worth: the change in accuracy without it.

    python benchmarks/ablation.py FOLDER [--seeds N] [--only CONSTANT ...]

FOLDER holds ``views/`` and ``embeddings/`` (see goals.py). Every variant is trained on the same
labels, chosen by herding and then by plain margin sampling. Printed are the mean change, in points
of test accuracy, at 20, 80 and 320 labels; the set that loses most; and the change in the errors
left after 800 labels and a review of the least sure items.
"""

import argparse
from copy import copy
from pathlib import Path
from unittest import mock

import numpy as np

from farsighted import ActiveLearner
from farsighted.models import constants
from farsighted.models.anchor_graph import build_graph

SETS = "trash caltech cifar banking polarity trec fights caltech101 cifar10 newsgroups".split()  # noqa: SIM905
SIZES, LATE, MOST_ROWS = (20, 80, 320), 800, 4000
GRAPH = [{"HUBNESS": 0}, {"HOPS": 1}, {"OWN_SHARE": 0}, {"LINK_GAMMA": 0}, {"NEIGHBOURS": 4}]
MODEL = [
    {"SMOOTH_KEPT": 1e-3}, {"SMOOTH_KEPT": 1}, {"SMOOTH_FADE": 1e9}, {"SMALL_POOL": 0},
    {"PRIOR_VOTES": 1e9}, {"LIKELIHOOD_LABELS": 200}, {"NOISE_FADE": 1e9},
    {"NOISE": 0.01}, {"BALANCE": 0}, {"PROTOTYPE_WEIGHT": 0}, {"TRUSTED_SHARE": 1e-9},
    {"GUESSES": 1}, {"EVEN_SPREAD": 0}, {"LOPSIDED": 1e9},
]  # fmt: skip
NAMES = [{"NAME_HEIGHT": 0}, {"NAME_SHARE": 1}, {"NAME_SHARE": 0}]


class Case:
    """One set and seed: its pool, its test rows, and the order of its labels."""

    def __init__(self, folder, name, seed):
        data = np.load(next(folder.glob(f"*/{name}.npz")))
        order = np.random.default_rng(seed).permutation(len(data["y"]))[:MOST_ROWS]
        views = {k: data[k][order].astype(np.float32) for k in data if k.startswith("X")}
        self.names = {f"X{k[1:]}": dict(enumerate(data[k])) for k in data if k.startswith("T_")}
        self.name, self.seed, cut = name, seed, len(order) * 6 // 10
        self.pool, self.test = (
            {k: X[part] for k, X in views.items()} for part in np.s_[:cut, cut:]
        )
        self.y, self.truth = np.split(data["y"][order], [cut])
        self.rows = (
            ActiveLearner(self.pool, strategy="herding", random_state=seed).select(40).indices
        )
        chooser = ActiveLearner(self.pool, strategy="myopic", random_state=seed)
        while len(self.rows) < min(LATE, 0.8 * cut):
            more = chooser.teach(self.rows, self.y[self.rows]).select(len(self.rows) // 2).indices
            self.rows = np.append(self.rows, more)
        self.usual = self.set_up()

    def set_up(self):
        learner = ActiveLearner(self.pool, random_state=self.seed)
        items = learner._pool.layout.check(self.test)
        return learner, learner._pool.keep(build_graph).encoder(items)

    def scores(self, fresh, named):
        learner, points = self.set_up() if fresh else self.usual
        results = []
        for size in (*SIZES, LATE):
            rows = self.rows[:size]
            taught = copy(learner).teach(rows, self.y[rows])
            for view, vectors in self.names.items() if named else ():
                taught.describe(vectors, view)
            scores = taught._trained.scores.outputs(points)[:, :-1]
            wrong = taught.classes_[scores.argmax(axis=1)] != self.truth
            results.append(100 * (1 - wrong.mean()))
        wrong = wrong[np.argsort(np.diff(np.sort(scores)[:, -2:]).ravel())]
        left = [wrong[int(share * len(wrong)) :].sum() for share in (0, 0.1, 0.2, 0.3)]
        return [*results[:-1], np.log(np.mean(left) + 1)]


def compare(cases, variants, fresh=False, named=False):
    usual = variants and np.array([case.scores(False, named) for case in cases])
    for variant in variants:
        with mock.patch.multiple(constants, **variant):
            change = np.array([case.scores(fresh, named) for case in cases]) - usual
        names = np.array([case.name for case in cases])
        loss, worst = min((change[names == name, :-1].mean(), name) for name in set(names))
        *early, late = change.mean(axis=0)
        points = " ".join(f"{value:+.2f}" for value in early)
        print(f"{variant}: {points}; {worst} {loss:+.1f}; {np.expm1(late):+.1%}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--only", nargs="+")
    given = parser.parse_args()
    cases = [Case(given.folder, name, seed) for name in SETS for seed in range(given.seeds)]
    model, graph, names = (
        [variant for variant in group if not given.only or variant.keys() & set(given.only)]
        for group in (MODEL, GRAPH, NAMES)
    )
    compare(cases, model)
    compare(cases, graph, fresh=True)
    compare([case for case in cases if case.names], names, fresh=True, named=True)
