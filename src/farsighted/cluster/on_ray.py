"""Shards as Ray actors, one for each machine, and jobs as Ray tasks."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from importlib.metadata import version
from itertools import cycle, pairwise
from typing import Any, NamedTuple

import numpy as np
import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
from threadpoolctl import threadpool_limits

from farsighted.cluster.interface import Result
from farsighted.cluster.mapped import MappedArray
from farsighted.cluster.parcels import Packer, Parcel
from farsighted.errors import FarsightedError

_RETRIES = 3
_JOBS_A_CORE = 4


class Machine(NamedTuple):
    """A live node that takes work."""

    id: str
    cores: int
    gpus: int

    @property
    def if_alive(self) -> Any:
        """Schedules here while this machine lives, and anywhere else after."""
        return NodeAffinitySchedulingStrategy(self.id, soft=True)


def machines() -> list[Machine]:
    """The nodes with cores, which leaves out a head that only coordinates."""
    found = [
        Machine(node["NodeID"], int(resources["CPU"]), int(resources.get("GPU", 0)))
        for node in ray.nodes()
        if node["Alive"] and (resources := node["Resources"]).get("CPU", 0) >= 1
    ]
    if not found:
        raise FarsightedError("the Ray cluster has no cores to work on: start a worker node")
    return sorted(found)


class RayCluster:
    """The cluster that this process has joined. Work lost with a worker is done again."""

    def split(self, n_rows: int) -> list[slice]:
        cores = np.cumsum([0, *(machine.cores for machine in machines())])
        edges = np.unique(n_rows * cores // cores[-1]).tolist()
        return [slice(*ends) for ends in pairwise(edges)] or [slice(0, 0)]

    def shards(self, build: Callable[..., Any], arguments: Sequence[tuple]) -> "RayShards":
        packer = Packer(_is_shared)
        return RayShards([packer.pack((build, args)) for args in arguments])

    def map(self, function: Callable[..., Result], arguments: Iterable[tuple]) -> Iterator[Result]:
        packer, running = Packer(_is_shared), deque[Any]()
        most = _JOBS_A_CORE * sum(machine.cores for machine in machines())
        try:
            for args in arguments:
                running.append(_job.remote(packer.pack((function, args))))
                if len(running) >= most:
                    yield _get(running.popleft())
            while running:
                yield _get(running.popleft())
        finally:
            for job in running if ray.is_initialized() else ():
                ray.cancel(job)

    def check_installed(self) -> None:
        """Fail now, and plainly, if a worker lacks this version of the library."""

        def installed() -> str | None:  # Nested, so that it is sent whole and not imported.
            try:
                return version("farsighted")
            except ImportError:
                return None

        if set(_on_each_machine(installed)) != {installed()}:
            raise FarsightedError(
                f"a Ray worker lacks farsighted {installed()}: install it on every machine"
            )


class RayShards:
    """Actors that last as long as this object. One that dies is built again from its parcel."""

    def __init__(self, parcels: list[Parcel]) -> None:
        self._parcels = parcels  # Keeps their arrays in Ray's store.
        self._actors = [
            _Keeper.options(scheduling_strategy=machine.if_alive).remote(parcel, machine.cores)
            for parcel, machine in zip(parcels, cycle(machines()))
        ]
        _get([actor.build.remote() for actor in self._actors])

    def call(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        parcel = Packer(_is_shared).pack((function, args))
        return _get([actor.call.remote(parcel) for actor in self._actors])


class _Shard:
    def __init__(self, parcel: Parcel, cores: int) -> None:
        self._parcel = parcel
        # Ray gives each actor one thread, but a shard has its machine to itself.
        os.environ["OMP_NUM_THREADS"] = str(cores)
        threadpool_limits(cores)

    @cached_property
    def _value(self) -> Any:  # Built outside the constructor, where an error would lose its type.
        return _run(self._parcel)

    def build(self) -> None:
        _ = self._value

    def call(self, parcel: Parcel) -> Any:
        return _run(parcel, self._value)


def _run(parcel: Parcel, *first: Any) -> Any:
    function, args = parcel.unpack()
    return function(*first, *args)


# Shards are mostly idle, so they reserve no cores: several indexes can stand beside other jobs.
_Keeper = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=_RETRIES)(_Shard)
_job = ray.remote(max_retries=_RETRIES)(_run)


def _on_each_machine(function: Callable[..., Result], *args: Any) -> list[Result]:
    task = ray.remote(num_cpus=0)(function)
    return _get([task.options(scheduling_strategy=m.if_alive).remote(*args) for m in machines()])


def _is_shared(array: MappedArray) -> bool:
    return all(_on_each_machine(MappedArray.is_here, array))


def _get(references: Any) -> Any:
    try:
        return ray.get(references)
    except RayTaskError as error:
        raise error.cause from error
    except RayError as error:
        reason = str(error).strip().partition("\n")[0]
        raise FarsightedError(
            f"Ray gave up on a job ({reason}): check the workers' memory, then run it again"
        ) from error
