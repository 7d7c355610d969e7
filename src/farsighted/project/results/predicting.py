"""Predictions for a project's items. A label that people gave is never replaced by a guess."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, overload

import numpy as np

from farsighted.errors import InputError
from farsighted.project.batches.goals import frozen_predictions
from farsighted.project.consensus import ClassKeys
from farsighted.project.labels.classes import ClassNames
from farsighted.project.records import Progress
from farsighted.project.results.by_sequence import sequence_table
from farsighted.project.results.destinations import check_destination
from farsighted.project.results.table import Table
from farsighted.project.results.tables import Spelling, item_table
from farsighted.project.store import Store
from farsighted.project.training import Trainer
from farsighted.project.where import Where, conditions

SUREST_GUESS = 0.9999  # A confidence of 1 is kept for labels that people gave.
_ROWS_AT_ONCE = 100_000


class Predictions(NamedTuple):
    """For each item, its label as a place in ``labels``, which holds each set of classes once."""

    keys: np.ndarray
    rows: np.ndarray
    labels: list[ClassKeys]
    choice: np.ndarray
    confidence: np.ndarray

    @property
    def by_person(self) -> np.ndarray:
        return self.confidence == 1


def predict_items(
    store: Store, trainer: Trainer, ids: Iterable[str] | None, where: Where, progress: Progress
) -> Predictions:
    """The items with these ids, or all that are present, in the order in which they were added."""
    require_evidence(trainer)
    snapshot = trainer.snapshot
    if ids is None:
        rows = np.flatnonzero(snapshot.usable)
        rows = rows[np.argsort(snapshot.keys[rows], kind="stable")]
    else:
        rows = snapshot.rows_among(item.key for item in store.find(ids))
    if conditions(where):
        rows = rows[snapshot.mask(where)[rows]]
    keys, places = snapshot.keys[rows], dict[ClassKeys, int]()

    def place_of(classes: ClassKeys) -> int:
        return places.setdefault(classes, len(places))

    frozen, codes, confidence = frozen_predictions(store, keys)
    choice = np.array([*map(place_of, frozen), -1], dtype=np.int32)[codes]
    rest = np.flatnonzero(codes < 0)
    # A run of rows lies on one shard, so a cluster gets them all at once.
    step = max(1, len(rest)) if trainer.cluster else max(_ROWS_AT_ONCE, len(rest) // 10 + 1)
    for start in range(0, len(rest), step):
        run = rest[start : start + step]
        guesses, confidence[run] = trainer.learner.predict_rows(rows[run])
        if guesses.dtype == object:
            choice[run] = list(map(place_of, trainer.as_keys(guesses)))
        else:
            distinct, which = np.unique(guesses, return_inverse=True)
            choice[run] = np.array(list(map(place_of, trainer.as_keys(distinct))))[which]
        if len(rest) > step:
            progress("Predicting", start + len(run), len(rest))
    confidence = confidence.clip(max=SUREST_GUESS).round(4)
    given = {key: one.classes for key, one in trainer.consensus.items() if one.classes is not None}
    labelled = np.flatnonzero(np.isin(keys, np.fromiter(given, np.int64, len(given))))
    choice[labelled] = [place_of(given[key]) for key in keys[labelled].tolist()]
    confidence[labelled] = 1.0
    return Predictions(keys, rows, list(places), choice, confidence)


def require_evidence(trainer: Trainer) -> None:
    if not trainer.has_learned:
        raise InputError("nothing is labelled yet: label a batch, or import labels, first")


def predictions_table(
    store: Store, trainer: Trainer, found: Predictions, probabilities: bool
) -> Table:
    spell = Spelling(store)
    columns = {
        "label": _spread(map(spell.cell, found.labels), found.choice),
        "confidence": found.confidence,
    }
    later = {"labelled_by": _spread(["model", "person"], found.by_person.astype(np.int8))}
    if probabilities:
        later |= _probability_columns(store, trainer, found)
    checks = _spread(map(spell.check, found.labels), found.choice)
    return item_table(store, found.keys.tolist(), columns, later, checks)


def sequences_table(store: Store, trainer: Trainer, found: Predictions) -> Table:
    from farsighted.project.ingest.sequences import sequence_names

    assert trainer.snapshot.sequences is not None
    sequences = trainer.snapshot.sequences[found.rows].tolist()
    return sequence_table(
        map(sequence_names(store, sequences).__getitem__, sequences),
        _spread(map(Spelling(store).cell, found.labels), found.choice),
        found.confidence.tolist(),
        store.metadata.table(found.keys.tolist()),
        partial(check_destination, store),
    )


def probability_heading(name: str) -> str:
    return f"p_{name}"


class RankedIds(Sequence[str]):
    """The ids of some items, looked up only when asked for."""

    def __init__(self, store: Store, keys: np.ndarray) -> None:
        self._store, self._keys = store, keys

    def __len__(self) -> int:
        return len(self._keys)

    @overload
    def __getitem__(self, place: int) -> str: ...
    @overload
    def __getitem__(self, place: slice) -> list[str]: ...
    def __getitem__(self, place: int | slice) -> str | list[str]:
        keys = np.atleast_1d(self._keys[place]).tolist()
        ids = self._store.items.ids_of(keys)
        return [ids[key] for key in keys] if isinstance(place, slice) else ids[keys[0]]


def least_confident(store: Store, found: Predictions, name: str | None) -> RankedIds:
    kept = ~found.by_person
    if name is not None:
        key = ClassNames(store).key(name)
        kept &= np.array([key in classes for classes in found.labels], dtype=bool)[found.choice]
    return RankedIds(store, found.keys[kept][np.argsort(found.confidence[kept], kind="stable")])


def _probability_columns(store: Store, trainer: Trainer, found: Predictions) -> dict[str, Any]:
    """A column for every class. People's labels are certain."""
    known = trainer.learner.classes_.tolist()
    chances = trainer.learner.predict_proba_rows(found.rows).clip(max=SUREST_GUESS).round(4)
    columns, by_person = {}, found.by_person
    for key, name in store.classes.names().items():
        column = chances[:, known.index(key)].astype(float) if key in known else 0.0 * by_person
        holds = np.array([key in classes for classes in found.labels], dtype=bool)
        column[by_person] = holds[found.choice[by_person]]
        columns[probability_heading(name)] = column.round(4)
    return columns


def _spread(values: Iterable[Any], places: np.ndarray) -> list[Any]:
    return np.fromiter(values, dtype=object)[places].tolist()
