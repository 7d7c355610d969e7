"""One process against a Ray head and two workers that share the same cores, on loopback.

python benchmarks/ray_overhead.py vectors FOLDER     FOLDER keeps Fashion-1M (see datasets.py)
python benchmarks/ray_overhead.py embedding PHOTOS   a folder of a few hundred photos
"""

import os
import secrets
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from datasets import fashion_1m, svm_hyperplanes
from joblib import cpu_count

from farsighted import ActiveLearner, HyperplaneIndex, SimilarityIndex, media
from farsighted.array_store import checksum
from farsighted.cluster import Cluster, ThisMachine, connect
from farsighted.cluster.connection import on_loopback
from farsighted.media.batches import join_batches

ROWS = 200_000


@contextmanager
def two_workers() -> Iterator[Cluster]:
    from ray.cluster_utils import Cluster as Nodes

    os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex()
    nodes = Nodes(enable_token_auth=True)
    try:
        with on_loopback():
            for cores in (0, cpu_count() // 2, cpu_count() // 2):
                nodes.add_node(num_cpus=cores)
        with connect(nodes.address) as cluster:
            yield cluster
    finally:
        nodes.shutdown()


def seconds(work: Callable, repeats: int = 1) -> float:
    """One timing, or the median of several after a run to warm up."""
    taken = []
    for _ in range(repeats + (repeats > 1)):
        start = time.perf_counter()
        work()
        taken.append(time.perf_counter() - start)
    return float(np.median(taken[-repeats:]))


def vectors(folder: Path, cluster: Cluster) -> dict[str, float]:
    data = fashion_1m(folder)
    X, y, queries = data.X[:ROWS], data.y[:ROWS], np.array(data.queries[:1000])
    (w,), (b,) = svm_hyperplanes(X, y, 1)
    empty = cluster.shards(list, [() for _ in cluster.split(ROWS)])
    similar, hyperplane = SimilarityIndex(cluster=cluster), HyperplaneIndex(cluster=cluster)
    learner = ActiveLearner(X, random_state=0, cluster=cluster).teach(range(200), y[:200])

    def one_round() -> None:
        rows = learner.select(100).indices
        learner.teach(rows, y[rows])

    return {
        "An empty call to every shard": seconds(lambda: empty.call(len), 50),
        "Building a similarity index": seconds(lambda: similar.fit(X)),
        "1,000 similarity queries": seconds(lambda: similar.search(queries, 10, recall=0.9), 7),
        "Building a hyperplane index": seconds(lambda: hyperplane.fit(X)),
        "One hyperplane query": seconds(lambda: hyperplane.search(w, b, 100, recall=0.9), 20),
        "A round of 100 labels": seconds(one_round, 7),
        "Predicting every row": seconds(learner.predict_rows),
    }


def embedding(folder: Path, cluster: Cluster) -> dict[str, float]:
    photos = [media.Media("image", str(path)) for path in sorted(folder.resolve().rglob("*.jpg"))]
    model, start = media.resolve_model("image"), time.perf_counter()
    arrivals = [(time.perf_counter() - start, b) for b in media.embed(photos, [model], cluster)]
    found = join_batches([batch for _, batch in arrivals])
    print("The vectors' checksum is", checksum(found.vectors[0]))
    return {f"Embedding {len(photos)} photos, with loading the model": arrivals[-1][0]}


def main(job: str, folder: str) -> None:
    measure = {"vectors": vectors, "embedding": embedding}[job]
    here = measure(Path(folder), ThisMachine())
    start = time.perf_counter()
    with two_workers() as cluster:
        print(f"The cluster started in {time.perf_counter() - start:.1f} s.\n")
        there = measure(Path(folder), cluster)
    print("| Job | One process | Ray |\n|---|---|---|")
    for name in here:
        print(f"| {name} | {1000 * here[name]:,.1f} ms | {1000 * there[name]:,.1f} ms |")


if __name__ == "__main__":
    main(*sys.argv[1:])
