"""Bringing every depth and colour model to 8-bit sRGB."""

import functools
import io
from typing import TYPE_CHECKING, Any, BinaryIO

if TYPE_CHECKING:
    import numpy as np
    from PIL import Image


def to_rgb(image: "Image.Image", size: int | None = None) -> "Image.Image":
    """The picture as a viewer shows it on white, averaged down towards ``size`` if given."""
    from PIL import Image

    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        import numpy as np

        image = Image.fromarray(_to_eight_bits(np.asarray(image)))
    elif image.has_transparency_data:
        layer = image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    elif image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    if size and min(image.size) >= 4 * size:
        image = image.reduce(min(image.size) // (2 * size))
    if profile and (transform := _transform_to_srgb(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def uses_few_bits(top_bytes: "Image.Image") -> bool:
    """Whether 16-bit colour, of which these are the top bytes, holds 14 bits or fewer."""
    bands: Any = top_bytes.getextrema()
    return max(brightest for _, brightest in bands[:3]) < 64


def decode_deep_colour(file: BinaryIO, format: str, step: int) -> "Image.Image":
    """Every ``step``-th pixel of a 16-bit colour PNG or TIFF, scaled by the bits in use."""
    import av
    from PIL import Image

    file.seek(0)
    codec: Any = av.CodecContext.create(format.lower(), "r")
    frame = codec.decode(av.Packet(file.read()))[0]
    has_alpha = len(frame.format.components) == 4
    values = frame.to_ndarray(format="rgba64le" if has_alpha else "rgb48le")[::step, ::step]
    picture = Image.fromarray(_to_eight_bits(values[..., :3]))
    if has_alpha:
        picture.putalpha(Image.fromarray(_to_eight_bits(values[..., 3])))
    return picture


def _to_eight_bits(values: "np.ndarray") -> "np.ndarray":
    import numpy as np

    is_float = values.dtype.kind == "f"
    values = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    values -= min(0, values.min())
    brightest = float(values.max())
    bits = max(8, int(brightest).bit_length())
    white = 1 if is_float and brightest <= 1 else 2 ** (bits + bits % 2) - 1  # 8, 10, 12... bits
    values *= 255 / white
    return np.rint(values, out=values).clip(0, 255, out=values).astype(np.uint8)


@functools.lru_cache(maxsize=16)
def _transform_to_srgb(profile: bytes, mode: str) -> Any:
    from PIL import ImageCms

    try:
        source = ImageCms.getOpenProfile(io.BytesIO(profile))
        if mode == "L" or "sRGB" in ImageCms.getProfileDescription(source):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:  # Viewers also show a picture whose profile is broken.
        return None
