"""Runs the ordinary learner over strategies and seeds, answering from known labels."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from farsighted.cluster import Cluster
from farsighted.errors import InputError
from farsighted.learner import ActiveLearner
from farsighted.pool.views import take
from farsighted.quality.bounds import check_share
from farsighted.quality.goal import AccuracyGoal
from farsighted.simulation.dataset import Dataset
from farsighted.simulation.results import Finish, Results, Run
from farsighted.simulation.scores import Evaluator

DEFAULT_STRATEGIES = ("farsighted", "bbal", "myopic", "cheapest", "random")

_MAX_FULL_LABELS = 10_000
# Without a budget, rounds start small and grow, which suits easy and hard data alike.
_FIRST_ROUND_ITEMS = 5
_GROWTH = 0.2
# They end at this many labels too: where some items are very cheap, a budget buys thousands.
_ENOUGH_LABELS = 3000


class _Protocol(NamedTuple):
    data: Dataset
    score: Evaluator
    budgets: list[float]
    enough_labels: int
    start_per_class: int
    goal: float | None


def simulate(
    data: Dataset,
    strategies: Iterable[Any] | Mapping[str, Any] = DEFAULT_STRATEGIES,
    *,
    budget: float | None = None,
    rounds: int = 30,
    seeds: int | Iterable[int] = 3,
    metric: str | None = None,
    positive: Hashable | None = None,
    start_per_class: int = 0,
    goal: float | str | None = None,
    full_score: float | None = None,
    jobs: int | None = None,
    cluster: Cluster | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Results:
    """Compare strategies on labelled data.

    Parameters
    ----------
    data : Dataset
    strategies : names or strategy objects, or a mapping from titles to them
        A mapping's value may also be a dict of `ActiveLearner` arguments, such as
        ``{"strategy": "bbal", "model": "svm"}``.
    budget : float, optional
        What each round may spend, or the cheapest item left if that is more. By default, five
        items of mean cost or a fifth of all earlier budgets, whichever is more.
    rounds : int, default=30
        A run ends sooner if it exhausts the pool or, without a budget, has 3,000 labels.
    seeds : int or sequence of int, default=3
    metric : {"accuracy", "balanced-accuracy", "ap", "auroc"}, optional
        By default accuracy, or AP with sets of labels or with ``positive``.
    positive : label, optional
        Score this class alone.
    start_per_class : int, default=0
        Free labels to start from, drawn at random and the same for every strategy.
    goal : float or str, optional
        An accuracy, as in 0.95. Each strategy and seed then has a second run, which goes on as
        a project would until that share of the pool is proven right, or has 3,000 labels.
    full_score : float, optional
        By default, the score with the whole pool labelled, or 10,000 items of a larger one.
    jobs : int, optional
        Processes to run; by default one a core.
    cluster : Cluster, optional
        Runs there instead.
    progress : callable, optional
        Called with the runs done and their total.
    **options
        Arguments for every `ActiveLearner`, such as ``model`` and ``kernel``.

    Returns
    -------
    Results
    """
    seeds = list(range(seeds) if isinstance(seeds, int) else seeds)
    contenders = _contenders(strategies, options)
    if not seeds or not contenders or rounds < 1 or start_per_class < 0:
        raise InputError("a simulation needs at least one strategy, one seed and one round")
    if budget is not None and not 0 < budget < np.inf:
        raise InputError(f"the budget must be a finite amount above zero, not {budget}")
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}")
    metric = metric or ("ap" if data.multilabel or positive is not None else "accuracy")
    budgets = [budget] * rounds if budget else _growing_budgets(data, rounds)
    enough = len(data.pool) if budget else min(len(data.pool), _ENOUGH_LABELS)
    goal = None if goal is None else check_share(goal, "the goal")
    evaluator = Evaluator(data, metric, positive)
    protocol = _Protocol(data, evaluator, budgets, enough, start_per_class, goal)
    for arguments in contenders.values():  # A mistake shows now, not after the runs before it.
        _learner(data, data.pool, arguments, seed=0)

    report = progress or (lambda done, total: None)
    tasks = [(protocol, arguments, seed) for arguments in contenders.values() for seed in seeds]
    report(0, len(tasks))
    full_rows = np.sort(np.random.default_rng(0).permutation(data.pool)[:_MAX_FULL_LABELS])
    if full_score is None:
        learner = _learner(data, full_rows, {**options, "strategy": "random"}, seed=0)
        learner.teach(np.arange(len(full_rows)), data.labels(full_rows))
        full_score = protocol.score(learner)

    runs: dict[str, list[Run]] = {title: [] for title in contenders}
    titles = [title for title in contenders for _ in seeds]
    finished = cluster.map(_run, tasks) if cluster else _run_here(tasks, jobs)
    for done, (title, run) in enumerate(zip(titles, finished, strict=True), start=1):
        runs[title].append(run)
        report(done, len(tasks))
    return Results(data, metric, full_score, len(full_rows), runs, goal)


def _contenders(strategies: Any, options: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The learner's arguments for each title."""
    if not isinstance(strategies, Mapping):
        listed = [strategies] if isinstance(strategies, str) else list(strategies)
        strategies = {s if isinstance(s, str) else type(s).__name__: s for s in listed}
        if any(s not in strategies.values() for s in listed):
            raise InputError("two strategies share a name: pass a mapping from titles to them")
    return {
        title: options | (dict(given) if isinstance(given, Mapping) else {"strategy": given})
        for title, given in strategies.items()
    }


