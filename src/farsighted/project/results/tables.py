"""Items, labels and batches as tables. Nothing here needs the learner."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from farsighted.errors import InputError
from farsighted.project.labels.classes import ClassNames
from farsighted.project.records import Item, LabelNames, Pick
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
    consensus = sorted(store.answers.consensus().items())
    labelled = [(key, v.classes, v) for key, v in consensus if v.classes is not None]
    ids, classes = store.items.ids_of(key for key, _, _ in labelled), ClassNames(store)
    cell = label_cell(store)
    return make_table(
        store,
        {
            "id": [ids[key] for key, _, _ in labelled],
            "label": [cell(classes.decode(keys)) for _, keys, _ in labelled],
            "annotator": [agreed.annotator or None for _, _, agreed in labelled],
            "seconds": [agreed.seconds for _, _, agreed in labelled],
            "votes": [len(agreed.voters) for _, _, agreed in labelled],
        },
    )


def batch_table(store: Store, picks: Sequence[Pick]) -> Table:
    """A batch as a sheet to fill in: the label column is blank."""
    ids, cell = [pick.id for pick in picks], label_cell(store)
    media = [item.media for item in describe_items(store, ids)]
    where_present: dict[str, list] = {
        "annotator": [pick.annotator or None for pick in picks],
        "path": [one and one.path for one in media],
        "text": [one and one.text for one in media],
    }
    columns: dict[str, Sequence] = {
        "id": ids,
        # Enough digits to drop the noise of floating point, and no more.
        "cost": [float(f"{pick.cost:.12g}") for pick in picks],
        "label": [None] * len(picks),
        "suggestion": [
            None if pick.suggestion is None else cell(pick.suggestion) for pick in picks
        ],
    }
    columns |= {name: values for name, values in where_present.items() if any(values)}
    return make_table(store, columns)


def label_cell(store: Store) -> Callable[[LabelNames], Any]:
    """How a table holds labels: a name, or in a multi-label project a tuple of them."""
    return tuple if store.multilabel else lambda labels: labels[0]


def make_table(
    store: Store, columns: dict[str, Sequence], media: Sequence[Media | None] | None = None
) -> Table:
    """Add each clip's start and end. ``media`` is for ids from outside the project."""

    def media_of_rows() -> Sequence[Media | None]:
        return media or [item.media for item in describe_items(store, columns["id"])]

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
