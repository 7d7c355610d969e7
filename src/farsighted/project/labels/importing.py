"""Labels from a file or a source: matched to items, checked, and recorded only if new."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xxhash import xxh3_128_hexdigest

from farsighted import exchange
from farsighted.errors import InputError
from farsighted.project.consensus import Logged, standing
from farsighted.project.labels.classes import ClassNames, canonical, check_names, some_of
from farsighted.project.labels.recording import record
from farsighted.project.records import Action, Answer, ImportReport, Labels
from farsighted.project.store import Store

if TYPE_CHECKING:
    from farsighted.exchange import LabelRow

_FROM_SOURCE = "source:"


def import_file(
    store: Store,
    file: Path,
    annotator: str,
    review: bool,
    skip_unknown: bool,
    reading: Mapping[str, Any],
) -> ImportReport:
    rows = exchange.read_labels(file, multilabel=store.multilabel, **reading)
    if not rows:
        raise InputError(f"{file.name} holds no labels: fill in its label column")
    keys = _match_ids(store, rows)
    known = [row for row in rows if row.id in keys]
    _refuse_faults(store, file, rows, known, keys, skip_unknown)
    saved_at = file.stat().st_mtime_ns
    with store.transaction():
        ids = store.items.ids_of(keys.values())
        said: dict[tuple, tuple[int, Answer]] = {}
        for row in known:
            key, who = keys[row.id], row.annotator or annotator
            action: Action = "skip" if row.skipped else "review" if review else "label"
            labels = tuple(sorted(map(canonical, row.labels)))
            # A row without a time is the same answer for as long as its file is not saved again.
            identity = ascii((key, who, action, labels, row.made_at or saved_at))
            token = xxh3_128_hexdigest(identity.encode())
            answer = Answer(ids[key], labels, who, row.seconds, token, action, row.made_at)
            said[key, who, action, row.made_at] = key, answer
        histories, classes = store.answers.histories(ids), ClassNames(store)
        news = [new for key, new in said.values() if _is_news(new, histories[key], classes)]
        recorded = record(store, news)
        disputed = sum(verdict.tied for verdict in store.answers.verdicts_of(ids).values())
    return ImportReport(recorded, len(known) - recorded, len(rows) - len(known), disputed)


def take_source_labels(store: Store, labels: Mapping[int, Labels]) -> int:
    """Record the labels that a source carries, where they differ from what it last carried.

    So adding a source again never undoes a correction made since.
    """
    with store.transaction():
        histories, classes = store.answers.histories(labels), ClassNames(store)
        ids, answers = store.items.ids_of(labels), []
        for key, names in labels.items():
            earlier = [one for one in histories[key] if (one.token or "").startswith(_FROM_SOURCE)]
            if not earlier or not _same_labels(earlier[-1], names, classes):
                answers.append(Answer(ids[key], names, token=f"{_FROM_SOURCE}{key}:{len(earlier)}"))
        return record(store, answers, free=True)


def _match_ids(store: Store, rows: Sequence[LabelRow]) -> dict[str, int]:
    keys = store.items.keys_of({row.id for row in rows})
    if strays := {row.id: row.place for row in reversed(rows) if row.id not in keys}:
        matcher, meant = exchange.IdMatcher(store.items.all_ids()), {}
        for stray, place in strays.items():
            try:
                if (id := matcher.match(stray)) is not None:
                    meant[stray] = id
            except InputError as error:
                raise InputError(f"nothing was imported: {place}: {error}") from error
        found = store.items.keys_of(meant.values())
        keys |= {stray: found[id] for stray, id in meant.items()}
    return keys


def _refuse_faults(
    store: Store,
    file: Path,
    rows: Sequence[LabelRow],
    known: Sequence[LabelRow],
    keys: Mapping[str, int],
    skip_unknown: bool,
) -> None:
    faults = []
    if len(known) < len(rows) and not (skip_unknown and known):
        unknown = [f"{row.id!r} ({row.place})" for row in rows if row.id not in keys]
        faults.append(
            f"the project has no item {some_of(unknown)}: "
            "correct those ids, add their source, or pass --skip-unknown"
        )
    try:
        uses = ((name, row.place) for row in known for name in row.labels)
        check_names(uses, store.answers.classes().values())
    except InputError as error:
        faults.append(str(error))
    if faults:
        raise InputError(f"nothing was imported from {file.name}: {'; '.join(faults)}")


def _is_news(answer: Answer, history: Sequence[Logged], classes: ClassNames) -> bool:
    """Whether it says anything other than this person's last word on the item."""
    if answer.made_at is not None:
        return True  # Its time puts it in its place, and its token stops a repeat.
    if answer.action == "review":
        last = standing(history)[-1:]
        return not (
            last and last[0].action == "review" and _same_labels(last[0], answer.labels, classes)
        )
    own = [
        earlier
        for earlier in standing(history)
        if earlier.annotator == answer.annotator
        and (earlier.action in ("label", "review")) == (answer.action == "label")
    ]
    return not own or not _same_labels(own[-1], answer.labels, classes)


def _same_labels(logged: Logged, labels: Labels, classes: ClassNames) -> bool:
    return set(classes.decode(logged.classes)) == set(map(canonical, labels))
