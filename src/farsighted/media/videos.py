"""Measuring videos, and decoding the frames shown at given times."""

import itertools
import math
import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, BinaryIO

from farsighted.errors import InputError, UnreadableError
from farsighted.media.files import open_file, reason_for
from farsighted.media.images import check_pixels

if TYPE_CHECKING:
    from PIL import Image

MAX_CLIPS = 1_000_000

# Not all that FFmpeg knows: playlists would have it open other files and addresses.
_CONTAINERS = "asf,avi,flv,matroska,mov,mpeg,mpegts,mxf,ogg"
_TIME_SLACK = 1e-3  # Matroska rounds times to milliseconds.


def clip_spans(path: str | os.PathLike[str], seconds: float) -> list[tuple[float, float]]:
    """Cut a video into ``(start, end)`` segments. A sliver at the end joins the one before."""
    with open_file(path) as file, open_video(file) as video:
        length = round(video.length, 3)
    if not seconds > 0 or length / seconds > MAX_CLIPS:
        raise InputError(f"clips of {seconds:g}s are too short for {path}: choose longer ones")
    count = max(1, math.ceil((length - min(0.5, seconds / 4)) / seconds))
    starts = [round(float(number * seconds), 6) for number in range(count)]
    return list(itertools.pairwise([*starts, length]))


@contextmanager
def open_video(file: BinaryIO) -> Iterator["Video"]:
    """Open a video, or raise `UnreadableError`."""
    import av

    options: dict[str, Any] = {"container_options": {"format_whitelist": _CONTAINERS}}
    if int(av.__version__.partition(".")[0]) < 19:  # These fail on tags that are not UTF-8.
        options["metadata_errors"] = "ignore"
    try:
        with av.open(file, "r", **options) as container:
            yield Video(container)
    except av.FFmpegError as error:
        raise UnreadableError(f"truncated, damaged or not a video ({reason_for(error)})") from error


