"""Learns, on the user's own data, how hard to search for each level of recall.

No fixed effort suits every query: one that is unlike the pool can need ten times more. So trial
queries of several kinds are searched with more and more candidates, and compared with a scan. A
logistic model learns to tell from a result what share it missed. For each recall we keep
the `Policy` that is cheapest on the pool's own rows, among those that reach it on every kind.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from farsighted.search.candidates import N_SIGNS, CandidateSource, rerank
from farsighted.search.results import NO_ROW
from farsighted.search.scan import scan
from farsighted.search.spaces import HyperplaneSpace, Space
from farsighted.similarity.kernels import take

RECALLS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995)

_OWN_ROWS = 384
_STRANGERS = 80
_NEIGHBOURS_HIDDEN = 200
_RAISE = 2.5
_FINE_STEPS = 14
_LEEWAY = 1.15
_SOLVED = 0.998
_MISS_RATES = np.geomspace(1, 1e-4, 100)


class Policy(NamedTuple):
    """Start with ``first_count`` candidates (0 for a scan); add more while too much seems missed.

    Queries that together seem to miss no more than the pool's own rows stop at the first count.
    """

    first_count: int
    usual_miss: float
    most_miss: float


class _Trial(NamedTuple):
    """Queries of one kind, and the rows that they may find."""

    queries: Any
    allowed: np.ndarray | None


class _Outcome(NamedTuple):
    """A trial's results, as (counts tried, queries) and (counts tried, queries, signs)."""

    recall: np.ndarray
    signs: np.ndarray


def tuned_k(k: int) -> int:
    """The next of 10, 32, 100, 316 and so on, whose tuning also serves ``k``."""
    sizes = (round(10 ** (step / 2)) for step in range(2, 40))
    return next(size for size in sizes if size >= k)


def expected_miss(signs: np.ndarray, weights: Any) -> np.ndarray:
    """The share of each query's neighbours that was probably missed."""
    return (1 + np.tanh(signs @ weights / 2)) / 2


def as_usual(misses: np.ndarray, usual: float) -> np.ndarray:
    """A mask of the largest group of queries whose mean expected miss is at most ``usual``."""
    order = np.argsort(misses)
    within = np.empty(len(misses), dtype=bool)
    within[order] = np.cumsum(misses[order] - usual) <= 0
    return within


def next_count(counts: Sequence[int], count: int) -> int:
    """The count to try after ``count``, or 0 for a scan."""
    return next((larger for larger in counts if larger >= _RAISE * count), 0)


def tune(space: Space, source: CandidateSource, sizes: Sequence[int], seed: int) -> dict[str, Any]:
    """For each k in ``sizes``: the counts, the weights of the signs, and a policy per recall."""
    trials = list(_trials(space, source, np.random.default_rng(seed)))
    truths = [scan(space, queries, max(sizes), allowed).distances for queries, allowed in trials]
    tuning = {}
    for k in sizes:
        counts = _counts(source, k)
        weights, policies = np.zeros(N_SIGNS), [Policy(0, 0, 0)] * len(RECALLS)
        if counts:
            outcomes = [
                _try_counts(space, source, trial, truth[:, k - 1], counts, k)
                for trial, truth in zip(trials, truths, strict=True)
            ]
            weights = _miss_weights(outcomes)
            costs = [source.cost(count, k) for count in counts]
            scan_cost = max(len(space) * space.scan_cost(_STRANGERS), 2 * costs[-1])
            policies = _policies(outcomes, weights, counts, [*costs, scan_cost])
        tuning[str(k)] = {
            "counts": counts,
            "weights": weights.tolist(),
            "policies": list(map(list, policies)),
        }
    return tuning


