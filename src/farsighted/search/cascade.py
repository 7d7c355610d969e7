"""Hyperplane search that reads as few bytes as it can.

Only rows whose centroid is near the hyperplane, for their radius, are visited. Each is read a
cache line at a time, and dropped once the unread part is unlikely to bring it near enough. The few
that remain are measured exactly. How near is "near" is settled for each hyperplane, by trying it
on a random sample of the pool, the pilots, so recall does not rest on any idea of a typical query.
"""

import math
from functools import cached_property
from statistics import NormalDist
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from farsighted.search.budgets import SearchBudget
from farsighted.search.finder import Arrays, Finder
from farsighted.search.results import NO_ROW, Found, nearest, nothing_found
from farsighted.search.scan import improve_by_scan, scan
from farsighted.search.spaces import Space
from farsighted.threads import in_parallel, shares, thread_count

# The shares of the permitted misses that go to unvisited rows and to rows dropped unread.
_UNVISITED, _DROPPED = 0.7, 0.3
_NEAR_PILOTS, _PARTS = 128, 32
_HIGHEST_RECALL = 0.995
# Error bars, in standard deviations, when the budget is time or rows. With time for only a small
# share of the pool, it pays to drop rows sooner and visit more of them.
_ERROR_BAR, _HASTY_ERROR_BAR, _HASTY_SHARE = 2.6, 1.8, 0.03
_SECONDS_FOR_A_THREAD = 0.001
_ROWS_FOR_A_THREAD = 100_000
_SCAN_OVER_CASCADE = 12
# Against a clock, each step takes this share of the time left, until it would add little.
_SAFE_SHARE, _WORTH_RESUMING = 0.8, 1.2

_FRAME = ("mean", "axes", "centroids", "units")
_DIGITS = ("digit_axes", "digit_steps", "digit_variances", "lost_variances")


class _Codes(NamedTuple):
    """What the loops read. ``unit`` is the length, in the user's units, of 1 in the codes'.

    ``radii`` has the greatest in each of a partition's equal parts, which are visited whole.
    """

    starts: np.ndarray
    radii: np.ndarray
    scales: np.ndarray
    rows: np.ndarray
    lines: np.ndarray
    matrix: tuple[np.ndarray, ...]
    unit: float


class _Query(NamedTuple):
    """A hyperplane as the loops take it. ``gaps`` are the centroids' signed distances."""

    plane: np.ndarray
    gaps: np.ndarray
    weights: np.ndarray
    affine: np.ndarray
    margins: np.ndarray
    allowed: np.ndarray