class Video:
    """The picture track of an open file. Times are seconds from its first frame."""

    def __init__(self, container: Any) -> None:
        self.container = container
        self.stream = container.streams.best("video")
        if self.stream is None or self.stream.codec_context is None:
            raise UnreadableError("holds no video that can be decoded")
        codec = self.stream.codec_context
        check_pixels(codec.width, codec.height)
        codec.thread_count = 1  # Callers decode several videos side by side.
        self._tick = float(self.stream.time_base)
        self.origin = (self.stream.start_time or 0) * self._tick
        # AVI gives times to packets in their stored order, not to the frames that they hold.
        self._is_avi = container.format.name == "avi"
        self.rate = self.stream.guessed_rate or self.stream.average_rate or 25
        self.length = self._measure()

    def frames(self, times: Sequence[float], size: int) -> list["Image.Image"]:
        """The upright pictures on show at rising ``times``, with shorter side at most ``size``."""
        # Each run of times that follows one key frame takes one seek and one pass.
        runs: list[tuple[float, list[float]]] = []
        for time in times:
            key, point = self._seek_point(time)
            if not runs or key > runs[-1][1][-1]:
                runs.append((point, []))
            runs[-1][1].append(time)
        pictures = []
        for point, run in runs:
            self._seek(point)
            pictures += [self._picture(frame, size) for frame in self._decode_until(run)]
        return pictures

    def play(self, start: float, end: float, size: float) -> Iterator[tuple[float, "Image.Image"]]:
        """Every picture on show from ``start`` until ``end``, with the time that it appears."""
        self._seek(self._seek_point(start)[1])
        frames = itertools.chain(self._decode(), [(math.inf, None)])
        for (time, frame), (following, _) in itertools.pairwise(frames):
            if time >= end - _TIME_SLACK:
                return
            if following > start + _TIME_SLACK:
                yield max(time, start), self._picture(frame, size)

    def key_frame_before(self, time: float) -> float:
        """The latest time, up to ``time``, at which decoding can begin."""
        return self._seek_point(time)[0]

    def _measure(self) -> float:
        """Read the last packets: a header may give no length, the sound's, or a lost one."""
        container, stream = self.container, self.stream
        promised = (container.duration or 0) / 1e6
        if self._is_avi:  # FFmpeg shortens a cut AVI's duration to fit the file.
            promised = max(promised, stream.frames * self._tick)
        rate = float(self.rate)
        picture_end = file_end = -math.inf
        is_cut = False
        for point in _backwards_from(promised):
            self._seek(point)
            for packet in container.demux():
                if (start := self._time_of(packet)) is None:
                    continue
                shown = float((packet.duration or 0) * packet.time_base)
                if packet.stream is stream:
                    shown = shown or 1 / rate
                    picture_end = max(picture_end, start + shown)
                    is_cut = packet.is_corrupt
                file_end = max(file_end, start + shown)
            if picture_end > -math.inf:
                break
        if picture_end == -math.inf:
            raise UnreadableError("truncated: it holds no frames")
        found = file_end - min(0, (container.start_time or 0) / 1e6)
        if is_cut or found < promised - max(0.25, 0.02 * promised, 2 / rate):
            raise UnreadableError(f"truncated: it stops at {found:.1f}s of {promised:.1f}s")
        length = picture_end - self.origin
        if stream.duration and "mov" in container.format.name.split(","):
            return min(length, stream.duration * self._tick)  # An edit list may end it sooner.
        return length

    def _seek(self, time: float) -> None:
        with suppress(OSError):  # No index reaches that far; callers see where they have landed.
            self.container.seek(round((time + self.origin) / self._tick), stream=self.stream)

    def _time_of(self, packet: Any) -> float | None:
        ticks = packet.dts if packet.pts is None or self._is_avi else packet.pts
        return None if ticks is None else float(ticks * packet.time_base)

    def _seek_point(self, time: float) -> tuple[float, float]:
        """The last key frame's time up to ``time``, and where to seek to reach it."""
        for point in _backwards_from(time):  # Streams without an index may land too late.
            self._seek(point)
            packets = self.container.demux(self.stream)
            key = next((self._time_of(packet) for packet in packets if packet.is_keyframe), None)
            if key is not None and key - self.origin <= time + _TIME_SLACK:
                return key - self.origin, point
        return 0.0, point

    def _decode(self) -> Iterator[tuple[float, Any]]:
        import av

        stored_times: deque[float | None] = deque()
        for packet in self.container.demux(self.stream):
            stored_times.append(self._time_of(packet))
            try:
                frames = packet.decode()
            except av.InvalidDataError:  # Players also carry on past a damaged frame.
                continue
            for frame in frames:
                stored = stored_times.popleft() if stored_times else None
                time = stored if self._is_avi or frame.time is None else frame.time
                yield (time or 0) - self.origin, frame

    def _decode_until(self, times: Sequence[float]) -> Iterator[Any]:
        decoded = self._decode()
        coming = shown = next(decoded, None)
        for time in times:
            while coming and coming[0] <= time + _TIME_SLACK:
                shown, coming = coming, next(decoded, None)
            if shown is None:
                raise UnreadableError("damaged: its frames cannot be decoded")
            yield shown[1]

    def _picture(self, frame: Any, size: float) -> "Image.Image":
        width = frame.width * float(self.stream.sample_aspect_ratio or 1)
        scale = min(1, size / min(width, frame.height))
        picture = frame.to_image(
            width=max(1, round(width * scale)),
            height=max(1, round(frame.height * scale)),
            interpolation="AREA",
        )
        return picture.rotate(frame.rotation, expand=True) if frame.rotation else picture


def _backwards_from(time: float) -> Iterator[float]:
    """``time``, then ever earlier times, ending with one before the start."""
    step = 1.0
    while time > 0:
        yield time
        time, step = time - step, step * 2
    yield 0.0
    yield -1.0
