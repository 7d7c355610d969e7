"""A project's `Classifier`: making it, and running it on items that are in no project."""

from __future__ import annotations

import logging
import os
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from farsighted import media
from farsighted.classifier import Classifier
from farsighted.errors import InputError
from farsighted.exchange import label_check, metadata_columns
from farsighted.pool.views import PartialView, Views
from farsighted.project.ingest.outside import Rows, read_source
from farsighted.project.labels.classes import ClassNames
from farsighted.project.learners import SEQUENCE, sequence_means
from farsighted.project.results.by_sequence import sequence_table, wants_sequences
from farsighted.project.results.predicting import (
    SUREST_GUESS,
    probability_heading,
    require_evidence,
)
from farsighted.project.results.table import Table
from farsighted.project.schema import Schema

if TYPE_CHECKING:
    from farsighted.cluster import Cluster
    from farsighted.project.records import Progress
    from farsighted.project.store import Store
    from farsighted.project.training import Trainer

_log = logging.getLogger(__name__)


def make_classifier(store: Store, trainer: Trainer, schema: Schema) -> Classifier:
    require_evidence(trainer)
    snapshot, plain = trainer.snapshot, trainer.learner.classifier()
    return plain.attach(
        classes=ClassNames(store).decode(tuple(plain.classes_.tolist())),
        embedding=schema.to_json(),
        arrays={} if snapshot.idf is None else {"idf": snapshot.idf},
    )


def embed_items(classifier: Classifier, items: Any) -> Views:
    """The views of texts, paths or a frame, with a row for each. `Classifier` calls this."""
    if isinstance(items, str) and _schema(classifier).kind == "text":
        items = [items]
    parts = []
    for rows in _read(classifier, items):
        if rows.skipped:
            raise InputError("cannot classify item {}: {}".format(*rows.skipped[0]))
        parts.append(_views(classifier, rows))
    return parts[0] if len(parts) == 1 else Views.concatenate(parts)


def classify(
    classifier: Classifier,
    source: Any,
    *,
    by: str | None = None,
    probabilities: bool = False,
    reading: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
    cluster: Cluster | None = None,
    check_destination: Callable[[Path], None] = lambda destination: None,
) -> Table:
    """Predictions for a source, as `Project.predict` gives them. Unreadable files are logged."""
    by_sequence = wants_sequences(by, probabilities, _schema(classifier))
    found: defaultdict[str, list] = defaultdict(list)
    metadata: defaultdict[str, list] = defaultdict(list)
    names = [probability_heading(name) for name in classifier.classes_.tolist()]
    for rows in _read(classifier, source, progress, cluster, reading):
        for id, reason in rows.skipped:
            _log.warning("Skipped %s: %s", id, reason)
        if not rows.ids:
            continue
        views = _views(classifier, rows)
        guesses, confidence = classifier.predict_with_confidence(views)
        found["id"] += rows.ids
        found["media"] += rows.media
        found["label"] += [
            tuple(name for name in classifier.classes_.tolist() if name in label)
            if classifier.multilabel
            else label
            for label in guesses.tolist()
        ]
        found["confidence"] += confidence.clip(max=SUREST_GUESS).round(4).tolist()
        if by_sequence and rows.sequences is not None:
            first: dict[int, str] = {}
            found["sequence"] += map(first.setdefault, rows.sequences.tolist(), rows.ids)
        if probabilities:
            chances = classifier.predict_proba(views).astype(float).clip(max=SUREST_GUESS)
            for name, column in zip(names, chances.round(4).T.tolist(), strict=True):
                found[name] += column
        for name, values in rows.metadata.items():
            metadata[name] += values

    def check(destination: Path) -> None:
        check_destination(destination)
        _refuse_source(source, destination)

    labels, contents = found["label"], found["media"]
    if by_sequence:
        named = metadata.get(_schema(classifier).sequence_column or "") or [None] * len(labels)
        ids = (
            id if name is None else str(name)
            for name, id in zip(named, found["sequence"], strict=True)
        )
        return sequence_table(ids, labels, found["confidence"], metadata, check)
    columns = {name: found[name] for name in ("id", "label", "confidence")}
    if any(one and one.start is not None for one in contents):
        columns["start"] = [one and one.start for one in contents]
        columns["end"] = [one and one.end for one in contents]
    columns["labelled_by"] = ["model"] * len(labels)
    columns |= {name: found[name] for name in names if probabilities}
    columns |= metadata_columns(metadata, columns)
    checks = {one: label_check(one if classifier.multilabel else [one]) for one in set(labels)}
    return Table(columns | {"check": [checks[one] for one in labels]}, lambda: contents, check)


def _refuse_source(source: Any, destination: Path) -> None:
    if isinstance(source, str | os.PathLike) and destination.resolve().is_relative_to(
        Path(source).resolve()
    ):
        raise InputError(f"{destination} is in the source, which is only read: write elsewhere")


def _schema(classifier: Classifier) -> Schema:
    if "schema" not in classifier.loaded:
        if classifier.embedding is None:
            raise InputError("this classifier came from a learner: give it vectors, from Python")
        classifier.loaded["schema"] = Schema.from_json(classifier.embedding)
    return classifier.loaded["schema"]


def _read(
    classifier: Classifier,
    source: Any,
    progress: Progress | None = None,
    cluster: Cluster | None = None,
    reading: Mapping[str, Any] | None = None,
) -> Iterator[Rows]:
    schema = _schema(classifier)
    if "embedder" not in classifier.loaded:
        classifier.loaded["embedder"] = media.Embedder(schema.kind, schema.encoding)
        weakref.finalize(classifier, classifier.loaded["embedder"].close)
    return read_source(
        schema,
        source,
        progress,
        cluster,
        views=classifier.views,
        reading=reading,
        idf=classifier.arrays.get("idf"),
        embedder=classifier.loaded["embedder"],
    )


def _views(classifier: Classifier, rows: Rows) -> Views:
    views = dict(rows.views)
    if SEQUENCE in classifier.views:
        first = next(iter(views.values()))
        sequences = np.arange(len(rows.ids)) if rows.sequences is None else rows.sequences
        views[SEQUENCE] = PartialView(**sequence_means(first, sequences))
    return Views(views)
