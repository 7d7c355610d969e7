"""What an item is, and which kind a file holds."""

import os
import re
from dataclasses import dataclass
from typing import BinaryIO, Literal

Kind = Literal["image", "video", "text"]

_SUFFIXES: dict[Kind, str] = {
    "image": "avif bmp gif heic heif hif j2k jfif jp2 jpe jpeg jpg mpo pbm pgm png pnm ppm tif "
    "tiff webp",
    "video": "3g2 3gp asf avi flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts webm wmv",
    "text": "markdown md rst text txt",
}
_KIND_OF_SUFFIX = {suffix: kind for kind, names in _SUFFIXES.items() for suffix in names.split()}

HEIF_SIGNATURE = rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)"
# TIFF is left out: cameras' raw files begin the same way.
_SIGNATURES: dict[Kind, bytes] = {
    "image": rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|....ftypavif|" + HEIF_SIGNATURE,
    "video": rb"....ftyp(iso|mp4|avc1|qt  |M4V|3g)|\x1a\x45\xdf\xa3|RIFF....AVI ",
}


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


def suffix_of(path: str | os.PathLike[str]) -> str:
    """The extension in lower case, without its dot."""
    _, dot, suffix = os.fspath(path).rpartition(".")
    return suffix.lower() if dot else ""


def kind_of_name(path: str | os.PathLike[str]) -> Kind | None:
    """The kind that a file's extension claims."""
    return _KIND_OF_SUFFIX.get(suffix_of(path))


def first_bytes(file: BinaryIO) -> bytes:
    """The start of a file, which is left rewound."""
    file.seek(0)
    head = file.read(16)
    file.seek(0)
    return head


def kind_of_content(file: BinaryIO) -> Kind | None:
    """The kind that a file's first bytes show, if they show one."""
    head = first_bytes(file)
    return next((kind for kind, mark in _SIGNATURES.items() if re.match(mark, head, re.S)), None)


def kind_of(path: str | os.PathLike[str]) -> Kind | None:
    """A file's kind: by its extension or, where that says nothing, by its first bytes."""
    kind = kind_of_name(path)
    if kind or not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for long names.
        return kind
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return kind_of_content(file)
    except OSError:
        return None
