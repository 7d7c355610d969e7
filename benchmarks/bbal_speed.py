"""One BBAL selection, against a direct transcription with `linprog` and `SVC`.

    python benchmarks/bbal_speed.py FOLDER

FOLDER keeps Fashion-1M (see datasets.py). Costs are simulated.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from datasets import fashion_1m
from scipy import sparse
from scipy.optimize import linprog
from sklearn.svm import SVC

from farsighted import ActiveLearner

LABELLED, BUDGET_ITEMS, C, GAMMA = 100, 25, 100, 1.0


def transcription(X: np.ndarray, signs: np.ndarray, costs: np.ndarray, budget: float) -> np.ndarray:
    """Algorithm 1 as written, with a variable for each of an item's two labels."""
    known, pool, costs = X[:LABELLED], X[LABELLED:], costs[LABELLED:]
    size, sides = len(pool), np.repeat([1, -1], len(pool))
    one_label = sparse.hstack([sparse.eye(size)] * 2)
    limits = sparse.vstack([sparse.csr_matrix(np.tile(costs, 2)), one_label])
    values = np.tile(SVC(C=C, gamma=GAMMA).fit(known, signs).decision_function(pool), 2)
    old = np.maximum(0, 1 - abs(values))
    new, previous = np.where(sides * values >= 0, 0.0, 2.0), None
    for _ in range(30):
        q = linprog(new - old, A_ub=limits, b_ub=np.r_[budget, np.ones(size)], bounds=(0, 1)).x
        if previous is not None and np.allclose(q, previous):
            break
        used, previous = np.flatnonzero(q > 1e-9), q
        model = SVC(C=C, gamma=GAMMA).fit(
            np.vstack([known, pool[used % size]]),
            np.r_[signs, sides[used]],
            sample_weight=np.r_[np.ones(LABELLED), q[used]],
        )
        new = np.maximum(0, 1 - sides * np.tile(model.decision_function(pool), 2))
    return LABELLED + np.flatnonzero(q > 1 - 1e-9) % size


def ours(X: np.ndarray, signs: np.ndarray, costs: np.ndarray, budget: float) -> np.ndarray:
    learner = ActiveLearner(X, costs, strategy="bbal", kernel=f"rbf:{GAMMA}", random_state=0)
    return learner.teach(range(LABELLED), signs).select(budget).indices


def timed(select: Callable, *arguments: object) -> tuple[float, set]:
    """The median seconds of five runs, or of those begun within two seconds, and the rows."""
    seconds = []
    while len(seconds) < 5 and sum(seconds) < 2:
        start = time.perf_counter()
        rows = select(*arguments)
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), set(rows)


def main(folder: Path) -> None:
    data = fashion_1m(folder)
    signs = np.where(data.y[:LABELLED] == 0, 1, -1)
    print("| Pool | BBAL | Transcription | Ratio | Its picks in ours |\n" + "|---" * 5 + "|")
    for size in (200, 5000, 20_000, 50_000):
        X = np.array(data.X[: LABELLED + size], dtype=np.float32)
        costs = np.random.default_rng(0).lognormal(np.log(8.7), 1.07, len(X))
        arguments = X, signs, costs, BUDGET_ITEMS * costs.mean()
        (fast, found), (slow, expected) = timed(ours, *arguments), timed(transcription, *arguments)
        print(
            f"| {size:,} | {fast * 1000:.0f} ms | {slow * 1000:,.0f} ms | {slow / fast:.1f} "
            f"| {len(found & expected)} of {len(expected)} |",
            flush=True,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
