"""Items, labels and batches as tables. Nothing here needs the learner."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from farsighted.errors import InputError
from farsighted.exchange import label_check
from farsighted.project.labels.classes import ClassNames
from farsighted.project.labels.importing import first_unimported
from farsighted.project.records import Item, LabelNames, Pick
from farsighted.project.results.mistakes import Opinion
from farsighted.project.results.table import Table
from farsighted.project.store import Store
from farsighted.project.store.reservations import Reservation

if TYPE_CHECKING:
    from farsighted.media import Media


def describe_items(store: Store, ids: Iterable[str]) -> list[Item]:
    with store.transaction(write=False):
        found, sources, classes = store.find(ids), store.sources.all(), ClassNames(store)
        consensus = store.answers.consensus_of(item.key for item in found)
    items = []
    for item in found:
        agreed = consensus.get(item.key)
        labels = None if not agreed or agreed.classes is None else classes.decode(agreed.classes)
        media = sources[item.source].media_of(item.entry) if item.entry.kind else None
        tied, reviewed = bool(agreed and agreed.tied), bool(agreed and agreed.reviewed)
        items.append(
            Item(item.id, media, item.cost, labels, tied, store.key_of(item.key), reviewed)
        )
    return items


def describe_reservations(store: Store, reservations: Sequence[Reservation]) -> list[Pick]:
    ids, classes = store.items.ids_of(held.item for held in reservations), ClassNames(store)
    return [
        Pick(
            ids[held.item],
            held.cost,
            held.annotator,
            classes.as_now(held.suggestion),
            held.confidence,
            held.audit,
            store.key_of(held.item),
        )
        for held in reservations
    ]


def labels_table(store: Store) -> Table:
    with store.transaction(write=False):
        labelled = {
            k: a for k, a in sorted(store.answers.consensus().items()) if a.classes is not None
        }
        ids, spell = store.items.ids_of(labelled), Spelling(store)
    agreed = labelled.values()
    return make_table(
        store,
        {
            "id": [ids[key] for key in labelled],
            "label": [spell.cell(one.classes) for one in agreed],
            "annotator": [one.annotator or None for one in agreed],
            "seconds": [one.seconds for one in agreed],
            "votes": [len(one.voters) for one in agreed],
            "key": list(map(store.key_of, labelled)),
            "check": [spell.check(one.classes) for one in agreed],
        },
    )


def mistakes_table(store: Store, doubted: Mapping[str, Opinion]) -> Table:
    """A sheet whose label column can be corrected, and imported as a review."""
    items = [item for item in describe_items(store, doubted) if not item.reviewed]
    opinions, cell = [doubted[item.id] for item in items], label_cell(store)
    return make_table(
        store,
        {
            "id": [item.id for item in items],
            "label": [cell(one.labels) for one in opinions],
            "suggestion": [cell(one.suggestion or ()) for one in opinions],
            "suggestion_confidence": [round(one.confidence or 0, 4) for one in opinions],
            **_content_columns(items),
            "key": [item.key for item in items],
            "check": [label_check(one.labels) for one in opinions],
        },
    )


def batch_table(store: Store, picks: Sequence[Pick]) -> Table:
    """A batch as a sheet to fill in: the label column is blank."""
    cell = label_cell(store)
    columns: dict[str, Sequence] = {
        "id": [pick.id for pick in picks],
        # Enough digits to drop the noise of floating point, and no more.
        "cost": [float(f"{pick.cost:.12g}") for pick in picks],
        "label": [None] * len(picks),
        "suggestion": [
            None if pick.suggestion is None else cell(pick.suggestion) for pick in picks
        ],
    }
    if any(pick.annotator for pick in picks):
        columns["annotator"] = [pick.annotator or None for pick in picks]
    columns |= _content_columns(describe_items(store, [pick.key for pick in picks]))
    keys = [pick.key for pick in picks]
    # No label has this check: it tells this batch from a later one with the same items.
    check = label_check([f"\0{store.answers.version()}", *keys])
    return make_table(store, columns | {"key": keys, "check": [check] * len(keys)})


def _content_columns(items: Sequence[Item]) -> dict[str, Sequence]:
    columns = {
        "path": [item.media and item.media.path for item in items],
        "text": [item.media and item.media.text for item in items],
    }
    return {name: values for name, values in columns.items() if any(values)}


class Spelling:
    """The ``label`` and ``check`` cells for sets of class keys, each worked out once."""

    def __init__(self, store: Store) -> None:
        decode, cell = ClassNames(store).decode, label_cell(store)
        self.cell = cache(lambda classes: cell(decode(classes)))
        self.check = cache(lambda classes: label_check(decode(classes)))


def label_cell(store: Store) -> Callable[[LabelNames], Any]:
    """How a table holds labels: a name, or in a multi-label project a tuple of them."""
    return tuple if store.multilabel else lambda labels: labels[0]


def make_table(
    store: Store, columns: dict[str, Sequence], media: Sequence[Media | None] | None = None
) -> Table:
    """Add each clip's start and end. ``media`` is for ids from outside the project."""

    def media_of_rows() -> Sequence[Media | None]:
        return media or [item.media for item in describe_items(store, columns["key"])]

    if any(source.options.get("clip") for source in store.sources.all().values()):
        media = media_of_rows()
        columns["start"] = [one and one.start for one in media]
        columns["end"] = [one and one.end for one in media]
    return Table(columns, media_of_rows, partial(check_destination, store))


def check_destination(store: Store, destination: Path) -> None:
    """Results never go into a source, or over the project's own files."""
    place = destination.resolve()
    if place.is_relative_to(store.folder):
        if place.suffix in (".db", ".bin", ".lock") or place == store.folder:
            raise InputError(f"{destination} belongs to the project: choose another name")
    elif any(place.is_relative_to(source.location) for source in store.sources.all().values()):
        raise InputError(
            f"{destination} is in a source, and sources are only read: write elsewhere"
        )
    if not place.parent.is_dir():
        raise InputError(f"there is no folder {destination.parent}: make it first")
    if place.is_file() and (row := first_unimported(store, place)):
        raise InputError(
            f"{destination} holds labels that were never imported ({row}): "
            "import it first, or choose another name"
        )
