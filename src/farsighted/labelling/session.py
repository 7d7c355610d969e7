"""One browser tab's queue of items, and how much more it should hold."""

import math
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from farsighted.errors import InputError
from farsighted.labelling.cards import Card

State = Literal["ready", "choosing", "spent", "exhausted", "met", "failed"]

_LEAST_TOP_UP, _LONGEST_QUEUE = 8, 400
_RETRY_SECONDS = 3.0


@dataclass(frozen=True)
class QueueRequest:
    """What a page asks for each time that it calls.

    Parameters
    ----------
    session, annotator : str
        Name the browser tab and the person.
    left, unit
        The budget.
    want : int
        How many items the view needs in its queue.
    find : int, optional
        The key of a class to hunt.
    round : int
        When it changes, the items that the page does not hold are chosen afresh.
    holding, in_use, second_opinions : tuple of str
        The keys of the items that the page has; of those among them that are on screen or have
        unconfirmed work; and of those that came as second opinions.
    """

    session: str
    annotator: str
    left: float
    unit: Literal["seconds", "items"] = "seconds"
    want: int = 8
    find: int | None = None
    round: int = 0
    holding: tuple[str, ...] = ()
    in_use: tuple[str, ...] = ()
    second_opinions: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not 0 <= self.left < math.inf:
            raise InputError(f"a budget cannot have {self.left} left")
        self.annotator.encode()  # A name that cannot be stored would fail the whole team's batch.


class Shortage(NamedTuple):
    """Why a top-up brought nothing, with counts of the items that could not be chosen."""

    state: State
    problem: str | None = None
    pending: int = 0
    missing: int = 0
    reserved: int = 0


@dataclass(eq=False)
class Session:
    """The store's reservations say who holds what; a session only orders its share of them.

    Not thread-safe: the server guards it.
    """

    request: QueueRequest
    cards: dict[str, Card] = field(default_factory=dict)
    given_up: set[str] = field(default_factory=set)
    """Items answered or passed on, which a request that was already on its way may still list."""
    usual_price: float | None = None
    seen_at: float = field(default_factory=time.monotonic)
    renewed_at: float = field(default_factory=time.monotonic)
    shortage: Shortage | None = None
    _room: float = 0.0
    """The budget that the cards do not already claim."""
    _retry_at: float = 0.0
    _had_cards_at_shortage: bool = False
    _answered_at: deque[float] = field(default_factory=lambda: deque(maxlen=_LONGEST_QUEUE))

    def update(self, request: QueueRequest) -> None:
        now, before = time.monotonic(), self.request
        has_changed = request.left > before.left + 1e-3 or request.round != before.round
        if has_changed or (self._had_cards_at_shortage and not self.cards):
            self.shortage, self._retry_at = None, 0.0
        elif now >= self._retry_at:
            self._retry_at = 0.0
        self.request, self.seen_at = request, now
        self._room = request.left - sum(map(self._price, self.cards.values()))

    def add(self, cards: list[Card]) -> None:
        self.cards |= {card.key: card for card in cards}
        self.given_up.difference_update(self.cards)
        self._room -= sum(map(self._price, cards))
        if self.request.unit == "seconds":
            self.usual_price = sum(card.price for card in cards) / len(cards)
        self.shortage = None

    def give_up(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.cards.pop(key, None)
            self.given_up.add(key)

    def answered(self, key: str) -> None:
        if key in self.cards:
            self._answered_at.append(time.monotonic())
        self.give_up([key])

    def fall_short(self, shortage: Shortage) -> None:
        """Choose no more until the page calls again, a little later."""
        self.shortage, self._had_cards_at_shortage = shortage, bool(self.cards)
        self._retry_at = time.monotonic() + _RETRY_SECONDS

    @property
    def spare(self) -> list[str]:
        """The items that can pass to someone else unnoticed, in order."""
        # The page shows up to half of what it wants, and may not have said so yet.
        in_use = {*self.request.in_use, *list(self.cards)[: max(1, self.request.want // 2)]}
        return [key for key in self.cards if key not in in_use]

    def top_up(self, choosing_seconds: float) -> int:
        """How many items to add now: none while the queue will outlast a few more selections.

        Small top-ups let each choice profit from the latest labels.
        """
        since = time.monotonic() - 3 * choosing_seconds - 2
        need = max(self.request.want, sum(at > since for at in self._answered_at))
        if len(self.cards) >= need or self._retry_at or self._room <= 0:
            return 0
        count = min(need + max(_LEAST_TOP_UP, need // 2), _LONGEST_QUEUE) - len(self.cards)
        return max(0, min(count, int(self._room)) if self.request.unit == "items" else count)

    def budget(self, count: int) -> str:
        """What `Project.select` may spend on about this many items."""
        if self.request.unit == "items":
            return f"{count}items"
        return f"{max(1e-6, min(count * (self.usual_price or 0), self._room)):f}s"

    def can_raise(self, count: int) -> bool:
        """Whether the budget could pay more for this many items than they usually cost."""
        return self.request.unit == "seconds" and count * (self.usual_price or 0) < self._room

    def state(self, choosing_seconds: float) -> State:
        if self.shortage:
            return "ready" if self.cards else self.shortage.state
        if self.top_up(choosing_seconds):
            return "choosing"
        return "ready" if self.cards else "spent"

    def _price(self, card: Card) -> float:
        return 1 if self.request.unit == "items" else card.price
