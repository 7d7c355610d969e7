"""Strategies that rank the pool by one number."""

from farsighted.models.interface import uncertainty
from farsighted.selection.contract import Picks, Request, take_affordable, take_lowest


class Random:
    """Passive learning: shuffle the pool, and take each item that fits."""

    def select(self, request: Request) -> Picks:
        shuffled = request.rng.permutation(request.candidates)
        return Picks(take_affordable(shuffled, request.costs, request.budget))


class Cheapest:
    """Take items by ascending cost, breaking ties at random."""

    def select(self, request: Request) -> Picks:
        shuffled = request.rng.permutation(request.candidates)
        return take_lowest(request, shuffled, request.costs[shuffled])


class DoubtPerCost:
    """Margin sampling per cost: take items by descending ``exp(-margin / median) / cost``."""

    def select(self, request: Request) -> Picks:
        rows, margins = request.margins()
        return take_lowest(request, rows, -uncertainty(margins) / request.costs[rows])
