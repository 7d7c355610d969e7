"""Margin sampling that minds the bill."""

from farsighted.models.interface import doubts
from farsighted.selection.contract import Picks, Request, take_lowest


class DoubtPerCost:
    """Take items by descending ``exp(-margin / median margin) / cost``."""

    def select(self, request: Request) -> Picks:
        rows, margins = request.margins()
        return take_lowest(request, rows, -doubts(margins) / request.costs[rows])
