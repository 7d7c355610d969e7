"""Copying an item out of its source, which for a segment of a video means cutting it."""

import shutil
from fractions import Fraction
from pathlib import Path
from typing import Any

from farsighted.errors import InputError, UnreadableError
from farsighted.media.files import open_file
from farsighted.media.videos import Video, open_video

_TICKS_A_SECOND = 90_000


def copy_media(path: str, target: Path, start: float | None, end: float | None) -> None:
    """Copy a file from disk or S3, or save a segment of it as a silent H.264 MP4."""
    try:
        with open_file(path) as source, target.open("xb") as copy:
            if start is None:
                shutil.copyfileobj(source, copy)
                return
            with open_video(source) as video:
                _encode(video, start, end or video.length, copy)
    except UnreadableError as error:
        raise InputError(f"cannot copy {path} ({error}): check the file and the room") from error


def _encode(video: Video, start: float, end: float, file: Any) -> None:
    import av

    with av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", video.rate, {"crf": "18", "preset": "veryfast"})
        stream.codec_context.time_base = tick = Fraction(1, _TICKS_A_SECOND)
        for number, (time, picture) in enumerate(video.play(start, end)):
            if number == 0:  # H.264 needs even sides.
                stream.width, stream.height = (side + side % 2 for side in picture.size)
            frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base = round((time - start) / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
