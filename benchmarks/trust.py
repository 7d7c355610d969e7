"""Check what the learner says about itself, and its hunt for rare classes.

    python benchmarks/trust.py FOLDER {audits,find,costs}

See label_sets.py for what FOLDER holds; ``costs`` reads its real_seconds.csv.
"""

import argparse
from pathlib import Path

import label_sets as sets
import numpy as np
from sklearn.metrics import average_precision_score

from farsighted import ActiveLearner
from farsighted.quality.accuracy import Audit, draw_audits, estimate_accuracy
from farsighted.selection.contract import take_affordable
from farsighted.vectors import unit_rows


def split(data):
    pool, test = data.at(data.in_pool), data.at(~data.in_pool)
    return pool, test, pool.cost / pool.cost.mean()


def calibration_error(confidence, right):
    """The mean gap between confidence and accuracy, over ten bins of equal size."""
    bins = np.array_split(np.argsort(confidence), 10)
    return np.mean([abs(confidence[rows].mean() - right[rows].mean()) for rows in bins])


def audited_run(data, seed):
    """After each round: whether the interval held the truth, its width, and calibration error."""
    rng = np.random.default_rng([1, seed])
    pool, test, costs = split(sets.resampled(data, rng))
    learner = ActiveLearner(pool.X, costs, random_state=seed)
    free, audits, spent = np.ones(len(costs), dtype=bool), [], 0.0
    for budget in [30, 30, 40, 60, 90, 150]:
        drawn = draw_audits(np.flatnonzero(free), costs, budget, rng)
        chosen = learner.select(budget - costs[drawn].sum(), exclude=drawn).indices
        learner.teach(chosen, pool.y[chosen])
        free[chosen], spent = False, spent + budget
        guesses = zip(learner.predict(pool.X[drawn]), pool.y[drawn], strict=True)
        audits += [Audit([guess], [truth], (~free).sum(), spent) for guess, truth in guesses]
        learner.teach(drawn, pool.y[drawn])
        free[drawn] = False
        if accuracy := estimate_accuracy(audits, (~free).sum()):
            rest = rng.permutation(np.flatnonzero(free))[:1000]
            truth = (learner.predict(pool.X[rest]) == pool.y[rest]).mean()
            labels, confidence = learner.predict_with_confidence(test.X[:1000])
            _, low, high, _ = accuracy.overall
            error = calibration_error(confidence, labels == test.y[:1000])
            yield low <= truth <= high, high - low, error


def audits(folder):
    for name in ["cifar10", "cifar10_timed", "newsgroups", "caltech101", "banking77", "digits"]:
        data = sets.load(folder, name)
        checks = np.array([check for seed in range(20) for check in audited_run(data, seed)])
        covered, width, error = checks.mean(axis=0)
        print(
            f"{name}: {covered:.0%} of {len(checks)} intervals covered, mean width {width:.2f}; "
            f"calibration error {error:.3f}, worst {checks[:, 2].max():.3f}"
        )


def hunt(pool, test, costs, method):
    """Distinct members found in 40 items of mean cost, and the model's AP on the test set."""
    learner = ActiveLearner(
        pool.X, costs, random_state=0, model="ridge" if method == "top ridge" else None
    )
    seen = np.flatnonzero(pool.y)[:1]
    learner.teach(seen, [1])

    def scores(X):
        if len(learner.classes_) < 2:
            return unit_rows(X) @ unit_rows(pool.X[seen]).mean(axis=0)
        return learner.decision_function(X)[:, 1]

    for _ in range(4):
        if method == "find":
            rows = learner.select(10, find=1).indices
        else:
            ranked = np.argsort(-scores(pool.X))
            rows = take_affordable(ranked[~np.isin(ranked, seen)], costs, 10)
        learner.teach(rows, pool.y[rows])
        seen = np.append(seen, rows)
    found = unit_rows(pool.X[seen[pool.y[seen] == 1]])
    copies = np.triu(found @ found.T > 0.98, 1).any(axis=0)
    return (~copies).sum() - 1, average_precision_score(test.y, scores(test.X))


def find(folder):
    for name, in_bursts in [("cifar10", 0), ("newsgroups", 0), ("pixels", 0), ("cifar10", 1)]:
        results, by_chance = {"find": [], "top ridge": [], "top graph": []}, []
        for seed in range(5):
            rng = np.random.default_rng(seed)
            data = sets.rare_against_the_rest(sets.load(folder, name), rng)
            if in_bursts:  # Every item three times over, from a third of the pool.
                kept = np.flatnonzero(data.in_pool)
                kept = np.concatenate([kept[data.y[kept] == label][::3] for label in (0, 1)])
                data = data.at(np.append(np.repeat(kept, 3), np.flatnonzero(~data.in_pool)))
                data.X[:] *= rng.normal(1, 0.05, data.X.shape)
            pool, test, costs = split(data)
            by_chance.append(40 * pool.y.mean())
            for method, runs in results.items():
                runs.append(hunt(pool, test.at(np.arange(1500)), costs, method))
        print(f"{name}{' in bursts' * in_bursts}: random finds {np.mean(by_chance):.2f}")
        for method, runs in results.items():
            print("  {}: {:.1f} found, AP {:.2f}".format(method, *np.mean(runs, axis=0)))


def costs(folder):
    """After every tenth label from the 50th, does the next 10-minute batch take 8 to 12 minutes?"""
    seconds = np.loadtxt(folder / "real_seconds.csv", skiprows=1)
    X = np.random.default_rng(0).normal(size=(len(seconds), 64))  # The log has no items.
    for learn in (False, True):
        learner = ActiveLearner(X, 3.0, learn_costs=learn, strategy="random", random_state=0)
        minutes = []
        for end in range(10, len(seconds), 10):
            learner.teach(range(end - 10, end), [0] * 10, seconds=seconds[end - 10 : end])
            planned = np.cumsum(learner.estimated_costs()[end:])
            if end >= 50 and planned[-1] > 600:
                minutes.append(seconds[end:][planned <= 600].clip(max=60).sum() / 60)
        within = np.mean(np.abs(np.array(minutes) - 10) <= 2)
        print(f"learning {learn}: {within:.0%} of {len(minutes)}, median {np.median(minutes):.1f}")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (audits, find, costs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("check", choices=checks)
    given = parser.parse_args()
    checks[given.check](given.folder)
