"""Where work runs: in this process, or on Ray. One machine is one shard."""

from farsighted.cluster.connection import connect
from farsighted.cluster.interface import Cluster, Shards
from farsighted.cluster.local import ThisMachine

__all__ = ["Cluster", "Shards", "ThisMachine", "connect"]
