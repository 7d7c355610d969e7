"""Ten million memory-mapped rows: private memory, build time and delivered recall (Linux).

    python benchmarks/search_scale.py FOLDER [HyperplaneIndex | SimilarityIndex]

The rows, 7.7 GB of half floats, are Fashion-1M's, each blended with ten others in turn.
"""

import sys
from pathlib import Path

import numpy as np
from datasets import fashion_1m, svm_hyperplanes
from measures import peak_private_gib, timed
from search_measures import recall_of

from farsighted import HyperplaneIndex, SimilarityIndex
from farsighted.vectors import row_chunks, unit_rows

COPIES = 10


def blend(X: np.ndarray, rows: slice, shift: int) -> np.ndarray:
    others = X.take(np.arange(rows.start, rows.stop) + shift, axis=0, mode="wrap")
    return unit_rows(X[rows] + 0.4 * others).astype(np.float16)


def ten_million(path: Path, X: np.ndarray) -> np.ndarray:
    if not path.exists():
        with path.with_suffix(".part").open("wb") as file:
            for copy in range(COPIES):
                for rows in row_chunks(X):
                    blend(X, rows, 1000 * (copy + 1)).tofile(file)
        path.with_suffix(".part").rename(path)
    return np.memmap(path, np.float16, "r").reshape(-1, X.shape[1])


def build_and_search(kind: type, X: np.ndarray, queries: list, recall: float) -> str:
    building, index = timed(kind().fit, X)
    truth = index.search(*queries, recall=1)[1]
    index.search(*queries, recall=recall)
    searching, (_, rows) = timed(index.search, *queries, recall=recall)
    return (
        f"built in {building:.0f} s; recall={recall} gave {recall_of(rows, truth):.3f} in "
        f"{1e3 * searching / len(rows):.2f} ms a query"
    )


def main(folder: Path, only: list[str]) -> None:
    data = fashion_1m(folder)
    X = ten_million(folder / "fashion10m.f16", np.asarray(data.X))
    for kind, queries, recall in [
        (HyperplaneIndex, svm_hyperplanes(data.X, data.y, 30), 0.9),
        (SimilarityIndex, [blend(data.queries, slice(0, 200), 1000)], 0.95),
    ]:
        if not only or kind.__name__ in only:
            peak, figures = peak_private_gib(build_and_search, kind, X, queries, recall)
            print(f"{kind.__name__}: {figures}; peak {peak:.2f} GiB private", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
