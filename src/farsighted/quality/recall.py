"""When a hunt may stop: a bound on the members of a class that nobody has read.

The hunt runs until its finds dry up. The unread items' ranking is then frozen, and they are sampled
at random from the bottom up. The first member that the sample meets raises the sampling rate, and
the second raises it to 1. Whatever the ranking, the number of members passed over is then at most a
sum of geometric variables, so the rates can be set to bound it. With one rate this is the target
method (Cormack and Grossman 2016).

The bound rests on that one event, so it holds however often it is looked at.
"""

import io
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple, Self

import numpy as np

from farsighted.quality.recall_estimate import estimate_left

RULE = (
    "Target method (Cormack and Grossman 2016) with rising sampling rates, "
    "on a frozen ranking, at 95% confidence"
)

_RISK = 0.05
_FIRST_SHARE = 0.9  # Of the risk; the rest is for audits that start over.
_HAZARDS = np.array([1, 2.7])  # -log(1 - rate) at each stage, up to a common factor.
_DRY = 0.4  # Finds in the last third of a hunt that has dried up, per member that may be missed.
_COST_DRAWS = 10


@dataclass(frozen=True)
class Screening:
    """What people have read so far.

    ``keys`` and ``costs`` have an entry for each row. ``read`` holds the labelled rows, oldest
    first, and ``found`` says which of those hold the class.
    """

    keys: np.ndarray
    read: np.ndarray
    found: np.ndarray
    costs: np.ndarray

    @cached_property
    def unread(self) -> np.ndarray:
        """A mask over the rows."""
        return ~self._mask(self.read)

    @cached_property
    def members(self) -> np.ndarray:
        """A mask of the rows found."""
        return self._mask(self.read[self.found])

    def _mask(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(rows, minlength=len(self.keys)) > 0


@dataclass(frozen=True, eq=False)
class RecallAudit:
    """The latest random sample, and all else that must be kept between rounds."""

    keys: np.ndarray = field(default_factory=partial(np.empty, 0, np.int64))  # Least likely first.
    # Each item is in the sample once the sample holds this many members below it.
    stages: np.ndarray = field(default_factory=partial(np.empty, 0, np.uint8))
    misses: int = 0  # The most members that the sample passes over.
    drawn: int = 0  # How many samples there have been, each with its part of the risk.
    hunting: bool = True
    hunt_start: int = 0  # How many items had been read when hunting last began.
    newest: int = -1  # The highest key that the hunt has ranked, if it has ranked any.

    def to_bytes(self) -> bytes:
        """The audit as an ``.npz`` file."""
        file = io.BytesIO()
        np.savez(file, **{part.name: getattr(self, part.name) for part in fields(self)})
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what `to_bytes` gave."""
        with np.load(io.BytesIO(data)) as parts:
            return cls(**{name: a if a.ndim else a.item() for name, a in parts.items()})


class Recall(NamedTuple):
    """Where a hunt stands.

    At 95% confidence at most ``most_left`` members are unread, so recall is at least ``bound``.
    ``left``, its 95% interval and ``cost_left`` extrapolate from the finds, and prove nothing;
    ``left`` and ``cost_left`` are None while there is no telling. ``needed`` has the rows that
    must still be read, or is None if more will be chosen.
    """

    met: bool
    bound: float
    read: int
    found: int
    unread: int
    most_left: int
    left: int | None
    left_low: int
    left_high: int
    cost_left: float | None
    stage: str
    needed: np.ndarray | None = None
    rule: str = RULE


class Plan(NamedTuple):
    """The ``rows`` to read, in order, or None to go on hunting; and the ``audit`` to keep."""

    rows: np.ndarray | None
    audit: RecallAudit


def assess_recall(screening: Screening, recall: float, audit: RecallAudit | None) -> Recall:
    """Sum up a hunt for the share ``recall`` of a class. Its labels may have come in any way."""
    audit = audit or RecallAudit()
    sample, found = _Sample(screening, audit), int(screening.found.sum())
    most, unread = sample.most_left(), screening.unread
    met = most <= _allowed_misses(found, recall)
    order = sample.best_first()
    # How finds fell off says nothing of items that came later.
    unranked = unread & (screening.keys > audit.newest) & (audit.newest >= 0)
    order = order[~unranked[order]]
    estimate = estimate_left(screening.members[order], unread[order])
    if not estimate and 4 * audit.hunt_start > len(screening.read):
        # Much was read before the hunt, and in no useful order.
        order = order[~np.isin(order, screening.read[: audit.hunt_start])]
        estimate = estimate_left(screening.members[order], unread[order])
    left, low, high, cost, chances = None, 0, most, None, np.zeros(len(unread))
    if estimate:
        chances[order] = estimate.chances
        low, high = min(estimate.low, most), min(estimate.high + int(unranked.sum()), most)
        if 2 * unranked.sum() * found <= len(unread):  # Likely none, at the rate so far.
            left = min(estimate.left, most)
    is_usable = not audit.hunting and sample.can_prove(_allowed_misses(found, recall))
    if left is not None or not audit.hunting:
        cost = _new_audit_cost(screening, _allowed_misses(found + (left or 0), recall), audit.drawn)
        if is_usable:
            cost = float(sample.draw_costs(chances).clip(max=cost).mean())
    return Recall(
        met=met,
        bound=found / (found + most) if most else 1.0,
        read=len(screening.read),
        found=found,
        unread=int(unread.sum()),
        most_left=most,
        left=left if most else 0,
        left_low=low,
        left_high=high,
        cost_left=0.0 if met else cost,
        stage="met" if met else "hunting" if audit.hunting else "checking",
        needed=sample.to_read(screening.members) if is_usable else None,
    )


def plan_reading(
    screening: Screening,
    recall: float,
    audit: RecallAudit | None,
    scores: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> Plan:
    """Say what to read next. An audit that is not the one given must be kept before any is read.

    ``scores(rows)`` ranks unread rows, likeliest highest, and is called only to start an audit.
    Once the goal is met, the plan has no rows.
    """
    audit = audit or RecallAudit(hunt_start=len(screening.read))
    sample, allowed = _Sample(screening, audit), _allowed_misses(screening.found.sum(), recall)
    if sample.most_left() <= allowed:
        return Plan(np.empty(0, dtype=np.int64), audit)
    newest = int(screening.keys.max())
    if audit.hunting:
        if not _has_dried_up(screening, allowed, audit.hunt_start):
            return Plan(None, audit if audit.newest == newest else replace(audit, newest=newest))
        audit = _draw(screening, allowed, audit, scores, rng)
        return Plan(_Sample(screening, audit).to_read(screening.members), audit)
    rows = sample.to_read(screening.members)
    # Members low in the ranking are a kind that the hunt had not seen, and can now look for.
    dear = screening.costs[rows].sum() > _new_audit_cost(screening, allowed, audit.drawn)
    if dear or not sample.can_prove(allowed):
        start = len(screening.read)
        return Plan(None, replace(audit, hunting=True, hunt_start=start, newest=newest))
    return Plan(rows, audit)


def sampling_rates(misses: int, risk: float) -> np.ndarray:
    """The lowest rates, one a stage, that pass over more than ``misses`` members with ``risk``."""
    low, high = 0.0, -np.log(risk) * len(_HAZARDS)
    for _ in range(50):
        middle = (low + high) / 2
        passed = np.exp(-middle * _HAZARDS)
        # From stage i, the chance that the next member to be passed over is passed at stage j.
        reached = np.cumprod(np.append(1, 1 - passed[:-1]))
        step = np.triu(reached * passed / reached[:, None])
        too_risky = np.linalg.matrix_power(step, misses + 1)[0].sum() > risk
        low, high = (middle, high) if too_risky else (low, middle)
    return -np.expm1(-high * _HAZARDS)


class _Sample:
    """An audit laid over today's rows. Items that it never covered must all be read."""

    def __init__(self, screening: Screening, audit: RecallAudit) -> None:
        self._screening, self._misses = screening, audit.misses
        _, places, rows = np.intersect1d(
            audit.keys, screening.keys, assume_unique=True, return_indices=True
        )
        order = np.argsort(places)
        self._rows, self._stages = rows[order], audit.stages[places[order]]
        self._outside = np.ones(len(screening.keys), dtype=bool)
        self._outside[rows] = False
        self._added = np.flatnonzero(self._outside & screening.unread)

    def to_read(self, members: np.ndarray) -> np.ndarray:
        """The unread rows that the rule needs, if the mask ``members`` holds all the members."""
        rows = self._rows[self._sampled(members)]
        return np.append(self._added, rows[self._screening.unread[rows]])

    def misses_left(self, members: np.ndarray) -> int:
        """The most members outside the sample that are unread. Below 0, the sample has failed."""
        passed = self._rows[~self._sampled(members)]
        misses = self._misses - self._screening.members[passed].sum()
        return int(min(misses, self._screening.unread[passed].sum()))

    def can_prove(self, allowed: int) -> bool:
        """Whether reading the rest of the sample may show that at most so many are left."""
        return 0 <= self.misses_left(self._screening.members) <= allowed

    def most_left(self) -> int:
        """Takes every unread item of the sample for a member."""
        worst = self._screening.members | self._screening.unread
        if (misses := self.misses_left(worst)) < 0:
            return int(self._screening.unread.sum())
        return misses + len(self.to_read(worst))

    def draw_costs(self, chances: np.ndarray) -> np.ndarray:
        """What finishing might cost, if unread rows are members with these ``chances``."""
        rng, screening = np.random.default_rng(0), self._screening
        worlds = (rng.random(len(chances)) < chances for _ in range(_COST_DRAWS))
        rows = (self.to_read(screening.members | world) for world in worlds)
        return np.array([screening.costs[each].sum() for each in rows])

    def best_first(self) -> np.ndarray:
        """Every row, in the order in which an unbroken hunt would have come to it."""
        read = self._screening.read
        return np.concatenate([read[self._outside[read]], self._added, self._rows[::-1]])

    def _sampled(self, members: np.ndarray) -> np.ndarray:
        sampled, members, start = self._stages == 0, members[self._rows], 0
        for stage in range(1, len(_HAZARDS) + 1):
            hits = np.flatnonzero(sampled[start:] & members[start:])
            if not hits.size:
                break
            start += hits[0] + 1
            sampled[start:] = self._stages[start:] <= stage
        return sampled


def _allowed_misses(found: int, recall: float) -> int:
    return int(found / recall - found + 1e-9)


@lru_cache
def _rates(misses: int, drawn: int) -> np.ndarray:
    """The rates of the audit that follows so many others. All audits' risks sum to `_RISK`."""
    share = (1 - _FIRST_SHARE) / (drawn * (drawn + 1)) if drawn else _FIRST_SHARE
    return sampling_rates(misses, _RISK * share)


def _new_audit_cost(screening: Screening, misses: int, drawn: int) -> float:
    return float(_rates(misses, drawn).mean() * screening.costs[screening.unread].sum())


def _has_dried_up(screening: Screening, allowed: int, hunt_start: int) -> bool:
    read, hunted = len(screening.read), screening.found[hunt_start:]
    # Where the sample would take most items anyway, hunting for longer costs next to nothing.
    if read < _rates(allowed, 0)[0] * len(screening.keys) / 2 or len(hunted) < read / 20:
        return False
    return bool(hunted[2 * len(hunted) // 3 :].mean() * read / 3 <= _DRY * (allowed + 1))


def _draw(
    screening: Screening, misses: int, last: RecallAudit, scores: Callable, rng: np.random.Generator
) -> RecallAudit:
    rows = np.flatnonzero(screening.unread)
    rows = rows[np.argsort(scores(rows), kind="stable")]
    stages = np.searchsorted(_rates(misses, last.drawn), rng.random(len(rows)), side="right")
    sample = screening.keys[rows], stages.astype(np.uint8), misses
    return RecallAudit(*sample, last.drawn + 1, False, last.hunt_start, int(screening.keys.max()))
