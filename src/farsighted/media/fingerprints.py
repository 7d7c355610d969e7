"""Fingerprints of how an item looks or reads, which survive tagging, turning and re-encoding.

A picture's fingerprint is a grid of local mean brightness and a coarser one of colour. Two match
only if every cell agrees to within what their encodings can explain, so one small difference
tells them apart however alike the rest is. The bytes are stored: change them only under a new tag.
"""

import struct
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

import xxhash

if TYPE_CHECKING:
    import numpy as np
    from PIL import Image

_TEXT, _IMAGE, _VIDEO = b"T", b"I", b"V"
_FRAMES = 4
# Frames, and cells a side for brightness and for colour.
_LAYOUTS = {_IMAGE: (1, 28, 8), _VIDEO: (_FRAMES, 14, 4)}
_HEADER = struct.Struct("<cIIeIIQ?f")
# Brightness is kept in quarter levels, modulo 64. The colour grid sees any larger change.
_STEPS_A_LEVEL = 4
_MOST_LEVELS = 16
_SECONDS_SLACK = 0.15
_MOST_CANDIDATES = 64


class Storage(NamedTuple):
    """How a picture or a video was stored, which bounds how far re-encoding can have moved it."""

    width: int  # Upright.
    height: int
    step: float  # The quantiser's step for the mean of a block, as in JPEG; 0 if lossless.
    taken: datetime | None = None
    settings: int = 0  # A hash of the size and the encoder's settings, or 0 if they are unknown.
    digest: int = 0  # A hash of the pixels.
    is_mirrored: bool = False  # By a tag.
    seconds: float = 0.0
    extent: tuple[float, float, float, float] = (0, 0, 1, 1)  # Of the decoded picture.


class _Fingerprint(NamedTuple):
    tag: bytes
    width: int
    height: int
    step: float
    taken: int
    settings: int
    digest: int
    is_mirrored: bool
    seconds: float
    brightness: "np.ndarray"
    colour: "np.ndarray"


def of_text(text: str) -> bytes:
    """The same whatever the encoding, Unicode form, line ends and spacing."""
    plain = " ".join(unicodedata.normalize("NFC", text).removeprefix("\ufeff").split())
    return _TEXT + xxhash.xxh3_128_digest(plain.encode(errors="surrogatepass"))


def frame_times(start: float, seconds: float) -> list[float]:
    """When a video is looked at. Unlike the models' moments, these ignore its key frames."""
    # Off the round numbers, where a small change of length would choose another frame.
    return [start + seconds * (number + 0.4871) / _FRAMES for number in range(_FRAMES)]


def of_pictures(pictures: Sequence["Image.Image"], storage: Storage) -> bytes:
    """The fingerprint of an image, or of a video's frames at `frame_times`."""
    import numpy as np

    tag = _IMAGE if len(pictures) == 1 else _VIDEO
    _, fine, coarse = _LAYOUTS[tag]
    brightness, colour = [], []
    for picture in pictures:
        left, top, right, bottom = storage.extent
        down = _windows(picture.height, top, bottom, fine)
        across = _windows(picture.width, left, right, fine)
        strips = down @ np.asarray(picture, np.float32).reshape(picture.height, -1)
        cells = across @ strips.reshape(fine, picture.width, 3)
        brightness.append(cells @ [0.299, 0.587, 0.114])
        pool = _windows(fine, 0, 1, coarse)
        colour.append(pool @ np.tensordot(pool, cells, 1))
    width, height, step, taken, *rest = storage[:-1]
    moment = xxhash.xxh32_intdigest(taken.isoformat(timespec="seconds").encode()) if taken else 0
    steps = np.rint(np.array(brightness) * _STEPS_A_LEVEL).astype(int)
    grids = (steps % 256).astype(np.uint8), np.rint(colour).astype(np.uint8)
    return _HEADER.pack(tag, width, height, step, moment, *rest) + b"".join(map(bytes, grids))


def same_appearance(first: bytes, second: bytes) -> bool:
    """Whether two items differ by no more than tags, quarter turns and re-encoding."""
    if first == second or first[:1] != second[:1] or first[:1] not in _LAYOUTS:
        return bool(first) and first == second
    a, b = _unpack(first), _unpack(second)
    if abs(a.seconds - b.seconds) > _SECONDS_SLACK:
        return False
    if a.digest != b.digest:
        if a.taken and b.taken and a.taken != b.taken:
            return False
        # With the same settings, only a lossy picture can have been saved again and changed.
        if _same_settings(a, b) and (a.tag == _VIDEO or not a.step):
            return False
    mirrors = (False, True) if a.is_mirrored != b.is_mirrored else (False,)
    return any(_agree(a, b, turns, mirror) for mirror in mirrors for turns in range(4))


