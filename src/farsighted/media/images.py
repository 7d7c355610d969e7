"""Decoding any image to an upright 8-bit RGB picture."""

import functools
import logging
import math
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, BinaryIO

import xxhash

from farsighted.errors import MissingExtraError, UnreadableError
from farsighted.media.colours import to_rgb, to_srgb
from farsighted.media.deep_images import decode_deep, is_deep
from farsighted.media.files import first_bytes, open_file
from farsighted.media.fingerprints import Storage

if TYPE_CHECKING:
    from PIL import Image

MAX_PIXELS = 250_000_000
HEIF_SIGNATURE = rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)"

# Not all that Pillow knows: some of its other formats run outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "JPEG2000", "PPM", "HEIF")
_LARGE_PIXELS = 32_000_000
_ONE_LARGE_IMAGE = threading.Lock()
_UNKNOWN_STEP = 16  # For lossy formats that do not state their quantiser's step.
_EXIF_ORIENTATION, _EXIF_DETAILS = 0x0112, 0x8769
_EXIF_TIMES = {0x9003: 0x9291, 0x9004: 0x9292, 0x0132: 0x9290}  # Each with its fraction.
_MIRRORING = 2, 4, 5, 7
_TURN_FOR_ORIENTATION = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


def open_image(path: str | os.PathLike[str], size: int | None = None) -> "Image.Image":
    """Decode an image. With ``size``, it may come smaller, but with no side shrunk below that."""
    with open_file(path) as file:
        return decode_image(file, size)[0]


