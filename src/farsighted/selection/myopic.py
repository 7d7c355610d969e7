"""Margin sampling: the myopic active baseline of Vijayanarasimhan, Jain and Grauman (2010)."""

from farsighted.selection.contract import Picks, Request, take_lowest


class Myopic:
    """Take the items nearest a decision boundary, whatever they cost."""

    def select(self, request: Request) -> Picks:
        return take_lowest(request, *request.margins())