def match_appearances(new: Sequence[bytes], old: Sequence[bytes]) -> list[list[int]]:
    """For each new fingerprint, the positions of the old ones with the same appearance.

    Besides those with the very same pixels, only the nearest few in colour are compared.
    """
    import numpy as np
    from scipy.spatial import KDTree

    def exact_key(each: bytes) -> object:
        return _unpack(each).digest if each[:1] in _LAYOUTS else each

    exact: dict[object, list[int]] = {}
    for position, each in enumerate(old):
        exact.setdefault(exact_key(each), []).append(position)
    candidates = [set(exact.get(exact_key(each), ())) for each in new]
    for tag in _LAYOUTS:
        asked, known = ([i for i, x in enumerate(side) if x[:1] == tag] for side in (new, old))
        if asked and known:
            tree = KDTree([_summary(old[i]) for i in known])
            points = np.array([_summary(new[i]) for i in asked])
            _, nearest = tree.query(points, _MOST_CANDIDATES, p=np.inf, distance_upper_bound=8)
            for position, row in zip(asked, nearest, strict=True):
                candidates[position].update(known[i] for i in row if i < len(known))
    return [
        [position for position in sorted(found) if same_appearance(each, old[position])]
        for each, found in zip(new, candidates, strict=True)
    ]


def _windows(pixels: int, start: float, end: float, cells: int) -> "np.ndarray":
    """Overlapping triangular weights, which unlike boxes barely notice a change of size."""
    import numpy as np

    edges = np.clip((np.arange(pixels + 1) / pixels - start) / (end - start), 0, 1) * cells
    offsets = np.clip(edges - np.arange(0.5, cells)[:, None], -1, 1)
    weights = np.diff(offsets - offsets * np.abs(offsets) / 2)  # The triangle's integral.
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _unpack(data: bytes) -> _Fingerprint:
    import numpy as np

    frames, fine, coarse = _LAYOUTS[data[:1]]
    values = np.frombuffer(data, np.uint8, offset=_HEADER.size)
    brightness = values[: frames * fine**2].reshape(frames, fine, fine)
    colour = values[frames * fine**2 :].reshape(frames, coarse, coarse, 3)
    return _Fingerprint._make((*_HEADER.unpack_from(data), brightness, colour))


def _summary(data: bytes) -> "np.ndarray":
    """Mean colours of the picture's quarters, sorted so that turning it changes nothing."""
    import numpy as np

    colour = _unpack(data).colour
    frames, half = len(colour), colour.shape[1] // 2
    quarters = colour.reshape(frames, 2, half, 2, half, 3).mean(axis=(0, 2, 4))
    return np.sort(quarters.reshape(4, 3), axis=0).ravel()


def _agree(a: _Fingerprint, b: _Fingerprint, turns: int, mirror: bool) -> bool:
    import numpy as np

    def turned(grid: "np.ndarray") -> "np.ndarray":
        return np.rot90(grid[:, :, ::-1] if mirror else grid, turns, (1, 2))

    width, height = (b.height, b.width) if turns % 2 else (b.width, b.height)
    # Scaling rounds each side by up to a pixel, or two in a video.
    if abs(a.width * height - a.height * width) > 2 * max(a.width + a.height, width + height):
        return False
    levels = _tolerance(a, b, is_moved=bool(turns) or (a.width, a.height) != (width, height))
    gaps = (a.brightness - turned(b.brightness)).view(np.int8).astype(int)
    if np.abs(gaps).max() > levels * _STEPS_A_LEVEL:
        return False
    return bool(np.abs(a.colour.astype(int) - turned(b.colour)).max() <= 2.5 + 1.5 * levels)


def _tolerance(a: _Fingerprint, b: _Fingerprint, is_moved: bool) -> float:
    """The levels by which re-encoding may change a cell: more for coarse steps and few pixels."""
    cells = a.brightness.shape[1]
    pixels = [(each.width * each.height) ** 0.5 / cells for each in (a, b)]
    coding = max(
        x.step * (1 / 16 + 1.6 / side**1.3) for x, side in zip((a, b), pixels, strict=True)
    )
    if _same_settings(a, b) and not is_moved:  # As two frames from one camera are.
        return min(_MOST_LEVELS, 0.25 + 8 * coding / max(8, min(pixels)))
    return min(_MOST_LEVELS, 0.5 + coding + is_moved * (0.25 + 30 / min(pixels) ** 2))


def _same_settings(a: _Fingerprint, b: _Fingerprint) -> bool:
    return a.settings == b.settings != 0
