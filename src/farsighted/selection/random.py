"""Passive learning."""

from farsighted.selection.contract import Picks, Request, take_affordable


class Random:
    """Shuffle the pool, and take each item that fits."""

    def select(self, request: Request) -> Picks:
        shuffled = request.rng.permutation(request.candidates)
        return Picks(take_affordable(shuffled, request.costs, request.budget))
