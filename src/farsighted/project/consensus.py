"""Which of an item's answers count. Training, audits, counts, Review and export all ask here.

A review stands until another review. Otherwise each person's latest label is a vote, and the
majority wins. An answer that was undone, or whose only class was deleted, counts for nothing.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from farsighted.project.records import Action

ClassKeys = tuple[int, ...]
Successors = Mapping[int, int | None]
"""For each retired class, the class that it was merged into, or None if it was deleted."""

LABELLING = ("label", "review")


class Logged(NamedTuple):
    """A row of the label log."""

    item: int
    action: Action
    classes: ClassKeys
    annotator: str
    made_at: float
    token: str | None = None
    seconds: float | None = None
    audit: bool = False
    spent: float = 0.0
    undoes: str | None = None


class Consensus(NamedTuple):
    """``classes`` is None without a label, or in a tie. The last two fields are the winner's."""

    classes: ClassKeys | None
    voters: tuple[str, ...]
    skipped_by: tuple[str, ...]
    labelled_by: tuple[str, ...]
    disagreed: bool
    unsure: bool
    reviewed: bool
    annotator: str | None
    seconds: float | None

    @property
    def tied(self) -> bool:
        return self.classes is None and bool(self.voters)


class Ballot(NamedTuple):
    """Each person's latest label and latest skip, and the review that overrules them, if any."""

    labels: dict[str, Logged]
    skips: dict[str, Action]
    review: Logged | None

    @property
    def votes(self) -> dict[str, Logged]:
        return {self.review.annotator: self.review} if self.review else self.labels


def as_merged(classes: ClassKeys, successors: Successors) -> ClassKeys:
    """The same labels among the classes in use."""
    if not successors:
        return classes
    return tuple(sorted({now for key in classes if (now := successors.get(key, key))}))


def undone_by(undo: Logged, standing: Sequence[Logged]) -> int | None:
    """The place of the answer that an undo withdraws, if it still stands."""
    own = (at for at in reversed(range(len(standing))) if standing[at].annotator == undo.annotator)
    return next((at for at in own if undo.undoes in (None, standing[at].token)), None)


def standing(history: Sequence[Logged]) -> list[Logged]:
    """The answers that no undo has withdrawn, in the order of the log."""
    kept: list[Logged] = []
    for answer in history:
        if answer.action != "undo":
            kept.append(answer)
        elif (place := undone_by(answer, kept)) is not None:
            del kept[place]
    return kept


def ballot(history: Sequence[Logged], multilabel: bool, successors: Successors) -> Ballot:
    labels: dict[str, Logged] = {}
    skips: dict[str, Action] = {}
    review = None
    # By the time that they were made, since an old export may be imported after a new one.
    for answer in sorted(standing(history), key=lambda answer: answer.made_at):
        who = answer.annotator
        if answer.action not in LABELLING:
            skips[who] = answer.action
            continue
        skips.pop(who, None)
        if successors:
            answer = answer._replace(classes=as_merged(answer.classes, successors))
        if answer.classes or multilabel:
            labels[who] = answer
            review = answer if answer.action == "review" else review
        elif answer.action == "review":  # What it overruled was still wrong.
            labels, review = {}, None
        else:
            labels.pop(who, None)
    return Ballot(labels, {} if review else skips, review)


def decide(history: Sequence[Logged], multilabel: bool, successors: Successors) -> Consensus:
    cast = ballot(history, multilabel, successors)
    votes = cast.votes
    choices = [vote.classes for vote in votes.values()]
    disagreed = len(set(choices)) > 1
    if disagreed:
        classes = _majority_of_each(choices) if multilabel else _commonest(choices)
    else:
        classes = choices[0] if choices else None
    winner = next((vote for vote in votes.values() if vote.classes == classes), None)
    return Consensus(
        classes,
        tuple(votes),
        tuple(cast.skips),
        tuple(cast.labels | votes),
        disagreed,
        "unsure" in cast.skips.values(),
        cast.review is not None,
        winner.annotator if winner else None,
        winner.seconds if winner else None,
    )


def _commonest(choices: list[ClassKeys]) -> ClassKeys | None:
    (first, most), (_, next_most) = Counter(choices).most_common(2)
    return first if most > next_most else None


def _majority_of_each(choices: list[ClassKeys]) -> ClassKeys | None:
    counts = Counter(key for choice in choices for key in choice)
    if any(2 * count == len(choices) for count in counts.values()):
        return None
    return tuple(sorted(key for key, count in counts.items() if 2 * count > len(choices)))
