"""Where people label: each one's queue of reserved items, and their answers on the way to disk."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from farsighted.errors import BudgetError, UnreadableError
from farsighted.labelling.cards import Card, with_suggestions
from farsighted.labelling.dealer import Dealer, Terms
from farsighted.labelling.scribe import Refusals, Scribe
from farsighted.labelling.sitting import Sitting, State, Wish
from farsighted.media import Media
from farsighted.media.files import S3_PREFIX
from farsighted.media.playback import Playback
from farsighted.project.labels.classes import canonical
from farsighted.project.project import Project
from farsighted.project.records import Answer, LabelNames

_RENEWALS_PER_HOLD = 5
_NEIGHBOURS = 40


class Queue(NamedTuple):
    """A sitting's cards in order and, if there are none, why."""

    cards: list[Card]
    state: State
    problem: str | None


class Desk:
    """Serves any number of sittings from many threads. No call waits for a selection.

    All that matters is in the project, so a page can carry on with a new desk after a crash.
    """

    def __init__(self, project: Project, terms: Terms | None = None) -> None:
        self.project, self._terms = project, terms or Terms()
        self.playback = Playback(project.path / "cache" / "playback")
        self._sittings: dict[str, Sitting] = {}
        self._loans: dict[str, tuple[str, list[str]]] = {}
        self._classes, self._renamed = project.classes, dict[str, str]()
        self._changed = threading.Condition()
        # Held over a change to the store and the same change to the queues. Taken first.
        self._in_step = threading.RLock()
        self._scribe = Scribe(self._record)
        self._dealer = Dealer(
            project,
            self._terms,
            self._sittings,
            self._changed,
            lambda cards: self.playback.prepare(card.item.media for card in cards),
        )

    def close(self) -> None:
        """Finish writing, and give every unanswered item back."""
        self._scribe.close()
        for sitting in {*self._sittings, *self._loans}:
            self.leave(sitting)
        self._dealer.close()
        self.playback.close()

    def warm_up(self) -> None:
        """Do the first selection's set-up in the background, while a name is being typed."""

        def select_and_forget() -> None:
            with suppress(Exception):  # The first real selection will report it.
                self.project.select("1item", audit=False, hold="1ms")

        threading.Thread(target=select_and_forget, daemon=True).start()

    @property
    def can_time(self) -> bool:
        """Whether a budget may be given in time: costs in money need an hourly rate."""
        return self.project.cost_unit == "seconds" or self._terms.rate is not None

    # Queues

    def queue(self, wish: Wish) -> Queue:
        """A sitting's cards as they stand. Calling keeps them reserved, and brings more."""
        if wish.unit == "seconds" and not self.can_time:
            raise BudgetError("this project's costs are in money: count items, or pass --rate")
        self._take_back_loan(wish.sitting)
        wish = replace(wish, find=wish.find and self._renamed.get(wish.find, wish.find))
        sitting = self._sitting(wish)
        is_due = time.monotonic() - sitting.renewed_at > self._terms.hold / _RENEWALS_PER_HOLD
        if is_due or any(id not in sitting.cards for id in wish.holding):
            self._renew(sitting, wish.holding)
        with self._changed:
            sitting.hear(wish)
            self._changed.notify()
            state = sitting.state(self._dealer.choosing_seconds)
            cards = [
                card._replace(suggestion=card.suggestion and self._now_called(card.suggestion))
                for card in sitting.cards.values()
            ]
            return Queue(cards, state, sitting.problem)

    def leave(self, token: str) -> None:
        """End a sitting, and return its unanswered items to the pool."""
        self._take_back_loan(token)
        with self._in_step:
            with self._changed:
                sitting = self._sittings.pop(token, None)
            if sitting:
                self.project.release(sitting.cards, sitting.wish.annotator)

    def similar(self, id: str, token: str, annotator: str) -> list[Card]:
        """An item's neighbours. Unlabelled ones are lent until the sitting next calls."""
        self._take_back_loan(token)
        out = self.project.reserved()
        with self._changed:
            cards = self._sittings[token].cards.values() if token in self._sittings else ()
            own = {card.id for card in cards if card.suggestion is not None}
        taken = {pick.id for pick in out} - own
        nearest = self.project.similar(id, 3 * _NEIGHBOURS)["id"]
        items = self.project.items([near for near in nearest if near not in taken][:_NEIGHBOURS])
        wanted = [item.id for item in items if item.labels is None and item.id not in own]
        lent = self.project.reserve(wanted, annotator, hold=self._terms.hold)
        self._loans[token] = annotator, lent
        neighbours = [Card(item) for item in items if item.id not in wanted or item.id in lent]
        # The neighbours' suggestions would give away that of an audit item.
        if any(pick.audit and pick.id == id for pick in out):
            return neighbours
        return with_suggestions(self.project, neighbours)

    def _sitting(self, wish: Wish) -> Sitting:
        """The sitting that the wish continues, or else a new one."""
        known = self._sittings.get(wish.sitting)
        if known and (known.wish.annotator, known.wish.find) != (wish.annotator, wish.find):
            self.leave(wish.sitting)
        with self._changed:
            for token, other in list(self._sittings.items()):
                # Its reservations run out by themselves.
                if time.monotonic() - other.seen_at > self._terms.hold:
                    del self._sittings[token]
            return self._sittings.setdefault(wish.sitting, Sitting(wish))

    def _renew(self, sitting: Sitting, holding: Sequence[str]) -> None:
        """Keep just what the store still reserves for this person.

        The page may hold items that the desk has forgotten, after an undo or a restart.
        """
        annotator = sitting.wish.annotator
        with self._in_step:
            with self._changed:
                known = dict(sitting.cards)
                alike = [s for s in self._sittings.values() if s.wish.annotator == annotator]
                forgotten = [id for id in holding if not any(id in s.cards for s in alike)]
            picks = {pick.id: pick for pick in self.project.reserved(annotator)}
            found = [
                Card(item, *picks[item.id][3:6], price=picks[item.id].cost)
                for item in self.project.items(id for id in forgotten if id in picks)
            ]
            kept = [card.id for card in found] + [id for id in known if id in picks]
            self.project.reserve(kept, annotator, hold=self._terms.hold)
            with self._changed:
                rest = {id: c for id, c in sitting.cards.items() if id in picks or id not in known}
                sitting.cards = {card.id: card for card in found} | rest
                sitting.renewed_at = time.monotonic()
        self.playback.prepare(card.item.media for card in found)

    def _take_back_loan(self, token: str) -> None:
        if loan := self._loans.pop(token, None):
            annotator, ids = loan
            with self._changed:  # A loan that ran out may have been dealt since.
                dealt = {id for sitting in self._sittings.values() for id in sitting.cards}
            self.project.release([id for id in ids if id not in dealt], annotator)

    def media(self, id: str) -> Media:
        """What there is to show of an item."""
        (item,) = self.project.items([id])
        if item.media is None:
            raise UnreadableError("a bare vector has nothing to show")
        path = item.media.path
        if path and not path.startswith(S3_PREFIX) and not Path(path).exists():
            raise UnreadableError(
                "the file is missing: plug its drive in or, if it moved, run 'farsighted relocate'"
            )
        return item.media

    # Answers

    def answer(self, answers: Sequence[Answer]) -> Future[Refusals]:
        """Resolves once the answers are on disk."""
        return self._scribe.write(answers)

    def _record(self, answers: list[Answer]) -> None:
        self.classes()
        answers = [replace(a, labels=self._now_called(a.labels)) for a in answers]
        with self._in_step:
            self.project.record(answers)
            with self._changed:
                for sitting, answer in product(self._sittings.values(), answers):
                    if self._settles(answer, sitting):
                        sitting.answered(answer.id)
                self._dealer.new_answers += len(answers)
                self._changed.notify()

    def _settles(self, answer: Answer, sitting: Sitting) -> bool:
        """A label given in review may be for an item that has since gone to someone else."""
        if answer.annotator == sitting.wish.annotator:
            return answer.action != "undo"
        return answer.action == "label" and not self._terms.overlap

    # Classes

    def classes(self) -> list[str]:
        """The class names. Renames are noted, since pages may still send the old names."""
        with self._changed:
            before = self._classes
        names = self.project.classes
        with self._changed:
            if names != before and self._classes is before:
                moves = dict(zip(before, names, strict=False))
                earlier = {old: moves.get(new, new) for old, new in self._renamed.items()}
                self._renamed = {o: n for o, n in (earlier | moves).items() if o not in names}
                self._classes = names
        return names

    def add_class(self, name: str) -> str:
        """Add a class, and return its name as it is stored."""
        self.project.add_class(name := canonical(name.strip()))
        return name

    def rename_class(self, old: str, new: str) -> None:
        self.project.rename_class(old, new.strip())

    def _now_called(self, labels: LabelNames) -> LabelNames:
        return tuple(self._renamed.get(name, name) for name in labels)
