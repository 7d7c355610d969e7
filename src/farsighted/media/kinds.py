"""One handler for each kind of item, and the calls that choose among them."""

import io
import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, BinaryIO, Protocol

import xxhash

from farsighted.errors import UnreadableError
from farsighted.media import fingerprints, images, model_names, texts
from farsighted.media.deep_images import is_deep
from farsighted.media.files import first_bytes, hash_open_file, open_file, suffix_of
from farsighted.media.items import GLANCE_SECONDS, Decoded, Kind, Media, Modality
from farsighted.media.videos import open_video

if TYPE_CHECKING:
    from PIL import Image

DECODE_SIZE = 224  # Pictures keep at least this many pixels a side, or what a model needs.


class Handler(Protocol):
    """All that depends on the kind of an item. A new kind is one of these in `_HANDLERS`."""

    suffixes: str
    signature: bytes | None  # A pattern for the first bytes of a file.
    modality: Modality  # Kinds of one modality share models, and so may share a project.
    viewer: str  # What the page shows it with.
    job_items: tuple[int, int]  # How many a thread embeds at once on a CPU, and for a GPU.
    hashes_samples: bool  # Whether parts of a file are enough to know it again.

    def default_models(self, sample: Sequence[str]) -> list[str]:
        """The quickest first. ``sample`` holds some of the collection's texts, if it has any."""

    def decode(self, file: BinaryIO, item: Media, size: int, encoding: str | None) -> Decoded:
        """Read an item once for all models."""

    def picture(self, file: BinaryIO, item: Media, size: int) -> "Image.Image":
        """One picture that stands for an item."""

    def capture_time(self, file: BinaryIO) -> datetime | None:
        """When it was recorded, from its header alone."""

    def was_misread(self, file: BinaryIO) -> bool:
        """Whether version 1 of the preprocessing may have decoded it otherwise."""


class _Images:
    suffixes = "avif bmp gif heic heif hif j2k jfif jp2 jpe jpeg jpg mpo pbm pgm png pnm ppm tif "
    suffixes += "tiff webp"
    # TIFF is left out: cameras' raw files begin the same way.
    signature: bytes | None = (
        rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|....ftypavif|" + images.HEIF_SIGNATURE
    )
    modality: Modality = "pixels"
    viewer = "image"
    job_items = 4, 64
    hashes_samples = False

    def default_models(self, sample: Sequence[str]) -> list[str]:
        return [model_names.DINOV2, model_names.SIGLIP2]

    def decode(self, file: BinaryIO, item: Media, size: int, encoding: str | None) -> Decoded:
        picture, storage = images.decode_image(file, size)
        return Decoded([picture], GLANCE_SECONDS, fingerprints.of_pictures([picture], storage))

    def picture(self, file: BinaryIO, item: Media, size: int) -> "Image.Image":
        return images.decode_image(file, size)[0]

    def capture_time(self, file: BinaryIO) -> datetime | None:
        return images.capture_time(file)

    def was_misread(self, file: BinaryIO) -> bool:
        return is_deep(file)


class _Videos:
    suffixes = "3g2 3gp asf avi flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts webm wmv"
    signature: bytes | None = rb"....ftyp(iso|mp4|avc1|qt  |M4V|3g)|\x1a\x45\xdf\xa3|RIFF....AVI "
    modality: Modality = "pixels"
    viewer = "video"
    job_items = 1, 4
    hashes_samples = True  # Any edit changes a video's size, or bytes all through it.

    def default_models(self, sample: Sequence[str]) -> list[str]:
        return [model_names.DINOV2, model_names.SIGLIP2]

    def decode(self, file: BinaryIO, item: Media, size: int, encoding: str | None) -> Decoded:
        from farsighted.media.motion import moment_times

        with open_video(file) as video:
            start, seconds = video.span(item.start, item.end)
            moments = moment_times(video, start, seconds)
            fixed = fingerprints.frame_times(start, seconds)
            times = sorted({*moments, *fixed})
            frames = dict(zip(times, video.frames(times, size, fixed), strict=True))
            found = fingerprints.of_pictures([frames[t] for t in fixed], video.storage(seconds))
        return Decoded([frames[time] for time in moments], GLANCE_SECONDS + seconds, found)

    def picture(self, file: BinaryIO, item: Media, size: int) -> "Image.Image":
        with open_video(file) as video:
            start, seconds = video.span(item.start, item.end)
            return video.frames([start + seconds / 2], size)[0]

    def capture_time(self, file: BinaryIO) -> datetime | None:
        with open_video(file) as video:
            return video.capture_time()

    def was_misread(self, file: BinaryIO) -> bool:
        with open_video(file) as video:
            return video.track.is_hdr or video.is_joined or video.track.is_mirrored()


