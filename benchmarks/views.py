"""What a second embedding and the classes' names each save.

    python benchmarks/views.py FOLDER curves|finish|misled|confidence [--seeds N] [--runs FOLDER]

FOLDER holds NAME.npz with a matrix ``X_MODEL`` for each view, the names' vectors ``T_MODEL`` in one
of them, and ``y``. Given ``--runs``, results are kept there and not run again.
"""

import argparse
from pathlib import Path

import numpy as np
from finishing import finish, spend_to_reach

from farsighted import ActiveLearner

# The test accuracy of release 0.1, on the first view, at 320 labels.
RELEASE = {
    "trash": 0.942, "banking": 0.868, "polarity": 0.772, "trec": 0.745,
    "caltech": 0.962, "cifar": 0.888,
}  # fmt: skip
SIZES = (0, 10, 20, 30, 40, 60, 80, 120, 160, 200, 260, 320)
SHOWN = [SIZES.index(size) for size in (0, 40, 80, 160, 320)]


def load(folder, name):
    """The views (that of release 0.1 first), the names' view and vectors, and the labels."""
    data = np.load(folder / f"{name}.npz")
    keys = sorted((k for k in data if k[:2] == "X_"), key=lambda k: k[2:] not in "dinov2 minilm")
    names = [(k[2:], data[k]) for k in data if k[:2] == "T_"]
    return {k[2:]: data[k].astype(np.float32) for k in keys}, names and names[0], data["y"]


def split(count, seed):
    return np.split(np.random.default_rng(seed).permutation(count), [count * 7 // 10])


def make(views, names, title, rows, seed):
    """The learner that ``title`` names, on these rows; and all of its views."""
    first, second = views
    chosen = {
        view: views[view] for view in {"first": [first], "second": [second]}.get(title, views)
    }
    if title == "both, noise":
        chosen["noise"] = np.random.default_rng(seed).normal(size=(len(views[first]), 384))
    learner = ActiveLearner({view: X[rows] for view, X in chosen.items()}, random_state=seed)
    if title == "both, names":
        learner.describe(dict(enumerate(names[1])), view=names[0])
    return learner, chosen


def curve(views, names, y, title, seed):
    pool, test = split(len(y), seed)
    learner, views = make(views, names, title, pool, seed)
    items, scores = {view: X[test] for view, X in views.items()}, []
    for step in np.diff(SIZES, prepend=0):
        if step:
            rows = learner.select(step).indices
            learner.teach(rows, y[pool[rows]])
        scores.append((learner.predict(items) == y[test]).mean() if learner.can_predict else 0)
    return np.array(scores)


def labels_to_finish(views, names, y, title, seed):
    first = next(iter(views.values()))
    if title == "PAC":
        from goals import pac_labels

        return pac_labels(first, y, seeds=2)
    if title == "first":  # As a bare matrix, which release 0.1 takes too.
        learner = ActiveLearner(first, random_state=seed)
    else:
        learner = make(views, names, title, slice(None), seed)[0]
    start = (learner.predict_rows()[0] == y).mean() if title == "both, names" else 0
    if start >= 0.95:
        return np.array(0.0)
    points = finish(learner, y, np.ones(len(y)), 0.95)
    points[0, 1] = start
    return spend_to_reach(points, 0.95)


def misled(views, names, y, title, seed):
    """Accuracy with two random labels a class: with no names, true, shuffled and random ones."""
    pool, test = split(len(y), seed)
    learner = make(views, names, "both", pool, seed)[0]
    rng, (view, vectors), scores = np.random.default_rng(seed), names, []
    for _ in range(max(1, 40 // len(vectors))):
        order = rng.permutation(len(pool))
        rows = np.concatenate([order[y[pool[order]] == k][:2] for k in range(len(vectors))])
        learner.forget(order).teach(rows, y[pool[rows]])
        shuffled = np.roll(vectors, rng.integers(1, len(vectors)), axis=0)
        for given in ([], vectors, shuffled, rng.normal(size=vectors.shape)):
            learner.describe(dict(enumerate(given)), view=view)
            scores.append(
                (learner.predict({v: X[test] for v, X in views.items()}) == y[test]).mean()
            )
    return np.reshape(scores, (-1, 4)).mean(axis=0)


def confidence(views, names, y, title, seed):
    """On the first view: the mean and worst calibration error, and sureness of a hidden class."""
    X, (pool, test), errors = next(iter(views.values())), split(len(y), seed), []
    learner = ActiveLearner(X[pool], random_state=seed)
    for _ in range(6):
        rows = learner.select(67).indices
        labels, chances = learner.teach(rows, y[pool[rows]]).predict_with_confidence(X[test])
        gaps = (chances - (labels == y[test]))[np.argsort(chances)]
        errors.append(np.mean([abs(part.mean()) for part in np.array_split(gaps, 10)]))
    classes, sure = np.random.default_rng(seed).permutation(y.max() + 1)[:10], []
    rows = pool[np.isin(y[pool], classes)][:1000]
    learner = ActiveLearner(X[rows], random_state=seed)
    for hidden in classes:
        taught = np.flatnonzero(y[rows] != hidden)[: 10 * (len(classes) - 1)]
        learner.forget(range(len(rows))).teach(taught, y[rows[taught]])
        sure.append((learner.predict_rows(y[rows] == hidden)[1] >= 0.9).mean())
    return np.array([np.mean(errors), max(errors), np.mean(sure)])


def saving(scores, target):
    """320 over the labels at which the curve first reaches the target, and at most 10."""
    if scores.max() < target:
        return np.nan
    points = np.column_stack([SIZES, scores])
    return 10.0 if scores[0] >= target else min(10.0, 320 / spend_to_reach(points, target))


def mean_run(given, measure, name, title):
    results = []
    for seed in range(given.seeds):
        path = given.runs and given.runs / f"{measure.__name__} - {name} - {title} - {seed}.npy"
        kept = path and path.exists()
        results.append(np.load(path) if kept else measure(*load(given.folder, name), title, seed))
        if path:
            np.save(path, results[-1])
    return np.mean(results, axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("group", choices=["curves", "finish", "misled", "confidence"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--runs", type=Path)
    parser.add_argument("--only", nargs="+", help="some of the contenders")
    given = parser.parse_args()
    titles = {
        "curves": ["first", "second", "both", "both, noise", "both, names"],
        "finish": ["first", "both", "both, names", "PAC"],
        "confidence": ["calibration error, at worst, hidden class"],
        "misled": ["no, true, shuffled and random names"],
    }
    measures = {"curves": curve, "finish": labels_to_finish, "misled": misled}
    measure = measures.get(given.group, confidence)
    for title in given.only or titles[given.group]:
        savings = []
        for name, target in RELEASE.items():
            result = mean_run(given, measure, name, title)
            if measure is curve:
                savings.append(saving(result, target))
                result = np.append(result[SHOWN], savings[-1])
            print(f"{title}, {name}:", *np.atleast_1d(result).round(3), flush=True)
        if savings:
            print(f"{title}: geometric mean saving {np.exp(np.log(savings).mean()):.2f}")
