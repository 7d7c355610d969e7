"""Embedding on Ray Data, with a pool of actors that each hold the models."""

import json
import logging
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any

import numpy as np
import ray
from ray.exceptions import RayActorError

from farsighted.cluster import Cluster
from farsighted.cluster.on_ray import machines
from farsighted.errors import FarsightedError
from farsighted.media.batches import (
    Embedded,
    Task,
    batch_from_json,
    batch_to_json,
    join_batches,
    request_from_json,
    request_to_json,
)
from farsighted.media.files import reason_for
from farsighted.media.items import Media
from farsighted.media.kinds import handler_for
from farsighted.media.pipeline import Pipeline
from farsighted.media.supervision import Worker

_THREADS_ON_CPU = 4
_MAX_BLOCKS = 20_000
_RETRY_ITEMS = 2048
_ATTEMPTS = 5


def embed_on_ray(items: Sequence[Media], task: Task, cluster: Cluster) -> Iterator[Embedded]:
    """Yield every position exactly once, whichever workers are lost meanwhile."""
    done = np.zeros(len(items), dtype=bool)
    for _ in range(_ATTEMPTS):
        attempt = _from_actors(items, np.flatnonzero(~done).tolist(), task)
        # Ray Data gives up if a machine dies while its actor is still starting.
        with suppress(RayActorError), closing(attempt) as batches:
            for batch in batches:
                positions = [*batch.positions, *(position for position, _ in batch.failures)]
                if not done[positions].any():
                    done[positions] = True
                    yield batch
            break
    # Jobs lost with an actor may hold the file that crashed it. They go to a supervised
    # process, which survives such a file and names it.
    lost = np.flatnonzero(~done)
    jobs = [lost[start : start + _RETRY_ITEMS] for start in range(0, len(lost), _RETRY_ITEMS)]
    yield from cluster.map(_embed_carefully, (([items[i] for i in j], j, task) for j in jobs))


def _from_actors(
    items: Sequence[Media], positions: list[int], task: Task
) -> Generator[Embedded, None, None]:
    if not positions:
        return
    actors, threads, gpus = _pool_shape()
    size = min(256, 16 * handler_for(task.kind).job_items[0]) * threads  # Some seconds' work.
    runs = (positions[start : start + size] for start in range(0, len(positions), size))
    # JSON carries file names that are not valid Unicode, which Arrow refuses.
    jobs = [{"items": json.dumps(request_to_json(task, run, items))} for run in runs]
    dataset = ray.data.from_items(jobs, override_num_blocks=min(len(jobs), _MAX_BLOCKS))
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    dataset.context.enable_progress_bars = False
    dataset.context.max_errored_blocks = -1
    actors = min(actors, len(jobs))
    # Ray warns that version 2.64 drops max_restarts; the extra stops short of that version.
    with warnings.catch_warnings(action="ignore"):
        embedded = dataset.map(
            _Actor,
            fn_constructor_args=(threads,),
            compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=actors, max_size=actors),
            num_cpus=threads,
            num_gpus=gpus,
            max_restarts=0,  # Otherwise a file that crashes its decoder is tried for ever.
        )
    for rows in embedded.iter_batches(batch_size=None, prefetch_batches=0):
        for result, error in zip(rows["result"], rows["error"], strict=True):
            if error:
                raise FarsightedError(f"embedding failed on a Ray worker: {error}")
            yield batch_from_json(json.loads(result))


def _pool_shape() -> tuple[int, int, int]:
    """How many actors, and the threads and GPUs of each. With GPUs, cores only feed them."""
    found = machines()
    if with_gpus := [machine for machine in found if machine.gpus]:
        threads = max(1, min(machine.cores // machine.gpus for machine in with_gpus))
        return sum(machine.gpus for machine in with_gpus), threads, 1
    fewest = min(machine.cores for machine in found)
    threads = next(count for count in range(_THREADS_ON_CPU, 0, -1) if fewest % count == 0)
    return sum(machine.cores // threads for machine in found), threads, 0


class _Actor:
    def __init__(self, threads: int) -> None:
        self._pipeline = Pipeline(threads)

    def __call__(self, job: dict[str, Any]) -> dict[str, str]:
        try:
            parts = self._pipeline.submit(*request_from_json(json.loads(job["items"])))
            batch = join_batches([part.result() for part in parts])
        except Exception as error:  # Raised here, it would pass for a lost worker.
            return {"result": "", "error": reason_for(error)}
        return {"result": json.dumps(batch_to_json(batch)), "error": ""}


def _embed_carefully(items: list[Media], positions: np.ndarray, task: Task) -> Embedded:
    with closing(Worker()) as worker:
        batch = join_batches(list(worker.run(task, items)))
    failures = [(int(positions[place]), reason) for place, reason in batch.failures]
    return batch._replace(positions=positions[batch.positions], failures=failures)
