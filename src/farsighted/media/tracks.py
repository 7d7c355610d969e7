"""Measuring one recording, and decoding the frames that it shows at given times."""

import itertools
import math
import re
import struct
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import xxhash

from farsighted.errors import UnreadableError
from farsighted.media.colours import HLG, PQ, tone_map
from farsighted.media.images import check_pixels

if TYPE_CHECKING:
    from PIL import Image

_BT2020 = 9  # Primaries, as numbered in ITU-T H.273.
_TIME_SLACK = 1e-3  # Matroska rounds times to milliseconds.


class Track:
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
        self.is_hdr = codec.color_trc in (PQ, HLG)
        self._shown: Any = None  # Some frame, once one has been decoded.

    def frames(self, times: Sequence[float]) -> Iterator[Any]:
        """The frames on show at rising ``times``."""
        # Each run of times that follows one key frame takes one seek and one pass.
        runs: list[tuple[float, list[float]]] = []
        for time in times:
            key, point = self._seek_point(time)
            if not runs or key > runs[-1][1][-1]:
                runs.append((point, []))
            runs[-1][1].append(time)
        for point, run in runs:
            self._seek(point)
            yield from self._decode_until(run)

    def play(self, start: float, end: float, size: float) -> Iterator[tuple[float, "Image.Image"]]:
        """Every picture on show from ``start`` until ``end``, with the time that it appears."""
        self._seek(self._seek_point(start)[1])
        frames = itertools.chain(self._decode(), [(math.inf, None)])
        for (time, frame), (following, _) in itertools.pairwise(frames):
            if time >= end - _TIME_SLACK:
                return
            if following > start + _TIME_SLACK:
                yield max(time, start), self.picture(frame, size)

    def key_frame_before(self, time: float) -> float:
        """The latest time, up to ``time``, at which decoding can begin."""
        return self._seek_point(time)[0]

    def picture(self, frame: Any, size: float) -> "Image.Image":
        """A frame, upright and in sRGB, with its shorter side at most ``size``."""
        from PIL import Image

        width = frame.width * float(self.stream.sample_aspect_ratio or 1)
        scale = min(1, size / min(width, frame.height))
        shape: dict[str, Any] = {
            "width": max(1, round(width * scale)),
            "height": max(1, round(frame.height * scale)),
            "interpolation": "AREA",
        }
        if self.is_hdr:
            codec = self.stream.codec_context
            values = frame.to_ndarray(format="rgb48le", **shape)
            is_wide = codec.color_primaries == _BT2020
            picture = Image.fromarray(tone_map(values, codec.color_trc, is_wide))
        else:
            picture = frame.to_image(**shape)
        if _mirrors(frame):
            picture = picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
        return picture.rotate(frame.rotation, expand=True) if frame.rotation else picture

    def size(self) -> tuple[int, int]:
        """The upright width and height."""
        frame = self._some_frame()
        sides = round(frame.width * float(self.stream.sample_aspect_ratio or 1)), frame.height
        return sides[::-1] if frame.rotation % 180 else sides

    def is_mirrored(self) -> bool:
        return _mirrors(self._some_frame())

    def encoder_settings(self) -> int:
        """A hash of the codec, its parameters, and the options that x264 and x265 write down."""
        self._seek(-1.0)
        first = bytes(next(self.container.demux(self.stream)))
        codec = self.stream.codec_context
        options = re.findall(rb"options: [ -~]*", first[:8192])
        facts = codec.name, codec.width, codec.height, codec.pix_fmt, codec.extradata, options
        # Other encoders' parameters do not tell their quality, so take the bit rate's octave.
        octave = 0 if options or codec.name in ("h264", "hevc") else len(first).bit_length()
        return xxhash.xxh32_intdigest(ascii((facts, octave)).encode())

    def _some_frame(self) -> Any:
        return self._shown or next(self.frames([0.0]))

    def measure(self) -> float:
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
                self._shown = frame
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


def _mirrors(frame: Any) -> bool:
    """Whether the display matrix has a negative determinant."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return a * d < b * c


def _backwards_from(time: float) -> Iterator[float]:
    """``time``, then ever earlier times, ending with one before the start."""
    step = 1.0
    while time > 0:
        yield time
        time, step = time - step, step * 2
    yield 0.0
    yield -1.0
