"""Time a round (teach, then select) of the default learner, beside its peers.

    python benchmarks/rounds.py FOLDER peers 100000     # against DropQuery
    python benchmarks/rounds.py FOLDER peers 1000000    # against margin scans
    python benchmarks/rounds.py FOLDER alone 10000000   # the round alone, with its memory
    python benchmarks/rounds.py FOLDER breadth 100000   # by labels and classes
    python benchmarks/rounds.py FOLDER capped 1000000   # with search_seconds

FOLDER holds Fashion-1M (see datasets.py). ``peers`` needs the ``benchmarks`` extra. A pool of
more than a million rows repeats Fashion-1M with a little noise, in a float16 file. With
``--cache`` the set-up is kept in FOLDER, so a second run times loading it.
"""

import argparse
import time
from itertools import product
from pathlib import Path

import numpy as np
from datasets import fashion_1m
from measures import peak_private_gib, timed

from farsighted import ActiveLearner

LABELS, BATCH = 200, 100


def load_pool(folder, size):
    X, y = fashion_1m(folder)[:2]
    if size <= len(X):
        return X[:size], np.asarray(y[:size])
    path = folder / f"fashion_repeated_{size}.npy"
    if not path.exists():
        rng = np.random.default_rng(0)
        noise = rng.normal(scale=0.01, size=(20_000, X.shape[1])).astype(np.float32)
        big = np.lib.format.open_memmap(path, "w+", np.float16, (size, X.shape[1]))
        for start in range(0, size, 10_000):
            block = X[start % len(X) :][: min(10_000, size - start)]
            big[start : start + 10_000] = block + noise[rng.integers(10_000) :][: len(block)]
    return np.load(path, mmap_mode="r"), np.resize(y, size)


def set_up(X, cache):
    began = time.perf_counter()
    learner = ActiveLearner(X, random_state=0, cache=cache)
    learner.select(1)
    print(f"set-up for {len(X):,} items: {time.perf_counter() - began:.1f} s")
    return learner


def round_seconds(learner, rows, labels, repeats=7):
    def one_round():
        learner.teach(rows, labels).select(BATCH)

    return float(np.median([timed(one_round)[0] for _ in range(repeats)]))


def alone(X, y, cache):
    def run():
        seconds = round_seconds(set_up(X, cache), np.arange(LABELS), y[:LABELS])
        print(f"farsighted: {seconds:.3f} s a round")

    print(f"peak private memory: {peak_private_gib(run)[0]:.2f} GiB")


def peers(X, y, cache):
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import DropQuery, UncertaintySampling
    from sklearn.linear_model import LogisticRegression

    ours = round_seconds(set_up(X, cache), np.arange(LABELS), y[:LABELS])
    print(f"farsighted: {ours:.3f} s a round")
    X = np.array(X)
    known = np.where(np.arange(len(y)) < LABELS, y, np.nan)
    classifier = SklearnClassifier(LogisticRegression(), classes=np.unique(y))

    def margin_scan():
        chances = LogisticRegression().fit(X[:LABELS], y[:LABELS]).predict_proba(X)
        best_two = np.partition(chances, -2, axis=1)[:, -2:]
        np.argpartition(best_two[LABELS:, 1] - best_two[LABELS:, 0], BATCH)

    def query(strategy):
        return timed(strategy.query, X, known, clf=classifier, batch_size=BATCH)[0]

    times = {
        "scikit-learn margin scan": np.median([timed(margin_scan)[0] for _ in range(3)]),
        "scikit-activeml margin": query(UncertaintySampling(method="margin_sampling")),
    }
    if len(X) <= 100_000:
        times["scikit-activeml DropQuery"] = query(DropQuery(random_state=0))
    for name, seconds in times.items():
        print(f"{name}: {seconds:.3f} s, {seconds / ours:.1f} times ours")


def breadth(X, y, cache):
    learner = set_up(X, cache)
    for n_labels, n_classes in product([100, 2000, 20_000], [2, 200]):
        rows = np.arange(n_labels)
        labels = (y[rows] * 20 + X[rows, :20].argmax(axis=1)) * n_classes // 200
        seconds = round_seconds(learner, rows, labels, repeats=1)
        predicting, _ = timed(learner.predict_rows, np.arange(10_000))
        print(
            f"{n_labels:,} labels, {n_classes} classes: round {seconds:.2f} s, "
            f"calibrating and predicting 10,000 rows {predicting:.2f} s"
        )


def capped(X, y, cache):
    learner = set_up(X, cache).teach(np.arange(LABELS), y[:LABELS])
    learner.select(BATCH)
    for cap in [0.005, 0.01, 0.02, 0.05, None]:
        taken = [timed(learner.select, BATCH, search_seconds=cap)[0] for _ in range(9)]
        print(f"search_seconds={cap}: median {np.median(taken):.3f} s, worst {max(taken):.3f} s")
    print(f"find: {timed(learner.select, BATCH, find=y[0])[0]:.2f} s")


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (peers, alone, breadth, capped)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("size", type=int)
    parser.add_argument("--cache", action="store_true")
    given = parser.parse_args()
    kept = given.folder / f"learner_{given.size}" if given.cache else None
    trials[given.trial](*load_pool(given.folder, given.size), kept)
