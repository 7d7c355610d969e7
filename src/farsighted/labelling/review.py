"""Listings for checking labels and predictions, the likeliest mistakes first."""

from collections import Counter
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeVar, cast

import numpy as np

from farsighted.labelling.cards import Card, as_labels, with_suggestions
from farsighted.project.project import Project
from farsighted.project.records import Item, LabelNames

T = TypeVar("T")
Listing = Literal["doubtful", "labelled", "predicted", "skipped"]

_PAGE = 60
_LISTINGS_KEPT = 8


class Page(NamedTuple):
    """Part of a listing, and the offset of the next part."""

    cards: list[Card]
    total: int
    next: int


class Opinion(NamedTuple):
    """What the model would say of a labelled item, had it not been taught it.

    ``doubt`` is above zero where it prefers other labels. It has no view of a class's only example.
    """

    labels: LabelNames
    suggestion: LabelNames | None
    confidence: float | None
    doubt: float


class _Listed(NamedTuple):
    ids: list[str]
    opinions: dict[str, Opinion]
    reasons: dict[str, str]


class Review:
    """A listing is fixed when its first page is asked for, so corrections do not shift the rest."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._listings: dict[tuple[Listing, str | None], _Listed] = {}
        self._known: dict[object, tuple[tuple, object]] = {}

    def page(self, listing: Listing, name: str | None = None, offset: int = 0) -> Page:
        """``name`` keeps the labelled or predicted listing to one class."""
        listed = self._listings.get((listing, name)) if offset else None
        if listed is None:
            listed = self._list(listing, name)
            latest = list(self._listings.items())[1 - _LISTINGS_KEPT :]
            self._listings = dict([*latest, ((listing, name), listed)])
        ids = listed.ids[offset : offset + _PAGE]
        items = self._not_out(self._project.items(ids))
        cards = with_suggestions(self._project, [self._card(item, listed) for item in items])
        return Page(cards, len(listed.ids), offset + len(ids))

    def _not_out(self, items: list[Item]) -> list[Item]:
        """An unlabelled item that is out with someone is theirs, and may be an audit."""
        out = {pick.id for pick in self._project.reserved()}
        return [one for one in items if one.id not in out or one.labels is not None or one.disputed]

    def _list(self, listing: Listing, name: str | None) -> _Listed:
        if listing == "predicted":
            return _Listed(self._predicted(name), {}, {})
        aside = self._project.set_aside()
        if listing == "skipped":
            return _Listed([id for id, why in aside.items() if why == "skip"], {}, {})
        opinions = self._current(_form_opinions)
        if listing == "labelled":
            ids = [id for id, one in opinions.items() if name is None or name in one.labels]
            return _Listed(ids, opinions, {})
        disputed = self._project.disagreements()
        reasons = {id: "disagreement" for id in disputed if id not in aside}
        reasons |= {id: "unsure" for id in disputed if id in aside}
        settled = {*reasons, *self._project.reviewed()}
        reasons |= {
            id: "mistake" for id, o in opinions.items() if o.doubt > 0 and id not in settled
        }
        return _Listed(list(reasons), opinions, reasons)

    def _predicted(self, name: str | None) -> list[str]:
        out = {pick.id for pick in self._project.reserved()}
        return [
            id
            for id, cell in zip(*self._current(_rank_predictions), strict=True)
            if (name is None or name in as_labels(cell)) and id not in out
        ]

    def _current(self, work_out: Callable[[Project], T]) -> T:
        """A slow result, kept until the project next changes."""
        revision, (known_at, result) = self._project.revision, self._known.get(work_out, ((), None))
        if known_at != revision:
            result = work_out(self._project)
            self._known[work_out] = revision, result
        return cast(T, result)

    def _card(self, item: Item, listed: _Listed) -> Card:
        card = Card(item, reason=listed.reasons.get(item.id))
        if opinion := listed.opinions.get(item.id):
            card = card._replace(suggestion=opinion.suggestion, confidence=opinion.confidence)
        return card._replace(note=self._votes(item.id)) if card.reason == "disagreement" else card

    def _votes(self, id: str) -> str:
        """The answers that people gave, the commonest first."""
        votes = Counter(self._project.votes(id).values()).most_common()
        return " or ".join(", ".join(labels) or "none" for labels, _ in votes)


def _rank_predictions(project: Project) -> tuple[list[str], list[str | LabelNames]]:
    """The unlabelled items' ids and predictions, the least confident first."""
    labelled = project.labels()
    if not labelled:
        return [], []
    table = project.predict()
    ids, cells = table["id"], table["label"]
    order = np.argsort(table["confidence"], kind="stable").tolist()
    rows = [row for row in order if ids[row] not in labelled]
    return [ids[row] for row in rows], [cells[row] for row in rows]


def _form_opinions(project: Project) -> dict[str, Opinion]:
    """One for each labelled item, the most doubted first."""
    ids, classes, probabilities = project.held_out()
    labels, several = project.labels(), project.multilabel
    column = {name: number for number, name in enumerate(classes)}
    examples = Counter(name for names in labels.values() for name in names)
    opinions = {}
    for id, chances in zip(ids, probabilities, strict=True):
        if id not in labels:  # Undone a moment ago.
            continue
        if any(examples[name] == 1 for name in labels[id]):
            opinions[id] = Opinion(labels[id], None, None, 0.0)
            continue
        given = np.zeros(len(classes), dtype=bool)
        given[[column[name] for name in labels[id] if name in column]] = True
        if several:
            likely = np.flatnonzero(chances > 0.5)
            confidence = np.maximum(chances, 1 - chances).prod()
            doubt = np.abs(given - chances).max() - 0.5
        else:
            likely = chances.argmax(keepdims=True)
            confidence = chances.max()
            doubt = chances[~given].max(initial=0) - chances[given].sum()
        suggestion = tuple(classes[number] for number in likely)
        opinions[id] = Opinion(labels[id], suggestion, float(confidence), float(doubt))
    return dict(sorted(opinions.items(), key=lambda pair: -pair[1].doubt))
