"""What an item's answers come to: each person's latest label counts, and the majority wins."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from farsighted.project.records import Action, Answer

ClassKeys = tuple[int, ...]


class Logged(NamedTuple):
    """A row of the label log."""

    item: int
    action: Action
    classes: ClassKeys
    annotator: str
    seconds: float | None
    audit: bool
    token: str | None
    made_at: float
    spent: float


Given = TypeVar("Given", Logged, Answer)


class Verdict(NamedTuple):
    """``classes`` is None without a label, or in a tie. The last two fields are the winner's."""

    classes: ClassKeys | None
    voters: tuple[str, ...]
    passers: tuple[str, ...]
    disagreed: bool
    unsure: bool
    annotator: str | None
    seconds: float | None

    @property
    def tied(self) -> bool:
        return self.classes is None and bool(self.voters)


def standing(history: Sequence[Given]) -> list[Given]:
    """The answers that no undo has withdrawn, oldest first."""
    kept: list[Given] = []
    for answer in history:
        if answer.action != "undo":
            kept.append(answer)
        elif own := [i for i, earlier in enumerate(kept) if earlier.annotator == answer.annotator]:
            del kept[own[-1]]
    # An old export may be imported after a new one.
    return sorted(kept, key=lambda answer: answer.made_at or 0)


def decide(history: Sequence[Logged], multilabel: bool) -> Verdict:
    votes: dict[str, Logged] = {}
    passes: dict[str, Action] = {}
    for answer in standing(history):
        if answer.action == "review":
            votes.clear()
            passes.clear()
        if answer.action in ("label", "review"):
            votes[answer.annotator] = answer
            passes.pop(answer.annotator, None)
        else:
            passes[answer.annotator] = answer.action
    ballots = [vote.classes for vote in votes.values()]
    disagreed = len(set(ballots)) > 1
    if disagreed:
        classes = _majority_of_each(ballots) if multilabel else _commonest(ballots)
    else:
        classes = ballots[0] if ballots else None
    winner = next((vote for vote in votes.values() if vote.classes == classes), None)
    return Verdict(
        classes,
        tuple(votes),
        tuple(passes),
        disagreed,
        "unsure" in passes.values(),
        winner.annotator if winner else None,
        winner.seconds if winner else None,
    )


def _commonest(ballots: list[ClassKeys]) -> ClassKeys | None:
    (first, most), (_, next_most) = Counter(ballots).most_common(2)
    return first if most > next_most else None


def _majority_of_each(ballots: list[ClassKeys]) -> ClassKeys | None:
    counts = Counter(key for ballot in ballots for key in ballot)
    if any(2 * count == len(ballots) for count in counts.values()):
        return None
    return tuple(sorted(key for key, count in counts.items() if 2 * count > len(ballots)))
