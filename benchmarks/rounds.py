"""Time a round (teach, then select) of the default learner, beside its peers.

    python benchmarks/rounds.py FOLDER job 1000000      # early and late, against a margin scan
    python benchmarks/rounds.py FOLDER goal 1000000     # the same, with an accuracy goal
    python benchmarks/rounds.py FOLDER project 1000000  # the same, in a project with that goal
    python benchmarks/rounds.py FOLDER command 100000   # the select command, against an import
    python benchmarks/rounds.py FOLDER views 1000000    # two views against one
    python benchmarks/rounds.py FOLDER shortlist 30000  # labels to finish, against scoring all
    python benchmarks/rounds.py FOLDER peers 100000     # against scikit-activeml
    python benchmarks/rounds.py FOLDER alone 10000000   # the round alone, with its memory
    python benchmarks/rounds.py FOLDER breadth 100000   # by labels and classes
    python benchmarks/rounds.py FOLDER capped 1000000   # with search_seconds

FOLDER holds Fashion-1M (see datasets.py). ``peers`` needs the ``benchmarks`` extra. A pool of
more than a million rows repeats Fashion-1M with a little noise, in a float16 file. The second
view is the same images' gradient histograms. With ``--cache`` the set-up is kept in FOLDER,
so a second run times loading it.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
from datasets import SETS, fashion_histograms
from finishing import finish, spend_to_reach
from measures import peak_private_gib, timed

from farsighted import ActiveLearner, Project
from farsighted.project import Answer
from farsighted.quality.goal import AccuracyGoal
from farsighted.selection import Farsighted, default

LABELS, BATCH = 200, 100
# The rounds timed from each number of labels. They take in as many trainings in full as any would.
ROUNDS = {LABELS: 3, 2000: 5, 5000: 10, 20_000: 10}
MANY_LABELS = 20_000
# Tops and dresses, trousers, shoes, bags: a job in which errors soon become rare.
KINDS = np.array([0, 1, 0, 0, 0, 2, 0, 2, 3, 2])


def load_pool(folder, size):
    X, y = SETS[given.set](folder)[:2]
    if size <= len(X):
        return X[:size], np.asarray(y[:size])
    path = folder / f"{given.set}_repeated_{size}.npy"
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
    learner.teach([0, 1], [0, 1]).select(1)
    learner.forget([0, 1])
    print(f"set-up: {time.perf_counter() - began:.1f} s")
    return learner


def round_seconds(learner, rows, labels, repeats=7):
    def one_round():
        # One label fewer each time, so that no trained model can be used again.
        fewer = next(counts)
        learner.forget(rows).teach(rows[:fewer], labels[:fewer]).select(BATCH)

    counts = iter(range(len(rows) - repeats + 1, len(rows) + 1))
    return float(np.median([timed(one_round)[0] for _ in range(repeats)]))


def margin_scan(X, rows, labels):
    from sklearn.linear_model import LogisticRegression

    chances = LogisticRegression().fit(X[rows], labels).predict_proba(X)
    best_two = np.partition(chances, -2, axis=1)[:, -2:]
    margins = best_two[:, 1] - best_two[:, 0]
    margins[rows] = np.inf
    return np.argpartition(margins, BATCH)[:BATCH]


def through_a_job(X, y, buy):
    """``buy(count)`` selects about that many rows, records their labels, and returns them."""
    rows, in_memory = np.empty(0, dtype=np.int64), np.array(X)
    for count, repeats in ROUNDS.items():
        while len(rows) < count:
            if not len(batch := buy(min(max(BATCH, len(rows)), count - len(rows)))):
                print(f"the goal was proven with {len(rows):,} labels")
                return
            rows = np.append(rows, batch)
        seconds, batches = zip(*(timed(buy, BATCH) for _ in range(repeats)), strict=True)
        scan = np.median([timed(margin_scan, in_memory, rows, y[rows])[0] for _ in range(3)])
        rows = np.concatenate([rows, *batches])
        print(
            f"{count:,} labels: round {np.mean(seconds):.3f} s, worst {max(seconds):.3f} s;"
            f" margin scan {scan:.3f} s, {scan / np.mean(seconds):.1f} times ours"
        )


def buyer(learner, y):
    def buy(count):
        rows = learner.select(count)
        rows = getattr(rows, "indices", rows)
        learner.teach(rows, y[rows])
        return rows

    return buy


def job(X, y, cache):
    through_a_job(X, y, buyer(set_up(X, cache), y))


def goal(X, y, cache):
    through_a_job(X, y, buyer(AccuracyGoal(set_up(X, cache), given.accuracy, random_state=0), y))


def project(X, y, cache):
    def buy(count):
        picks = job.select(f"{count}items")
        job.record(Answer(pick.id, (str(y[int(pick.id)]),)) for pick in picks)
        return np.array([int(pick.id) for pick in picks], dtype=np.int64)

    with tempfile.TemporaryDirectory() as folder, Project(Path(folder) / "project") as job:
        job.add(X)
        job.set_goal(accuracy=given.accuracy)
        through_a_job(X, y, buy)


def command(X, y, cache):
    def seconds(*arguments):
        run = [sys.executable, *map(str, arguments)]
        return timed(subprocess.run, run, check=True, capture_output=True)[0]

    def record(rows):
        with Project(path) as job:
            job.record(Answer(str(row), (str(y[row]),)) for row in rows)

    with tempfile.TemporaryDirectory() as folder:
        with Project(path := Path(folder) / "project") as job:
            job.add(X)
        record(range(MANY_LABELS))
        select = "-m", "farsighted", "select", path, "--budget", f"{BATCH}items"
        seconds(*select)
        unchanged = np.median([seconds(*select) for _ in range(3)])
        changed = []
        for start in range(MANY_LABELS, MANY_LABELS + BATCH * ROUNDS[MANY_LABELS], BATCH):
            record(range(start, start + BATCH))
            changed.append(seconds(*select))
    unit = np.median([seconds("-c", "import numpy") for _ in range(7)])
    print(f"import numpy: {unit:.3f} s")
    for name, taken in [
        ("no new labels", unchanged),
        ("new labels, mean", np.mean(changed)),
        ("new labels, worst", max(changed)),
    ]:
        print(f"select, {name}: {taken:.2f} s, {taken / unit:.1f} times the import")


def views(X, y, cache):
    both = {"a": X, "b": fashion_histograms(given.folder).X[: len(X)]}
    for pool in (X, both):
        through_a_job(X, y, buyer(set_up(pool, None), y))


def every_row(self, probes, count):
    rows = self.request.candidates
    return rows[np.argsort(-self.risk.of_many(rows))] if self.risk else rows[:0]


class EveryRow(Farsighted):
    """The default strategy, but with every row scored in every round."""

    def select(self, request):
        with patch.object(default._Round, "_likely_errors", every_row):
            return super().select(request)


def shortlist(X, y, cache):
    seeds, jobs = given.seeds, [("every class", y, given.accuracy)]
    if given.set == "fashion":
        jobs.append(("four kinds", KINDS[y], 0.99))
    for name, labels, level in jobs:
        spends = np.empty((2, seeds))
        for (place, strategy), seed in product(enumerate([Farsighted(), EveryRow()]), range(seeds)):
            learner = ActiveLearner(X, strategy=strategy, random_state=seed)
            points = finish(learner, labels, np.ones(len(X)), level)
            spends[place, seed] = spend_to_reach(points, level)
        ours, every = spends.mean(axis=1)
        print(f"{name}, to {level:.1%}: {ours:.0f} labels; scoring every row {every:.0f}")
        print(f"  by seed: {spends.round().tolist()}", flush=True)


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

    def query(strategy):
        return timed(strategy.query, X, known, clf=classifier, batch_size=BATCH)[0]

    times = {"scikit-activeml margin": query(UncertaintySampling(method="margin_sampling"))}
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

    def seconds(cap):
        learner._trained.shared.clear()  # Or it would reuse the last selection's work.
        return timed(learner.select, BATCH, search_seconds=cap)[0]

    for cap in [0.005, 0.01, 0.02, 0.05, None]:
        taken = [seconds(cap) for _ in range(9)]
        print(f"search_seconds={cap}: median {np.median(taken):.3f} s, worst {max(taken):.3f} s")
    print(f"find: {timed(learner.select, BATCH, find=y[0])[0]:.2f} s")


if __name__ == "__main__":
    trials = {
        trial.__name__: trial
        for trial in (job, goal, project, command, views, shortlist, peers, alone, breadth, capped)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("size", type=int)
    parser.add_argument("--set", choices=SETS, default="fashion")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--cache", action="store_true")
    parser.add_argument("--accuracy", type=float, default=0.95, help="of the goal, or to finish at")
    given = parser.parse_args()
    kept = given.folder / f"learner_{given.set}_{given.size}" if given.cache else None
    trials[given.trial](*load_pool(given.folder, given.size), kept)