def _growing_budgets(data: Dataset, rounds: int) -> list[float]:
    budgets: list[float] = []
    while len(budgets) < rounds and (total := sum(budgets)) < 2 * data.costs.sum():
        budgets.append(max(_FIRST_ROUND_ITEMS * data.mean_cost, _GROWTH * total))
    return budgets


def _run_here(tasks: list[tuple], jobs: int | None) -> Iterator[Run]:
    from joblib import Parallel, cpu_count, delayed

    parallel = Parallel(min(jobs or cpu_count(), len(tasks)), return_as="generator", mmap_mode="r")
    return parallel(delayed(_run)(*task) for task in tasks)


def _learner(data: Dataset, rows: np.ndarray, arguments: dict, seed: int) -> ActiveLearner:
    given = {"costs": data.costs[rows], "multilabel": data.multilabel, "random_state": seed}
    return ActiveLearner(take(data.X, rows), **given | arguments)


def _run(protocol: _Protocol, arguments: dict[str, Any], seed: int) -> Run:
    data, pool = protocol.data, protocol.data.pool
    learner = _learner(data, pool, arguments, seed)
    costs = data.costs[pool]
    unlabelled = np.ones(len(pool), dtype=bool)
    history, batches, spent = [], [], 0.0

    def teach(rows: np.ndarray) -> None:
        learner.teach(rows, data.labels(pool[rows]))
        unlabelled[rows] = False
        history.append((spent, len(pool) - unlabelled.sum(), protocol.score(learner)))

    if protocol.start_per_class:
        teach(_starting_rows(data, protocol.start_per_class, seed))
    for budget in protocol.budgets:
        if np.count_nonzero(~unlabelled) >= protocol.enough_labels:
            break
        rows = learner.select(budget=max(budget, costs[unlabelled].min())).indices
        spent += costs[rows].sum()
        batches.append(pool[rows])
        teach(rows)
    totals, labelled, scores = map(np.array, zip(*history, strict=True))
    finish = _finish(protocol, arguments, seed) if protocol.goal else None
    return Run(seed, totals, labelled, scores, batches[0] if batches else pool[:0], finish)


def _finish(protocol: _Protocol, arguments: dict[str, Any], seed: int) -> Finish:
    data, pool = protocol.data, protocol.data.pool
    assert protocol.goal
    goal = AccuracyGoal(_learner(data, pool, arguments, seed), protocol.goal, [seed, 1])
    if protocol.start_per_class:
        start = _starting_rows(data, protocol.start_per_class, seed)
        goal.teach(start, data.labels(pool[start]))
    rounds = goal.run(lambda rows: data.labels(pool[rows]), most_labels=_ENOUGH_LABELS)
    right = np.mean([a == b for a, b in zip(goal.predict(), data.labels(pool), strict=True)])
    return Finish(goal.met, rounds[-1].spent if rounds else 0.0, goal.bound, float(right))


def _starting_rows(data: Dataset, per_class: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    in_pool = (np.flatnonzero(np.isin(data.pool, rows)) for rows in data.members.values())
    return np.unique(np.concatenate([rng.permutation(rows)[:per_class] for rows in in_pool]))
