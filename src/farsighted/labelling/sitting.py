"""One person's spell of labelling: their queue, and how much more it should hold."""

import math
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

from farsighted.errors import InputError
from farsighted.labelling.cards import Card

State = Literal["ready", "choosing", "spent", "exhausted", "failed"]

_LEAST_HAND, _MOST_IN_HAND = 8, 400
_RETRY_SECONDS = 3.0


@dataclass(frozen=True)
class Wish:
    """What a page asks for each time that it calls.

    ``sitting`` names the browser tab, ``left`` is its budget in ``unit``, ``want`` is how many
    items it needs in hand, and ``holding`` lists those that it believes are its own.
    """

    sitting: str
    annotator: str
    left: float
    unit: Literal["seconds", "items"] = "seconds"
    want: int = 8
    find: str | None = None
    holding: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not 0 <= self.left < math.inf:
            raise InputError(f"a budget cannot have {self.left} left")
        self.annotator.encode()  # A name that cannot be stored would fail the whole team's batch.


@dataclass(eq=False)
class Sitting:
    """Not thread-safe: the desk guards it."""

    wish: Wish
    cards: dict[str, Card] = field(default_factory=dict)
    room: float = 0.0
    """The budget that the cards do not already claim."""
    usual_seconds: float = 4.0
    seen_at: float = field(default_factory=time.monotonic)
    renewed_at: float = field(default_factory=time.monotonic)
    setback: State | None = None
    """Why the last hand came up empty."""
    problem: str | None = None
    _retry_at: float = 0.0
    _had_cards_at_setback: bool = False
    _answered_at: deque[float] = field(default_factory=lambda: deque(maxlen=_MOST_IN_HAND))

    def hear(self, wish: Wish) -> None:
        now = time.monotonic()
        if wish.left > self.wish.left or now >= self._retry_at:
            self._retry_at = 0.0
        if wish.left > self.wish.left or (self._had_cards_at_setback and not self.cards):
            self.setback, self._retry_at = None, 0.0
        self.wish, self.seen_at = wish, now
        self.room = wish.left - sum(map(self._price, self.cards.values()))

    def take(self, cards: list[Card]) -> None:
        self.cards |= {card.id: card for card in cards}
        self.room -= sum(map(self._price, cards))
        self.usual_seconds = sum(card.price for card in cards) / len(cards)
        self.setback = self.problem = None

    def answered(self, id: str) -> None:
        if self.cards.pop(id, None):
            self._answered_at.append(time.monotonic())

    def set_back(self, setback: State, problem: str | None = None) -> None:
        """Deal no more until the page calls again, a little later."""
        self.setback, self.problem = setback, problem
        self._retry_at = time.monotonic() + _RETRY_SECONDS
        self._had_cards_at_setback = bool(self.cards)

    def hand(self, choosing_seconds: float) -> float:
        """The budget to deal now, or 0 while the queue will outlast a few more selections.

        Small hands let each choice profit from the latest labels.
        """
        since = time.monotonic() - 3 * choosing_seconds - 2
        need = max(self.wish.want, sum(at > since for at in self._answered_at))
        if len(self.cards) >= need or self._retry_at or self.room <= 0:
            return 0
        count = min(need + max(_LEAST_HAND, need // 2), _MOST_IN_HAND) - len(self.cards)
        if self.wish.unit == "items":
            return max(0, min(count, math.floor(self.room)))
        return max(0, min(count * self.usual_seconds, self.room))

    def state(self, choosing_seconds: float) -> State:
        if self.setback:
            return "ready" if self.cards else self.setback
        if self.hand(choosing_seconds):
            return "choosing"
        return "ready" if self.cards else "spent"

    def _price(self, card: Card) -> float:
        return 1 if self.wish.unit == "items" else card.price
