"""Videos as browsers can play them: the file itself, or a copy in a bounded cache."""

import functools
import os
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

import xxhash

from farsighted.errors import UnreadableError
from farsighted.media.files import S3_PREFIX, open_file, reason_for
from farsighted.media.items import Media
from farsighted.media.model_names import PREPROCESSING
from farsighted.media.transcoding import Quality, write_mp4
from farsighted.media.videos import open_video

CACHE_BYTES = 2 << 30

_QUALITY = Quality(size=720, crf=23, preset="superfast")
_ABANDONED_AFTER_SECONDS = 3600


class Playback:
    """Converts each video once. When the cache is full, the least recently played go."""

    def __init__(self, folder: Path, most_bytes: int = CACHE_BYTES) -> None:
        self._folder, self._most_bytes = folder, most_bytes
        self._ahead = ThreadPoolExecutor(1, thread_name_prefix="playback")
        self._closed = False
        self._lock = threading.Lock()
        self._turns: WeakValueDictionary[Path, threading.Lock] = WeakValueDictionary()

    def prepare(self, media: Iterable[Media | None]) -> None:
        """Convert in the background, in this order. Failures show when the file is asked for."""
        for one in media:
            if one and one.kind == "video" and not self._closed:
                self._ahead.submit(self.file, one)

    def file(self, media: Media) -> Path:
        """An MP4 of exactly this item, converted now if it is not ready."""
        if media.kind != "video" or media.path is None:
            raise UnreadableError("not a video")
        is_whole = media.start is None and media.end is None
        key = _cache_key(media.path, media.start, media.end)
        if is_whole and _plays_as_it_is(media.path, key):
            return Path(media.path)
        copy = self._folder / f"{key}.mp4"
        with self._lock:
            turn = self._turns.setdefault(copy, threading.Lock())
        with turn:
            try:
                # Only the access time: a browser that is seeking checks the other.
                os.utime(copy, ns=(time.time_ns(), copy.stat().st_mtime_ns))
            except FileNotFoundError:
                self._convert(media.path, media.start, media.end, copy)
        return copy

    def close(self) -> None:
        self._closed = True
        self._ahead.shutdown(cancel_futures=True)

    def _convert(self, path: str, start: float | None, end: float | None, copy: Path) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        unfinished = copy.with_suffix(f".{os.getpid()}.part")

        def check(written: int) -> None:
            if self._closed:
                raise UnreadableError("the server is stopping")
            if written > self._most_bytes:
                raise UnreadableError("too long to convert: add it again in parts, with --clip")

        try:
            write_mp4(path, unfinished, start, end, _QUALITY, check)
            with self._lock:
                self._make_room(unfinished.stat().st_size)
                unfinished.replace(copy)
        finally:
            unfinished.unlink(missing_ok=True)

    def _make_room(self, needed: int) -> None:
        files = []
        for file in self._folder.iterdir():
            with suppress(FileNotFoundError):
                facts = file.stat()
                if file.suffix == ".mp4":
                    files.append((facts.st_atime_ns, facts.st_size, file))
                elif time.time() - facts.st_mtime > _ABANDONED_AFTER_SECONDS:
                    file.unlink()
        excess = needed + sum(size for _, size, _ in files) - self._most_bytes
        for _, size, file in sorted(files):
            if excess <= 0:
                break
            with suppress(OSError):  # Windows keeps a file that is being played.
                file.unlink()
                excess -= size


@functools.lru_cache(maxsize=256)  # A browser asks for each range of bytes separately.
def _plays_as_it_is(path: str, version: str) -> bool:
    """8-bit H.264 in MP4 is the one format that every browser both plays and seeks."""
    if path.startswith(S3_PREFIX):
        return False
    with open_file(path) as file, open_video(file) as video:
        picture = video.track.stream.codec_context
        sounds = [stream.codec_context for stream in video.track.container.streams.audio]
        return (
            "mp4" in video.track.container.format.name.split(",")
            and picture.name == "h264"
            and not (video.track.is_hdr or video.track.is_mirrored())
            and picture.pix_fmt in ("yuv420p", "yuvj420p")
            and all(sound and sound.name in ("aac", "mp3float") for sound in sounds)
        )


def _cache_key(path: str, start: float | None, end: float | None) -> str:
    try:
        facts = None if path.startswith(S3_PREFIX) else Path(path).stat()
    except OSError as error:
        raise UnreadableError(reason_for(error)) from error
    version = facts and (facts.st_size, facts.st_mtime_ns)
    return xxhash.xxh3_128_hexdigest(ascii((path, start, end, version, PREPROCESSING)).encode())
