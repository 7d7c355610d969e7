"""The background work behind the page: choosing more items, and retraining for suggestions."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from farsighted.errors import BudgetError, FarsightedError, InputError
from farsighted.labelling.cards import (
    Card,
    class_encoder,
    class_name,
    is_unlabelled,
    with_suggestions,
)
from farsighted.labelling.session import Session, Shortage
from farsighted.project.project import Project

_log = logging.getLogger(__name__)
_ANSWERS_WORTH_RETRAINING = 4
_SECONDS_TO_FINISH = 5


@dataclass(frozen=True)
class Settings:
    """``hold`` is the seconds that items stay with someone who has gone. See `Project.select`."""

    overlap: float = 0.0
    rate: float | None = None
    where: tuple[str, ...] = ()
    hold: float = 300.0

    def __post_init__(self) -> None:
        if not 0 <= self.overlap <= 1:
            raise InputError(f"overlap is a share of the budget, from 0 to 1, not {self.overlap}")
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise InputError(f"the hourly rate must be above zero, not {self.rate:g}")


class Prefetcher:
    """One thread that tops up every short queue from one jointly chosen batch.

    ``changed`` guards ``sessions``, and wakes the thread. It is never held while choosing.
    ``pass_on`` gives a session some of another's items, and says whether there were any.
    """

    def __init__(
        self,
        project: Project,
        settings: Settings,
        sessions: dict[str, Session],
        changed: threading.Condition,
        on_queued: Callable[[list[Card]], None],
        pass_on: Callable[[Session], bool],
    ) -> None:
        self._project, self._settings = project, settings
        self._sessions, self._changed = sessions, changed
        self._on_queued, self._pass_on = on_queued, pass_on
        self.choosing_seconds = 0.0
        self._new_answers = 0
        self._rested_at = 0.0
        self._overlap, self._opinions_owed = settings.overlap, 0.0
        self._closed = False
        # A daemon, so that Ctrl-C need not wait for a long selection. It holds no labels.
        self._thread = threading.Thread(target=self._run, name="prefetcher", daemon=True)
        self._thread.start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join(_SECONDS_TO_FINISH)

    def note_evidence(self, answers: int = _ANSWERS_WORTH_RETRAINING) -> None:
        """Count answers, or by default a change of classes, towards new suggestions."""
        with self._changed:
            self._new_answers += answers
            self._changed.notify()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._top_ups() or self._is_stale())
                if self._closed:
                    return
                counts = self._top_ups()
            began = time.monotonic()
            try:
                if counts:
                    self._fill(counts)
                    self.choosing_seconds = time.monotonic() - began
                else:
                    self._suggest_again()
            except Exception as error:
                self._fail(counts, error)
            # Retraining for its own sake takes at most a quarter of the time.
            self._rested_at = 4 * time.monotonic() - 3 * began

    def _is_stale(self) -> bool:
        return self._new_answers >= _ANSWERS_WORTH_RETRAINING and time.monotonic() > self._rested_at

    def _top_ups(self) -> dict[Session, int]:
        """The emptiest queue's top-up, with those of all who can share its batch."""
        counts: dict[Session, int] = {}
        for session in sorted(self._sessions.values(), key=lambda one: len(one.cards)):
            own, others = session.request, [other.request for other in counts]
            fits = all(o.find == own.find and o.annotator != own.annotator for o in others)
            if fits and (count := session.top_up(self.choosing_seconds)):
                counts[session] = count
        return counts

    def _fill(self, counts: dict[Session, int]) -> None:
        rounds, too_small = {session: session.request.round for session in counts}, False
        try:
            shares = self._select(counts)
        except BudgetError:
            shares, too_small = {}, True
        for session, count in counts.items():
            if cards := shares.get(session.request.annotator):
                self._enqueue(session, rounds[session], cards, 2 * count)
            elif session.request.round != rounds[session]:
                continue
            elif len(counts) > 1:  # Only by asking alone do we learn why.
                self._fill({session: count})
            elif too_small and session.usual_price and session.can_raise(count):
                session.usual_price *= 4
            elif too_small:
                with self._changed:
                    session.fall_short(Shortage("spent"))
            else:
                shortage = self._shortage(session)
                if shortage.state == "met" or session.cards or not self._pass_on(session):
                    with self._changed:
                        session.fall_short(shortage)

    def _select(self, counts: dict[Session, int]) -> dict[str, list[Card]]:
        project, settings = self._project, self._settings
        for session in counts:
            if session.request.unit == "seconds" and not session.usual_price:
                session.usual_price = project.usual_cost(session.request.annotator, settings.rate)
        picks = project.select(
            annotators={s.request.annotator: s.budget(count) for s, count in counts.items()},
            find=class_name(project, next(iter(counts)).request.find),
            overlap=self._overlap,
            rate=settings.rate,
            hold=settings.hold,
            where=settings.where,
        )
        items, encode = project.items(pick.key for pick in picks), class_encoder(project)
        with self._changed:
            out = {key for session in self._sessions.values() for key in session.cards}
        shares: dict[str, list[Card]] = {}
        seconds = 0
        # Of two who get an item at once, the one with a suggestion gives the first opinion.
        out |= {pick.key for pick in picks if pick.suggestion is not None}
        for pick, item in zip(picks, items, strict=True):
            is_second = not is_unlabelled(item) or (pick.key in out and pick.suggestion is None)
            out.add(pick.key)
            seconds += is_second
            card = Card(item, audit=pick.audit, second_opinion=is_second, price=pick.cost)
            card = card._replace(suggestion=encode(pick.suggestion), confidence=pick.confidence)
            shares.setdefault(pick.annotator, []).append(card)
        if picks and settings.overlap:
            self._steer_overlap(len(picks), seconds)
        return shares

    def _steer_overlap(self, picks: int, second_opinions: int) -> None:
        """Keep second opinions to their share of all that is chosen.

        Asking for the same share each time would buy none from small top-ups, and nothing else
        once the pool is empty.
        """
        share = self._settings.overlap
        self._opinions_owed += share * picks - second_opinions
        self._overlap = min(1.0, max(0.0, share + self._opinions_owed / picks))

    def _enqueue(self, session: Session, round: int, cards: list[Card], most: int) -> None:
        """Items far cheaper than usual could otherwise bring one person the whole pool."""
        with self._changed:
            request = session.request
            is_wanted = self._sessions.get(request.session) is session and request.round == round
            kept = cards[:most] if is_wanted else []
            if kept:
                session.add(kept)
        self._on_queued(kept)
        if surplus := [card.key for card in cards[len(kept) :]]:
            self._project.release(surplus, request.annotator)

    def _shortage(self, session: Session) -> Shortage:
        status = self._project.status()
        is_met = session.request.find is None and (status.get("goal") or {}).get("met")
        counts = (status[name] for name in ("pending", "missing", "reserved"))
        return Shortage("met" if is_met else "exhausted", None, *counts)

    def _suggest_again(self) -> None:
        with self._changed:
            self._new_answers = 0
            held = [(one, card) for one in self._sessions.values() for card in one.cards.values()]
        if (self._project.goal() or {}).get("kind") == "recall":
            return  # A suggested "no" would cause the very misses that the goal is about.
        fresh = with_suggestions(self._project, [card for _, card in held])
        with self._changed:
            for (session, old), card in zip(held, fresh, strict=True):
                if session.cards.get(card.key) is old:
                    session.cards[card.key] = card

    def _fail(self, counts: dict[Session, int], error: Exception) -> None:
        if not isinstance(error, FarsightedError) and not self._closed:
            _log.error("Choosing items failed: %r", error, exc_info=error)
        with self._changed:
            for session in counts:
                session.fall_short(Shortage("failed", str(error) or type(error).__name__))