class Cascade(Finder):
    """The default method of `HyperplaneIndex`."""

    def __init__(self, space: Space, seed: int, saved: Arrays | None) -> None:
        if saved is None:
            from farsighted.search.cascade_codes import build_codes

            saved = build_codes(space, seed)
        for array in saved.values():
            array.flags.writeable = False  # Built and loaded codes then share one compilation.
        self._space, self._arrays, self.tuning = space, saved, {}
        starts, pilots = saved["starts"], saved["pilots"]
        self._sizes = np.diff(starts)
        middles = np.minimum(starts[:-1] + self._sizes // 2, len(space) - 1)
        radii = saved["radii"][middles]
        self._typical_sizes = radii * np.median(saved["scales"][middles] / radii)
        self._pilot_homes = np.searchsorted(starts, pilots, side="right") - 1
        self._pilot_scales, self._pilot_rows = saved["scales"][pilots], saved["rows"][pilots]
        self._pilot_radii = saved["radii"][pilots]
        self._seconds_per_row = 1e-7  # A cautious guess, which each timed search corrects.
        self._unit = float(saved["units"][0])

    def search(
        self, queries: Any, budget: SearchBudget, allowed: np.ndarray | None, deadline: float
    ) -> Found:
        if (budget.recall or 0) > _HIGHEST_RECALL:
            return scan(self._space, queries, budget.k, allowed)
        began, found = perf_counter(), nothing_found(len(queries), budget.k)
        threads = thread_count() if deadline - began > _SECONDS_FOR_A_THREAD else 1

        def search_some(some: slice) -> None:
            for line in range(some.start, some.stop):
                now = perf_counter()
                until = now + (deadline - now) / (some.stop - line)
                spare = max(1, threads // len(queries))
                one = self._search_one(queries[line], budget, allowed, until, spare)
                found.replace(slice(line, line + 1), one)

        in_parallel(search_some, shares(len(queries), threads))
        now = perf_counter()
        if budget.seconds and deadline - now > _SCAN_OVER_CASCADE * (now - began):
            return improve_by_scan(found, self._space, queries, allowed, deadline)
        return found

    def too_few(self, k: int) -> int:
        return max(20 * k, len(self._space) // 200)

    def wake(self) -> None:
        plane = np.r_[1.0, np.zeros(self._space.width)]
        self.search(plane[None], SearchBudget(1, recall=0.1), None, math.inf)

    def arrays(self) -> Arrays:
        return self._arrays

    def _search_one(
        self,
        plane: np.ndarray,
        budget: SearchBudget,
        allowed: np.ndarray | None,
        deadline: float,
        threads: int,
    ) -> Found:
        from farsighted.search.cascade_loops import visit

        query, errors = self._prepare(plane, allowed)
        # The partitions densest at the hyperplane come first, taking each as Gaussian.
        spreads = self._typical_sizes * errors[0]
        order = np.argsort(np.square(query.gaps / spreads) / 2 + np.log(spreads))
        cut, wanted = math.inf, budget.candidates or len(self._space)
        if budget.recall is not None:
            cut = self._tune(query, errors, budget.k, 1 - budget.recall)
        elif (deadline - perf_counter()) / self._seconds_per_row < _HASTY_SHARE * wanted:
            query.margins[:] = _HASTY_ERROR_BAR * errors[1:]
        threads = max(1, min(threads, wanted // _ROWS_FOR_A_THREAD))

        def search_share(share: int) -> Found:
            partitions = order[share::threads].copy()
            best = Found(np.full(budget.k, np.inf), np.full(budget.k, NO_ROW))
            ends = np.cumsum(self._sizes[partitions])
            done, rows, pace = 0, wanted / threads, self._seconds_per_row
            while done < len(partitions):
                began, read = perf_counter(), ends[done - 1] if done else 0
                if budget.seconds:
                    rows = read + _SAFE_SHARE * (deadline - began) / pace
                if rows <= read * _WORTH_RESUMING and best.rows[0] != NO_ROW:
                    break
                stop = max(done + 1, min(int(ends.searchsorted(rows)) + 1, len(partitions)))
                visit(partitions[done:stop], cut, query, self._codes, best)
                pace = (perf_counter() - began) / max(ends[stop - 1] - read, 1)
                if budget.seconds and not done:
                    self._seconds_per_row = min(pace, 2 * self._seconds_per_row)
                done = stop
            return best

        heaps = in_parallel(search_share, range(threads))
        distances, rows = map(np.concatenate, zip(*heaps, strict=True))
        return nearest(distances[None], rows[None], budget.k)

    def _prepare(self, plane: np.ndarray, allowed: np.ndarray | None) -> tuple[_Query, np.ndarray]:
        """The query, and the standard deviation of what is unread before each line and after."""
        from farsighted.search.cascade_loops import locate, weigh_digits

        arrays = self._arrays
        normal, gaps = locate(plane, *(arrays[name] for name in _FRAME))
        weights, affine, errors = weigh_digits(normal, *(arrays[name] for name in _DIGITS))
        mask = np.empty(0, dtype=bool) if allowed is None else allowed
        return _Query(plane, gaps, weights, affine, _ERROR_BAR * errors[1:], mask), errors

    def _tune(self, query: _Query, errors: np.ndarray, k: int, miss: float) -> float:
        """Set the query's margins and return the cut, to lose ``miss`` of the nearest pilots."""
        from farsighted.search.cascade_loops import read_all_lines, try_pilots

        scales, gaps = self._pilot_scales, query.gaps[self._pilot_homes]
        totals = np.empty((len(query.weights), len(scales)), dtype=np.int32)
        read_all_lines(self._arrays["pilot_lines"], query.weights, totals)
        count = max(_NEAR_PILOTS, round(8 / miss), k * len(scales) // len(self._space))
        allowed = query.allowed[self._pilot_rows] if len(query.allowed) else query.allowed
        near, strays = try_pilots(totals, query.affine, errors, gaps, scales, allowed, count)
        near, strays = near[near != NO_ROW], strays[near != NO_ROW]
        bar = NormalDist().inv_cdf(1 - miss * _DROPPED / 4)
        query.margins[:-1] = errors[1:-1] * max(bar - 0.5, _all_but(strays, miss * _DROPPED))
        query.margins[-1] = errors[-1] * bar
        return _all_but(abs(gaps[near]) / self._pilot_radii[near], miss * _UNVISITED) + 1e-9

    @cached_property
    def _codes(self) -> _Codes:
        from farsighted.search.spaces.compiled import any_floats

        starts, radii, scales, rows, lines = (self._arrays[name] for name in _Codes._fields[:5])
        firsts = starts[:-1, None] + self._sizes[:, None] * np.arange(_PARTS) // _PARTS
        radii = radii.take(firsts, mode="clip")
        return _Codes(starts, radii, scales, rows, lines, any_floats(self._space.items), self._unit)


def _all_but(values: np.ndarray, share: float) -> float:
    """A bound that a new draw exceeds with probability ``share``; huge if values are too few."""
    rank = share * (len(values) + 1)
    if rank < 1:
        return 1e9
    return float(np.interp(rank, np.arange(1, len(values) + 1), np.sort(values)[::-1]))
