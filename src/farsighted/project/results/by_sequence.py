"""One row for each sequence, from the predictions for its frames."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from farsighted.errors import InputError
from farsighted.exchange import metadata_columns
from farsighted.project.results.table import Table
from farsighted.project.schema import Schema
from farsighted.project.store.metadata import CAPTURED_AT, FOLDER


def wants_sequences(by: str | None, probabilities: bool, schema: Schema) -> bool:
    """Check the options of ``predict``, and say whether its rows are sequences."""
    if by not in (None, "item", "sequence"):
        raise InputError(f"by must be 'item' or 'sequence', not {by!r}")
    if by == "sequence" and probabilities:
        raise InputError("probabilities are given for items, not sequences: leave one out")
    if by == "sequence" and not schema.has_sequences:
        raise InputError(
            "there are no sequences: add the source with --sequence-gap or --sequence-column"
        )
    return by == "sequence"


def sequence_table(
    names: Iterable[str],
    labels: Sequence[Any],
    confidence: Sequence[float],
    metadata: Mapping[str, Sequence[Any]],
    check_destination: Callable[[Path], None],
) -> Table:
    """The columns given have one entry for each frame.

    Metadata is carried over where the frames of every sequence agree on it.
    """
    frames_of = defaultdict(list)
    for frame, name in enumerate(names):
        frames_of[name].append(frame)
    groups = list(frames_of.values())
    chosen = [_label([(labels[f], confidence[f]) for f in frames]) for frames in groups]
    found = {
        name: [{values[f] for f in frames} - {None} for frames in groups]
        for name, values in metadata.items()
    }
    nothing: list[set] = [set()] * len(groups)
    folders, times = found.pop(FOLDER, nothing), found.pop(CAPTURED_AT, nothing)
    columns = {
        "id": list(frames_of),
        "folder": [min(each, default=None) for each in folders],
        "start": [min(each, default=None) for each in times],
        "end": [max(each, default=None) for each in times],
        "frames": list(map(len, groups)),
        "label": [label for label, _ in chosen],
        "confidence": [chance for _, chance in chosen],
        "labelled_by": ["person" if chance == 1 else "model" for _, chance in chosen],
        "other_labels": [
            "; ".join(sorted(_names(labels[f] for f in frames) - _names([label]))) or None
            for frames, (label, _) in zip(groups, chosen, strict=True)
        ],
    }
    shared = {
        name: [next(iter(each), None) for each in values]
        for name, values in found.items()
        if all(len(each) < 2 for each in values)
    }
    return Table(columns | metadata_columns(shared, columns), _no_media, check_destination)


def _no_media() -> list:
    raise InputError("a sequence has no one file to put in a folder: write a table")


def _label(frames: list[tuple[Any, float]]) -> tuple[Any, float]:
    """People's labels if they gave any, else the frames' vote, weighted by confidence.

    With several labels on an item, the sequence has every class that one of those frames has.
    """
    given = [frame for frame in frames if frame[1] == 1]
    counted = given or frames
    if isinstance(frames[0][0], tuple):
        classes = tuple(dict.fromkeys(name for label, _ in counted for name in label))
        return classes, min(chance for _, chance in counted)
    votes: defaultdict[str, float] = defaultdict(float)
    for label, chance in frames:
        votes[label] += chance
    if given:
        tally = Counter(label for label, _ in given)
        return max(tally, key=lambda label: (tally[label], votes[label])), 1.0
    label = max(votes, key=votes.__getitem__)
    return label, round(votes[label] / len(frames), 4)


def _names(labels: Iterable[Any]) -> set[str]:
    return {name for label in labels for name in (label if isinstance(label, tuple) else [label])}
