"""Labels from a file or a source: matched to items, checked, and recorded only if new."""

from __future__ import annotations

import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from farsighted import exchange
from farsighted.errors import InputError
from farsighted.project.consensus import (
    LABELLING,
    ClassKeys,
    Logged,
    as_merged,
    ballot,
    decide,
    standing,
)
from farsighted.project.labels.classes import ClassNames, some_of
from farsighted.project.labels.matching import Ids, match_rows, refuse_misplaced
from farsighted.project.labels.recording import record
from farsighted.project.labels.spelling import as_meant
from farsighted.project.records import Action, Answer, ImportReport, LabelNames
from farsighted.project.store import Store

if TYPE_CHECKING:
    from farsighted.exchange import LabelRow

_FROM_SOURCE, _FROM_SHEET = "source:", "sheet:"
_Outcome = Literal["new", "unchanged", "outdated"]


class Sheet(NamedTuple):
    """Rows of labels. ``place`` tells one file, as it is edited, from copies of it."""

    name: str
    place: str
    rows: Sequence[LabelRow]


@dataclass(frozen=True)
class ImportOptions:
    """The options of ``farsighted import`` that are not about reading the file."""

    annotator: str = ""
    review: bool = False
    skip_unknown: bool = False
    accept_predictions: bool = False
    ids: Ids | None = None


class _Said(NamedTuple):
    row: LabelRow
    item: int
    annotator: str
    action: Action
    classes: ClassKeys


def import_sheet(store: Store, sheet: Sheet, options: ImportOptions) -> ImportReport:
    if not sheet.rows:
        raise InputError(f"{sheet.name} holds no labels: fill in its label column")
    if options.ids not in (None, "now", "earlier"):
        raise InputError(f"ids must be 'now' or 'earlier', not {options.ids!r}")
    try:
        with store.transaction():
            sheet = sheet._replace(rows=as_meant(store, sheet.rows))
            return _Import(store, sheet, options).run()
    except InputError as error:
        raise InputError(f"nothing was imported from {sheet.name}: {error}") from error


def first_unimported(store: Store, file: Path) -> str | None:
    """The place of a label that someone wrote in this file and that the log lacks, if any."""
    try:
        rows = exchange.read_labels(
            file, multilabel=store.multilabel, encoding=store.setting("encoding")
        )
    except InputError as error:
        # One of our sheets that no longer reads has been saved by someone.
        with file.open("rb") as opened:
            is_ours = store.key_prefix.encode() in opened.read(1 << 16).replace(b"\0", b"")
        return str(error) if is_ours and _has_label_column(file) else None
    if any(row.from_model and not row.check for row in rows):  # Format 1's predictions.
        return None
    try:
        rows = [row for row in as_meant(store, rows) if not (row.skipped or _is_as_written(row))]
        keys, _ = match_rows(store, rows, None, "now")
    except InputError as error:
        return str(error)
    histories, classes = store.answers.histories({key for key in keys if key}), ClassNames(store)
    for row, key in zip(rows, keys, strict=True):
        who = row.annotator and store.annotators.spelling(row.annotator)
        own = (old for old in histories[key or 0] if who in (None, old.annotator))
        if not any(_says(old, row.labels, classes) for old in own):
            return row.place
    return None


def _has_label_column(file: Path) -> bool:
    with file.open("rb") as opened:
        return b"label" in opened.readline(1 << 16).replace(b"\0", b"")


def take_source_labels(store: Store, labels: Mapping[int, LabelNames]) -> int:
    """Record the labels that a source carries, where they differ from what it last carried.

    So adding a source again never undoes a correction made since, nor revives a deleted class.
    """
    with store.transaction():
        histories, classes = store.answers.histories(labels), ClassNames(store)
        removed, answers = store.items.removed_among(labels), []
        for key, names in labels.items():
            earlier = [one for one in histories[key] if (one.token or "").startswith(_FROM_SOURCE)]
            # The token records the names as the source wrote them, whatever becomes of the classes.
            check = exchange.label_check(names)
            last = earlier[-1] if earlier else None
            if key in removed or (
                last and ((last.token or "").endswith(check) or _says(last, names, classes))
            ):
                continue
            token = f"{_FROM_SOURCE}{key}:{len(earlier)}:{check}"
            answers.append(Answer(store.key_of(key), names, token=token))
        return record(store, answers, free=True)


def gave_since(history: Sequence[Logged], names: LabelNames, moment: float) -> bool:
    """Whether a source has given an item these labels since that moment."""
    check = exchange.label_check(names)
    tokens = (one.token or "" for one in history if one.made_at >= moment)
    return any(token.startswith(_FROM_SOURCE) and token.endswith(check) for token in tokens)


def _says(answer: Logged, names: LabelNames, classes: ClassNames) -> bool:
    """Whether a logged answer gave these labels, by their names then or now."""
    if answer.action not in LABELLING:
        return False
    merged = set(as_merged(answer.classes, classes.successors))
    return set(names) == set(classes.decode(answer.classes)) or merged == set(
        map(classes.find, names)
    )


