"""Writing answers to the label log, and settling the reservations that they meet."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from farsighted.errors import InputError
from farsighted.project.consensus import Logged, Verdict
from farsighted.project.labels.classes import ClassNames
from farsighted.project.records import Action, Answer
from farsighted.project.store import Store
from farsighted.project.store.items import StoredItem
from farsighted.project.store.reservations import Reservation

_LABELLING = ("label", "review")
# Longer than both of these is a break, not work.
_MOST_SECONDS, _MOST_TIMES_THE_COST = 60, 3
_SECONDS_HELD_AFTER_UNDO = 600


def record(store: Store, answers: Sequence[Answer], free: bool = False) -> int:
    """Log all of the answers or none, and return how many were new.

    ``free`` labels came with the items, and count for nothing in the spend.
    """
    multilabel, in_money = store.multilabel, store.cost_unit == "money"
    answers = [_checked(answer, multilabel) for answer in answers]
    with store.transaction():
        answers = _unseen(store, answers)
        if not answers:
            return 0
        items = store.find(answer.id for answer in answers)
        classes = ClassNames(store)
        classes.add((name, repr(answer.id)) for answer in answers for name in answer.labels)
        out: defaultdict[int, list[Reservation]] = defaultdict(list)
        for reservation in store.reservations.on({item.key for item in items}):
            out[reservation.item].append(reservation)
        audits = store.answers.audits_among(item.key for item in items)
        audits |= {key for key, held in out.items() if any(one.audit for one in held)}
        verdicts = store.answers.verdicts_of(out)
        log, now = [], time.time()
        for answer, item in zip(answers, items, strict=True):
            audit = item.key in audits
            if answer.action == "undo":
                held = Reservation(item.key, answer.annotator, item.cost or 0.0, audit=audit)
                store.reservations.hold([held], _SECONDS_HELD_AFTER_UNDO)
                out[item.key].append(held)
            elif out.get(item.key):
                _settle(store, answer.annotator, out[item.key], verdicts.get(item.key))
            log.append(
                Logged(
                    item.key,
                    answer.action,
                    classes.encode(answer.labels),
                    answer.annotator,
                    answer.seconds,
                    audit and answer.action in _LABELLING,
                    answer.token,
                    now if answer.made_at is None else min(answer.made_at, now),
                    0.0 if free else _spent(answer, item, in_money),
                )
            )
        store.answers.append(log, multilabel)
    return len(log)


def _checked(answer: Answer, multilabel: bool) -> Answer:
    if answer.action not in get_args(Action):
        raise InputError(f"action must be one of {get_args(Action)}, not {answer.action!r}")
    labels = (answer.labels,) if isinstance(answer.labels, str) else tuple(answer.labels)
    if answer.action not in _LABELLING:
        labels = ()
    elif not all(isinstance(name, str) for name in labels):
        raise InputError(f"the labels of {answer.id!r} must be text, not {labels!r}")
    elif not multilabel and len(set(labels)) != 1:
        raise InputError(
            f"{answer.id!r} has {len(labels)} labels, but this project takes one an item: "
            "for several, start a project with --multilabel"
        )
    if answer.seconds is not None and not 0 <= answer.seconds < math.inf:
        raise InputError(f"{answer.id!r} cannot have taken {answer.seconds} seconds")
    return answer if labels == answer.labels else replace(answer, labels=labels)


def _unseen(store: Store, answers: list[Answer]) -> list[Answer]:
    seen = store.answers.known_tokens(answer.token for answer in answers if answer.token)
    fresh = []
    for answer in answers:
        if answer.token not in seen:
            fresh.append(answer)
            if answer.token is not None:
                seen.add(answer.token)
    return fresh


def _settle(store: Store, who: str, held: list[Reservation], before: Verdict | None) -> None:
    settled = [one for one in held if one.annotator == who]
    # Other tools have their own names for people, so a stranger's first answer settles one too.
    if not settled and not (before and who in before.voters + before.passers):
        settled = held[:1]
    store.reservations.drop(settled)
    held[:] = [one for one in held if one not in settled]


def _spent(answer: Answer, item: StoredItem, in_money: bool) -> float:
    cost = item.cost or 0.0
    if in_money or answer.seconds is None:
        return cost if answer.action == "label" else 0.0
    return min(answer.seconds, max(_MOST_SECONDS, _MOST_TIMES_THE_COST * cost))
