"""Tables of items: paths, texts or vectors, with optional ids, costs, labels and metadata."""

import logging
import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import time, timedelta
from typing import Any
from unicodedata import normalize

import numpy as np

from farsighted.errors import InputError
from farsighted.exchange import notation
from farsighted.exchange import reading as usual
from farsighted.exchange.cells import join_labels
from farsighted.exchange.item_columns import INDEX, find_columns
from farsighted.exchange.raw_table import RawTable
from farsighted.exchange.reading import ItemReading
from farsighted.exchange.records import ItemColumns, ItemTable
from farsighted.exchange.table_reading import read_table
from farsighted.exchange.vector_columns import read_vectors

_log = logging.getLogger(__name__)

_USUAL = (*usual.IDS, *usual.PATHS, *usual.TEXTS, *usual.VECTORS, *usual.COSTS, *usual.LABELS)
_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__")  # As pandas saves its index.
_CODE = re.compile(r"^(\+\d{6}|0\d+$|\d{16})", re.M)  # Digits that a number would not keep.


def read_items(
    source: Any,
    *,
    multilabel: bool = False,
    like: ItemColumns | None = None,
    is_video: Callable[[str], bool] = lambda path: True,
    **options: Any,
) -> ItemTable:
    """Read a file or a data frame of items, with the options of `ItemReading`.

    ``like`` holds the columns of the project's earlier tables. A table with ids and none of those
    columns then gives no items, only what it says about them.
    """
    asked = ItemReading.of(options)
    former = (like.id, like.path, *like.texts, *like.features) if like else ()
    table = read_table(source, asked, [*_USUAL, *filter(None, former)])
    if not table.rows:
        raise table.error("there are no rows under the header: add some items")
    found = find_columns(table, asked, like)
    if found.id is None and table.named(INDEX) and not found.path:
        _log.info("Ids are the rows' positions. To use the frame's index, name it 'id'.")
    paths, files = _read_files(table, found.path) if found.path else (None, None)
    vectors = read_vectors(table, found.vector, found.features) if found.has_vectors else None
    segments = _read_segments(table, found, asked, paths or [], is_video)
    if segments is None:
        found = replace(found, start=None, end=None)
    used = {found.id, found.path, found.vector, found.cost, found.label, found.start, found.end}
    used |= {*found.texts, *found.features, *found.unread}
    metadata, kinds, unread = {}, {}, list(found.unread)
    for name in table.names:
        if name in used or _UNNAMED.fullmatch(name):
            continue
        is_text = like is not None and like.metadata.get(name) == "text"
        if name not in kinds and (typed := _read_metadata(table, name, is_text)):
            kinds[name], metadata[name] = typed
        else:
            unread.append(name)
    width = None if vectors is None else vectors.shape[1]
    return ItemTable(
        replace(found, width=width, metadata=kinds, unread=tuple(unread)),
        table.rows,
        _read_ids(table, found.id) if found.id else None,
        paths,
        files,
        _read_texts(table, found.texts) if found.texts else None,
        vectors,
        segments,
        _read_costs(table, found.cost) if found.cost else None,
        _read_labels(table, found.label, multilabel) if found.label else None,
        _names(table, found.sequence) if found.sequence else None,
        metadata,
    )


def _filled(table: RawTable, name: str, values: list[Any]) -> list[Any]:
    if None in values:
        raise table.error(f"{name!r} is blank: fill it in, or remove the row", values.index(None))
    return values


def _read_ids(table: RawTable, name: str) -> list[str]:
    ids = _filled(table, name, table.texts(name))
    if len(set(ids)) < len(ids):
        first: dict[str, int] = {}
        for index, each in enumerate(ids):
            if first.setdefault(each, index) != index:
                raise table.error(
                    f"the id {each!r} is also in {table.place(first[each])}: make ids unique",
                    index,
                )
    return ids


def _read_files(table: RawTable, name: str) -> tuple[list[str] | None, list[bytes] | None]:
    """Paths; or the files themselves, which a Hugging Face image or video may hold instead."""
    if any(isinstance(cell, dict) and "bytes" in cell for cell in table.values(name, 1)):
        cells = _filled(table, name, table.values(name))
        if any(cell["bytes"] for cell in cells):
            return None, _filled(table, name, [cell["bytes"] for cell in cells])
        paths = [cell.get("path") for cell in cells]
    else:
        paths = table.texts(name)
    return [path.replace("\\", "/") for path in _filled(table, name, paths)], None