class _Import:
    """One import, inside its transaction."""

    def __init__(self, store: Store, sheet: Sheet, options: ImportOptions) -> None:
        self._store, self._rows, self._options = store, sheet.rows, options
        self._classes, self._multilabel = ClassNames(store), store.multilabel
        self._is_file = bool(sheet.place)
        self._origin = f"{_FROM_SHEET}{xxh3_64_hexdigest(ascii(sheet.place).encode())}:"

    def run(self) -> ImportReport:
        store, rows = self._store, self._taken_rows()
        known, unknown = self._match(rows)
        self._refuse_faults(known, unknown)
        removed = store.items.removed_among(key for _, key in known)
        known = [(row, key) for row, key in known if key not in removed]
        items = {key for _, key in known}
        histories = store.answers.histories(items)
        # Left out before classes are made, so that an old sheet does not revive a deleted one.
        fresh = [
            (kept, key)
            for row, key in known
            if (kept := self._without_deleted(row, histories[key]))
        ]
        made = self._classes.add((name, row.place) for row, _ in fresh for name in row.labels)
        outcomes = [
            (said, self._outcome(said, histories[said.item])) for said in self._statements(fresh)
        ]
        news = [said for said, outcome in outcomes if outcome == "new"]
        undos = [undo for said in news for undo in self._unnamed(said, histories[said.item])]
        recorded = record(store, undos + list(map(self._answer, news))) - len(undos)
        after = store.answers.consensus_of(items)
        latest = {(said.item, said.annotator): said for said in news if said.action != "skip"}
        outdated = Counter(outcome for _, outcome in outcomes)["outdated"] + len(known) - len(fresh)
        return ImportReport(
            recorded,
            len(rows) - len(unknown) - recorded - outdated,
            len(unknown),
            sum(agreed.tied for agreed in after.values()),
            sum(after[one.item].classes not in (None, one.classes) for one in latest.values()),
            outdated,
            len(self._rows) - len(rows),
            tuple(made),
        )

    def _taken_rows(self) -> Sequence[LabelRow]:
        """All but the model's own labels."""
        if self._options.accept_predictions:
            return self._rows
        if blind := next((row for row in self._rows if row.from_model and not row.check), None):
            raise InputError(
                f"{blind.place} holds a prediction, and without its check column there is no "
                "telling which rows someone changed: keep only those rows and remove the "
                "confidence column, or pass --accept-predictions"
            )
        return [row for row in self._rows if not (row.from_model and _is_as_written(row))]

    def _match(self, rows: Sequence[LabelRow]) -> tuple[list[tuple[LabelRow, int]], list[LabelRow]]:
        store = self._store
        refuse_misplaced(store, rows, self._options.ids)
        # Keys count, as a sheet that has them says nothing of when its ids were written.
        content = [(row.key, row.id, row.labels) for row in rows]
        checksum = xxh3_128_hexdigest(ascii(content).encode())
        as_of = store.answers.first_imported(checksum)
        if as_of is None and all(row.in_batch and not (row.key or row.check) for row in rows):
            as_of = store.setting("keys_since")  # Only format 1 wrote batches without keys.
        keys, as_of = match_rows(store, rows, as_of, self._options.ids)
        store.answers.note_import(checksum, as_of)
        pairs = list(zip(rows, keys, strict=True))
        return [(row, key) for row, key in pairs if key], [row for row, key in pairs if not key]

    def _refuse_faults(self, known: list[tuple[LabelRow, int]], unknown: list[LabelRow]) -> None:
        faults = []
        if unknown and not (self._options.skip_unknown and known):
            listed = some_of([f"{row.id!r} ({row.place})" for row in unknown])
            faults.append(
                f"the project has no item {listed}: "
                "correct those ids, add their source, or pass --skip-unknown"
            )
        try:
            self._classes.new_among((name, row.place) for row, _ in known for name in row.labels)
        except InputError as error:
            faults.append(str(error))
        if faults:
            raise InputError("; ".join(faults))

    def _without_deleted(self, row: LabelRow, history: Sequence[Logged]) -> LabelRow | None:
        """The row less the deleted classes that its item had; None if it only repeats an answer."""
        classes = self._classes
        if not history or all(map(classes.find, row.labels)):
            return row
        earlier = [set(classes.decode(old.classes)) for old in history]
        kept = [n for n in row.labels if classes.find(n) or not any(n in old for old in earlier)]
        if set(row.labels) in earlier or not (kept or self._multilabel):
            return None
        return row._replace(labels=tuple(kept))

    def _statements(self, rows: Sequence[tuple[LabelRow, int]]) -> list[_Said]:
        """One for each person, item and time."""
        person, encode = cache(self._store.annotators.register), cache(self._classes.encode)
        labelling: Action = "review" if self._options.review else "label"
        said: dict[tuple, _Said] = {}
        for row, item in rows:
            who = person(row.annotator or self._options.annotator)
            new = _Said(row, item, who, "skip" if row.skipped else labelling, encode(row.labels))
            self._refuse_conflict(said.setdefault((item, who, new.action, row.made_at), new), new)
        for one in said.values():  # A row without a time is neither before nor after another.
            self._refuse_conflict(said.get((one.item, one.annotator, one.action, None), one), one)
        return list(said.values())

    def _refuse_conflict(self, first: _Said, second: _Said) -> None:
        if first.classes != second.classes:
            remedy = "put them in one cell" if self._multilabel else "keep one of them"
            raise InputError(
                f"{first.row.place} and {second.row.place} give {second.row.id!r} different labels "
                f"from one person: {remedy}, or say who gave each in an annotator column"
            )

    def _outcome(self, said: _Said, history: Sequence[Logged]) -> _Outcome:
        if not history:
            return "new"
        successors = self._classes.successors

        def is_same(old: Logged | None) -> bool:
            return old is not None and as_merged(old.classes, successors) == said.classes

        if said.row.made_at is not None:  # A time puts an answer in its place.
            token, moment = self._token(said), (said.annotator, said.action, said.row.made_at)
            is_repeat = any(
                old.token == token
                or ((old.annotator, old.action, old.made_at) == moment and is_same(old))
                for old in history
            )
            return "unchanged" if is_repeat else "new"
        if said.action == "skip":
            own = [old.action for old in standing(history) if old.annotator == said.annotator]
            return "unchanged" if "skip" in own or "unsure" in own else "new"
        cast = ballot(history, self._multilabel, successors)
        now = cast.review if said.action == "review" else cast.labels.get(said.annotator)
        if is_same(now):
            return "unchanged"
        agreed = decide(history, self._multilabel, successors).classes
        if _is_as_written(said.row) and not said.row.from_model:  # An export, come back untouched.
            if agreed == said.classes:
                return "unchanged"  # Not even as a review: nobody need have looked at it.
            if any(is_same(old) for old in history if old.action in LABELLING):
                return "outdated"
        # A batch has its own check, so an item that was asked for again starts afresh.
        imported = [
            old
            for old in history
            if (old.annotator, old.action) == (said.annotator, said.action)
            and _is_imported(old)
            and (old.token or "").endswith(said.row.check or "")
        ]
        from_here = [old for old in imported if self._is_from_here(old, said.row)]
        if from_here:
            return "outdated" if is_same(from_here[-1]) else "new"
        if said.action == "review" and said.row.check is None:
            return "new"  # A review written afresh is the way back to any earlier label.
        # Whoever changed a row that showed the present label knew of that label.
        saw_present = said.row.check == exchange.label_check(self._classes.as_now(agreed) or ())
        return "outdated" if any(map(is_same, imported)) and not saw_present else "new"

    def _unnamed(self, said: _Said, history: Sequence[Logged]) -> list[Answer]:
        """Undos of this same row, where it was imported before without its annotator's name."""
        if not (history and self._options.annotator):
            return []

        def is_this_row(old: Logged) -> bool:
            if (moment := said.row.made_at) is None:
                return self._is_file and not old.annotator and self._is_from_here(old, said.row)
            # Label Studio numbers its users. A bare date would not tell two people apart.
            is_unnamed = not old.annotator or old.annotator.isdecimal()
            return is_unnamed and old.made_at == moment and moment % 60 != 0

        key = self._store.key_of(said.item)
        return [
            Answer(key, annotator=old.annotator, action="undo", undoes=old.token)
            for old in standing(history)
            if old.annotator != said.annotator
            and (old.action, old.classes) == (said.action, said.classes)
            and is_this_row(old)
        ]

    def _is_from_here(self, old: Logged, row: LabelRow) -> bool:
        token = old.token or ""
        return token.startswith(self._origin) and token.endswith(row.check or "")

    def _token(self, said: _Said) -> str:
        if said.row.made_at is None:
            return f"{self._origin}{uuid.uuid4().hex[:16]}:{said.row.check or ''}"
        labels = tuple(sorted(said.row.labels))
        who = said.row.annotator or self._options.annotator
        identity = ascii((said.item, who, said.action, labels, said.row.made_at))
        return xxh3_128_hexdigest(identity.encode())

    def _answer(self, said: _Said) -> Answer:
        return Answer(
            self._store.key_of(said.item),
            self._classes.decode(said.classes),
            said.annotator,
            said.row.seconds,
            self._token(said),
            said.action,
            said.row.made_at,
        )


def _is_as_written(row: LabelRow) -> bool:
    return row.check is not None and row.check == exchange.label_check(row.labels)


def _is_imported(answer: Logged) -> bool:
    """Whether it may have come from a file. Timed rows, like format 1's, have a bare checksum."""
    token = answer.token or ""
    return token.startswith(_FROM_SHEET) or (len(token) == 32 and token.isalnum())
