"""A video file as one timeline, even if several recordings were joined to make it."""

import bisect
import functools
import io
import itertools
import math
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import xxhash

from farsighted.errors import InputError, UnreadableError
from farsighted.media.files import open_file, reason_for
from farsighted.media.fingerprints import Storage
from farsighted.media.tracks import Track

if TYPE_CHECKING:
    from PIL import Image

MAX_CLIPS = 1_000_000

# Not all that FFmpeg knows: playlists would have it open other files and addresses.
_CONTAINERS = "asf,avi,flv,matroska,mov,mpeg,mpegts,mxf,ogg"
_JUMP_SECONDS = 10  # As in FFmpeg, a longer gap in a stream's clock is a join.
_TIME_TAGS = "com.apple.quicktime.creationdate", "creation_time"  # The first is local time.
_CODING_STEP = 24  # A video's quantiser varies from block to block; this is a coarse one.


class _Part(NamedTuple):
    first_byte: int
    end_byte: int
    start: float
    seconds: float


_PARTS_OF_FILES: dict[int, list[_Part]] = {}  # Or each segment would read the whole file.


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
    with _open_track(file) as track:
        yield Video(file, track)


class Video:
    """An open video. Times are seconds from its first frame."""

    def __init__(self, file: BinaryIO, track: Track) -> None:
        self._file, self.track = file, track
        self._digest = xxhash.xxh3_64()

    @property
    def is_joined(self) -> bool:
        """Whether its clock starts again part way through."""
        return len(self._parts) > 1

    @functools.cached_property
    def length(self) -> float:
        return sum(part.seconds for part in self._parts) if self.is_joined else self.track.measure()

    def span(self, start: float | None, end: float | None) -> tuple[float, float]:
        """The start and the length of as much of a segment as there is."""
        start = start or 0.0
        seconds = min(self.length, end or self.length) - start
        if seconds <= 0:
            raise UnreadableError(f"ends at {self.length:.1f}s, before this segment starts")
        return start, seconds

    def tracks(self, start: float, end: float) -> Iterator[tuple[float, Track]]:
        """The recordings on show between two times, and when each begins."""
        if not self.is_joined:
            yield 0.0, self.track
            return
        for part in self._parts:
            if part.start < end and start < part.start + part.seconds:
                with _open_track(_Slice(self._file, part.first_byte, part.end_byte)) as track:
                    yield part.start, track

    def frames(
        self, times: Sequence[float], size: int, digested: Collection[float] = ()
    ) -> list["Image.Image"]:
        """The upright pictures on show at rising ``times``, with shorter side at most ``size``.

        Those at the ``digested`` times go into the digest that `storage` reports.
        """
        starts = [part.start for part in self._parts] or [0.0]
        pictures = []
        for after, run in itertools.groupby(times, lambda time: bisect.bisect(starts, time)):
            wanted, start = list(run), starts[after - 1]
            for _, track in self.tracks(start + 1e-6, start + 2e-6):
                frames = track.frames([time - start for time in wanted])
                for time, frame in zip(wanted, frames, strict=True):
                    pictures.append(track.picture(frame, size))
                    if time in digested:
                        self._digest.update(_first_plane(frame))
        return pictures

    def key_frame_before(self, time: float) -> float:
        """The latest time, up to ``time``, at which decoding is known to begin at once."""
        return 0.0 if self.is_joined else self.track.key_frame_before(time)

    def capture_time(self) -> datetime | None:
        """When the recording began, if a tag says."""
        tags = {**self.track.stream.metadata, **self.track.container.metadata}
        for name in _TIME_TAGS:
            with suppress(KeyError, ValueError):
                time = datetime.fromisoformat(tags[name]).replace(tzinfo=None)
                if time.year > 1970:  # An unset clock.
                    return time
        return None

    def storage(self, seconds: float) -> Storage:
        """How the frames that were digested are stored."""
        settings, digest = self.track.encoder_settings(), self._digest.intdigest()
        size, taken, mirrored = self.track.size(), self.capture_time(), self.track.is_mirrored()
        return Storage(*size, _CODING_STEP, taken, settings, digest, mirrored, seconds)

    @functools.cached_property
    def _parts(self) -> list[_Part]:
        if self.track.container.format.name not in ("mpegts", "mpeg"):
            return []
        size = self._file.seek(0, os.SEEK_END)
        ends = (_Slice(self._file, at, size).read(1 << 16) for at in (0, max(0, size - (1 << 16))))
        key = xxhash.xxh3_128_intdigest(b"".join(ends), seed=size)
        if key not in _PARTS_OF_FILES:
            with _open_track(_Slice(self._file, 0, size)) as track:
                _PARTS_OF_FILES[key] = _find_parts(track, size)
        return _PARTS_OF_FILES[key]


def _find_parts(track: Track, size: int) -> list[_Part]:
    frame = 1 / float(track.rate)
    runs: list[list[Any]] = []  # The first byte, first time and end time of each.
    clock = math.inf
    for packet in track.container.demux(track.stream):
        if packet.dts is None or packet.pos is None:
            continue
        decoded, shown = (
            float(t * packet.time_base) for t in (packet.dts, packet.pts or packet.dts)
        )
        if not -2 * frame <= decoded - clock <= max(_JUMP_SECONDS, 5 * frame):
            runs.append([packet.pos if runs else 0, shown, shown])
        clock, runs[-1][2] = decoded, max(runs[-1][2], shown + frame)
    lengths = [end - start for _, start, end in runs]
    firsts = [run[0] for run in runs]
    return list(
        map(_Part, firsts, [*firsts[1:], size], itertools.accumulate([0, *lengths]), lengths)
    )


def _first_plane(frame: Any) -> bytes:
    """Without the padding at the end of each line, which may hold anything."""
    import numpy as np

    plane = frame.planes[0]
    lines = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)
    return lines[:, : plane.width * math.ceil(frame.format.components[0].bits / 8)].tobytes()


@contextmanager
def _open_track(file: Any) -> Iterator[Track]:
    import av

    options: dict[str, Any] = {"container_options": {"format_whitelist": _CONTAINERS}}
    if int(av.__version__.partition(".")[0]) < 19:  # These fail on tags that are not UTF-8.
        options["metadata_errors"] = "ignore"
    if not isinstance(file, _Slice):
        file = _Slice(file, 0, file.seek(0, os.SEEK_END))
    try:
        with av.open(file, "r", **options) as container:
            yield Track(container)
    except av.FFmpegError as error:
        raise UnreadableError(f"truncated, damaged or not a video ({reason_for(error)})") from error


class _Slice(io.RawIOBase):
    """A range of a file's bytes, with a position of its own, so that readers can share the file."""

    def __init__(self, file: BinaryIO, start: int, end: int) -> None:
        self._file, self._start, self._size, self._position = file, start, end - start, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = max(0, self._size - self._position)
        self._file.seek(self._start + min(self._position, self._size))
        data = self._file.read(left if size < 0 else min(size, left))
        self._position += len(data)
        return data
