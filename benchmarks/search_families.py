"""Every hash family beside the default and a random sample, and the talk's experiment.

    python benchmarks/search_families.py FOLDER docs/images

Both use the first 100,000 rows of Fashion-1M and one thread.
"""

import sys
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from datasets import fashion_1m, svm_hyperplanes
from measures import timed
from search_measures import recall_of
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from farsighted import HyperplaneIndex, SimilarityIndex

ROWS = 100_000
COUNTS = (100, 300, 1000, 3000, 10_000, 30_000)
REPORTED = 1000
ROUNDS, RUNS = 150, 30
SAMPLE, DEFAULT = "random sample", "partitions, recall=0.9"
STYLES = {SAMPLE: {"color": "grey", "linestyle": "--"}, "scan": {"color": "black"}}


def best_of_sample(X, distances, k, random, *query, count, exclude=()):
    rows = random.choice(len(X), count, replace=False)
    rows = rows[~np.isin(rows, exclude)]
    return rows[np.argpartition(distances(X[rows], *query), min(k, len(rows) - 1))[:k]]


def from_index(index, k, *query, count, exclude=None):
    return index.search(*query, k, candidates=count, exclude=exclude)[1]


def to_plane(X, w, b):
    return abs(X @ w + b)


def to_point(X, query):
    return -(X @ query)


def recall_against_time(axes, title, X, distances, k, indexes, queries) -> None:
    def scan(*query):
        return np.argpartition(distances(X, *query), k)[:k]

    seconds, truth = zip(*(timed(scan, *query) for query in queries), strict=True)
    axes.plot(1e3 * np.median(seconds), 1, "*", label="scan", markersize=10, **STYLES["scan"])
    searches = {name: partial(from_index, index, k) for name, index in indexes.items()}
    searches[SAMPLE] = partial(best_of_sample, X, distances, k, np.random.default_rng(0))
    print(f"{title}; the scan takes {1e3 * np.median(seconds):.1f} ms")
    for name, search in searches.items():
        search(*queries[0], count=COUNTS[0])
        points = {}
        for count in COUNTS:
            runs = [timed(partial(search, count=count), *query) for query in queries]
            seconds, rows = zip(*runs, strict=True)
            points[count] = 1e3 * np.median(seconds), recall_of(rows, truth)
            if points[count][1] > 0.99 and count >= REPORTED:
                break
        print(f"  {name}:", *(f"{n}: {r:.3f} in {ms:.2f} ms;" for n, (ms, r) in points.items()))
        axes.plot(
            *zip(*points.values(), strict=True), marker=".", label=name, **STYLES.get(name, {})
        )
    axes.set(title=title, xscale="log", xlabel="ms a query", ylabel=f"recall@{k}")
    axes.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=3)


def learn_one_class(X, y, pick, X_test, y_test, seed):
    """From five rows of the class and five others, label the pick nearest the boundary."""
    random = np.random.default_rng(seed)
    labelled = [row for side in (y, ~y) for row in random.choice(np.flatnonzero(side), 5)]
    curve, spent = [], 0.0
    for _ in range(ROUNDS):
        model = SVC(kernel="linear", C=10).fit(X[labelled], y[labelled])
        w, b = model.coef_[0].astype(np.float32), float(model.intercept_[0])
        right = (X_test @ w + b > 0) == y_test
        seconds, rows = timed(partial(pick, exclude=labelled), w, b)
        spent += seconds
        curve.append((spent, right.mean()))
        labelled.append(rows[0])
    return curve


def the_talks_experiment(data, X, indexes, path) -> None:
    def exhaustive(w, b, exclude):
        distances = to_plane(X, w, b)
        distances[exclude] = np.inf
        return [distances.argmin()]

    random = np.random.default_rng(0)
    picks = {name: partial(from_index, index, 1, count=REPORTED) for name, index in indexes.items()}
    picks[SAMPLE] = partial(best_of_sample, X, to_plane, 1, random, count=REPORTED)
    picks["scan"] = exhaustive
    picks[DEFAULT] = lambda w, b, exclude: indexes["partitions"].search(w, b, 1, exclude=exclude)[1]
    picks["random row"] = lambda w, b, exclude: [random.integers(len(X))]
    figure, (by_labels, by_time) = plt.subplots(1, 2, figsize=(9, 3.6), layout="tight", sharey=True)
    y, X_test, y_test = np.array(data.y[:ROWS]), np.array(data.queries), np.array(data.query_labels)
    for name, pick in picks.items():
        curves = [
            learn_one_class(X, y == n % 10, pick, X_test, y_test == n % 10, n) for n in range(RUNS)
        ]
        seconds, accuracy = np.mean(curves, axis=0).T
        print(f"{name}: accuracy {accuracy[-10:].mean():.4f} after {seconds[-1]:.4f} s selecting")
        by_labels.plot(np.arange(ROUNDS), accuracy, label=name, **STYLES.get(name, {}))
        by_time.plot(seconds, accuracy, **STYLES.get(name, {}))
    by_labels.set(
        xlabel="labels added", ylabel="accuracy, one class against the rest", ylim=(0.86, 0.95)
    )
    by_time.set(xlabel="seconds spent selecting", xscale="log")
    by_labels.legend(fontsize="small", loc="lower right")
    figure.savefig(path, dpi=80)


def main(folder: Path, images: Path) -> None:
    data = fashion_1m(folder)
    X = np.array(data.X[:ROWS])
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4.2), layout="tight")

    methods = ("partitions", "lsh", "lsh-tables", "lsh-permutations", "klsh")
    indexes = {method: SimilarityIndex(method=method).fit(X) for method in methods}
    queries = [[query] for query in np.array(data.queries[:50])]
    recall_against_time(left, "Similar items", X, to_point, 10, indexes, queries)

    methods = ("partitions", "h-hash", "eh-hash", "bilinear")
    indexes = {method: HyperplaneIndex(method=method).fit(X) for method in methods}
    planes = list(zip(*svm_hyperplanes(X, np.array(data.y[:ROWS]), 30), strict=True))
    recall_against_time(right, "Rows near a hyperplane", X, to_plane, 100, indexes, planes)
    figure.savefig(images / "search-families.png", dpi=80)
    the_talks_experiment(data, X, indexes, images / "search-selection.png")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[1]), Path(sys.argv[2]))
