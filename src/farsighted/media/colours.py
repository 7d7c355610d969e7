"""Bringing every depth, dynamic range and colour model to 8-bit sRGB."""

import functools
import io
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from PIL import Image

PQ, HLG = 16, 18  # Transfer functions, as numbered in ITU-T H.273.

_SAMPLED_VALUES = 1 << 20
_NO_DATA_GAP = 4  # An extreme value this many ranges from all the others marks missing data.
_REFERENCE_WHITE = 203  # In candelas a square metre (ITU-R BT.2408).
_KNEE = 0.8  # Light above this share of reference white is compressed.
_BT2020_TO_SRGB = [
    [1.6605, -0.5876, -0.0728],
    [-0.1246, 1.1329, -0.0083],
    [-0.0182, -0.1006, 1.1187],
]


def to_rgb(image: "Image.Image") -> "Image.Image":
    """A picture as 8-bit grey, RGB or CMYK, on white where it is transparent."""
    from PIL import Image

    if image.mode.startswith(("I", "F")):
        import numpy as np

        return Image.fromarray(to_eight_bits(np.asarray(image)))
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGB")


def to_srgb(image: "Image.Image", profile: bytes | None) -> "Image.Image":
    """What `to_rgb` gave, through its ICC profile."""
    if profile and (transform := _transform_to_srgb(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def to_eight_bits(values: "np.ndarray", no_data: float | None = None) -> "np.ndarray":
    """Deep or floating-point samples, between the black and the white that they imply."""
    import numpy as np

    black, white = _black_and_white(values, no_data)
    with np.errstate(all="ignore"):
        levels = values - black if values.itemsize > 4 else values.astype(np.float32) - black
        levels *= 255 / (white - black)
    if no_data is not None:
        levels[values == no_data] = 0
    np.nan_to_num(levels, copy=False)
    return np.rint(levels, out=levels).clip(0, 255, out=levels).astype(np.uint8)


def tone_map(values: "np.ndarray", transfer: int, is_wide: bool) -> "np.ndarray":
    """16-bit HDR (ITU-R BT.2100) as 8-bit sRGB, with reference white near white."""
    import numpy as np

    light = _linear_light(transfer)[values]
    if transfer == HLG:  # The display's gamma of 1.2 acts on luminance.
        light *= (light @ np.array([0.2627, 0.678, 0.0593], "f4"))[..., None] ** 0.2
    light *= (1000 if transfer == HLG else 10_000) / _REFERENCE_WHITE
    if is_wide:
        light = light @ np.array(_BT2020_TO_SRGB, "f4").T
    brightest = np.maximum(functools.reduce(np.maximum, np.moveaxis(light, -1, 0)), _KNEE)
    excess = (brightest - _KNEE) / (1 - _KNEE)
    light *= ((_KNEE + (1 - _KNEE) * excess / (1 + excess)) / brightest)[..., None]
    return _srgb_levels()[(light.clip(0, 1) * 65535).astype(np.uint16)]


def _black_and_white(values: "np.ndarray", no_data: float | None) -> tuple[float, float]:
    """A conventional range where one fits, so that files compare; otherwise the values' own."""
    import numpy as np

    sample = values.ravel()[:: (values.size // _SAMPLED_VALUES) | 1].astype(float)
    sample = sample[np.isfinite(sample) & (sample != no_data)]
    for extreme in (np.min, np.max):
        rest = sample[sample != extreme(sample)] if sample.size else sample
        if rest.size and 0 < _NO_DATA_GAP * np.ptp(rest) < abs(extreme(sample) - extreme(rest)):
            sample = rest if extreme(sample) != 0 else sample
    if not sample.size:
        return 0, 1
    low, high = map(float, np.percentile(sample, [0.1, 99.9]))
    if values.dtype.kind == "f" and low >= -0.1 and 0.1 < high <= 1.1:
        return 0, 1
    if low >= 0 and (sample == sample.round()).all():
        bits = max(8, int(sample.max()).bit_length())
        white = 2 ** (bits + bits % 2) - 1  # 8, 10, 12... bits.
        if high - low > white / 16 or low == high:
            return 0, white
    if low == high:
        low, high = float(sample.min()), float(sample.max())
    return (low, high) if low < high else (min(0, low), max(1, high))


@functools.cache
def _linear_light(transfer: int) -> "np.ndarray":
    import numpy as np

    signal = np.linspace(0, 1, 65536)
    if transfer == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright).astype(np.float32)
    root = signal ** (32 / 2523)
    ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
    return (ratio ** (8192 / 1305)).astype(np.float32)


@functools.cache
def _srgb_levels() -> "np.ndarray":
    import numpy as np

    light = np.linspace(0, 1, 65536)
    signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(255 * signal).astype(np.uint8)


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