def _trials(space: Space, source: CandidateSource, random: np.random.Generator) -> Iterator[_Trial]:
    """The likeliest kind of query comes first."""
    if not isinstance(space, HyperplaneSpace):
        rows = random.permutation(space.sample(min(_OWN_ROWS, len(space) // 8), random))
        others = np.ones(len(space), dtype=bool)
        others[rows] = False
        own = take(space.items, rows)
        yield _Trial(own, others)

        # With their neighbours hidden, rows stand for queries from where the pool has none.
        lonely, hidden = own[:_STRANGERS], min(_NEIGHBOURS_HIDDEN, len(space) // 4 // _STRANGERS)
        neighbours = source.candidates(lonely, hidden + 10, 10, None).rows
        far = others.copy()
        far[neighbours[neighbours != NO_ROW]] = False
        yield _Trial(lonely, far)
    for queries in space.made_up_queries(_STRANGERS, random):
        yield _Trial(queries, None)


def _counts(source: CandidateSource, k: int) -> list[int]:
    counts, count = [], 1.5 * k
    while source.beats_scan(math.ceil(count), k, _STRANGERS):
        counts.append(math.ceil(count))
        count *= _RAISE ** (1 / 4) * 1.01 if len(counts) < _FINE_STEPS else _RAISE * 1.01
    return counts


def _try_counts(
    space: Space, source: CandidateSource, trial: _Trial, kth: np.ndarray, counts: list[int], k: int
) -> _Outcome:
    recalls, signs = [], []
    for count in counts:
        found, sign = rerank(space, source, trial.queries, count, k, k, trial.allowed)
        # Judging by distance counts a row that ties with a true neighbour as one.
        recalls.append((found.distances <= (kth + 1e-9 * abs(kth))[:, None]).mean(axis=1))
        signs.append(sign)
        if recalls[-1].mean() >= _SOLVED:
            break
    return _Outcome(np.array(recalls), np.array(signs))


def _miss_weights(outcomes: list[_Outcome]) -> np.ndarray:
    """Logistic regression of the share missed on the signs, by Newton's method."""
    signs = np.concatenate([outcome.signs.reshape(-1, N_SIGNS) for outcome in outcomes])
    missed = 1 - np.concatenate([outcome.recall.ravel() for outcome in outcomes])
    weights = np.zeros(N_SIGNS)
    for _ in range(12):
        expected = expected_miss(signs, weights)
        curvature = (signs.T * expected * (1 - expected)) @ signs + np.eye(N_SIGNS)
        weights += np.linalg.solve(curvature, signs.T @ (missed - expected) - weights)
    return weights


def _policies(
    outcomes: list[_Outcome], weights: np.ndarray, counts: list[int], costs: list[float]
) -> list[Policy]:
    """One for each of `RECALLS`."""
    own = expected_miss(outcomes[0].signs, weights).mean(axis=1)
    # Past the counts tried, the pool's own rows would seem to miss no more than at the last.
    usual = _LEEWAY * np.pad(own, (0, len(costs) - len(own)), mode="edge")
    played = [_play(outcome, weights, usual, counts, costs) for outcome in outcomes]
    assured = np.min([recall for recall, _ in played], axis=0)
    # Other kinds of query count a little, so that none is made needlessly slow.
    cost = played[0][1] + 0.001 * np.mean([cost for _, cost in played], axis=0)
    policies = []
    for recall in RECALLS:
        # Taking the worst of several noisy, cautious figures overshoots; this gives some back.
        reaches = assured >= recall - min(0.15 * (1 - recall), 0.0075)
        # A large expected miss is never accepted: real queries may be stranger than any trial.
        wary = _LEEWAY * (1 - recall) >= _MISS_RATES
        first, most = divmod(int(np.where(reaches & wary, cost, np.inf).argmin()), len(_MISS_RATES))
        policies.append(Policy([*counts, 0][first], float(usual[first]), float(_MISS_RATES[most])))
    return policies


def _play(
    outcome: _Outcome, weights: np.ndarray, usual: np.ndarray, counts: list[int], costs: list[float]
) -> tuple[np.ndarray, np.ndarray]:
    """Recall, less its standard error, and mean cost, for each first count and most miss."""
    tried, n_queries = outcome.recall.shape
    misses = expected_miss(outcome.signs, weights)
    # From each count onwards, for each query. Beyond those tried, everything is found.
    recall = np.ones((len(costs), len(_MISS_RATES), n_queries))
    cost = recall * np.array(costs)[:, None, None]

    def take_step(step: int, also_settled: np.ndarray | bool) -> None:
        raised = [*counts, 0].index(next_count(counts, counts[step]))
        settled = (misses[step] <= _MISS_RATES[:, None]) | also_settled
        recall[step] = np.where(settled, outcome.recall[step], recall[raised])
        cost[step] = costs[step] + np.where(settled, 0, cost[raised])

    for step in reversed(range(tried)):
        take_step(step, False)
    for step in range(tried):  # Now as the first step, which no later entry depends on.
        take_step(step, as_usual(misses[step], usual[step]))
    return recall.mean(axis=2) - recall.std(axis=2) / math.sqrt(n_queries), cost.mean(axis=2)
