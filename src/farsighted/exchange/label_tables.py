"""Tables of labels (plain ones, and those of MTurk, Turkle and Label Studio) and of classes."""

import json
import logging
import math
import os
import re
from collections.abc import Mapping, Sequence
from datetime import UTC
from pathlib import Path
from typing import Any

from farsighted.errors import InputError
from farsighted.exchange import label_studio_exports as label_studio
from farsighted.exchange import reading as usual
from farsighted.exchange.cells import as_text, name_key
from farsighted.exchange.item_columns import INDEX
from farsighted.exchange.notation import numeral
from farsighted.exchange.raw_table import RawTable, check_bytes, is_text
from farsighted.exchange.reading import LabelReading, Reading
from farsighted.exchange.records import CHECK, KEY, LabelRow, label_check, listed
from farsighted.exchange.table_reading import as_utf8, explained, read_table

_log = logging.getLogger(__name__)

_ITEM_COLUMNS = (*usual.IDS, *usual.PATHS, *usual.URLS)
_PREFIXES = ("", "Input.", "data.")  # What other tools put before the columns of our sheets.
_WHOLE = re.compile(r"\d+\.0")
_TRUE = frozenset({"true", "yes", "1"})
_CLASS_NAMES = ("name", "class", "class_name", "label", "category")
_DESCRIPTIONS = ("description", "definition")


def read_labels(
    source: Any, *, multilabel: bool = False, annotator: str = "", **options: Any
) -> list[LabelRow]:
    """Read the answers in a file or a data frame, oldest first, with `LabelReading`'s options.

    ``annotator`` takes the place of Label Studio's number for its user.
    """
    asked = LabelReading.of(options)
    where = _conditions(asked.where)
    words = [*where, *_ITEM_COLUMNS, *usual.KEYS, *usual.LABELS, *usual.SECONDS, *usual.ANNOTATORS]
    table = read_table(source, asked, words)
    if label_studio.is_full_export(table):
        table = label_studio.flatten(table)
    if table.named("frames") and table.named("other_labels"):
        raise table.error(
            "its rows are sequences, and labels belong to items: "
            "make corrections in the output of 'predict' without --by"
        )
    _filter(table, where)
    keys, checks = _ours(table, usual.KEYS, KEY), _ours(table, ["check"], CHECK)
    id_name, labels = _read_answers(table, asked, multilabel, any(keys), set(checks))
    skips = [_folded(cell) in _TRUE for cell in table.texts(table.find(None, usual.SKIPS))]
    # A column of numbers with a blank in it comes back from pandas as 1.0, 2.0.
    people = table.texts(table.find(asked.annotator_column, usual.ANNOTATORS))
    annotators = [who and (who[:-2] if _WHOLE.fullmatch(who) else who) for who in people]
    from_model = _predicted(table, checks, labels, annotators)
    in_batch = _is_present(table, "cost") and _is_present(table, "suggestion")
    if label_studio.is_flat_export(table):
        in_batch |= _is_present(table, "farsighted_id")
        if annotator and not asked.annotator_column:
            annotators = label_studio.name_annotators(annotators, annotator)
        elif set(filter(None, annotators)) == {"1"}:
            _log.info("Label Studio calls its first user 1: tell people apart with --annotator.")
    answered = [at for at, label in enumerate(labels) if label is not None or skips[at]]
    table.keep(answered)
    seconds = _read_seconds(table, table.find(asked.seconds_column, usual.SECONDS))
    times = _read_times(table, table.find(None, usual.TIMES))
    rows = []
    for index, (at, id) in enumerate(zip(answered, table.texts(id_name), strict=True)):
        if not (id := id or keys[at]):
            raise table.error(
                f"{id_name or 'key'!r} is blank: fill it in, or remove the row", index
            )
        answer = () if skips[at] else labels[at] or ()
        facts = seconds[index], annotators[at], skips[at], times[index]
        origin = keys[at], checks[at], from_model[at], in_batch
        rows.append(LabelRow(table.place(index), id, answer, *facts, *origin))
    if None not in times:
        rows.sort(key=lambda row: row.made_at or 0)
    return rows


def _folded(text: str | None) -> str:
    return (text or "").strip().casefold()