def _read_texts(table: RawTable, names: tuple[str, ...]) -> list[str]:
    columns = [table.texts(name) for name in names]
    return ["\n\n".join(filter(None, parts)) for parts in zip(*columns, strict=True)]


def _read_labels(table: RawTable, name: str, multilabel: bool) -> list[tuple[str, ...] | None]:
    """People's labels only, since a table may have been joined with `predict`'s output."""
    origins = table.texts(table.find(None, ["labelled_by"]))
    labels = zip(table.labels(name, multilabel), origins, strict=True)
    return [None if origin == "model" else names for names, origin in labels]


def _read_costs(table: RawTable, name: str) -> np.ndarray:
    costs = table.numbers(name)
    for index in np.flatnonzero((costs <= 0) | (costs == math.inf))[:1].tolist():
        remedy = "give a cost above zero, or none; if these are no costs, pass --metadata-column"
        raise table.error(f"{name!r} is {costs[index]:g}: {remedy} {name!r}", index)
    return costs


def _read_segments(
    table: RawTable,
    found: ItemColumns,
    asked: ItemReading,
    paths: list[str],
    is_video: Callable[[str], bool],
) -> list[tuple[float, float] | None] | None:
    """Each video's start and end. Columns of dates, or beside no video, mean something else."""
    videos = list(map(is_video, paths)) if found.start and found.end else []
    if not (found.start and found.end and any(videos)):
        if asked.start_column or asked.end_column:
            raise table.error("clips need a column of videos, one of starts and one of ends")
        return None
    if not asked.start_column and (_read_metadata(table, found.start, False) or " ")[0] == "date":
        return None
    mark, segments = table.decimal_mark([found.start, found.end]), []
    starts, ends = (_read_offsets(table, name, mark) for name in (found.start, found.end))
    for index, (video, start, end) in enumerate(zip(videos, starts, ends, strict=True)):
        is_whole = not video or (math.isnan(start) and math.isnan(end))
        if not (is_whole or 0 <= start < end < math.inf):
            problem = (
                f"give {found.start!r} and a later {found.end!r}, or neither for a whole video"
            )
            raise table.error(problem, index)
        segments.append(None if is_whole else (start, end))
    return segments if any(segments) else None


def _read_offsets(table: RawTable, name: str, mark: str | None) -> list[float]:
    """Times within a video, in seconds or as ``1:02.5``."""

    def seconds(cell: Any) -> Any:
        if isinstance(cell, timedelta):
            return cell.total_seconds()
        clock = notation.duration(str(cell)) if isinstance(cell, str | time) else None
        return cell if clock is None else clock

    in_seconds = replace(table, names=[name], columns=[table.convert(name, seconds)])
    return list(in_seconds.numbers(name, mark).tolist())


def _names(table: RawTable, name: str) -> list[str | None]:
    """Text to be compared, without the differences that nobody can see."""
    return [text and (normalize("NFC", text).strip() or None) for text in table.texts(name)]


def _read_metadata(table: RawTable, name: str, is_text: bool) -> tuple[str, list[Any]] | None:
    """A column's type and values: numbers or dates if all its cells are. None if it is nested."""
    sample = table.sample(name)
    if any(isinstance(cell, list) for cell in sample):  # Tags are kept, and vectors are not.
        if all(type(tag) is str for cell in sample if type(cell) is list for tag in cell):
            tags = table.labels(name, multilabel=True, split=False)
            return "text", [join_labels(each) if each else None for each in tags]
        return None
    if any(isinstance(cell, bytes) for cell in sample):
        return None
    try:
        texts = _names(table, name)
    except InputError:
        return None
    if is_text:
        return "text", texts
    if all(notation.numeral(str(cell)) for cell in sample or filter(None, texts)):
        if _CODE.search("\n".join(filter(None, texts))):
            return "text", texts
        with suppress(InputError):
            numbers = table.numbers(name)
            is_known = np.isfinite(numbers)
            known = numbers[is_known]
            is_whole = (known == known.round()).all() and (abs(known) < 2**53).all()
            values = np.full(len(numbers), None)
            values[is_known] = known.astype(int) if is_whole else known
            return "number", values.tolist()
        return "text", texts
    with suppress(ValueError):
        for cell in sample[:1]:  # Most columns of text fail here, at no cost.
            notation.moment(str(cell), None if notation.date_orders([str(cell)]) else "dmy")
        moments = table.moments(name)
        cut = None if any(each and each.time() != time() for each in moments) else 10
        return "date", [each and each.isoformat()[:cut] for each in moments]
    return "text", texts
