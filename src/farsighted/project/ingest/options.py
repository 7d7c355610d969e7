"""What a user can ask of one `add`."""

from dataclasses import dataclass, field
from typing import Any

from farsighted.exchange.reading import ItemReading, option


@dataclass(frozen=True)
class SourceReading(ItemReading):
    """How a folder or a table is read. A source remembers what it was given."""

    kind: str | None = option("KIND", "Take only image, video or text files.")
    clip: str | None = option("TIME", "Make each stretch of a video an item, as in 10s; or none.")


@dataclass(frozen=True)
class AddOptions:
    """``label_level`` is that of the folders that are classes, from 1, or 0 if none are."""

    reading: dict[str, Any] = field(default_factory=dict)
    models: tuple[str, ...] = ()
    label_level: int = 0
    multilabel: bool | None = None
    cost_unit: str | None = None
    keep_labels: bool = False
    sequence_gap: float | None = None
    embed_all: bool = False
