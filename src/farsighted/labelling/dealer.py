"""The background work behind the page: choosing more items, and retraining for suggestions."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from farsighted.errors import BudgetError, FarsightedError, InputError
from farsighted.labelling.cards import Card, with_suggestions
from farsighted.labelling.sitting import Sitting
from farsighted.project.project import Project
from farsighted.project.records import Item

_log = logging.getLogger(__name__)
_ANSWERS_WORTH_RETRAINING = 4
_SECONDS_TO_FINISH = 5


@dataclass(frozen=True)
class Terms:
    """``hold`` is the seconds that items stay with someone who has gone. See `Project.select`."""

    overlap: float = 0.0
    rate: float | None = None
    hold: float = 300.0

    def __post_init__(self) -> None:
        if not 0 <= self.overlap <= 1:
            raise InputError(f"overlap is a share of the budget, from 0 to 1, not {self.overlap}")


class Dealer:
    """One thread that tops up every short queue from one jointly chosen batch.

    ``changed`` guards ``sittings``, and wakes the thread. It is never held while choosing.
    """

    def __init__(
        self,
        project: Project,
        terms: Terms,
        sittings: dict[str, Sitting],
        changed: threading.Condition,
        on_dealt: Callable[[list[Card]], None],
    ) -> None:
        self._project, self._terms, self._on_dealt = project, terms, on_dealt
        self._sittings, self._changed = sittings, changed
        self.choosing_seconds = 0.0
        self.new_answers = 0
        self._rested_at = 0.0
        self._overlap, self._opinions_owed = terms.overlap, 0.0
        self._closed = False
        # A daemon, so that Ctrl-C need not wait for a long selection. It holds no labels.
        self._thread = threading.Thread(target=self._run, name="dealer", daemon=True)
        self._thread.start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join(_SECONDS_TO_FINISH)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._hands() or self._is_stale())
                if self._closed:
                    return
                hands = self._hands()
            began = time.monotonic()
            try:
                if hands:
                    self._deal(hands)
                    self.choosing_seconds = time.monotonic() - began
                else:
                    self._suggest_again()
            except Exception as error:
                self._fail(hands, error)
            # Retraining for its own sake takes at most a quarter of the time.
            self._rested_at = 4 * time.monotonic() - 3 * began

    def _is_stale(self) -> bool:
        return self.new_answers >= _ANSWERS_WORTH_RETRAINING and time.monotonic() > self._rested_at

    def _hands(self) -> dict[Sitting, float]:
        """The emptiest queue's hand, with those of all who can share its batch."""
        hands: dict[Sitting, float] = {}
        for sitting in sorted(self._sittings.values(), key=lambda one: len(one.cards)):
            wish = sitting.wish
            fits = all(
                o.wish.find == wish.find and o.wish.annotator != wish.annotator for o in hands
            )
            if fits and (hand := sitting.hand(self.choosing_seconds)):
                hands[sitting] = hand
        return hands

    def _deal(self, hands: dict[Sitting, float]) -> None:
        too_small = False
        try:
            shares = self._select(hands)
        except BudgetError:
            shares, too_small = {}, True
        for sitting, hand in hands.items():
            if cards := shares.get(sitting.wish.annotator):
                self._hand_over(sitting, cards)
            elif len(hands) > 1:  # Only by asking alone do we learn why.
                self._deal({sitting: hand})
            else:
                with self._changed:
                    if too_small and hand < sitting.room and sitting.wish.unit == "seconds":
                        sitting.usual_seconds *= 4
                    else:
                        sitting.set_back("spent" if too_small else "exhausted")

    def _select(self, hands: dict[Sitting, float]) -> dict[str, list[Card]]:
        picks = self._project.select(
            annotators={
                sitting.wish.annotator: f"{hand}items"
                if sitting.wish.unit == "items"
                else f"{hand:f}s"
                for sitting, hand in hands.items()
            },
            find=next(iter(hands)).wish.find,
            overlap=self._overlap,
            rate=self._terms.rate,
            hold=self._terms.hold,
        )
        items = self._project.items(pick.id for pick in picks)
        if items and self._terms.overlap:
            self._overlap = self._next_overlap(items)
        shares: dict[str, list[Card]] = {}
        for pick, item in zip(picks, items, strict=True):
            card = Card(item, pick.suggestion, pick.confidence, pick.audit, pick.cost)
            shares.setdefault(pick.annotator, []).append(card)
        return shares

    def _next_overlap(self, items: list[Item]) -> float:
        """Steer second opinions to their share of all that is dealt.

        Asking for the same share each time would buy none from small hands, and nothing else
        once the pool is empty.
        """
        with self._changed:
            out = {id for sitting in self._sittings.values() for id in sitting.cards}
        first = {item.id for item in items if item.labels is None and not item.disputed} - out
        self._opinions_owed += self._terms.overlap * len(items) - (len(items) - len(first))
        return min(1.0, max(0.0, self._terms.overlap + self._opinions_owed / len(items)))

    def _hand_over(self, sitting: Sitting, cards: list[Card]) -> None:
        with self._changed:
            if is_there := self._sittings.get(sitting.wish.sitting) is sitting:
                sitting.take(cards)
        if is_there:
            self._on_dealt(cards)
        else:
            self._project.release([card.id for card in cards], sitting.wish.annotator)

    def _suggest_again(self) -> None:
        def is_open(card: Card) -> bool:  # A second opinion comes without one, and stays so.
            return card.suggestion is not None or not self._terms.overlap

        with self._changed:
            self.new_answers = 0
            queues = [sitting.cards for sitting in self._sittings.values()]
            held = [(queue, card) for queue in queues for card in queue.values() if is_open(card)]
        fresh = with_suggestions(self._project, [card for _, card in held])
        with self._changed:
            for (queue, _), card in zip(held, fresh, strict=True):
                if card.id in queue:
                    queue[card.id] = card

    def _fail(self, hands: dict[Sitting, float], error: Exception) -> None:
        if not isinstance(error, FarsightedError) and not self._closed:
            _log.error("Choosing items failed: %r", error, exc_info=error)
        with self._changed:
            for sitting in hands:
                sitting.set_back("failed", str(error) or type(error).__name__)
