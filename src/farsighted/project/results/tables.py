"""Items, labels and batches as tables. Nothing here needs the learner."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from farsighted.errors import InputError
from farsighted.project.labels.classes import ClassNames
from farsighted.project.records import Answer, Item, Labels, Pick
from farsighted.project.results.table import Table
from farsighted.project.store import Store
from farsighted.project.store.reservations import Reservation

if TYPE_CHECKING:
    from farsighted.media import Media


def describe_items(store: Store, ids: Iterable[str]) -> list[Item]:
    with store.transaction(write=False):
        found, sources, classes = store.find(ids), store.sources.all(), ClassNames(store)
        verdicts = store.answers.verdicts_of(item.key for item in found)
    items = []
    for item in found:
        verdict = verdicts.get(item.key)
        labels = None if not verdict or verdict.classes is None else classes.decode(verdict.classes)
        media = sources[item.source].media_of(item.entry) if item.entry.kind else None
        items.append(Item(item.id, media, item.cost, labels, bool(verdict and verdict.tied)))
    return items


def describe_history(store: Store, id: str) -> list[Answer]:
    (item,) = store.find([id])
    log, classes = store.answers.histories([item.key])[item.key], ClassNames(store)
    return [
        Answer(item.id, classes.decode(keys), annotator, seconds, token, action, made_at)
        for _, action, keys, annotator, seconds, _, token, made_at, _ in log
    ]


def describe_reservations(store: Store, reservations: Sequence[Reservation]) -> list[Pick]:
    ids, classes = store.items.ids_of(held.item for held in reservations), ClassNames(store)
    return [
        Pick(
            ids[held.item],
            held.cost,
            held.annotator,
            None if held.suggestion is None else classes.decode(held.suggestion),
            held.confidence,
            held.audit,
        )
        for held in reservations
    ]


def labels_table(store: Store) -> Table:
    verdicts = sorted(store.answers.verdicts().items())
    labelled = [(key, v.classes, v) for key, v in verdicts if v.classes is not None]
    ids, classes = store.items.ids_of(key for key, _, _ in labelled), ClassNames(store)
    cell = label_cell(store)
    return make_table(
        store,
        {
            "id": [ids[key] for key, _, _ in labelled],
            "label": [cell(classes.decode(keys)) for _, keys, _ in labelled],
            "annotator": [verdict.annotator or None for _, _, verdict in labelled],
            "seconds": [verdict.seconds for _, _, verdict in labelled],
            "votes": [len(verdict.voters) for _, _, verdict in labelled],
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


def label_cell(store: Store) -> Callable[[Labels], Any]:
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
