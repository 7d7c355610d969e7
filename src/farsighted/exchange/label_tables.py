"""Tables of labels: plain ones, MTurk's and Turkle's results, and Label Studio's exports."""

import math
import os
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from farsighted.exchange import column_names as usual
from farsighted.exchange import label_studio_exports as label_studio
from farsighted.exchange.records import LabelRow
from farsighted.exchange.table import Table, name_key
from farsighted.exchange.table_reading import read_table

_ITEM_COLUMNS = (*usual.IDS, *usual.PATHS, *usual.URLS)
_TRUE = frozenset({"true", "yes", "1"})


class _Answers(NamedTuple):
    id_column: str
    labels: list[tuple[str, ...] | None]


def read_labels(
    path: str | os.PathLike[str],
    *,
    id_column: str | None = None,
    label_column: str | None = None,
    seconds_column: str | None = None,
    annotator_column: str | None = None,
    where: Mapping[str, str] | None = None,
    multilabel: bool = False,
) -> list[LabelRow]:
    """Read answers, oldest first. ``where`` keeps the rows whose columns have the given values."""
    where = where or {}
    chosen = [id_column, label_column, seconds_column, annotator_column, *where]
    words = [*_ITEM_COLUMNS, *usual.LABELS, *usual.SECONDS, *usual.ANNOTATORS]
    table = read_table(path, [*chosen, *words])
    if label_studio.is_full_export(table):
        table = label_studio.flatten(table)
    _filter(table, where)
    ids, labels = _read_answers(table, id_column, label_column, multilabel)
    skips = table.texts(table.find(None, ["was_cancelled", "skipped"]))
    seconds = _read_seconds(table, table.find(seconds_column, usual.SECONDS))
    annotators = table.texts(table.find(annotator_column, usual.ANNOTATORS))
    times = [_timestamp(text) for text in table.texts(table.find(None, usual.TIMES))]
    rows = []
    for index, item in enumerate(table.texts(ids)):
        skipped = (skips[index] or "").casefold() in _TRUE
        if labels[index] is None and not skipped:
            continue
        if item is None:
            raise table.error(f"{ids!r} is blank: fill it in, or remove the row", index)
        answer = () if skipped else labels[index] or ()
        facts = seconds[index], annotators[index], skipped, times[index]
        rows.append(LabelRow(table.place(index), item, answer, *facts))
    if all(row.made_at is not None for row in rows):
        rows.sort(key=lambda row: row.made_at or 0)
    return rows


def _filter(table: Table, where: Mapping[str, str]) -> None:
    filtered = set()
    for chosen, wanted in where.items():
        name = table.find(chosen)
        filtered.add(name)
        cells = [(text or "").strip() for text in table.texts(name)]
        kept = [at for at, cell in enumerate(cells) if cell.casefold() == wanted.strip().casefold()]
        if cells and not kept:
            present = table.listing(sorted(set(cells))[:10])
            raise table.error(f"no row has {name}={wanted}: choose from {present}")
        table.keep(kept)
    status = table.find(None, ["AssignmentStatus"])
    if status and status not in filtered:
        # Requesters reject work by filling in the Reject column, before MTurk changes its status.
        marks = table.texts(table.find(None, ["Reject"]))
        states = [name_key(state or "") for state in table.texts(status)]
        table.keep([at for at, state in enumerate(states) if state != "rejected" and not marks[at]])


def _read_answers(
    table: Table, id_column: str | None, label_column: str | None, multilabel: bool
) -> _Answers:
    if label_studio.is_flat_export(table):
        ids = _choose(table, "id", id_column, label_studio.ITEM_COLUMNS, [])
        others = label_studio.unknown_columns(table, ids)
        name = _choose(table, "label", label_column, label_studio.LABEL_COLUMNS, others)
        return _Answers(ids, label_studio.read_choices(table, name, multilabel))
    inputs = [name for name in table.names if name.casefold().startswith("input.")]
    answers = [name for name in table.names if name.casefold().startswith("answer.")]
    id_names = [f"Input.{name}" for name in _ITEM_COLUMNS] + list(_ITEM_COLUMNS)
    label_names = [f"Answer.{name}" for name in usual.LABELS] + list(usual.LABELS)
    ids = _choose(table, "id", id_column, id_names, inputs)
    name = _choose(table, "label", label_column, label_names, answers)
    return _Answers(ids, table.labels(name, multilabel))


def _choose(
    table: Table, role: str, chosen: str | None, names: Sequence[str], others: list[str]
) -> str:
    """The chosen column, one with a usual name, or the only other that it could be."""
    if name := table.find(chosen, names):
        return name
    likely = [name for name in others if role == "label" and role in name.casefold()] or others
    if len(likely) == 1:
        return likely[0]
    raise table.error(
        f"cannot tell which of {table.listing(others or None)} is the {role} column: "
        f"call it {role!r} in a header row, or name it with --{role}-column"
    )


def _read_seconds(table: Table, name: str | None) -> list[float | None]:
    if name is None:
        return [None] * len(table.rows)
    seconds = table.numbers(name)
    for index, value in enumerate(seconds):
        if value < 0 or value == math.inf:
            raise table.error(f"{name!r} is {value:g}: give the seconds taken, or none", index)
    return [value if value > 0 else None for value in seconds]


def _timestamp(text: str | None) -> float | None:
    """ISO 8601, or MTurk's "Tue Feb 19 12:12:05 PST 2019". Other spellings are ambiguous."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime) if text else ():
        try:
            moment = parse(text or "")
        except ValueError:
            continue
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
