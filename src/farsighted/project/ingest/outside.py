"""Reading a source as a project would, by its schema alone and without adding it."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from farsighted import media
from farsighted.cluster import Cluster
from farsighted.project.ingest.embedding import capture_time, embed
from farsighted.project.ingest.listing import Listing, in_runs
from farsighted.project.ingest.sequences import find_sequences
from farsighted.project.ingest.sources import check_listing, list_source, source_at
from farsighted.project.records import Progress
from farsighted.project.schema import SUPPLIED, Schema, View
from farsighted.project.store.metadata import CAPTURED_AT, FOLDER
from farsighted.project.store.sources import Source

# Beyond this many items, starting a process of their own costs little beside embedding them.
_MOST_FOR_A_KEPT_EMBEDDER = 256


class Rows(NamedTuple):
    """Some of a source's items, in order, and the ``(id, reason)`` of any that were unreadable.

    Rows of one sequence come together in one of these, with equal ``sequences``.
    """

    ids: list[str]
    media: list[media.Media | None]
    views: dict[str, Any]
    metadata: dict[str, list]
    skipped: list[tuple[str, str]]
    sequences: np.ndarray | None


def read_source(
    schema: Schema,
    source: Any,
    progress: Progress | None = None,
    cluster: Cluster | None = None,
    *,
    views: Iterable[str] | None = None,
    reading: Mapping[str, Any] | None = None,
    idf: np.ndarray | None = None,
    embedder: media.Embedder | None = None,
) -> Iterator[Rows]:
    """Yield a source's items with their vectors in each of ``views``, by default all.

    ``source`` is anything that `add` takes, or one picture, video or text file. Words are weighed
    by ``idf``. An ``embedder`` that is kept open saves loading the models at every call.
    """
    progress = progress or (lambda *_: None)
    if isinstance(source, str | os.PathLike) and os.path.isfile(source) and media.kind_of(source):  # noqa: PTH113
        source = [Path(source)]
    names = None if views is None else set(views)
    wanted = [view for view in schema.views if names is None or view.name in names]
    embedded = [view for view in wanted if view.model]
    with ExitStack() as stack:
        place = source_at(source, Path())
        is_folder = place.is_folder and not place.from_frames
        place.options = (schema.reading if is_folder else {}) | dict(reading or {})
        listing = list_source(place, source, schema, progress, multilabel=True)
        check_listing(listing, place, schema)
        place.has_ids = listing.has_ids
        if listing.pictures:
            place.location = stack.enter_context(tempfile.TemporaryDirectory())
        skipped, metadata = list(listing.skipped), _metadata(listing, place)
        everything, sequences = np.arange(len(listing)), _sequences(schema, listing, metadata)
        for positions in in_runs(everything) if sequences is None else [everything]:
            if listing.pictures:
                listing.write_pictures(positions, Path(place.location))
            entries = listing.entries_at(positions) if listing.kind != "vector" else []
            contents: list[Any] = [place.media_of(entry) for entry in entries]
            vectors = {}
            if embedded:
                batch = _embed(contents, embedded, schema, progress, cluster, embedder)
                skipped += [(entries[i].name, reason) for i, reason in sorted(batch.failures)]
                order = np.argsort(batch.positions)
                vectors = {
                    view.name: view.weigh(matrix[order], idf)
                    for view, matrix in zip(embedded, batch.vectors, strict=False)
                }
                kept = batch.positions[order]
                positions, contents = positions[kept], [contents[i] for i in kept]
            if listing.width and len(embedded) < len(wanted):
                vectors = {SUPPLIED: listing.vectors_at(positions)} | vectors
            places = positions.tolist()
            yield Rows(
                [listing.names[i] for i in places],
                contents if contents and not listing.pictures else [None] * len(places),
                vectors,
                {name: [values[i] for i in places] for name, values in metadata.items()},
                skipped,
                None if sequences is None else sequences[positions],
            )
            skipped = []


def _embed(
    contents: list[media.Media],
    views: list[View],
    schema: Schema,
    progress: Progress,
    cluster: Cluster | None,
    embedder: media.Embedder | None,
) -> media.Embedded:
    models = [view.model for view in views if view.model]
    if embedder and len(contents) <= _MOST_FOR_A_KEPT_EMBEDDER:
        return embedder.embed(contents, models)
    return media.join_batches(list(embed(contents, models, schema, progress, cluster)))


def _metadata(listing: Listing, source: Source) -> dict[str, list]:
    if listing.files is None:
        return listing.metadata
    metadata: dict[str, list] = {
        FOLDER: [source.folder_of(entry.path or "", entry.name) for entry in listing.files]
    }
    if listing.kind != "text" and CAPTURED_AT not in listing.metadata:
        times = [capture_time(source.media_of(entry)) for entry in listing.files]
        metadata |= {CAPTURED_AT: times} if any(times) else {}
    return metadata | listing.metadata


def _sequences(schema: Schema, listing: Listing, metadata: dict[str, list]) -> np.ndarray | None:
    if not schema.has_sequences:
        return None
    folders = metadata.get(FOLDER) or [""] * len(listing)
    return np.array([first for first, _ in find_sequences(schema, folders, metadata)])
