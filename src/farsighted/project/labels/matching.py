"""Which item each row of a file of labels is about."""

from __future__ import annotations

import logging
import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from farsighted import exchange
from farsighted.errors import InputError
from farsighted.project.store import Store

if TYPE_CHECKING:
    from farsighted.exchange import LabelRow

Ids = Literal["now", "earlier"]
_Holders = dict[str, list[tuple[float, int]]]

_log = logging.getLogger(__name__)
# Ids that no spreadsheet rewrites: short whole numbers, and relative names such as day/a.jpg.
_LASTING_FORMS = (r"0|[1-9]\d{0,10}", r"(?a)(?=\w[\w ./()-]{,300}\Z).*[A-Za-z][\w-]*[/._]\w.*")


def refuse_misplaced(store: Store, rows: Sequence[LabelRow], ids: Ids | None) -> None:
    """Refuse rows which show that their id or key was written for some other item."""
    for row in rows if ids is None else ():
        if store.item_of(row.key or "") is not None:
            continue
        # An export is how labels move between projects. Nothing else of ours is meant to.
        if row.key and (row.in_batch or row.from_model):
            origin = "was written by another project"
        elif row.from_model and row.check:
            origin = "has no key, so it may be a prediction for items outside the project"
        else:
            continue
        raise InputError(
            f"{row.place} {origin}: if its ids do name this project's items, pass '--ids now'"
        )
    keyed = [(row, key) for row in rows if (key := store.item_of(row.key or ""))]
    present = store.items.ids_of(key for _, key in keyed)
    odd = [
        (row, key)
        for row, key in keyed
        if row.id != row.key and _is_another_id(row.id, present.get(key, row.id))
    ]
    holders = store.items.holders_of({row.id for row, _ in odd})
    removed = store.items.removed_among(key for _, key in odd)
    for row, key in odd:
        if key not in removed and all(key != holder for _, holder in holders.get(row.id, ())):
            raise InputError(
                f"{row.place} has the id {row.id!r}, but the key of {present[key]!r}, as when a "
                "row is copied or the sheet is from another copy of the project: "
                "clear whichever of the two is wrong"
            )


def _is_another_id(written: str, present: str) -> bool:
    return written != present and any(
        re.fullmatch(form, written) and re.fullmatch(form, present) for form in _LASTING_FORMS
    )


def match_rows(
    store: Store, rows: Sequence[LabelRow], as_of: float | None, ids: Ids | None
) -> tuple[list[int | None], float]:
    """Each row's item, or None, and the moment as of which ids were read.

    A key settles it. An id that several items have had is read as of ``as_of``, where the file's
    age is known, or as ``ids`` says. Otherwise it is refused: a file's date cannot tell, as labels
    can be written for new files before they are added, or for old ones long after.
    """
    keys = [store.item_of(row.key or "") for row in rows]
    existing = store.items.ids_of(key for key in keys if key)
    by_id = [row for row, key in zip(rows, keys, strict=True) if key is None]
    holders = _holders(store, by_id)
    reused = {id: had for id, had in holders.items() if len({key for _, key in had}) > 1}
    if ids == "earlier" and reused:
        as_of = max(had[-2][0] for had in reused.values()) - 1e-3
    elif ids == "now" or as_of is None:
        if reused and ids is None:
            row = next(row for row in by_id if row.id in reused)
            raise InputError(
                f"{row.place}: the id {row.id!r} has passed from one item to another, and the file "
                "has no key column to say which it means: pass '--ids earlier' if it is about the "
                "items before their source last changed, or '--ids now'"
            )
        as_of = time.time()
    elif ids is None and any(had[-2][0] > as_of for had in reused.values()):
        _log.info(
            "Some ids have passed to other items, and this file is taken to mean the earlier ones: "
            "if it means the present ones, pass '--ids now'."
        )
    meant = {
        id: next((key for until, key in had if until > as_of), had[-1][1])
        for id, had in holders.items()
    }
    found = [
        meant.get(row.id) if key is None else key if key in existing else None
        for row, key in zip(rows, keys, strict=True)
    ]
    return found, as_of


def _holders(store: Store, rows: Sequence[LabelRow]) -> _Holders:
    holders = store.items.holders_of({row.id for row in rows})
    if strays := {row.id: row.place for row in reversed(rows) if row.id not in holders}:
        matcher, meant = exchange.IdMatcher(store.items.all_ids()), {}
        for stray, place in strays.items():
            try:
                if (id := matcher.match(stray)) is not None:
                    meant[stray] = id
            except InputError as error:
                raise InputError(f"{place}: {error}") from error
        found = store.items.holders_of(set(meant.values()))
        holders |= {stray: found[id] for stray, id in meant.items()}
    return holders
