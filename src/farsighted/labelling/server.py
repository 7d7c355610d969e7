"""Each session's queue of reserved items, and its answers on the way to disk."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from farsighted.errors import BudgetError
from farsighted.labelling.cards import Card, class_encoder, find_items, is_unlabelled
from farsighted.labelling.prefetcher import Prefetcher, Settings
from farsighted.labelling.session import QueueRequest, Session, Shortage, State
from farsighted.labelling.writer import PageAnswer, Refusal, Refusals, Writer
from farsighted.media.playback import Playback
from farsighted.project.consensus import as_merged
from farsighted.project.project import Project
from farsighted.project.records import Item

_RENEWALS_PER_HOLD = 5
_STALE = Refusal("its label changed after it was shown", stale=True)


class Queue(NamedTuple):
    """A session's cards in order and, if there are none, why."""

    cards: list[Card]
    state: State
    shortage: Shortage | None
    in_other_tabs: list[str]
    """The keys that the page holds, but that the same person has taken up elsewhere."""


class LabellingServer:
    """Serves any number of sessions from many threads. No call waits for a selection.

    All that matters is in the project, so a page can carry on with a new server after a crash.
    """

    def __init__(self, project: Project, settings: Settings | None = None) -> None:
        self.project, self.settings = project, settings or Settings()
        if self.settings.where:  # A filter that cannot be read is refused now, not on the page.
            project.export(where=self.settings.where)
        self.playback = Playback(project.path / "cache" / "playback")
        self._sessions: dict[str, Session] = {}
        self._changed = threading.Condition()
        # Held over a change to the store and the same change to the queues. Taken first.
        self._in_step = threading.RLock()
        self._writer = Writer(self._record)
        self.prefetcher = Prefetcher(
            project, self.settings, self._sessions, self._changed, self._prepare, self._pass_on
        )

    def close(self) -> None:
        """Finish writing, and give every unanswered item back."""
        self._writer.close()
        for token in list(self._sessions):
            self.leave(token)
        self.prefetcher.close()
        self.playback.close()

    def warm_up(self) -> None:
        """Do the learner's set-up in the background, while a name is being typed."""

        def train() -> None:
            with suppress(Exception):  # The first real selection will report it.
                self.project.select("1item", audit=False, hold="1ms")

        threading.Thread(target=train, daemon=True).start()

    @property
    def can_time(self) -> bool:
        """Whether a budget may be given in time: costs in money need an hourly rate."""
        return self.project.cost_unit == "seconds" or self.settings.rate is not None

    # Queues

    def queue(self, request: QueueRequest) -> Queue:
        """A session's cards as they stand. Calling keeps them reserved, and brings more."""
        if request.unit == "seconds" and not self.can_time:
            raise BudgetError("this project's costs are in money: count items, or pass --rate")
        request = replace(request, annotator=self.project.annotator_name(request.annotator))
        with self._in_step:
            session = self._session(request)
            self._reconcile(session, request)
        with self._changed:
            state = session.state(self.prefetcher.choosing_seconds)
            tabs = [tab for tab in self._tabs_of(request.annotator) if tab is not session]
            moved = [key for key in request.holding if any(key in tab.cards for tab in tabs)]
            return Queue(list(session.cards.values()), state, session.shortage, moved)

    def leave(self, token: str) -> None:
        """End a session, and return its unanswered items to the pool."""
        with self._in_step:
            with self._changed:
                session = self._sessions.pop(token, None)
            if session:
                self._release(list(session.cards), session.request.annotator)

    def _tabs_of(self, annotator: str) -> list[Session]:
        return [one for one in self._sessions.values() if one.request.annotator == annotator]

    def _session(self, request: QueueRequest) -> Session:
        """The session that the request continues, or else a new one."""
        known = self._sessions.get(request.session)
        if known and known.request.annotator != request.annotator:
            self.leave(request.session)
        with self._changed:
            for token, other in list(self._sessions.items()):
                # Its reservations run out by themselves.
                if time.monotonic() - other.seen_at > self.settings.hold:
                    del self._sessions[token]
            return self._sessions.setdefault(request.session, Session(request))

    def _reconcile(self, session: Session, request: QueueRequest) -> None:
        """Make the queue just what the store reserves for this person, and still needs them.

        After an undo, a break or a restart, the page holds items that the session does not. It
        gets them again unless someone else has them.
        """
        project, who = self.project, request.annotator
        with self._changed:
            known, holding = dict(session.cards), set(request.holding)
            is_new_round = request.round != session.request.round
            claimed = [k for k in request.holding if k not in known and k not in session.given_up]
            for tab in self._tabs_of(who):
                tab.give_up([key for key in claimed if key in tab.cards])
        items = find_items(project, [*claimed, *known])
        held = {pick.key for pick in project.reserved(who, ids=[item.key for item in items])}
        seconds = {*request.second_opinions, *(held if self.settings.overlap else ())}
        kept = [
            item
            for item in items
            if (item.key in holding or (item.key in held and not is_new_round))
            and self._is_open(item, who, item.key in seconds)
        ]
        keys = [item.key for item in kept]
        is_due = time.monotonic() - session.renewed_at > self.settings.hold / _RENEWALS_PER_HOLD
        if is_due or claimed or not held.issuperset(keys):
            granted = set(project.reserve(keys, who, hold=self.settings.hold))
            kept, session.renewed_at = [i for i in kept if i.id in granted], time.monotonic()
        self._release(list(held - {item.key for item in kept}), who)
        regained = self._cards([item for item in kept if item.key not in known], session, request)
        with self._changed:
            session.give_up({*known, *claimed} - {item.key for item in kept})
            session.cards = {card.key: card for card in regained} | session.cards
            session.update(request)
            self._changed.notify()
        self._prepare(regained)

    def _cards(self, items: list[Item], session: Session, request: QueueRequest) -> list[Card]:
        """Cards for items that are reserved already."""
        if not items:
            return []
        held = self.project.reserved(request.annotator, ids=[item.key for item in items])
        picks, encode = {pick.key: pick for pick in held}, class_encoder(self.project)
        return [
            Card(
                item,
                suggestion=encode(pick.suggestion),
                confidence=pick.confidence,
                audit=pick.audit,
                second_opinion=item.key in request.second_opinions or not is_unlabelled(item),
                price=session.usual_price or 0.0,
            )
            for item in items
            if (pick := picks.get(item.key))
        ]

    def _pass_on(self, session: Session) -> bool:
        """When the pool is empty, free the far half of the longest queue for one that has none."""
        with self._in_step:
            with self._changed:
                others = [one for one in self._sessions.values() if one is not session]
                richest = max(others, key=lambda one: len(one.spare), default=None)
                if richest is None or not (keys := richest.spare[len(richest.spare) // 2 :]):
                    return False
                owner, who = richest.request.annotator, session.request.annotator
                cards = [richest.cards[key] for key in keys]
            # Only items that nobody has answered are sure to suit the other person.
            cards = [c for c in cards if not c.second_opinion and not self.project.history(c.key)]
            if session.request.unit == "items":
                cards = cards[: int(session.request.left)]
            if not (keys := [card.key for card in cards]):
                return False
            self.project.release(keys, owner)
            granted = set(self.project.reserve(keys, who, hold=self.settings.hold))
            cards = [card for card in cards if card.item.id in granted]
            with self._changed:
                richest.give_up(keys)
                if cards:
                    session.add(cards)
        return bool(cards)

    def _release(self, keys: list[str], annotator: str) -> None:
        if items := find_items(self.project, keys):
            self.project.release([item.key for item in items], annotator)

    def _prepare(self, cards: list[Card]) -> None:
        self.playback.prepare(card.item.media for card in cards)

    def _is_open(self, item: Item, annotator: str, as_second_opinion: bool) -> bool:
        """Whether a person who sees no label on the item may give it one."""
        if is_unlabelled(item):
            return True
        if not as_second_opinion or item.reviewed:
            return False
        votes = self.project.votes(item.key)
        return len(votes) == 1 and annotator not in votes

    # Answers

    def answer(self, answers: Sequence[PageAnswer]) -> Future[Refusals]:
        """Resolves once the answers are on disk, to those that were refused."""
        return self._writer.write(answers)

    def _record(self, answers: list[PageAnswer]) -> Refusals:
        names = {answer.annotator for answer in answers}
        person = {name: self.project.annotator_name(name) for name in names}
        answers = [replace(answer, annotator=person[answer.annotator]) for answer in answers]
        with self._in_step:
            refusals = {answer.token: _STALE for answer in self._stale(answers)}
            answers = [answer for answer in answers if answer.token not in refusals]
            self.project.record(answer.as_answer() for answer in answers)
            for answer in answers:
                self._follow(answer)
        self.prefetcher.note_evidence(len(answers))
        return refusals

    def _stale(self, answers: list[PageAnswer]) -> list[PageAnswer]:
        """The answers whose items are no longer as they were on screen."""
        project, stale = self.project, []
        encode, successors = class_encoder(project), project.class_successors
        for answer, item in zip(answers, project.items(a.key for a in answers), strict=True):
            seen = answer.seen and as_merged(answer.seen, successors), answer.seen_tie
            if answer.action == "undo" or seen == (encode(item.labels), item.disputed):
                continue
            if answer.action != "review":
                holds = self.settings.overlap and project.reserved(answer.annotator, ids=[item.key])
                if self._is_open(item, answer.annotator, answer.second_opinion or bool(holds)):
                    continue
            # An answer that is sent again finds the item changed by itself.
            if all(logged.token != answer.token for logged in project.history(item.key)):
                stale.append(answer)
        return stale

    def _follow(self, answer: PageAnswer) -> None:
        """An undo reserves its item again, which only a queue has a use for."""
        with self._changed:
            for session in self._tabs_of(answer.annotator):
                if answer.action == "undo":
                    session.given_up.discard(answer.key)
                else:
                    session.answered(answer.key)
        if answer.action == "undo" and not answer.queued:
            self.project.release([answer.key], answer.annotator)