def decode_image(file: BinaryIO, size: int | None = None) -> tuple["Image.Image", Storage]:
    """`open_image` for a file that is already open, and how the picture was stored."""
    from PIL import Image

    extent: tuple[float, float]
    admit = functools.partial(_admit, size)
    if is_deep(file):
        image, stored, orientation = decode_deep(file, admit)
        depth, step, tables, taken, extent = 16, 0.0, None, None, image.size
        with suppress(UnreadableError):
            header = _read_header(file)
            taken = _capture_time(header)
            image.info["icc_profile"] = header.info.get("icc_profile")
            orientation = _orientation(header)
        profile, is_whole = image.info.get("icc_profile"), image.size == stored
        image = to_rgb(image)
    else:
        step = _quantiser_step(first_bytes(file), image := _read_header(file))
        depth, stored, tables = 8, image.size, getattr(image, "quantization", None)
        taken = None if image.format == "PNG" else _capture_time(image)
        drafted = size and image.draft("RGB", (size, size))
        with admit(*image.size) as thinning:
            image.load()
            orientation = _orientation(image)  # Loading a TIFF has already applied it.
            taken = taken or _capture_time(image)  # A PNG's EXIF may follow its pixels.
            profile, is_whole = image.info.get("icc_profile"), not drafted and thinning == 1
            # A JPEG's reduced picture may end part way through its last pixel.
            extent = drafted[1][2:] if drafted else image.size
            if thinning > 1:  # Before anything that would copy every pixel.
                thinned = image.width // thinning, image.height // thinning
                image = image.resize(thinned, Image.Resampling.NEAREST, (0, 0, *extent))
                extent = thinned
            image = to_rgb(image)
    digest = _digest(image)
    if size and (factor := min(image.size) // (2 * size)) >= 2:
        image, extent = image.reduce(factor), (extent[0] / factor, extent[1] / factor)
    image = to_srgb(image, profile)
    is_known = tables or (is_whole and not step)
    facts = depth, sorted(stored), sorted(image.size) if step else None, tables
    settings = xxhash.xxh32_intdigest(ascii(facts).encode()) if is_known else 0
    box = _upright_box(extent[0] / image.width, extent[1] / image.height, orientation)
    if turn := _TURN_FOR_ORIENTATION.get(orientation):
        image = image.transpose(Image.Transpose[turn])
    width, height = sorted(stored, reverse=image.width > image.height)
    is_mirrored = orientation in _MIRRORING
    return image, Storage(width, height, step, taken, settings, digest, is_mirrored, extent=box)


def capture_time(file: BinaryIO) -> datetime | None:
    """When a picture was taken, if its EXIF says."""
    return _capture_time(_read_header(file))


def check_pixels(width: int, height: int) -> None:
    """Refuse a picture that is past the limit."""
    if width * height > MAX_PIXELS:
        raise _too_many_pixels()


def _too_many_pixels() -> UnreadableError:
    return UnreadableError(f"over the limit of {MAX_PIXELS // 10**6} megapixels: scale it down")


@functools.cache
def _readable_formats() -> tuple[str, ...]:
    from PIL import Image

    Image.init()
    # Or it prints a complaint about each TIFF of many bands, whose tags alone it is asked for.
    logging.getLogger("PIL.TiffImagePlugin").addHandler(logging.NullHandler())
    if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit is below what phone cameras take.
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    try:
        import pillow_heif

        pillow_heif.register_heif_opener()
    except ImportError:
        pass
    return tuple(name for name in _FORMATS if name in Image.OPEN)


def _read_header(file: BinaryIO) -> Any:
    from PIL import Image, UnidentifiedImageError

    formats = _readable_formats()
    file.seek(0)
    try:
        image = Image.open(file, formats=formats)
    except Image.DecompressionBombError as error:
        raise _too_many_pixels() from error
    except UnidentifiedImageError as error:
        if "HEIF" not in formats and re.match(HEIF_SIGNATURE, first_bytes(file), re.S):
            raise UnreadableError(str(MissingExtraError("a HEIC image", "heic"))) from error
        raise UnreadableError("not an image, or its header is damaged") from error
    check_pixels(*image.size)
    # Long reads let the decoder run without Python's lock, beside other threads.
    image.decodermaxblock = 1 << 22
    return image


@contextmanager
def _admit(size: int | None, width: int, height: int) -> Iterator[int]:
    """Let one large picture be decoded at a time, and give the step at which to take its pixels."""
    check_pixels(width, height)
    is_large = width * height > _LARGE_PIXELS
    with _ONE_LARGE_IMAGE if is_large else nullcontext():
        step = math.ceil(2 * math.sqrt(width * height / _LARGE_PIXELS))
        yield (min(step, min(width, height) // size) or 1) if size and is_large else 1


def _quantiser_step(head: bytes, image: Any) -> float:
    if tables := getattr(image, "quantization", None):
        # An editor's tables may be fine for a block's mean and coarse for its slopes.
        return max(tables[min(tables)][0], sum(tables[min(tables)][1:3]) / 2)
    is_lossless = image.format in ("PNG", "BMP", "PPM") or head[12:16] == b"VP8L"
    is_lossless |= image.format == "TIFF" and "jpeg" not in image.info.get("compression", "")
    return 0 if is_lossless and image.mode != "P" else _UNKNOWN_STEP


def _digest(image: "Image.Image") -> int:
    """A hash of the sums of rows and columns, which no turn or flip changes."""
    import numpy as np

    pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    rows = pixels.reshape(image.height, -1).sum(axis=1, dtype=np.uint32)
    columns = pixels.sum(axis=0, dtype=np.uint32)
    lines = rows, columns.sum(axis=1, dtype=np.uint32)
    parts = sorted(min(line.tobytes(), line[::-1].tobytes()) for line in lines)
    return xxhash.xxh3_64_intdigest(b"".join(parts) + columns.sum(axis=0, dtype="u8").tobytes())


def _upright_box(
    right: float, bottom: float, orientation: int
) -> tuple[float, float, float, float]:
    """Where the part of a picture up to ``right`` and ``bottom`` lies once it is upright."""
    if orientation in (5, 6, 7, 8):
        right, bottom = bottom, right
    left = 1 - right if orientation in (2, 3, 6, 7) else 0
    top = 1 - bottom if orientation in (3, 4, 7, 8) else 0
    return left, top, left + right, top + bottom


def _exif(image: "Image.Image") -> Any:
    from PIL import Image

    return Image.Image.getexif(image)  # PNG's own method would decode the pixels.


def _orientation(image: "Image.Image") -> int:
    try:
        return int(_exif(image).get(_EXIF_ORIENTATION, 1))
    except Exception:  # Damaged camera notes do not spoil the picture.
        return 1


def _capture_time(image: "Image.Image") -> datetime | None:
    try:
        tags = {**_exif(image), **_exif(image).get_ifd(_EXIF_DETAILS)}
    except Exception:
        return None
    for tag, fraction_tag in _EXIF_TIMES.items():
        with suppress(KeyError, TypeError, ValueError):
            year, month, day, hour, minute, second = map(int, re.findall(r"\d+", tags[tag])[:6])
            digits = re.findall(r"\d+", str(tags.get(fraction_tag, ""))) or ["0"]
            fraction = timedelta(seconds=float(f"0.{digits[0]}"))
            return datetime(year, month, day, hour, minute, second) + fraction
    return None
