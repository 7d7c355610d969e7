"""Writing answers to the label log, and settling the reservations that they meet."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from numbers import Real
from typing import get_args

from farsighted.errors import InputError
from farsighted.project.consensus import LABELLING, Consensus, Logged, standing, undone_by
from farsighted.project.labels.classes import ClassNames
from farsighted.project.records import Action, Answer
from farsighted.project.store import Store
from farsighted.project.store.items import StoredItem
from farsighted.project.store.reservations import Reservation

_ACTIONS = get_args(Action)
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
        items = _find_items(store, answers)
        classes, person = ClassNames(store), cache(store.annotators.register)
        classes.add((name, repr(answer.id)) for answer in answers for name in answer.labels)
        encode, keys = cache(classes.encode), {item.key for item in items}
        out: defaultdict[int, list[Reservation]] = defaultdict(list)
        for reservation in store.reservations.on(keys):
            out[reservation.item].append(reservation)
        audits = store.audits.among(keys)
        audits |= {key for key, held in out.items() if any(one.audit for one in held)}
        before = store.answers.consensus_of(out)
        histories = store.answers.histories(
            {
                item.key
                for answer, item in zip(answers, items, strict=True)
                if answer.action == "undo"
            }
        )
        log, now = [], time.time()
        for answer, item in zip(answers, items, strict=True):
            by_key = answer.class_keys
            entry = Logged(
                item.key,
                answer.action,
                encode(answer.labels) if by_key is None else classes.check_keys(by_key),
                person(answer.annotator),
                now if answer.made_at is None else min(float(answer.made_at), now),
                answer.token,
                None if answer.seconds is None else float(answer.seconds),
                item.key in audits and answer.action in LABELLING,
                0.0 if free else _spent(answer, item, in_money),
                answer.undoes,
            )
            history = histories[item.key]
            if entry.action != "undo":
                _settle(store, entry.annotator, out.get(item.key, []), before.get(item.key))
            elif undone := _withdrawn(entry, history):
                if in_money or undone.seconds is None:  # Time that was measured stays spent.
                    entry = entry._replace(spent=entry.spent - undone.spent)
                if undone.action != "review":
                    held = Reservation(
                        item.key, entry.annotator, item.cost or 0.0, audit=item.key in audits
                    )
                    store.reservations.hold([held], _SECONDS_HELD_AFTER_UNDO)
                    out[item.key].append(held)
            history.append(entry)
            log.append(entry)
        store.answers.append(log)
    return len(log)


def _checked(answer: Answer, multilabel: bool) -> Answer:
    if not isinstance(answer, Answer):
        raise InputError(f"{answer!r} is not an answer: give Answer(id, labels)")
    if answer.action not in _ACTIONS:
        raise InputError(f"action must be one of {_ACTIONS}, not {answer.action!r}")
    if answer.seconds is not None and not (_is_number(answer.seconds) and answer.seconds >= 0):
        raise InputError(f"{answer.id!r} cannot have taken {answer.seconds!r} seconds")
    if answer.made_at is not None and not _is_number(answer.made_at):
        raise InputError(
            f"{answer.id!r} cannot have been made at {answer.made_at!r}: give seconds since 1970"
        )
    if answer.action not in LABELLING:
        return replace(answer, labels=(), class_keys=None)
    given: object = answer.labels
    labels = (
        tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    )
    if answer.class_keys is not None:
        labels = ()
    if not all(isinstance(name, str) for name in labels):
        raise InputError(f"the labels of {answer.id!r} must be text, not {labels!r}")
    if not multilabel and (count := len(set(answer.class_keys or labels))) != 1:
        raise InputError(
            f"{answer.id!r} has {count} labels, but this project takes one an item: "
            "for several, start a project with --multilabel"
        )
    return answer if labels is given else replace(answer, labels=labels)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _unseen(store: Store, answers: list[Answer]) -> list[Answer]:
    seen = store.answers.known_tokens(answer.token for answer in answers if answer.token)
    fresh = []
    for answer in answers:
        if answer.token not in seen:
            fresh.append(answer)
            if answer.token is not None:
                seen.add(answer.token)
    return fresh


def _find_items(store: Store, answers: Sequence[Answer]) -> list[StoredItem]:
    """An id that has passed to another item since it went out could mean either."""
    items = store.find((answer.id for answer in answers), removed=True)
    meant = {str(answer.id): item.key for answer, item in zip(answers, items, strict=True)}
    for id, key in store.reservations.sent_out_as(id for id in meant if not store.item_of(id)):
        if key != meant[id]:
            raise InputError(
                f"the id {id!r} has passed to another item since it went out in a batch: "
                f"give the pick's key in its place ({store.key_of(key)} for the earlier item, "
                f"{store.key_of(meant[id])} for the present one)"
            )
    return items


def _withdrawn(undo: Logged, history: Sequence[Logged]) -> Logged | None:
    kept = standing(history)
    place = undone_by(undo, kept)
    return None if place is None else kept[place]


def _settle(store: Store, who: str, held: list[Reservation], before: Consensus | None) -> None:
    settled = [one for one in held if one.annotator == who]
    # Other tools have their own names for people, so a stranger's first answer settles one too.
    if not settled and not (before and who in before.labelled_by + before.skipped_by):
        settled = held[:1]
    if settled:
        store.reservations.drop(settled)
        held[:] = [one for one in held if one not in settled]


def _spent(answer: Answer, item: StoredItem, in_money: bool) -> float:
    cost = item.cost or 0.0
    if in_money or answer.seconds is None:
        return cost if answer.action == "label" else 0.0
    return min(float(answer.seconds), max(_MOST_SECONDS, _MOST_TIMES_THE_COST * cost))
