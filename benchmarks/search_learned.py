"""What a learned metric adds to the class precision of ten neighbours, and what indexes keep.

    python benchmarks/search_learned.py FOLDER [EMBEDDINGS.npz ...]

The metric is learned on rows that are neither in the pool nor among the queries. Each .npz holds
rows ``X`` and classes ``y``.
"""

import sys
import time
from pathlib import Path

import numpy as np
from datasets import fashion_1m

from farsighted import SimilarityIndex
from farsighted.similarity.itml import ITML
from farsighted.vectors import unit_rows

QUERIES = 1000


def report(name: str, X: np.ndarray, y: np.ndarray, label_counts: tuple[int, ...]) -> None:
    first_of_pool = QUERIES + max(label_counts)

    def precision(metric, method, **budget):
        index = SimilarityIndex(metric, method=method).fit(X[first_of_pool:])
        rows = index.search(X[:QUERIES], 10, **budget)[1]
        return (y[first_of_pool:][rows] == y[:QUERIES, None]).mean()

    plain = precision("euclidean", "scan")
    print(f"{name}, pool of {len(X) - first_of_pool}: Euclidean {plain:.3f}")
    for count in label_counts:
        labelled = X[QUERIES : QUERIES + count], y[QUERIES : QUERIES + count]
        published = precision(ITML(neighbours=False).fit(*labelled), "scan")
        began = time.perf_counter()
        metric = ITML().fit(*labelled)
        seconds, learned = time.perf_counter() - began, precision(metric, "scan")
        print(f"  {count} labels, {seconds:.1f} s: {learned:.3f} (random pairs {published:.3f})")
    for method in ("lsh", "partitions"):
        kept = (precision(metric, method, recall=0.95) - plain) / (learned - plain)
        print(f"  {method} at recall=0.95 keeps {kept:.0%} of the last gain", flush=True)


if __name__ == "__main__":
    data = fashion_1m(Path(sys.argv[1]))
    report("Fashion-1M", np.array(data.X[:71_000]), np.array(data.y[:71_000]), (200, 2000, 20_000))
    for path in map(Path, sys.argv[2:]):
        with np.load(path) as saved:
            order = np.random.default_rng(0).permutation(len(saved["y"]))
            report(path.stem, unit_rows(saved["X"][order]), saved["y"][order], (20, 200, 2000))
