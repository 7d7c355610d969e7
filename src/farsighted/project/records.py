"""The plain values that go into a project and come out of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from farsighted.media import Media

Action = Literal["label", "review", "skip", "unsure", "undo"]
Labels = tuple[str, ...]
Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all."""


@dataclass(frozen=True)
class Answer:
    """What one person said about one item.

    A ``review`` overrules earlier labels, and an ``undo`` withdraws that person's last answer.
    An answer whose ``token`` is already in the log is ignored, so a retry is harmless.
    """

    id: str
    labels: Labels = ()
    annotator: str = ""
    seconds: float | None = None
    token: str | None = None
    action: Action = "label"
    made_at: float | None = None


class Pick(NamedTuple):
    """An item reserved for labelling. ``cost`` is in the unit of the budget that bought it."""

    id: str
    cost: float
    annotator: str
    suggestion: Labels | None
    confidence: float | None
    audit: bool


class Item(NamedTuple):
    """An item, with its starting cost and its agreed labels if it has any."""

    id: str
    media: Media | None
    cost: float | None
    labels: Labels | None
    disputed: bool


@dataclass
class AddReport:
    """What `Project.add` did. ``skipped`` pairs each unreadable file with the reason."""

    added: int = 0
    changed: int = 0
    renamed: int = 0
    missing: int = 0
    embedded: int = 0
    labelled: int = 0
    skipped: list[tuple[str, str]] = field(default_factory=list)


class ImportReport(NamedTuple):
    """What `Project.import_labels` did, in rows of the file, and the ties that it left."""

    recorded: int
    unchanged: int
    unknown: int
    disputed: int
