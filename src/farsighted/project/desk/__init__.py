"""What the labelling page asks of a project: queues of items, saved answers and review."""

from farsighted.project.desk.cards import Card
from farsighted.project.desk.dealer import Terms
from farsighted.project.desk.desk import Desk
from farsighted.project.desk.review import Listing, Review
from farsighted.project.desk.sitting import Wish

__all__ = ["Card", "Desk", "Listing", "Review", "Terms", "Wish"]
