"""What goes out to other tools, and what comes back."""

from typing import NamedTuple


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
