"""One vector for a video, in the same space as the vectors of still images."""

import functools

import numpy as np

from farsighted.vectors import unit_rows

N_FRAMES = 8

_CHANGE_WEIGHT = 1.0


def video_vector(frames: np.ndarray) -> np.ndarray:
    """What the frames show, plus how that changes from each to the next.

    A video in which nothing changes gets the vector of its picture.
    """
    frames = unit_rows(frames)
    if len(frames) == 1:
        return frames[0]
    change = np.abs(np.diff(frames, axis=0)).mean(axis=0)
    order, signs = _rotation(frames.shape[1])
    return frames.mean(axis=0) + _CHANGE_WEIGHT * signs * change[order]


@functools.cache
def _rotation(width: int) -> tuple[np.ndarray, np.ndarray]:
    """A fixed shuffle with sign flips, which keeps change apart from content."""
    random = np.random.RandomState(0)  # NumPy promises never to alter this generator's stream.
    return random.permutation(width), random.choice(np.array([-1, 1], np.float32), width)
