"""What goes out to other tools, and what comes back."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from xxhash import xxh32_hexdigest

from farsighted.errors import InputError

if TYPE_CHECKING:
    import numpy as np

KEY, CHECK = re.compile(r"k[0-9a-f]{6}_[0-9]+"), re.compile(r"c[0-9a-f]{8}")


class ExportItem(NamedTuple):
    """An item to export: a file or a text. ``start`` and ``end`` mark a segment of a video."""

    id: str
    labels: tuple[str, ...] = ()
    path: str | None = None
    text: str | None = None
    start: float | None = None
    end: float | None = None
    key: str | None = None


@dataclass(frozen=True)
class ItemColumns:
    """Which of a table's columns were read, and as what.

    ``vector`` names an embedding: a column of lists, or the prefix of the numbered ``features``.
    Features without it are measurements, which only their names identify. A ``width`` with neither
    stands for vectors whose columns are not known.
    """

    id: str | None = None
    path: str | None = None
    texts: tuple[str, ...] = ()
    vector: str | None = None
    features: tuple[str, ...] = ()
    width: int | None = None
    cost: str | None = None
    label: str | None = None
    sequence: str | None = None
    start: str | None = None
    end: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)  # "number", "date" or "text"
    unread: tuple[str, ...] = ()

    @property
    def has_vectors(self) -> bool:
        return self.vector is not None or bool(self.features or self.width)

    @property
    def has_items(self) -> bool:
        """False for a table that only adds columns to the items that its ids name."""
        return self.has_vectors or bool(self.path or self.texts)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        values: dict[str, Any] = {n: tuple(v) if type(v) is list else v for n, v in stored.items()}
        return cls(**values)

    def describe(self) -> str:
        """One line for the user."""
        roles = {
            "ids": [self.id and self.id.replace("__index_level_0__", "index")],
            "files": [self.path],
            "text": self.texts,
            "features" if self.vector is None else "vectors": self.features or [self.vector],
            "clips' limits": [self.start, self.end],
            "labels": [self.label],
            "costs": [self.cost],
            "sequences": [self.sequence],
            "metadata": [name for name in self.metadata if name != self.sequence],
        }
        parts = [f"{listed(names)} as {role}" for role, names in roles.items() if any(names)]
        unread = f" Left out {listed(self.unread)}." if self.unread else ""
        return f"Read {'; '.join(parts)}.{unread}"

    def missing_from(self, source: str) -> InputError:
        """The error for a table of new items that lacks these columns."""
        if self.features and self.vector is None:
            need = f"features {listed(self.features)}: rename its columns, or start a new project"
        elif self.has_vectors:
            need = "vectors: name their column with --vector-column"
        elif self.texts:
            need = f"text, as in {listed(self.texts)}: name its column with --text-column"
        else:
            need = "files: name their column with --path-column"
        return InputError(f"{source} lacks this project's {need}")


class ItemTable(NamedTuple):
    """A table of items, with None for what it lacks. ``rows`` holds the file's row numbers."""

    columns: ItemColumns
    rows: Sequence[int]
    ids: list[str] | None
    paths: list[str] | None
    files: list[bytes] | None  # Pictures that the table itself holds.
    texts: list[str] | None  # "" where blank
    vectors: "np.ndarray | None"
    segments: list[tuple[float, float] | None] | None
    costs: "np.ndarray | None"  # NaN where blank
    labels: list[tuple[str, ...] | None] | None
    sequences: list[str | None] | None
    metadata: dict[str, list[Any]]  # Numbers, text, and dates as ISO 8601 text.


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


def listed(names: Iterable[str | None], most: int = 12) -> str:
    """Column names for a message."""
    quoted = [repr(name[:40]) for name in names if name]
    if len(quoted) > most:
        return f"{', '.join(quoted[: most - 1])} and {len(quoted) - most + 1:,} more"
    return ", ".join(quoted)
