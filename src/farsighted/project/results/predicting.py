"""Predictions for a project's items, and for files outside it."""

import logging
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from farsighted.errors import InputError
from farsighted.project.consensus import ClassKeys
from farsighted.project.ingest.matching import ENTRIES_AT_ONCE
from farsighted.project.ingest.sources import list_source, source_at
from farsighted.project.labels.classes import ClassNames
from farsighted.project.records import Progress
from farsighted.project.results.table import Table
from farsighted.project.results.tables import Spelling, label_cell, make_table
from farsighted.project.schema import Space
from farsighted.project.store import Store
from farsighted.project.store.database import from_cell
from farsighted.project.training import Trainer

_log = logging.getLogger(__name__)
_SUREST_GUESS = 0.9999  # A confidence of 1 is kept for labels that people gave.


def predict_items(
    store: Store, trainer: Trainer, ids: Iterable[str] | None, progress: Progress
) -> Table:
    """A labelled item keeps its label, with a confidence of 1."""
    _require_labels(trainer)
    if ids is None:
        pairs = [pair for page in store.items.ready_ids(len(trainer.snapshot.X)) for pair in page]
        if pending := store.items.counts()["pending"]:
            _log.warning("%d item(s) are not embedded yet, and are left out.", pending)
    else:
        pairs = [(item.key, item.id) for item in store.find(ids)]
    rows = trainer.snapshot.rows_of(key for key, _ in pairs)
    if (rows < 0).any():
        pairs, rows = [pairs[i] for i in np.flatnonzero(rows >= 0)], rows[rows >= 0]
    classes: list[ClassKeys] = []
    confidence = np.empty(len(rows))
    # A run of rows lies on one shard, so a cluster gets them all at once.
    step = max(1, len(rows)) if trainer.cluster else ENTRIES_AT_ONCE
    for start in range(0, len(rows), step):
        run = slice(start, start + step)
        some, confidence[run] = trainer.predict(rows[run])
        classes += some
        if len(rows) > step:
            progress("Predicting", len(classes), len(rows))
    confidence = confidence.clip(max=_SUREST_GUESS)
    by = ["model"] * len(pairs)
    for place, (key, _) in enumerate(pairs):
        if (agreed := trainer.consensus.get(key)) and agreed.classes is not None:
            classes[place], confidence[place], by[place] = agreed.classes, 1.0, "person"
    columns = _columns(store, [from_cell(id) for _, id in pairs], classes, confidence)
    columns["labelled_by"], columns["key"] = by, [store.key_of(key) for key, _ in pairs]
    columns["check"] = list(map(Spelling(store).check, classes))
    return make_table(store, columns)


def predict_source(store: Store, trainer: Trainer, place: str | Path, progress: Progress) -> Table:
    """Label a folder, table or array without adding it."""
    _require_labels(trainer)
    source, space = source_at(place), Space.of(store)
    assert space is not None
    # Read as the project's own sources were, so that clips have the length it was trained on.
    for known in store.sources.all().values():
        if known.is_folder and source.is_folder:
            source.options |= known.options
    listing = list_source(source, progress, multilabel=store.multilabel, usual_kind=space.kind)
    space.check_accepts(listing)
    found: dict[int, tuple[ClassKeys, float]] = {}
    skipped = list(listing.skipped)

    def classify(positions: Sequence[int], vectors: np.ndarray) -> None:
        classes, confidence = trainer.predict_vectors(vectors)
        found.update(zip(positions, zip(classes, confidence.tolist(), strict=True), strict=True))

    entries = list(listing.entries)
    media = [source.media_of(entry) if entry.kind else None for entry in entries]
    if listing.width:
        for start in range(0, len(entries), ENTRIES_AT_ONCE):
            run = range(start, min(start + ENTRIES_AT_ONCE, len(entries)))
            classify(run, listing.vectors_at(np.array(run)))
    else:
        for batch in space.embed([one for one in media if one], progress, trainer.cluster):
            skipped += [(entries[position].name, reason) for position, reason in batch.failures]
            if len(batch.positions):
                classify([int(position) for position in batch.positions], batch.vectors)
    for name, reason in skipped:
        _log.warning("Skipped %s: %s", name, reason)
    order = sorted(found)
    columns = _columns(
        store,
        [entries[position].name for position in order],
        [found[position][0] for position in order],
        np.array([found[position][1] for position in order]).clip(max=_SUREST_GUESS),
    )
    return make_table(store, columns, [media[position] for position in order])


def _columns(
    store: Store, ids: list[str], classes: list[ClassKeys], confidence: np.ndarray
) -> dict[str, Sequence]:
    names, cell = ClassNames(store), label_cell(store)
    spell = cache(lambda keys: cell(names.decode(keys)))
    return {
        "id": ids,
        "label": list(map(spell, classes)),
        "confidence": confidence.round(4).tolist(),
    }


def _require_labels(trainer: Trainer) -> None:
    if not trainer.has_learned:
        raise InputError("nothing is labelled yet: label a batch, or import labels, first")