class _Texts:
    suffixes = "markdown md rst text txt"
    signature: bytes | None = None
    modality: Modality = "text"
    viewer = "text"
    job_items = 128, 1024
    hashes_samples = False

    def default_models(self, sample: Sequence[str]) -> list[str]:
        if texts.is_english(sample):
            return [model_names.MINILM, model_names.E5, model_names.WORDS]
        return [model_names.MULTILINGUAL, model_names.WORDS]

    def decode(self, file: BinaryIO, item: Media, size: int, encoding: str | None) -> Decoded:
        text = texts.decode_text(file, encoding) if item.text is None else item.text
        if not text.strip():
            raise UnreadableError("empty text")
        return Decoded(text, texts.reading_cost(text), fingerprints.of_text(text))

    def picture(self, file: BinaryIO, item: Media, size: int) -> "Image.Image":
        raise UnreadableError("a text has no picture")

    def capture_time(self, file: BinaryIO) -> datetime | None:
        return None

    def was_misread(self, file: BinaryIO) -> bool:
        return False


_HANDLERS: dict[Kind, Handler] = {"image": _Images(), "video": _Videos(), "text": _Texts()}
KINDS = tuple(_HANDLERS)
_KIND_OF_SUFFIX = {suffix: kind for kind in KINDS for suffix in _HANDLERS[kind].suffixes.split()}


def handler_for(kind: Kind) -> Handler:
    """The handler of a kind of item."""
    return _HANDLERS[kind]


def default_models(kind: Kind, texts: Sequence[str] = ()) -> list[str]:
    """The models of a new project, quickest first. ``texts`` are a sample of its texts."""
    return _HANDLERS[kind].default_models(texts)


def kind_of(path: str | os.PathLike[str]) -> Kind | None:
    """A file's kind: by its extension or, where that says nothing, by its first bytes."""
    kind = _KIND_OF_SUFFIX.get(suffix_of(path))
    if kind or not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for long names.
        return kind
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return _kind_of_content(file)
    except OSError:
        return None


def content_hash(path: str | os.PathLike[str]) -> str:
    """A hash by which a file is known again under another name."""
    with open_file(path) as file:
        return _hash(file, path)


def decode(item: Media, size: int, encoding: str | None) -> tuple[Decoded, str]:
    """An item's content, and the hash of its bytes."""
    with _open(item) as file:
        is_file = item.path is not None and item.text is None
        digest = _hash(file, item.path or "") if is_file else xxhash.xxh3_128_hexdigest(file.read())
        handler = _handler_of(file, item.kind)
        decoded = handler.decode(file, item, size, encoding)
        if size != DECODE_SIZE:  # A fingerprint must not depend on the models that are run.
            file.seek(0)
            usual = handler.decode(file, item, DECODE_SIZE, encoding)
            decoded = decoded._replace(fingerprint=usual.fingerprint)
        return decoded, digest


def fingerprint(item: Media, encoding: str | None = None) -> bytes:
    """A summary of how an item looks or reads, for `same_appearance`. It needs no model."""
    return decode(item, DECODE_SIZE, encoding)[0].fingerprint


def thumbnail(item: Media, size: int) -> bytes:
    """An upright JPEG, at most ``size`` pixels a side, of an image or a video's middle frame."""
    with _open(item) as file:
        picture = _handler_of(file, item.kind).picture(file, item, size)
    picture.thumbnail((size, size))
    picture.info.clear()  # The source's comments and camera notes stay behind.
    encoded = io.BytesIO()
    picture.save(encoded, "JPEG", quality=88)
    return encoded.getvalue()


def capture_time(path: str | os.PathLike[str]) -> datetime | None:
    """When a file was recorded, by the camera's clock, if its header says."""
    with suppress(UnreadableError), open_file(path, whole=False) as file:
        if kind := _KIND_OF_SUFFIX.get(suffix_of(path)) or _kind_of_content(file):
            return _handler_of(file, kind).capture_time(file)
    return None


def was_misread(item: Media) -> bool:
    """Whether version 1 of the preprocessing may have decoded an item otherwise."""
    with _open(item) as file:
        return _handler_of(file, item.kind).was_misread(file)


def _open(item: Media) -> AbstractContextManager[BinaryIO]:
    if item.path is None or item.text is not None:
        return io.BytesIO((item.text or "").encode(errors="replace"))
    return open_file(item.path)


def _hash(file: BinaryIO, path: str | os.PathLike[str]) -> str:
    kind = _KIND_OF_SUFFIX.get(suffix_of(path))
    return hash_open_file(file, sampled=bool(kind and _HANDLERS[kind].hashes_samples))


def _kind_of_content(file: BinaryIO) -> Kind | None:
    head = first_bytes(file)
    marks = ((kind, handler.signature) for kind, handler in _HANDLERS.items())
    return next((kind for kind, mark in marks if mark and re.match(mark, head, re.S)), None)


def _handler_of(file: BinaryIO, kind: Kind) -> Handler:
    """Content outranks the extension, among the kinds that the same models take."""
    claimed, found = _HANDLERS[kind], _HANDLERS[_kind_of_content(file) or kind]
    return found if found.modality == claimed.modality else claimed
