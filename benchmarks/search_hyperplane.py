"""HyperplaneIndex against a BLAS scan, one hyperplane at a time, with equal threads.

python benchmarks/search_hyperplane.py FOLDER [--set histograms] [--faiss-build]
"""

import argparse
from pathlib import Path

import faiss
import numpy as np
from datasets import SETS, svm_hyperplanes
from measures import timed
from search_measures import recall_of, remembered, time_each
from threadpoolctl import threadpool_limits

from farsighted import HyperplaneIndex
from farsighted.search.cascade_loops import read_all_lines

K = 100
CLOSE = 0.0015


def bytes_read(index: HyperplaneIndex, plane: np.ndarray, kth: float) -> float:
    """Replays a search at recall 0.9 in NumPy, counting the bytes that it asks for."""
    (cascade,) = index._runs[0].shards.call(lambda shard: shard.finder)
    arrays, unit = cascade.arrays(), cascade._unit
    query, errors = cascade._prepare(plane / np.linalg.norm(plane[:-1]), None)
    cut = cascade._tune(query, errors, K, 0.1)
    totals = np.empty(arrays["lines"].shape[:2], dtype=np.int32)
    read_all_lines(arrays["lines"], query.weights, totals)
    gaps = np.repeat(query.gaps, np.diff(arrays["starts"]))
    parts = totals.astype(np.float32) * query.affine[:, :1] + query.affine[:, 1:]
    estimates = abs(gaps + arrays["scales"] * parts.cumsum(axis=0))
    kept = estimates - query.margins[:, None] * arrays["scales"] <= kth / unit
    visited = abs(gaps) <= cut * arrays["radii"]
    counts = np.logical_and.accumulate(np.vstack([visited, kept])).sum(axis=1)
    fixed = sum(arrays[name].nbytes for name in ("axes", "centroids", "pilot_lines"))
    return (
        fixed
        + 4 * counts[0]
        + 2 * arrays["lines"].shape[2] * counts[:-1].sum()
        + 4 * (len(plane) - 1) * counts[-1]
    )


def compare(index: HyperplaneIndex, X: np.ndarray, planes: np.ndarray, truth: np.ndarray) -> float:
    def scan(plane):
        return np.argpartition(abs(X @ plane[:-1] + plane[-1]), K)[:K]

    def search(**budget):
        return time_each(lambda plane: index.search(plane[:-1], plane[-1], K, **budget)[1], planes)

    scan_time = np.median(time_each(scan, planes[:15])[0])
    print(f"  scan: {1e3 * scan_time:.1f} ms, {X.nbytes / scan_time / 1e9:.1f} GB/s")
    times = {}
    for recall in (0.5, 0.9, 0.99):
        seconds, rows = search(recall=recall)
        times[recall] = seconds.mean()
        print(
            f"  recall={recall}: {recall_of(rows, truth[:, :K]):.3f} in "
            f"{1e3 * seconds.mean():.2f} ms, {scan_time / seconds.mean():.1f} times the scan"
        )
    for share in (0.01, 0.02, 0.05):
        seconds, rows = search(seconds=share * scan_time)
        close = [np.isin(found, line) for found, line in zip(rows, truth, strict=True)]
        print(
            f"  seconds={share * scan_time:.5f} ({share:.0%} of the scan): {np.mean(close):.1%} of "
            f"picks in the closest {CLOSE:.2%}, all picks for {np.all(close, axis=1).mean():.0%} "
            f"of queries; 95% end within {np.percentile(seconds, 95) / share / scan_time:.2f} times"
        )
    return times[0.9]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set", choices=SETS, default="fashion")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--faiss-build", action="store_true", help="also time FAISS's build")
    options = parser.parse_args()
    data = SETS[options.set](options.folder)
    X = np.array(data.X)
    # A tenth of unit length or less would leave C = 10 too weak to separate anything.
    X /= np.linalg.norm(X[:1000], axis=1).mean()
    planes = remembered(
        options.folder / f"{options.set}_planes.npy",
        lambda: np.column_stack(svm_hyperplanes(X, np.array(data.y), 100, seed=1)),
    )
    truth = remembered(
        options.folder / f"{options.set}_nearest_to_planes.npy",
        lambda: np.argsort(abs(planes[:, :-1] @ X.T + planes[:, -1:]))[:, : int(CLOSE * len(X))],
    )

    seconds, index = timed(HyperplaneIndex().fit, X)
    (arrays,) = index._runs[0].shards.call(lambda shard: shard.finder.arrays())
    size = sum(array.nbytes for array in arrays.values()) / X.nbytes
    print(f"{X.shape}: built in {seconds:.1f} s; the index takes {size:.1%} of the data")
    if options.faiss_build:
        peer = faiss.index_factory(X.shape[1], f"IVF1024,PQ{X.shape[1] // 4}x4fsr,RFlat")
        print(f"FAISS built in {timed(peer.train, X)[0] + timed(peer.add, X)[0]:.1f} s")
        del peer

    kths = index.search(planes[:10, :-1], planes[:10, -1], K)[0][:, -1]
    read = np.mean(
        [bytes_read(index, *pair) for pair in zip(planes.astype(float), kths, strict=False)]
    )
    for threads in options.threads:
        print(f"{threads} threads")
        with threadpool_limits(threads):
            seconds = compare(index, X, planes, truth)
        print(f"  recall=0.9 reads {read / 1e6:.1f} MB a query, {read / seconds / 1e9:.1f} GB/s")


if __name__ == "__main__":
    main()
