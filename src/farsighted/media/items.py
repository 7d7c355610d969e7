"""An item's source, and what decoding it gives."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Kind = Literal["image", "video", "text"]
Modality = Literal["pixels", "text"]

GLANCE_SECONDS = 3.0  # The starting estimate of the time to label the shortest item.


@dataclass(frozen=True, slots=True)
class Media:
    """One thing to label: a file (an absolute path or an ``s3://`` URL) or a text.

    ``start`` and ``end`` cut a segment, in seconds, out of a video.
    """

    kind: Kind
    path: str | None = None
    text: str | None = None
    start: float | None = None
    end: float | None = None


class Decoded(NamedTuple):
    """An item as every model of its modality takes it."""

    content: Any  # A string, or a list of pictures.
    cost: float  # Seconds.
    fingerprint: bytes
