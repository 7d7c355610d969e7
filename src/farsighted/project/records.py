"""The plain values that go into a project and come out of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from farsighted.media import Media

Action = Literal["label", "review", "skip", "unsure", "undo"]
LabelNames = tuple[str, ...]
Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all."""


@dataclass(frozen=True)
class Answer:
    """What one person said about one item.

    ``id`` is the item's id or, safer across an `add`, its key. A ``review`` stands until another
    review. An ``undo`` withdraws the answer whose token is ``undoes``, or else that person's last
    on the item. An answer whose ``token`` is already in the log is ignored, so a retry is
    harmless. ``class_keys`` may stand in for ``labels``; they hold through renames and merges.
    """

    id: str
    labels: LabelNames = ()
    annotator: str = ""
    seconds: float | None = None
    token: str | None = None
    action: Action = "label"
    made_at: float | None = None
    undoes: str | None = None
    class_keys: tuple[int, ...] | None = None


class LabelClass(NamedTuple):
    """A class. Its ``key`` never changes and is never reused."""

    key: int
    name: str
    description: str | None


class Pick(NamedTuple):
    """An item reserved for labelling. ``cost`` is in the unit of the budget that bought it."""

    id: str
    cost: float
    annotator: str
    suggestion: LabelNames | None
    confidence: float | None
    audit: bool
    key: str


class Item(NamedTuple):
    """An item, with its starting cost and its agreed labels if it has any."""

    id: str
    media: Media | None
    cost: float | None
    labels: LabelNames | None
    disputed: bool
    key: str
    reviewed: bool
    metadata: dict[str, Any]
    sequence: str | None  # The key of its sequence's first item.


@dataclass
class AddReport:
    """What `Project.add` did. ``skipped`` pairs each unreadable file with the reason."""

    added: int = 0
    changed: int = 0
    renamed: int = 0
    missing: int = 0
    embedded: int = 0
    labelled: int = 0
    left_out: int = 0
    described: int = 0
    skipped: list[tuple[str, str]] = field(default_factory=list)


class ImportReport(NamedTuple):
    """What `Project.import_labels` did, in rows of the file, and the ties that it left.

    ``overruled`` rows were recorded, but lose to a review or a majority. ``outdated`` rows repeat
    an imported label that has been changed since, and ``predictions`` are the model's labels that
    nobody changed; neither kind was recorded.
    """

    recorded: int
    unchanged: int
    unknown: int
    disputed: int
    overruled: int = 0
    outdated: int = 0
    predictions: int = 0
    new_classes: tuple[str, ...] = ()
