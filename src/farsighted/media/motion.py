"""One vector for a video, in the same space as the vectors of still images.

The model sees a few moments of the video, and for each a picture of what moved just then. What
it makes of those pictures is added to what it makes of the scene, through a fixed rotation that
keeps the two apart. So a video in which nothing moves gets the vector of its picture.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from farsighted.media.videos import Video
from farsighted.vectors import unit_rows

_FEWEST_MOMENTS, _MOST_MOMENTS = 4, 8
_SECONDS_A_MOMENT = 4.0
_MOVEMENT_SECONDS = 0.25
_NOISE_LEVELS = 6  # Smaller changes, out of 255, come from the sensor or from compression.
_CONTRAST = 3
_VISIBLE_LEVEL = 12
_CLEAR_SHARE = 0.005  # Movement counts in full once it covers this much of the picture.
_MOVEMENT_WEIGHT = 1.5
_TREND_WEIGHT = 0.5


class Shots(NamedTuple):
    """What the model is shown of an item: ``pixels`` holds the scenes, then the movements."""

    pixels: np.ndarray
    n_scenes: int = 1
    strengths: np.ndarray = np.empty(0)  # How much each movement counts.
    drift: tuple[float, float] = (0.0, 0.0)  # Of the movement, across and down the picture.


def moment_times(video: Video, start: float, seconds: float) -> list[float]:
    """Pairs of nearby times, spread evenly over a stretch of video."""
    count = min(_MOST_MOMENTS, max(_FEWEST_MOMENTS, math.floor(seconds / _SECONDS_A_MOMENT)))
    spacing = seconds / count
    gap = min(max(_MOVEMENT_SECONDS, 1 / float(video.track.rate)), spacing)
    times = []
    for number in range(count):
        time = start + (number + 0.5) * spacing - gap / 2
        if spacing >= _SECONDS_A_MOMENT:  # A key frame nearby does as well, and decodes at once.
            reach = 0.4 * (spacing - gap)
            key = video.key_frame_before(time + reach)
            time = key if key >= time - reach else time
        times += [time, time + gap]
    return times


def shots_of(frames: np.ndarray) -> Shots:
    """Prepare one picture, or the frames at `moment_times`."""
    if len(frames) == 1:
        return Shots(frames)
    before, after = frames[0::2], frames[1::2]
    change = np.abs(after.astype(np.int16) - before) - _NOISE_LEVELS
    movements = np.clip(change * _CONTRAST, 0, 255).astype(np.uint8)
    moved = movements > _VISIBLE_LEVEL
    strengths = np.minimum(1, moved.mean(axis=(1, 2, 3)) / _CLEAR_SHARE)
    seen = np.flatnonzero(strengths > 0.05)
    if not seen.size:
        return Shots(before, len(before))
    first, last = seen[[0, -1]]
    across, down = (_centre(moved[last]) - _centre(moved[first])) * strengths[[first, last]].min()
    pixels = np.concatenate([before, movements[seen]])
    return Shots(pixels, len(before), strengths[seen], (across, down))


def combine(shots: Shots, vectors: np.ndarray) -> np.ndarray:
    """An item's vector, from the model's vector for each picture of its shots."""
    scenes, movements = np.split(unit_rows(vectors), [shots.n_scenes])
    # Trend and drift tell an action from the same action in reverse.
    action = _rotate(_TREND_WEIGHT * (scenes[-1] - scenes[0]))
    action += _MOVEMENT_WEIGHT * (shots.strengths @ movements) / shots.n_scenes
    action[:2] += shots.drift
    return scenes.mean(axis=0) + _rotate(action)


def _centre(mask: np.ndarray) -> np.ndarray:
    rows, columns, _ = np.nonzero(mask)
    return np.array([columns.mean(), rows.mean()]) / mask.shape[1::-1]


def _rotate(vector: np.ndarray) -> np.ndarray:
    order, signs = _shuffle_and_signs(len(vector))
    return signs * vector[order]


@functools.cache
def _shuffle_and_signs(width: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.RandomState(0)  # NumPy promises never to alter this generator's stream.
    return random.permutation(width), random.choice(np.array([-1, 1], np.float32), width)
