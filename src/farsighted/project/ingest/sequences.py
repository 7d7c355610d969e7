"""Grouping items into sequences, by their capture times or by a column."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import pairwise
from posixpath import dirname
from typing import Any

from farsighted.project.schema import Schema
from farsighted.project.store import Store
from farsighted.project.store.database import from_cell
from farsighted.project.store.metadata import CAPTURED_AT

_EPOCH = datetime(2000, 1, 1)


def group_sequences(store: Store) -> int:
    """Bring every item's sequence up to date. Returns how many items have companions."""
    schema = Schema.of(store)
    if schema is None or not schema.has_sequences:
        return 0
    items = [row for page in store.items.sequence_places() for row in page]
    keys = [key for key, _, _, missing, *_ in items if not missing]
    sources = store.sources.all()
    locate = cache(lambda source, folder: sources[source].locate(folder))
    folders = [
        locate(source, dirname(from_cell(path))) if path else source
        for _, source, path, missing, *_ in items
        if not missing
    ]
    columns = (CAPTURED_AT, schema.sequence_column or CAPTURED_AT)
    metadata = {name: store.metadata.column(name, keys) for name in columns}
    places = dict(zip(keys, find_sequences(schema, folders, metadata), strict=True))
    changes = []
    for key, _, _, _, *stored in items:
        place = [keys[places[key][0]], places[key][1]] if key in places else [None, None]
        if place != stored:
            changes.append((place[0], place[1], key))
    store.items.set_sequences(changes)
    return sum(frame > 0 for _, frame in places.values())


def find_sequences(
    schema: Schema, folders: Sequence[Hashable], metadata: Mapping[str, Sequence]
) -> list[tuple[int, int]]:
    """For each item, the position of its sequence's first item, and its own place in it.

    A gap joins the files of one folder while each follows the last within that time.
    """
    blank, gap = [None] * len(folders), schema.sequence_gap
    times = list(map(_seconds, metadata.get(CAPTURED_AT, blank)))
    if gap is None:
        names = metadata.get(schema.sequence_column or "", blank)
    else:
        names = [None if t is None else folder for folder, t in zip(folders, times, strict=True)]
    groups = defaultdict(list)
    for position, (name, time) in enumerate(zip(names, times, strict=True)):
        if name is not None:
            groups[str(name)].append((time or 0.0, position))
    places = [(position, 0) for position in range(len(folders))]
    for members in groups.values():
        for (last_time, last), (time, position) in pairwise(sorted(members)):
            if gap is None or round(time - last_time, 3) <= gap:
                places[position] = places[last][0], places[last][1] + 1
    return places


def sequence_names(store: Store, sequences: Iterable[int]) -> dict[int, str]:
    """Each sequence's value in the column of sequences, or else the id of its first item."""
    names, schema = store.items.ids_of(set(sequences)), Schema.of(store)
    if schema and schema.sequence_column:
        values = store.metadata.column(schema.sequence_column, list(names))
        names |= {key: str(v) for key, v in zip(names, values, strict=True) if v is not None}
    return names


def _seconds(value: Any) -> float | None:
    try:
        return (datetime.fromisoformat(value).replace(tzinfo=None) - _EPOCH).total_seconds()
    except (TypeError, ValueError):
        return None
