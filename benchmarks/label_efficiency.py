"""What each strategy spends to reach 90% and 95% of full accuracy.

    python benchmarks/label_efficiency.py FOLDER GROUP [--plot PNG]

GROUP is sets, aside, trials or peers.
See label_sets.py for what FOLDER holds. Curves are kept in FOLDER/curves; delete one to run it
again. ``peers`` needs the ``benchmarks`` extra.
"""

import argparse
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import label_sets as sets
import numpy as np
from scipy.linalg import solve

from farsighted.pool.exponentials import exp_kernel
from farsighted.pool.scaling import fit_scaling
from farsighted.selection.contract import Picks, take_affordable
from farsighted.simulation import simulate
from farsighted.simulation.results import Curve

BASELINES = ["random", "myopic", "herding", "cheapest", "doubt-per-cost"]
# With equal costs these two are random and myopic again.
NEED_COSTS = ["cheapest", "doubt-per-cost"]


class Trial(NamedTuple):
    """``rounds`` is for the baselines and then for the default; ``budget`` is a round's."""

    base: str
    budget: float
    rounds: tuple[int, int]
    change: Callable | None = None
    metric: str = "accuracy"
    one_batch: bool = False


MAIN = {
    "cifar10": Trial("cifar10", 5, (42, 14)),
    "cifar10_timed": Trial("cifar10_timed", 5, (50, 44)),
    "newsgroups": Trial("newsgroups", 25, (24, 14)),
    "caltech101": Trial("caltech101", 25, (10, 4)),
}
ASIDE = {"banking": Trial("banking", 25, (26, 20)), "digits": Trial("digits", 5, (24, 12))}
EVEN = "balanced-accuracy"
HARD = {
    "cost follows class": Trial("cifar10", 10, (10, 6), sets.cost_follows_class),
    "cheap junk": Trial("cifar10", 10, (14, 6), sets.cheap_junk),
    "bursts of near-duplicates": Trial("cifar10", 10, (10, 6), sets.bursts),
    "10% wrong labels": Trial("cifar10", 10, (14, 6), sets.wrong_labels),
    "one class of ten at 1%": Trial("cifar10", 10, (12, 6), sets.rare_class, EVEN),
    "1% against the rest": Trial("cifar10", 20, (12, 9), sets.rare_against_the_rest, EVEN),
    "raw pixels": Trial("pixels", 25, (9, 7), lambda data, rng: data),
    "one large batch": Trial("newsgroups", 100, (4, 3), lambda data, rng: data, one_batch=True),
    "pool of 100,000": Trial("fashion-100k", 100, (7, 6)),
}


class Peer:
    """One of scikit-activeml's strategies, asked for as many items as the budget usually buys."""

    def __init__(self, name):
        self.name = name

    def select(self, request):
        from skactiveml import pool as strategies
        from skactiveml.classifier import SklearnClassifier
        from sklearn.linear_model import LogisticRegression

        X, labels = fit_scaling(request.pool.items)(request.pool.items), request.labels
        y = np.full(len(X), np.nan)
        y[labels.rows] = labels.codes if labels.rows.size else []
        classes = range(max(2, len(labels.classes)))
        model = SklearnClassifier(LogisticRegression(C=10), classes=list(classes))
        strategy = getattr(strategies, self.name)(random_state=int(request.rng.integers(2**31)))
        size = math.ceil(request.budget / request.costs.mean())
        options = {} if self.name == "MaxHerding" else {"clf": model}
        rows = strategy.query(X, y, batch_size=size, **options)
        return Picks(take_affordable(np.array(rows), request.costs, request.budget))


def full_score(data, metric):
    """Exact class-balanced kernel ridge on the whole pool, or on 10,000 items of a larger one."""
    pool, test = data.at(np.flatnonzero(data.in_pool)[:10_000]), data.at(~data.in_pool)
    scale, counts = fit_scaling(pool.X), np.bincount(pool.y)
    gram = exp_kernel(scale(pool.X), scale(pool.X), 1)
    gram[np.diag_indices(len(gram))] += 0.2 * counts[pool.y] / counts.mean()
    targets = np.eye(len(counts), dtype=np.float32)[pool.y]
    weights = solve(gram, targets, assume_a="pos", overwrite_a=True)
    right = (exp_kernel(scale(test.X), scale(pool.X), 1) @ weights).argmax(axis=1) == test.y
    if metric == "accuracy":
        return right.mean()
    return np.mean([right[test.y == name].mean() for name in np.unique(test.y)])


