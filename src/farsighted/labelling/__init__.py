"""What the labelling page asks of a project: queues of items, saved answers and review."""

from farsighted.labelling.cards import Card
from farsighted.labelling.dealer import Terms
from farsighted.labelling.desk import Desk
from farsighted.labelling.review import Listing, Review
from farsighted.labelling.sitting import Wish

__all__ = ["Card", "Desk", "Listing", "Review", "Terms", "Wish"]
