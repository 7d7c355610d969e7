"""Items as the labelling page shows them. It names items and classes by key, never by name."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from farsighted.errors import InputError
from farsighted.project.consensus import ClassKeys
from farsighted.project.project import Project
from farsighted.project.records import Item, LabelNames


class Card(NamedTuple):
    """An item, with what the page may show of its labels and of the model's opinion.

    ``price`` is in the unit of the budget that bought it. In a review list, ``reason`` says why it
    is there, and ``votes`` holds the answers that disagree.
    """

    item: Item
    labels: ClassKeys | None = None
    tied: bool = False
    suggestion: ClassKeys | None = None
    confidence: float | None = None
    audit: bool = False
    second_opinion: bool = False
    price: float = 0.0
    reason: str | None = None
    votes: tuple[ClassKeys, ...] = ()

    @property
    def key(self) -> str:
        return self.item.key

    @property
    def is_blind(self) -> bool:
        """Whether the answer must owe nothing to the model or to other people."""
        return self.audit or self.second_opinion


def is_unlabelled(item: Item) -> bool:
    return item.labels is None and not item.disputed


def class_encoder(project: Project) -> Callable[[str | LabelNames | None], ClassKeys | None]:
    """Turns a name or several into keys. A name that has just been changed gives None."""
    keys = {one.name: one.key for one in project.class_details}

    def encode(labels: str | LabelNames | None) -> ClassKeys | None:
        names = (labels,) if isinstance(labels, str) else labels
        if names is None or not all(name in keys for name in names):
            return None
        return tuple(sorted(keys[name] for name in names))

    return encode


def class_name(project: Project, key: int | None) -> str | None:
    """The present name of a class, or of the class that it was merged into."""
    if key is None:
        return None
    key = project.class_successors.get(key, key)
    for one in project.class_details:
        if one.key == key:
            return one.name
    raise InputError("that class has been deleted")


def find_items(project: Project, keys: Sequence[str]) -> list[Item]:
    """The items that are still in the project."""
    try:
        return project.items(keys)
    except InputError:
        if len(keys) == 1:
            return []
    half = len(keys) // 2
    return find_items(project, keys[:half]) + find_items(project, keys[half:])


def with_suggestions(project: Project, cards: Sequence[Card]) -> list[Card]:
    """The same cards, with today's prediction on each that is neither labelled nor blind."""
    ids = [card.item.id for card in cards if card.labels is None and not card.is_blind]
    guesses = {}
    with suppress(InputError):  # There is nothing to learn from yet.
        rows, encode = project.predict(ids=ids) if ids else (), class_encoder(project)
        for row in rows:
            if row["confidence"] < 1:  # Else it is a label that someone has just given.
                guess = {"suggestion": encode(row["label"]), "confidence": row["confidence"]}
                guesses[row["id"]] = guess
    return [card._replace(**guesses.get(card.item.id, {})) for card in cards]
