"""What to label next on the way to an accuracy goal. Projects and simulations both ask here.

The model is taught until auditing is the cheaper way on. Its labels are then frozen, so that
each further label can only remove an error (Candès, Ilyas and Zrnic 2025), and weighted audits
bound the errors that are left. The model goes on learning, and its labels are frozen afresh if
that has become cheaper, even at the stricter level that each further attempt must meet.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from farsighted.quality.bounds import Draw, Evidence, risk_of, weigh
from farsighted.quality.planning import AuditPlan, cheapest_plan, draw_weighted

if TYPE_CHECKING:
    from farsighted.learner import ActiveLearner

# Plans rest on a sample of this many rows.
_ROWS_SCORED = 4000
# In a large pool, a part of it is enough to go on with a proof, or with teaching while the errors
# are so many standard errors above those allowed.
_LARGE_POOL, _PART_SCORED, _CLEAR = 50_000, 8, 4
# Labels are frozen once the teaching that is left costs under this share of the audits,
_TEACHING_LEFT = 0.15
# and the labels so far cost this share of them, since a model with few may be sure and wrong.
_TEACHING_DONE = 0.5
# The prior on how far the model's chances are off: log-normal in their slope, and in a floor of
# errors that it is sure of, whose median is this share of the errors allowed.
_SLOPE, _SLOPE_SPREAD = 0.75, 0.45
_FLOOR, _FLOOR_SPREAD = 0.05, 1.2
# Starting afresh must promise to cost under this share of going on, or noise would keep doing it.
_WORTH_RESTARTING = 0.8
# A batch of audits is at most this share of the plan, since their answers may cut it short.
_PART = 1 / 3
# The smallest batch worth a round, in items and as a share of the labels so far.
_FEWEST_ITEMS, _SMALLEST_SHARE = 10, 0.02


@dataclass
class Proof:
    """Frozen labels, and the audits of them so far.

    ``codes`` has each row's place in ``labels``, or -1 where none was frozen. ``exits`` is as
    for `weigh`, and ``attempt`` numbers the proofs that have drawn an audit, from 1.
    """

    attempt: int
    labels: list[Hashable]
    codes: np.ndarray
    confidence: np.ndarray
    chances: np.ndarray
    draws: list[Draw] = field(default_factory=list)
    exits: dict[int, int] = field(default_factory=dict)

    def outside(self) -> np.ndarray:
        """A mask of the rows that cannot be drawn."""
        outside = self.codes < 0
        outside[[row for row in self.exits if row >= 0]] = True
        return outside


class Situation(NamedTuple):
    """Where a job stands. Masks and ``costs`` cover the pool's rows.

    ``stuck`` rows have no label and will get none, as when they were skipped. ``wrong`` rows have
    a label other than the frozen one, and ``gone`` ones were drawn and have left the pool.
    """

    allowed: int
    costs: np.ndarray
    unlabelled: np.ndarray
    stuck: np.ndarray
    taught: int
    proof: Proof | None = None
    wrong: frozenset[int] = frozenset()
    gone: frozenset[int] = frozenset()


class Outlook(NamedTuple):
    """The cheapest way on. Unless it ``goes_on`` with the proof, it is to teach or to freeze.

    ``owed`` rows count as errors until they are labelled, and their cost is not in the plan.
    ``errors`` is how many are likely to be left today.
    """

    plan: AuditPlan | None
    errors: float | None
    owed: np.ndarray
    goes_on: bool = False

    @property
    def is_waiting(self) -> bool:
        """Whether nothing is likely to be needed but the labels that are owed."""
        return self.plan is not None and not self.plan.cost


class Step(NamedTuple):
    """Label ``audits`` in order, then spend up to ``budget`` on ``corrections`` in order.

    Where ``corrections`` is None, the learner's strategy chooses. ``proof`` holds any new draws.
    Audits may be too dear or out already. If it ``is_waiting``, they are all that is needed.
    """

    proof: Proof | None
    audits: np.ndarray
    corrections: np.ndarray | None
    budget: float
    is_waiting: bool = False


def look_ahead(learner: "ActiveLearner", now: Situation) -> Outlook:
    """Compare going on with the present proof, if any, and starting one from today's model."""
    open_rows = np.flatnonzero(now.unlabelled & ~now.stuck)
    if not learner.can_predict or not len(open_rows):
        return Outlook(None, None, open_rows[:0])
    sample, going_on = _sample(open_rows), None
    if now.proof and now.proof.draws:
        going_on = _going_on(now, now.proof)
    if len(open_rows) >= _LARGE_POOL:
        outlook, is_clear = _compare(learner, now, going_on, sample[::_PART_SCORED], len(open_rows))
        if is_clear:
            return outlook
    return _compare(learner, now, going_on, sample, len(open_rows))[0]


