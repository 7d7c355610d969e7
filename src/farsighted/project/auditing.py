"""Random audits: drawing them, and storing what they say for `status` to read."""

import numpy as np

from farsighted.project.store import Store


def draw_audits(
    candidates: np.ndarray, costs: np.ndarray, budget: float, rng: np.random.Generator
) -> np.ndarray:
    return candidates[:0]


def summarise_audits(store: Store, last_answer: int) -> None:
    return
