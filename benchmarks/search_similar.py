"""SimilarityIndex, untuned, against FAISS indexes tuned with the answers in hand.

    python benchmarks/search_similar.py FOLDER [--set histograms] [--metric chi2]

The first run builds and tunes every index, and keeps them in FOLDER.
"""

import argparse
import itertools
from functools import partial
from pathlib import Path

import faiss
import numpy as np
from datasets import SETS
from measures import timed
from search_measures import recall_of, remembered, time_each
from sklearn.metrics.pairwise import additive_chi2_kernel

from farsighted import SimilarityIndex
from farsighted.search.spaces import ChiSquaredSpace
from farsighted.vectors import unit_rows

K = 10
RECALL = 0.95
QUERIES = 2000
PROBES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32)
FACTORS = (
    1,
    1.5,
    2,
    3,
    4,
    5,
    6,
    8,
    10,
    12,
    16,
    20,
    25,
    32,
    40,
    50,
    64,
    80,
    100,
    128,
    160,
    200,
    400,
)


def our_index(folder: Path, X: np.ndarray, metric: str) -> SimilarityIndex:
    if not folder.exists():
        seconds, index = timed(SimilarityIndex(metric).fit, X)
        print(f"built and tuned in {seconds:.1f} s")
        index.save(folder, vectors=False)
    return SimilarityIndex.load(folder, X)


def peer_index(path: Path, recipe: str, X: np.ndarray) -> faiss.Index:
    if not path.exists():
        index = faiss.index_factory(X.shape[1], recipe)
        index.train(X[:60_000])
        index.add(X)
        faiss.write_index(index, str(path))
    return faiss.read_index(str(path))


def peer_search(index: faiss.IndexRefine, Q: np.ndarray, probes: int, factor: int) -> np.ndarray:
    if probes:
        faiss.extract_index_ivf(index.base_index).nprobe = int(probes)
    index.k_factor = float(factor)
    return index.search(Q, K)[1]


def quickest_settings(index: faiss.IndexRefine, Q: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each number of probes the least rerank that reaches the recall, then the quickest."""
    reaching, factors = [], list(FACTORS)
    for probes in PROBES if faiss.try_extract_index_ivf(index.base_index) else [0]:

        def reaches(factor, probes=probes):
            return recall_of(peer_search(index, Q, probes, factor), truth) >= RECALL

        if enough := list(itertools.takewhile(reaches, reversed(factors))):
            factors = factors[: factors.index(enough[-1]) + 1]
            reaching.append((probes, enough[-1]))
    rounds = [[timed(peer_search, index, Q, *pair)[0] for pair in reaching] for _ in range(3)]
    return np.array(reaching[np.min(rounds, axis=0).argmin()])


def race(searches: dict, truth: np.ndarray) -> None:
    """Each search is timed three times, in turn, so that all meet the same machine."""
    rounds = [[timed(search) for search in searches.values()] for _ in range(3)]
    for name, runs in zip(searches, zip(*rounds, strict=True), strict=True):
        seconds, rows = min(seconds for seconds, _ in runs), runs[0][1]
        recall = recall_of(rows, truth[: len(rows)])
        print(f"  {name}: {len(rows) / seconds:,.1f} queries/s at recall {recall:.3f}")


def cosine_peers(stem: Path, X: np.ndarray, Q: np.ndarray, truth: np.ndarray) -> dict:
    X, Q, width = unit_rows(X), unit_rows(Q), X.shape[1]
    exact = faiss.IndexFlatL2(width)
    exact.add(X)
    kept = 128 if width > 128 else 64
    recipes = {
        f"LSH{width}rt": 200,
        f"IVF1024,PQ{width // 4}x4fsr": QUERIES,
        f"PCAR{kept},IVF1024,PQ{kept // 2}x4fsr": QUERIES,
    }
    searches = {}
    for recipe, count in recipes.items():
        path = stem.with_name(f"{stem.name}_{recipe}")
        index = faiss.IndexRefine(peer_index(path.with_suffix(".faiss"), recipe, X), exact)
        tune = partial(quickest_settings, index, Q[:count], truth[:count])
        probes, factor = remembered(path.with_suffix(".npy"), tune)
        name = f"FAISS {recipe}, nprobe {probes}, rerank {K * factor}"
        searches[name] = partial(peer_search, index, Q[:count], probes, factor)
    return searches


def chi2_peers(index: SimilarityIndex, X: np.ndarray, Q: np.ndarray) -> dict:
    measured, measure = [], ChiSquaredSpace._distances
    ChiSquaredSpace._distances = lambda *args: measured.append(args[2].size) or measure(*args)
    index.search(Q, K, recall=0.9)
    ChiSquaredSpace._distances = measure
    print(f"recall=0.9 measures {sum(measured) / len(Q) / len(X):.4%} of the pool exactly")
    return {
        "our compiled scan": lambda: index.search(Q[:32], K, recall=1)[1],
        "scikit-learn's scan": lambda: np.argpartition(-additive_chi2_kernel(Q[:2], X), K)[:, :K],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set", choices=SETS, default="fashion")
    parser.add_argument("--metric", choices=["cosine", "chi2"], default="cosine")
    parser.add_argument("--rows", type=int, help="use only the first rows")
    options = parser.parse_args()
    data = SETS[options.set](options.folder)
    X, Q = np.array(data.X[: options.rows]), np.array(data.queries[:QUERIES])
    stem = options.folder / f"{options.set}_{options.metric}{options.rows or ''}"
    index = our_index(stem, X, options.metric)
    truth = remembered(stem.with_suffix(".npy"), lambda: index.search(Q, K, recall=1)[1])

    index.search(Q, K)
    searches = {
        f"recall={recall}": lambda recall=recall: index.search(Q, K, recall=recall)[1]
        for recall in (0.9, RECALL, 0.99)
    }
    if options.metric == "cosine":
        searches |= cosine_peers(stem, X, Q, truth)
    else:
        searches |= chi2_peers(index, X, Q)
    print(f"{X.shape}, {faiss.omp_get_max_threads()} threads, queries in one batch")
    race(searches, truth)

    print("one query at a time")
    for budget in [{"recall": 0.9}, {"recall": RECALL}, *({"seconds": s} for s in (1e-3, 1e-2))]:
        seconds, rows = time_each(lambda q, budget=budget: index.search(q, K, **budget)[1], Q[:200])
        print(
            f"  {budget}: recall {recall_of(rows, truth[:200]):.3f}, mean "
            f"{1e3 * seconds.mean():.2f} ms, 95% within {1e3 * np.percentile(seconds, 95):.2f} ms"
        )


if __name__ == "__main__":
    main()