def _compare(
    learner: "ActiveLearner",
    now: Situation,
    going_on: Outlook | None,
    sample: np.ndarray,
    size: int,
) -> tuple[Outlook, bool]:
    """The outlook by a sample of ``size`` open rows, and whether more would hardly change it."""
    proof, n_stuck, nothing = now.proof, int(now.stuck.sum()), sample[:0]
    slope, floor = _calibration(now)
    if proof and going_on:
        # Errors that the frozen model was sure of, such as a class that it had never seen,
        # are no longer to be feared where today's model says otherwise.
        today = _codes(learner.predict_rows(sample, exact=True)[0], list(proof.labels))
        changed = (today != proof.codes[sample]) & (proof.codes[sample] >= 0)
        floor = max(0.0, floor - np.mean(changed * (1 - 2 * proof.chances[sample]).clip(0) ** 2))
    chances, scale = (slope * learner.error_chances(sample) + floor).clip(0, 1), size / len(sample)
    start = Evidence(-np.log(risk_of(_next_attempt(proof))), unknown=n_stuck)
    plan = cheapest_plan(
        chances, now.costs[sample], now.allowed, start, scale=scale, taught=now.taught
    )
    if not (plan or (going_on and going_on.plan)):
        # Skipped items decide, and nobody knows their labels.
        return Outlook(None, None, nothing), True
    if proof is None or going_on is None:
        least = chances.mean() - _CLEAR * chances.std() / len(sample) ** 0.5
        errors = scale * float(chances.sum()) + n_stuck / 2
        return Outlook(plan, errors, nothing), bool(least * size > now.allowed)
    # Rows that came after the freeze get today's labels.
    added = scale * float(chances[proof.codes[sample] < 0].sum())
    going_on = going_on._replace(errors=(going_on.errors or 0.0) + added)
    if going_on.plan:
        cost = going_on.plan.cost + now.costs[going_on.owed].sum()
        if plan is None or plan.cost >= _WORTH_RESTARTING * cost:
            return going_on, True
    return Outlook(plan, going_on.errors, nothing), False


def next_step(
    learner: "ActiveLearner",
    now: Situation,
    outlook: Outlook,
    budget: float,
    rng: np.random.Generator,
    *,
    free: np.ndarray,
    audit: bool = True,
) -> Step:
    """Spend up to ``budget`` on the plan, and no more than it is likely to need.

    ``free`` marks the rows that this batch could hold. Audits are drawn from the others too.
    """
    plan, proof, audits = outlook.plan, now.proof, outlook.owed
    if plan is None:
        return Step(proof, audits, None, budget)
    usual = float(now.costs.mean(where=now.unlabelled))
    least = usual * max(_FEWEST_ITEMS, _SMALLEST_SHARE * now.taught)
    if not outlook.goes_on:
        teaching = max(
            plan.correcting - _TEACHING_LEFT * plan.auditing,
            _TEACHING_DONE * plan.auditing - usual * now.taught,
        )
        if not audit:
            return Step(proof, audits, None, budget)
        if teaching > 0:
            return Step(proof, audits, None, min(budget, max(teaching, least)))
        proof = _freeze(learner, now)
    assert proof is not None
    slope, floor = _calibration(now._replace(proof=proof))
    chances = (slope * proof.chances.astype(float) + floor).clip(0, 1)
    budget = max(0.0, budget - float(now.costs[audits[free[audits]]].sum()))
    drawable = now.unlabelled & ~proof.outside()
    if not audit:
        plan = plan._replace(correcting=budget, auditing=0.0)
    elif plan.cost:
        budget = min(budget, max(_PART * plan.cost, least))
        auditing = budget * plan.auditing / plan.cost
        rows = np.flatnonzero(drawable)
        draws = draw_weighted(rows, chances[rows], now.costs[rows], plan.tilt, auditing, rng)
        _extend(proof, draws, np.flatnonzero(~now.unlabelled & (proof.codes >= 0)).tolist())
        drawn = np.array([draw.item for draw in draws], dtype=np.int64)
        audits, drawable[drawn] = np.append(audits, drawn[~now.stuck[drawn]]), False
        budget = min(budget - float(now.costs[drawn[free[drawn]]].sum()), plan.correcting)
    else:
        budget = 0.0
    rows = np.flatnonzero(drawable & free & ~now.stuck & (budget > 0))
    ranked = rows[np.argsort(-chances[rows] / now.costs[rows])]
    return Step(proof, audits, ranked, max(budget, 0), outlook.is_waiting)


