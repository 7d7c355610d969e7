"""What goes out to other tools, and what comes back."""

from collections.abc import Iterable
from typing import NamedTuple

from xxhash import xxh32_hexdigest


class Entry(NamedTuple):
    """An item to export: a file or a text. ``start`` and ``end`` mark a segment of a video."""

    id: str
    labels: tuple[str, ...] = ()
    path: str | None = None
    text: str | None = None
    start: float | None = None
    end: float | None = None


class LabelRow(NamedTuple):
    """One answer about one item. No labels and no skip means "none of them"."""

    place: str  # Where the file has it, such as "row 7".
    id: str
    labels: tuple[str, ...]
    seconds: float | None = None
    annotator: str | None = None
    skipped: bool = False
    made_at: float | None = None  # Seconds since 1970, in UTC.
    key: str | None = None  # The item's key, which outranks its id.
    check: str | None = None  # `label_check` of the labels as farsighted wrote them.
    from_model: bool = False  # Whether farsighted wrote a prediction in this row.
    in_batch: bool = False  # Whether the file has the columns of a batch from `select`.


def label_check(labels: Iterable[str]) -> str:
    """Written beside a label, so that an import can tell whether someone changed it."""
    return "c" + xxh32_hexdigest(ascii(sorted(labels)).encode())
