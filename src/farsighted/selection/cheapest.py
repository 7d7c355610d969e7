"""As many labels as the budget buys."""

from farsighted.selection.contract import Picks, Request, take_lowest


class Cheapest:
    """Take items by ascending cost, breaking ties at random."""

    def select(self, request: Request) -> Picks:
        shuffled = request.rng.permutation(request.candidates)
        return take_lowest(request, shuffled, request.costs[shuffled])