def _going_on(now: Situation, proof: Proof) -> Outlook:
    outside, (slope, floor) = proof.outside(), _calibration(now)
    waiting = now.unlabelled & outside & ~now.stuck
    drawn = [draw.item for draw in proof.draws if draw.item >= 0 and waiting[draw.item]]
    waiting[drawn] = False
    owed = np.append(drawn, np.flatnonzero(waiting)).astype(np.int64)
    # Audits that are still out will most likely be right, and are planned for as such.
    unknown = np.flatnonzero(now.stuck & outside).tolist()
    exits = dict.fromkeys(_unfrozen(proof, [*unknown, *now.wrong]), 0) | proof.exits
    evidence = weigh(proof.draws, exits, now.wrong, unknown, risk_of(proof.attempt), now.gone)[-1]

    inside = now.unlabelled & ~outside
    chances = np.where(now.stuck, 1.0, (slope * proof.chances + floor).clip(0, 1))
    sample = _sample(np.flatnonzero(inside))
    scale = inside.sum() / max(1, len(sample))
    plan = cheapest_plan(chances[sample], now.costs[sample], now.allowed, evidence, scale=scale)
    errors = float(chances[inside].sum() + chances[owed].sum() + len(unknown) / 2)
    return Outlook(plan, errors, owed, goes_on=True)


def _freeze(learner: "ActiveLearner", now: Situation) -> Proof:
    rows, size = np.flatnonzero(now.unlabelled), len(now.unlabelled)
    proof = Proof(
        _next_attempt(now.proof),
        [],
        np.full(size, -1, dtype=np.int32),
        np.zeros(size, dtype=np.float32),
        np.zeros(size, dtype=np.float32),
        exits=dict.fromkeys(np.flatnonzero(now.stuck).tolist(), 0),
    )
    labels, proof.confidence[rows] = learner.predict_rows(rows)
    proof.codes[rows] = _codes(labels, proof.labels)
    proof.chances[rows] = learner.error_chances(rows)
    return proof


def _extend(proof: Proof, draws: list[Draw], labelled: list[int]) -> None:
    for row in labelled if draws else ():
        proof.exits.setdefault(row, len(proof.draws))
    for draw in draws:
        proof.draws.append(draw)
        proof.exits[draw.item] = len(proof.draws)


def _next_attempt(proof: Proof | None) -> int:
    return proof.attempt + bool(proof.draws) if proof else 1


def _unfrozen(proof: Proof, rows: Iterable[int]) -> list[int]:
    return [row for row in rows if row >= 0 and proof.codes[row] < 0]


def _codes(labels: np.ndarray, known: list[Hashable]) -> np.ndarray:
    """Each label's place in ``known``, to which new ones are added."""
    places = {label: place for place, label in enumerate(known)}
    codes = [places.setdefault(label, len(places)) for label in labels.tolist()]
    known[:] = places
    return np.array(codes, dtype=np.int32)


def _calibration(now: Situation) -> tuple[float, float]:
    """The slope and floor that best turn the model's chances into the audits' errors."""
    chances, wrong = np.empty(0), np.empty(0, dtype=bool)
    if now.proof:
        rows = [row for row, *_ in now.proof.draws if row >= 0 and not now.unlabelled[row]]
        chances, wrong = now.proof.chances[rows], np.isin(rows, list(now.wrong))
    z = np.array(np.meshgrid(*[np.linspace(-3, 3, 19)] * 2)).reshape(2, -1)
    rate = max(1, now.allowed) / np.count_nonzero(now.unlabelled)
    slopes, floors = (
        _SLOPE * np.exp(_SLOPE_SPREAD * z[0]),
        _FLOOR * rate * np.exp(_FLOOR_SPREAD * z[1]),
    )
    p = (np.outer(chances, slopes) + floors).clip(max=0.95)
    fits = np.log(p[wrong]).sum(axis=0) + np.log1p(-p[~wrong]).sum(axis=0) - (z**2).sum(axis=0) / 2
    belief = np.exp(fits - fits.max())
    return float(np.average(slopes, weights=belief)), float(np.average(floors, weights=belief))


def _sample(rows: np.ndarray) -> np.ndarray:
    if len(rows) <= _ROWS_SCORED:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, _ROWS_SCORED, replace=False))
