"""The cluster of one: everything runs in this process."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import starmap
from typing import Any

from farsighted.cluster.interface import Result


class LocalShards:
    """Shards that are plain objects in this process."""

    def __init__(self, shards: list[Any]) -> None:
        self._shards = shards

    def call(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        return [function(shard, *args) for shard in self._shards]


class ThisMachine:
    """Holds the whole pool as one shard, and runs jobs one after another."""

    def split(self, n_rows: int) -> list[slice]:
        return [slice(0, n_rows)]

    def shards(self, build: Callable[..., Any], arguments: Sequence[tuple]) -> LocalShards:
        return LocalShards(list(starmap(build, arguments)))

    def map(self, function: Callable[..., Result], arguments: Iterable[tuple]) -> Iterator[Result]:
        return starmap(function, arguments)
