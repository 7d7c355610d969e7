"""Items, labels and batches as tables. Nothing here needs the learner."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from farsighted.exchange import label_check, metadata_columns
from farsighted.project.labels.classes import ClassNames
from farsighted.project.records import Item, LabelNames, Pick
from farsighted.project.results.destinations import check_destination, note_written
from farsighted.project.results.mistakes import Opinion
from farsighted.project.results.table import Table
from farsighted.project.store import Store
from farsighted.project.store.reservations import Reservation
from farsighted.project.where import Where, conditions, matching_keys

if TYPE_CHECKING:
    from farsighted.media import Media


def describe_items(store: Store, ids: Iterable[str]) -> list[Item]:
    with store.transaction(write=False):
        found, classes = store.find(ids), ClassNames(store)
        keys = [item.key for item in found]
        consensus, metadata = store.answers.consensus_of(keys), store.metadata.of(keys)
    items = []
    for item, media in zip(found, store.sources.media_of(found), strict=True):
        agreed = consensus.get(item.key)
        items.append(
            Item(
                item.id,
                media,
                item.cost,
                None if not agreed or agreed.classes is None else classes.decode(agreed.classes),
                bool(agreed and agreed.tied),
                store.key_of(item.key),
                bool(agreed and agreed.reviewed),
                metadata[item.key],
                None if item.sequence is None else store.key_of(item.sequence),
            )
        )
    return items


def describe_reservations(store: Store, reservations: Sequence[Reservation]) -> list[Pick]:
    ids, classes = store.items.ids_of(held.item for held in reservations), ClassNames(store)
    return [
        Pick(
            ids[held.item],
            held.cost,
            held.annotator,
            suggestion := classes.as_now(held.suggestion),
            None if suggestion is None else held.confidence,
            held.audit,
            store.key_of(held.item),
        )
        for held in reservations
    ]


def labels_table(store: Store, where: Where) -> Table:
    with store.transaction(write=False):
        consensus, spell = sorted(store.answers.consensus().items()), Spelling(store)
    labelled = {key: one for key, one in consensus if one.classes is not None}
    if conditions(where):
        matches = matching_keys(store, where)
        labelled = {key: one for key, one in labelled.items() if matches[key]}
    agreed = labelled.values()
    columns = {
        "label": [spell.cell(one.classes) for one in agreed],
        "annotator": [one.annotator or None for one in agreed],
        "seconds": [one.seconds for one in agreed],
        "votes": [len(one.voters) for one in agreed],
    }
    return item_table(store, [*labelled], columns, {}, [spell.check(one.classes) for one in agreed])


def mistakes_table(store: Store, doubted: Mapping[str, Opinion]) -> Table:
    """A sheet whose label column can be corrected, and imported as a review."""
    items = [item for item in describe_items(store, doubted) if not item.reviewed]
    opinions, cell = [doubted[item.id] for item in items], _label_cell(store)
    columns = {
        "label": [cell(one.labels) for one in opinions],
        "suggestion": [cell(one.suggestion or ()) for one in opinions],
        "suggestion_confidence": [round(one.confidence or 0, 4) for one in opinions],
    }
    return _sheet(store, items, columns, [label_check(one.labels) for one in opinions])


def batch_table(store: Store, picks: Sequence[Pick]) -> Table:
    """A batch as a sheet to fill in: the label column is blank."""
    cell, keys = _label_cell(store), [pick.key for pick in picks]
    columns: dict[str, Sequence] = {
        # Enough digits to drop the noise of floating point, and no more.
        "cost": [float(f"{pick.cost:.12g}") for pick in picks],
        "label": [None] * len(picks),
        "suggestion": [None if p.suggestion is None else cell(p.suggestion) for p in picks],
    }
    if any(pick.annotator for pick in picks):
        columns["annotator"] = [pick.annotator or None for pick in picks]
    # No label has this check: it tells this batch from a later one with the same items.
    check = label_check([f"\0{store.answers.version()}", *keys])
    return _sheet(store, describe_items(store, keys), columns, [check] * len(keys))


class Spelling:
    """The ``label`` and ``check`` cells for sets of class keys, each worked out once."""

    def __init__(self, store: Store) -> None:
        decode, cell = ClassNames(store).decode, _label_cell(store)
        self.cell = cache(lambda classes: cell(decode(classes)))
        self.check = cache(lambda classes: label_check(decode(classes)))


def item_table(
    store: Store,
    keys: Sequence[int],
    first: Mapping[str, Any],
    later: Mapping[str, Any] | None = None,
    checks: Sequence[str] | None = None,
) -> Table:
    """The columns are id, ``first``, clips' times, ``later``, metadata, key and check."""

    def stored() -> list:
        found = store.items.by_key(keys)
        return [found[key] for key in keys]

    def media_of_rows() -> Sequence[Media | None]:
        return store.sources.media_of(stored())

    columns = {"id": store.items.ids_in_order(keys), **first}
    if store.items.has_segments():
        entries = [item.entry for item in stored()]
        columns |= {"start": [e.start for e in entries], "end": [e.end for e in entries]}
    columns |= later or {}
    prefix = store.key_prefix
    last = {"key": [f"{prefix}{key}" for key in keys]} | (
        {} if checks is None else {"check": checks}
    )
    columns |= metadata_columns(store.metadata.table(keys), [*columns, *last])
    hooks = partial(check_destination, store), partial(note_written, store)
    return Table(columns | last, media_of_rows, *hooks)


def _sheet(
    store: Store, items: Sequence[Item], columns: Mapping[str, Any], checks: Sequence[str]
) -> Table:
    """A table for a person to work in, with each item's file or text."""
    content = {
        "path": [item.media and item.media.path for item in items],
        "text": [item.media and item.media.text for item in items],
    }
    shown = {name: values for name, values in content.items() if any(values)}
    keys = [store.item_of(item.key) or 0 for item in items]
    return item_table(store, keys, {**columns, **shown}, {}, checks)


def _label_cell(store: Store) -> Callable[[LabelNames], Any]:
    """How a table holds labels: a name, or in a multi-label project a tuple of them."""
    return tuple if store.multilabel else lambda labels: labels[0]
