"""Decoding what Pillow misreads: TIFFs and PNGs of over 8 bits, and TIFFs of many bands."""

import math
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import TYPE_CHECKING, Any, BinaryIO

from farsighted.errors import UnreadableError
from farsighted.media.colours import to_eight_bits
from farsighted.media.files import first_bytes

if TYPE_CHECKING:
    import numpy as np
    from PIL import Image

MAX_SAMPLE_BYTES = 2 << 30

_TIFF = rb"II[*+]\0|MM\0[*+]"
_DEEP_PNG = rb"\x89PNG.{20}\x10"
_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE, _CMYK = 0, 1, 2, 3, 5
_PREMULTIPLIED_ALPHA, _ALPHA = 1, 2
_ORIENTATION, _PROFILE, _NO_DATA = 274, 34675, 42113

# Given a picture's width and height, checks them and gives the step at which to take its pixels.
Admit = Callable[[int, int], AbstractContextManager[int]]


def is_deep(file: BinaryIO) -> bool:
    """Whether a file is for `decode_deep`."""
    head = first_bytes(file)
    if not re.match(_TIFF, head):
        return bool(re.match(_DEEP_PNG, head, re.S))
    with suppress(Exception), _open_tiff(file) as tiff:  # Pillow will say what is wrong.
        page = tiff.pages.first
        has_bands = any(extra not in (_PREMULTIPLIED_ALPHA, _ALPHA) for extra in page.extrasamples)
        has_bands |= page.photometric <= _GREY and page.samplesperpixel > 2
        return page.dtype.str not in ("|u1", "|b1") or has_bands
    return False


def decode_deep(file: BinaryIO, admit: Admit) -> tuple["Image.Image", tuple[int, int], int]:
    """An 8-bit picture, its size as stored, and the orientation that a TIFF gives it."""
    import numpy as np

    head = first_bytes(file)
    if not re.match(_TIFF, head):
        import imagecodecs

        size = int.from_bytes(head[16:20]), int.from_bytes(head[20:24])
        with admit(*size) as step:
            values = np.atleast_3d(imagecodecs.png_decode(file.read()))[::step, ::step]
            has_alpha = values.shape[2] in (2, 4)
            return _picture(values, _GREY, has_alpha, None), size, 1
    with _open_tiff(file) as tiff:
        page = tiff.pages.first
        if page.nbytes > MAX_SAMPLE_BYTES:
            raise UnreadableError(f"over the limit of {MAX_SAMPLE_BYTES >> 30} GiB: scale it down")
        if page.photometric not in (_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE, _CMYK):
            raise UnreadableError("a TIFF that is not grey, RGB or CMYK: save it as one of those")
        size = page.imagewidth, page.imagelength
        with admit(*size) as step:
            # Planes, depth, rows, columns, samples.
            values = page.asarray(squeeze=False, maxworkers=1)[:, 0, ::step, ::step]
            values = np.moveaxis(values, 0, 2).reshape(*values.shape[1:3], -1)
            if page.photometric == _PALETTE:
                values = page.colormap.T[values[..., 0]]
            has_alpha = page.extrasamples in ((_PREMULTIPLIED_ALPHA,), (_ALPHA,))
            no_data = float(page.tags.valueof(_NO_DATA, math.nan))
            picture = _picture(values, page.photometric, has_alpha, no_data)
        picture.info["icc_profile"] = page.tags.valueof(_PROFILE)
        return picture, size, int(page.tags.valueof(_ORIENTATION, 1))


def _picture(
    values: "np.ndarray", photometric: int, has_alpha: bool, no_data: float | None
) -> "Image.Image":
    """Of three bands or more, the first three are shown as red, green and blue."""
    import numpy as np
    from PIL import Image

    bands = values.shape[2] - has_alpha
    mode = "CMYK" if photometric == _CMYK else "RGB" if bands >= 3 else "L"
    shown = values[..., : len(mode)]
    shown = np.abs(shown) if shown.dtype.kind == "c" else shown
    levels = shown if shown.dtype == np.uint8 else to_eight_bits(shown, no_data)
    levels = 255 - levels if photometric == _WHITE_IS_ZERO else levels
    picture = Image.frombytes(mode, levels.shape[1::-1], levels.tobytes())
    if has_alpha:
        alpha = values[..., -1].astype(np.float32)
        picture = picture if mode != "CMYK" else picture.convert("RGB")
        picture.putalpha(Image.fromarray((alpha * (255 / (alpha.max() or 1))).round().astype("u1")))
    return picture


def _open_tiff(file: BinaryIO) -> Any:
    import tifffile

    return tifffile.TiffFile(file, offset=0)
