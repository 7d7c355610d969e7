"""Writing a video, or a part of one, as an upright H.264 MP4 that seeks quickly."""

import heapq
import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from farsighted.errors import UnreadableError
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
        start, end = start or 0.0, min(video.length, end or video.length)
        if end <= start:
            raise UnreadableError(f"ends at {video.length:.1f}s, before this segment starts")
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
    rate = min(video.rate, 120)
    stream = output.add_stream("libx264", rate, {key: str(v) for key, v in options.items()})
    codec = stream.codec_context
    codec.time_base = _TICK

    def encode(picture: Any, at: int) -> list[Any]:
        frame = av.VideoFrame.from_image(picture)
        frame.pts, frame.time_base = at, _TICK
        return stream.encode(frame)

    picture, at = None, -1
    for time, picture in video.play(start, end, quality.size):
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

    source = video.container.streams.best("audio")
    if source is None or source.codec_context is None:
        return
    stream = output.add_stream("aac", _SAMPLE_RATE, layout="stereo")
    at = None
    with suppress(av.FFmpegError, ValueError):  # Damaged sound must not cost the picture.
        video.container.seek(round(max(0, video.origin + start - 1) * av.time_base))
        for frame in video.container.decode(source):
            time = (frame.time or 0) - video.origin
            if time >= end:
                break
            if time >= start:
                at = round((time - start) * frame.sample_rate) if at is None else at
                frame.pts, frame.time_base = at, Fraction(1, frame.sample_rate)
                at += frame.samples
                yield from stream.encode(frame)
    yield from stream.encode()
