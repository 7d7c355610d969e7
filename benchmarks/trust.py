"""Check what `status` says of accuracy without a goal, and what the learner says of costs.

    python benchmarks/trust.py FOLDER {audits,costs}

For ``audits``, FOLDER is as for goals.py. For ``costs`` it holds real_seconds.csv.
"""

import argparse
from collections import Counter
from pathlib import Path

import goals
import numpy as np

from farsighted import ActiveLearner
from farsighted.quality.accuracy import AUDIT_SHARE, WORTHWHILE_GAIN, Audit, estimate_accuracy

SEEDS = 25


def audited_looks(recorded, y, rng, skips):
    """Each round's figures, the true accuracy, and what doubling the labels then added to it.

    The audits are a share of each round on top of the recorded picks, and are not taught. The
    annotator skips those that the model is least sure of.
    """
    picks, models = recorded
    sizes, audits = sorted(models), []
    truths = [np.delete(models[size][0] == y, picks[:size]).mean() for size in sizes]
    for before, size, truth in zip([0, *sizes], sizes, truths, strict=False):
        labels, chances = models[size]
        count = int(AUDIT_SHARE * (size - before) + rng.random())
        for row in rng.choice(np.delete(np.arange(len(y)), picks[:before]), count):
            is_skipped = chances[row] > np.quantile(chances, 1 - skips)
            audits.append(Audit([labels[row]], None if is_skipped else [y[row]], size, size))
        if accuracy := estimate_accuracy(audits, size, len(y) - size):
            yield accuracy, truth, np.interp(2 * size, sizes, truths) - truth


def audits(folder):
    for name in ["caltech101", "cifar10", "trash:dino", "polarity:e5"]:
        X, y = goals.load(folder, name)
        recorded, rng = goals.record(X, y), np.random.default_rng(0)
        for skips in (0, 0.25):
            looks = [look for _ in range(SEEDS) for look in audited_looks(recorded, y, rng, skips)]
            covered = np.mean([a.overall.low <= truth <= a.overall.high for a, truth, _ in looks])
            width = np.mean([a.overall.high - a.overall.low for a, _, _ in looks])
            said = Counter((a.pays, bool(gain >= WORTHWHILE_GAIN)) for a, _, gain in looks)
            print(
                f"{name}, skipping {skips:.0%}: {covered:.1%} of {len(looks)} intervals covered, "
                f"mean width {width:.2f}; 'pays' {said[True, True]} right and "
                f"{said[True, False]} wrong, 'levelling off' {said[False, False]} right and "
                f"{said[False, True]} wrong",
                flush=True,
            )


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
    checks = {check.__name__: check for check in (audits, costs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("check", choices=checks)
    given = parser.parse_args()
    checks[given.check](given.folder)