@cache
def prepared(folder, trial, seed):
    data = sets.load(folder, trial.base)
    if trial.change:
        rng = np.random.default_rng(seed)
        data = trial.change(sets.resampled(data, rng), rng)
    return data.dataset(), full_score(data, trial.metric)


def one_seed(folder, trial, contender, rounds, seed):
    """Spend, and score as a share of the full score, by round."""
    data, full = prepared(folder, trial, seed if trial.change else 0)
    plans = [(trial.budget * 2**n, 1) for n in range(rounds)]
    points = []
    for budget, count in plans if trial.one_batch else [(trial.budget, rounds)]:
        results = simulate(
            data, {"it": contender}, budget=budget, rounds=count, seeds=[seed],
            metric=trial.metric, full_score=full, jobs=1,
        )  # fmt: skip
        run = results.runs["it"][0]
        points += zip(run.spent, run.scores / full, strict=True)
    return points


def mean_curve(folder, name, trial, title, contender, seeds):
    path = folder / "curves" / f"{name} - {title}.npy"
    if not path.exists():
        rounds = trial.rounds[title == "farsighted"]
        if title == "herding" and not trial.change and trial.base != "fashion-100k":
            seeds = 1  # On a whole pool it draws nothing at random.
        path.parent.mkdir(exist_ok=True)
        np.save(path, [one_seed(folder, trial, contender, rounds, seed) for seed in range(seeds)])
    spent, scores = np.load(path).T
    return Curve(spent.mean(axis=1), np.empty(0), scores.mean(axis=1), scores.std(axis=1))


def contenders(folder, group, trial):
    if group == "peers":
        return {name: Peer(name) for name in ["MaxHerding", "DropQuery", "Badge"]}
    priced = np.ptp(prepared(folder, trial, 0)[0].costs) > 0
    names = ["farsighted", *(name for name in BASELINES if priced or name not in NEED_COSTS)]
    return {name: name for name in names}


def report(name, curves):
    print(name)
    costs = {title: [c.cost_to_reach(s) for s in (0.9, 0.95)] for title, c in curves.items()}
    for title, reached in costs.items():
        limit = f">{curves[title].spent[-1]:.0f}"
        shown = " / ".join(f"{cost:.0f}" if cost else limit for cost in reached)
        print(f"  {title:28} {shown:14} last {curves[title].scores[-1]:.3f}", flush=True)
    if "random" not in costs:
        return None
    ours, *others = np.array(list(costs.values()), dtype=float)
    savings = np.fmin.reduce(others) / ours
    print(f"  {'saving':28} {savings[0]:.2f} / {savings[1]:.2f}")
    return savings


def plot(all_curves, path):
    from matplotlib.figure import Figure

    columns = 2 if len(all_curves) <= 4 else 3
    rows = -(-len(all_curves) // columns)
    figure = Figure((4 * columns, 2.6 * rows + 0.4), layout="constrained")
    lines = {}
    for place, (name, curves) in enumerate(all_curves.items(), start=1):
        axes = figure.add_subplot(rows, columns, place)
        for title, curve in curves.items():
            colour = f"C{BASELINES.index(title)}" if title in BASELINES else "black"
            width = 1.1 if title in BASELINES else 2.2
            (lines[title],) = axes.plot(curve.spent, curve.scores, color=colour, linewidth=width)
        axes.set(
            title=name, xlim=0, ylim=(0.7, max(1.02, curves["farsighted"].scores.max() + 0.01))
        )
        axes.set_yticks([0.7, 0.8, 0.9, 0.95, 1])
        axes.grid(axis="y", linewidth=0.4)
    figure.supxlabel("Spend, in items of mean cost")
    figure.supylabel("Share of full accuracy")
    figure.legend(
        lines.values(), lines, loc="outside upper center", ncols=6, fontsize="small", handlelength=1
    )
    figure.savefig(path, dpi=90)


GROUPS = {
    "sets": (MAIN, 5),
    "aside": (ASIDE, 5),
    "trials": (HARD, 10),
    "peers": (MAIN, 1),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("group", choices=GROUPS)
    parser.add_argument("--plot", type=Path)
    given = parser.parse_args()
    (trials, seeds), all_curves, savings = GROUPS[given.group], {}, []
    for name, trial in trials.items():
        all_curves[name] = {
            title: mean_curve(given.folder, name, trial, title, contender, seeds)
            for title, contender in contenders(given.folder, given.group, trial).items()
        }
        savings.append(report(name, all_curves[name]))
        prepared.cache_clear()
    if savings[0] is not None:
        print("geometric mean saving:", np.exp(np.log(savings).mean(axis=0)).round(2))
    if given.plot:
        plot(all_curves, given.plot)
