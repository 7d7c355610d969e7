"""Measure what proving an accuracy costs, and how often the proof is false.

    python benchmarks/goals.py FOLDER {cost,validity} [SET ...]

FOLDER holds ``embeddings/NAME.npz`` (arrays X and y) and ``views/NAME.npz`` (an X_MODEL for each
view, and y). A set is NAME, with all its views, or NAME:WORD for the view whose model has WORD in
its name. The pool is every row, at unit cost.
"""

import argparse
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy.stats import beta

from farsighted import ActiveLearner
from farsighted.quality.goal import AccuracyGoal
from farsighted.vectors import unit_rows

LEVEL = 0.95
SETS = ["caltech101", "cifar10", "newsgroups", "trash:dino"]


def load(folder, name):
    name, _, word = name.partition(":")
    saved = np.load(next(folder.glob(f"*/{name}.npz")))
    names = [view for view in saved if view.startswith("X") and word in view.lower()]
    views = {view: saved[view].astype(np.float32) for view in names}
    return views if len(views) > 1 else views[names[0]], saved["y"]


def pac_labels(X, y, seeds=5):
    """Candès, Ilyas and Zrnic (2025) on class-balanced kernel ridge, at the best sizes."""
    X, costs = unit_rows(unit_rows(X) - unit_rows(X).mean(axis=0)), {}
    for seed in range(seeds):
        order = np.random.default_rng(seed).permutation(len(y))
        for taught in (200, 400, 800, 1600):
            train, rest = order[:taught], order[taught:]
            classes, codes, counts = np.unique(y[train], return_inverse=True, return_counts=True)
            gram = np.exp(X[train] @ X[train].T - 1) + np.diag(0.2 * counts[codes] / counts.mean())
            duals = np.linalg.solve(gram, 2 * np.eye(len(classes))[codes] - 1).astype(np.float32)
            scores = np.exp(X[rest] @ X[train].T - 1) @ duals
            margins = np.diff(np.sort(scores)[:, -2:]).ravel()
            wrong = classes[scores.argmax(axis=1)] != y[rest]
            for audited in (200, 400, 800):
                errors = np.sort(margins[:audited][wrong[:audited]])[::-1]
                seen = np.arange(len(errors) + 1)
                bounds = beta.ppf(0.95, seen + 1, audited - seen) * (len(rest) - audited)
                borne = np.count_nonzero(bounds <= (1 - LEVEL) * len(y))
                cut = np.concatenate([[np.inf], errors, [-np.inf]])[borne]
                below = np.count_nonzero(margins[audited:] <= cut)
                costs.setdefault((taught, audited), []).append(taught + audited + below)
    return min(map(np.mean, costs.values()))


def cost(X, y, seeds):
    ends = []
    for seed in range(seeds):
        goal = AccuracyGoal(ActiveLearner(X, random_state=seed), LEVEL, [seed, 1])
        rounds = goal.run(y.__getitem__)
        audits = len(goal.proof.draws) if goal.proof else 0
        ends.append((rounds[-1].labelled, audits, len(rounds), np.mean(goal.predict() == y)))
    labels, audits, rounds, right = np.mean(ends, axis=0)
    pac = pac_labels(next(iter(X.values())) if isinstance(X, dict) else X, y)
    return (
        f"{labels:.0f} labels {[end[0] for end in ends]}, {audits:.0f} of them audits, in "
        f"{rounds:.0f} rounds; {right:.1%} right; PAC labels {pac:.0f}, {pac / labels:.2f} times"
    )


def record(X, y, seed=0):
    """The learner's picks, with its labels and chances after each round, until 98.5% is right."""
    learner, picks, models = ActiveLearner(X, random_state=seed), np.empty(0, dtype=int), {}
    while True:
        rows = learner.select(max(25, round(0.15 * len(picks)))).indices
        picks = np.append(picks, rows)
        learner.teach(rows, y[rows])
        labels = learner.predict_rows()[0]
        models[len(picks)] = labels, learner.error_chances()
        if np.count_nonzero(np.delete(labels != y, picks)) < 0.015 * len(y):
            return picks, models


class Replay:
    """A learner that repeats a recorded run, so that many audits can share one training.

    It reports ``shade`` times its chances of being wrong.
    """

    multilabel = False

    def __init__(self, picks, models, shade=1.0):
        self.picks, self.models, self.shade, self.done = picks, models, shade, 0
        self.free = np.ones(len(models[min(models)][0]), dtype=bool)

    @property
    def can_predict(self):
        return self.done >= min(self.models)

    def model(self):
        return self.models[max(size for size in self.models if size <= self.done)]

    def estimated_costs(self):
        return np.ones(len(self.free))

    def predict_rows(self, rows):
        return self.model()[0][rows], 1 - self.error_chances(rows)

    def error_chances(self, rows):
        return self.shade * self.model()[1][rows]

    def teach(self, rows, labels):
        self.free[rows] = False

    def select(self, budget, exclude):
        """Up to the end of the next recorded round."""
        self.done = min((size for size in self.models if size > self.done), default=self.done)
        rows, free = self.picks[: self.done], self.free & ~exclude
        if not free[rows].any():
            rows = np.flatnonzero(free)
            rows = rows[np.argsort(-self.model()[1][rows])[: int(budget)]]
        return SimpleNamespace(indices=rows[free[rows]])


def audited_run(recorded, y, seed, shade=1.0, skips=0.0):
    """The labels, the attempts, and whether any bound and any claim of the goal was false.

    The bound is read after every ten answers, and what is right is answered first.
    """
    rng = np.random.default_rng([seed, 2])
    goal = AccuracyGoal(Replay(*recorded, shade), LEVEL, [seed, 1])
    spent, false_bound, false_claim = 0, False, False
    while len(rows := goal.select(max(25, spent // 5))):
        spent += len(rows)
        if not goal.proof:
            goal.teach(rows, y[rows])
            continue
        wrong = goal.predict() != y
        rows = rows[np.argsort(wrong[rows], kind="stable")]
        skipped = wrong[rows] & (rng.random(len(rows)) < skips)
        goal.skip(rows[skipped])
        for some in np.array_split(rows[~skipped], len(rows) // 10 + 1):
            goal.teach(some, y[some])
            wrong[some] = False
            bound, right = goal.bound, 1 - wrong.mean()
            false_bound |= bound > right + 1e-9
            false_claim |= bound >= LEVEL > right
    return spent, goal.proof.attempt if goal.proof else 0, false_bound, false_claim


def validity(X, y, seeds):
    recorded, lines = record(X, y), []
    habits = {"as it is": {}, "too sure": {"shade": 0.3}, "skipping": {"skips": 0.2}}
    for habit, options in habits.items():
        runs = np.array([audited_run(recorded, y, seed, **options) for seed in range(seeds)])
        labels, attempts = runs.mean(axis=0)[:2]
        bounds, claims = runs.sum(axis=0)[2:]
        lines.append(
            f"\n  {habit}: of {seeds} runs, {claims} with a false claim and {bounds} with a false "
            f"bound; {labels:.0f} labels, {attempts:.2f} attempts"
        )
    return "".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("check", choices=["cost", "validity"])
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--seeds", type=int)
    given = parser.parse_args()
    check, seeds = (cost, 2) if given.check == "cost" else (validity, 20)
    for name in given.sets:
        print(f"{name}: {check(*load(given.folder, name), given.seeds or seeds)}", flush=True)
