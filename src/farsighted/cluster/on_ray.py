"""Shards as Ray actors, one for each machine, and jobs as Ray tasks."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from itertools import cycle, pairwise
from typing import Any, NamedTuple

import numpy as np
import ray
from ray.exceptions import ActorUnavailableError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
from threadpoolctl import threadpool_limits

from farsighted.cluster.interface import Result
from farsighted.cluster.mapped import MappedArray
from farsighted.cluster.payloads import Packer, Payload
from farsighted.errors import FarsightedError

_RETRIES = 3
_WAITS_FOR_A_SHARD = 120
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
    """Actors that last as long as this object.

    Each call names its shard's recipe, so that an actor that has been restarted can build again.
    """

    def __init__(self, recipes: list[Payload]) -> None:
        self._packer = Packer(_is_shared)
        self._actors = [
            # In a list, a reference is not fetched until it is asked for.
            (_Keeper.options(scheduling_strategy=at.if_alive).remote(at.cores), [ray.put(recipe)])
            for recipe, at in zip(recipes, cycle(machines()))
        ]
        self.call(id)  # Build now, so that a mistake shows here.

    def call(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        payload = self._packer.pack((function, args))
        calls = [partial(actor.call.remote, recipe, payload) for actor, recipe in self._actors]
        started = [call() for call in calls]
        return list(map(_await, started, calls))


class _Shard:
    def __init__(self, cores: int) -> None:
        # Ray gives each actor one thread, but a shard has its machine to itself.
        os.environ["OMP_NUM_THREADS"] = str(cores)
        threadpool_limits(cores)

    def call(self, recipe: list[Any], payload: Payload) -> Any:
        if not hasattr(self, "_built"):
            self._built = _run(ray.get(recipe[0]))
        return _run(payload, self._built)


def _run(payload: Payload, *first: Any) -> Any:
    function, args = payload.unpack()
    return function(*first, *args)


# Shards are mostly idle, so they reserve no cores: several indexes can stand beside other jobs.
_Keeper = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=_RETRIES)(_Shard)
_job = ray.remote(max_retries=_RETRIES)(_run)


def _on_each_machine(function: Callable[..., Result], *args: Any) -> list[Result]:
    task = ray.remote(num_cpus=0)(function)
    return _get([task.options(scheduling_strategy=m.if_alive).remote(*args) for m in machines()])


def _is_shared(array: MappedArray) -> bool:
    return all(_on_each_machine(MappedArray.is_here, array))


def _await(started: Any, start_again: Callable[[], Any]) -> Any:
    """Ray's own retries run out long before it has noticed that a machine is dead."""
    for _ in range(_WAITS_FOR_A_SHARD):
        try:
            return _get(started)
        except FarsightedError as error:
            if not isinstance(error.__cause__, ActorUnavailableError):
                raise
        time.sleep(1)
        started = start_again()
    return _get(started)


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