def _conditions(where: Mapping[str, Any] | list[str] | None) -> dict[str, set[str]]:
    """The values allowed in each column."""
    if not isinstance(where, Mapping) and any("=" not in each for each in where or ()):
        raise InputError("write --where as COLUMN=VALUE")
    pairs = where.items() if isinstance(where, Mapping) else (e.split("=", 1) for e in where or ())
    allowed: dict[str, set[str]] = {}
    for name, value in pairs:
        allowed.setdefault(name, set()).add(_folded(as_text(value)))
    return allowed


def _filter(table: RawTable, where: dict[str, set[str]]) -> None:
    filtered = {table.find(chosen): values for chosen, values in where.items()}
    for name, wanted in filtered.items():
        cells = table.texts(name)
        kept = [at for at, cell in enumerate(cells) if _folded(cell) in wanted]
        if cells and not kept:
            present = listed(sorted(set(filter(None, cells))))
            raise table.error(f"no row has {name}={min(wanted)}: choose from {present}")
        table.keep(kept)
    status = table.find(None, ["AssignmentStatus"])
    if status and status not in filtered:
        # Requesters reject work by filling in the Reject column, before MTurk changes its status.
        marks = table.texts(table.find(None, ["Reject"]))
        states = map(_folded, table.texts(status))
        table.keep([at for at, state in enumerate(states) if state != "rejected" and not marks[at]])


def _is_present(table: RawTable, name: str) -> bool:
    return any(table.named(prefix + name) for prefix in _PREFIXES)


def _ours(table: RawTable, names: Sequence[str], form: re.Pattern[str]) -> list[str | None]:
    """The cells that farsighted wrote under these names. A user's own have another form."""
    found: list[str | None] = [None] * len(table.rows)
    for at in (at for name in names for prefix in _PREFIXES for at in table.named(prefix + name)):
        column = table.columns[at]
        for index, cell in enumerate(column if isinstance(column, list) else column.to_pylist()):
            if type(cell) is str and not found[index] and form.fullmatch(text := _folded(cell)):
                found[index] = text
    return found


def _predicted(
    table: RawTable,
    checks: list[str | None],
    labels: list[tuple[str, ...] | None],
    annotators: list[str | None],
) -> list[bool]:
    """Which rows came from `predict` with the model's label."""
    origins = list(map(_folded, table.texts(_find_ours(table, "labelled_by"))))
    name = _find_ours(table, "confidence")
    if {"model", "person"}.intersection(origins) or _is_present(table, "suggestion"):
        return [origin == "model" for origin in origins]
    has_checks = any(checks)
    if name is None:
        # With its telling columns gone, a label that nobody changed may well be the model's.
        is_bare = has_checks and not any(map(table.named, ("votes", *usual.ANNOTATORS)))
        written = zip(checks, labels, strict=True)
        return [is_bare and check == label_check(names or ()) for check, names in written]
    sure = table.convert(name, _share)
    # Format 1 wrote only a confidence, to four decimals. People give theirs to one or two.
    is_fine = any(abs(each - round(each, 2)) > 1e-6 for each in sure if 0 < each < 1)
    pairs = zip(sure, annotators, strict=True)
    return [each < 1 and (has_checks or (is_fine and not who)) for each, who in pairs]


def _share(cell: Any) -> float:
    found = numeral(str(cell))
    return found.value(found.open_mark) if found else math.nan


def _find_ours(table: RawTable, name: str) -> str | None:
    """A column of `predict`, unless another tool has since asked people about each row."""
    return None if label_studio.is_flat_export(table) else table.find(None, [name])


