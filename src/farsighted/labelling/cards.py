"""Items as the labelling page shows them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from farsighted.errors import InputError
from farsighted.project.project import Project
from farsighted.project.records import Item, LabelNames


class Card(NamedTuple):
    """An item with the model's view of it. ``price`` is in the unit of the budget that bought it.

    In review, ``reason`` says why it is listed, and ``note`` who said what.
    """

    item: Item
    suggestion: LabelNames | None = None
    confidence: float | None = None
    audit: bool = False
    price: float = 0.0
    reason: str | None = None
    note: str | None = None

    @property
    def id(self) -> str:
        return self.item.id


def with_suggestions(project: Project, cards: Sequence[Card]) -> list[Card]:
    """The same cards, with today's prediction on each that is neither labelled nor an audit."""
    ids = [card.id for card in cards if card.item.labels is None and not card.audit]
    guesses = {}
    with suppress(InputError):  # Nothing is labelled yet.
        for row in project.predict(ids=ids) if ids else ():
            guesses[row["id"]] = {
                "suggestion": as_labels(row["label"]),
                "confidence": row["confidence"],
            }
    return [card._replace(**guesses.get(card.id, {})) for card in cards]


def as_labels(cell: str | LabelNames) -> LabelNames:
    """A table's label cell, which holds one name or several."""
    return (cell,) if isinstance(cell, str) else cell
