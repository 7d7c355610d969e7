"""Copying items out of their sources, and videos as upright H.264 MP4s that seek quickly."""

import heapq
import math
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from farsighted.errors import InputError, UnreadableError
from farsighted.media.files import open_file
from farsighted.media.videos import Video, open_video

_TICK = Fraction(1, 90_000)
_FRAMES_BETWEEN_KEYS = 30
_SAMPLE_RATE = 48_000


class Quality(NamedTuple):
    """``size`` caps the shorter side. The others are x264's settings."""

    size: float = math.inf
    crf: int = 18
    preset: str = "veryfast"


def copy_media(path: str, target: Path, start: float | None, end: float | None) -> None:
    """Copy a file from disk or S3, or save a segment of it as an MP4."""
    try:
        if start is not None:
            write_mp4(path, target, start, end)
            return
        with open_file(path) as source, target.open("xb") as copy:
            shutil.copyfileobj(source, copy)
    except UnreadableError as error:
        raise InputError(f"cannot copy {path} ({error}): check the file and the room") from error


def write_mp4(
    path: str | os.PathLike[str],
    target: Path,
    start: float | None = None,
    end: float | None = None,
    quality: Quality = Quality(),  # noqa: B008 (immutable)
    check: Callable[[int], None] = lambda written: None,
) -> None:
    """Convert from ``start`` to ``end`` seconds. ``check`` gets the bytes so far, and may raise."""
    import av

    with ExitStack() as stack:
        # The file is read twice over, once for each track.
        video, heard = (
            stack.enter_context(open_video(stack.enter_context(open_file(path)))) for _ in range(2)
        )
        start, seconds = video.span(start, end)
        end = start + seconds
        output = stack.enter_context(av.open(str(target), "w", "mp4", {"movflags": "+faststart"}))
        tracks = _pictures(video, output, start, end, quality), _sound(heard, output, start, end)
        written = 0
        for packet in heapq.merge(*tracks, key=lambda packet: packet.dts * packet.time_base):
            written += packet.size
            check(written)
            output.mux(packet)


def _pictures(
    video: Video, output: Any, start: float, end: float, quality: Quality
) -> Iterator[Any]:
    """Each frame keeps its own time, so that a variable frame rate plays at its true speed."""
    import av

    options = {"crf": quality.crf, "preset": quality.preset, "bf": 0, "g": _FRAMES_BETWEEN_KEYS}
    rate = min(video.track.rate, 120)
    stream = output.add_stream("libx264", rate, {key: str(v) for key, v in options.items()})
    codec = stream.codec_context
    codec.time_base = _TICK

    def encode(picture: Any, at: int) -> list[Any]:
        frame = av.VideoFrame.from_image(picture)
        frame.pts, frame.time_base = at, _TICK
        return stream.encode(frame)

    picture, at = None, -1
    shown = (
        (offset + time, picture)
        for offset, track in video.tracks(start, end)
        for time, picture in track.play(max(0, start - offset), end - offset, quality.size)
    )
    for time, picture in shown:
        if at < 0:  # H.264 needs even sides.
            codec.width, codec.height = (side + side % 2 for side in picture.size)
        at = max(at + 1, round((time - start) / _TICK))
        yield from encode(picture, at)
    if picture is None:
        raise UnreadableError("damaged: its frames cannot be decoded")
    last_at = round((end - start - 1 / rate) / _TICK)
    if last_at - at > 0.5 / rate / _TICK:  # The last frame stays on show to the end.
        yield from encode(picture, last_at)
    yield from stream.encode()


def _sound(video: Video, output: Any, start: float, end: float) -> Iterator[Any]:
    import av

    sound = video.track.container.streams.best("audio")
    if sound is None or sound.codec_context is None:
        return
    stream = output.add_stream("aac", _SAMPLE_RATE, layout="stereo")
    at = 0
    with suppress(av.FFmpegError, ValueError):  # Damaged sound must not cost the picture.
        for offset, track in video.tracks(start, end):
            origin, is_first = track.origin - offset, True
            track.container.seek(round(max(0, origin + start - 1) * av.time_base))
            for frame in track.container.decode(track.container.streams.best("audio")):
                time = (frame.time or 0) - origin
                if time >= end:
                    break
                if time >= start:
                    if is_first:
                        at, is_first = max(at, round((time - start) * frame.sample_rate)), False
                    frame.pts, frame.time_base = at, Fraction(1, frame.sample_rate)
                    at += frame.samples
                    yield from stream.encode(frame)
    yield from stream.encode()
