"""Learning what items really cost from the seconds that labelling took."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from farsighted.errors import InputError
from farsighted.models.anchor_graph import build_graph, find_cells
from farsighted.models.mixture import prior_kernel
from farsighted.models.ridge import Ridge
from farsighted.pool.pool import Pool
from farsighted.vectors import as_floats, is_missing

# People speed up and slow down, so a timing's weight halves after this many more.
_HALF_LIFE = 100
_MOST_TIMINGS = 1000
# A timing is a break when it is both this long and this many times the usual; it is ignored.
_BREAK_SECONDS, _BREAK_RATIO = 60.0, 10.0
_SLOWEST_RATIO = 6.0
# After this many timings the data and the starting estimate count equally.
_EVEN_TRUST = 3
_FEWEST_FOR_FEATURES = 30
_RIDGE = 2.0


class Timing(NamedTuple):
    seconds: float
    annotator: Hashable | None


def read_timings(seconds: Any, annotator: Any, rows: np.ndarray) -> dict[int, Timing]:
    """Check a user's timings for ``rows``, and keep those that are known."""
    try:
        times = as_floats(seconds).reshape(-1)
    except (TypeError, ValueError) as error:
        raise InputError(f"seconds must be numbers, or None where unknown: {error}") from error
    people = [annotator] * len(rows) if np.ndim(annotator) == 0 else list(annotator)
    if len(people) != len(rows):
        raise InputError(f"{len(rows)} indices came with {len(people)} annotators: give one or all")
    if seconds is None:
        return {}
    if len(times) != len(rows):
        raise InputError(f"{len(rows)} indices came with {len(times)} times: give one for each")
    if (wrong := np.flatnonzero((times < 0) | np.isinf(times))).size:
        raise InputError(
            f"row {rows[wrong[0]]} took {times[wrong[0]]} seconds: give None if that is unknown"
        )
    people = [None if is_missing(person) else person for person in people]
    timed = zip(rows.tolist(), times.tolist(), people, strict=True)
    return {row: Timing(time, person) for row, time, person in timed if time > 0}


class Pace:
    """Seconds as ``starting estimate x effect of length x effect of features x pace``.

    Every factor starts at one and moves only as far as the timings, oldest first, support.
    """

    def __init__(self, pool: Pool, starting: np.ndarray, timings: Mapping[int, Timing]) -> None:
        self._pool, self._starting = pool, starting
        names = dict.fromkeys(timing.annotator for timing in timings.values())
        self._numbers = {name: number for number, name in enumerate(names)}
        rows = np.array(list(timings))
        seconds = np.array([timing.seconds for timing in timings.values()])
        people = np.array([self._numbers[timing.annotator] for timing in timings.values()])
        ratios = seconds / starting[rows]
        # Two votes for the starting estimate let even a first timing be seen as a break.
        usual = np.median(np.append(ratios, [1, 1]))
        working = (seconds <= _BREAK_SECONDS) | (ratios <= _BREAK_RATIO * usual)
        self._rows, self._seconds, self._people = rows[working], seconds[working], people[working]

    def costs(self, annotator: Hashable | None) -> np.ndarray:
        """Expected seconds for every row, for one person or for anyone."""
        if not self._rows.size:
            return self._starting
        ratios = self._seconds / self._shape[self._rows]
        pace = _recent_mean(ratios, prior=1.0)
        if annotator is not None and annotator in self._numbers:
            pace = _recent_mean(ratios[self._people == self._numbers[annotator]], prior=pace)
        return self._shape * pace

    @cached_property
    def _shape(self) -> np.ndarray:
        """What each row costs beside the others."""
        rows, people = self._rows[-_MOST_TIMINGS:], self._people[-_MOST_TIMINGS:]
        lengths = np.log(self._starting[rows])
        residuals = np.log(self._seconds[-_MOST_TIMINGS:]) - lengths
        residuals, spread = _within_people(residuals, people), _within_people(lengths, people)
        residuals = residuals.clip(-np.log(_BREAK_RATIO), np.log(_BREAK_RATIO))
        slope = np.clip(spread @ residuals / (spread @ spread + 2), -1, 1)
        shape = self._starting
        if abs(slope) > 1e-3:
            # Beyond the lengths that were timed, the starting estimates keep their proportions.
            within = self._starting.clip(*np.exp([lengths.min(), lengths.max()]), dtype=np.float32)
            shape = shape * (within / np.float32(np.exp(lengths.mean()))) ** np.float32(slope)
        effects = _feature_effects(self._pool, rows, residuals - slope * spread)
        return shape if effects is None else shape * effects


def _feature_effects(pool: Pool, rows: np.ndarray, residuals: np.ndarray) -> np.ndarray | None:
    """A factor for every row, from its anchor; None unless features predict held-out timings."""
    if len(rows) < _FEWEST_FOR_FEATURES or residuals.std() < 0.01:
        return None
    graph = pool.keep(build_graph)
    kernel, points = prior_kernel(graph, len(rows)), graph.place_rows(pool, rows)
    weights, held_out = Ridge(kernel, points, np.full(len(rows), _RIDGE)).fit(residuals[:, None])
    predicted = held_out(np.arange(len(rows)))[:, 0]
    agreement = predicted @ residuals
    if agreement <= 2 * np.linalg.norm(predicted) * residuals.std():  # Two standard errors.
        return None
    effects = kernel(graph.anchors, points) @ weights[:, 0]
    return np.exp(effects * min(1.2, agreement / (predicted @ predicted)))[pool.keep(find_cells)]


def _within_people(values: np.ndarray, people: np.ndarray) -> np.ndarray:
    return values - (np.bincount(people, values) / np.bincount(people).clip(1))[people]


def _recent_mean(ratios: np.ndarray, prior: float) -> float:
    if not ratios.size:
        return prior
    weights = 0.5 ** (np.arange(len(ratios))[::-1] / _HALF_LIFE)
    mean = np.average(np.minimum(ratios, _SLOWEST_RATIO * np.median(ratios)), weights=weights)
    trust = len(ratios) ** 2 / (len(ratios) ** 2 + _EVEN_TRUST**2)
    return float(prior * (mean / prior) ** trust)
