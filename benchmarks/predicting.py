"""Time predictions for a whole pool and for one item, and count what screening loses.

    python benchmarks/predicting.py FOLDER pool 1000000 --older CHECKOUT/src
    python benchmarks/predicting.py FOLDER project 1000000  # predict, and review by prediction
    python benchmarks/predicting.py FOLDER one 10000        # a loaded Classifier, on one item

FOLDER holds Fashion-1M (see datasets.py). Labels are those that the default strategy chooses.
The scan is ``predict`` of scikit-learn's logistic regression. Passes leave out set-up and
training. An older checkout keeps nothing between passes, so it is timed on a fifth of the rows.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from datasets import SETS, fashion_histograms
from measures import timed

import farsighted
from farsighted.project import Answer

STAGES = (200, 2000)
CHECKED, OLDER_PART = 100_000, 5


def chosen_rows(learner, y):
    """The learner's labelled rows at each stage."""
    rows = np.empty(0, dtype=np.int64)
    for count in STAGES:
        while len(rows) < count:
            batch = learner.select(min(max(100, len(rows)), count - len(rows))).indices
            learner.teach(batch, y[batch])
            rows = np.append(rows, batch)
        yield rows


def median_seconds(repeats, action, *arguments):
    return float(np.median([timed(action, *arguments)[0] for _ in range(repeats)]))


def pool(X, y):
    from sklearn.linear_model import LogisticRegression

    X, linking = np.array(X), None
    learner = farsighted.ActiveLearner(X, random_state=0)
    for rows in chosen_rows(learner, y):
        learner.predict_rows([0])
        first, (labels, _) = timed(learner.predict_rows)
        later = median_seconds(3, learner.predict_rows)
        linking = first - later if linking is None else linking  # The links are found only once.
        scan = median_seconds(3, LogisticRegression().fit(X[rows], y[rows]).predict, X)
        rest = np.setdiff1d(np.arange(min(CHECKED, len(X))), rows)
        full = learner.classes_[learner._trained.score_rows(rest).argmax(axis=1)]
        right, in_full = (np.mean(guesses == y[rest]) for guesses in (labels[rest], full))
        print(
            f"{len(rows):,} labels: scan {scan:.2f} s; first pass {linking + later:.2f} s; "
            f"later {later:.2f} s, {later / scan:.1f} times the scan\n"
            f"  {right:.2%} right, in full {in_full:.2%};"
            f" {np.mean(labels[rest] != full):.2%} of labels differ"
        )
        if given.older:
            older = in_older_checkout(rows)
            print(f"  older: {older:.1f} s, {older / (linking + later):.1f} times the first pass")


def in_older_checkout(rows):
    run = [sys.executable, __file__, given.folder, "older", str(given.size), "--set", given.set]
    environment = os.environ | {"PYTHONPATH": str(given.older)}
    listed = " ".join(map(str, rows))
    return float(subprocess.check_output(run, input=listed, env=environment, text=True))


def older(X, y):
    rows, part = np.array(input().split(), dtype=int), np.array(X[: len(X) // OLDER_PART])
    learner = farsighted.ActiveLearner(X, random_state=0).teach(rows, y[rows])
    learner.predict_with_confidence(part[:1])
    print(OLDER_PART * timed(learner.predict_with_confidence, part)[0])


def project(X, y):
    def report(state):
        run = [
            sys.executable,
            "-m",
            "farsighted",
            "predict",
            path,
            "--out",
            path.parent / "out.csv",
        ]
        seconds = timed(subprocess.run, run, check=True, capture_output=True)[0]
        (path.parent / "out.csv").unlink()
        job.record(answers([next(spare)]))
        ranking = timed(lambda: job.ranked_predictions("0")[:50])[0]
        print(f"{state}: predict to CSV {seconds:.1f} s; review by prediction {ranking:.1f} s")

    def answers(rows):
        return [Answer(str(row), (str(y[int(row)]),)) for row in rows]

    spare = iter(range(STAGES[-1], len(X)))
    with (
        tempfile.TemporaryDirectory() as folder,
        farsighted.Project(path := Path(folder) / "project") as job,
    ):
        job.add(X)
        job.record(answers(range(STAGES[-1])))
        print(f"set-up, training and first pass: {timed(job.ranked_predictions)[0]:.1f} s")
        report("no goal")
        job.set_goal(accuracy=0.6)  # So easy that the labels are frozen at once.
        seconds, picks = timed(job.select, "5items")
        assert any(pick.audit for pick in picks)
        print(f"freezing the labels: {seconds:.1f} s")
        report("frozen labels")


def one(X, y):
    histograms = fashion_histograms(given.folder).X[: len(X)]
    for views in ({"a": X}, {"a": X, "b": histograms}):
        learner = farsighted.ActiveLearner(views, random_state=0)
        for rows in chosen_rows(learner, y):
            with tempfile.TemporaryDirectory() as folder:
                learner.classifier().save(Path(folder) / "model")
                loaded = farsighted.Classifier.load(Path(folder) / "model")
            item = {name: np.array(view[:1]) for name, view in views.items()}
            seconds = median_seconds(301, loaded.predict, item)
            print(f"{len(views)} view(s), {len(rows):,} labels: {1000 * seconds:.2f} ms")


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (pool, project, one, older)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("size", type=int)
    parser.add_argument("--set", choices=SETS, default="fashion")
    parser.add_argument("--older", type=Path, help="the src folder of an older checkout")
    given = parser.parse_args()
    vectors, labels = SETS[given.set](given.folder)[:2]
    trials[given.trial](vectors[: given.size], np.asarray(labels[: given.size]))
