"""Spending a budget on one class."""

from functools import partial
from typing import Any

import numpy as np

from farsighted.models.space import Kernel
from farsighted.selection.contract import Picks, Request, take_lowest


class Find:
    def __init__(self, column: int) -> None:
        self.column = column

    def select(self, request: Request) -> Picks:
        examples = request.pool.take(request.labels.rows[request.labels.members[:, self.column]])
        return take_lowest(request, *request.scan(partial(_far, request.pool.kernel, examples)))


def _far(kernel: Kernel, examples: Any, items: Any) -> np.ndarray:
    return -kernel(items, examples).mean(axis=1)
