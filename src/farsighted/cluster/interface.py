"""What the rest of the library may ask of a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

Result = TypeVar("Result")


class Shards(Protocol):
    """Stateful objects, one for each part of the pool.

    A lost shard is built again from its arguments, so calls must not change it.
    """

    def call(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        """Run ``function(shard, *args)`` on every shard; results come in shard order."""


class Cluster(Protocol):
    """Somewhere to run jobs and keep shards."""

    def split(self, n_rows: int) -> list[slice]:
        """The consecutive runs of rows that shards should hold."""

    def shards(self, build: Callable[..., Any], arguments: Sequence[tuple]) -> Shards:
        """Keep one ``build(*args)`` for each tuple of arguments."""

    def map(self, function: Callable[..., Result], arguments: Iterable[tuple]) -> Iterator[Result]:
        """Run ``function(*args)`` for each tuple of arguments; results come in order."""