def _read_answers(
    table: RawTable, asked: LabelReading, multilabel: bool, has_keys: bool, checks: set[str | None]
) -> tuple[str | None, list[tuple[str, ...] | None]]:
    """The column of ids, which a table with keys need not have, and the labels."""
    is_export = label_studio.is_flat_export(table)
    inputs = [name for name in table.names if name.casefold().startswith("input.")]
    names = (*(f"Input.{name}" for name in _ITEM_COLUMNS), *_ITEM_COLUMNS)
    if INDEX in table.names and is_text(table.column(INDEX)):
        names += (INDEX,)
    ids = table.find(asked.id_column, label_studio.ITEM_COLUMNS if is_export else names)
    ids = ids or (None if has_keys else _only(table, "id", inputs))
    if is_export:
        name = table.find(asked.label_column, label_studio.LABEL_COLUMNS)
        name = name or _only(table, "label", label_studio.unknown_columns(table, ids))
        return ids, label_studio.read_choices(table, name, multilabel)
    answers = [name for name in table.names if name.casefold().startswith("answer.")]
    names = (*(f"Answer.{name}" for name in usual.LABELS), *usual.LABELS)
    name = table.find(asked.label_column, names) or _only(table, "label", answers)
    return ids, table.labels(name, multilabel, checks=checks)


def _only(table: RawTable, role: str, others: list[str]) -> str:
    """The one column that could have this role."""
    likely = [name for name in others if role == "label" and role in name.casefold()] or others
    if len(likely) == 1:
        return likely[0]
    raise table.error(
        f"cannot tell which of {listed(others or table.names, 40)} is the {role} column: "
        f"call it {role!r} in a header row, or name it with --{role}-column"
    )


def _read_seconds(table: RawTable, name: str | None) -> list[float | None]:
    if name is None:
        return [None] * len(table.rows)
    seconds = table.numbers(name).tolist()
    for index, value in enumerate(seconds):
        if value < 0 or value == math.inf:
            raise table.error(f"{name!r} is {value:g}: give the seconds taken, or none", index)
    return [value if value > 0 else None for value in seconds]


def _read_times(table: RawTable, name: str | None) -> list[float | None]:
    moments = table.moments(name) if name else [None] * len(table.rows)
    return [
        each.replace(tzinfo=each.tzinfo or UTC).timestamp() if each else None for each in moments
    ]


def read_classes(
    path: str | os.PathLike[str], encoding: str | None = None
) -> dict[str, str | None]:
    """Read classes and their descriptions from lines of names, a table, or JSON."""
    source, suffix = os.fspath(path), Path(path).suffix.lower()
    asked = Reading.of({"encoding": encoding})
    pairs: list[tuple[Any, Any]] | None = None
    if suffix not in (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"):
        with explained(source, "give a file with a name on each line, or a table"):
            check_bytes(source, Path(source).stat().st_size)
            text = as_utf8(source, Path(source).read_bytes(), encoding).decode()
            pairs = _plain_classes(text, suffix == ".json")
    if pairs is None:
        pairs = _class_table(read_table(source, asked, _CLASS_NAMES + _DESCRIPTIONS))
    classes: dict[str, str | None] = {}
    for name, description in pairs:
        name, description = (name or "").strip(), (description or "").strip() or None
        if description and (not name or classes.get(name) not in (None, description)):
            problem = f"describes {name!r} twice: keep one" if name else "has a row with no name"
            raise InputError(f"{source} {problem}")
        if name:
            classes[name] = description or classes.get(name)
    if not classes:
        raise InputError(f"{source} names no classes: write one on each line")
    return classes


def _plain_classes(text: str, is_json: bool) -> list[tuple[Any, Any]] | None:
    """None where the text is a table."""
    if is_json:
        value = json.loads(text)
        if isinstance(value, list):
            return None if dict in map(type, value) else [(as_text(each), None) for each in value]
        is_numbered = all(key.isdecimal() for key in value)  # A model's id2label.
        return [(as_text(v), None) if is_numbered else (k, as_text(v)) for k, v in value.items()]
    lines = text.strip().splitlines()
    header = set(map(name_key, re.split(r"[,;\t|]", lines[0]))) if lines else set()
    return (
        None
        if header.intersection(_DESCRIPTIONS) and len(header) > 1
        else [(each, None) for each in lines]
    )


def _class_table(table: RawTable) -> list[tuple[Any, Any]]:
    described = table.find(None, _DESCRIPTIONS)
    others = [name for name in table.names if name and name != described]
    name = table.find(None, _CLASS_NAMES)
    if name is None and len(others) != 1:
        raise table.error("give the table a header row of name,description")
    pairs = list(zip(table.texts(name or others[0]), table.texts(described), strict=True))
    # One column under no usual heading has no header.
    return pairs if name or described or not table.is_sheet else [(others[0], None), *pairs]
