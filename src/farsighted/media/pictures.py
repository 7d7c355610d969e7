"""The pictures that stand for an image or a video."""

import io
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from farsighted.errors import UnreadableError
from farsighted.media.files import open_file
from farsighted.media.images import decode_image
from farsighted.media.kinds import Media, kind_of_content
from farsighted.media.videos import Video, open_video

if TYPE_CHECKING:
    from PIL import Image


class Sample(NamedTuple):
    """One picture for an image, or several for a video, with the seconds that it plays for."""

    pictures: list["Image.Image"]
    seconds: float


def sample_pictures(
    file: BinaryIO, media: Media, size: int, times: Callable[[Video, float, float], list[float]]
) -> Sample:
    """Decode an item at about ``size`` pixels a side. Its content outranks its extension.

    ``times(video, start, seconds)`` chooses a video's frames.
    """
    if (kind_of_content(file) or media.kind) != "video":
        return Sample([decode_image(file, size)], 0.0)
    with open_video(file) as video:
        start = media.start or 0.0
        seconds = min(video.length, media.end or video.length) - start
        if seconds <= 0:
            raise UnreadableError(f"ends at {video.length:.1f}s, before this segment starts")
        return Sample(video.frames(times(video, start, seconds), size), seconds)


def thumbnail(media: Media, size: int) -> bytes:
    """An upright JPEG, at most ``size`` pixels a side, of an image or a video's middle frame."""
    if media.kind == "text" or media.path is None:
        raise UnreadableError("a text has no picture")
    with open_file(media.path) as file:
        picture = sample_pictures(file, media, size, _middle).pictures[0]
    picture.thumbnail((size, size))
    picture.info.clear()  # The source's comments and camera notes stay behind.
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=88)
    return encoded.getvalue()


def _middle(video: Video, start: float, seconds: float) -> list[float]:
    return [start + seconds / 2]
