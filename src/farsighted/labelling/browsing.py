"""Items outside the queue: review lists, search results, sequences and histories."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeVar, cast

from farsighted.labelling.cards import (
    Card,
    class_encoder,
    class_name,
    find_items,
    is_unlabelled,
    with_suggestions,
)
from farsighted.project.project import Project
from farsighted.project.records import Answer, Item

T = TypeVar("T")
ListName = Literal["doubtful", "labelled", "predicted", "skipped"]

_PAGE = 60
_LISTS_KEPT = 8
_NEIGHBOURS, _CANDIDATES = 40, 120
_MOST_FRAMES = 60


class ListPage(NamedTuple):
    """Part of a review list, and the offset of the next part."""

    cards: list[Card]
    total: int
    next: int


class _ReviewList(NamedTuple):
    ids: Sequence[str]
    opinions: Mapping[str, Any] = {}
    reasons: Mapping[str, str] = {}


class Browser:
    """Nothing that it shows gives away a spot check or a first opinion, or reserves an item."""

    def __init__(self, project: Project, where: Sequence[str] = ()) -> None:
        self._project, self._where = project, where
        self._lists: dict[tuple[ListName, int | None, str], _ReviewList] = {}
        self._known: dict[object, tuple[tuple, object]] = {}

    def review(
        self, name: ListName, annotator: str = "", of_class: int | None = None, offset: int = 0
    ) -> ListPage:
        """A list is fixed when its first page is asked for, so corrections do not shift the rest.

        ``of_class`` keeps the labelled or predicted list to one class.
        """
        listed = self._lists.get((name, of_class, annotator)) if offset else None
        if listed is None:
            listed = self._list(name, class_name(self._project, of_class))
            latest = list(self._lists.items())[1 - _LISTS_KEPT :]
            self._lists = dict([*latest, ((name, of_class, annotator), listed)])
        ids, encode = listed.ids[offset : offset + _PAGE], class_encoder(self._project)
        cards = []
        for card in self._cards(find_items(self._project, ids), annotator):
            if card.is_blind:
                continue
            card = card._replace(reason=listed.reasons.get(card.item.id))
            if opinion := listed.opinions.get(card.item.id):
                guess = encode(opinion.suggestion)
                card = card._replace(suggestion=guess, confidence=opinion.confidence)
            if card.reason == "disagreement":
                votes = Counter(self._project.votes(card.key).values()).most_common()
                card = card._replace(votes=tuple(encode(labels) or () for labels, _ in votes))
            cards.append(card)
        cards = with_suggestions(self._project, cards)
        return ListPage(cards, len(listed.ids), offset + len(ids))

    def similar(self, key: str, annotator: str) -> list[Card]:
        """An item, then its neighbours."""
        (example,) = self._cards(self._project.items([key]), annotator)
        found = self._project.similar(example.key, _CANDIDATES, where=self._where)["key"]
        cards = [example, *self._free([near for near in found if near != example.key], annotator)]
        if example.second_opinion:  # Its neighbours' labels would give its own away.
            return [card for card in cards if is_unlabelled(card.item) or card is example]
        return cards if example.audit else with_suggestions(self._project, cards)

    def search(self, phrase: str, annotator: str) -> list[Card]:
        """The items that best match some words."""
        found = self._project.search(phrase, _CANDIDATES, where=self._where)["key"]
        return with_suggestions(self._project, self._free(found, annotator))

    def sequence(self, key: str, annotator: str) -> list[Card]:
        """The frames of an item's sequence, or those around it in a long one. None is suggested."""
        (item,) = self._project.items([key])
        ids = self._project.sequence(item.key)
        place = ids.index(item.id) if item.id in ids else 0
        start = max(0, min(place - _MOST_FRAMES // 2, len(ids) - _MOST_FRAMES))
        return self.cards(ids[start : start + _MOST_FRAMES], annotator)

    def cards(self, keys: Sequence[str], annotator: str) -> list[Card]:
        """These items as they now stand, but for any that have been removed."""
        return self._cards(find_items(self._project, keys), annotator)

    def history(self, key: str, annotator: str) -> list[Answer]:
        """Only their own answers, for someone who is being asked about the item."""
        answers, who = self._project.history(key), self._project.annotator_name(annotator)
        is_asked = self._project.reserved(who, ids=[key])
        return [answer for answer in answers if not is_asked or answer.annotator == who]

    def _cards(self, items: list[Item], annotator: str) -> list[Card]:
        project = self._project
        who, encode = project.annotator_name(annotator), class_encoder(project)
        held = project.reserved(ids=[item.key for item in items])
        audits = {pick.key for pick in held if pick.audit}
        own = {pick.key for pick in held if pick.annotator == who}
        cards = []
        for item in items:
            if is_unlabelled(item):
                cards.append(Card(item, audit=item.key in audits))
            elif item.key in own and not item.reviewed and who not in project.votes(item.key):
                cards.append(Card(item, second_opinion=True))
            else:
                cards.append(Card(item, encode(item.labels), item.disputed))
        return cards

    def _free(self, found: list[str], annotator: str) -> list[Card]:
        """The first of these keys, but for the unlabelled items that are with other people."""
        project, who = self._project, self._project.annotator_name(annotator)
        taken = {pick.key for pick in project.reserved(ids=found) if pick.annotator != who}
        return [
            card
            for card in self.cards(found, annotator)
            if not card.is_blind and not (card.key in taken and is_unlabelled(card.item))
        ][:_NEIGHBOURS]

    def _list(self, name: ListName, of_class: str | None) -> _ReviewList:
        project = self._project
        if name == "predicted":
            return _ReviewList(project.ranked_predictions(of_class, self._where))
        aside = project.set_aside()
        if name == "skipped":
            return _ReviewList([id for id, why in aside.items() if why == "skip"])
        opinions = self._current(Project.held_out_opinions)
        if name == "labelled":
            ids = [id for id, one in opinions.items() if of_class in (None, *one.labels)]
            return _ReviewList(ids, opinions)
        disputed = project.disagreements()
        reasons = {id: "disagreement" for id in disputed if id not in aside}
        reasons |= {id: "unsure" for id in disputed if id in aside}
        mistakes = self._current(Project.label_mistakes)["id"]
        reasons |= {id: "mistake" for id in mistakes if id not in reasons}
        return _ReviewList(list(reasons), opinions, reasons)

    def _current(self, work_out: Callable[[Project], T]) -> T:
        """A slow result, kept until the project next changes."""
        revision, (known_at, result) = self._project.revision, self._known.get(work_out, ((), None))
        if known_at != revision:
            result = work_out(self._project)
            self._known[work_out] = revision, result
        return cast(T, result)
