"""What the labelling page asks of a project: queues of items, saved answers and review lists."""

from farsighted.labelling.browsing import Browser, ListName
from farsighted.labelling.cards import Card
from farsighted.labelling.prefetcher import Settings
from farsighted.labelling.server import LabellingServer
from farsighted.labelling.session import QueueRequest
from farsighted.labelling.writer import PageAnswer

__all__ = [
    "Browser",
    "Card",
    "LabellingServer",
    "ListName",
    "PageAnswer",
    "QueueRequest",
    "Settings",
]
