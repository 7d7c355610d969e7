"""Labels as they were meant, where a spreadsheet or a habit wrote them another way."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from farsighted import exchange
from farsighted.errors import InputError
from farsighted.exchange.notation import numeral
from farsighted.project.labels.classes import ClassNames, negated
from farsighted.project.store import Store
from farsighted.project.store.goals import Goals

if TYPE_CHECKING:
    from farsighted.exchange import LabelRow

_YES, _NO = ("yes", "y", "true", "1"), ("no", "n", "false", "0")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE_OR_TIME = re.compile(
    rf"(\d+([-/:. ]\d+)+( ?[ap]m)?|{_MONTH}[-/. ]*\d+|\d+[-/. ]*{_MONTH}([-/. ]*\d+)?)", re.I
)


def as_meant(store: Store, rows: Sequence[LabelRow]) -> list[LabelRow]:
    classes = ClassNames(store)
    return _with_yes_and_no(store, classes, _restored(classes, rows))


def _restored(classes: ClassNames, rows: Sequence[LabelRow]) -> list[LabelRow]:
    """Undo what a spreadsheet did to labels that nobody changed, such as 007 to 7.

    A row's check tells which label was written in it.
    """
    written = {exchange.label_check([name]): name for name in classes.spellings()}

    def restored(row: LabelRow) -> LabelRow:
        old = written.get(row.check or "")
        if old is None or len(row.labels) != 1 or (new := row.labels[0]) == old:
            return row
        found = classes.find(new)
        if found is not None and found == classes.find(old):
            return row._replace(labels=(old,))
        if found is not None and _is_same_number(old, new):
            raise InputError(
                f"{row.place} has {new!r} in place of {old!r}, as a spreadsheet would write it: "
                "rename one of those classes, or open the file with its label column as text"
            )
        is_rewritten = found is None and (_is_same_number(old, new) or _is_as_date(old, new))
        return row._replace(labels=(old,)) if is_rewritten else row

    return list(map(restored, rows))


def _is_same_number(old: str, new: str) -> bool:
    a, b = numeral(old), numeral(new)
    if not (a and b and a.unit == b.unit):
        return False
    return math.isclose(a.value(a.open_mark), b.value(b.open_mark), rel_tol=1e-14)


def _is_as_date(old: str, new: str) -> bool:
    """Whether ``new`` is a date with the numbers of ``old``, one perhaps as a month's name."""
    if not (_DATE_OR_TIME.fullmatch(old) and _DATE_OR_TIME.fullmatch(new)) or numeral(new):
        return False
    a, b = ({int(digits) for digits in re.findall(r"\d{1,9}", text)} for text in (old, new))
    return len(a - b) <= any(map(str.isalpha, new))


def _with_yes_and_no(store: Store, classes: ClassNames, rows: list[LabelRow]) -> list[LabelRow]:
    """While the goal is to find a class, yes and no answer whether an item is one."""
    goal = Goals(store).get()
    if goal is None or goal.find is None:
        return rows
    sought, negation = classes.names[goal.find], classes.negation(goal.find)
    taken = {name.casefold() for name in classes.keys}
    # Among classes such as 2 and 3, or a and b, a 1 or a y is one more of them.
    if negation is None and any(len(name) == 1 or name.isdecimal() for name in taken):
        taken |= {"y", "n", "1", "0"}

    def meant(row: LabelRow) -> LabelRow:
        word = row.labels[0].strip().casefold().removesuffix(".0") if len(row.labels) == 1 else ""
        if word not in _YES + _NO or word in taken or classes.find(row.labels[0]):
            return row
        if word in _YES or store.multilabel:
            return row._replace(labels=(sought,) if word in _YES else ())
        if negation is None:
            raise InputError(
                f"{row.place} says {row.labels[0]!r}, but not which class the item has: "
                f"write its class, or first make the class {negated(sought)!r}"
            )
        return row._replace(labels=(negation,))

    return list(map(meant, rows))
