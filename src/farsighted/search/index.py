"""What both indexes share: growing, fanning out to shards, saving and loading."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from numbers import Integral
from os import PathLike
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np
from filelock import FileLock

from farsighted.array_store import load_arrays, save_arrays
from farsighted.cluster import Cluster, Shards, ThisMachine
from farsighted.errors import DamagedError, InputError
from farsighted.search.budgets import SearchBudget, check_excluded
from farsighted.search.finder import Arrays
from farsighted.search.items import join
from farsighted.search.methods import check_method, describe_method, restore_method
from farsighted.search.results import merge
from farsighted.search.saving import new_part_name, remove_other_parts, save_once
from farsighted.search.shard import IndexShard, Recipe
from farsighted.search.spaces import Space

_FORMAT = 1
# A run shorter than this is not worth a cluster's round trip, once the pool has been spread.
_WORTH_SPREADING = 10_000


class _Run(NamedTuple):
    """Consecutive rows that were indexed together."""

    start: int
    items: Any
    shards: Shards
    name: str


class BudgetedIndex(ABC):
    """A pool held as a few runs of rows, each at least twice as long as the next.

    Added rows form a new run, which swallows shorter ones. So no run is ever changed, searches
    need no lock, codes follow data that drifts, and a row is indexed O(log n) times.
    """

    _methods: tuple[str, ...]

    def __init__(self, method: Any, random_state: int | None, cluster: Cluster | None) -> None:
        self.method = method
        self.random_state = random_state
        self.cluster = cluster
        self._runs: tuple[_Run, ...] = ()
        self._width: int | None = None
        self._awake = False
        self._last_saved: list[list[dict[str, Any]]] = []
        self._writing = threading.RLock()

    def __len__(self) -> int:
        return _row_count(self._runs)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_writing"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _writing=threading.RLock())

    @property
    def changed(self) -> bool:
        """Whether it has new rows or new tuning since it was last saved or loaded."""
        return self._describe_runs() != self._last_saved

    def fit(self, X: Any) -> Self:
        """Index ``X``, which is used where it lies and must not be changed afterwards."""
        with self._writing:
            items = self._check_items(X, "X", None)
            if not len(items):
                raise InputError("X has no rows: an index needs at least one")
            self._set_up(items)
            self._runs = (self._build_run(items, 0),)
        return self

    def add(self, rows: Any) -> Self:
        """Append rows, which take the next row numbers."""
        with self._writing:
            if not self._runs:
                return self.fit(rows)
            items = self._check_items(rows, "rows", self._width)
            # Callers often refill one buffer; a mapped file may be too large to copy.
            self._append(items if isinstance(items, np.memmap) else items.copy())
        return self

    def save(self, folder: str | PathLike[str], vectors: bool = True) -> None:
        """Save to ``folder``; with ``vectors=False``, leave out the pool and pass it to `load`."""
        folder = Path(folder).absolute()
        with self._writing:
            runs = self._fitted_runs()
            if vectors and not isinstance(runs[0].items, np.ndarray):
                raise InputError(
                    "only a dense matrix can be saved with its index: "
                    "use save(folder, vectors=False), then load(folder, items)"
                )
            arrays, facts = self._describe_metric()
            shards = self._describe_runs()
            facts |= {
                "kind": [type(self).__name__, _FORMAT],
                "method": describe_method(self.method),
                "seed": self._recipe.seed,
                "width": self._width,
                "shards": shards,
                "vectors": [run.name for run in runs] if vectors else [],
            }
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "saving.lock"):
                for run in runs:
                    run.shards.call(IndexShard.save, folder)
                    if vectors:
                        save_once(folder / run.name, {"vectors": run.items}.copy, {})
                save_arrays(folder, arrays, facts)
                names = [shard["name"] for of_run in shards for shard in of_run]
                remove_other_parts(folder, names + facts["vectors"])
            self._last_saved = shards

    @classmethod
    def _read_manifest(cls, folder: Path) -> tuple[Arrays, dict[str, Any]]:
        arrays, facts = load_arrays(folder)
        if facts.get("kind") != [cls.__name__, _FORMAT]:
            raise DamagedError(
                f"{folder} holds no {cls.__name__} that this version can read: "
                "build and save it again"
            )
        return arrays, facts

    def _restore(self, folder: Path, facts: dict[str, Any], X: Any) -> Self:
        folder = folder.absolute()
        self.method = restore_method(facts["method"], self.method)
        self.random_state = facts["seed"]
        bounds = [slice(shards[0]["start"], shards[-1]["stop"]) for shards in facts["shards"]]
        n_rows = bounds[-1].stop
        if X is not None:
            X = self._check_items(X, "X", facts["width"], known_finite=n_rows)
            if len(X) < n_rows:
                raise DamagedError(
                    f"the index in {folder} has {n_rows} rows, but X has {len(X)}: "
                    "build and save it again"
                )
            pools = [X[rows] for rows in bounds]
        elif facts["vectors"]:
            pools = [load_arrays(folder / name)[0]["vectors"] for name in facts["vectors"]]
        else:
            raise InputError(f"{folder} was saved without its vectors: pass them to load as X")
        self._set_up(pools[0][: facts.get("fitted_rows")])
        names = facts["vectors"] or [new_part_name() for _ in pools]
        for items, shards, name in zip(pools, facts["shards"], names, strict=True):
            self._runs += (self._load_run(items, shards, name, folder),)
        self._last_saved = facts["shards"]
        if X is not None:
            self._append(X[n_rows:], whole=X)
        return self

    def _search(
        self, queries: Any, budget: SearchBudget, exclude: Any, began: float
    ) -> tuple[np.ndarray, np.ndarray]:
        runs = self._fitted_runs()
        excluded = check_excluded(exclude, _row_count(runs))
        if budget.seconds is not None and not self._awake:
            # Were loading charged to the search, a new process would always get the worst answer.
            for run in runs:
                run.shards.call(IndexShard.wake)
            self._awake, began = True, perf_counter()
        parts = []
        # Short runs go first, and pass on the time that they do not need.
        for runs_left, run in reversed(list(enumerate(runs, 1))):
            share = budget
            if budget.seconds is not None:
                seconds_left = max(began + budget.seconds - perf_counter(), 1e-9)
                share = budget._replace(seconds=seconds_left / runs_left)
            parts += run.shards.call(IndexShard.search, queries, share, excluded)
        distances, rows = merge(parts, budget.k)
        return distances, rows

    def _set_up(self, items: Any) -> None:
        check_method(self.method, self._methods)
        seed = self.random_state
        if seed is not None and not (isinstance(seed, Integral) and 0 <= seed < 2**32):
            raise InputError(f"random_state must be None or a whole number, not {seed!r}")
        seed = int(np.random.default_rng().integers(2**31) if seed is None else seed)
        self._recipe = Recipe(self._fit_space(items), self.method, seed)
        self._width = items.shape[1] if hasattr(items, "shape") else None

    def _append(self, items: Any, whole: Any = None) -> None:
        """Index ``items`` as the last rows. ``whole`` is the entire pool, if it is one array."""
        if not len(items):
            return
        runs, start = list(self._runs), len(self)
        while runs and len(runs[-1].items) < 2 * len(items):
            start, earlier, *_ = runs.pop()
            items = join(earlier, items) if whole is None else whole[start:]
        self._runs = (*runs, self._build_run(items, start))

    def _build_run(self, items: Any, start: int) -> _Run:
        cluster = self._cluster_for(items, start)
        arguments = [
            (self._recipe, items[rows], start + rows.start, new_part_name())
            for rows in cluster.split(len(items))
            if rows.stop > rows.start
        ]
        return _Run(start, items, cluster.shards(IndexShard, arguments), new_part_name())

    def _load_run(self, items: Any, shards: list[dict[str, Any]], name: str, folder: Path) -> _Run:
        start, arguments = shards[0]["start"], []
        for shard in shards:
            own = items[shard["start"] - start : shard["stop"] - start]
            tuning = dict(shard["tuning"])
            arguments.append((self._recipe, own, shard["start"], shard["name"], folder, tuning))
        return _Run(
            start, items, self._cluster_for(items, start).shards(IndexShard, arguments), name
        )

    def _cluster_for(self, items: Any, start: int) -> Cluster:
        if self.cluster is None or (start > 0 and len(items) < _WORTH_SPREADING):
            return ThisMachine()
        return self.cluster

    def _fitted_runs(self) -> tuple[_Run, ...]:
        if not (runs := self._runs):
            raise InputError(f"this {type(self).__name__} is empty: call fit first")
        return runs

    def _describe_runs(self) -> list[list[dict[str, Any]]]:
        return [run.shards.call(IndexShard.describe) for run in self._runs]

    def _describe_metric(self) -> tuple[Arrays, dict[str, Any]]:
        return {}, {}

    @abstractmethod
    def _check_items(self, X: Any, name: str, width: int | None, known_finite: int = 0) -> Any: ...

    @abstractmethod
    def _fit_space(self, items: Any) -> Callable[..., Space]:
        """Settle the metric on the first items, so that every shard measures alike."""


def _row_count(runs: tuple[_Run, ...]) -> int:
    return runs[-1].start + len(runs[-1].items) if runs else 0
