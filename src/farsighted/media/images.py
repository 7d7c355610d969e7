"""Decoding any image to an upright 8-bit RGB picture."""

import functools
import math
import os
import re
import threading
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, BinaryIO

from farsighted.errors import MissingExtraError, UnreadableError
from farsighted.media.colours import decode_deep_colour, to_rgb, uses_few_bits
from farsighted.media.files import open_file
from farsighted.media.kinds import HEIF_SIGNATURE, first_bytes

if TYPE_CHECKING:
    from PIL import Image

MAX_PIXELS = 250_000_000

# Not all that Pillow knows: some of its other formats run outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "AVIF", "JPEG2000", "PPM", "HEIF")
_LARGE_PIXELS = 32_000_000
_ONE_LARGE_IMAGE = threading.Lock()
_EXIF_ORIENTATION = 0x0112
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
        return decode_image(file, size)


def decode_image(file: BinaryIO, size: int | None = None) -> "Image.Image":
    """`open_image` for a file that is already open."""
    from PIL import Image

    image = _read_header(file)
    if size:
        image.draft("RGB", (size, size))
    is_large = image.width * image.height > _LARGE_PIXELS
    with _ONE_LARGE_IMAGE if is_large else nullcontext():
        # Pillow keeps the top byte of 16-bit colour, which is nearly black if few bits are in use.
        is_deep = image.mode in ("RGB", "RGBA") and ";16" in str(image.tile)
        format = image.format
        stored_turn = _turn(image) if format == "TIFF" else None
        image.load()
        turn = _turn(image)  # Loading a TIFF has already applied it.
        step = _thinning_step(image, size) if size and is_large else 1
        if step > 1:  # Before anything that would copy every pixel.
            image = image.resize(
                (image.width // step, image.height // step), Image.Resampling.NEAREST
            )
        if is_deep and format in ("PNG", "TIFF") and uses_few_bits(image):
            image, turn = decode_deep_colour(file, format, step), turn or stored_turn
        image = to_rgb(image, size)
    return image.transpose(Image.Transpose[turn]) if turn else image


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


def _thinning_step(image: "Image.Image", size: int) -> int:
    step = math.ceil(2 * math.sqrt(image.width * image.height / _LARGE_PIXELS))
    return min(step, min(image.size) // size) or 1


def _turn(image: "Image.Image") -> str | None:
    try:
        return _TURN_FOR_ORIENTATION.get(image.getexif().get(_EXIF_ORIENTATION, 1))
    except Exception:  # Damaged camera notes do not spoil the picture.
        return None
